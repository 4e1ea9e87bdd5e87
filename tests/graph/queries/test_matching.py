import json

import pytest

from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.queries import neighborhood
from tests.graph.helpers import build_graph, list_triples, make_birth_document, make_residents, parse_markup


def list_relations(edges):
    return [edge["relation"] for edge in edges]


def test_entity_matches_either_end(graph):
    assert list_relations(graph.query(entity="quillmark press")) == ["founded", "inception", "based_in"]


def test_hops_list_nearest_edges_first_and_stop_at_values_and_negations(graph):
    assert list_relations(graph.query(entity="Orla Venn", hops=2)) == ["founded", "met", "inception", "based_in"]
    assert list_relations(graph.query(entity="Orla Venn", hops=10**9))[4:] == ["born_in"]
    assert len(graph.query(entity="1998", hops=2)) == 4


def test_min_score_limits_the_search_and_relation_only_the_result(graph):
    assert graph.query(entity="Orla Venn", hops=3, relation="born_in", min_score=0.7) == []
    edges = graph.query(entity="Orla Venn", hops=3, relation="born_in")
    assert list_triples(edges) == [("Tamsin Roake", "born_in", "Leeds")]


def test_large_neighborhood_loses_only_edges_of_hubs_and_warns(tmp_path, monkeypatch):
    monkeypatch.setattr(neighborhood, "MAX_NEIGHBORHOOD_EDGES", 6)
    job = parse_markup("[Resident No0|PER] runs [Harth Mill|ORG] in [Harth|LOC].", (0, "runs", 1), (1, "in", 2))
    graph = build_graph(tmp_path, *make_residents(10), job)
    with pytest.warns(InputWarning, match=r"stopped at 6 edges, in hop 2, at 'Fenby' \(degree 10\)"):
        edges = graph.query(entity="Resident No0", hops=2)
    assert len(edges) == 6 and {"runs", "in"} < set(list_relations(edges))
    assert len(graph.query(entity="Resident No0", hops=2, complete=True)) == 12
    assert len(graph.query(entity="Fenby")) == 10


def test_truncated_evidence_has_a_count(tmp_path, cli, monkeypatch):
    markups = [f"[Orla Venn|PER] was born in [Fenby|LOC], says book {index}." for index in range(7)]
    graph = build_graph(tmp_path, *(parse_markup(markup, (0, "born_in", 1)) for markup in markups))
    [edge] = graph.query(entity="Fenby", hops=2)
    assert (len(edge["evidence"]), edge["evidence_count"]) == (5, 7)
    assert "of 7 in all" in cli("query", graph.directory, "--entity", "Fenby", "--hops", 2).out
    assert graph.query(entity="Fenby", hops=2, complete=True) == graph.query()
    monkeypatch.setattr("hf_kg.graph.queries.matching.MAX_SUMMARY_EDGES", 0)
    assert graph.query(entity="Fenby", hops=2)[0]["evidence"][0] in edge["evidence"]
    assert len(graph.query(entity="Fenby", hops=2)[0]["evidence"]) == 1


def test_document_selects_its_edges_and_only_its_evidence(tmp_path):
    other = parse_markup("[Orla Venn|PER] is from [Fenby|LOC].", (0, "born_in", 1), id=2)
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Fenby", id=1), other, *make_residents(1, id=3))
    for reference in (2, "2", "news.jsonl:2"):
        [edge] = graph.query(document=reference)
        assert [item["quote"] for item in edge["evidence"]] == ["Orla Venn is from Fenby."]
    assert len(graph.query(document="news.jsonl")) == 2 and graph.query(document=3, entity="Orla Venn") == []


def test_invalid_arguments_raise_errors(graph):
    for arguments, message in [
        ({"hops": 2}, "requires an entity"),
        ({"entity": "Leeds", "hops": 0}, "hops=0"),
        ({"document": "absent"}, "no document 'absent'"),
    ]:
        with pytest.raises(InputError, match=message):
            graph.query(**arguments)


@pytest.mark.parametrize(("name", "expected"), [("Quillmark", "Quillmark Press"), ("Leds", "Leeds"), ("岑蓝", "岑澜")])
def test_unknown_entity_gets_near_matches(graph, cli, name, expected):
    for command, *arguments in (["query", "--entity", name], ["mentions", name], ["path", name, "WHO"]):
        assert f"Did you mean {expected!r}" in cli(command, graph.directory, *arguments).err


def test_statistics_omit_rejected_edges_and_separate_negations(graph, cli):
    statistics = graph.get_statistics(top_k=1)
    assert statistics.items() >= graph.get_counts().items()
    assert sum(statistics["types"].values()) == statistics["entities"] and statistics["types"]["PER"] == 4
    assert statistics["relations"] == dict.fromkeys(
        ["based_in", "born_in", "founded", "member_of", "met [negated]", "任职于"], 1
    ) | {"inception": 2}
    [entity] = statistics["central_entities"]
    assert (entity["name"], entity["degree"], entity["document_count"]) == ("Quillmark Press", 3, 2)
    assert json.loads(cli("stats", graph.directory, "--top-k", 1, "--json").out) == statistics
    assert "Quillmark Press (ORG)  3      2" in cli("stats", graph.directory, "--top-k", 1).out
