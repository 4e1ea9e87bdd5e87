"""Replacement, retention and reporting of documents by `build` and `Graph.remove`."""

import errno
import json
import stat
import zipfile
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.graph import build
from hf_kg.graph.ingestion import building
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    dump_graph,
    list_triples,
    make_birth_document,
    parse_markup,
    read_stored_bytes,
    write_documents,
)

ORLA, TOM = make_birth_document("Orla Venn", "Lowmoor"), make_birth_document("Tom Roake", "Fenby")
ANN = make_birth_document("Ann Lee", "Harth")


def predict_relations(documents):
    for document in documents:
        prediction = make_birth_document(*document.text.removesuffix(".").split(" was born in "), score=0.99)
        prediction.relations[0].label = "died_in"
        yield document.with_annotations(prediction.entities, prediction.relations)


FAKE_MODEL = SimpleNamespace(compute_fingerprint=lambda _: "model", annotate=predict_relations)


def build_with_model(source):
    return build(source, source.with_name("graph"), extractor=FAKE_MODEL)


def test_model_does_not_replace_annotations(tmp_path):
    before, source = dump_graph(graph := build_graph(tmp_path, ORLA)), tmp_path / "news.jsonl"
    assert dump_graph(build_with_model(source)) == before
    with pytest.warns(InputWarning, match="annotated version of this document"):
        assert dump_graph(build_with_model(write_documents(source, TOM))) == before
    graph.remove("news.jsonl")
    assert list_triples(build_with_model(source)) == [("Tom Roake", "died_in", "Fenby")]


def test_file_without_annotations_does_not_erase_predictions(tmp_path):
    before = dump_graph(build_with_model(write_documents(tmp_path / "news.jsonl", Document(ORLA.text))))
    with pytest.warns(InputWarning, match="None of the documents is annotated"):
        assert dump_graph(build_graph(tmp_path, Document(ORLA.text))) == before


@pytest.mark.filterwarnings("ignore::hf_kg.errors.InputWarning")
def test_skipped_task_neither_supersedes_predictions_nor_blocks_a_model(tmp_path):
    graph = build_with_model(write_documents(tmp_path / "raw.jsonl", Document(ORLA.text)))
    skipped = [{"result": [], "was_cancelled": True}]
    tasks = [{"data": {"text": document.text}, "annotations": skipped} for document in (ORLA, TOM)]
    (source := tmp_path / "export.json").write_text(json.dumps(tasks))
    assert list_triples(build(source, graph.directory, annotated=True)) == [("Orla Venn", "died_in", "Lowmoor")]
    predictions = [("Orla Venn", "died_in", "Lowmoor"), ("Tom Roake", "died_in", "Fenby")]
    assert list_triples(build_with_model(source)) == predictions
    assert list_triples(build(source, graph.directory, annotated=True)) == predictions


@pytest.mark.parametrize("mode", [0o600, 0o400])
def test_page_keeps_its_file_mode_when_text_is_deleted(tmp_path, mode):
    graph = build_graph(tmp_path, ORLA, TOM)
    (page := graph.directory / "index.html").chmod(mode)
    graph.remove(0)
    build_graph(tmp_path, ANN, ORLA)
    assert stat.S_IMODE(page.stat().st_mode) == mode and b"Harth" in page.read_bytes()


@pytest.mark.parametrize("score", [None, 0.8])
def test_corrected_copy_supersedes_predictions(tmp_path, score):
    graph = build_with_model(write_documents(tmp_path / "raw.jsonl", Document(ORLA.text)))
    build_graph(tmp_path, make_birth_document("Orla Venn", "Lowmoor", score=score), file_name="corrected.jsonl")
    assert list_triples(graph) == [("Orla Venn", "born_in", "Lowmoor")]
    assert_equals_rebuild(graph)
    with pytest.warns(InputWarning, match="The text remains in the graph as raw.jsonl:0"):
        graph.remove("corrected.jsonl")
    assert list_triples(graph) == [("Orla Venn", "died_in", "Lowmoor")]


@pytest.mark.parametrize(
    ("schema", "hint"), [(["Per"], "Did you mean 'PER'"), ({"PER": ["bornin"]}, "'born_in'"), (["酒"], "LOC, PER")]
)
def test_misspelt_schema_label_raises_and_leaves_graph_unchanged(tmp_path, schema, hint):
    before = dump_graph(graph := build_graph(tmp_path, ORLA, TOM))
    with pytest.raises(InputError, match=hint):
        build(tmp_path / "news.jsonl", graph.directory, annotated=True, schema=schema)
    assert dump_graph(graph) == before


def test_schema_label_absent_from_the_input_warns(tmp_path):
    source = write_documents(tmp_path / "news.jsonl", Document("It rained."), ORLA)
    with pytest.warns(InputWarning, match="labels of --schema: spouse"):
        graph = build(source, tmp_path / "graph", annotated=True, schema={"PER": ["born_in", "spouse"]})
    assert (graph.get_counts()["documents"], graph.get_counts()["edges"]) == (2, 1)


@pytest.mark.parametrize("options", [{"annotated": True}, {"extractor": FAKE_MODEL}], ids=["annotated", "model"])
def test_renamed_directory_is_detected_as_moved(tmp_path, options):
    before = dump_graph(graph := build_graph(tmp_path, ORLA, TOM, TOM, file_name="old/a.jsonl"))
    (tmp_path / "old").rename(tmp_path / "new")
    assert dump_graph(build(tmp_path / "new", graph.directory, **options)) == before
    assert graph.get_source_paths() == {"a.jsonl": tmp_path / "new/a.jsonl"}
    assert graph.remove(tmp_path / "new") == 3 and b"Roake" not in read_stored_bytes(graph)


def test_renamed_text_file_is_detected_as_moved(tmp_path):
    (source := tmp_path / "a.txt").write_text(ORLA.text)
    build_with_model(source)
    graph = build_with_model(source.rename(tmp_path / "b.txt"))
    assert (graph.get_counts()["documents"], graph.query()[0]["evidence"][0]["document"]) == (1, "b.txt")


def test_move_detection_keeps_unmoved_and_archived_documents(tmp_path):
    build_graph(tmp_path, ORLA, TOM, file_name="monday.jsonl")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write_documents(tmp_path / "tuesday.jsonl", ANN), "tuesday.jsonl")
    build(tmp_path / "a.zip", tmp_path / "graph", annotated=True)
    (tmp_path / "monday.jsonl").unlink()
    graph = build_graph(tmp_path, ANN, ORLA, file_name="tuesday.jsonl")
    assert (graph.get_counts()["documents"], len(list_triples(graph))) == (4, 3)


def test_remove_directory_excludes_siblings_with_the_same_prefix(tmp_path):
    build_graph(tmp_path, ORLA, file_name="in/a.jsonl")
    graph = build_graph(tmp_path, TOM, file_name="in2/a.jsonl")
    with pytest.raises(InputError, match="no document ''"):
        graph.remove("")
    assert graph.remove(tmp_path / "in") == 1 and list_triples(graph) == [("Tom Roake", "born_in", "Fenby")]


def test_source_is_the_shortest_unique_relative_path(tmp_path):
    files = {"x/a.jsonl": ORLA, "y/a.jsonl": TOM, "x/b.jsonl": ANN}
    sources = [write_documents(tmp_path / name, document) for name, document in files.items()]
    graph = build(sources, tmp_path / "graph", annotated=True)
    assert sorted(edge["evidence"][0]["source"] for edge in graph.edges()) == ["b.jsonl", "x/a.jsonl", "y/a.jsonl"]
    assert tmp_path.name not in (graph.directory / "index.html").read_text(encoding="utf-8")
    assert graph.remove("y/a.jsonl") == 1


def test_explicit_integer_id_is_not_treated_as_positional(tmp_path):
    documents = [make_birth_document(f"Resident No{index}", "Fenby", id=index) for index in range(3)]
    build_graph(tmp_path, *documents)
    assert build_graph(tmp_path, *documents[:2]).get_counts()["documents"] == 3


@pytest.mark.parametrize("content", ["", "\n", "[]"])
def test_emptied_file_drops_its_records_without_ids(tmp_path, content):
    graph = build_graph(tmp_path, ORLA, make_birth_document("Tom Roake", "Fenby", id="tom"), ANN)
    (source := tmp_path / "news.jsonl").write_text(content)
    assert list_triples(build(source, graph.directory, annotated=True)) == [("Tom Roake", "born_in", "Fenby")]


def test_unreadable_or_deleted_file_drops_nothing(tmp_path):
    before, source = dump_graph(graph := build_graph(tmp_path, ORLA, TOM)), tmp_path / "news.jsonl"
    for make_unreadable in (lambda: source.write_bytes(bytes(range(256))), source.unlink):
        make_unreadable()
        with pytest.warns(InputWarning), pytest.raises(InputError):
            build(source, graph.directory, annotated=True)
        assert dump_graph(graph) == before


@pytest.mark.parametrize("score", [float("nan"), float("inf"), float("-inf")])
def test_document_with_non_finite_score_is_skipped(tmp_path, score):
    with pytest.warns(InputWarning, match="news.jsonl:1: .*score"):
        graph = build_graph(tmp_path, parse_markup("[Ann Lee|PER] left [Harth|LOC].", (0, "left", 1, score)), TOM)
    assert list_triples(graph) == [("Tom Roake", "born_in", "Fenby")]


def test_truncated_database_is_reported_and_not_modified(tmp_path, cli):
    graph = build_graph(tmp_path, ORLA)
    (database := graph.directory / "graph.db").write_bytes(b"")
    for command in (["query"], ["build", tmp_path / "news.jsonl", "--annotated", "-o"]):
        result = cli(*command, graph.directory)
        assert result.code == 1 and "graph.db: The file is empty" in result.err
    assert database.read_bytes() == b"" and b"Lowmoor" in read_stored_bytes(graph)


def test_page_failure_reports_that_the_change_is_committed(tmp_path, cli, monkeypatch):
    graph = build_graph(tmp_path, ORLA, TOM)
    with monkeypatch.context() as patch:
        patch.setattr("hf_kg.graph.graph.write_page", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
        result = cli("remove", graph.directory, 0)
    assert result.code == 1 and "The change is committed" in result.err and "No space left" in result.err
    assert b"Lowmoor" not in (graph.directory / "index.html").read_bytes()
    assert cli("build", "-o", graph.directory).code == 0
    assert b"Lowmoor" not in read_stored_bytes(graph) and b"Fenby" in (graph.directory / "index.html").read_bytes()


def test_rules_change_without_a_path(tmp_path, cli):
    graph = build_graph(tmp_path, ORLA, TOM)
    (rules := tmp_path / "rules.yaml").write_text("aliases: {Fenby: [Lowmoor]}")
    assert cli("build", "-o", graph.directory, "--fusion", rules).code == 0
    assert len(graph.query(tail="Fenby")) == 2
    assert "There is no PATH" in cli("build", "-o", graph.directory, "--model", "en").err
    assert "There is no graph.db" in cli("build", "-o", tmp_path / "new", "--fusion", rules).err


def test_build_passes_precision_and_reports_few_edges(tmp_path, cli, monkeypatch):
    def annotate(documents):
        for document in documents:
            yield next(predict_relations([document])) if "born" in document.text else document

    def build_from_text(text):
        (source := tmp_path / f"{create_annotator.call_count}.txt").write_text(text)
        return cli("build", source, "-o", tmp_path / "graph", "--precision", 0.7).err

    create_annotator = Mock(return_value=SimpleNamespace(compute_fingerprint=lambda _: "model", annotate=annotate))
    monkeypatch.setattr(building, "DocumentAnnotator", create_annotator)
    message = build_from_text("It rained.")
    assert all(part in message for part in ("has no edges", "lower --precision", "--schema", "hf-kg train"))
    assert build_from_text(ORLA.text) == "Documents: 1 stored\n"
    assert "Few edges were found: 0 in 10 characters" in build_from_text("It snowed.")
    assert [call.kwargs["precision"] for call in create_annotator.call_args_list] == [0.7] * 3
    assert "--precision" in cli("build", tmp_path, "-o", tmp_path / "graph", "--annotated", "--precision", 0.7).err
