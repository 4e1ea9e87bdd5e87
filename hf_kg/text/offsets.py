"""A rewritten text with the offset map between it and the original."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from hf_kg.text.sentences import split_sentences

_CHINESE_LINE_BREAK = re.compile(r"(?<=[一-鿿])\n(?=[一-鿿])")

Span = tuple[int, int]
# The sorted spans that one pass of edits replaced, and the spans of their replacements.
_Alignment = tuple[list[Span], list[Span]]


class Edit(NamedTuple):
    """The replacement of ``text[start:end]``. An insertion has ``start == end``."""

    start: int
    end: int
    replacement: str = ""


@dataclass(frozen=True, slots=True)
class NormalizedText:
    """A view: a rewritten text with an offset map, which converts spans between it and the original.

    A converted span includes the whole of a replacement that it overlaps, and excludes text at its edges that has no
    counterpart. A span that has no counterpart at all becomes empty.

    Attributes:
        original: The text before any edit.
        text: The rewritten text.
    """

    original: str
    text: str
    _alignments: tuple[_Alignment, ...] = ()

    def apply_edits(self, edits: Iterable[Edit]) -> NormalizedText:
        """Return a view with ``edits`` applied to ``text``. Of overlapping edits, the first and longest applies."""
        parts, old_spans, new_spans, cursor, shift = [], [], [], 0, 0
        for start, end, replacement in sorted(edits, key=_get_edit_order):
            if start < cursor:
                continue
            parts += [self.text[cursor:start], replacement]
            cursor = end
            # A replacement of equal length maps character by character.
            if growth := len(replacement) - (end - start):
                old_spans.append((start, end))
                new_spans.append((start + shift, end + shift + growth))
                shift += growth
        if not parts:
            return self
        alignments = (*self._alignments, (old_spans, new_spans)) if old_spans else self._alignments
        return NormalizedText(self.original, "".join(parts) + self.text[cursor:], alignments)

    def to_original(self, start: int, end: int) -> Span:
        """Convert a span of ``text`` to a span of ``original``."""
        for old_spans, new_spans in reversed(self._alignments):
            start, end = _convert_span(start, end, new_spans, old_spans)
        return start, end

    def to_normalized(self, start: int, end: int) -> Span:
        """Convert a span of ``original`` to a span of ``text``."""
        for old_spans, new_spans in self._alignments:
            start, end = _convert_span(start, end, old_spans, new_spans)
        return start, end

    def get_mention(self, start: int, end: int) -> str:
        """Return the normalized form of ``original[start:end]`` on one line, or its stored form if it is markup."""
        mention = _CHINESE_LINE_BREAK.sub("", self.text[slice(*self.to_normalized(start, end))])
        return " ".join(mention.split() or self.original[start:end].split())

    def split_sentences(self) -> list[Span]:
        """Return the span in ``original`` of each sentence of ``text``."""
        spans: list[Span] = []
        for start, end in (self.to_original(*span) for span in split_sentences(self.text)):
            if start < end:
                # A quote that starts with an emphasized or linked name keeps the opening delimiter.
                gap = self.original[spans[-1][1] if spans else 0 : start]
                spans.append((start - len(gap) + len(gap.rstrip("*_`[")), end))
        return spans


def _get_edit_order(edit: Edit) -> tuple[int, bool, int]:
    return edit.start, edit.start < edit.end, -edit.end


def _convert_span(start: int, end: int, sources: list[Span], targets: list[Span]) -> Span:
    if (index := bisect_right(sources, start, key=itemgetter(0)) - 1) >= 0:
        distance = start - sources[index][1]
        new_start = targets[index][0] if distance < 0 else targets[index][1] + distance
    else:
        new_start = start
    if (index := bisect_left(sources, end, key=itemgetter(0)) - 1) >= 0:
        new_end = targets[index][1] + max(end - sources[index][1], 0)
    else:
        new_end = end
    return new_start, max(new_start, new_end) if start < end else new_start
