"""Edits that reduce Markdown to its visible text.

markdown-it decides what is markup. Its tokens have line numbers but no offsets, so each is then found in the source.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

lazy from markdown_it import MarkdownIt
lazy from markdown_it.token import Token

from hf_kg.text.emphasis import DELIMITER_RUN, find_emphasis_edits
from hf_kg.text.offsets import Edit
from hf_kg.text.tables import CELL_SEPARATOR, format_heading, get_row_terminator

_FRONT_MATTER = re.compile(r"---\n\w[\w-]*:.*?\n(?:---|\.\.\.)(?:\n|\Z)", re.DOTALL)
_MARKUP_HINT = re.compile(r"[*`]|\b_|\][(\[:\]]|\[\^|~~|^ *(?:#+ |>|[-+] |[-=|: ]{3,}$)", re.MULTILINE)
_LINK_TARGET = re.compile(r"\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])?")
_PIPE_ESCAPE = re.compile(r"\\(?=\|)")
_QUOTE_PREFIX = re.compile(r"(?: *>)+ ?")
_FOOTNOTE_OR_WIKI_LINK = re.compile(
    r"\[\^(?!\w-\w)[\w-]+\](?:: )?|(?<![A-Za-z0-9])\[\[(?:[^\[\]|\n]*\|)?([^\W\d][^\[\]|\n]*)\]\](?!\()"
)
# Text that CommonMark would parse as markup. The `markup` group consumes real fences and code spans.
_LITERAL_TEXT = re.compile(
    r"""(?P<markup>^[ >]*```.*|(?<![A-Za-z0-9`])`(?![\s`])[^`]{1,300}(?<!\s)`(?![A-Za-z0-9`]))
    | `+                                                    # TeX quotes: ``Kate''
    | \[\^                                                  # footnotes, which resemble link definitions
    | ^\ *\[(?=[^\]\n]*\]:(?!\s*<?(?:\#|[!-~]*(?:/|\.[a-z]))))  # no link definition: [Anna]: Hello.
    | (?<!\])(?:\[\d+\])+(?![(:])                           # citations: [1][2]
    | \](?=\((?![a-z]{3,}\))[^()/.\#:_-]+\))                # no link target: [Co(NH3)6](NO3)3
    | ^>(?=[\d=])                                           # comparisons: >50%
    | (?:\b[A-Z]:\\|\\\\(?=\w))[\w.$\\-]*                   # Windows paths
    """,
    re.MULTILINE | re.VERBOSE,
)


def find_markdown_edits(text: str) -> list[Edit]:
    """Delete markup, link targets, images and front matter, and repeat a table's headings in each row."""
    if not _MARKUP_HINT.search(text):
        return []
    start = front_matter.end() if (front_matter := _FRONT_MATTER.match(text)) else 0
    source = _LITERAL_TEXT.sub(_mask_literal_text, text[start:]).replace("\0", "x")
    edits = [*_MarkupLocator(source, text[start:]).find_edits()]
    for match in _FOOTNOTE_OR_WIKI_LINK.finditer(text[start:]):
        label_start, label_end = match.span(1) if match[1] else (match.end(), match.end())
        edits += [Edit(match.start(), label_start), Edit(label_end, match.end())]
    return [Edit(0, start), *(Edit(start + first, start + stop, replacement) for first, stop, replacement in edits)]


def _mask_literal_text(match: re.Match[str]) -> str:
    return match["markup"] or "x" * len(match[0])


@cache
def _get_parser() -> MarkdownIt:
    # Indented text is usually prose. HTML and its character references are handled by `find_html_edits`.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.disable(["code", "entity", "autolink", "emphasis", "text_join"])


class _MarkupLocator:
    """Finds the tokens of ``source`` from left to right. ``source`` is ``text`` with its literal text masked."""

    def __init__(self, source: str, text: str) -> None:
        self._source, self._text, self._cursor = source, text, 0
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
        self._headings: list[str] = []

    def find_edits(self) -> Iterator[Edit]:
        environment: dict[str, Any] = {}
        tokens = iter(_get_parser().parse(self._source, environment))
        for reference in environment.get("references", {}).values():
            yield Edit(*self._get_line_span(*reference["map"]))
        for token in tokens:
            if token.map is None:
                continue
            start, end = self._get_line_span(*token.map)
            self._cursor = max(self._cursor, start)
            match token.type:
                case "inline":
                    yield from self._find_inline_edits(token, end)
                case "heading_open":
                    yield from self._find_heading_edits(next(tokens), end)
                case "tr_open":
                    yield from self._find_row_edits(tokens, start, end)
                case "table_open":
                    self._headings = []
                    yield Edit(*self._get_line_span(token.map[0] + 1, token.map[0] + 2))
                case "list_item_open" if token.markup in "*+" and (span := self._find(token.markup, end)):
                    yield Edit(*span, "-")
                case "blockquote_open":
                    prefixes = (_QUOTE_PREFIX.match(self._source, self._line_starts[i]) for i in range(*token.map))
                    yield from (Edit(*prefix.span()) for prefix in prefixes if prefix)
                case "fence":
                    fences = re.compile(rf"{token.markup}.*").finditer(self._source, start, end)
                    yield from (Edit(*fence.span()) for fence in fences)
                case "hr":
                    yield Edit(start, end)

    def _find_heading_edits(self, inline: Token, end: int) -> Iterator[Edit]:
        start = self._cursor
        if content := self._find(inline.content, end):
            self._cursor = content[0]
            yield from self._find_inline_edits(inline, end)
            yield from (Edit(start, content[0]), Edit(content[1], end), Edit(end, end, "\n"))

    def _find_row_edits(self, tokens: Iterator[Token], start: int, end: int) -> Iterator[Edit]:
        """Consume the tokens of one table row. The first row of a table sets the headings."""
        is_header, cursor, column = not self._headings, start, -1
        while (token := next(tokens)).type != "tr_close":
            if token.type != "inline":
                continue
            column += 1
            if is_header:
                children = token.children or ()
                self._headings.append("".join(part.content for part in children if part.type != "image").strip("*_"))
            if token.content and (cell := self._find(token.content.replace("|", r"\|"), end)):
                yield Edit(cursor, cursor, CELL_SEPARATOR if cursor > start else "")
                yield Edit(cursor, cell[0])
                yield Edit(cell[0], cell[0], "" if is_header else format_heading(self._headings[column]))
                yield from (Edit(*escape.span()) for escape in _PIPE_ESCAPE.finditer(self._source, *cell))
                self._cursor = cell[0]
                yield from self._find_inline_edits(token, cell[1])
                self._cursor = cursor = cell[1]
        yield Edit(cursor, cursor, get_row_terminator(self._source[start:cursor]) if cursor > start else "")
        yield from (Edit(cursor, end), Edit(end, end, "\n"))

    def _find_inline_edits(self, inline: Token, end: int) -> Iterator[Edit]:
        delimiter_runs: list[re.Match[str]] = []
        for token in inline.children or ():
            span = None
            match token.type:
                case "text" if content := self._find(token.content, end):
                    delimiter_runs += DELIMITER_RUN.finditer(self._text, *content)
                case "text_special" if escape := self._find(token.markup, end):
                    span = escape[0], escape[1] - len(token.content)
                case "code_inline" if opening := self._find(token.markup, end):
                    yield Edit(*opening)
                    span = self._find(token.markup, end)
                case "link_open":
                    span = self._find("[", end)
                case "link_close":
                    span = self._find_link_target(end)
                case "image" if (opening := self._find(f"![{token.content}", end)) and self._find_link_target(end):
                    span = opening[0], self._cursor
                case _ if token.markup:
                    span = self._find(token.markup, end)
            if span:
                yield Edit(*span)
        yield from find_emphasis_edits(delimiter_runs)

    def _find(self, string: str, end: int) -> tuple[int, int] | None:
        """Return the span of the next occurrence of ``string`` before ``end``, and advance the cursor past it."""
        if (start := self._source.find(string, self._cursor, end)) < 0:
            return None
        self._cursor = start + len(string)
        return start, self._cursor

    def _find_link_target(self, end: int) -> tuple[int, int] | None:
        target = _LINK_TARGET.search(self._source, self._cursor, end)
        return self._find(target[0], end) if target else None

    def _get_line_span(self, first_line: int, stop_line: int) -> tuple[int, int]:
        """Return the span of these lines, without the last terminator."""
        return self._line_starts[first_line], self._line_starts[stop_line] - 1
