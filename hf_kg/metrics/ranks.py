"""Mean rank, mean reciprocal rank and Hits@k."""

import numpy as np
from numpy.typing import ArrayLike

from hf_kg.errors import InputError
from hf_kg.metrics.counts import build_report
from hf_kg.metrics.reports import RankReport


def score_ranks(ranks: ArrayLike, *, bootstrap: int = 0) -> RankReport:
    """Compute ranking metrics. The caller applies filtering and a tie rule, and should add both to ``protocol``.

    Args:
        ranks: The 1-based ranks of the true answers; ties may give fractions. The shape is ``[queries]``, or
            ``[triples, sides]`` so that the bootstrap resamples whole triples.
        bootstrap: The number of resamples for confidence intervals.

    Returns:
        ``mr``, ``mrr``, ``hits_at_1``, ``hits_at_3`` and ``hits_at_10``.

    Raises:
        InputError: If ``ranks`` is empty or has a value that is not finite or below 1, or ``bootstrap`` is negative.
    """
    values = np.asarray(ranks, dtype=np.float64)
    if not values.size:
        raise InputError("There are no ranks to score")
    if len(invalid_ranks := values[~(np.isfinite(values) & (values >= 1))]):
        raise InputError(f"ranks contains {invalid_ranks[0]:g}", "Each rank must be finite and at least 1")

    def compute_scores(indices: np.ndarray) -> dict[str, float]:
        sample = values[indices]
        hits = {f"hits_at_{k}": float((sample <= k).mean()) for k in (1, 3, 10)}
        return {"mr": float(sample.mean()), "mrr": float((1 / sample).mean()), **hits}

    return build_report("means over the ranks of the true answers", compute_scores, len(values), bootstrap)
