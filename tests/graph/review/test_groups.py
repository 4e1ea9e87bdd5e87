"""Merge proposals, and decisions on several entities or edges at once."""

import pytest

from hf_kg.errors import InputError
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    dump_graph,
    list_entity_names,
    list_triples,
    make_birth_document,
    parse_markup,
)


def list_proposals(graph):
    return [[entity["name"] for entity in item["entities"]] for item in graph.queue() if item["kind"] == "match"]


def test_group_is_proposed_and_merged_as_one_decision(tmp_path, cli):
    births = [("Orla Venn", "Fenby"), ("Orla Venn", "Harth"), ("Orla Fenn", "Fenby"), ("Orla Benn", "Fenby")]
    graph = build_graph(tmp_path, *(make_birth_document(*birth) for birth in births))
    before, [[first, *others]] = dump_graph(graph), list_proposals(graph)
    assert (first, sorted(others)) == ("Orla Venn", ["Orla Benn", "Orla Fenn"])
    cli("review", graph.directory, "merge", first, *others)
    [decision] = graph.decisions()
    assert (list_entity_names(graph), sorted(decision["about"])) == (
        ["Fenby", "Harth", first],
        sorted([first, *others]),
    )
    graph.undo(decision["id"])
    assert dump_graph(graph) == before
    graph.separate(first, *others)
    assert graph.queue() == [] and len(graph.decisions()) == 1


def test_shared_neighbors_outrank_a_closer_name(tmp_path):
    births = [("Orla Venn", "Fenby"), ("Orla Fenn", "Fenby"), ("Tobias Roakes", "Harth"), ("Tobias Roake", "Lowmoor")]
    graph = build_graph(tmp_path, *(make_birth_document(*birth) for birth in births))
    assert [sorted(names) for names in list_proposals(graph)] == [
        ["Orla Fenn", "Orla Venn"],
        ["Tobias Roake", "Tobias Roakes"],
    ]
    assert graph.queue()[0]["reason"].endswith("89% alike; shared neighbours: 1")


def test_ambiguous_surname_is_proposed_once_for_each_person(tmp_path):
    graph = build_graph(
        tmp_path, *(make_birth_document(name, "Fenby") for name in ("Orla Venn", "Thomas Venn", "Venn"))
    )
    assert sorted(list_proposals(graph)) == [["Orla Venn", "Venn"], ["Thomas Venn", "Venn"]]


def test_name_with_two_types_is_proposed(tmp_path):
    [item] = build_graph(tmp_path, parse_markup("[Brindlewood|ORG]"), parse_markup("[Brindlewood|MISC].")).queue()
    assert {entity["type"] for entity in item["entities"]} == {"ORG", "MISC"}


def test_filter_rejects_undecided_edges_as_one_decision(tmp_path, cli):
    scores = {"Ann Lee": 0.3, "Bo Ng": 0.5, "Cy Orr": 0.9, "Di Park": 0.2, "Ed Roe": None}
    documents = [make_birth_document(name, "Fenby", score=score) for name, score in scores.items()]
    graph = build_graph(
        tmp_path, *documents, parse_markup("[Ann Lee|PER] left [Harth|LOC].", (0, "left", 1), score=0.1)
    )
    graph.accept(graph.query("Di Park")[0]["id"])
    before = dump_graph(graph)
    cli("review", graph.directory, "reject", "--relation", "BORN_IN", "--max-score", "0.5")
    assert [triple[0] for triple in list_triples(graph)] == ["Ann Lee", "Cy Orr", "Di Park", "Ed Roe"]
    assert graph.decisions()[-1]["about"][1:] == ["born_in", "Fenby", "and 1 more"]
    assert_equals_rebuild(graph)
    graph.undo(graph.decisions()[-1]["id"])
    assert dump_graph(graph) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a relation"),
        ({"relation": "born"}, "born_in"),
        ({"max_score": 0.1}, "No undecided"),
        ({"max_score": 2}, "between"),
    ],
)
def test_invalid_filter_records_nothing(tmp_path, arguments, message):
    graph = build_graph(tmp_path, make_birth_document("Ann Lee", "Fenby", score=0.5))
    with pytest.raises(InputError, match=message):
        graph.reject_matching(**arguments)
    assert graph.decisions() == []
