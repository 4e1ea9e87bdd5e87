"""Blocking: the keys under which a name is compared with the names of other texts.

A *spelling* is a name without the differences that never distinguish two entities. A *block* holds the forms that have
one spelling as their name, as an alias, or as a possible short form.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from hf_kg.graph.fusion import short_forms
from hf_kg.graph.fusion.countries import find_country, is_territory
from hf_kg.graph.fusion.names import HAN, UNTYPED_LABELS, CoarseType, is_bare_surname, normalize_name, strip_accents
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.fusion.within_text import SurfaceForm

SPELLING, LEGAL_FORM, COUNTRY = "another spelling", "name without its legal form", "name of the country"
ADMINISTRATIVE_SUFFIX, WORD_OF_NAME = "name without 省 or 市", "word of the name"

_SEPARATOR = re.compile(r"(?<=[^\W\d])[-·.,:]+(?=\w)|(?<=\d)[-·](?=[^\W\d])")
_DOTTED_INITIALS = re.compile(r"\b[A-Z]\.(?: ?[A-Z]\.)+")
_IGNORED_CHARACTERS = re.compile(rf"['\"\u200e\u200f]|(?<=[{HAN}])\(|(?<=[{HAN}])\)")
# "The Who" keeps its article, which distinguishes it from "WHO". "Al Gore" keeps his given name.
_IGNORED_WORDS = re.compile(r"^the |^The (?=[A-Z]{2})|(?<= )[Tt]he |\b(?:[ae]l[- ]|[AE]l-) ?(?=\w)|(?<= )[AE]l (?=\w)")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_ADMINISTRATIVE_SUFFIX = re.compile(f"(?<=[{HAN}]{{2}})[省市]")
_DISTRICT_SUFFIX = re.compile(f"(?<=[{HAN}]{{2}})(?:(?:壮族|回族|维吾尔)?自治区|[县区])$")


class Role(IntEnum):
    """How a form relates to the spelling of a block. The values are stored."""

    NAME = 0
    ALIAS = 1
    EXPANSION = 2


class BlockEntry(NamedTuple):
    """A surface form's membership in the block of ``spelling``. ``reason`` is the merge reason that it supports."""

    spelling: str
    role: Role
    reason: str


def list_block_entries(surface_form: SurfaceForm, rules: Rules) -> tuple[BlockEntry, ...]:
    """Return the blocks of ``surface_form``. Of the names that are not shared, only a bare surname has one."""
    _, reason, name, label, scope = surface_form
    rule = rules.get_type_rule(label)
    is_person = rule.kind == "person"
    if scope == "shared" and not reason:
        return _list_name_entries(name, rule.kind, label in UNTYPED_LABELS)
    if scope == "shared":
        spelling = compute_spelling(name, is_person)
        entries = [BlockEntry(spelling, Role.ALIAS, reason)]
        if is_person and " " in spelling and short_forms.infer_gender(name):
            # The surname's block needs the title of "Mr Tom Venn", so that "Ms Venn" does not join Tom Venn.
            entries.append(BlockEntry(spelling.rpartition(" ")[2], Role.EXPANSION, "surname"))
        return tuple(entries)
    if scope == "local" and not reason and is_person and rule.identity == "name" and is_bare_surname(name):
        return (BlockEntry(compute_spelling(name, is_person), Role.NAME, SPELLING),)
    return ()


@lru_cache(1 << 16)
def compute_spelling(name: str, is_person: bool = False, separator: str = " ") -> str:
    """Normalize ``name``, drop accents, articles and a person's titles, and replace punctuation with ``separator``."""
    name = _DOTTED_INITIALS.sub(lambda match: re.sub("[. ]", "", match[0]) + " ", name)
    name = normalize_name(_IGNORED_WORDS.sub("", short_forms.strip_neutral_titles(name) if is_person else name))
    spelling = _IGNORED_CHARACTERS.sub("", strip_accents(name)).replace("&", " and ")
    return _SEPARATOR.sub(separator, spelling) or name


@lru_cache(1 << 17)
def _list_name_entries(name: str, kind: CoarseType, is_untyped: bool) -> tuple[BlockEntry, ...]:
    spelling = compute_spelling(name, kind == "person")
    reasons = {spelling: SPELLING}
    if _SEPARATOR.search(normalize_name(name)):
        reasons[compute_spelling(name, kind == "person", separator="")] = SPELLING
    if (transliterated := name.translate(_UMLAUTS)) != name:
        reasons[compute_spelling(transliterated, kind == "person")] = SPELLING
    if kind in ("organisation", "place") and name.startswith("Al "):
        reasons[compute_spelling(name.removeprefix("Al "))] = SPELLING
    if kind == "organisation":
        reasons.setdefault(short_forms.strip_legal_form(spelling), LEGAL_FORM)
    if (kind == "place" or is_untyped) and (country := find_country(name)):
        # A typed location keeps another name of its country only if a rule or a decision overrides the country.
        if is_untyped or name in (country.name, country.chinese_name):
            reasons[compute_spelling(country.name)] = COUNTRY
        return tuple(BlockEntry(key, Role.NAME, reason) for key, reason in reasons.items())
    return (
        *(BlockEntry(key, Role.NAME, reason) for key, reason in reasons.items()),
        *(BlockEntry(key, Role.EXPANSION, reason) for key, reason in _generate_short_spellings(name, spelling, kind)),
    )


def _generate_short_spellings(name: str, spelling: str, kind: CoarseType) -> Iterator[tuple[str, str]]:
    """Yield ``(spelling, reason)`` for the short forms that other texts may use without introducing them."""
    if kind == "organisation" and spelling.endswith("s") and not short_forms.is_acronym(name):
        yield spelling[:-1], "singular of the name"
    if kind == "organisation" and len(words := spelling.split()) == 2 and not any(map(is_territory, words)):
        yield from ((word, WORD_OF_NAME) for word in words)
    if kind == "person" and " " in spelling:
        # A hyphenated word stays whole: the surname of Ban Ki-moon is not Moon.
        words = re.split("[ ·.]", normalize_name(short_forms.strip_neutral_titles(name)))
        if len(words) > 1:
            yield compute_spelling(words[-1]), "surname"
        if words[0] in short_forms.LEADING_SURNAMES:
            yield words[0], "surname"
        if len(words) > 2:
            yield compute_spelling(" ".join(words[-2:])), "part of the name"
            yield compute_spelling(f"{words[0]} {words[-1]}"), "name without a middle name"
    elif kind in ("organisation", "place") and " " in spelling:
        yield from ((acronym.lower(), "acronym") for acronym in short_forms.generate_acronyms(name))
    elif kind in ("organisation", "place") and not spelling.isascii():
        if (stem := _ADMINISTRATIVE_SUFFIX.sub("", spelling)) != spelling:
            yield stem, ADMINISTRATIVE_SUFFIX
        if kind == "place" and (district := _DISTRICT_SUFFIX.sub("", stem)) != stem:
            yield district, "part of the name"
