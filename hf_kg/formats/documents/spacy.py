"""spaCy's training pairs, ``[text, {"entities": [[start, end, label]], "cats": {label: 1}}]``.

They are stored as JSON lines, as an array, or under ``annotations`` in one object, as NER Annotator exports them.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from hf_kg.document import Document
from hf_kg.formats.documents.doccano import parse_span
from hf_kg.formats.io.fields import Record, get_list, get_text, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.validation.offsets import convert_offsets

_PAIR_KEY = "_spacy_pair"


def convert_pairs(values: Iterable[tuple[int | None, Any]]) -> Iterator[tuple[int | None, Any]]:
    """Replace each pair, and each object of pairs, with records. Other ``(line, value)`` items pass through."""
    for line, value in values:
        items = value.get("annotations") if isinstance(value, dict) and "text" not in value else None
        # NER Annotator exports a skipped text as null.
        for item in filter(None, items) if isinstance(items, list) and any(map(_is_pair, items)) else [value]:
            yield line, (item[1] | {"text": item[0], _PAIR_KEY: True} if _is_pair(item) else item)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and [type(item) for item in value] == [str, dict]


def matches_record(record: Record) -> bool:
    return _PAIR_KEY in record or ("text" in record and isinstance(record.get("cats"), dict))


def parse(record: Record, context: RecordContext) -> Document:
    text = get_text(record, "text")
    entities = convert_offsets(text, [parse_span(span) for span in get_list(record, "entities")], context)
    classes = [parse_label(label) for label, score in (record.get("cats") or {}).items() if score >= 0.5]
    return Document(text, entities, classes=classes)
