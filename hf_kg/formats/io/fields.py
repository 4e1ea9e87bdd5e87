"""Validated access to the fields of a JSON record. Each function raises ``InputError`` for an invalid value."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from hf_kg.errors import InputError

Record = dict[str, Any]

TEXT_KEYS = ("text", "data", "content", "sentence")
UNTYPED_LABEL = "entity"
"""The label of entities in formats that have no entity types."""
ID_KEYS = ("id", "_id", "orig_id", "doc_key", "doc_id", "ID")


def get_field(record: Record, *keys: str) -> Any:
    """Return the first non-null value of ``keys``."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    raise InputError(f"the field {' or '.join(map(repr, keys))} is missing", f"The record has {list(record)}.")


def get_text(record: Record, *keys: str) -> str:
    """Return the first non-null value of ``keys``, which must be a string."""
    if not isinstance(text := get_field(record, *keys), str):
        raise InputError(f"the text is {text!r:.60}, not a string", "Put it in double quotes.")
    return text


def select_text_field(record: Record, name: str) -> Record:
    """Return ``record`` with the field ``name`` as ``text``, or as ``tokens`` if it is a list.

    A field that already has that key moves into ``meta``.
    """
    value = get_field(record, name)
    key = "tokens" if isinstance(value, list) else "text"
    fields = {other: item for other, item in record.items() if other != name}
    if key in fields:
        fields["meta"] = {key: fields[key]} | dict(fields.get("meta") or {})
    return fields | {key: value}


def to_builtin(value: Any) -> Any:
    """Convert arrays, tensors, tuples and mappings recursively to built-in scalars, lists and dictionaries.

    Null fields are omitted, because Arrow gives each record the fields of all the others.
    """
    if isinstance(value, Mapping):
        return {str(key): to_builtin(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return list(map(to_builtin, value))
    return to_builtin(value.tolist()) if hasattr(type(value), "tolist") else value


def get_id(record: Record) -> int | str | None:
    """Return the record's id, under any of the common keys."""
    value = next((record[key] for key in ID_KEYS if record.get(key) is not None), None)
    return value if value is None or isinstance(value, int | str) else str(value)


def get_list(record: Record, *keys: str) -> list[Any]:
    """Return the first non-empty value of ``keys``, which must be a list, or an empty list if there is none."""
    for key in keys:
        if value := record.get(key):
            if not isinstance(value, list):
                raise InputError(f"{key!r} is {value!r:.60}, not a list", "Put its items in square brackets.")
            return value
    return []


def get_labels(record: Record, key: str) -> list[str]:
    """Return the list of labels under ``key``."""
    return [parse_label(value) for value in get_list(record, key)]


def parse_integer(value: Any) -> int:
    """Parse an offset or index. Spreadsheets and data frames also write them as ``"3"`` or ``3.0``."""
    if type(value) is int:
        return value
    if not re.fullmatch(r"\s*-?\d{1,18}(?:\.0*)?\s*", str(value)):
        raise InputError(f"{value!r:.60} is not an integer", "Offsets and indices must be integers.")
    return int(str(value).partition(".")[0])


def parse_label(value: Any) -> str:
    """Return a label as a stripped NFC string. Old doccano exports and many datasets have numeric labels."""
    is_finite = not isinstance(value, float) or math.isfinite(value)
    if not (isinstance(value, str | int | float) and is_finite and str(value).strip()):
        raise InputError(f"{value!r:.60} is not a label", "A label must be a string or a number.")
    return unicodedata.normalize("NFC", str(value).strip())
