"""Platt scaling and decision thresholds for link prediction scores."""

import numpy as np
from scipy.special import expit, logit

from hf_kg.metrics.calibration import fit_platt
from hf_kg.models.link_prediction.evaluation.ranking import Scorer, find_top_k

HARD_NEGATIVE_COUNT = 32
RANDOM_NEGATIVE_COUNT = 32


def fit_calibration(scorer: Scorer, queries: np.ndarray) -> dict[str, float] | None:
    """Fit Platt scaling to the answers of held-out ``queries``, against all candidates that are not known edges.

    The top-scoring negatives have weight 1, and a weighted uniform sample represents the remaining negatives.

    Returns:
        ``slope``, ``intercept`` and ``base_rate``, the fraction of true answers among the candidates. ``intercept``
        excludes the log-odds of ``base_rate``. None if the probability does not increase with the score.
    """
    rng, samples = np.random.default_rng(0), []
    for indices, chunk_scores in scorer.iter_chunks_with_progress(queries):
        query_count, entity_count = chunk_scores.shape
        random_columns = rng.integers(entity_count, size=(query_count, RANDOM_NEGATIVE_COUNT))
        samples += [
            _pop_samples(chunk_scores, queries[indices, 2:], label=1),
            _pop_samples(chunk_scores, find_top_k(chunk_scores, HARD_NEGATIVE_COUNT), label=0),
            _pop_samples(chunk_scores, random_columns, label=0, weight=entity_count / RANDOM_NEGATIVE_COUNT),
        ]
    scores, labels, weights = np.concatenate(samples, 1)
    if not scores.std() or labels.all():
        return None
    positive_count, negative_count = weights @ labels, weights @ (1 - labels)
    base_rate = float(positive_count / (positive_count + negative_count))
    # Platt's soft targets keep the slope finite when the scores separate the two classes.
    targets = np.where(labels, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2))
    slope, intercept = fit_platt(scores, weights * targets, weights)
    calibration = {"slope": slope, "intercept": intercept - float(logit(base_rate)), "base_rate": base_rate}
    return calibration if slope > 0 else None


def compute_probabilities(scores: np.ndarray, calibration: dict[str, float], base_rate: float) -> np.ndarray:
    """Return the probability that each candidate is true, given a prior probability of ``base_rate``."""
    return expit(calibration["slope"] * scores.astype(np.float64) + calibration["intercept"] + logit(base_rate))


def fit_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """Return the threshold that maximizes the accuracy of ``scores > threshold`` against the boolean ``labels``."""
    unique_scores, inverse = np.unique(scores.astype(np.float64), return_inverse=True)
    accuracy_gains = np.bincount(inverse, np.where(labels, -1, 1)).cumsum()
    thresholds = np.concatenate([[-np.inf], (unique_scores[:-1] + unique_scores[1:]) / 2, [np.inf]])
    return float(thresholds[np.concatenate([[0], accuracy_gains]).argmax()])


def _pop_samples(scores: np.ndarray, columns: np.ndarray, label: int, weight: float = 1) -> np.ndarray:
    """Return ``[3, samples]`` scores, labels and weights of the unmasked ``columns``, and mask them in ``scores``."""
    selected_scores = np.take_along_axis(scores, columns, 1)
    np.put_along_axis(scores, columns, -np.inf, 1)
    return np.stack(np.broadcast_arrays(selected_scores[np.isfinite(selected_scores)], label, weight))
