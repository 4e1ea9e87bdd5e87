"""Triples as annotated documents, one for each row, so that a graph can store, fuse and cite them."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from hf_kg.document import TRIPLE_META_KEY, UNKNOWN_TYPE, Document, Entity, Relation
from hf_kg.errors import InputError
from hf_kg.formats.inspection import should_read_triples
from hf_kg.formats.io.fields import Record, parse_label
from hf_kg.formats.io.headers import normalize_column_name
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.registry import contains_records, iter_records
from hf_kg.formats.splits import NEGATIVES_SUFFIX, parse_split_name
from hf_kg.formats.triples import detect_file_format, read_triples, table
from hf_kg.formats.triples.records import is_triple_record, parse_triple
from hf_kg.formats.triples.table import TripleTuple

SEPARATOR = " | "
_HEAD_TYPE_HEADINGS = "headtype subjecttype entity1type e1type 头实体类型 主体类型 实体1类型"
_TAIL_TYPE_HEADINGS = "tailtype objecttype targettype entity2type e2type 尾实体类型 客体类型 实体2类型"
_SCORE_HEADINGS = "score confidence probability 置信度"


def matches_file(source: Source, format: str | None, columns: list[str]) -> bool:
    """Return whether to read ``source`` as triples, given the values of ``--format`` and ``--columns``."""
    if should_read_triples(source.path, format, source.encoding, columns):
        return True
    with suppress(InputError):
        if format in (None, "jsonl") and contains_records(source):
            _, record = next(iter_records(source), (None, None))
            return isinstance(record, dict) and is_triple_record(record)
    return False


def read(source: Source, format: str | None, columns: list[str]) -> Iterator[Document]:
    """Yield a document for each triple. Its id is its line number or, without one, its record number from 1."""
    if (parse_split_name(source.path.name) or "").endswith(NEGATIVES_SUFFIX):
        source.report_problem("file passed over", "has the name of a file of false triples")
        return
    if contains_records(source):
        documents = source.iter_documents(iter_records(source), partial(parse, columns=columns))
    else:
        documents = source.iter_documents(_iter_rows(source, format, columns), lambda row, _: _build_document(*row))
    for document in documents:
        document.id = document.line or int(document.id or 0) + 1
        yield document


def parse(record: Any, context: RecordContext, columns: Sequence[str] = ()) -> Document:
    if isinstance(record, InputError):
        raise record
    return _build_document(*parse_triple(record, columns))


def _iter_rows(
    source: Source, format: str | None, columns: list[str]
) -> Iterator[tuple[int | None, tuple[TripleTuple, Record]]]:
    format = detect_file_format(source) if format in (None, "triples") else format
    if format in ("tsv", "csv", "xlsx"):
        return ((line, (triple, fields)) for line, triple, fields in table.read_with_fields(source, columns))
    options: dict[str, Any] = {"format": format, "columns": columns, "encoding": source.encoding}
    return ((None, (triple, {})) for triple in read_triples(source.path, on_error=source.on_error, **options))


def _build_document(triple: TripleTuple, fields: Record) -> Document:
    """Return the text ``head | relation | tail`` with its annotations. ``fields`` become types, score and ``meta``."""
    head, relation, tail = names = [name.strip() for name in triple]
    if not all(names):
        raise InputError(f"a name is blank in {triple!r:.100}", "Fill in or delete it.")
    text, meta = SEPARATOR.join(names), dict(fields)
    # Without target_type, source_type describes the source of the fact, and not its head.
    head_type = _pop_type(meta, _HEAD_TYPE_HEADINGS + (" sourcetype" if _find_key(meta, "targettype") else ""))
    tail_type = _pop_type(meta, _TAIL_TYPE_HEADINGS)
    entities = [Entity(0, len(head), head_type), Entity(len(text) - len(tail), len(text), tail_type)]
    relations = [Relation(0, 1, parse_label(relation), _get_score(meta))]
    return Document(text, entities, relations, meta=meta | {TRIPLE_META_KEY: True})


def _find_key(fields: Record, headings: str) -> str | None:
    return next((key for key in fields if normalize_column_name(key) in headings.split() and fields[key] != ""), None)


def _pop_type(fields: Record, headings: str) -> str:
    key = _find_key(fields, headings)
    return parse_label((key and fields.pop(key)) or UNKNOWN_TYPE)


def _get_score(fields: Record) -> float | None:
    """Return the value of the score column, if there is one. It must be a probability."""
    if (key := _find_key(fields, _SCORE_HEADINGS)) is None or fields[key] is None:
        return None
    value = unicodedata.normalize("NFKC", str(fields[key])).strip().replace(",", ".")
    with suppress(ValueError):
        if 0 <= (score := float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)) <= 1:
            return score
    hint = "Write a number between 0 and 1, or rename the column to keep it as metadata."
    raise InputError(f"{key}={fields[key]!r:.40} is not a probability", hint)
