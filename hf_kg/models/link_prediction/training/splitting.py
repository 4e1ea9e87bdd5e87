"""Transductive splits: every entity and relation of a held-out triple also occurs in the train split."""

import warnings
from collections.abc import Sequence

import numpy as np

from hf_kg.errors import InputError, InputWarning
from hf_kg.models.link_prediction.queries import Vocabulary


def split_triples[Triple: tuple[str, str, str]](
    triples: Sequence[Triple], ratios: Sequence[float], seed: int = 0, *, relation: str | None = None
) -> list[list[Triple]]:
    """Split the distinct ``triples``. If too few can be held out, warn with the ratios achieved.

    Args:
        triples: (head, relation, tail) names.
        ratios: Relative sizes of the splits, train first.
        seed: Random seed.
        relation: If set, only triples of this relation are held out, and ``ratios`` applies to them.

    Returns:
        One list of triples for each of ``ratios``.

    Raises:
        InputError: A ratio is negative, or ``ratios[0]`` is not positive.
    """
    if not (ratios and ratios[0] > 0 and min(ratios) >= 0):
        raise InputError(f"ratios={list(ratios)} must be non-negative, and the first (train) must be positive")
    unique_triples = list(dict.fromkeys(triples))
    eligible = np.array([relation in (None, triple[1]) for triple in unique_triples], bool)
    fractions = [ratio / sum(ratios) for ratio in ratios[1:]]
    split_ids = assign_splits(Vocabulary().encode(unique_triples), eligible, fractions, seed)
    return [[unique_triples[row] for row in np.flatnonzero(split_ids == split_id)] for split_id in range(len(ratios))]


def assign_splits(triples: np.ndarray, eligible: np.ndarray, fractions: Sequence[float], seed: int) -> np.ndarray:
    """Return each triple's split id: ``i + 1`` for ``fractions[i]`` of the ``eligible`` triples, and 0 for train."""
    rng, total = np.random.default_rng(seed), int(eligible.sum())
    counts = np.array([max(round(fraction * total), 1) if fraction and total else 0 for fraction in fractions], int)
    indices = _select_removable_rows(triples, rng.permutation(np.flatnonzero(eligible)), counts.sum())
    if len(indices) < counts.sum():
        counts = np.diff(counts.cumsum() * len(indices) // counts.sum(), prepend=0)
        achieved_ratios = "/".join(f"{count / total:.2f}" for count in (total - len(indices), *counts))
        summary = f"The split is {achieved_ratios}: only {len(indices)}" if indices else "Nothing can be held out: none"
        reason = f"of {total} triples can be removed from train without removing an entity or a relation"
        warnings.warn(f"{summary} {reason}", InputWarning, stacklevel=1)
    split_ids = np.zeros(len(triples), np.int64)
    split_ids[indices] = rng.permutation(np.repeat(np.arange(1, len(fractions) + 1), counts))
    return split_ids


def _select_removable_rows(triples: np.ndarray, order: np.ndarray, max_count: int) -> list[int]:
    """Return up to ``max_count`` rows, tried in ``order``, whose entities and relation occur in the remaining rows."""
    entity_counts, relation_counts = np.bincount(triples[:, ::2].ravel()), np.bincount(triples[:, 1])
    rows: list[int] = []
    for row in order:
        if len(rows) == max_count:
            break
        head, relation, tail = triples[row]
        if min(entity_counts[head] - (head == tail), entity_counts[tail], relation_counts[relation]) > 1:
            entity_counts[head] -= 1
            entity_counts[tail] -= 1
            relation_counts[relation] -= 1
            rows.append(row)
    return rows
