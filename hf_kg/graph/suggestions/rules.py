"""Mining of path rules of length 1 and 2, such as ``born_in(x, y) and located_in(y, z) => citizen_of(x, z)``.

A rule's *body* is its one or two directed relations. Its confidence is ``support / (pairs + 3)``: the body connects
``pairs`` pairs of entities, and ``support`` of them have the predicted relation. The constant 3 is additive smoothing.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hf_kg.graph.suggestions.graph_index import GraphIndex, count_pairs, join_sorted

# A second step with a larger fan-out, such as from a country to all its towns, is uninformative and dominates the cost.
MAX_FAN_OUT = 50
PATH_BATCH_SIZE = 200_000
MAX_MINED_PATHS = 20_000_000
MIN_SUPPORT, MIN_CONFIDENCE = 2, 0.005
# The 16-norm of the confidences approximates their maximum, and a sparse matrix product can compute it.
_NORM_ORDER = 16


class RulePredictions(NamedTuple):
    """Predicted edges as aligned arrays, with the maximum and the sum of the confidences of each edge's rules."""

    queries: np.ndarray
    targets: np.ndarray
    max_confidence: np.ndarray
    total_confidence: np.ndarray


class RuleSet:
    """The rules of a graph. A large graph is mined from a random sample of its entities.

    Args:
        index: The graph, or a random sample of its edges.
        edge_fraction: The fraction of the graph's edges in ``index``. Confidences are divided by it, so that they
            estimate those of the whole graph.

    Attributes:
        confidence: A sparse ``[bodies, 2R]`` matrix.
    """

    def __init__(self, index: GraphIndex, edge_fraction: float = 1.0) -> None:
        self.index = index
        _, query_indices, fan_outs = np.unique(index.queries, return_inverse=True, return_counts=True)
        self._second_edges = np.flatnonzero(fan_outs[query_indices] <= MAX_FAN_OUT)
        self._second_sources = index.sources[self._second_edges]
        second_edge_counts = np.bincount(self._second_sources, minlength=index.entity_count)
        self._path_counts = np.bincount(index.sources, 1 + second_edge_counts[index.targets], index.entity_count)
        self._body_count = index.label_count * (index.label_count + 1)
        self.confidence = self._mine_rules(np.random.default_rng(0).permutation(index.entity_count)) / edge_fraction
        self._powers = self.confidence.power(_NORM_ORDER)

    def predict_edges(self, sources: np.ndarray) -> Iterator[RulePredictions]:
        """Yield the predictions from the distinct entities ``sources`` in batches. Known edges are included."""
        for batch in self._split_into_batches(sources):
            pairs, bodies = self._match_bodies(batch)
            totals, powers = ((bodies @ matrix).sorted_indices().tocoo() for matrix in (self.confidence, self._powers))
            pair_sources, targets = np.divmod(pairs[totals.row], self.index.entity_count)
            maxima = np.minimum(powers.data ** (1 / _NORM_ORDER), 1)
            yield RulePredictions(pair_sources * self.index.label_count + totals.col, targets, maxima, totals.data)

    def explain_edge(self, key: int) -> tuple[list[int], float]:
        """Return the keys of the path from source to target under the edge's best rule, and that rule's confidence."""
        source, label, target = self.index.split_keys(key)
        first_edges, last_edges, bodies = self._find_paths(np.array([source]))
        paths = np.flatnonzero(self.index.targets[last_edges] == target)
        confidences = self.confidence[bodies[paths]].toarray()[:, label]
        if not confidences.any():
            return [], 0.0
        best_path = paths[confidences.argmax()]
        edges = list(dict.fromkeys((first_edges[best_path], last_edges[best_path])))
        return self.index.keys[edges].tolist(), float(confidences.max())

    def _mine_rules(self, sources: np.ndarray) -> sparse.csr_array:
        index = self.index
        sample = sources[: np.searchsorted(self._path_counts[sources].cumsum(), MAX_MINED_PATHS) + 1]
        support, pair_counts = sparse.csr_array((self._body_count, index.label_count)), np.zeros(self._body_count)
        for batch in self._split_into_batches(sample):
            pairs, bodies = self._match_bodies(batch)
            _, edges = join_sorted(batch, index.sources)
            matched, rows = join_sorted(index.sources[edges] * index.entity_count + index.targets[edges], pairs)
            support += bodies.T @ count_pairs(rows, index.labels[edges[matched]], (len(pairs), index.label_count))
            pair_counts += bodies.sum(0)
        rules = support.tocoo()
        confidence = rules.data / (pair_counts[rules.row] + 3)
        is_kept = (rules.data >= MIN_SUPPORT) & (confidence >= MIN_CONFIDENCE) & (rules.row != rules.col)
        return sparse.csr_array((confidence[is_kept], (rules.row[is_kept], rules.col[is_kept])), shape=support.shape)

    def _split_into_batches(self, sources: np.ndarray) -> list[np.ndarray]:
        batch_indices = self._path_counts[sources].cumsum() // PATH_BATCH_SIZE
        return np.split(sources, np.flatnonzero(np.diff(batch_indices)) + 1)

    def _find_paths(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the first edge, last edge and body of each acyclic path of length 1 or 2 from ``sources``.

        The body of the single step ``a`` is ``a``. The body of the steps ``a, b`` is ``(a + 1) * 2R + b``.
        """
        index = self.index
        _, edges = join_sorted(sources, index.sources)
        edges = edges[index.targets[edges] != index.sources[edges]]
        first_indices, last_indices = join_sorted(index.targets[edges], self._second_sources)
        first, last = edges[first_indices], self._second_edges[last_indices]
        is_acyclic = (index.targets[last] != index.sources[first]) & (index.targets[last] != index.sources[last])
        first, last = first[is_acyclic], last[is_acyclic]
        bodies = (index.labels[first] + 1) * index.label_count + index.labels[last]
        return np.r_[edges, first], np.r_[edges, last], np.r_[index.labels[edges], bodies]

    def _match_bodies(self, sources: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """Return the sorted pairs ``source * entity_count + target`` that paths connect, and a 0/1 [pairs, bodies]."""
        index = self.index
        first, last, bodies = self._find_paths(sources)
        pairs, rows = np.unique(index.sources[first] * index.entity_count + index.targets[last], return_inverse=True)
        return pairs, count_pairs(rows, bodies, (len(pairs), self._body_count)).sign()
