"""Reading and writing the rows of CSV, TSV and xlsx files."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

lazy from openpyxl import Workbook, load_workbook
lazy from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning, Location
from hf_kg.formats.io.number_formats import format_cell
from hf_kg.formats.io.text import MAX_BYTES, open_bytes, read_lines, read_sample, split_lines

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""

_DELIMITERS = "\t,;|"
_MAX_WORKBOOK_CELL_LENGTH = 32_767
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?[\r\n]')
# A spreadsheet evaluates a match as a formula. write_rows prefixes an apostrophe, and read_rows removes it.
_FORMULA = re.compile(r"'*(?:[=@\t\r\n＝＋－＠]|[-+](?![\d.]*$))")

# A cell may be a whole document, and exceed the default field size limit of 131,072 characters. That limit is module
# state, so it is raised in a private instance of the parser module, which leaves `csv` unchanged for other code.
_csv_spec: Any = find_spec("_csv")
_csv_parser = module_from_spec(_csv_spec)
_csv_spec.loader.exec_module(_csv_parser)
_csv_parser.field_size_limit(MAX_BYTES)


def is_workbook(path: StrPath) -> bool:
    """Return whether ``path`` has the suffix of an Excel workbook."""
    return Path(path).name.lower().removesuffix(".gz").endswith((".xlsx", ".xlsm"))


def read_rows(path: StrPath, *, encoding: str | None = None, delimiter: str | None = None) -> Iterator[Row]:
    """Yield each non-empty row, without its trailing empty cells. Cells are not stripped.

    Without ``delimiter``, a tab, comma, semicolon or vertical bar is detected from the text.
    """
    for line, cells in _read_workbook_rows(path) if is_workbook(path) else _read_text_rows(path, encoding, delimiter):
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield line, [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def write_rows(rows: Iterable[Sequence[str]], path: Path, delimiter: str = ",") -> None:
    """Write a delimited file or a workbook, with formulas escaped. ``read_rows`` restores the cells."""
    escaped_rows = ([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    if is_workbook(path):
        _write_workbook(escaped_rows, path)
        return
    # Excel decodes a CSV file as UTF-8 only if it has a byte order mark.
    with path.open("w", encoding="utf-8-sig" if delimiter == "," else "utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(escaped_rows)


def split_cells(line: str, delimiter: str) -> list[str]:
    """Split a single-line row. Spreadsheets quote cells and scripts do not, so invalid quoting is read as text."""
    if '"' in line:
        with suppress(_csv_parser.Error):
            return next(_csv_parser.reader([line], delimiter=delimiter, strict=True))
    return line.rstrip("\r\n").split(delimiter)


def _write_workbook(rows: Iterable[list[str]], path: Path) -> None:
    workbook = Workbook()
    for line, row in enumerate(rows, 1):
        if any(len(cell) > _MAX_WORKBOOK_CELL_LENGTH or ILLEGAL_CHARACTERS_RE.search(cell) for cell in row):
            message = f"row {line} has a control character, or a cell of over {_MAX_WORKBOOK_CELL_LENGTH:,} characters"
            raise InputError(message, "A workbook cannot store it: write a .csv file.")
        workbook.active.append(row)
    workbook.save(path)


def _read_text_rows(path: StrPath, encoding: str | None, delimiter: str | None) -> Iterator[Row]:
    sample = read_sample(path, encoding)
    declaration = _DELIMITER_DECLARATION.match(sample)
    if not delimiter:
        delimiter = declaration[1] if declaration else max(_DELIMITERS, key=lambda item: _score_delimiter(sample, item))
    line = first_line = 2 if declaration else 1
    lines = islice(read_lines(path, encoding), first_line - 1, None)
    if delimiter == "\t" and _has_single_line_rows(sample):
        yield from enumerate((split_cells(text, delimiter) for text in lines), first_line)
        return
    reader = _csv_parser.reader(lines, delimiter=delimiter, skipinitialspace=delimiter in ",;", strict=True)
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + first_line
    except _csv_parser.Error as error:
        hint = "Put the cell in double quotes, and double each quote inside it."
        raise InputError(f"the quoting is invalid ({error})", hint, location=Location(str(path), line)) from None


def _score_delimiter(sample: str, delimiter: str) -> float:
    """Return the fraction of the first rows that have the modal cell count. Tabs get a bonus, as prose has none."""
    reader = _csv_parser.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [row for row in islice(reader, 200) if row]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) / max(len(rows), 1) * (1.5 if delimiter == "\t" else 1)


def _has_single_line_rows(sample: str) -> bool:
    tab_counts = (line.count("\t") for line in split_lines(sample) if line.strip())
    return '"' not in sample or len(set(dropwhile(lambda count: count == 0, tab_counts))) <= 1


def _read_workbook_rows(path: StrPath) -> Iterator[Row]:
    """Yield the rows of the sheet with the largest row count."""
    with open_bytes(path) as file:
        try:
            sheets = {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = ([format_cell(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows())
                sheets[sheet.title] = [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)]
        except Exception as error:  # A corrupt workbook raises errors from zipfile, XML parsers and others.
            raise InputError(f"is not a readable workbook ({error})", "Save it as .xlsx.", location=path) from None
    largest = max(sheets, key=lambda title: len(sheets[title]))
    if skipped := [title for title, rows in sheets.items() if rows and title != largest]:
        warnings.warn(f"{path}: read the sheet {largest}, and not {', '.join(skipped)}", InputWarning, stacklevel=2)
    yield from sheets[largest]
