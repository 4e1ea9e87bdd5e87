import random

import pytest
from sklearn.metrics import f1_score

from hf_kg.errors import InputError
from hf_kg.metrics.classes import score_classes


@pytest.mark.parametrize(("sample", "expected_score"), [(1, 64.09), (2, 6.35), (3, 11.11), (5, 44.44)])
def test_macro_f1_matches_official_semeval_scorer(corpora, sample, expected_score):
    directory = corpora / "semeval2010-task8" / "scorer-samples"
    key, answers = (
        dict(line.split() for line in (directory / f"{name}{sample}.txt").read_text().splitlines() if line.strip())
        for name in ("answer_key", "proposed_answer")
    )
    report = score_classes(list(key.values()), [answers.get(number) for number in key])
    assert round(100 * report["macro_f1"], 2) == expected_score


def test_semeval_scores_require_direction_and_exclude_other():
    gold = ["Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)", "Message-Topic(e1,e2)", "Other", "Other"]
    predicted = ["Cause-Effect(e1,e2)", "Cause-Effect(e1,e2)", "Message-Topic(e1,e2)", "Other", "Entity-Origin(e1,e2)"]
    report = score_classes(gold, predicted)
    assert report["macro_f1"] == pytest.approx((0.5 + 1) / 2)
    assert report["micro_f1"] == pytest.approx(2 * 2 / (4 + 3))
    assert report["accuracy"] == pytest.approx(3 / 5)
    assert report["per_relation"]["Cause-Effect"] == {"f1": 0.5, "precision": 0.5, "recall": 0.5, "support": 2}
    assert "SemEval" in report["protocol"]


@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
def test_undirected_scores_match_scikit_learn(average):
    rng = random.Random(0)
    gold = rng.choices(["父母", "夫妻", "unknown", "师生"], [1, 2, 6, 1], k=200)
    predicted = [label if rng.random() < 0.6 else rng.choice(["父母", "unknown", "同学"]) for label in gold]
    assert score_classes(gold, predicted)[f"{average}_f1"] == pytest.approx(f1_score(gold, predicted, average=average))


def test_bootstrap_interval_matches_binomial_width():
    report = score_classes(["a"] * 400, ["a", "b"] * 200, bootstrap=500)
    assert report["intervals"]["accuracy"] == pytest.approx([0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025], abs=0.01)


@pytest.mark.parametrize(("gold", "predicted"), [(["a"], []), ([], [])])
def test_empty_or_unequal_length_inputs_are_rejected(gold, predicted):
    with pytest.raises(InputError, match="labels"):
        score_classes(gold, predicted)
