import logging
from dataclasses import replace

import numpy as np
import pytest
import torch

from hf_kg.errors import InputError, InputWarning
from hf_kg.models.link_prediction.evaluation.calibration import compute_probabilities, fit_calibration, fit_threshold
from hf_kg.models.link_prediction.evaluation.ranking import Scorer, make_reranker
from hf_kg.models.link_prediction.evaluation.report import evaluate_model, summarize_ranks
from hf_kg.models.link_prediction.queries import FilterIndex, make_queries, make_triples


def make_constant_scorer(scores, **scorer_options):
    return Scorer(lambda queries: np.tile(np.float32(scores), (len(queries), 1)), 4, **scorer_options)


def name_triples(triples):
    return [(f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in triples]


def sample_triples(triple_count, entity_count=7, relation_count=3):
    return np.random.default_rng(0).integers([entity_count, relation_count, entity_count], size=(triple_count, 3))


def test_tied_scores_get_mean_rank():
    ranks = make_constant_scorer([1] * 5).compute_ranks(make_queries(np.array([[0, 0, 1]])))
    report = summarize_ranks(ranks[None], "")
    assert ranks.tolist() == [[1, 5], [1, 5]]
    assert [report[key] for key in ("mr", "tie_rate", "optimistic_mrr", "pessimistic_mrr")] == [3, 1, 1, 0.2]


@pytest.mark.parametrize("answer", [0, 1])
def test_nan_score_of_answer_or_negative_raises(answer):
    with pytest.raises(InputError, match="NaN"):
        make_constant_scorer([np.nan, 1, 1]).compute_ranks(np.array([[2, 0, answer]]))


def test_report_averages_and_lists_head_and_tail_ranks():
    ranks = make_constant_scorer([4, 3, 2, 1]).compute_ranks(make_queries(np.array([[3, 0, 0]])))
    report = summarize_ranks(ranks[None], "")
    assert (report["mrr"], report["sides"]["tail"]["mr"], report["sides"]["head"]["mr"]) == (0.625, 1, 4)


def test_filtered_ranks_equal_brute_force(architecture_name, make_model):
    model, triples = make_model(architecture_name), sample_triples(40)
    known_triples, queries, expected = set(map(tuple, triples)), make_queries(triples[:10]), []
    for anchor, relation, answer in queries:
        candidate_queries = np.array([[anchor, relation, entity] for entity in range(7)])
        scores = model.score_answers(candidate_queries)
        negative_scores = scores[[tuple(triple) not in known_triples for triple in make_triples(candidate_queries)]]
        expected.append([1 + (negative_scores > scores[answer]).sum(), 1 + (negative_scores >= scores[answer]).sum()])
    assert Scorer.from_model(model, FilterIndex(triples, 7, 3)).compute_ranks(queries).tolist() == expected


def test_chunk_size_bounds_score_matrix_without_changing_ranks(make_model):
    model, queries = make_model("distmult", 50_000, dim=32), make_queries(sample_triples(20, 50_000))
    small, large = (replace(Scorer.from_model(model), chunk_size=chunk_size) for chunk_size in (8, 40))
    assert {scores.shape for _, scores in small.iter_chunks(queries)} == {(8, 50_000)}
    assert np.array_equal(small.compute_ranks(queries), large.compute_ranks(queries))


def test_expensive_ranking_logs_time_estimate(caplog):
    scorer = make_constant_scorer([1, 2], operations_per_query=10**13)
    with caplog.at_level(logging.INFO, "hf_kg"):
        next(scorer.iter_chunks_with_progress(make_queries(np.array([[0, 0, 1]]))))
    assert "Ranking 2 queries takes about 0:0" in caplog.text


def test_typed_ranks_are_reported_separately(make_model):
    model = make_model(entity_count=5, relation_count=1)
    model.entities.weight.detach().zero_()
    splits = {"train": name_triples([[1, 0, 3], [2, 0, 4]]), "test": name_triples([[0, 0, 3]])}
    report = evaluate_model(model, splits, typed=True)
    assert (report["sides"]["tail"]["mr"], report["typed"]["sides"]["tail"]["mr"]) == (3, 1.5)
    assert "typed" in report["typed"]["protocol"]
    assert "typed" not in report["protocol"]


def test_frequency_baseline_counts_train_answers_in_raw_and_filtered_mode(make_task):
    train = [("a", "r", "x"), ("b", "r", "x"), ("c", "r", "x"), ("b", "r", "y"), ("c", "r", "y"), ("c", "r", "z")]
    model = make_task("complex", {"train": train, "validation": []}).model
    filtered, raw = (evaluate_model(model, {"test": [("a", "r", "y")]}, raw=raw) for raw in (False, True))
    assert (filtered["frequency_baseline"]["mr"], raw["frequency_baseline"]["mr"]) == (1, 2.5)
    assert raw["protocol"].startswith("raw")


def test_triples_with_unseen_names_tie_with_all_entities(make_model):
    model, seen = make_model(), [("e0", "r0", "e1")]
    with pytest.warns(InputWarning, match="1 of 2 triples have a name"):
        report = evaluate_model(model, {"test": [*seen, ("e0", "r1", "unseen")]})
    assert report["mr"] == (evaluate_model(model, {"test": seen})["mr"] + 4) / 2
    with pytest.raises(InputError, match="column order"):
        evaluate_model(model, {"test": [("e0", "e1", "r0")]})


def test_training_triples_are_never_scored_as_test(make_task, toy_triples):
    model = make_task("complex", {"train": toy_triples[1:], "validation": []}).model
    with pytest.warns(InputWarning, match="2 of 3 triples are skipped"):
        assert evaluate_model(model, {"test": toy_triples[:3]})["triples"] == 1
    with pytest.raises(InputError, match="Training used all"):
        evaluate_model(model, {"train": toy_triples[1:]})
    with pytest.raises(InputError, match="no test split"):
        evaluate_model(model, {"train": toy_triples[1:], "validation": toy_triples[:1]})
    assert evaluate_model(model, {"train": toy_triples[1:]}, "train")["triples"] == len(toy_triples) - 1


def test_reranking_reorders_only_the_shortlist(make_model):
    model = make_model("transformerkb")
    retriever = make_constant_scorer(np.arange(7), filter_index=FilterIndex(np.array([[0, 0, 6]]), 7, 3))
    query = np.array([[0, 0, 1]])
    order = np.argsort(-make_reranker(model, retriever, 3).score_chunk(query)[0])
    model_scores = model.score_entities(query)[0]
    assert order.tolist() == [*sorted([3, 4, 5], key=lambda entity: -model_scores[entity]), 2, 1, 0, 6]


def test_reranking_aligns_ids_by_name_and_appears_in_protocol(make_model, monkeypatch):
    model, retriever, splits = make_model("convkb"), make_model("distmult"), {"test": name_triples(sample_triples(9))}
    retriever.config.entities.reverse()
    retriever.config.relations.reverse()
    report = evaluate_model(model, splits, retriever=retriever)
    assert report["mrr"] == evaluate_model(model, splits)["mrr"]
    assert "reranking the best 100 of distmult" in report["protocol"]
    monkeypatch.setattr(f"{evaluate_model.__module__}.RERANK_DEPTH", 1)
    assert evaluate_model(model, splits, retriever=retriever)["mrr"] == evaluate_model(retriever, splits)["mrr"]
    with pytest.raises(InputError, match="lacks 'e3'"):
        evaluate_model(model, splits, retriever=make_model(entity_count=3))


def test_retriever_trained_on_test_triples_raises(make_task, toy_triples):
    model = make_task("complex", {"train": toy_triples[1:], "validation": []}).model
    retriever = make_task("complex", {"train": toy_triples, "validation": []}).model
    with pytest.raises(InputError, match="trained on test triples"):
        evaluate_model(model, {"test": toy_triples[:1]}, retriever=retriever)


def test_accuracy_uses_per_relation_validation_thresholds(make_model):
    model = make_model("distmult", 5, 2, dim=1, reciprocal=False)
    model.entities.weight.detach().copy_(torch.tensor([[1], [2], [3], [4], [5]]))
    model.relations.weight.detach().copy_(torch.tensor([[1], [100]]))
    splits = {
        "validation": [[0, 0, 3], [0, 1, 3]],
        "validation_negatives": [[0, 0, 0], [0, 1, 0]],
        "test": [[0, 0, 4], [0, 1, 2]],
        "test_negatives": [[0, 0, 2], [0, 1, 1]],
    }
    report = evaluate_model(model, {split: name_triples(triples) for split, triples in splits.items()})
    assert report["accuracy"] == 0.75
    assert fit_threshold(np.array([1, 1, 2, 4]), np.array([False, False, False, True])) == 3


def test_calibration_recovers_sampling_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=300)
    expected = np.exp(2 * scores) / np.exp(2 * scores).sum()
    queries = np.column_stack([np.zeros((3000, 2), int), rng.choice(300, 3000, p=expected)])
    calibration = fit_calibration(replace(make_constant_scorer(scores), chunk_size=1000), queries)
    assert calibration["base_rate"] == pytest.approx(1 / 300, rel=0.05)
    probabilities = compute_probabilities(scores, calibration, calibration["base_rate"])
    assert probabilities == pytest.approx(expected, rel=0.3, abs=1e-3)
    assert fit_calibration(replace(make_constant_scorer(-scores), chunk_size=1000), queries) is None


def test_metrics_of_each_relation_equal_those_of_its_triples_alone(make_model):
    model, triples = make_model(), name_triples([[0, 0, 1], [2, 1, 3], [4, 1, 5]])
    with pytest.warns(InputWarning, match="outside the model's vocabulary"):
        relations = evaluate_model(model, {"test": [*triples, ("e0", "unseen", "e1")]})["relations"]
    assert [(name, row["triples"]) for name, row in relations.items()] == [("r1", 2), ("r0", 1), ("unseen", 1)]
    expected = evaluate_model(model, {"test": triples[1:]})
    assert (relations["r1"]["mrr"], relations["unseen"]["mr"]) == (expected["mrr"], 4)
    assert relations["r1"]["frequency_mrr"] == expected["frequency_baseline"]["mrr"]
