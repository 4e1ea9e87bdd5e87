from unittest.mock import Mock

import numpy as np
import pytest
import torch

from hf_kg.errors import InputError
from hf_kg.models.link_prediction.pipeline import LinkPredictor


@pytest.fixture
def make_predictor(make_model):
    def build_predictor(*arguments, **settings):
        model = make_model(*arguments, split_sizes=[3, 0, 0], **settings)
        model.known.copy_(torch.tensor([[0, 0, 1], [1, 1, 2], [2, 2, 3]]))
        return LinkPredictor(model, device="cpu")

    return build_predictor


@pytest.mark.parametrize("name", ["complex", "transh"])
def test_batch_equals_single_queries(make_predictor, name):
    predict = make_predictor(name)
    queries = [
        {"head": "e0", "relation": "r0"},
        {"head": "e0", "tail": "e1"},
        {"head": None, "tail": "e3"},
        {"head": "e0", "relation": "r0", "tail": "e1"},
        {"relation": "r1"},
        {"head": "e0", "relation": "r0"},
    ]
    results = predict(iter(queries), top_k=4)
    assert list(map(len, results)) == [4, 2, 4, 1, 4, 4]
    for query, predictions in zip(queries, results, strict=True):
        assert predictions == [pytest.approx(expected, abs=1e-5) for expected in predict(**query, top_k=4)]
    assert predict([]) == []


def test_batch_is_scored_in_one_pass_and_takes_default_names(make_predictor, monkeypatch):
    predict = make_predictor()
    monkeypatch.setattr(predict.model, "score_entities", Mock(wraps=predict.model.score_entities))
    results = predict([{"head": "e4"}, {"tail": "e5"}, {"head": "e6", "relation": "r2"}], relation="r1", top_k=1)
    assert [best["relation"] for (best,) in results] == ["r1", "r1", "r2"]
    assert predict.model.score_entities.call_count == 1


@pytest.mark.parametrize("query", ["e1", {"subject": "e1"}, {"head": "e99"}, {"head": ["e1"]}])
def test_invalid_query_in_a_batch_is_reported_with_its_index(make_predictor, query):
    with pytest.raises(InputError, match="query at index 1"):
        make_predictor()([{"head": "e0"}, query])


@pytest.mark.parametrize("reciprocal", [False, True])
def test_embeddings_reproduce_scores_and_are_copies(make_predictor, reciprocal):
    predictor = make_predictor("distmult", reciprocal=reciprocal)
    head, tail = predictor.get_embeddings(["e4", "e2"])
    score = (head * predictor.get_embeddings("r1", kind="relation")) @ tail
    head[:] = 0
    assert score == pytest.approx(predictor.score_tails(["e4"], ["r1"])[0, 2], abs=1e-6)
    assert predictor.get_embeddings([]).shape == (0, 8)


def test_similar_names_are_sorted_by_cosine_and_exclude_the_query(make_predictor):
    predictor = make_predictor("distmult", 5, dim=2)
    predictor.model.entities.weight.detach().copy_(torch.tensor([[0, 0], [1, 0], [-1, 0], [9, 0], [1, 1]]))
    results = predictor.find_similar("e1")
    assert [result["name"] for result in results] == ["e3", "e4", "e0", "e2"]
    assert [result["score"] for result in results] == pytest.approx([1, np.sqrt(0.5), 0, -1])
    assert predictor.find_similar("e1", top_k=2) == results[:2]
    assert {result["name"] for result in predictor.find_similar("r1", kind="relation")} == {"r0", "r2"}
    for arguments, message in (("E1",), "Unknown entity 'E1'.*e1"), (("e1", 0), "top_k"), (("e1", 1, "x"), "kind"):
        with pytest.raises(InputError, match=message):
            predictor.find_similar(*arguments)
