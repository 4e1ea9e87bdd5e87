"""Detection of the header of a table of texts, and of the role of each column."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from hf_kg.errors import InputError
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.tables import Row, is_workbook, read_rows

_MAX_TITLE_ROWS = 10
_ENTITY = "(?:e|entity|ent|arg|name|person|人物|实体|實體)"
_ROLE_PATTERNS = {
    "text": "texts?|texta|sentences?|sentence1|content|reviews?|reviewtext|body|tweet"
    "|文本|文本内容|句子|正文|内容|评论|评论内容",
    "label": "labels?|relation|relationship|relationtype|predicate|class|category|sentiment|polarity|target"
    "|关系|關係|关系类型|标签|类别|分类|情感|情感倾向",
    "head": f"{_ENTITY}[1a一]|head|headentity|subject|头实体|主体",
    "tail": f"{_ENTITY}[2b二]|tail|tailentity|object|尾实体|客体",
    "head_start": "head(?:offset|start)",
    "tail_start": "tail(?:offset|start)",
    "id": "id|qid|docid|编号|序号",
}


class Header(NamedTuple):
    """The layout of a table.

    Attributes:
        line: The number of the last line before the data rows.
        names: The column names, which are empty strings if the table has no header row.
        roles: The column index of each role, such as ``text`` or ``label``.
    """

    line: int
    names: list[str]
    roles: dict[str, int]

    def iter_rows(self, source: Source) -> Iterator[Row]:
        """Yield the data rows. Repeated headers are skipped silently, and other skipped rows are reported."""
        text_column = self.roles["text"]
        for line, cells in read_rows(source.path, encoding=source.encoding):
            if line <= self.line or cells == self.names:
                if cells != self.names and (not any(self.names) or sum(map(bool, cells)) >= len(self.names)):
                    source.report_problem("line passed over", f"{cells!r:.60} is treated as a title or header", line)
            elif len(cells) > text_column and cells[text_column].strip():
                yield line, cells
            else:
                source.report_problem("line passed over", f"{cells!r:.60} has no text", line)

    def get_fields(self, cells: list[str]) -> dict[str, str]:
        """Return the cells by role, or by column name if their column has no role."""
        if len(cells) > len(self.names):
            message = f"the row has {len(cells)} cells, but the table has {len(self.names)} columns"
            raise InputError(message, "Put a text that contains the delimiter in double quotes.")
        cells = cells + [""] * (len(self.names) - len(cells))
        names = {column: name.strip() for column, name in enumerate(self.names) if column not in self.roles.values()}
        fields = {name: cells[column] for column, name in names.items() if name}
        return fields | {role: cells[column] for role, column in self.roles.items()}

    def get_metadata(self, cells: list[str]) -> dict[str, str]:
        """Return the non-empty cells by column name, except the text and the id."""
        excluded_columns = self.roles["text"], self.roles.get("id")
        return get_named_cells(self.names, cells, excluded_columns)


def get_named_cells(names: list[str], cells: list[str], excluded_columns: Collection[int | None]) -> dict[str, str]:
    """Return the non-empty ``cells`` by their column ``names``. A repeated name gets its column number as a suffix."""
    fields: dict[str, str] = {}
    for column, (name, cell) in enumerate(zip(map(str.strip, names), map(str.strip, cells), strict=False)):
        if name and cell and column not in excluded_columns:
            fields[f"{name}_{column + 1}" if name in fields else name] = cell
    return fields


def has_table_suffix(source: Source) -> bool:
    return source.suffix in (".csv", ".tsv", ".tab") or is_workbook(source.path)


def is_table(source: Source) -> bool:
    """Return whether ``source`` has the suffix of a table, or tabs in most lines."""
    return has_table_suffix(source) or source.matches_most_lines(lambda line: "\t" in line.strip())


def find_header(source: Source, is_tabular: bool) -> Header | None:
    """Return the leading row that names the most column roles, including ``text``.

    With ``is_tabular=False``, the row must name at least two roles.
    """
    if not (is_tabular or any(len(line) < 200 and re.search("[,;]", line) for line in source.sample_lines[:1])):
        return None
    if source.text_column:
        return _find_declared_header(source, source.text_column)
    rows = source.sample_rows
    headers = (Header(line, cells, _detect_roles(cells)) for line, cells in rows[:_MAX_TITLE_ROWS])
    header = max((item for item in headers if "text" in item.roles), key=lambda item: len(item.roles), default=None)
    if header is None or not (is_tabular or 2 * sum(len(cells) > 1 for _, cells in rows) > len(rows)):
        return None
    if len(header.roles) > 1:
        return header
    # A single "review" or "text" may be a title, or the class of a row in a table without a header.
    name = header.names[header.roles["text"]]
    is_class = any(name in cells and cells != header.names for _, cells in rows)
    is_title = 2 * sum(len(cells) > len(header.names) for _, cells in rows) >= len(rows)
    return header if is_tabular and not (is_class or is_title) and max(map(len, header.names)) < 40 else None


def _find_declared_header(source: Source, text_column: str) -> Header | None:
    """Return the widest leading row that has ``text_column``. Raise ``InputError`` if a table file has none."""
    rows = sorted(source.sample_rows[:_MAX_TITLE_ROWS], key=lambda row: -len(row[1]))
    for normalize in (str.strip, normalize_column_name):
        for line, cells in rows:
            if (name := normalize(text_column)) and name in (names := list(map(normalize, cells))):
                roles = {role: column for role, column in _detect_roles(cells).items() if column != names.index(name)}
                return Header(line, cells, roles | {"text": names.index(name)})
    # Reading sample_text raises the decoding error that left sample_rows empty.
    if not rows and not source.sample_text.strip():
        raise InputError("is empty", location=source.path)
    if rows and has_table_suffix(source):
        hint = f"Pass one of these as --text-column: {', '.join(rows[0][1]):.300}"
        raise InputError(f"has no column {text_column!r}", hint, location=source.get_location(rows[0][0]))
    return None


def normalize_column_name(name: str) -> str:
    """Return ``name`` in lowercase, without whitespace, punctuation and underscores."""
    return re.sub(r"[\W_]", "", name).casefold()


def _detect_roles(cells: list[str]) -> dict[str, int]:
    names = list(map(normalize_column_name, cells))
    roles = {
        role: column
        for column, name in reversed(list(enumerate(names)))
        for role, pattern in _ROLE_PATTERNS.items()
        if re.fullmatch(pattern, name)
    }
    # A column named "label" has priority over one named "category" or "target".
    return roles | ({"label": names.index("label")} if "label" in names else {})
