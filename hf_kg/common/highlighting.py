"""Highlighting labelled spans of a text in HTML. All text is escaped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import Protocol
from zlib import crc32

MAX_CHARACTERS, MAX_ROWS = 20_000, 200
_MARK_STYLE = "background:hsl({hue} 80% 55% / .3);color:inherit;border-radius:.25em;padding:.1em 0"
_LABEL_STYLE = "font-size:.7em;font-weight:600;margin:0 .4em"


class LabelledSpan(Protocol):
    start: int
    end: int
    label: str
    classes: list[str]


def iter_text_segments[Span: LabelledSpan](
    text: str, spans: Sequence[Span]
) -> Iterator[tuple[str, Span | None, list[Span]]]:
    """Split ``text`` at the boundaries of ``spans``, which may nest or cross.

    Yields:
        Each segment, the shortest span that covers it, and the spans that end at the segment's end.
    """
    spans_by_start = defaultdict(list)
    for span in spans:
        spans_by_start[span.start].append(span)
    open_spans: list[Span] = []
    for start, end in pairwise(sorted({0, len(text), *spans_by_start, *(span.end for span in spans)})):
        open_spans = [span for span in open_spans if span.end > start] + spans_by_start[start]
        innermost = min(open_spans, key=lambda span: span.end - span.start, default=None)
        yield text[start:end], innermost, [span for span in open_spans if span.end == end]


def render_highlighted_text(text: str, spans: Iterable[LabelledSpan]) -> str:
    """Return the first ``MAX_CHARACTERS`` of ``text``, with each span highlighted and followed by its label."""
    visible_text, parts = text[:MAX_CHARACTERS], []
    visible_spans = [span for span in spans if 0 <= span.start < span.end <= len(visible_text)]
    for segment, innermost, closed_spans in iter_text_segments(visible_text, visible_spans):
        labels = (escape(" · ".join([span.label, *span.classes])) for span in closed_spans)
        content = escape(segment) + "".join(f'<small style="{_LABEL_STYLE}">{label}</small>' for label in labels)
        if innermost:
            style = _MARK_STYLE.format(hue=crc32(innermost.label.encode()) % 360)
            content = f'<mark style="{style}">{content}</mark>'
        parts.append(content)
    remainder = _render_remainder(len(text) - MAX_CHARACTERS, "characters")
    return f'<div style="white-space:pre-wrap;line-height:1.9">{"".join(parts)}</div>{remainder}'


def render_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table of the first ``MAX_ROWS`` of ``rows``, or an empty string if there are none."""

    def render_row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    content = render_row("th", header) + "".join(render_row("td", row) for row in rows[:MAX_ROWS])
    return f"<table>{content}</table>{_render_remainder(len(rows) - MAX_ROWS, 'rows')}" if rows else ""


def _render_remainder(count: int, noun: str) -> str:
    return f"<p><em>… and {count:,} more {noun}</em></p>" if count > 0 else ""
