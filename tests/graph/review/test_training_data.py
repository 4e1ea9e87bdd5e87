import json

import pytest

import hf_kg
from hf_kg.document import PREDICTED_META_KEY, PartialSupervision, Relation
from hf_kg.errors import InputWarning
from hf_kg.graph.review.training_data import PASSAGE_LENGTH, load_training_data
from tests.graph.helpers import build_graph, make_birth_document, make_residents, parse_markup

MARKUP = "[Tom Roake|PER] left [Fenby|LOC], [Harth|LOC] and [Lowmoor|LOC]."
RELATIONS = [(0, "left", 1), (0, "left", 2), (0, "left", 3)]


def load_data(graph):
    with graph.open_reader() as reader:
        return load_training_data(reader)


def list_named_triples(document, relations):
    return sorted(
        (document.entities[item.head].text, item.label, document.entities[item.tail].text) for item in relations
    )


@pytest.fixture
def graph(tmp_path):
    graph = build_graph(tmp_path, parse_markup(MARKUP, *RELATIONS, score=0.7), *make_residents(2, score=0.9))
    graph.accept(graph.query(tail="Fenby", relation="left")[0]["id"])
    graph.reject(graph.query(tail="Harth")[0]["id"])
    return graph


def test_decisions_are_positives_and_negatives_also_after_reextraction(tmp_path, graph):
    for _ in range(2):
        annotated, [passage], replay = load_data(graph)
        assert list_named_triples(passage, passage.relations) == [("Tom Roake", "left", "Fenby")]
        assert list_named_triples(passage, passage.partial.negatives) == [("Tom Roake", "left", "Harth")]
        assert [entity.text for entity in passage.entities if not entity.meta] == ["Tom Roake", "Fenby"]
        assert [entity.text for entity in passage.entities if entity.meta.get(PREDICTED_META_KEY)] == ["Harth"]
        assert (
            annotated == [] and [(item.entities, item.partial) for item in replay] == [([], PartialSupervision())] * 2
        )
        build_graph(tmp_path, parse_markup(MARKUP, score=0.5), *make_residents(2, score=0.9))


def test_corrections_are_labels_of_their_passage(tmp_path):
    markup = "It rained all day. " * 40 + "[Ann Lee|PER] joined [Harth Mills|LOC]. It snowed."
    graph = build_graph(tmp_path, parse_markup(markup, (0, "left", 1), score=0.6))
    graph.retype_entity("Harth Mills", "ORG")
    graph.relabel_edge(graph.query()[0]["id"], "joined")
    _, [passage], replay = load_data(graph)
    assert passage.entities_by_type() == {"PER": ["Ann Lee"], "ORG": ["Harth Mills"]}
    assert (passage.relations, passage.partial.negatives) == ([Relation(0, 1, "joined")], [Relation(0, 1, "left")])
    assert len(passage.text) <= PASSAGE_LENGTH and replay


def test_judgments_have_the_predicted_label_and_direction(tmp_path):
    document = parse_markup("[Ann|PER], [Bo|PER], [Cy|PER].", (0, "child_of", 1), (2, "spouse", 1), score=0.6)
    graph = build_graph(tmp_path, document, rules="inverse: {parent_of: child_of}")
    graph.accept(graph.query(relation="parent_of")[0]["id"])
    graph.reject(graph.query(relation="spouse")[0]["id"])
    [passage] = load_data(graph).judged
    assert list_named_triples(passage, passage.relations) == [("Ann", "child_of", "Bo")]
    assert list_named_triples(passage, passage.partial.negatives) == [("Bo", "spouse", "Cy"), ("Cy", "spouse", "Bo")]


def test_annotated_document_is_complete_and_has_the_corrections(tmp_path):
    graph = build_graph(tmp_path, parse_markup("[Ann Lee|PER] left [Harth|PER] for Fenby.", (0, "born_in", 1)))
    graph.retype_entity("Harth", "LOC")
    graph.relabel_edge(graph.query()[0]["id"], "left")
    graph.add_edge("Ann Lee", "moved_to", "Fenby", tail_type="LOC")
    [document], judged, replay = load_data(graph)
    assert (document.partial, judged, replay) == (None, [], [])
    assert document.entities_by_type() == {"PER": ["Ann Lee"], "LOC": ["Harth", "Fenby"]}
    assert document.relations == [Relation(0, 1, "left"), Relation(0, 2, "moved_to")]


def test_imported_partial_document_stays_partial(tmp_path):
    document = make_birth_document("Ann Lee", "Harth")
    document.partial = PartialSupervision([Relation(0, 1, "died_in")], ["PER"])
    assert load_data(build_graph(tmp_path, document)).annotated[0].partial == document.partial


def test_doccano_export_marks_predictions_and_reads_back_only_confirmed_labels(tmp_path, graph):
    graph.export("doccano", path := tmp_path / "export.jsonl")
    record = json.loads(path.read_text())
    assert [entity["label"] for entity in record["entities"]] == ["PER", "LOC", "LOC (predicted)", "LOC (predicted)"]
    assert [(item["to_id"], item["type"]) for item in record["relations"]] == [(1, "left"), (3, "left (predicted)")]
    with pytest.warns(InputWarning, match="unconfirmed prediction"):
        [document] = hf_kg.read(path)
    assert list_named_triples(document, document.relations) == [("Tom Roake", "left", "Fenby")]
    assert (len(document.entities), document.partial) == (2, PartialSupervision())

    record["relations"][1]["type"] = "left"
    del record["entities"][2]
    path.write_text(json.dumps(record))
    [document] = hf_kg.read(path)
    assert (document.entities_by_type()["LOC"], len(document.relations), document.partial) == (
        ["Fenby", "Lowmoor"],
        2,
        None,
    )
