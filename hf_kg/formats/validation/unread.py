"""Detection of annotations that no reader consumed.

A record, table row or text file that contains such annotations is rejected rather than read as raw text. If its format
was declared, or if other annotations of the record were read, the unread fields are reported as a problem instead.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hf_kg.errors import InputError
from hf_kg.formats.io.fields import Record
from hf_kg.formats.io.source import RecordContext, Source, UnknownFormatError

MAX_NESTING_DEPTH = 4
MAX_ITEMS_PER_LEVEL = 200

_FIELD_NAME = re.compile(
    r"(?:\w+_)?(?:ner|ents|entities|entity_?mentions|spans|annotations?|relations?|relation_?mentions|predicate|"
    r"triples|triplets|spo|spoes|arguments)(?:_list)?|(?:entity|event|label|mention)_(?:list|mentions)|"
    r"labels?|cats|实体|关系|三元组",
    re.IGNORECASE,
)
_SYNTAX_KEYS = ("pos_tags", "chunk_tags")
_OFFSET_KEY = re.compile(r"(?:char|token|span)?_?(?:start|begin|offsets?|pos|span)_?(?:offset|idx|index|pos|char)?")
_LABEL_KEY = re.compile(r"(?:entity|ent|ner|span)?_?(?:labels?|type|tag|category|group|role)|entity")
_TAG = re.compile(r"[BIMESLU][-_]\S+|O")
_SERIALIZED_SPAN = re.compile(
    r"""\s*[\[{(].*?(?:[\[(]\s*\d+\s*,\s*\d+\s*,\s*["']|["'](?:start|begin)\w*["']\s*:\s*\d)""", re.DOTALL
)
_SERIALIZED_TAGS = re.compile(r"""[^\s,'"\[\]]+""")

# Unsupported record formats, by the keys that identify a record or an item of one of its lists.
_RECORD_SIGNATURES = {
    "Label Studio's CSV export": {"annotation_id", "lead_time"},
    "DeepKE's NER JSON": {"word", "label"},
    "TACRED": {"token", "subj_start"},
    "OpenNRE": {"h", "t", "relation"},
    "NYT": {"sentText", "relationMentions"},
    "spaCy's Doc.to_json": {"text", "ents"},
}
_TEXT_SIGNATURES = {
    "PubTator": r"\d+\|t\|.*\r?\n\d+\|a\|",
    "WebAnno TSV": r"#FORMAT=WebAnno",
    "CoNLL-U": r"(?:#.*\n)*1(?:-\d)?(?:\t[^\t\n]+){9}\r?\n",
    "fastText": r"__label__\S",
    "MUC's inline tags": r".*<ENAMEX TYPE=",
    "word/TAG pairs": r"(?=.*/B-\w)(?:\S+/(?:O|[BIES]-\w+)\s+){3}",
    "spaCy's training data in Python syntax": r"""(?:\w+ *= *)?\[?\s*\(["'].*["'],\s*\{["']entities["']""",
}
_RAW_TEXT_HINT = "Convert it to a supported format, or pass --format {} to read only the text."


class TrackedRecord(dict[str, Any]):
    """A record that removes each field from ``unread_fields`` when a parser accesses it."""

    def __init__(self, record: Mapping[str, Any]) -> None:
        super().__init__(record)
        self.unread_fields = dict(record)

    def __getitem__(self, key: str) -> Any:
        self.unread_fields.pop(key, None)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default


def check_unread_fields(fields: Record, record: Record, context: RecordContext, raw_format: str | None) -> None:
    """Report the ``fields`` of ``record`` that contain annotations. Raise instead if ``raw_format`` is set."""
    keys = [key for key, value in fields.items() if key not in _SYNTAX_KEYS and _is_annotation_field(key, value)]
    if not keys:
        return
    message = f"the field {', '.join(map(repr, keys))} contains annotations in {describe_format(record)}"
    if raw_format:
        raise InputError(message, _RAW_TEXT_HINT.format(raw_format))
    context.report_problem("annotation not read", message)


def check_text_file(source: Source) -> None:
    """Raise if a file that would be read as prose starts like an unsupported annotation format."""
    prefix = source.sample_text[:10_000].lstrip()
    for format_name, pattern in _TEXT_SIGNATURES.items():
        if re.match(pattern, prefix):
            message = f"contains annotations in an unsupported format ({format_name})"
            raise UnknownFormatError(message, _RAW_TEXT_HINT.format("text"), location=source.path)


def identify_format(record: Mapping[str, Any]) -> str | None:
    """Return the name of the unsupported format whose signature ``record`` matches, or None."""
    items = [record, *(value[0] for value in record.values() if isinstance(value, list) and value)]
    key_sets = [item.keys() for item in items if isinstance(item, Mapping)]
    return next((name for name, keys in _RECORD_SIGNATURES.items() if any(map(keys.issubset, key_sets))), None)


def describe_format(record: Mapping[str, Any]) -> str:
    """Return a phrase for error messages that names the unsupported format of ``record``, if it is known."""
    format_name = identify_format(record)
    return f"an unsupported format ({format_name})" if format_name else "an unsupported format"


def contains_spans(value: Any) -> bool:
    """Return whether ``value`` contains labelled offsets or a tag sequence, as data or serialized in a string."""
    return any(map(_is_span_or_tags, _iter_nested(value, MAX_NESTING_DEPTH)))


def _is_annotation_field(key: str, value: Any) -> bool:
    has_annotation_name = isinstance(value, list | dict | str) and _FIELD_NAME.fullmatch(key)
    items = _iter_nested(value, MAX_NESTING_DEPTH) if has_annotation_name else ()
    return any(isinstance(item, str) and item.strip("[]{} ") for item in items) or contains_spans(value)


def _iter_nested(value: Any, depth: int) -> Iterator[Any]:
    yield value
    if depth and isinstance(value, list | dict):
        for child in (list(value.values()) if isinstance(value, dict) else value)[:MAX_ITEMS_PER_LEVEL]:
            yield from _iter_nested(child, depth - 1)


def _is_span_or_tags(value: Any) -> bool:
    if isinstance(value, dict):
        has_offset = any(_OFFSET_KEY.fullmatch(key.lower()) and type(value[key]) in (int, list) for key in value)
        return has_offset and any(_LABEL_KEY.fullmatch(key.lower()) for key in value)
    if isinstance(value, str):
        prefix = value[:2000]
        tags = _SERIALIZED_TAGS.findall(prefix)[:50] if "O" in prefix else []
        return bool(_SERIALIZED_SPAN.match(prefix)) or _is_tag_sequence(tags)
    if not isinstance(value, list):
        return False
    types = [type(item) for item in value[:5]]
    is_span = types in ([int, int, str], [str, int, int], [int, int, str, str], [str, int, int, str])
    bounds = [item for item in value[:5] if type(item) is int]
    return (is_span and bounds[0] <= bounds[1]) or _is_tag_sequence(value)


def _is_tag_sequence(items: list[Any]) -> bool:
    is_tagged = all(isinstance(item, str) and _TAG.fullmatch(item) for item in items)
    return is_tagged and "O" in items and len(set(items)) > 1
