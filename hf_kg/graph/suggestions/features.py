"""Embedding, rule and frequency features of the candidate answers to a query."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hf_kg.graph.suggestions.embeddings import Embeddings
from hf_kg.graph.suggestions.graph_index import GraphIndex, join_sorted
from hf_kg.graph.suggestions.rules import MIN_CONFIDENCE, RuleSet

FEATURE_NAMES = ("embedding_score", "frequency", "has_rule", "max_confidence", "log_max_confidence", "sum_confidence")
"""The features of a candidate, in array order.

``embedding_score`` is its log-probability under the embeddings, and ``frequency`` is ``log1p`` of its count as a
target of the relation. The others describe the rules that predict it, and are 0 if there is none: an indicator, their
maximum confidence, ``log(max_confidence / MIN_CONFIDENCE)``, and ``log1p`` of the sum of their confidences.
"""
MAX_BATCH_ELEMENTS = 1_000_000


class FeatureBatch(NamedTuple):
    """The features of a batch of queries.

    Attributes:
        rows: The batch's slice of the queries.
        features: ``[features, queries, entities]``.
        is_candidate: ``[queries, entities]``. A candidate has a valid type and an edge, and is neither a known
            answer nor the source. A source without an edge has no candidates.
    """

    rows: slice
    features: np.ndarray
    is_candidate: np.ndarray

    def compute_logits(self, weights: np.ndarray) -> np.ndarray:
        """Return the ``[queries, entities]`` weighted sums of the features, with ``-inf`` for a non-candidate."""
        # Unlike a matrix product, einsum starts no BLAS threads, which would compete with torch's.
        return np.where(self.is_candidate, np.einsum("f,fqe->qe", weights.astype(np.float32), self.features), -np.inf)


class CandidateFeatures:
    """Computes ``FEATURE_NAMES`` for every entity as an answer to a query.

    ``edge_fraction`` is the fraction of the graph's edges that ``index`` has.

    Attributes:
        max_queries: The maximum number of queries to score. It decreases as ``index.entity_count`` grows.
    """

    def __init__(self, index: GraphIndex, embeddings: Embeddings, edge_fraction: float = 1.0) -> None:
        self.index, self.embeddings, self.rules = index, embeddings, RuleSet(index, edge_fraction)
        self.max_queries = int(np.clip(100 * MAX_BATCH_ELEMENTS // index.entity_count, 500, 4000))

    def iter_batches(self, queries: np.ndarray) -> Iterator[FeatureBatch]:
        """Yield the features of the sorted ``queries``, in batches of bounded size."""
        index = self.index
        batch_size = max(1, MAX_BATCH_ELEMENTS // index.entity_count)
        for start in range(0, len(queries), batch_size):
            batch = queries[rows := slice(start, start + batch_size)]
            sources = batch // index.label_count
            is_candidate = index.get_type_mask(batch) & (index.degrees > 0)
            is_candidate[index.degrees[sources] == 0] = False
            query_indices, known_edges = join_sorted(batch, index.queries)
            is_candidate[query_indices, index.targets[known_edges]] = False
            is_candidate[np.arange(len(batch)), sources] = False
            yield FeatureBatch(rows, self._compute_features(batch), is_candidate)

    def select_queries(self, labels: np.ndarray) -> np.ndarray:
        """Return at most ``max_queries`` sorted queries for ``labels``: those most likely to have a missing edge."""
        index = self.index
        queries, priorities = np.empty(0, dtype=np.int64), np.empty(0)
        batch_size = max(1, MAX_BATCH_ELEMENTS // index.label_count)
        for start in range(0, index.entity_count, batch_size):
            sources = np.arange(start, min(start + batch_size, index.entity_count))
            batch_priorities = 0.1 * index.estimate_missing_edge_rates(sources)
            for rule_queries, targets, confidences, _ in self.rules.predict_edges(sources):
                confidences[join_sorted(rule_queries * index.entity_count + targets, index.keys)[0]] = 0
                np.maximum.at(batch_priorities.reshape(-1), rule_queries - start * index.label_count, confidences)
            queries = np.r_[queries, (sources[:, None] * index.label_count + labels).ravel()]
            priorities = np.r_[priorities, batch_priorities[:, labels].ravel()]
            top_indices = np.argsort(-priorities, kind="stable")[: min(self.max_queries, np.count_nonzero(priorities))]
            queries, priorities = queries[top_indices], priorities[top_indices]
        return np.sort(queries)

    def _compute_features(self, queries: np.ndarray) -> np.ndarray:
        sources, labels = np.divmod(queries, self.index.label_count)
        features = np.zeros((len(FEATURE_NAMES), len(queries), self.index.entity_count), dtype=np.float32)
        scores = self.embeddings.score_targets(sources, labels)
        features[0] = scores - compute_log_partitions(scores)[:, None]
        features[1] = np.log1p(self.index.target_counts[labels].toarray())
        for predictions in self.rules.predict_edges(np.unique(sources)):
            matched, rows = join_sorted(predictions.queries, queries)
            maxima, totals = predictions.max_confidence[matched], predictions.total_confidence[matched]
            rule_features = np.ones(len(maxima)), maxima, np.log(maxima / MIN_CONFIDENCE), np.log1p(totals)
            features[2:, rows, predictions.targets[matched]] = rule_features
        return features


def compute_log_partitions(logits: np.ndarray) -> np.ndarray:
    """Return the log-sum-exp of each row, several times faster than scipy. A row of ``-inf`` gives a finite value."""
    maxima = logits.max(1, initial=-1e30)
    return maxima + np.log(np.maximum(np.exp(logits - maxima[:, None]).sum(1), 1))


def select_top_k_indices(logits: np.ndarray, top_k: int) -> np.ndarray:
    """Return the columns of the ``top_k`` highest values in each row, in any order."""
    return np.argpartition(-logits, min(top_k, logits.shape[1]) - 1, axis=1)[:, :top_k]
