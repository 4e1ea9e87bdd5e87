"""Conversion of offsets that an annotation tool counted in a unit other than code points.

Browsers count an emoji or a rare Chinese character as two UTF-16 code units, and CRLF as one character. All later
offsets then drift from the Python string indices. The offsets are converted, and the text is never modified.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

from hf_kg.document import Entity
from hf_kg.errors import InputError
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.io.tokens import is_inside_word

UNITS = ("codepoint", "utf16", "crlf", "utf16+crlf", "utf8")
LIKELY_UNIT_KEY = "likely_unit"
"""The key in ``Entity.meta`` that marks drifted offsets, which excludes the entity from training."""

_ASTRAL_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


def normalize_unit(unit: str | None) -> str | None:
    """Return the member of ``UNITS`` that ``unit`` denotes, such as ``utf16`` for ``UTF-16``."""
    normalized = unit and re.sub(r"[-_ ]|s$", "", unit.lower()).replace(",", "+")
    if normalized and normalized not in UNITS:
        raise InputError(f"{unit!r} is not a unit of offsets", f"Choose from {', '.join(UNITS)}.")
    return normalized


def make_utf16_converter(text: str) -> Callable[[int], int]:
    """Return a function that converts a code point offset in ``text`` to UTF-16 code units."""
    astral_offsets = [match.start() for match in _ASTRAL_CHARACTER.finditer(text)]
    return lambda offset: offset + bisect_left(astral_offsets, offset)


def convert_offsets(text: str, entities: list[Entity], context: RecordContext) -> list[Entity]:
    """Return ``entities`` with offsets in code points. ``Entity.text`` must be the text in the file, or empty.

    Without a declared unit, offsets are converted only if ``Entity.text`` matches only in another unit. Other
    suspected drift is reported.
    """
    if context.unit:
        return _convert_from_unit(text, entities, context.unit)
    is_consistent = _offsets_match_entity_texts(text, entities)
    if is_consistent and all(entity.text for entity in entities):
        return entities
    units = ["utf16"] * bool(_ASTRAL_CHARACTER.search(text)) + ["crlf"] * ("\r\n" in text)
    candidates = {unit: _convert_from_unit(text, entities, unit) for unit in units + ["utf16+crlf"] * (len(units) == 2)}
    candidates = {unit: converted for unit, converted in candidates.items() if converted != entities}
    if any(entity.text for entity in entities):
        for unit, converted in candidates.items():
            if not is_consistent and _offsets_match_entity_texts(text, converted):
                context.report_problem("offsets converted", f"the stated texts show that offsets count in {unit}")
                return converted
    elif candidates:
        unit = min(candidates, key=lambda unit: _count_implausible_boundaries(text, candidates[unit]))
        _report_unit_mismatch(text, entities, candidates[unit], unit, context)
    return entities


def _report_unit_mismatch(
    text: str, entities: list[Entity], converted: list[Entity], unit: str, context: RecordContext
) -> None:
    """Report drift unless ``converted`` has more implausible boundaries. Mark likely drift in ``Entity.meta``."""
    shifted = [(old, new) for old, new in zip(entities, converted, strict=True) if old != new]
    old_count, new_count = (_count_implausible_boundaries(text, side) for side in zip(*shifted, strict=True))
    if new_count > old_count:
        return
    is_likely = 2 * new_count < old_count
    old, new = shifted[0]
    unit_name = unit.upper().replace("UTF", "UTF-")
    context.report_problem(
        f"{'likely' if is_likely else 'possible'} {unit_name} drift",
        f"[{old.start},{old.end}) is {text[old.start : old.end]!r:.40}, but {text[new.start : new.end]!r:.40} if "
        f"counted in {unit_name} units. Declare the unit with --unit {unit} or --unit codepoint",
    )
    for old, _ in shifted if is_likely else ():
        old.meta[LIKELY_UNIT_KEY] = unit


def _convert_from_unit(text: str, entities: list[Entity], unit: str) -> list[Entity]:
    if unit == "codepoint" or not entities:
        return entities
    # The string index for each offset in `unit`.
    indices: list[int] = []
    for index, character in enumerate(text):
        if not ("crlf" in unit and character == "\n" and text[index - 1 : index] == "\r"):
            width = len(character.encode()) if unit == "utf8" else 1 + ("utf16" in unit and character > "\uffff")
            indices += [index] * width

    def get_index(offset: int) -> int:
        return offset if offset < 0 else indices[offset] if offset < len(indices) else offset - len(indices) + len(text)

    converted = [replace(entity, start=get_index(entity.start), end=get_index(entity.end)) for entity in entities]
    for entity in converted:
        if entity.text == text[entity.start : entity.end].replace("\r\n", "\n"):
            entity.text = text[entity.start : entity.end]
    return converted


def _offsets_match_entity_texts(text: str, entities: list[Entity]) -> bool:
    return all(text[entity.start : entity.end] == entity.text for entity in entities if entity.text)


def _count_implausible_boundaries(text: str, entities: Sequence[Entity]) -> int:
    """Count the span boundaries that are outside the text, on whitespace or inside a word."""
    return sum(
        not text[inner_index : inner_index + 1].strip() or is_inside_word(text, boundary)
        for entity in entities
        for boundary, inner_index in ((entity.start, entity.start), (entity.end, entity.end - 1))
    )
