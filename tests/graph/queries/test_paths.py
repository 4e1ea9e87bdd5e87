import json
import random
from itertools import pairwise, permutations

import networkx as nx
import pytest

from hf_kg.errors import InputError
from hf_kg.graph.queries import paths
from tests.graph.helpers import build_graph, parse_markup
from tests.graph.test_scaling import count_operations


def build_network(directory, edges):
    """Build a graph from `(head, tail, score)`, where each number stands for an entity named `Unit NUMBER`."""
    markup = "".join(f"[Unit {head}|ITEM] feeds [Unit {tail}|ITEM].\n" for head, tail, _ in edges)
    relations = [(2 * index, "feeds", 2 * index + 1, score) for index, (*_, score) in enumerate(edges)]
    return build_graph(directory, parse_markup(markup, *relations))


def list_nodes(path, start):
    nodes = [start]
    for edge in path:
        ends = {int(edge[role]["name"].split()[1]) for role in ("head", "tail")}
        [following] = ends - {nodes[-1]}
        nodes.append(following)
    return nodes


def test_path_follows_edges_in_either_direction(graph, cli):
    [path] = graph.find_paths("Orla Venn", "Tamsin Roake")
    assert [edge["relation"] for edge in path] == ["founded", "based_in", "born_in"]
    assert graph.find_paths("Tamsin Roake", "Orla Venn") == [path[::-1]]
    command = "path", graph.directory, "Orla Venn", "Tamsin Roake"
    assert json.loads(cli(*command, "--json").out) == [path]
    assert cli(*command).out.startswith("Orla Venn —founded→ Quillmark Press —based_in→ Leeds ←born_in— Tamsin Roake\n")
    assert "No path" in cli(*command, "--max-hops", 2).err and "No path" in cli(*command, "--min-score", 0.7).err


@pytest.mark.parametrize("name", ["Newt Farrow", "WHO", "Highfen", "Corvane Shipping", "Ilse Maranth"])
def test_no_path_uses_a_negation_a_rejected_edge_or_a_shared_value(graph, name):
    assert graph.find_paths("Orla Venn", name) == graph.find_paths(name, "Orla Venn") == []


def test_path_may_end_at_a_value(graph):
    assert len(graph.find_paths("Orla Venn", "1998")[0]) == 2


def test_same_entity_raises_error(graph):
    with pytest.raises(InputError, match="same entity"):
        graph.find_paths("Orla Venn", "orla venn")


def test_high_scores_and_low_degrees_rank_first(tmp_path):
    edges = [(0, 2, 0.9), (2, 1, 0.9), (0, 3, 0.2), (3, 1, 0.9), (0, 4, 0.95), (4, 1, 0.95)]
    graph = build_network(tmp_path, edges + [(4, leaf, 0.9) for leaf in range(10, 40)])
    assert [list_nodes(path, 0)[1] for path in graph.find_paths("Unit 0", "Unit 1")] == [2, 4, 3]


@pytest.mark.parametrize("beam_width", [1, 1000])
def test_result_agrees_with_exhaustive_search(tmp_path, monkeypatch, beam_width):
    monkeypatch.setattr(paths, "BEAM_WIDTH", beam_width)
    rng, network = random.Random(0), nx.gnm_random_graph(16, 22, seed=1)
    scores = {frozenset(edge): rng.uniform(0.3, 1) for edge in network.edges}
    graph = build_network(tmp_path, [(*edge, scores[frozenset(edge)]) for edge in network.edges])

    def compute_cost(nodes):
        edge_cost = sum(paths.compute_edge_cost(scores[frozenset(edge)]) for edge in pairwise(nodes))
        return edge_cost + sum(paths.compute_node_cost(network.degree[node]) for node in nodes[1:-1])

    with graph.snapshot() as snapshot:
        for first, second in permutations([node for node in network if network.degree[node]], 2):
            expected = sorted(nx.all_simple_paths(network, first, second, cutoff=4), key=compute_cost)
            actual = [list_nodes(path, first) for path in snapshot.find_paths(f"Unit {first}", f"Unit {second}")]
            assert bool(actual) == bool(expected) and all(nodes in expected for nodes in actual)
            assert beam_width == 1 or actual == expected[:3]


@pytest.mark.filterwarnings("ignore:The search stopped")
def test_query_costs_do_not_grow_with_hubs(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "BEAM_WIDTH", 20)
    monkeypatch.setattr("hf_kg.graph.queries.neighborhood.MAX_NEIGHBORHOOD_EDGES", 20)

    def count_instructions(size):
        markups = (f"[Unit {leaf}|ITEM] feeds [Unit 0|ITEM] and [Unit 1|ITEM]." for leaf in range(2, size))
        documents = (parse_markup(markup, (0, "feeds", 1), (0, "feeds", 2), score=0.9) for markup in markups)
        graph = build_graph(tmp_path / str(size), *documents)
        queries = [
            lambda: graph.find_paths("Unit 0", "Unit 1"),
            lambda: graph.find_paths("Unit 5", "Unit 6"),
            lambda: graph.query(entity="Unit 5", hops=2),
            lambda: graph.build_context("Does Unit 5 feed Unit 0?"),
        ]
        return [count_operations(query)["instructions"] for query in queries]

    assert all(large <= 1.3 * small + 2 for small, large in zip(*map(count_instructions, (120, 720)), strict=True))
