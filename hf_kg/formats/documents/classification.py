"""CSV, TSV and xlsx tables of texts, with at most one class per text. Other columns go into ``meta``."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, starmap
from pathlib import Path

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.raw import is_markdown, is_text
from hf_kg.formats.io.fields import parse_label
from hf_kg.formats.io.headers import Header, find_header, is_table
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.tables import write_rows
from hf_kg.formats.problems import Problem, ProblemHandler
from hf_kg.formats.splits import parse_split_name
from hf_kg.formats.validation.unread import check_unread_fields, contains_spans, identify_format

_LIST_MARKER = re.compile(r"\W*|.*[.):：、]")


def matches_file(source: Source) -> bool:
    header = _infer_header(source, is_table(source))
    return header is not None and not _may_be_prose(source, header)


def _may_be_prose(source: Source, header: Header) -> bool:
    """Return whether a text file without a header may be a timeline, a transcript or a list instead of a table."""
    if any(header.names) or not is_text(source) or parse_split_name(source.path.name):
        return False
    column = 1 - header.roles["text"]
    values = [cells[column].strip() for line, cells in source.sample_rows if line > header.line and len(cells) == 2]
    if "id" in header.roles:
        return not values[0].isdecimal() or int(values[0]) > 1
    if all(re.fullmatch(r"-?\d{1,2}", value) for value in values):
        return column == 0 and all(int(left) < int(right) for left, right in pairwise(values))
    return column == 0 or len(set(values)) == len(values)


def report_possible_table(source: Source) -> None:
    """Report a file that is read as prose although its shorter column has repeated values, as classes do."""
    if not is_markdown(source) and (header := _infer_header(source, is_table(source))) and "label" in header.roles:
        values = [cells[header.roles["label"]] for _, cells in source.sample_rows if len(cells) == 2]
        if len(set(values)) < len(values):
            message = f"the file is read as one document; if {values[0]!r:.40} is a class, pass --format classes"
            source.report_problem("doubt", message)


def _infer_header(source: Source, is_tabular: bool) -> Header | None:
    """Return the header. Without recognized names, the shorter of two columns is the class column."""
    if header := find_header(source, is_tabular):
        return header
    rows = [row for row in source.sample_rows if len(row[1]) == 2] if is_tabular else []
    if not rows or 2 * len(rows) < len(source.sample_rows):
        return None
    column_lengths = [sum(len(cells[column]) for _, cells in rows) for column in (0, 1)]
    column = column_lengths.index(min(column_lengths))
    first_cell, *values = (cells[column].strip() for _, cells in rows)
    # In a text file, a tab may also follow the bullet or number of a list item.
    is_prose = len(rows) < max(2, 0.8 * len(source.sample_rows)) or _LIST_MARKER.fullmatch(first_cell)
    if (source.suffix == ".txt" and is_prose) or column_lengths[column] > 30 * len(rows):
        return None
    if len(values) > 20 and len(set(values)) > len(values) / 2:
        roles = {"id": column, "text": 1 - column}
        return Header(rows[0][0] - 1, ["", ""], roles) if all(map(str.isdecimal, [first_cell, *values])) else None
    is_numeric = [value.lstrip("-").isdecimal() for value in (first_cell, *values)]
    first_length, *other_lengths = (max(map(len, cells)) for _, cells in rows)
    # A header is a name above numeric labels, or a row that is shorter than each of more than 20 data rows.
    is_name = bool(values) and all(is_numeric[1:]) and not is_numeric[0]
    has_header = first_cell not in values and (is_name or (len(values) > 20 and first_length < min(other_lengths)))
    return Header(rows[0][0] - (not has_header), ["", ""], {"label": column, "text": 1 - column})


def read(source: Source, is_detected: bool = False) -> Iterator[Document]:
    """Read the rows. With ``is_detected=True`` (format not declared), unsupported annotations raise an error."""
    if (header := _infer_header(source, is_tabular=True)) is None:
        raise InputError("has no column of texts", "Name the columns text and label.", location=source.path)
    if is_detected and "label" not in header.roles and (format_name := identify_format(dict.fromkeys(header.names))):
        hint = "Export JSON instead, or pass --format csv to read only the text."
        raise InputError(f"contains annotations in an unsupported format ({format_name})", hint, location=source.path)

    def parse_row(cells: list[str], context: RecordContext) -> Document:
        fields = header.get_fields(cells)
        text, document_id, label = (fields.pop(role, "").strip() for role in ("text", "id", "label"))
        meta = {key: cell for key, cell in fields.items() if cell}
        if contains_spans(label):
            meta["label"], label = label, ""
        check_unread_fields(meta, fields, context, "csv" if is_detected and not label else None)
        meta = header.get_metadata(cells) if source.keeps_all_columns and any(header.names) else meta
        return Document(text, id=document_id or None, classes=[parse_label(label)] if label else [], meta=meta)

    return source.iter_documents(header.iter_rows(source), parse_row)


def save(documents: Iterable[Document], path: Path, on_problem: ProblemHandler, delimiter: str = ",") -> None:
    def build_row(index: int, document: Document) -> list[str]:
        label, *other_labels = document.classes or [""]
        if other_labels:
            on_problem(Problem("class not written", document.location, f"a row has one class: {other_labels} dropped"))
        if document.text != document.text.strip() or not document.text:
            on_problem(Problem("spacing changed", document.location, "cells are stripped when they are read"))
        return [str(index if document.id is None else document.id), label, document.text]

    write_rows(chain([["id", "label", "text"]], starmap(build_row, enumerate(documents))), path, delimiter)
