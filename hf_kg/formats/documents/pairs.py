"""CSV, TSV and xlsx tables with two entity names, a relation and a text in each row.

Without a header, the text column is the one that contains two other cells (the entity names) as substrings.
A ``sentences.txt`` with the columns ``e1<TAB>e2<TAB>sentence`` takes its relations, line by line, from the
``labels.txt`` in the same directory.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from hf_kg.document import Document, Entity
from hf_kg.errors import InputError, Location
from hf_kg.formats.documents.marked import expand_to_pairs, get_pair_label, set_pair_label, strip_document
from hf_kg.formats.io.fields import UNTYPED_LABEL, parse_integer
from hf_kg.formats.io.headers import Header, find_header, is_table
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.tables import write_rows
from hf_kg.formats.io.tokens import find_occurrences
from hf_kg.formats.problems import Problem, ProblemHandler


def find_labels_file(path: Path) -> Path | None:
    """Return the existing file whose name has ``labels`` where the name of ``path`` has ``sentences``."""
    name = path.name.replace("sentences", "labels")
    names = (name, name.removesuffix(".gz"), f"{name}.gz") if name != path.name else ()
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def matches_file(source: Source) -> bool:
    return _infer_header(source, is_table(source) or find_labels_file(source.path) is not None) is not None


def _infer_header(source: Source, is_tabular: bool) -> Header | None:
    header = find_header(source, is_tabular)
    if header and {"head", "tail"} <= header.roles.keys():
        return header
    rows = source.sample_rows if is_tabular and not source.text_column else []
    layouts = [_infer_row_layout(cells) for _, cells in rows]
    for layout, row_count in Counter(filter(None, layouts)).most_common(1):
        if 2 * row_count >= len(rows):
            width, *columns = layout
            roles = dict(zip(("text", "head", "tail"), columns, strict=True))
            other_columns = [column for column in range(width) if column not in columns]
            roles |= {"label": other_columns[-1]} if other_columns and not find_labels_file(source.path) else {}
            return Header(header.line if header else rows[layouts.index(layout)][0] - 1, [""] * width, roles)
    return None


def _infer_row_layout(cells: list[str]) -> tuple[int, ...] | None:
    """Return the row's width, the index of its text, and the indices of two names that occur in the text."""
    text = max(cells, key=len)
    columns = [index for index, cell in enumerate(cells) if cell.strip() and cell != text and cell.strip() in text]
    return (len(cells), cells.index(text), *columns[:2]) if len(columns) > 1 and len(cells) <= 5 else None


def read(source: Source) -> Iterator[Document]:
    if (header := _infer_header(source, is_tabular=True)) is None:
        hint = "Name the columns head, tail, relation and text."
        raise InputError("has no columns of two names and a text", hint, location=source.path)
    rows = list(header.iter_rows(source))
    labels = [""] * len(rows)
    other_names = [name for column, name in enumerate(header.names) if name and column not in header.roles.values()]
    if "label" not in header.roles and (labels_path := find_labels_file(source.path)):
        labels = [label for _, label in replace(source, path=labels_path).iter_lines()]
        if len(labels) != len(rows):
            message = f"has {len(labels)} labels for the {len(rows)} sentences of {source.path.name}"
            raise InputError(message, "Provide one label per sentence, in the same order.", location=labels_path)
    elif "label" not in header.roles and other_names:
        source.report_problem("annotation not read", f"if a column of {other_names} has relations, name it relation")

    named_header = find_header(source, is_tabular=True) if source.keeps_all_columns else None

    def parse_row(row: tuple[list[str], str], context: RecordContext) -> Document:
        document = _parse_pair({"label": row[1]} | header.get_fields(row[0]), context)
        document.meta = (named_header.get_metadata(row[0]) if named_header else {}) | document.meta
        return document

    items = ((line, (cells, label)) for (line, cells), label in zip(rows, labels, strict=True))
    return source.iter_documents(items, parse_row)


def _parse_pair(fields: dict[str, str], context: RecordContext) -> Document:
    text = fields["text"]
    heads, tails = (_find_mentions(text, fields[role], fields.get(f"{role}_start", "")) for role in ("head", "tail"))
    pairs = ([head, tail] for head, tail in product(heads, tails) if head.end <= tail.start or tail.end <= head.start)
    entities = next(pairs, [heads[0], tails[0]])
    if ambiguous_names := [mentions[0].text for mentions in (heads, tails) if len(mentions) > 1]:
        message = f"{ambiguous_names[0]!r} has no offset; its first occurrence outside the other name is used"
        context.report_problem("name with several places", message)
    document = Document(text, entities, id=fields.get("id", "").strip() or None, meta={"pair": True})
    return set_pair_label(strip_document(document), fields["label"])


def _find_mentions(text: str, name: str, offset: str) -> list[Entity]:
    """Return the candidate spans of ``name``. A missing name gets an invalid span, which validation reports."""
    if offset.strip() and text.startswith(name, start := parse_integer(offset)):
        return [Entity(start, start + len(name), UNTYPED_LABEL, name)]
    name = name.strip()
    return [Entity(start, start + len(name), UNTYPED_LABEL, name) for start in find_occurrences(name, text) or [0]]


def save(documents: Iterable[Document], path: Path, on_problem: ProblemHandler) -> None:
    rows = [["head", "tail", "relation", "text", "head_offset", "tail_offset"]]
    for pair in expand_to_pairs(documents, on_problem, single_line=False):
        head, tail = pair.entities
        rows.append([head.text, tail.text, get_pair_label(pair), pair.text, str(head.start), str(tail.start)])
    write_rows(rows, path, "\t" if ".tsv" in path.suffixes else ",")


def save_sentences(documents: Iterable[Document], directory: Path, on_problem: ProblemHandler) -> None:
    """Write ``sentences.txt`` and, if any pair has a relation, ``labels.txt``."""
    directory.mkdir()
    pairs = list(expand_to_pairs(documents, on_problem))
    rows = [[pair.text[entity.start : entity.end] for entity in pair.entities] + [pair.text] for pair in pairs]
    for pair, (head, tail, text) in zip(pairs, rows, strict=True):
        parsed = _parse_pair({"head": head, "tail": tail, "text": text, "label": ""}, RecordContext(Location()))
        if [entity.start for entity in parsed.entities] != [entity.start for entity in pair.entities]:
            on_problem(Problem("offsets not written", pair.location, "a name will be read at another occurrence"))
    write_rows(rows, directory / "sentences.txt", "\t")
    if any(pair.relations for pair in pairs):
        labels = "".join(f"{get_pair_label(pair) or 'unknown'}\n" for pair in pairs)
        (directory / "labels.txt").write_text(labels, "utf-8")
