"""Platt scaling and decision thresholds, fitted on the validation split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.metrics.calibration import fit_platt
from hf_kg.metrics.documents import score_documents
from hf_kg.models.extractor.configuration import ExtractorConfig

MIN_SCORE = 0.02
# Scores stay uncalibrated if fewer validation predictions than this are correct.
MIN_CORRECT_COUNT = 30
MIN_SLOPE = 0.05
# A label's precision is smoothed with this many pseudo-predictions at the precision of all labels together.
PRIOR_PREDICTION_COUNT = 4
_THRESHOLDS = np.concatenate([[MIN_SCORE], np.arange(1, 20) / 20, [0.97, 0.98, 0.99, 0.995, 0.999]])


def apply_calibration(probabilities: np.ndarray, parameters: Sequence[float] | None) -> np.ndarray:
    """Return ``sigmoid(slope * logit(p) + intercept)`` for ``parameters=(slope, intercept)``, or ``p`` for None."""
    if not parameters:
        return probabilities
    return expit(parameters[0] * logit(probabilities.astype(np.float64).clip(1e-12, 1 - 1e-7)) + parameters[1])


def fit_calibration(
    config: ExtractorConfig, kind: str, gold: Sequence[Document], predicted: Sequence[Document]
) -> None:
    """Set the Platt parameters, precision-recall curve and threshold of ``kind`` in ``config``.

    Args:
        config: The configuration to update.
        kind: ``entity`` or ``relation``.
        gold: The validation documents.
        predicted: The predictions for ``gold``, with uncalibrated scores down to ``MIN_SCORE``.
    """
    reports: list[Mapping[str, Any]] = [
        score_documents(gold, [_filter_by_score(document, kind, threshold) for document in predicted])
        for threshold in _THRESHOLDS
    ]
    metric_keys = f"{kind}_precision", f"{kind}_recall", f"{kind}_f1"
    precision, recall, f1 = np.array([[report[key] for report in reports] for key in metric_keys])
    correct_counts = recall * reports[0]["support"][kind]
    if correct_counts[0] >= MIN_CORRECT_COUNT:
        config.calibration[kind] = _fit_binned_platt(correct_counts, correct_counts / np.maximum(precision, 1e-9))
    thresholds = apply_calibration(_THRESHOLDS, config.calibration.get(kind))
    config.curves[kind] = np.stack([thresholds, precision, recall], 1)[correct_counts > 0].round(5).tolist()
    if kind == "relation":
        config.label_precisions = _estimate_label_precisions(reports[: len(config.curves[kind])])
    # For calibrated scores the optimal threshold is half the maximum F1 (Lipton et al. 2014, arXiv:1402.1892). That
    # estimate has lower variance than the argmax of a curve from a few hundred examples.
    config.thresholds[kind] = round(max(f1.max() / 2, thresholds[0]).item(), 5) if kind in config.calibration else 0.5


def apply_precision_target(config: ExtractorConfig, kind: str, precision: float) -> None:
    """Set the lowest thresholds for ``kind`` that reached ``precision`` on the validation data.

    Each relation label gets its own threshold, and a label that never reached ``precision`` is disabled.

    Raises:
        InputError: If ``config`` has no validation curve for ``kind``, or no threshold reached ``precision``.
    """
    if not (curve := config.curves.get(kind)):
        raise InputError(f"The model has no validation results for {kind} precision", "Train with validation data")
    label_precisions = config.label_precisions if kind == "relation" else {}
    rows = [index for index, row in enumerate(curve) if row[0] >= config.thresholds[kind]] or [len(curve) - 1]
    # Below a score of 0.5 a label must have half the allowed error rate. Otherwise its reliable high scores would
    # compensate for relations that are mostly false.
    low_score_limit = min(precision, 0.5) if label_precisions else 0.0
    targets = [(1 + precision) / 2 if row[0] < low_score_limit else precision for row in curve]
    precisions = label_precisions or {kind: [row[1] for row in curve]}
    # The rows are in ascending order of threshold, so the lowest qualifying threshold is written last.
    thresholds = {
        label: curve[row][0]
        for label, values in precisions.items()
        for row in rows[::-1]
        if values[row] >= targets[row]
    }
    if not any(thresholds.values()):
        max_precision = max(values[row] for values in precisions.values() for row in rows)
        message = f"No threshold reached precision={precision} for {kind} predictions on the validation data"
        raise InputError(message, f"The maximum is {max_precision:.2f}")
    if label_precisions:
        config.label_thresholds = {label: thresholds.get(label) for label in config.relation_labels}
    else:
        config.thresholds[kind] = thresholds[kind]


def _estimate_label_precisions(reports: Sequence[Mapping[str, Any]]) -> dict[str, list[float]]:
    """Return each relation label's smoothed precision in each report, or 0 where it has no correct prediction."""
    precisions: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(reports))
    for index, report in enumerate(reports):
        prior = PRIOR_PREDICTION_COUNT * report["relation_precision"]
        for label, metrics in report["per_label"]["relation"].items():
            if correct_count := metrics["recall"] * metrics["support"]:
                predicted_count = correct_count / metrics["precision"]
                precision = (correct_count + prior) / (predicted_count + PRIOR_PREDICTION_COUNT)
                precisions[label][index] = round(precision, 3)
    return dict(precisions)


def _filter_by_score(document: Document, kind: str, threshold: float) -> Document:
    if kind == "entity":
        entities = [entity for entity in document.entities if (entity.score or 0) >= threshold]
        return replace(document, entities=entities, relations=[])
    relations = [relation for relation in document.relations if (relation.score or 0) >= threshold]
    return replace(document, relations=relations)


def _fit_binned_platt(correct_counts: np.ndarray, predicted_counts: np.ndarray) -> list[float]:
    """Return ``[slope, intercept]`` from the counts at or above each of ``_THRESHOLDS``, with a weak identity prior."""
    bin_edges = logit(np.append(_THRESHOLDS, 0.9999))
    positive_counts = -np.diff(correct_counts, append=0).clip(max=0)
    total_counts = np.maximum(-np.diff(predicted_counts, append=0), positive_counts)
    slope, intercept = fit_platt((bin_edges[:-1] + bin_edges[1:]) / 2, positive_counts, total_counts, prior_weight=1)
    return [round(max(slope, MIN_SLOPE), 4), round(intercept, 4)]
