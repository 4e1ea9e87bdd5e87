"""Platt scaling: logistic regression from a score to a probability (Platt 1999)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def fit_platt(
    logits: np.ndarray, positive_counts: np.ndarray, total_counts: np.ndarray, *, prior_weight: float = 0.0
) -> tuple[float, float]:
    """Fit ``P(positive) = sigmoid(slope * logit + intercept)`` by weighted maximum likelihood.

    Args:
        logits: ``[rows]`` uncalibrated scores, on any scale.
        positive_counts: ``[rows]`` number of positive examples with each score. For weighted examples with soft
            targets, pass ``weights * targets``.
        total_counts: ``[rows]`` number (or total weight) of examples with each score.
        prior_weight: Precision of a Gaussian prior centred on the identity, ``slope=1, intercept=0``. With 0,
            separable classes need soft targets to keep the slope finite.

    Returns:
        The slope and the intercept, on the scale of ``logits``.
    """
    features = np.column_stack([logits, np.ones(len(logits))])
    # The optimizer works on standardized logits, so that its tolerance does not depend on their scale.
    mean, deviation = features[:, 0].mean(), features[:, 0].std() or 1.0
    to_parameters = np.array([[1 / deviation, 0], [-mean / deviation, 1]])
    positive_total = max(positive_counts.sum(), 1.0)

    def compute_loss(standardized: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = to_parameters @ standardized
        log_odds, prior_offset = features @ parameters, parameters - (1, 0)
        loss = total_counts @ np.logaddexp(0, log_odds) - positive_counts @ log_odds
        loss += prior_weight * prior_offset @ prior_offset / 2
        gradient = (total_counts * expit(log_odds) - positive_counts) @ features + prior_weight * prior_offset
        return loss / positive_total, gradient @ to_parameters / positive_total

    slope, intercept = to_parameters @ minimize(compute_loss, np.zeros(2), jac=True, method="BFGS", tol=1e-8).x
    return float(slope), float(intercept)
