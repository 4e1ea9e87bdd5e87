import subprocess
import sys
from types import SimpleNamespace

import pytest

from hf_kg.document import Document, Entity, Relation
from hf_kg.errors import InputError, InputWarning
from hf_kg.graph import Graph, build
from hf_kg.graph.ingestion import building, writer
from hf_kg.graph.storage.database import connect
from tests.graph.helpers import (
    build_graph,
    dump_graph,
    list_triples,
    make_birth_document,
    make_residents,
    parse_markup,
    read_stored_bytes,
    write_documents,
)

ORLA, TOM = make_birth_document("Orla Venn", "Lowmoor", id="orla"), make_birth_document("Tom Roake", "Fenby", id="tom")


@pytest.fixture
def annotated_texts(monkeypatch):
    """Replace the model with a fake that parses one sentence pattern and rejects Greek. Return its input texts."""
    texts = []

    class FakeAnnotator:
        def __init__(self, models, **_):
            self.name = ",".join(models)

        def compute_fingerprint(self, document):
            if "α" in document.text:
                raise InputError("No starter model reads this script")
            return self.name

        def annotate(self, documents):
            for document in documents:
                if document.text == "crash":
                    raise RuntimeError("out of memory")
                texts.append(document.text)
                prediction = make_birth_document(*document.text.removesuffix(".").split(" was born in "), score=0.7)
                yield document.with_annotations(prediction.entities, prediction.relations)

    monkeypatch.setattr(building, "DocumentAnnotator", FakeAnnotator)
    return texts


def test_edge_evidence_has_source_quote_and_offsets(tmp_path):
    document = parse_markup("It rained. [Orla Venn|PER] left [Lowmoor|LOC]. So what?", (0, "left", 1), id=7, score=0.75)
    [edge] = build_graph(tmp_path, document).query()
    assert (edge["score"], edge["status"], edge["head"]["type"]) == (0.75, "predicted", "PER")
    assert edge["evidence"] == [
        {
            "source": "news.jsonl",
            "document": 7,
            "meta": {},
            "quote": "Orla Venn left Lowmoor.",
            "quote_start": 11,
            "head": {"start": 11, "end": 20, "text": "Orla Venn"},
            "tail": {"start": 26, "end": 33, "text": "Lowmoor"},
            "score": 0.75,
        }
    ]


def test_only_changed_documents_are_annotated_again(tmp_path, annotated_texts):
    source = tmp_path / "news.jsonl"
    documents = [Document(text) for text in (ORLA.text, TOM.text, "Ann Lee was born in Harth.")]
    build(write_documents(source, *documents[:2]), tmp_path / "graph")
    build(source, tmp_path / "graph")
    assert len(annotated_texts) == 2
    graph = build(write_documents(source, documents[2], *documents[:2]), tmp_path / "graph")
    assert annotated_texts[2:] == [documents[2].text] and len(list_triples(graph)) == 3
    build(source, tmp_path / "graph", model="another")
    assert len(annotated_texts) == 6


def test_equivalent_paths_resolve_to_one_source(tmp_path, monkeypatch):
    before = dump_graph(build_graph(tmp_path, ORLA, TOM))
    (tmp_path / "link.jsonl").symlink_to("news.jsonl")
    monkeypatch.chdir(tmp_path / "graph")
    assert dump_graph(build(["../news.jsonl", "../news.jsonl", "../link.jsonl", ".."], ".", annotated=True)) == before


def test_duplicate_text_contributes_evidence_once(tmp_path):
    document = parse_markup("[张某|人物]住在[雾岭市|地点]。", (0, "住在", 1))
    build_graph(tmp_path, document, file_name="b.jsonl")
    graph = build_graph(tmp_path, document, file_name="a.jsonl")
    assert graph.get_counts() == {"documents": 2, "entities": 2, "edges": 1, "evidence": 1}
    with pytest.warns(InputWarning, match="remains in the graph as b.jsonl:0"):
        graph.remove("a.jsonl")
    assert graph.query()[0]["evidence"][0]["source"].endswith("b.jsonl")


def test_changed_document_is_replaced_and_missing_id_is_kept(tmp_path):
    build_graph(tmp_path, ORLA, TOM)
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Harth", id="orla"))
    assert list_triples(graph) == [("Orla Venn", "born_in", "Harth"), ("Tom Roake", "born_in", "Fenby")]
    assert b"Lowmoor" not in read_stored_bytes(graph)


@pytest.mark.parametrize("days", [(["a", "b"], ["c"]), ([0, 1, 2], [3, 4]), ([2, 3], [1]), ([7, 8], [None])], ids=str)
def test_overwritten_file_accumulates_documents_with_explicit_ids(tmp_path, days):
    for day, ids in enumerate(days):
        documents = [make_birth_document(f"Orla Venn{day}{index}", "Fenby", id=id) for index, id in enumerate(ids)]
        graph = build_graph(tmp_path, *documents)
    assert len(list_triples(graph)) == sum(map(len, days))


def test_file_without_ids_replaces_all_its_documents(tmp_path):
    names = "Orla Venn", "Tom Roake", "Ann Lee", "Newt Farrow"
    build_graph(tmp_path, *(make_birth_document(name, "Fenby") for name in names))
    graph = build_graph(tmp_path, make_birth_document("Ann Lee", "Fenby"))
    assert list_triples(graph) == [("Ann Lee", "born_in", "Fenby")] and graph.get_counts()["documents"] == 1
    assert b"Roake" not in read_stored_bytes(graph)


def test_corrupt_record_does_not_delete_its_stored_document(tmp_path):
    graph, source = build_graph(tmp_path, *make_residents(2)), tmp_path / "news.jsonl"
    source.write_text(source.read_text()[:-20])
    with pytest.warns(InputWarning, match="skipped .*news.jsonl:2"):
        build(source, graph.directory, annotated=True)
    assert len(list_triples(graph)) == 2


def test_duplicate_id_gets_a_suffix(tmp_path):
    for _ in range(2):
        with pytest.warns(InputWarning, match="news.jsonl:2: duplicate id 'orla'"):
            graph = build_graph(tmp_path, ORLA, make_birth_document("Tom Roake", "Fenby", id="orla"))
        assert sorted(edge["evidence"][0]["document"] for edge in graph.query()) == ["orla", "orla#2"]


def test_unusable_files_are_skipped_with_a_warning(tmp_path, annotated_texts):
    (directory := tmp_path / "in").mkdir()
    (directory / "a.txt").write_bytes(bytes(range(256)) * 4)
    (directory / "b.txt").write_text("αβγ", encoding="utf-8")
    with pytest.warns(InputWarning), pytest.raises(InputError, match="No input could be used"):
        build(directory, tmp_path / "graph")
    assert not (tmp_path / "graph").exists()

    (directory / "c.txt").write_text(ORLA.text)
    with pytest.warns(InputWarning) as caught:
        graph = build([directory, tmp_path / "absent.txt"], tmp_path / "graph")
    assert all(name in str(warning.message) for name, warning in zip(("a.txt", "b.txt", "absent"), caught, strict=True))
    assert list_triples(graph) == [("Orla Venn", "born_in", "Lowmoor")]


def test_model_failure_commits_finished_documents(tmp_path, annotated_texts):
    with pytest.raises(RuntimeError):
        build(write_documents(tmp_path / "news.jsonl", Document(ORLA.text), Document("crash")), tmp_path / "graph")
    assert len(list_triples(Graph(tmp_path / "graph"))) == 1
    assert "Lowmoor" in (tmp_path / "graph/index.html").read_text(encoding="utf-8")


def test_page_is_refreshed_during_a_build(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FIRST_PAGE_DELAY_SECONDS", 0)
    pages = []

    def annotate(documents):
        for document in documents:
            pages.append((tmp_path / "graph/index.html").read_text(encoding="utf-8"))
            yield document

    source = write_documents(tmp_path / "news.jsonl", *make_residents(20))
    annotator = SimpleNamespace(compute_fingerprint=lambda _: "model", annotate=annotate)
    build(source, tmp_path / "graph", extractor=annotator)
    assert "Fenby" not in pages[0] and "Fenby" in pages[-1]


def test_special_characters_and_large_ids_round_trip(tmp_path):
    name = 'O\'Vane "Q", Ltd\x00`; DROP TABLE edges; --'
    document = parse_markup(f"🙂 [{name}|ORG] is in [=A1|LOC]", (0, "based `in", 1), id=10**30)
    [edge] = build_graph(tmp_path, document).query(name)
    assert (edge["head"]["name"], edge["evidence"][0]["document"]) == (name, 10**30)


def test_out_of_range_span_is_dropped_with_its_relation(tmp_path):
    document = Document(ORLA.text, [*ORLA.entities, Entity(90, 99, "LOC")], [*ORLA.relations, Relation(0, 2, "in")])
    with pytest.warns(InputWarning):
        assert len(list_triples(build_graph(tmp_path, document))) == 1


@pytest.mark.parametrize("label", ["unknown", "未知"])
def test_no_relation_label_creates_no_edge(tmp_path, label):
    rows = f"{label}\t<e1>岑澜</e1>见了<e2>邵屿</e2>\n夫妻\t<e1>岑澜</e1>嫁给<e2>沙湾</e2>\n"
    (source := tmp_path / "train.tsv").write_text(rows, encoding="utf-8")
    assert list_triples(build(source, tmp_path / "graph", annotated=True)) == [("岑澜", "夫妻", "沙湾")]


def test_annotated_build_warns_without_annotations(tmp_path):
    with pytest.warns(InputWarning, match="None of the documents is annotated"):
        build_graph(tmp_path, Document(ORLA.text))


def test_removal_erases_the_text_from_all_files(tmp_path):
    residents = [make_birth_document(f"Resident No{index}", "Fenby", id=index) for index in range(150)]
    markup = "[Orla Venn|PER] (the “Heiress”) hid in [Lowmoor|LOC]. [Venn|PER] wept."
    removed = parse_markup(markup, (0, "in", 1), id="x")
    graph = build_graph(tmp_path, *residents[:70], removed, *residents[70:], TOM)
    graph.accept(graph.query("Orla Venn")[0]["id"])
    graph.merge("Lowmoor", "Fenby")
    [orla], [tom] = graph.find_entities("Venn"), graph.find_entities("Tom Roake")
    graph.store_suggestions([{"head": tom, "relation": "in", "tail": orla, "probability": 0.5, "path": []}])
    assert graph.remove("x") == 1
    assert not [word for word in (b"Venn", b"Heiress", b"Lowmoor", b"wept") if word in read_stored_bytes(graph)]
    assert graph.get_suggestions() == [] and len(graph.query(tail="Fenby")) == 151


def test_remove_rejects_ambiguous_and_unknown_ids(tmp_path):
    build_graph(tmp_path, ORLA, TOM, file_name="a.jsonl")
    graph = build_graph(tmp_path, make_birth_document("Ann Lee", "Harth", id="orla"), file_name="b.jsonl")
    with pytest.raises(InputError, match=r"'orla' is in 2 files.*a.jsonl:orla"):
        graph.remove("tom", "orla")
    with pytest.raises(InputError, match="no document 'nobody'"):
        graph.remove("nobody")
    assert graph.get_counts()["documents"] == 3
    graph.remove("tom", f"{tmp_path}/b.jsonl:orla")
    assert list_triples(graph) == [("Orla Venn", "born_in", "Lowmoor")]


def test_overview_is_bounded_and_prefers_high_degree_entities(tmp_path):
    isolated = [make_birth_document(f"Loner No{index}", f"Hamlet No{index}") for index in range(30)]
    repetitions = [parse_markup(f"[A Venn|PER] was in [Fenby|LOC] {day} times.", (0, "in", 1)) for day in range(9)]
    graph = build_graph(tmp_path, *isolated, *repetitions, *make_residents(8))
    assert [edge["tail"]["name"] for edge in graph.get_overview_edges(9)] == ["Fenby"] * 9
    [repeated] = [edge for edge in graph.get_overview_edges(100) if edge["relation"] == "in"]
    assert (len(repeated["evidence"]), repeated["evidence_count"]) == (5, 9)


def test_unrelated_index_html_and_graph_db_are_rejected(tmp_path):
    (tmp_path / "graph").mkdir()
    (page := tmp_path / "graph/index.html").write_text("my site")
    with pytest.raises(InputError, match="not a graph's"):
        build_graph(tmp_path, ORLA)
    (tmp_path / "graph/graph.db").write_text("some notes " * 100)
    with pytest.raises(InputError, match="not a graph database, or is corrupt"):
        build_graph(tmp_path, ORLA)
    assert page.read_text() == "my site"


def test_newer_format_version_is_rejected(tmp_path):
    graph = build_graph(tmp_path, ORLA)
    with connect(graph.directory / "graph.db") as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        Graph(graph.directory)


def test_query_imports_no_machine_learning_library(tmp_path):
    script = "import sys, hf_kg.cli; hf_kg.Graph(sys.argv[1]).query(); print(*sys.modules)"
    command = [sys.executable, "-c", script, build_graph(tmp_path, ORLA).directory]
    modules = subprocess.check_output(command, text=True).split()
    assert not {"torch", "numpy", "transformers", "datasets"}.intersection(modules)
