"""Triples in CSV, TSV and xlsx tables, with detection of their columns, titles and headers."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from statistics import mode
from sys import intern

lazy import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import csv

from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.io.headers import get_named_cells, normalize_column_name
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.tables import Row, is_workbook, read_rows, write_rows
from hf_kg.formats.io.text import read_text

TripleTuple = tuple[str, str, str]

ROLES = ("head", "relation", "tail")
# The column names of each role, in order of priority.
_ROLE_HEADINGS = (
    "head headentity headname subject subj sub source src from start entity1 ent1 e1 node1 headid h s entity "
    "头实体 头 主语 主体 实体1 起点 源节点 人物1 实体",
    "relation relationship relationtype relationname predicate pred rel property edge edgetype link type label "
    "relationid r p attribute 关系 关系类型 关系名称 谓语 谓词 属性",
    "tail tailentity tailname object obj target dst destination to end entity2 ent2 e2 node2 tailid t o value "
    "尾实体 尾 宾语 客体 实体2 终点 目标节点 人物2 属性值 值",
)
_TEXT_HEADINGS = {"text", "texta", "sentence", "content", "review", "文本", "句子", "内容"}
# These headings are rarely relation names, so one identifies a header even if the entity headings are unrecognized.
_RELATION_HEADINGS = {"relation", "relationship", "relationtype", "predicate", "关系", "关系类型", "谓词"}
_SCORE = re.compile(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")
_TAG = re.compile(r"O|[BIMELSU][-_].+|.+-[BIMELSU]")
_PROSE = re.compile(r"[。！？，]|(?:^|\s)[a-z]{4,}[.!?]$|(?: \S+){4}[.!?]$|(?: \S+){12}|</?e[12]>")
_NEEDS_QUOTING = re.compile(r"[\t\r\n]")
_COLUMNS_HINT = "Declare the role of each column, as in --columns head,tail,relation, with _ for a column to skip."
_SAMPLE_ROW_COUNT = 200
_MAX_TITLE_ROWS = 10


@dataclass
class Layout:
    """Rows from ``first_line`` on have ``width`` cells, with head, relation and tail at ``indices``."""

    first_line: int
    width: int
    indices: Sequence[int]
    header: list[str] | None = None


def find_column_indices(cells: Sequence[str]) -> list[int] | None:
    """Return the indices of head, relation and tail among these column names, or None unless all three are named."""
    names = list(map(normalize_column_name, cells))
    indices = [next((names.index(name) for name in role.split() if name in names), -1) for role in _ROLE_HEADINGS]
    return None if -1 in indices else indices


def parse_column_names(columns: str | Sequence[str] | None) -> list[str]:
    """Split a value of ``--columns``, such as ``head,tail,relation`` or ``htr``."""
    if not isinstance(columns, str):
        return list(columns or ())
    names = [name.strip() for name in re.split("[,，]", columns)]
    return names if len(names) > 1 else list(columns) if len(columns) == 3 else columns.split()


def is_triple_header(cells: Sequence[str]) -> bool:
    """Return whether these column names have the three roles, and no text column, which indicates documents."""
    return find_column_indices(cells) is not None and not _has_text_heading(cells)


def _has_text_heading(cells: Sequence[str]) -> bool:
    return not _TEXT_HEADINGS.isdisjoint(map(normalize_column_name, cells))


def find_header(rows: list[Row], columns: list[str], path: str | Path) -> Layout | None:
    """Return the layout of the first header row. ``columns`` has each column's role, or three names in the header."""
    declared_indices, expected_names = find_column_indices(columns), list(map(normalize_column_name, columns))
    for line, cells in rows:
        names = list(map(normalize_column_name, cells))
        if len(columns) == 3 and not declared_indices and set(names).issuperset(expected_names):
            return Layout(line + 1, len(cells), list(map(names.index, expected_names)), cells)
        if (declared_indices or not columns) and (indices := find_column_indices(cells)):
            if declared_indices not in (None, indices):
                raise InputError("the header and --columns disagree", "Remove --columns.", location=path)
            return Layout(line + 1, len(cells), indices, cells)
    if columns and not declared_indices:
        hint = f"{_COLUMNS_HINT} Or pass the header's names for head, relation and tail."
        raise InputError(f"the columns {','.join(columns)} are not in a header", hint, location=path)
    return None


def _detect_layout(sample: list[Row], columns: list[str], path: Path) -> Layout:
    rows = [(line, cells) for line, cells in sample if len(cells) >= 3]
    if not rows:
        hint = "A row is a head, a relation and a tail, separated by tabs or commas."
        raise InputError("contains no triples: no row has three columns", hint, location=path)
    width = mode(len(cells) for _, cells in rows)
    full_rows = [(line, cells) for line, cells in rows if len(cells) >= width]
    first_line, first_cells = full_rows[0]
    if layout := find_header([(line, cells) for line, cells in rows if line <= first_line], columns, path):
        return layout
    if declared_indices := find_column_indices(columns):
        return Layout(rows[0][0], len(columns), declared_indices)
    used_columns = [index for index in range(width) if any(cells[index].strip() for _, cells in full_rows)]
    indices = _find_relation_heading(first_cells, used_columns)
    if indices and all(cells[indices[1]] != first_cells[indices[1]] for _, cells in full_rows[1:]):
        return Layout(first_line + 1, width, indices, first_cells)
    if len(used_columns) == 4 and _contains_scores([cells[used_columns[3]] for _, cells in full_rows]):
        message = f"column {used_columns.pop() + 1} contains scores, which are ignored; every row is a true triple"
        warnings.warn(f"{path}: {message}", InputWarning, stacklevel=3)
    if len(used_columns) != 3:
        message = f"has {len(used_columns)} columns, and no header that names head, relation and tail"
        raise InputError(message, _COLUMNS_HINT, location=path)
    return Layout(rows[0][0], width, used_columns)


def _find_relation_heading(cells: Sequence[str], used_columns: Sequence[int]) -> list[int] | None:
    """Return the indices of head, relation and tail if one of three cells is a heading for the relation."""
    names = list(map(normalize_column_name, cells))
    relation = next((index for index in used_columns[1:] if names[index] in _RELATION_HEADINGS), None)
    if len(used_columns) != 3 or relation is None:
        return None
    head, tail = (index for index in used_columns if index != relation)
    return [tail, relation, head] if names[head].endswith("2") and names[tail].endswith("1") else [head, relation, tail]


def _contains_scores(cells: list[str]) -> bool:
    """Return whether all cells are numbers and some are fractional. Integers may be years or truth labels."""
    return all(_SCORE.fullmatch(cell.strip()) for cell in cells) and any(float(cell) % 1 for cell in cells)


def read(source: Source, columns: list[str]) -> Iterable[TripleTuple]:
    """Return the triples of a table, and warn of unread columns and of an uncertain layout."""
    sample, rows = _open_rows(source.path, source.encoding)
    layout = _detect_layout(sample, columns, source.path)
    if layout.header is None:
        _warn_about_layout(sample, layout, source.path, bool(columns))
    elif unread := [name for index, name in enumerate(layout.header) if index not in layout.indices and name.strip()]:
        warnings.warn(f"{source.path}: these columns are not read: {', '.join(unread)}", InputWarning, stacklevel=2)
    return _read_columnar(source, sample, layout) or (triple for _, _, triple in _parse_rows(source, rows, layout))


def read_with_fields(source: Source, columns: list[str]) -> Iterator[tuple[int, TripleTuple, dict[str, str]]]:
    """Yield the line number and the triple of each row, and its other cells by column name."""
    sample, rows = _open_rows(source.path, source.encoding)
    layout = _detect_layout(sample, columns, source.path)
    if layout.header is None:
        _warn_about_layout(sample, layout, source.path, bool(columns))
    for line, cells, triple in _parse_rows(source, rows, layout):
        yield line, triple, get_named_cells(layout.header or [], cells, layout.indices)


def contains_triples(source: Source) -> bool:
    """Return whether the first rows are triples, rather than tagged tokens, entity pairs, labelled texts or prose."""
    sample, _ = _open_rows(source.path, source.encoding)
    layout = _detect_layout(sample, [], source.path)
    if layout.header:
        return not _has_text_heading(layout.header)
    data_rows = [cells for line, cells in sample if line >= layout.first_line]
    if _has_text_heading(data_rows[0]):
        return False
    rows = [[cells[index].strip() for index in layout.indices] for cells in data_rows if len(cells) == layout.width]
    tag_count = max(sum(bool(_TAG.fullmatch(row[index])) for row in rows) for index in (1, 2))
    prose_count = sum(any(map(_PROSE.search, row)) for row in rows)
    pair_count = sum(head in text and tail in text for head, tail, text in rows)
    is_regular = len(rows) >= 0.6 * (len(sample) - _count_title_rows(sample))
    return is_regular and 2 * max(tag_count, prose_count, pair_count) <= len(rows)


def write(triples: Sequence[TripleTuple], path: Path, format: str) -> None:
    """Write ``csv`` with a header, or ``tsv``. A TSV file gets a header only if reading it requires one."""
    warn_about_padded_names(triples, format)
    needs_header = format == "csv" or not triples or any(map(_NEEDS_QUOTING.search, set(chain.from_iterable(triples))))
    needs_header = needs_header or bool(find_column_indices(triples[0]) or _find_relation_heading(triples[0], range(3)))
    write_rows(chain([ROLES] if needs_header else [], triples), path, "," if format == "csv" else "\t")


def warn_about_padded_names(triples: Iterable[TripleTuple], format: str) -> None:
    """Warn of names that are empty or have surrounding whitespace, which the reader of ``format`` strips."""
    if names := sorted(name for name in set(chain.from_iterable(triples)) if not name or name != name.strip()):
        message = f"{format} cannot preserve the whitespace around {len(names)} names, such as {names[0]!r:.60}"
        warnings.warn(f"{message}; turtle can", InputWarning, stacklevel=4)


def _open_rows(path: Path, encoding: str | None) -> tuple[list[Row], Iterator[Row]]:
    """Return the first rows, and an iterator over all rows. Without another delimiter, whitespace separates cells."""
    rows = read_rows(path, encoding=encoding)
    sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    if sample and 2 * sum(len(cells) == 1 for _, cells in sample) > len(sample) + _count_title_rows(sample):
        rows = ((line, "\t".join(cells).split()) for line, cells in read_rows(path, encoding=encoding, delimiter="\t"))
        sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    return sample, chain(sample, rows)


def _count_title_rows(sample: list[Row]) -> int:
    return next((index for index, (_, cells) in enumerate(sample[:_MAX_TITLE_ROWS]) if len(cells) >= 3), 0)


def _warn_about_layout(sample: list[Row], layout: Layout, path: Path, has_declared_columns: bool) -> None:
    messages = [f"{path}:{line}: treated as a title, and not read" for line, _ in sample if line < layout.first_line]
    rows = [itemgetter(*layout.indices)(cells) for _, cells in sample if len(cells) >= layout.width]
    if len(rows) > 1 and _resembles_header(rows[0], rows[1:]):
        hint = "If it is a header, pass its names for head, relation and tail with --columns."
        messages.append(f"{path}:{layout.first_line}: read as a triple. {hint}")
    if rows and not has_declared_columns and _has_entities_in_middle(rows):
        messages.append(f"{path}: the middle column is read as the relation, but may be an entity. {_COLUMNS_HINT}")
    for message in messages:
        warnings.warn(message, InputWarning, stacklevel=3)


def _resembles_header(first_row: TripleTuple, other_rows: list[TripleTuple]) -> bool:
    """Return whether ``first_row`` is disjoint from ``other_rows``, and has a heading or the only unique relation."""
    headings = {name for role in _ROLE_HEADINGS for name in role.split() if len(name) > 1 or not name.isascii()}
    relation_counts = Counter(relation for _, relation, _ in other_rows)
    has_heading = not headings.isdisjoint(map(normalize_column_name, first_row))
    is_outlier = len(other_rows) >= 10 and min(relation_counts.values()) > 1
    return (has_heading or is_outlier) and set(first_row).isdisjoint(chain.from_iterable(other_rows))


def _has_entities_in_middle(rows: list[TripleTuple]) -> bool:
    """Return whether the middle column has many values, and shares more with heads or tails than they share."""
    heads, relations, tails = map(set, zip(*rows, strict=True))
    overlap = max(len(relations & heads), len(relations & tails))
    return overlap > len(heads & tails) + 1 and len(relations) > min(len(heads), len(tails))


def _parse_rows(source: Source, rows: Iterable[Row], layout: Layout) -> Iterator[tuple[int, list[str], TripleTuple]]:
    get_names, widths = itemgetter(*layout.indices), range(max(layout.indices) + 1, layout.width + 1)
    for line, cells in rows:
        if line < layout.first_line or cells == layout.header:
            continue
        head, relation, tail = map(str.strip, get_names(cells)) if len(cells) in widths else ("", "", "")
        if head and relation and tail:
            yield line, cells, (intern(head), intern(relation), intern(tail))
        else:
            message = f"{cells!r:.100} is not a head, a relation and a tail in {layout.width} columns"
            hint = "Fill in or delete the row, and put a name that contains the delimiter in double quotes."
            source.report_error(message, hint, line)


def _read_columnar(source: Source, sample: list[Row], layout: Layout) -> Iterator[TripleTuple] | None:
    """Return the triples of ``_parse_rows`` faster, or None if the file is short, irregular, quoted or padded."""
    if len(sample) < _SAMPLE_ROW_COUNT or is_workbook(source.path):
        return None
    content, column_names = read_text(source.path, source.encoding).encode(), list(map(str, range(layout.width)))
    first_cells = next(cells for line, cells in sample if line >= layout.first_line)
    delimiter = next((candidate for candidate in "\t,; " if candidate.join(first_cells).encode() in content), "\t")
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(skip_rows=layout.first_line - 1, column_names=column_names),
            csv.ParseOptions(delimiter=delimiter, quote_char=False),
            csv.ConvertOptions(column_types=dict.fromkeys(column_names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = []
    for index in layout.indices:
        column = table[index].combine_chunks().dictionary_encode()
        names = list(map(intern, column.dictionary.to_pylist()))
        heading = layout.header and layout.header[index]
        if any(not name or name != name.strip() or name[0] in "\"'" or name == heading for name in names):
            return None
        columns.append(np.array(names, dtype=object)[np.asarray(column.indices)].tolist())
    return zip(*columns, strict=True)
