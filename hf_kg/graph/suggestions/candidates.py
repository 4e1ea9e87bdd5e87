"""The best answers to queries, with the inputs from which their probabilities are computed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hf_kg.graph.suggestions.features import (
    FEATURE_NAMES,
    CandidateFeatures,
    compute_log_partitions,
    select_top_k_indices,
)
from hf_kg.graph.suggestions.graph_index import GraphIndex, join_sorted

ANSWERS_PER_QUERY = 20
# The probability of a missing edge is convex in its rule's confidence, so the confidence has a slope above each knot.
CONFIDENCE_KNOTS = (0.3, 0.55)


class Candidates(NamedTuple):
    """Edges that a graph lacks, as aligned arrays.

    Attributes:
        keys: The edge keys.
        relations: The relation indices, without direction.
        inputs: ``[candidates, inputs]``. The columns are: the log-probability and the probability among the query's
            answers, and the query's log-partition; four statistics of the source and the same four of the target;
            ``FEATURE_NAMES``; the scaled excess of ``max_confidence`` over each of ``CONFIDENCE_KNOTS``; and 1.
    """

    keys: np.ndarray
    relations: np.ndarray
    inputs: np.ndarray

    def select_rows(self, rows: np.ndarray) -> Candidates:
        return Candidates(*(array[rows] for array in self))


def concatenate_candidates(batches: Iterable[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*batches, strict=True)))


def iter_candidates(
    features: CandidateFeatures,
    weights: np.ndarray,
    queries: np.ndarray,
    answer_count: int = ANSWERS_PER_QUERY,
    excluded_keys: np.ndarray | None = None,
    fixed_targets: np.ndarray | None = None,
) -> Iterator[Candidates]:
    """Yield batches of the ``answer_count`` answers to each sorted query that ``weights`` rank highest.

    ``excluded_keys`` are never yielded. If ``fixed_targets`` is set, they are the answers to every query.
    """
    index = features.index
    for batch in features.iter_batches(queries):
        batch_queries, logits = queries[batch.rows], batch.compute_logits(weights)
        log_partitions = compute_log_partitions(logits)
        if excluded_keys is not None:
            rows, matched = join_sorted(batch_queries, excluded_keys // index.entity_count)
            logits[rows, excluded_keys[matched] % index.entity_count] = -np.inf
        if fixed_targets is None:
            answers = select_top_k_indices(logits, answer_count)
        else:
            answers = np.tile(fixed_targets, (len(logits), 1))
        rows, columns = np.nonzero(np.isfinite(np.take_along_axis(logits, answers, 1)))
        targets = answers[rows, columns]
        keys = batch_queries[rows] * index.entity_count + targets
        log_probabilities, values = logits[rows, targets] - log_partitions[rows], batch.features[:, rows, targets]
        inputs = [log_probabilities, np.exp(log_probabilities), log_partitions[rows]]
        inputs += _compute_source_statistics(index, keys)
        inputs += [*_compute_source_statistics(index, index.reverse_keys(keys)), *values]
        inputs += [5 * np.maximum(values[FEATURE_NAMES.index("max_confidence")] - knot, 0) for knot in CONFIDENCE_KNOTS]
        relations = batch_queries[rows] % len(index.relations)
        yield Candidates(keys, relations, np.column_stack([*inputs, np.ones(len(keys))]))


def rank_unique_edges(index: GraphIndex, keys: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Return indices into ``keys`` by descending logit. Of the two directions of an edge, only the first is kept."""
    order = np.argsort(-logits, kind="stable")
    _, first_indices = np.unique(index.get_undirected_keys(keys)[order], return_index=True)
    return order[np.sort(first_indices)]


def _compute_source_statistics(index: GraphIndex, keys: np.ndarray) -> list[np.ndarray]:
    """Return each query's log missing edge rate, whether it has answers, their log count, and the log degree."""
    sources, labels, _ = index.split_keys(keys)
    unique_sources, rows = np.unique(sources, return_inverse=True)
    missing_rates = index.estimate_missing_edge_rates(unique_sources)[rows, labels]
    queries = keys // index.entity_count
    answer_counts = index.queries.searchsorted(queries, "right") - index.queries.searchsorted(queries)
    return [np.log(missing_rates), answer_counts > 0, np.log1p(answer_counts), np.log(index.degrees[sources])]
