"""PDF files: the text layer without running headers, footers and page numbers, and the offset of each page."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import inf, pi
from statistics import median, mode
from typing import Any, NamedTuple

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.pdf_tables import Segment, read_table
from hf_kg.formats.documents.raw import build_file_document, import_dependency
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.text import open_bytes

MAX_MARGIN_LINE_COUNT = 4
"""The maximum number of lines in a running header, and in a footer."""
MARGIN_FRACTION = 0.2
"""Running text is within this fraction of the page's height from its upper or lower edge."""
MIN_MARGIN_GAP = 1.6
"""The minimum distance between the baselines of running text and of the body, in font sizes."""
MIN_PARAGRAPH_GAP = 1.35
"""The minimum distance between the baselines of two paragraphs, relative to that of the adjacent lines."""
MAX_FONT_SIZE_RATIO = 1.15
"""Lines whose font sizes differ by more, such as a heading and its text, are in different paragraphs."""
MIN_CELL_GAP = 0.8
"""The minimum distance between the text of two table cells, in font sizes."""

# PDFium joins a line that ends in a hyphen with the next, and replaces the hyphen with U+FFFE or U+0002.
_LINE = re.compile("[^\r\n\ufffe\x02]+[\ufffe\x02]?")
_WORD = re.compile(r"\S+")
_HYPHENS = str.maketrans("\ufffe\x02", "--")
_NUMBER = re.compile(r"\d{1,5}")
_PAGE_NUMBER = re.compile(
    r"[-–—\s]*(?:page|第)?\s*(?:\d{1,3}|(?-i:[ivx]{1,6}))\s*页?\s*(?:(?:of|/|[，,]?\s*共)\s*\d+\s*页?)?[-–—\s]*",
    re.IGNORECASE,
)


class _Line(NamedTuple):
    """A line of text. With the page turned so that it is upright, ``baseline`` is its distance from the lower edge."""

    text: str
    baseline: float
    font_size: float
    is_in_margin: bool
    quarter_turns: int
    segments: list[Segment]


def matches_file(source: Source) -> bool:
    return source.magic_bytes.startswith(b"%PDF-") or source.suffix == ".pdf"


def read(source: Source) -> Iterator[Document]:
    """Yield the PDF as one document. Pages are joined with one newline, since a sentence may span two pages."""
    pdfium = import_dependency("pypdfium2", source)
    try:
        with open_bytes(source.path) as file, pdfium.PdfDocument(file.read()) as pdf:
            pages = [list(_iter_lines(page, pdfium.raw)) for page in pdf]
    except pdfium.PdfiumError as error:
        raise InputError(f"is not a readable PDF ({error})", "Remove any password.", location=source.path) from None
    blank_pages = [str(number) for number, lines in enumerate(pages, 1) if not lines]
    if len(blank_pages) == len(pages):
        raise InputError("has no text layer, and may be image-only", "Run OCR on it first.", location=source.path)
    if blank_pages:
        source.report_problem("page without text", f"page {', '.join(blank_pages)} has no text layer, and may need OCR")
    texts = [_join_lines(_move_footnotes(lines)) for lines in _remove_running_text(pages)]
    page_starts = list(accumulate(map(len, texts[:-1]), initial=0))
    text = "".join(texts).rstrip("\n")
    yield build_file_document(text, source, {"page_starts": [min(start, len(text)) for start in page_starts]})


def _iter_lines(page: Any, api: Any) -> Iterator[_Line]:
    """Yield the non-blank lines of ``page`` in reading order. ``api`` is PDFium's C interface."""
    text_page, page_box = page.get_textpage(), page.get_bbox()
    text = text_page.get_text_range()
    for match in _LINE.finditer(text):
        if not (line := match[0].translate(_HYPHENS).strip()):
            continue
        # The median is not affected by a bullet, a drop cap or a superscript. PDFium counts in UTF-16 units.
        line_start = len(text[: match.start()].encode("utf-16-le")) // 2
        offsets = [offset for offset, character in enumerate(match[0]) if not character.isspace()]
        samples = offsets[:: len(offsets) // 5 + 1]
        indices = [api.FPDFText_GetCharIndexFromTextIndex(text_page, line_start + offset) for offset in samples]
        indices = [index for index in indices if index >= 0] or [0]
        turns = round(api.FPDFText_GetCharAngle(text_page, indices[0]) / (pi / 2)) % 4
        extents = [_get_vertical_extent(text_page.get_charbox(index, loose=True), turns) for index in indices]
        baseline, font_size = median(low for low, _ in extents), median(high - low for low, high in extents)
        bottom, top = _get_vertical_extent(page_box, turns)
        is_in_margin = min(baseline - bottom, top - baseline) < MARGIN_FRACTION * (top - bottom)
        segments = _split_segments(match[0].translate(_HYPHENS), line_start, font_size, turns, text_page, api)
        yield _Line(line, baseline - bottom, font_size, is_in_margin, turns, segments)
    page.close()


def _split_segments(line: str, offset: int, font_size: float, turns: int, text_page: Any, api: Any) -> list[Segment]:
    """Split ``line``, which starts at ``offset`` in the page's text, at each gap of at least ``MIN_CELL_GAP``."""
    segments: list[Segment] = []
    for word in _WORD.finditer(line):
        indices = [
            api.FPDFText_GetCharIndexFromTextIndex(text_page, offset + i) for i in (word.start(), word.end() - 1)
        ]
        if min(indices) < 0:
            return []
        # One more quarter turn makes the horizontal extent vertical.
        (left, _), (_, right) = (
            _get_vertical_extent(text_page.get_charbox(i, loose=True), (turns + 1) % 4) for i in indices
        )
        if segments and left - segments[-1].right < MIN_CELL_GAP * font_size:
            segments[-1] = Segment(f"{segments[-1].text} {word[0]}", segments[-1].left, right)
        else:
            segments.append(Segment(word[0], left, right))
    return segments


def _get_vertical_extent(box: tuple[float, float, float, float], quarter_turns: int) -> tuple[float, float]:
    """Return the lower and upper coordinates of ``box``, as seen from text that is rotated clockwise."""
    left, bottom, right, top = box
    return [(bottom, top), (left, right), (-top, -bottom), (-right, -left)][quarter_turns]


def _split_by_direction(lines: list[_Line]) -> tuple[list[_Line], list[_Line]]:
    """Return the lines in the page's main direction, and the others, such as a stamp along its edge."""
    turns = mode([line.quarter_turns for line in lines] or [0])
    main_lines = [line for line in lines if line.quarter_turns == turns]
    return main_lines, [line for line in lines if line.quarter_turns != turns]


def _remove_running_text(pages: list[list[_Line]]) -> list[list[_Line]]:
    """Remove page numbers, and outermost lines that recur at the same height and are set apart from the body."""
    page_counts = Counter(
        signature
        for page_index, lines in enumerate(pages)
        for signature in {signature for line in lines for signature in _list_signatures(line, page_index)}
    )

    def find_running_lines(lines: list[_Line], page_index: int) -> list[_Line]:
        """Return the running text at the start of ``lines``, which are sorted from one edge of the page."""
        count = 0
        for index, (line, inner_line) in enumerate(pairwise(lines[: MAX_MARGIN_LINE_COUNT + 1])):
            is_recurring = any(page_counts[signature] > 1 for signature in _list_signatures(line, page_index))
            if not (is_recurring or (line.is_in_margin and _PAGE_NUMBER.fullmatch(line.text))):
                break
            if abs(line.baseline - inner_line.baseline) > MIN_MARGIN_GAP * line.font_size:
                count = index + 1
        return lines[:count]

    bodies = []
    for page_index, lines in enumerate(pages):
        ascending = sorted(_split_by_direction(lines)[0], key=lambda line: line.baseline)
        running_lines = find_running_lines(ascending, page_index) + find_running_lines(ascending[::-1], page_index)
        bodies.append([line for line in lines if line not in running_lines])
    return bodies


def _list_signatures(line: _Line, page_index: int) -> list[tuple[object, ...]]:
    """Return the keys that ``line`` shares with its repetitions, in which one number may advance with the page."""
    if not line.is_in_margin:
        return []
    text, height = "".join(line.text.split()), round(line.baseline)
    numbered = [(text[: n.start()], int(n[0]) - page_index, text[n.end() :]) for n in _NUMBER.finditer(text)]
    return [(height, key) for key in (text, *numbered)]


def _move_footnotes(lines: list[_Line]) -> list[_Line]:
    """Move footnotes and rotated lines before the page's last sentence, which may continue on the next page."""
    lines, rotated_lines = _split_by_direction(lines)
    body_size = median(line.font_size for line in lines[: len(lines) // 2 + 1]) if lines else 0
    body_end = len(lines)
    while body_end and MAX_FONT_SIZE_RATIO * lines[body_end - 1].font_size < body_size:
        body_end -= 1
    sentence_ends = (index + 1 for index in range(body_end) if lines[index].text.endswith(tuple(".!?。！？")))
    split_index = max(sentence_ends, default=body_end)
    return lines[:split_index] + lines[body_end:] + rotated_lines + lines[split_index:body_end]


def _join_lines(lines: list[_Line]) -> str:
    """Return the text of a page, with a newline after each line, and a blank line after a paragraph or a row."""
    gaps = [line.baseline - next_line.baseline for line, next_line in pairwise(lines)]
    parts = [f"{line.text}\n" for line in lines]
    for index, (line, next_line) in enumerate(pairwise(lines)):
        smaller, larger = sorted((line.font_size, next_line.font_size))
        # A gap below the font size is within a line, or leads to another column.
        line_spacing = min((gap for gap in gaps[max(index - 1, 0) : index + 2] if gap > 0.8 * smaller), default=inf)
        is_set_apart = gaps[index] > MIN_PARAGRAPH_GAP * line_spacing or larger > MAX_FONT_SIZE_RATIO * smaller
        if (is_set_apart and not next_line.text[0].islower()) or line.quarter_turns != next_line.quarter_turns:
            parts[index] += "\n"
    index, segments = 0, [line.segments for line in lines]
    while index < len(lines):
        rows, line_count = read_table(segments[index:])
        if rows:
            separator = "\n" if index and not parts[index - 1].endswith("\n\n") else ""
            parts[index : index + line_count] = [*[""] * (line_count - 1), separator + "\n\n".join([*rows, ""])]
        index += line_count or 1
    return "".join(parts)
