"""Metadata, data in memory and triples as the input of a build."""

import datetime
import json
from dataclasses import replace

import pytest

from hf_kg import Document, InputError, InputWarning, build, read
from hf_kg.formats.io.tables import write_rows
from hf_kg.inference.annotator import AnnotationError
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    list_triples,
    make_birth_document,
    read_stored_bytes,
    write_documents,
)

ORLA, TOM = make_birth_document("Orla Venn", "Lowmoor"), make_birth_document("Tom Roake", "Fenby")


class RecordingAnnotator:
    """Annotates the text of ORLA, fails on any other text, and records each call."""

    def __init__(self):
        self.texts = []

    def compute_fingerprint(self, document):
        return "recording"

    def annotate(self, documents):
        for document in documents:
            self.texts.append(document.text)
            yield ORLA if document.text == ORLA.text else AnnotationError("The model refused")


def list_citations(graph, *keys):
    return sorted(tuple(item[key] for key in keys) for edge in graph.query() for item in edge["evidence"])


def get_metadata(graph):
    [(meta,)] = list_citations(graph, "meta")
    return meta


def test_changed_metadata_is_updated_and_erased_without_annotating_again(tmp_path):
    annotator, path = RecordingAnnotator(), tmp_path / "news.csv"
    for title in ("First headline", "Second headline"):
        write_rows([["title", "Story", "category"], [title, ORLA.text, "births"]], path)
        graph = build(path, tmp_path / "graph", extractor=annotator, text_column="Story")
        assert get_metadata(graph) == {"title": title, "category": "births"}
    assert annotator.texts == [ORLA.text] and b"First headline" not in read_stored_bytes(graph)


def test_metadata_is_updated_when_annotations_are_retained(tmp_path):
    graph = build_graph(tmp_path, replace(ORLA, meta={"year": 2020}))
    path = write_documents(tmp_path / "news.jsonl", replace(ORLA, meta={"year": 2021}))
    build(path, graph.directory, extractor=(annotator := RecordingAnnotator()))
    assert (get_metadata(graph), graph.query()[0]["status"], annotator.texts) == ({"year": 2021}, "annotated", [])


def test_removal_erases_metadata_although_the_text_remains(tmp_path):
    graph = build_graph(tmp_path, replace(ORLA, id="a", meta={"author": "Secret Name"}), replace(ORLA, id="b"))
    with pytest.warns(InputWarning, match="The text remains"):
        graph.remove("a")
    assert get_metadata(graph) == {} and b"Secret Name" not in read_stored_bytes(graph)


def test_metadata_is_stored_as_strict_json(tmp_path):
    meta = {"date": datetime.date(2024, 1, 2), "rank": float("nan"), "scan": b"\x89PNG", "tags": ("a", "\ud800")}
    with pytest.warns(InputWarning, match="'scan' contains a value of type bytes"):
        graph = build([replace(ORLA, meta=meta | {"sentence_lengths": [6]})], tmp_path, annotated=True)
    assert get_metadata(graph) == {"date": "2024-01-02", "tags": ["a", "?"]}


def test_sentence_deleted_from_a_conll_file_is_deleted_from_the_graph(tmp_path):
    for names in (["Orla", "Tom"], ["Orla"]):
        (path := tmp_path / "tags.conll").write_text("".join(f"{name}\tB-PER\nsang\tO\n\n" for name in names))
        graph = build(path, tmp_path / "graph", annotated=True)
        with graph.open_reader() as reader:
            assert reader.db.fetch_column("SELECT positional FROM documents") == [1] * len(names)


def test_failed_annotation_skips_only_that_document(tmp_path):
    with pytest.warns(InputWarning, match="The model refused"), pytest.raises(InputError, match="The model refused"):
        build([Document(TOM.text)], tmp_path, extractor=RecordingAnnotator())
    with pytest.warns(InputWarning, match="document 0: The model refused"):
        graph = build([Document(TOM.text), Document(ORLA.text)], tmp_path, extractor=RecordingAnnotator())
    assert list_citations(graph, "document") == [(1,)]


@pytest.mark.parametrize("source", [None, "news"])
def test_other_data_in_memory_is_added_and_equal_data_is_unchanged(tmp_path, source):
    for document in (ORLA, TOM, ORLA):
        graph = build(iter([document]), tmp_path, annotated=True, source=source)
    assert graph.get_counts()["documents"] == len(list_triples(graph)) == 2
    assert graph.remove(list_citations(graph, "source")[0][0]) == (2 if source else 1)


def test_reused_id_keeps_both_texts_with_a_warning(tmp_path):
    build([replace(ORLA, id="a")], tmp_path, annotated=True)
    with pytest.warns(InputWarning, match="such as a, belong to several texts"):
        graph = build([replace(TOM, id="a")], tmp_path, annotated=True)
    assert list_citations(graph, "document") == [("a",), ("a",)] and graph.remove("<memory>") == 2


def test_named_data_replaces_by_id_within_each_split(tmp_path):
    build({"train": [replace(ORLA, id=0)], "test": [replace(TOM, id=0)]}, tmp_path, annotated=True, source="news")
    graph = build({"train": [make_birth_document("Bo Ng", "Harth", id=0)]}, tmp_path, annotated=True, source="news")
    assert list_citations(graph, "source", "quote") == [
        ("news/test", TOM.text),
        ("news/train", "Bo Ng was born in Harth."),
    ]
    assert graph.remove("news") == 2


def test_documents_from_a_file_keep_its_identity(tmp_path):
    documents = read(write_documents(tmp_path / "news.jsonl", ORLA, TOM))
    graph = build_graph(tmp_path, ORLA, TOM)
    build(documents[:1], graph.directory, annotated=True)
    assert list_citations(graph, "source", "document") == [("news.jsonl", 0), ("news.jsonl", 1)]
    with pytest.warns(InputWarning, match="1 stored documents were replaced"):
        build([replace(documents[1], id=0)], graph.directory, annotated=True)


def test_file_does_not_take_over_a_document_from_memory(tmp_path):
    build([ORLA], tmp_path / "graph", annotated=True)
    assert build_graph(tmp_path, ORLA).get_counts()["documents"] == 2


TRIPLES = [("Fenby", "near", "Harth"), ("Orla Venn", "works_for", "Quillmark, Inc.")]
TRIPLE_FILES = {
    "facts.tsv": ("".join("\t".join(triple) + "\n" for triple in TRIPLES), [1, 2]),
    "facts.csv": ('subject,object,predicate\nFenby,Harth,near\n\nOrla Venn,"Quillmark, Inc.",works_for\n', [2, 4]),
    "facts.jsonl": ("\n".join(json.dumps({"head": h, "relation": r, "tail": t}) for h, r, t in TRIPLES), [1, 2]),
    "facts.ttl": ('<Fenby> <near> <Harth> .\n<Orla%20Venn> <works_for> "Quillmark, Inc." .', [1, 2]),
}


@pytest.mark.parametrize("file_name", TRIPLE_FILES)
def test_each_triple_becomes_an_edge_that_cites_its_row(tmp_path, file_name):
    content, row_numbers = TRIPLE_FILES[file_name]
    (path := tmp_path / file_name).write_text(content)
    graph = build(path, tmp_path / "graph", annotated=True)
    assert list_triples(graph) == TRIPLES
    expected = [(file_name, number, " | ".join(triple)) for number, triple in zip(row_numbers, TRIPLES, strict=True)]
    assert list_citations(graph, "source", "document", "quote") == expected


def test_other_columns_of_a_triple_are_its_types_score_and_metadata(tmp_path):
    header = ["head", "Head type", "relation", "tail", "tail_type", "confidence", "url"]
    rows = [["Orla Venn", "PER", "knows", "Bo Ng", "", "0.25", "https://example.org"], ["A", "", "r", "B", "", "7"]]
    write_rows([header, *rows], path := tmp_path / "facts.xlsx")
    with pytest.warns(InputWarning, match="facts.xlsx:3: confidence='7' is not a probability"):
        [edge] = build(path, tmp_path / "graph", annotated=True).query()
    assert (edge["head"]["type"], edge["tail"]["type"], edge["score"]) == ("PER", "?", 0.25)
    assert edge["evidence"][0]["meta"] == {"confidence": "0.25", "url": "https://example.org"}


@pytest.mark.parametrize(("fields", "expected"), [({}, ["?", "?"]), ({"target_type": "ORG"}, ["PER", "ORG"])])
def test_source_type_is_an_entity_type_only_with_target_type(tmp_path, fields, expected):
    record = {"source": "Orla Venn", "relation": "founded", "target": "Quillmark", "source_type": "PER"}
    [edge] = build([record | fields], tmp_path, annotated=True).query()
    assert [edge["head"]["type"], edge["tail"]["type"]] == expected


def test_deleted_row_loses_its_edge_and_a_moved_row_keeps_its_decision(tmp_path):
    write_rows([triple[::-1] for triple in TRIPLES], path := tmp_path / "facts.csv")
    graph = build(path, tmp_path / "graph", annotated=True, columns="tail,relation,head")
    graph.accept(graph.query(relation="works_for")[0]["id"])
    write_rows([TRIPLES[1][::-1]], path)
    build(path, graph.directory, annotated=True, columns="tail,relation,head")
    assert [(edge["relation"], edge["status"]) for edge in graph.query()] == [("works_for", "accepted")]
    assert_equals_rebuild(graph)


def test_untyped_name_joins_the_typed_entity_and_is_not_training_data(tmp_path):
    build([("Orla Venn", "knows", "Bo Ng")], tmp_path / "graph", annotated=True)
    graph = build_graph(tmp_path, ORLA)
    assert [entity["type"] for entity in graph.find_entities("Orla Venn")] == ["PER"]
    assert len(graph.query("Orla Venn")) == 2
    assert [document.text for document in graph.reviewed_documents()] == [ORLA.text]


def test_false_triples_are_skipped(tmp_path):
    (directory := tmp_path / "facts").mkdir()
    write_rows(TRIPLES[:1], directory / "train.tsv", "\t")
    write_rows(TRIPLES[1:], directory / "test_negatives.tsv", "\t")
    with pytest.warns(InputWarning, match="false triples"):
        assert list_triples(build(directory, tmp_path / "graph", annotated=True)) == TRIPLES[:1]
