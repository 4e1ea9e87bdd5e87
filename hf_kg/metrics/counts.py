"""Precision, recall and F1 from match counts, and bootstrap confidence intervals."""

from collections import Counter
from collections.abc import Callable, Iterable, Sized
from typing import Any, cast

import numpy as np

from hf_kg.errors import InputError
from hf_kg.metrics.reports import LabelScores

ScoreFunction = Callable[[np.ndarray], dict[str, float]]
AnnotationKey = tuple[Any, ...]
"""An annotation as a hashable key: the fields that must match, with its label last."""


def compute_f1_scores(correct_count: float, predicted_count: float, gold_count: float) -> dict[str, float]:
    """Return ``f1``, ``precision`` and ``recall``. All are 0 if ``correct_count`` is 0."""
    return {
        "f1": float(2 * correct_count / (predicted_count + gold_count)) if correct_count else 0.0,
        "precision": float(correct_count / predicted_count) if correct_count else 0.0,
        "recall": float(correct_count / gold_count) if correct_count else 0.0,
    }


def compute_label_scores(correct_count: int, predicted_count: int, gold_count: int) -> LabelScores:
    """Return ``compute_f1_scores`` with ``gold_count`` as ``support``."""
    scores = compute_f1_scores(correct_count, predicted_count, gold_count)
    return cast(LabelScores, scores | {"support": int(gold_count)})


class MatchCounts:
    """Counts of correct, predicted and gold items, by document and by label.

    Args:
        documents: The gold items and the predicted items of each document.
    """

    def __init__(self, documents: Iterable[tuple[set[AnnotationKey], set[AnnotationKey]]]) -> None:
        self._by_label: list[Counter[str]] = [Counter(), Counter(), Counter()]
        document_counts = []
        for gold, predicted in documents:
            groups = gold & predicted, predicted, gold
            document_counts.append([len(group) for group in groups])
            for counter, group in zip(self._by_label, groups, strict=True):
                counter.update(item[-1] for item in group)
        self._by_document = np.array(document_counts, dtype=np.int64).reshape(-1, 3)
        self.support = self._by_label[2].total()

    def compute_micro_scores(self, indices: np.ndarray) -> dict[str, float]:
        """Return micro-averaged scores over the documents at ``indices``."""
        return compute_f1_scores(*self._by_document[indices].sum(axis=0))

    def compute_per_label_scores(self) -> dict[str, LabelScores]:
        """Return the scores of each gold or predicted label, in sorted order."""
        correct, predicted, gold = self._by_label
        labels = sorted(gold | predicted)
        return {label: compute_label_scores(correct[label], predicted[label], gold[label]) for label in labels}


def build_report(
    protocol: str, compute_scores: ScoreFunction, example_count: int, bootstrap: int, **details: Any
) -> Any:
    """Return a report of ``protocol``, the scores of all examples, their ``intervals`` and ``details``.

    Args:
        protocol: A description of the scoring rules.
        compute_scores: Maps example indices to named scores.
        example_count: The number of examples.
        bootstrap: The number of seeded resamples for 95% percentile intervals. 0 omits ``intervals``.
        **details: Further keys of the report.
    """
    if bootstrap < 0:
        raise InputError(f"bootstrap={bootstrap} is negative", "Pass a number of resamples such as 1000, or 0 for none")
    scores = compute_scores(np.arange(example_count))
    if bootstrap:
        rng = np.random.default_rng(0)
        resamples = (rng.integers(example_count, size=example_count) for _ in range(bootstrap))
        sample_scores = [list(compute_scores(sample).values()) for sample in resamples]
        bounds = np.percentile(sample_scores, [2.5, 97.5], axis=0).T.tolist()
        details = {"intervals": dict(zip(scores, bounds, strict=True)), **details}
    return {"protocol": protocol, **scores, **details}


def check_aligned(gold: Sized, predicted: Sized, noun: str) -> None:
    """Raise InputError unless ``gold`` and ``predicted`` have the same nonzero length. ``noun`` names their items."""
    if len(gold) != len(predicted):
        raise InputError(f"Got {len(gold)} gold {noun} and {len(predicted)} predicted", "Pass lists of equal length")
    if not len(gold):
        raise InputError(f"There are no {noun} to score")
