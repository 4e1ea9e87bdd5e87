import random

import numpy as np
import pytest

from hf_kg.graph.suggestions import training
from hf_kg.graph.suggestions.graph_index import TypedGraph
from hf_kg.graph.suggestions.suggester import Suggester


@pytest.fixture(autouse=True)
def use_small_embeddings(monkeypatch):
    monkeypatch.setattr(training, "select_training_settings", lambda *counts: {"epochs": 3, "dim": 8})


def make_graph(triples):
    """An entity's type is its name without the number."""
    return TypedGraph(triples, {name: name.rstrip("0123456789") for triple in triples for name in triple[::2]}, set())


def predict_edges(triples, top_k, **filters):
    graph = make_graph(triples)
    return list(Suggester(graph, training.train_model(graph)).iter_predictions(top_k, **filters))


@pytest.mark.parametrize("person_count", [15, 150])
@pytest.mark.parametrize("town_weights", [(1,) * 8, (20, 3, 2, 1)])
def test_no_probability_is_high_if_only_frequency_predicts_the_edges(person_count, town_weights):
    rng = random.Random(0)
    triples = [
        (f"person{person}", relation, f"{relation}{rng.choices(range(len(town_weights)), town_weights)[0]}")
        for person in range(person_count)
        for relation in ("born_in", "works_in", "died_in")
        if rng.random() < 0.8
    ]
    assert predict_edges(triples, 1)[0].probability <= 0.3


def test_probabilities_match_the_fraction_of_hidden_edges():
    """Citizenship follows from a person's town, and the team that a person supports is random."""
    rng = random.Random(0)
    triples, hidden = [(f"town{town}", "located_in", f"land{town % 10}") for town in range(20)], set()
    for person in range(500):
        town, team = rng.randrange(20), rng.randrange(10)
        for edge in ("lives_in", f"town{town}"), ("citizen_of", f"land{town % 10}"), ("supports", f"team{team}"):
            (hidden.add if rng.random() < 0.2 else triples.append)((f"person{person}", *edge))
    edges = predict_edges(triples, 1000)
    for relation, minimum, maximum in ("citizen_of", 0.8, 1), ("lives_in", 0.3, 0.7), ("supports", 0, 0.25):
        top_edges = [edge for edge in edges if edge.triple[1] == relation][:60]
        probability = np.mean([edge.probability for edge in top_edges])
        assert minimum < probability < maximum
        assert probability == pytest.approx(np.mean([edge.triple in hidden for edge in top_edges]), abs=0.15)


@pytest.mark.parametrize(("person_count", "fold_count"), [(12, 3), (3000, 1)])
def test_folds_are_disjoint_and_stop_at_enough_held_out_edges(person_count, fold_count):
    triples = [(f"person{person}", "visited", f"town{town}") for person in range(person_count) for town in range(3)]
    splits = training.split_edges(triples, np.random.default_rng(0))
    held_out = [triple for split in splits for triple in split.held_out]
    assert len(splits) == fold_count and len(held_out) == len(set(held_out))
    for train, held_out in splits:
        assert set(train).isdisjoint(held_out)
        assert {head for head, _, _ in held_out} <= {head for head, _, _ in train}
