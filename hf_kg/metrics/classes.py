"""Single-label classification scores, including the official score of SemEval-2010 Task 8."""

import re
from collections.abc import Sequence

import numpy as np

from hf_kg.metrics.counts import build_report, check_aligned, compute_f1_scores, compute_label_scores
from hf_kg.metrics.reports import ClassReport

_DIRECTION_SUFFIX = re.compile(r"\((?:e1, ?e2|e2, ?e1)\)$")
_DEFAULT_PROTOCOL = "micro, macro and support-weighted F1 over all classes"
_SEMEVAL_PROTOCOL = (
    "SemEval-2010 Task 8: macro F1 is the official score (over the relations, direction counts, Other left out); "
    "micro F1 is over the directed labels without Other; weighted F1 and accuracy are over all labels"
)


def score_classes(gold: Sequence[str], predicted: Sequence[str | None], *, bootstrap: int = 0) -> ClassReport:
    """Compute F1 averages and accuracy for one class per example.

    The averages equal scikit-learn's, unless ``gold`` has directed labels such as ``Cause-Effect(e2,e1)``. Then the
    macro average is over the gold relations, each pooling its two directions, and neither the macro nor the micro
    average includes ``Other``.

    Args:
        gold: The gold label of each example.
        predicted: The predicted label of each example, or None for no prediction.
        bootstrap: The number of resamples for confidence intervals.

    Returns:
        The averages and the scores of each label.

    Raises:
        InputError: If the lists are empty or differ in length, or ``bootstrap`` is negative.
    """
    check_aligned(gold, predicted, "labels")
    labels = sorted({*gold, *(label for label in predicted if label is not None)})
    label_ids = {label: index for index, label in enumerate([*labels, None])}
    id_pairs = np.array([[label_ids[label] for label in side] for side in (gold, predicted)])
    is_directed = any(_DIRECTION_SUFFIX.search(label) for label in set(gold))
    groups: dict[str, list[int]] = {}
    for label in labels:
        if not (is_directed and label.casefold() == "other"):
            groups.setdefault(_DIRECTION_SUFFIX.sub("", label) if is_directed else label, []).append(label_ids[label])

    def count_matches(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the correct, predicted and gold counts, as ``[labels, 3]`` and as ``[groups, 3]``."""
        gold_ids, predicted_ids = id_pairs[:, indices]
        columns = gold_ids[gold_ids == predicted_ids], predicted_ids, gold_ids
        counts = np.stack([np.bincount(ids, minlength=len(label_ids))[:-1] for ids in columns], axis=1)
        return counts, np.stack([counts[members].sum(axis=0) for members in groups.values()])

    def compute_scores(indices: np.ndarray) -> dict[str, float]:
        counts, group_counts = count_matches(indices)
        macro_counts = group_counts[group_counts[:, 2] > 0 if is_directed else group_counts.any(axis=1)]
        return {
            "micro_f1": compute_f1_scores(*group_counts.sum(axis=0))["f1"],
            "macro_f1": sum(compute_f1_scores(*row)["f1"] for row in macro_counts) / max(len(macro_counts), 1),
            "weighted_f1": float(np.average([compute_f1_scores(*row)["f1"] for row in counts], weights=counts[:, 2])),
            "accuracy": float(counts[:, 0].sum() / len(indices)),
        }

    per_label, per_relation = (
        {name: compute_label_scores(*row) for name, row in zip(names, counts, strict=True)}
        for names, counts in zip((labels, list(groups)), count_matches(np.arange(len(gold))), strict=True)
    )
    protocol = _SEMEVAL_PROTOCOL if is_directed else _DEFAULT_PROTOCOL
    report = build_report(protocol, compute_scores, len(gold), bootstrap, support=len(gold), per_label=per_label)
    return report | {"per_relation": per_relation} if is_directed else report
