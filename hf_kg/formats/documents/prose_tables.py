"""Conversion of a table in a web page or a Word file to paragraphs, one for each row."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from hf_kg.text.lexicon import load_lexicon
from hf_kg.text.tables import format_row

MAX_CELL_LENGTH = 1000
"""A table with a longer cell arranges the page, and is not data."""

_WORD = re.compile(r"[^\W\d_]{2,}")
_CHINESE_HEADING = re.compile(r"[一-鿿]{0,7}[名称地期间位司校务别额量型类注容值者人目号系份业籍贯族龄历址格]")


@dataclass(eq=False)
class Cell:
    """A table cell. A merged cell is the same object at each of its positions."""

    paragraphs: list[str]
    is_heading: bool = False

    @property
    def text(self) -> str:
        """The paragraphs on one line."""
        parts = (" ".join(paragraph.split()).strip(", ") for paragraph in self.paragraphs)
        return ", ".join(filter(None, parts)).replace("., ", ". ")


def parse_span(value: str | None, default: int = 1) -> int:
    """Return the number of rows or columns that an attribute states, or ``default`` if it is not from 1 to 999."""
    return int(value) if value and re.fullmatch("[1-9][0-9]{0,2}", value) else default


def format_table(rows: list[list[Cell]], is_layout: bool = False) -> list[str]:
    """Return a paragraph for each row, in which each cell follows its column heading.

    Args:
        rows: The cells by row and column.
        is_layout: Whether the table only arranges its content, whose paragraphs are then returned as they are.
    """
    cells = dict.fromkeys(cell for row in rows for cell in row)
    if is_layout or any(len(cell.text) > MAX_CELL_LENGTH for cell in cells):
        return [paragraph for cell in cells for paragraph in cell.paragraphs]
    paragraphs, headings = [], list[str]()
    is_first_row, follows_header = True, False
    for row in rows:
        filled_cells = [cell for cell in dict.fromkeys(row) if cell.paragraphs]
        if len(filled_cells) < 2:
            paragraphs += [paragraph for cell in filled_cells for paragraph in cell.paragraphs]
            continue
        is_header = all(cell.is_heading for cell in filled_cells) or (is_first_row and _resembles_header(filled_cells))
        if not (is_header or headings) and len(filled_cells) == 2 and is_label(filled_cells[0]):
            # The rows of a form or an infobox describe one subject, so they share a paragraph.
            field = format_row([(filled_cells[0].text, filled_cells[1].text)])
            paragraphs.append(f"{paragraphs.pop()}\n{field}" if paragraphs else field)
        elif is_header:
            levels = zip_longest(headings if follows_header else [], (cell.text for cell in row), fillvalue="")
            headings = [" ".join(dict.fromkeys(filter(None, level))) for level in levels]
            paragraphs.append(format_row([("", cell.text) for cell in filled_cells]))
            follows_header = True
        else:
            heading_by_cell = dict(reversed(list(zip(row, headings, strict=False))))
            paragraphs.append(format_row([(heading_by_cell.get(cell, ""), cell.text) for cell in filled_cells]))
            follows_header = False
        is_first_row = False
    return paragraphs


def _resembles_header(cells: list[Cell]) -> bool:
    """Return whether an unmarked row is mostly labels. In a form, every second cell is a value instead."""
    return not any(cell.is_heading for cell in cells) and 2 * sum(map(is_label, cells)) > len(cells)


def is_label(cell: Cell) -> bool:
    """Return whether ``cell`` is marked as a heading, or consists of a few common nouns."""
    text = cell.text.rstrip(":：")
    words = _WORD.findall(text.lower())
    is_english = 0 < len(words) <= 5 and all(word in load_lexicon() for word in words) and not text.endswith(".")
    return cell.is_heading or is_english or bool(_CHINESE_HEADING.fullmatch(text))
