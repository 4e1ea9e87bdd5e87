"""Reading and writing JSON records as JSON lines, as an array, or as concatenated objects."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.io.fields import Record, select_text_field
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.text import read_text

RecordParser = Callable[[Record, RecordContext], Document]

_RECORD_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_SPACY_PAIR = re.compile(r'\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*\{\s*"(?:entities|cats)"')
_VALUE_START = re.compile(r"[^\s,\ufeff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_DECODER = json.JSONDecoder(strict=False)


def is_json(source: Source) -> bool:
    """Return whether the suffix or the content of ``source`` indicates JSON."""
    text = source.sample_text
    has_json_suffix = source.suffix in (".json", ".jsonl", ".ndjson", ".json1") and text.lstrip()[:1] in '{["'
    return has_json_suffix or bool(_RECORD_START.match(text)) or source.matches_most_lines(_RECORD_START.match)


def read_records(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield ``(line, value)``, with an ``InputError`` as the value of invalid JSON. JSON lines are streamed."""
    is_json_lines = _is_json_lines(source.sample_lines)
    for line_number, text in source.iter_lines() if is_json_lines else [(1, read_text(source.path, source.encoding))]:
        yield from _decode_values(text, line_number)


def _is_json_lines(lines: list[str]) -> bool:
    """Return whether the first or the second of ``lines`` is a complete JSON record."""
    if not lines or lines[0].lstrip()[0] == "[" or lines[0].rstrip()[-1] in "[{":
        return False
    candidates = (line for line in lines[:2] if _RECORD_START.match(line))
    return any(not any(isinstance(value, InputError) for _, value in _decode_values(line, 1)) for line in candidates)


def _decode_values(text: str, line: int) -> Iterator[tuple[int, Any]]:
    """Yield the top-level values of ``text``, which starts at ``line``. A top-level array yields its items."""
    start = end = 0
    is_in_array = False
    while match := _VALUE_START.search(text, end):
        line += text.count("\n", start, match.start())
        start = match.start()
        if text[start] == ("]" if is_in_array else "[") and not _SPACY_PAIR.match(text, start):
            is_in_array, end = not is_in_array, start + 1
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line += text.count("\n", start, getattr(error, "pos", start))
            reason = getattr(error, "msg", "the nesting is too deep or a number is too long")
            yield line, InputError(f"is not valid JSON ({reason})", "Correct or remove the record.")
            return
        if _ESCAPED_SURROGATE.search(text, start, end) and _SURROGATE.search(json.dumps(value, ensure_ascii=False)):
            value = InputError("contains an unpaired UTF-16 surrogate", "Remove the unpaired \\ud… escape.")
        yield line, value
    if is_in_array:
        yield line, InputError("the JSON array is not closed", "The file is truncated: export it again.")


def parse_records(source: Source, values: Iterable[tuple[int | None, Any]], parse: RecordParser) -> Iterator[Document]:
    """Parse each ``(line, value)`` of ``source``."""
    return source.iter_documents(values, partial(parse_value, parse=parse))


def parse_value(value: Any, context: RecordContext, parse: RecordParser) -> Document:
    """Parse a JSON object or string. A value with an unexpected structure is an ``InputError``."""
    if isinstance(value, InputError):
        raise value
    if not isinstance(value, dict | str):
        raise InputError(f"{value!r:.60} is not a record", 'Expected an object such as {"text": "…"}.')
    try:
        if isinstance(value, str):
            return parse({"text": value}, context)
        return parse(select_text_field(value, context.text_column) if context.text_column else value, context)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        is_missing = isinstance(error, KeyError)
        message = f"the field {error} is missing" if is_missing else f"a field has the wrong structure ({error})"
        raise InputError(message, "Correct the record, or name its format with --format.") from None


def check_surrogates(text: str) -> None:
    """Raise ``InputError`` if ``text`` has an unpaired surrogate, which UTF-8 cannot encode."""
    if _SURROGATE.search(text):
        raise InputError("contains an unpaired UTF-16 surrogate", "Decode the text with the correct encoding.")


def serialize_json_lines(records: Iterable[Record]) -> Iterator[str]:
    """Yield one line of JSON for each record."""
    return (json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)


def serialize_json_array(records: Iterable[Record]) -> Iterator[str]:
    """Yield the text of a JSON array that has one record per line."""
    yield "["
    for index, line in enumerate(serialize_json_lines(records)):
        yield (",\n" if index else "\n") + line[:-1]
    yield "\n]\n"
