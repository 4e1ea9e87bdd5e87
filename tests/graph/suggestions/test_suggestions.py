import json
import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hf_kg
from hf_kg.errors import InputError
from hf_kg.graph.suggestions import features, rules
from hf_kg.graph.suggestions.embeddings import Embeddings, select_training_settings
from hf_kg.graph.suggestions.fitting import PRIOR_WEIGHTS, Fold, rank_test_edges
from hf_kg.graph.suggestions.graph_index import GraphIndex
from tests.graph.helpers import build_graph, list_triples, make_birth_document, read_stored_bytes
from tests.graph.suggestions.helpers import NEGATED_INDEX, UNSTATED_INDICES, make_citizenship, make_name


def test_unstated_edges_rank_first_and_have_paths(graph):
    suggestions = graph.suggest(top_k=5)
    assert list_triples(suggestions) == [make_citizenship(index) for index in UNSTATED_INDICES]
    probabilities = [edge["probability"] for edge in suggestions]
    assert probabilities == sorted(probabilities, reverse=True)
    for edge in suggestions:
        first_step, second_step = edge["path"]
        assert (first_step["head"], second_step["tail"]) == (edge["head"], edge["tail"])
        assert first_step["tail"] == second_step["head"]
        assert (first_step["relation"], second_step["relation"]) == ("lives_in", "located_in")
        assert 0.2 < edge["probability"] < 1 and edge["evidence"] == []
    assert suggestions[0]["held_out"]["combined_mrr"] > 2 * suggestions[0]["held_out"]["frequency_mrr"]


def test_suggestions_match_type_signatures_and_are_never_known_negated_or_duplicated(graph):
    def get_signature(edge):
        return edge["head"]["type"], edge["relation"], edge["tail"]["type"]

    suggestions = graph.suggest(top_k=300)
    assert len({edge["id"] for edge in suggestions}) == 300
    assert set(map(get_signature, suggestions)) <= set(map(get_signature, graph.query()))
    assert not {edge["id"] for edge in suggestions} & {edge["id"] for edge in graph.query()}
    assert make_citizenship(NEGATED_INDEX) not in list_triples(suggestions)


def test_head_relation_and_tail_filter_suggestions(graph):
    head, relation, tail = make_citizenship(2)
    for filters in ({"head": head.upper()}, {"tail": tail}, {"head": head, "tail": tail, "relation": "Citizen_Of"}):
        assert list_triples(graph.suggest(**filters, top_k=1)) == [(head, relation, tail)]
    assert {edge["relation"] for edge in graph.suggest(relation="spouse")} == {"spouse"}
    assert {edge["tail"]["name"] for edge in graph.suggest("Town3", "home_of")} == {"Town3"}
    assert graph.suggest(head="Town3", relation="citizen_of") == []
    for filters, message in [
        ({"head": "Newt"}, "No entity"),
        ({"relation": "owns"}, "Choose"),
        ({"top_k": 0}, "top_k"),
    ]:
        with pytest.raises(InputError, match=message):
            graph.suggest(**filters)


def test_suggestion_is_added_only_when_accepted_and_not_repeated_when_rejected(graph):
    before = list_triples(graph)
    first, second, third = graph.suggest(top_k=3)
    assert list_triples(graph) == before and graph.get_suggestions() == [first, second, third]
    graph.reject(first["id"])
    assert first["id"] not in [edge["id"] for edge in graph.suggest(top_k=50)]
    graph.accept(second["id"])
    assert list_triples(graph) == sorted(before + list_triples([second]))


def test_removing_a_supporting_document_deletes_the_suggestion(graph):
    graph.suggest(head=make_name(2), top_k=1)
    graph.remove("town2")
    assert graph.get_suggestions() == [] and b"Town2 is in" not in read_stored_bytes(graph)


def test_suggest_command_prints_paths_and_the_baseline(cli, graph):
    output = cli("suggest", graph.directory, "--head", make_name(1), "--top-k", 1).out
    assert "frequency baseline" in output
    assert "because Orla Venn1 —lives_in→ Town1 and Town1 —located_in→ Land1" in output
    assert json.loads(cli("suggest", graph.directory, "--json").out) == graph.suggest()


@pytest.mark.parametrize("edge_count", [1, 200])
def test_graph_of_disconnected_edges_is_too_small(cli, tmp_path, edge_count):
    documents = [make_birth_document(make_name(index), f"Town{index}") for index in range(edge_count)]
    graph = build_graph(tmp_path, *documents)
    result = cli("suggest", graph.directory, "--json")
    assert (result.code, json.loads(result.out)) == (0, []) and "too small" in result.err


def test_suggest_similar_and_evaluate_commands_accept_a_link_predictor(cli, graph, tmp_path):
    graph.export("triples", triples_path := tmp_path / "triples.tsv")
    result = cli("train", "--architecture", "complex", "--train", triples_path, "--epochs", 1, "-o", tmp_path / "model")
    assert result.code == 0, result.err
    arguments = ["suggest", tmp_path / "model", "--head", make_name(1), "--top-k", 3]
    expected = hf_kg.pipeline(model=tmp_path / "model")(head=make_name(1), top_k=3)
    assert json.loads(cli(*arguments, "--json").out) == expected
    assert len(cli(*arguments).out.splitlines()) == 3
    arguments = ["similar", tmp_path / "model", "Town1", "--top-k", 2]
    assert json.loads(cli(*arguments, "--json").out) == hf_kg.pipeline(tmp_path / "model").find_similar("Town1", 2)
    assert len(cli(*arguments).out.splitlines()) == 2
    assert "This is a graph" in cli("similar", graph.directory, "Town1").err
    report = cli("evaluate", tmp_path / "model", triples_path).out
    assert re.search(r"^relations +triples +mr +mrr .*^citizen_of +\d+ ", report, re.MULTILINE | re.DOTALL)
    assert "neither a graph nor a model" in cli("suggest", tmp_path).err


@given(st.sets(st.tuples(*map(st.sampled_from, ("abcde", "pq", "abcde"))), min_size=4), st.sampled_from([3, 10**6]))
def test_rule_confidences_equal_brute_force_path_counts(triples, batch_size):
    index = GraphIndex(triples, dict.fromkeys("abcde", "thing"), "pq")
    edges = {*zip(index.sources.tolist(), index.labels.tolist(), index.targets.tolist(), strict=True)}
    paths = {(x, (r,), y) for x, r, y in edges if x != y}
    paths |= {(x, (r, s), z) for (x, r, y), (y2, s, z) in product(edges, edges) if y == y2 and len({x, y, z}) == 3}
    pair_counts = Counter(body for _, body, _ in paths)
    support = Counter((body, r) for x, body, y in paths for r in range(4) if (x, r, y) in edges and body != (r,))
    expected = {}
    for (x, body, y), r in product(paths, range(4)):
        if support[body, r] >= 2:
            expected.setdefault((x * 4 + r, y), []).append(support[body, r] / (pair_counts[body] + 3))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "PATH_BATCH_SIZE", batch_size)
        rule_set = rules.RuleSet(index)
        predictions = [row for batch in rule_set.predict_edges(np.arange(5)) for row in zip(*batch, strict=True)]
    assert {(query, target) for query, target, *_ in predictions} == set(expected)
    for query, target, maximum, total in predictions:
        confidences = expected[query, target]
        assert total == pytest.approx(sum(confidences))
        assert max(confidences) - 1e-6 <= maximum <= max(confidences) * len(confidences) ** (1 / 16) + 1e-6
    for query, target, *_ in predictions[:3]:
        assert rule_set.explain_edge(query * 5 + target)[1] == pytest.approx(max(expected[query, target]))


@pytest.mark.parametrize("batch_elements", [1, 10**6])
def test_ranks_are_filtered_and_ties_get_the_mean_rank(monkeypatch, batch_elements):
    monkeypatch.setattr(features, "MAX_BATCH_ELEMENTS", batch_elements)
    types = dict.fromkeys("abc", "person") | dict.fromkeys("vwxyz", "town")
    triples = [("a", "in", "v"), ("b", "in", "w"), ("c", "in", "w"), *(("v", "near", town) for town in "xyz")]
    index = GraphIndex(triples, types, ["in", "near"])
    embeddings = Embeddings(np.zeros((len(types), 2), np.float32), np.zeros((4, 2), np.float32))
    held_out_keys = index.encode_triples([("a", "in", "x"), ("a", "in", "y")])
    test_keys = index.encode_triples([("a", "in", "x")])
    fold = Fold(features.CandidateFeatures(index, embeddings), held_out_keys, test_keys[:0], test_keys)
    ranks = rank_test_edges([fold], PRIOR_WEIGHTS)
    # The candidates are w, x and z: v is known, and y is the other held-out answer.
    # In the other direction, they are a, b and c, which each have one edge.
    assert sorted(*ranks["embeddings"]) == [2, 2] and sorted(*ranks["frequency"]) == [2, 2.5]


def test_only_sparse_graphs_get_fewer_epochs():
    edge_and_entity_counts = [(1_000, 600), (16_000, 7_000), (8_500, 104), (2_000_000, 500_000)]
    epochs = [select_training_settings(*counts).get("epochs") for counts in edge_and_entity_counts]
    assert epochs == [20, 10, None, None]
