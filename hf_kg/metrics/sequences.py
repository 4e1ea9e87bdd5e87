"""Span F1 of tag sequences."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

from hf_kg.errors import InputError
from hf_kg.metrics.counts import AnnotationKey, MatchCounts, build_report, check_aligned
from hf_kg.metrics.reports import TagReport
from hf_kg.text.tagging import decode_tags, detect_scheme


def score_tags(
    gold: Sequence[Sequence[str]],
    predicted: Sequence[Sequence[str]],
    *,
    mode: Literal["conlleval", "strict"] = "conlleval",
    scheme: str | None = None,
    bootstrap: int = 0,
) -> TagReport:
    """Compute micro-averaged span scores from tag sequences.

    Args:
        gold: The gold tags of each sentence.
        predicted: The predicted tags of each sentence.
        mode: ``conlleval``, seqeval's default, decodes a span from ``O I-PER``. ``strict`` counts only spans that are
            well formed in ``scheme``.
        scheme: The tagging scheme, by default detected from ``gold``. IOB1 and IO cannot be detected.
        bootstrap: The number of resamples for confidence intervals.

    Returns:
        ``f1``, ``precision`` and ``recall``, overall and for each label.

    Raises:
        InputError: If the lists are empty, their lengths differ, ``mode`` is unknown or ``bootstrap`` is negative.
    """
    check_aligned(gold, predicted, "sentences")
    if mode not in ("conlleval", "strict"):
        raise InputError(f"Unknown mode {mode!r}", "Choose from: conlleval, strict")
    for number, (expected, actual) in enumerate(zip(gold, predicted, strict=True), 1):
        if len(expected) != len(actual):
            raise InputError(f"{len(expected)} gold tags but {len(actual)} predicted", location=f"sentence {number}")
    if is_strict := mode == "strict":
        scheme = scheme or detect_scheme(chain.from_iterable(gold))

    def decode_spans(tags: Sequence[str]) -> set[AnnotationKey]:
        return set(decode_tags(tags, is_strict, scheme))

    counts = MatchCounts(zip(map(decode_spans, gold), map(decode_spans, predicted), strict=True))
    protocol = f"micro F1 over spans, strict {scheme}" if is_strict else "micro F1 over spans, as in conlleval"
    details = {"support": counts.support, "per_label": counts.compute_per_label_scores()}
    return build_report(protocol, counts.compute_micro_scores, len(gold), bootstrap, **details)
