"""The probability that a candidate is a missing edge, fitted on held-out edges.

This is positive-unlabeled learning (Elkan and Noto, 2008). A fold's candidates include true edges that the graph never
had, so a true candidate is held out only at a label rate ``c``, and ``P(held out) = c * sigmoid(logit)``. The other
``1 - c`` of the true candidates are the edges that the whole graph lacks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit
lazy from scipy.optimize import least_squares

from hf_kg.graph.suggestions.candidates import Candidates, concatenate_candidates, rank_unique_edges
from hf_kg.graph.suggestions.fitting import FOLD_COUNT, minimize_with_prior
from hf_kg.graph.suggestions.graph_index import GraphIndex, join_sorted

# The prior means of the coefficients of Candidates.inputs. They dominate if few edges are held out.
PRIOR_COEFFICIENTS = np.concatenate(
    [[0.8, 0.6, 0.5], [1.0, 0.3, 0.7, 0.2], [0.6, 0, 0, -0.3], [0, 0, 0, 0, 0.5, 0.7], [0.7, 0.4], [-1.5]]
)
RELATION_OFFSET_DEVIATION = 0.5
# The bounds on the fraction of its true edges that a graph is assumed to lack.
MIN_MISSING_FRACTION, MAX_MISSING_FRACTION = 0.05, 0.2
LABEL_RATE_PRIOR_COUNT = 20
# Even the most reliable pattern has exceptions, so this is the limit of the probability as the logit grows.
PROBABILITY_LIMIT = 0.97
PROBABILITY_BIN_EDGES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.9)


class Calibration(NamedTuple):
    """A logistic model of ``Candidates.inputs``, with an intercept for each relation."""

    coefficients: np.ndarray
    relation_offsets: np.ndarray
    max_probability: float = PROBABILITY_LIMIT

    def compute_logits(self, candidates: Candidates) -> np.ndarray:
        return candidates.inputs @ self.coefficients + self.relation_offsets[candidates.relations]

    def compute_probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.minimum(PROBABILITY_LIMIT * expit(logits), self.max_probability)


class LabeledCandidates(NamedTuple):
    """The candidates of a fold's model, and whether each is one of the fold's held-out edges."""

    candidates: Candidates
    is_held_out: np.ndarray


def fit_calibration(index: GraphIndex, folds: Sequence[LabeledCandidates], final: Candidates) -> Calibration:
    """Return the calibration of the model that is trained on all edges.

    Args:
        index: The whole graph.
        folds: The candidates of each fold. Their queries must be selected without regard to the held-out edges.
        final: The candidates of the final model, for at least the queries of ``folds``.
    """
    min_label_rate = _compute_label_rate(MAX_MISSING_FRACTION)
    initial = _fit_true_logits(index, _concatenate_folds(folds), min_label_rate)
    # An edge is suggested in the direction that scores higher, so the second fit must see only that direction.
    unique_folds = []
    for candidates, is_held_out in folds:
        rows = rank_unique_edges(index, candidates.keys, initial.compute_logits(candidates))
        unique_folds.append(LabeledCandidates(candidates.select_rows(rows), is_held_out[rows]))
    labeled = _concatenate_folds(unique_folds)
    label_rate = _estimate_label_rate(labeled.is_held_out[np.argsort(-initial.compute_logits(labeled.candidates))])
    calibration = _fit_true_logits(index, labeled, label_rate)
    slope, intercept = _fit_final_scale(index, calibration, labeled, final, label_rate)
    coefficients = slope * calibration.coefficients
    coefficients[-1] += intercept
    return Calibration(coefficients, slope * calibration.relation_offsets)


def _concatenate_folds(folds: Sequence[LabeledCandidates]) -> LabeledCandidates:
    candidates, is_held_out = zip(*folds, strict=True)
    return LabeledCandidates(concatenate_candidates(candidates), np.concatenate(is_held_out))


def _compute_label_rate(missing_fraction: float) -> float:
    """Return the label rate of a graph that lacks ``missing_fraction`` of its true edges."""
    held_out_fraction = (1 - missing_fraction) / FOLD_COUNT
    return held_out_fraction / (held_out_fraction + missing_fraction)


def _estimate_label_rate(is_held_out: np.ndarray) -> float:
    """Return a lower confidence bound on the highest precision of any prefix of the ranked ``is_held_out``.

    Even if all of the top candidates are true, their precision is only the label rate.
    """
    min_rate, max_rate = _compute_label_rate(MAX_MISSING_FRACTION), _compute_label_rate(MIN_MISSING_FRACTION)
    counts = np.arange(1, len(is_held_out) + 1) + LABEL_RATE_PRIOR_COUNT
    precisions = (is_held_out.cumsum() + LABEL_RATE_PRIOR_COUNT * min_rate) / counts
    return min(float((precisions - 0.5 / np.sqrt(counts)).max(initial=min_rate)), max_rate)


def _fit_true_logits(index: GraphIndex, labeled: LabeledCandidates, label_rate: float) -> Calibration:
    """Fit the log-odds that a fold's candidate is true, whether it is held out or missing from the graph."""
    (candidates, is_held_out), relation_count = labeled, len(index.relations)

    def unpack_parameters(parameters: np.ndarray) -> Calibration:
        return Calibration(parameters[:-relation_count], RELATION_OFFSET_DEVIATION * parameters[-relation_count:])

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        true_probabilities = expit(unpack_parameters(parameters).compute_logits(candidates))
        probabilities = np.maximum(label_rate * true_probabilities, 1e-300)
        residuals = (probabilities - is_held_out) / (1 - probabilities) * (1 - true_probabilities)
        offset_gradient = RELATION_OFFSET_DEVIATION * np.bincount(candidates.relations, residuals, relation_count)
        loss = -np.log(np.where(is_held_out, probabilities, 1 - probabilities)).sum()
        return loss, np.r_[residuals @ candidates.inputs, offset_gradient]

    return unpack_parameters(minimize_with_prior(compute_loss, np.r_[PRIOR_COEFFICIENTS, np.zeros(relation_count)]))


def _fit_final_scale(
    index: GraphIndex, calibration: Calibration, labeled: LabeledCandidates, final: Candidates, label_rate: float
) -> tuple[float, float]:
    """Return the slope and the intercept that map the logits of ``final`` to the log-odds of a missing edge.

    The final model has seen more edges than a fold's, so its logits are higher, and no edge is left to fit them on. But
    a bin of a fold's candidates with ``n`` held-out edges is expected to contain ``n * (1 - c) / c`` missing edges. The
    final probabilities of each bin's candidates are fitted to sum to that number.
    """
    final_logits = calibration.compute_logits(final)
    rows = rank_unique_edges(index, final.keys, final_logits)
    rows = rows[np.argsort(index.get_undirected_keys(final.keys[rows]))]
    fold_rows, matched = join_sorted(*map(index.get_undirected_keys, (labeled.candidates.keys, final.keys[rows])))
    logits = final_logits[rows[matched]]
    bins = np.digitize(expit(calibration.compute_logits(labeled.candidates)), PROBABILITY_BIN_EDGES)
    bin_count, missing_ratio = len(PROBABILITY_BIN_EDGES) + 1, (1 - label_rate) / label_rate
    held_out_counts = np.bincount(bins, labeled.is_held_out, bin_count)

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        slope, intercept = parameters
        sums = np.bincount(bins[fold_rows], calibration.compute_probabilities(slope * logits + intercept), bin_count)
        errors = (sums / missing_ratio - held_out_counts) / np.sqrt(held_out_counts + 1)
        # The first bin is skipped, because many of its edges are not among the final candidates.
        return np.r_[errors[1:], (parameters - prior) / (0.2, 1.0)]

    prior = np.array([1.0, np.log(1 - label_rate)])
    slope, intercept = least_squares(compute_residuals, prior, bounds=([0.1, -np.inf], np.inf)).x
    return slope, intercept
