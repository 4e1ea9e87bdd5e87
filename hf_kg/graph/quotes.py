"""Selection of the passage that is quoted as evidence. Its length is bounded regardless of punctuation."""

import re
from bisect import bisect_left, bisect_right

from hf_kg.graph.types import Evidence, Offsets, Role
from hf_kg.text import normalize_layout

MAX_CONTEXT_LENGTH = 300
"""The maximum number of characters quoted before the first mention, and after the second."""
MAX_GAP_LENGTH = 2000
"""The maximum number of characters between the two mentions that are quoted in full."""
ELLIPSIS = " … "

_LINE_AND_WORD_BREAKS = re.compile(r"\s*\n\s*"), re.compile(r"(?<=[，；、])|\s+")
_TABLE_DELIMITER_ROW = re.compile(r"[ |:-]*-[ |:-]*\r?")

Span = tuple[int, int]


class QuoteLocator:
    """Finds quote boundaries in ``text``. Sentence segmentation runs once, in the constructor."""

    def __init__(self, text: str) -> None:
        self._text, sentence_spans = text, normalize_layout(text).split_sentences() or [(0, len(text))]
        self._starts, self._ends = [start for start, _ in sentence_spans], [end for _, end in sentence_spans]

    def find_sentence(self, start: int, end: int) -> Span:
        """Return the untruncated bounds of the sentences that contain ``text[start:end]``."""
        sentence_start = min(start, self._starts[min(bisect_right(self._ends, start), len(self._ends) - 1)])
        return sentence_start, max(end, self._ends[max(bisect_left(self._starts, end) - 1, 0)])

    def find_bounds(self, start: int, end: int) -> Span:
        """Return the bounds of the sentences that contain ``text[start:end]``.

        Context beyond ``MAX_CONTEXT_LENGTH`` is truncated: at the line break nearest to the span, or else at the word
        or clause boundary farthest from it.
        """
        sentence_start, sentence_end = self.find_sentence(start, end)
        if max(start - sentence_start, sentence_end - end) > MAX_CONTEXT_LENGTH:
            return self._truncate_start(sentence_start, start), self._truncate_end(end, sentence_end)
        return sentence_start, sentence_end

    def _truncate_start(self, sentence_start: int, start: int) -> int:
        limit = max(sentence_start, start - MAX_CONTEXT_LENGTH)
        lines, words = self._find_breaks(limit, start)
        return lines[-1][1] if lines else words[0][1] if words and limit > sentence_start else limit

    def _truncate_end(self, end: int, sentence_end: int) -> int:
        limit = min(sentence_end, end + MAX_CONTEXT_LENGTH)
        lines, words = self._find_breaks(end, limit)
        return lines[0][0] if lines else words[-1][0] if words and limit < sentence_end else limit

    def _find_breaks(self, start: int, end: int) -> list[list[Span]]:
        """Return the spans of the line breaks and of the word breaks in ``text[start:end]``."""
        return [[match.span() for match in regex.finditer(self._text, start, end)] for regex in _LINE_AND_WORD_BREAKS]


def extract_quote(text: str, bounds: Span, head: Span, tail: Span) -> tuple[str, int, Offsets | None]:
    """Return the quote within ``bounds``, its offset, and the span of ``text`` that ``ELLIPSIS`` replaces, if any.

    The quote of a row of a Markdown table starts with the table's header row.
    """
    start, end = bounds
    gap_start, gap_end = min(head[1], tail[1]), max(head[0], tail[0])
    if gap_end - gap_start > MAX_GAP_LENGTH:
        gap_start, gap_end = gap_start + MAX_CONTEXT_LENGTH, gap_end - MAX_CONTEXT_LENGTH
    elif header := _find_table_header(text, start):
        (start, gap_start), gap_end = header, start
    else:
        return text[start:end], start, None
    return text[start:gap_start] + ELLIPSIS + text[gap_end:end], start, {"start": gap_start, "end": gap_end}


def _find_table_header(text: str, offset: int) -> Span | None:
    """Return the span of the column headings of the Markdown table whose body contains ``offset``."""
    line_end, is_header = text.find("\n", offset), False
    line_end = len(text) if line_end < 0 else line_end
    while line_end > 0 and "|" in (line := text[(line_start := text.rfind("\n", 0, line_end) + 1) : line_end]):
        if is_header:
            start = line_end - len(line.lstrip("| "))
            return start, start + len(line.strip("| \r")[:MAX_CONTEXT_LENGTH])
        line_end, is_header = line_start - 1, bool(_TABLE_DELIMITER_ROW.fullmatch(line))
    return None


def locate_in_quote(evidence: Evidence, role: Role) -> Span:
    """Return the offsets of a mention within ``evidence["quote"]``.

    Args:
        evidence: An item of an edge's ``evidence``.
        role: ``"head"`` or ``"tail"``.

    Returns:
        ``(start, end)``, where ``end`` is exclusive.
    """
    mention, quote_offset = evidence[role], evidence["quote_start"]
    if (omitted := evidence.get("omitted")) and mention["start"] >= omitted["end"]:
        quote_offset += omitted["end"] - omitted["start"] - len(ELLIPSIS)
    return mention["start"] - quote_offset, mention["end"] - quote_offset
