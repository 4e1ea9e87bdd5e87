"""A graph as sorted integer arrays, with every edge in both directions.

With R relations, the *directed relation* ``r + R`` is the inverse of ``r``. A *query* asks for the targets of a source
entity under a directed relation, and is encoded as ``source * 2R + relation``. An edge's *key* is
``query * entity_count + target``.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from hf_kg.graph.types import Triple


@dataclass(unsafe_hash=True)
class TypedGraph:
    """The input of the suggestion model. Graphs are equal if their ``fingerprint`` is.

    Attributes:
        triples: The edges, without self-loops.
        types: The type of each entity that has an edge.
        symmetric: The relations that hold in both directions.
        fingerprint: A hash of the other attributes.
    """

    triples: list[Triple] = field(compare=False)
    types: dict[str, str] = field(compare=False)
    symmetric: set[str] = field(compare=False)
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.triples = [triple for triple in self.triples if triple[0] != triple[2]]
        self.types = {entity: self.types[entity] for triple in self.triples for entity in triple[::2]}
        content = json.dumps([self.triples, list(self.types.values()), sorted(self.symmetric)])
        self.fingerprint = hashlib.sha256(content.encode()).hexdigest()

    def add_reversed_triples(self, triples: Iterable[Triple]) -> list[Triple]:
        """Return ``triples``, followed by the reverse of each that has a symmetric relation."""
        triples = list(triples)
        return triples + [(tail, relation, head) for head, relation, tail in triples if relation in self.symmetric]

    def build_index(self, triples: Iterable[Triple]) -> GraphIndex:
        """Index a subset of the edges. An edge has the same key in the index of every subset."""
        relations = sorted({relation for _, relation, _ in self.triples})
        return GraphIndex(self.add_reversed_triples(triples), self.types, relations)


class GraphIndex:
    """Sorted edge arrays and type statistics for ``triples``.

    Args:
        triples: The edges.
        types: The type of every entity. Its order assigns the entity indices.
        relations: The relation names. Their order assigns the relation indices.

    Attributes:
        keys: The sorted edge keys. ``queries``, ``sources``, ``labels`` (directed relations) and ``targets`` are
            aligned with them.
        label_count: The number of directed relations, 2R.
        degrees: The number of edges of each entity.
        target_counts: ``[2R, entities]``: how often each entity is the target of each directed relation.
    """

    def __init__(self, triples: Iterable[Triple], types: Mapping[str, str], relations: Sequence[str]) -> None:
        self.entities, self.relations = list(types), list(relations)
        self.entity_count, self.label_count = len(types), 2 * len(relations)
        self.entity_indices = {name: index for index, name in enumerate(types)}
        self.relation_indices = {name: index for index, name in enumerate(relations)}
        self.keys = self.encode_triples(triples)
        self.queries, self.targets = np.divmod(self.keys, self.entity_count)
        self.sources, self.labels = np.divmod(self.queries, self.label_count)
        self.degrees = np.bincount(self.sources, minlength=self.entity_count)
        self.target_counts = count_pairs(self.labels, self.targets, (self.label_count, self.entity_count))

        type_names, self._types = np.unique(list(types.values()), return_inverse=True)
        self._signatures = np.zeros((len(type_names), self.label_count, len(type_names)), dtype=bool)
        self._signatures[self._types[self.sources], self.labels, self._types[self.targets]] = True
        self._type_has_label = np.asarray(self._signatures.any(2))

        answer_counts = count_pairs(self.sources, self.labels, (self.entity_count, self.label_count))
        self._has_label = answer_counts.sign()
        source_counts = np.maximum(self._has_label.sum(0), 1)
        self._multi_answer_rate = (answer_counts > 1).sum(0) / source_counts
        self._cooccurrence_rate = (self._has_label.T @ self._has_label).toarray() / (source_counts[:, None] + 1)

    def encode_triples(self, triples: Iterable[Triple]) -> np.ndarray:
        """Return the sorted keys of both directions of ``triples``. Triples with an unknown name are skipped."""
        entities, relations = self.entity_indices, self.relation_indices
        rows = [(entities.get(h, -1), relations.get(r, -1), entities.get(t, -1)) for h, r, t in triples]
        heads, labels, tails = np.array([row for row in rows if -1 not in row], dtype=np.int64).reshape(-1, 3).T
        keys = (heads * self.label_count + labels) * self.entity_count + tails
        return np.union1d(keys, self.reverse_keys(keys))

    def split_keys(self, keys: np.ndarray | int) -> tuple[np.ndarray, ...]:
        """Return the sources, directed relations and targets of ``keys``."""
        return np.unravel_index(keys, (self.entity_count, self.label_count, self.entity_count))

    def reverse_keys(self, keys: np.ndarray) -> np.ndarray:
        """Return the keys of the same edges in the opposite direction."""
        sources, labels, targets = self.split_keys(keys)
        inverse_labels = (labels + len(self.relations)) % self.label_count
        return (targets * self.label_count + inverse_labels) * self.entity_count + sources

    def get_undirected_keys(self, keys: np.ndarray) -> np.ndarray:
        """Return keys that are equal for the two directions of an edge."""
        return np.minimum(keys, self.reverse_keys(keys))

    def decode_key(self, key: int) -> Triple:
        """Return the edge of ``key`` as ``(head, relation, tail)``, whichever direction ``key`` has."""
        source, label, target = map(int, self.split_keys(key))
        is_inverse, relation = divmod(label, len(self.relations))
        head, tail = (target, source) if is_inverse else (source, target)
        return self.entities[head], self.relations[relation], self.entities[tail]

    def get_type_mask(self, queries: np.ndarray) -> np.ndarray:
        """Return ``[queries, entities]``: whether any edge has this source type, relation and target type."""
        sources, labels = np.divmod(queries, self.label_count)
        return self._signatures[self._types[sources], labels][:, self._types]

    def estimate_missing_edge_rates(self, sources: np.ndarray) -> np.ndarray:
        """Return ``[sources, 2R]``: the prior probability of one more answer, or 0 for an invalid source type.

        For a query without answers, it is the mean co-occurrence rate of the relation with the source's relations.
        For a query with answers, it is the fraction of the relation's sources that have multiple answers.
        """
        has_label = self._has_label[sources]
        cooccurrence_rate = has_label @ self._cooccurrence_rate / np.maximum(has_label.sum(1), 1)[:, None]
        rates = np.where(has_label.toarray(), self._multi_answer_rate, cooccurrence_rate)
        return (rates + 0.01) * self._type_has_label[self._types[sources]]


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a sparse matrix with the number of occurrences of each ``(row, column)``."""
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)


def join_sorted(values: np.ndarray, sorted_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all index pairs ``(i, j)`` for which ``values[i] == sorted_values[j]``, as two arrays."""
    starts = np.searchsorted(sorted_values, values)
    lengths = np.searchsorted(sorted_values, values, side="right") - starts
    indices = np.repeat(np.arange(len(values)), lengths)
    return indices, np.arange(len(indices)) + (starts - lengths.cumsum() + lengths)[indices]
