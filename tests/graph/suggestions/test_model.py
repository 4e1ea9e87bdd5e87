import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hf_kg.errors import InputWarning
from hf_kg.graph import suggestions
from hf_kg.graph.storage.database import SUGGESTER_FILE
from hf_kg.graph.suggestions import embeddings, load_typed_graph
from hf_kg.graph.suggestions.graph_index import TypedGraph
from hf_kg.graph.suggestions.model import load_model, save_model
from hf_kg.models.link_prediction.in_memory import train_link_predictor
from tests.graph.suggestions.helpers import make_name


@pytest.fixture
def trained_graphs(monkeypatch):
    """Return the list of the graphs for which no stored model was found."""
    graphs, train_model = [], suggestions._train_cached_model
    monkeypatch.setattr(suggestions, "_train_cached_model", lambda graph: graphs.append(graph) or train_model(graph))
    return graphs


def test_model_is_reused_until_the_edges_change(graph, trained_graphs):
    first, second, *_ = results = graph.suggest()
    assert graph.suggest(head=make_name(1)) and graph.suggest() == results
    graph.reject(first["id"])
    assert graph.suggest(top_k=1) == [second] and len(trained_graphs) == 1
    graph.accept(second["id"])
    assert load_model(graph.directory / SUGGESTER_FILE, load_typed_graph(graph).fingerprint) is None


def test_fingerprint_covers_edges_types_and_symmetry_but_not_isolated_entities():
    triples, types = [("a", "r", "b")], {"a": "X", "b": "X"}
    graph = TypedGraph(triples, types, set())
    assert graph == TypedGraph([*triples, ("c", "r", "c")], types | {"c": "X"}, set())
    assert graph != TypedGraph([("b", "r", "a")], types, set())
    assert graph != TypedGraph(triples, types | {"b": "Y"}, set())
    assert graph != TypedGraph(triples, types, {"r"})


def test_second_command_gives_equal_results_without_importing_torch(graph):
    expected = graph.suggest(head=make_name(1))
    script = "import sys, hf_kg.cli, atexit; atexit.register(lambda: print('torch' in sys.modules)); hf_kg.cli.main()"
    command = [sys.executable, "-c", script, "suggest", graph.directory, "--head", make_name(1), "--json"]
    output, has_torch = subprocess.check_output(command, text=True).splitlines()
    assert has_torch == "False"
    assert {edge["id"]: edge["probability"] for edge in json.loads(output)} == pytest.approx(
        {edge["id"]: edge["probability"] for edge in expected}, rel=1e-3
    )


def test_file_has_no_names_and_is_deleted_with_a_document(graph):
    graph.suggest()
    content = (graph.directory / SUGGESTER_FILE).read_bytes()
    names = [entity[key] for entity in graph.entities() for key in ("id", "name")]
    assert not [name for name in [*names, "citizen_of", "lives_in", "TOWN"] if name.encode() in content]
    graph.remove("town2")
    assert not (graph.directory / SUGGESTER_FILE).exists()


@pytest.mark.parametrize("length", [0, 20, -100])
def test_truncated_file_is_replaced(graph, length):
    expected, path = graph.suggest(), graph.directory / SUGGESTER_FILE
    path.write_bytes(path.read_bytes()[:length])
    assert graph.suggest() == expected
    assert load_model(path, load_typed_graph(graph).fingerprint)


def test_concurrent_readers_and_writers_see_a_complete_model(graph):
    graph.suggest()
    path, fingerprint = graph.directory / SUGGESTER_FILE, load_typed_graph(graph).fingerprint
    model = load_model(path, fingerprint)

    def save_and_load_model(_):
        save_model(model, path, fingerprint)
        return load_model(path, fingerprint)

    with ThreadPoolExecutor(4) as executor:
        for loaded in executor.map(save_and_load_model, range(20)):
            assert np.array_equal(loaded.top_logits, model.top_logits)


def test_read_only_directory_gives_suggestions_and_stores_nothing(graph, monkeypatch):
    def deny_write(*arguments, **options):
        raise PermissionError(13, "Permission denied")

    # File modes do not restrict the root user.
    monkeypatch.setattr("hf_kg.common.files.create_temporary_directory", deny_write)
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with pytest.warns(InputWarning, match="cannot be written"), pytest.warns(InputWarning, match="read-only"):
        assert len(graph.suggest(top_k=3)) == 3
    assert graph.get_suggestions() == [] and not (graph.directory / SUGGESTER_FILE).exists()


@pytest.mark.parametrize("is_verbose", [False, True])
def test_training_log_is_printed_only_if_verbose(cli, graph, monkeypatch, is_verbose):
    monkeypatch.setattr(suggestions, "_train_cached_model", suggestions.train_model)
    monkeypatch.setattr("hf_kg.graph.suggestions.training.select_training_settings", lambda *counts: {"epochs": 1})
    result = cli("suggest", graph.directory, *["--verbose"] * is_verbose)
    assert result.code == 0 and ("Epoch 1 of 1" in result.err if is_verbose else result.err == "")


def test_array_scores_equal_those_of_the_link_predictor():
    triples, settings = [("c", "q", "b"), ("b", "p", "d")], {"epochs": 2, "dim": 4}
    graph = TypedGraph([("a", "o", "b"), *triples], dict.fromkeys("abcd", "X"), set())
    predictor = train_link_predictor(triples, **settings)
    index = graph.build_index(triples)
    sources, labels = np.array([index.entity_indices["c"]] * 2), index.relation_indices["q"] + np.array([0, 3])
    scores = embeddings.train_embeddings(triples, index, settings).score_targets(sources, labels)
    expected = np.concatenate([predictor.score_tails(["c"], ["q"]), predictor.score_heads(["c"], ["q"])])
    assert scores[:, [index.entity_indices[name] for name in predictor.entities]] == pytest.approx(expected, rel=1e-3)
