"""Triples as records or tuples, as JSON, Parquet and data in memory have them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from hf_kg.errors import InputError
from hf_kg.formats.io.fields import Record
from hf_kg.formats.triples.table import ROLES, TripleTuple, find_header, is_triple_header


def is_triple_record(record: Any) -> bool:
    """Return whether ``record`` has fields for head, relation and tail, or is a list of three values."""
    return is_triple_header(list(record)) if isinstance(record, dict) else isinstance(record, list) and len(record) == 3


def parse_triple(record: Any, columns: Sequence[str]) -> tuple[TripleTuple, Record]:
    """Return the triple of ``record``, and its other fields. ``columns`` is the parsed value of ``--columns``."""
    if isinstance(record, list) and len(record) == len(columns or ROLES):
        record, columns = dict(zip(columns or ROLES, record, strict=True)), ()
    if not isinstance(record, dict):
        raise InputError(f"{record!r:.60} is not a triple", "A triple is a head, a relation and a tail.")
    keys = _find_keys(tuple(record), tuple(columns))
    head, relation, tail = names = [record[key] for key in keys]
    if not all(isinstance(name, str | int | float) and name == name and str(name).strip() for name in names):
        raise InputError(f"a name is missing in {names!r:.100}", "Fill in or delete it.")
    other_fields = {key: value for key, value in record.items() if key not in keys}
    return (str(head), str(relation), str(tail)), other_fields


@lru_cache(64)
def _find_keys(keys: tuple[str, ...], columns: tuple[str, ...]) -> list[str]:
    if (layout := find_header([(0, list(keys))], list(columns), "")) is None:
        message = f"the fields {', '.join(keys)} are not head, relation and tail"
        raise InputError(message, "Fill in a missing name, or pass the names of those three fields with --columns.")
    return [keys[index] for index in layout.indices]
