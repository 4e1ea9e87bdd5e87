"""The text form of a table row: one sentence in which each cell follows its column heading."""

CELL_SEPARATOR = ", "


def format_heading(heading: str) -> str:
    """Return the text that precedes a cell in the column ``heading``."""
    return f"{heading.rstrip(':：')}: " if heading else ""


def get_row_terminator(last_cell: str) -> str:
    """Return the punctuation that ends a row. Models find more relations in a complete sentence."""
    return "" if last_cell.endswith(tuple(".!?。！？")) else "."


def format_row(cells: list[tuple[str, str]]) -> str:
    """Return the sentence of a row with these ``(heading, text)`` cells."""
    row = CELL_SEPARATOR.join(format_heading(heading) + text for heading, text in cells)
    return row + get_row_terminator(row)
