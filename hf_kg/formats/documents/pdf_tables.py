"""Detection of tables among the lines of a PDF page, from the horizontal extents of their text."""

import re
from typing import NamedTuple

from hf_kg.formats.documents.prose_tables import Cell, format_table, is_label

MIN_CELL_COUNT = 3
"""The minimum number of cells below the header. Fewer may be aligned by chance."""

_HEADING = re.compile(r"[^\W\d_](?:[^\W\d_]|[ /()%.&'-])+")


class Segment(NamedTuple):
    """A part of a line that wide gaps delimit, with its horizontal extent."""

    text: str
    left: float
    right: float


def read_table(lines: list[list[Segment]]) -> tuple[list[str], int]:
    """Return a paragraph for each row of the table at the start of ``lines``, and its number of lines, or 0.

    A table starts with a line of common nouns, and ends before the first line that does not fit its columns.
    """
    header = lines[0]
    rows = [[Cell([segment.text]) for segment in header]]
    if not _is_header(rows[0]):
        return [], 0
    line_count, last_column = 1, len(header)
    for segments in lines[1:]:
        columns = [_find_column(segment, header) for segment in segments]
        if not columns or -1 in columns or columns != sorted(set(columns)):
            break
        # A PDF stores the lines of a wrapped cell before the row's next cell.
        is_continuation = columns[0] >= last_column
        if not is_continuation and len(columns) < 2:
            break
        if not is_continuation:
            rows.append([Cell([]) for _ in header])
        for column, segment in zip(columns, segments, strict=True):
            cell = rows[-1][column]
            cell.paragraphs = [" ".join([*cell.paragraphs, segment.text])]
        line_count, last_column = line_count + 1, columns[-1]
    if sum(bool(cell.paragraphs) for row in rows[1:] for cell in row) < MIN_CELL_COUNT:
        return [], 0
    # A heading that recurs in its column is a value, in a table whose header was not recognized.
    if any(cell.text == heading.text for row in rows[1:] for cell, heading in zip(row, header, strict=True)):
        return [], 0
    # In a form, the labels are in the first column, and the first line is a label and its value.
    if any(row[0].text.endswith((":", "：")) for row in rows) or all(is_label(row[0]) for row in rows):
        return [], 0
    return format_table(rows), line_count


def _is_header(cells: list[Cell]) -> bool:
    """Return whether ``cells`` are two or more distinct headings that consist of common nouns."""
    is_heading = (_HEADING.fullmatch(cell.text) and is_label(cell) for cell in cells)
    return len({cell.text for cell in cells}) == len(cells) > 1 and all(is_heading)


def _find_column(segment: Segment, header: list[Segment]) -> int:
    """Return the index of the only heading that ``segment`` overlaps horizontally, or -1."""
    columns = [i for i, heading in enumerate(header) if heading.left < segment.right and segment.left < heading.right]
    return columns[0] if len(columns) == 1 else -1
