"""Detection of the delimiter, the token column and the tag column of a CoNLL-style file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path

from hf_kg.errors import InputError
from hf_kg.formats.io.source import SAMPLE_LINE_COUNT, Source
from hf_kg.formats.io.tables import is_workbook, read_rows, split_cells
from hf_kg.formats.io.text import read_lines
from hf_kg.formats.io.tokens import contains_chinese

DOCUMENT_START = "-DOCSTART-"
TAG_HEADING = re.compile(r"(?:ner|bio|iob)?[ _]?(?:tags?|labels?|标签|标注)|ner|bio|iob", re.IGNORECASE)
_TOKEN_HEADING = re.compile(r"words?|tokens?|form|chars?|characters?|text|[单分]?词语?|字符?", re.IGNORECASE)
_GROUP_HEADING = re.compile(r"(?:sent(?:ence)?|doc(?:ument)?)[ _]?(?:#|id|idx|index|no|num|number)?", re.IGNORECASE)
# A label may contain spaces, but a sequence of tags in one cell is not a tag.
_PREFIXED_TAG = re.compile(r"([BIMESLU])[-_](?!.* (?-i:O(?: |$)|[BI]-))(\S.*)", re.IGNORECASE)
_SUFFIXED_TAG = re.compile(r"(\S.*)[-_]([BIMESLU])", re.IGNORECASE)
_OUTSIDE_TAGS = ("O", "o", "0", "_", "-")
_CHUNK_TAGS = {"B-NP", "I-NP", "B-VP", "B-PP"}
_LABEL_STUDIO_FILLER = ["-X-", "_"]
_FILE_SUFFIXES = (".conll", ".bio", ".iob", ".bioes", ".bmes")
_QUOTED_CELL = re.compile(r'^"(?:[^"\n]|"")+"\t', re.MULTILINE)
_QUOTE_TOKEN = re.compile(r'^"\t', re.MULTILINE)


@dataclass
class Layout:
    """The columns of a tagged file.

    Attributes:
        width: The number of columns.
        token_column: The index of the token column.
        tag_column: The index of the tag column.
        delimiter: The CSV delimiter, or None for unquoted cells that are separated by whitespace.
        allows_suffix_tags: Whether ``PER-B`` is read as ``B-PER``.
        has_scheme_markers: Whether any tag has a marker such as ``B-``. If False, bare labels are tags.
        is_character_level: Whether the tokens are single characters.
        group_columns: The columns of sentence or document ids. A new id in any such column starts a sentence.
        unread_tag_columns: Other columns that contain entity tags.
    """

    width: int
    token_column: int
    tag_column: int
    delimiter: str | None
    allows_suffix_tags: bool
    has_scheme_markers: bool
    is_character_level: bool
    group_columns: list[int]
    unread_tag_columns: list[int]

    def get_group_ids(self, line: str) -> dict[int, str]:
        """Return the line's non-empty ids by column. Some files have an id only on a sentence's first line."""
        cells = _split_line(line)
        return {column: cells[column] for column in self.group_columns if len(cells) >= self.width and cells[column]}

    def parse_line(self, line: str) -> tuple[str, str]:
        """Return the token and the raw tag, which is empty if it is missing. The token may be or contain a space."""
        line, token_column, tag_column = line.rstrip(), self.token_column, self.tag_column
        cells = line.split("\t")
        if self.delimiter and len(cells) == self.width + 1 and cells[token_column : token_column + 2] == ["", ""]:
            cells[token_column : token_column + 2] = [self.delimiter]
        elif len(cells) == 1 and len(line.split()) > self.width == tag_column + 1:
            cells = _join_label_words(line.split())
        if len(cells) == self.width:
            return cells[token_column].strip() or cells[token_column][:1] or " ", cells[tag_column].strip()
        cells = line.split() if token_column or tag_column == 0 else line.rsplit(None, self.width - 1)
        if len(cells) == self.width - 1:
            cells.insert(token_column, line[0] if line[0].isspace() and line[0] != "\t" else " ")
            # If the space itself was stripped, only a valid tag distinguishes the line from a token without a tag.
            if line[0].isspace() or self.has_scheme_markers or cells[tag_column] == "O":
                return cells[token_column], cells[tag_column]
        elif len(cells) >= self.width:
            return cells[token_column].strip(), cells[tag_column]
        return line, ""

    def normalize_tag(self, tag: str) -> str | None:
        """Return ``tag`` in the form ``O`` or ``B-PER``, or None if it is not a tag in this layout."""
        if tag in _OUTSIDE_TAGS:
            return "O"
        if self.allows_suffix_tags and (match := _SUFFIXED_TAG.fullmatch(tag)):
            return f"{match[2].upper()}-{match[1]}"
        if match := _PREFIXED_TAG.fullmatch(tag):
            return f"{match[1].upper()}-{match[2]}"
        return None if self.has_scheme_markers else tag or None


def detect_layout(source: Source, is_declared: bool = False) -> Layout | None:
    """Return the layout of the first lines. With ``is_declared``, the default tag column is the last one."""
    for delimiter in _list_delimiters(source):
        lines = filter(str.strip, read_tabbed_lines(source, delimiter)) if delimiter else source.sample_lines
        rows = [row for row in map(_split_line, islice(lines, SAMPLE_LINE_COUNT)) if row and not _is_metadata(row)]
        if delimiter is None and "\t" not in source.sample_text:
            joined_rows = list(map(_join_label_words, rows))
            is_label_studio = any(row[1:3] == _LABEL_STUDIO_FILLER for row in rows)
            rows = joined_rows if is_label_studio else max(rows, joined_rows, key=_count_regular_rows)
        width_counts = Counter(len(row) for row in rows if len(row) > 1)
        width = min(width_counts, key=lambda width: (-width_counts[width], width), default=0)
        full_rows = [row for row in rows if len(row) == width]
        # A single line of prose may contain a word such as B-52.
        min_rows = 1 if is_declared or source.suffix in _FILE_SUFFIXES else max(len(rows) / 2, 2)
        if len(full_rows) >= min_rows and (layout := _build_layout(full_rows, delimiter, is_declared, source.path)):
            return layout
    return None


def read_tabbed_lines(source: Source, delimiter: str | None) -> Iterator[str]:
    """Yield the file's lines. The cells of a workbook or a CSV file are unquoted and joined with tabs."""
    if is_workbook(source.path):
        rows = dict(read_rows(source.path))
        return ("\t".join(rows.get(line, ())) for line in range(1, max(rows, default=0) + 1))
    lines = read_lines(source.path, source.encoding)
    return lines if delimiter is None else (_convert_to_tabs(line, delimiter) for line in lines)


def _convert_to_tabs(line: str, delimiter: str) -> str:
    cells = split_cells(line, delimiter)
    # Without quoting, the token "," appears as two empty cells.
    return "\t".join([delimiter, *cells[2:]] if cells[:2] == ["", ""] and any(cells) else cells)


def _join_label_words(cells: list[str]) -> list[str]:
    """Join the words after the last prefixed tag to that tag, as in ``B-Book Author``."""
    index = max((index for index, cell in enumerate(cells) if index and _PREFIXED_TAG.fullmatch(cell)), default=0)
    return [*cells[:index], " ".join(cells[index:])] if index and cells[-1] not in _OUTSIDE_TAGS else cells


def _count_regular_rows(rows: list[list[str]]) -> int:
    return max(Counter(map(len, rows)).values(), default=0)


def _list_delimiters(source: Source) -> list[str | None]:
    """Return the delimiters to try, in order. None means whitespace without quoting."""
    is_quoted = _QUOTED_CELL.search(source.sample_text) and not _QUOTE_TOKEN.search(source.sample_text)
    if is_workbook(source.path) or is_quoted:
        return ["\t"]
    lines = [line for line in source.sample_lines if "\t" not in line]
    return [*(char for char in ",;" if 2 * sum(char in line for line in lines) >= len(source.sample_lines)), None]


def _split_line(line: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip().split("\t")] if "\t" in line.rstrip() else line.split()


def _is_metadata(row: list[str]) -> bool:
    return row[0] == DOCUMENT_START or (row[0] == "#" and len(row) > 2)


def _build_layout(rows: list[list[str]], delimiter: str | None, is_declared: bool, path: Path) -> Layout | None:
    columns = list(zip(*rows, strict=True))
    tag_columns = [index for index, column in enumerate(columns) if _contains_tags(column, index == len(columns) - 1)]
    if not tag_columns and not is_declared:
        return None

    # CoNLL-2003 also has chunk tags, and nested corpora have a sparser column for the inner entities.
    def rank_tag_column(index: int) -> tuple[bool, bool, int, int]:
        entity_tag_count = sum(cell not in _OUTSIDE_TAGS for cell in columns[index])
        return index > 0, _CHUNK_TAGS.isdisjoint(columns[index]), entity_tag_count, index

    tag_column = max(tag_columns or [len(columns) - 1], key=rank_tag_column)
    other_indices = [index for index in range(len(columns)) if index != tag_column]
    header = rows[0] if TAG_HEADING.fullmatch(rows[0][tag_column]) else []
    inferred_ids = [index for index in other_indices[:-1] if _contains_group_ids(columns[index][bool(header) :])]
    named_ids = [index for index in other_indices if header and _GROUP_HEADING.fullmatch(header[index])]
    id_columns = inferred_ids + named_ids
    named_tokens = (index for index in other_indices if header and _TOKEN_HEADING.fullmatch(header[index]))
    candidates = (index for index in other_indices if index not in id_columns and not _is_index_column(columns[index]))
    token_column = next(chain(named_tokens, candidates), other_indices[0])
    tokens, tags = columns[token_column], columns[tag_column]
    if tag_columns and header and (token_column in named_ids or not any(tokens[1:])):
        message = f"the table with the header {header} has tags but no tokens"
        raise InputError(message, "Fill in a column named token.", location=path)
    prefix_count, suffix_count = (len(list(filter(regex.fullmatch, tags))) for regex in (_PREFIXED_TAG, _SUFFIXED_TAG))
    entity_columns = [index for index in tag_columns if index != tag_column and _CHUNK_TAGS.isdisjoint(columns[index])]
    unread_columns = [index for index in entity_columns if any(map(_PREFIXED_TAG.fullmatch, columns[index]))]
    return Layout(
        len(columns),
        token_column,
        tag_column,
        delimiter,
        allows_suffix_tags=suffix_count > prefix_count or not prefix_count,
        has_scheme_markers=prefix_count + suffix_count > 0,
        is_character_level=contains_chinese("".join(tokens)) and sum(map(len, tokens)) < 1.1 * len(rows),
        group_columns=sorted({*(index for index in inferred_ids if index < token_column), *named_ids} - {token_column}),
        unread_tag_columns=[index for index in unread_columns if index != token_column],
    )


def _contains_group_ids(column: tuple[str, ...]) -> bool:
    """Return whether each value covers one run of rows, and the runs average at least two rows."""
    runs = [value for value, _ in groupby(filter(None, column))]
    return len(runs) == len(set(runs)) and 0 < 2 * len(runs) <= len(column)


def _contains_tags(column: tuple[str, ...], is_last: bool) -> bool:
    """Return whether ``column`` has tags. Bare labels and bare markers are accepted only with ``is_last``."""
    column = column[1:] if TAG_HEADING.fullmatch(column[0]) else column
    outside_count = sum(cell in ("O", "o") for cell in column)
    marked_count = sum(bool(_PREFIXED_TAG.fullmatch(cell) or _SUFFIXED_TAG.fullmatch(cell)) for cell in column)
    has_span_start = any(re.match(r"[BSU][-_]|I-|.*[-_][BSU]$", cell) for cell in column)
    if has_span_start or (marked_count and outside_count):
        return outside_count + marked_count + column.count("0") >= 0.6 * len(column)
    has_bare_markers = "B" in column and set(column) <= set("BIMESO")
    return is_last and (has_bare_markers or outside_count >= max(0.3 * len(column), 2))


def _is_index_column(column: tuple[str, ...]) -> bool:
    """Return whether ``column`` numbers tokens or sentences, or is empty."""
    return sum(cell.isdigit() or not cell for cell in column) > 0.9 * len(column)
