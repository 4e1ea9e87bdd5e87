"""Folds of held-out edges, and the feature weights and ranks that are computed on them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
lazy from scipy.optimize import minimize

from hf_kg.graph.suggestions.features import FEATURE_NAMES, CandidateFeatures, FeatureBatch, select_top_k_indices
from hf_kg.graph.suggestions.graph_index import join_sorted

FOLD_COUNT = 5
# The prior means of the feature weights. They dominate if few edges are held out.
PRIOR_WEIGHTS = np.array([0.5, 0.3, 1.0, 2.0, 0.5, 0.5])
SHORTLIST_SIZE = 200


class Fold(NamedTuple):
    """A model that was trained without one of ``FOLD_COUNT`` random parts of a graph's edges.

    Attributes:
        features: The model.
        held_out_keys: The sorted keys of that part, in both directions.
        validation_keys: Those that fit the feature weights.
        test_keys: Those that the ranking metrics are computed on.
    """

    features: CandidateFeatures
    held_out_keys: np.ndarray
    validation_keys: np.ndarray
    test_keys: np.ndarray


def fit_weights(folds: Sequence[Fold]) -> np.ndarray:
    """Return the feature weights that maximize the softmax likelihood of the validation edges among shortlists."""
    batches = []
    for fold in folds:
        for batch, targets in _iter_filtered_batches(fold, fold.validation_keys):
            shortlist = select_top_k_indices(batch.compute_logits(PRIOR_WEIGHTS), SHORTLIST_SIZE)
            rows = np.arange(len(targets))[:, None]
            mask = batch.is_candidate[rows, shortlist]
            batches.append((batch.features[:, rows, shortlist], mask, (shortlist == targets[:, None]) & mask))
    values, mask, is_answer = (np.concatenate(arrays, axis=-2) for arrays in zip(*batches, strict=True))
    has_answer = is_answer.any(1)
    values, mask, is_answer = values[:, has_answer].astype(float), mask[has_answer], is_answer[has_answer]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = log_softmax(np.where(mask, np.tensordot(weights, values, 1), -np.inf), axis=1)
        return -log_probabilities[is_answer].sum(), np.tensordot(values, np.exp(log_probabilities) - is_answer, 2)

    return minimize_with_prior(compute_loss, PRIOR_WEIGHTS)


def rank_test_edges(folds: Sequence[Fold], weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return the ``[edges, directions]`` filtered test ranks, under ``weights`` and under each kind of feature alone.

    All methods rank the same candidates. Ties get the mean rank, and an answer that is not a candidate ranks below
    all candidates.
    """
    one_hot = dict(zip(FEATURE_NAMES, np.eye(len(FEATURE_NAMES)), strict=True))
    weights_by_method = {
        "combined": weights,
        "embeddings": one_hot["embedding_score"],
        "rules": one_hot["max_confidence"] + 0.01 * one_hot["sum_confidence"],
        "frequency": one_hot["frequency"],
    }
    ranks: dict[str, list[np.ndarray]] = {method: [] for method in weights_by_method}
    for fold in folds:
        for batch, targets in _iter_filtered_batches(fold, fold.test_keys):
            for method, method_weights in weights_by_method.items():
                logits = batch.compute_logits(method_weights)
                target_logits = logits[np.arange(len(targets)), targets][:, None]
                ranks[method].append((logits > target_logits).sum(1) + ((logits == target_logits).sum(1) + 1) / 2)
    order = np.argsort(np.concatenate([fold.features.index.get_undirected_keys(fold.test_keys) for fold in folds]))
    return {method: np.concatenate(batches)[order].reshape(-1, 2) for method, batches in ranks.items()}


def minimize_with_prior(loss_fn: Callable[[np.ndarray], tuple[float, np.ndarray]], prior: np.ndarray) -> np.ndarray:
    """Minimize ``loss_fn``, a negative log-likelihood with its gradient, under a unit normal prior around ``prior``.

    The first two parameters are constrained to be non-negative.
    """

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = loss_fn(parameters)
        return loss + ((parameters - prior) ** 2).sum() / 2, gradient + parameters - prior

    bounds = [(0, None)] * 2 + [(None, None)] * (len(prior) - 2)
    return minimize(compute_objective, prior, jac=True, bounds=bounds, options={"ftol": 1e-6, "maxcor": 50}).x


def _iter_filtered_batches(fold: Fold, keys: np.ndarray) -> Iterator[tuple[FeatureBatch, np.ndarray]]:
    """Yield the queries of ``keys`` with their targets. A query's other held-out answers are not candidates."""
    entity_count, held_out_keys = fold.features.index.entity_count, fold.held_out_keys
    queries, targets = np.divmod(keys, entity_count)
    for batch in fold.features.iter_batches(queries):
        rows, matched = join_sorted(queries[batch.rows], held_out_keys // entity_count)
        is_other = held_out_keys[matched] != keys[batch.rows][rows]
        batch.is_candidate[rows[is_other], held_out_keys[matched[is_other]] % entity_count] = False
        yield batch, targets[batch.rows]
