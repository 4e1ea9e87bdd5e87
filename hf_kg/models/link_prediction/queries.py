"""Triples and queries as arrays of ids.

``triples`` are rows of (head, relation, tail). Each triple yields two ``queries``, which are rows of (anchor, directed
relation, answer). The anchor is the entity that the query provides. Directed relation ``2r`` queries the tail of
relation ``r``, and ``2r + 1`` its head.
"""

from collections.abc import Iterable, Sequence

import numpy as np

NamedTriples = Sequence[tuple[str, str, str]]


class Vocabulary:
    """Mappings from entity and relation names to ids. New names are appended, so an id never changes."""

    def __init__(self, entities: Iterable[str] = (), relations: Iterable[str] = ()) -> None:
        self.entities = {name: index for index, name in enumerate(entities)}
        self.relations = {name: index for index, name in enumerate(relations)}

    def encode(self, triples: NamedTriples) -> np.ndarray:
        """Return the ``[triples, 3]`` ids of the distinct ``triples``, adding unknown names to the vocabulary."""
        entities, relations = self.entities, self.relations
        flat_ids = []
        for head, relation, tail in triples:
            flat_ids.append(entities.setdefault(head, len(entities)))
            flat_ids.append(relations.setdefault(relation, len(relations)))
            flat_ids.append(entities.setdefault(tail, len(entities)))
        ids = np.array(flat_ids, np.int64).reshape(-1, 3)
        return ids[np.sort(np.unique(_make_keys(ids, ids.max(0, initial=0) + 1), return_index=True)[1])]


def is_member(triples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return a boolean mask of the rows of ``triples`` that occur in ``reference``."""
    id_bounds = np.maximum(triples.max(0, initial=0), reference.max(0, initial=0)) + 1
    sorted_keys, keys = np.sort(_make_keys(reference, id_bounds)), _make_keys(triples, id_bounds)
    return sorted_keys.searchsorted(keys, "right") > sorted_keys.searchsorted(keys)


def make_queries(triples: np.ndarray, indices: np.ndarray | None = None) -> np.ndarray:
    """Return the queries at ``indices`` (default: all). Triple ``i`` has tail query ``2i``, head query ``2i + 1``."""
    rows, side = np.divmod(np.arange(2 * len(triples)) if indices is None else indices, 2)
    return np.stack([triples[rows, 2 * side], 2 * triples[rows, 1] + side, triples[rows, 2 - 2 * side]], 1)


def make_triples(queries: np.ndarray) -> np.ndarray:
    """Return the triple that each query forms with its answer."""
    triples = np.where(queries[:, 1:2] % 2, queries[:, ::-1], queries)
    triples[:, 1] //= 2
    return triples


class FilterIndex:
    """Sorted index of the answers in ``triples``. Ids must be below ``entity_count`` and ``relation_count``."""

    def __init__(self, triples: np.ndarray, entity_count: int, relation_count: int) -> None:
        self.entity_count = entity_count
        heads, directed_relations, tails = triples[:, 0], 2 * triples[:, 1], triples[:, 2]
        id_bounds = 2 * relation_count, entity_count, entity_count
        sides = (directed_relations, heads, tails), (directed_relations + 1, tails, heads)
        self._keys = np.concatenate([np.ravel_multi_index(side, id_bounds) for side in sides])
        self._keys.sort()

    def find_answers(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return two parallel arrays: row indices into ``queries``, and a known answer of each such row."""
        min_keys = (queries[:, 1] * self.entity_count + queries[:, 0]) * self.entity_count
        starts = self._keys.searchsorted(min_keys)
        counts = self._keys.searchsorted(min_keys + self.entity_count) - starts
        rows = np.repeat(np.arange(len(queries)), counts)
        return rows, self._keys[np.arange(len(rows)) + (starts + counts - counts.cumsum())[rows]] - min_keys[rows]

    def count_answers(self, relations: np.ndarray) -> np.ndarray:
        """Return ``[relations, entities]`` counts of each entity as the answer of each directed relation."""
        unique_relations, inverse = np.unique(relations, return_inverse=True)
        bounds = self._keys.searchsorted(np.stack([unique_relations, unique_relations + 1], 1) * self.entity_count**2)
        answers = (self._keys[start:stop] % self.entity_count for start, stop in bounds)
        counts = [np.bincount(entity_ids, minlength=self.entity_count) for entity_ids in answers]
        return np.array(counts, np.float32).T.take(inverse, 1).T


def _make_keys(triples: np.ndarray, id_bounds: np.ndarray) -> np.ndarray:
    """Return one integer for each triple, unique among the triples whose ids are less than ``id_bounds``."""
    return np.ravel_multi_index(tuple(triples.T), tuple(id_bounds))
