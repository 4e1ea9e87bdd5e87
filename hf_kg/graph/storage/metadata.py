"""The stored encoding of a document's metadata."""

import json
import math
from datetime import date, time, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any
from uuid import UUID

from hf_kg.document import INTERNAL_META_KEYS, Document
from hf_kg.formats.io.fields import to_builtin
from hf_kg.formats.problems import Problem, ProblemHandler


def encode_metadata(document: Document, on_problem: ProblemHandler) -> str:
    """Return ``document.meta`` as strict JSON. Report and omit each value without a JSON form, such as an image."""
    fields = {}
    for key, value in to_builtin(document.meta).items():
        try:
            # A string under an internal key is a user's column, such as a currency pair.
            if key not in INTERNAL_META_KEYS or isinstance(value, str):
                fields[key] = _to_json_value(value)
        except TypeError as error:
            on_problem(Problem("metadata not stored", document.location, f"{key!r} contains a value of type {error}"))
    fields = {key: value for key, value in fields.items() if value is not None}
    # SQLite rejects unpaired surrogates.
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode()


def _to_json_value(value: Any) -> Any:
    match value:
        case dict():
            return {key: _to_json_value(item) for key, item in value.items()}
        case list() | set():
            return list(map(_to_json_value, sorted(value) if isinstance(value, set) else value))
        case float():
            return value if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case Decimal() | timedelta() | UUID() | PathLike():
            return str(value)
        case str() | int() | None:
            return value
    raise TypeError(type(value).__name__)
