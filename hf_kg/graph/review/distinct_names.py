"""Detection of names that are similar but refer to different entities, which are not proposed for merging."""

import re

lazy from rapidfuzz.distance.Indel import normalized_similarity

from hf_kg.graph.fusion.countries import GEORGIA_STATE, find_country
from hf_kg.graph.fusion.names import HAN, CoarseType, normalize_name
from hf_kg.graph.fusion.short_forms import strip_legal_form

MIN_GIVEN_NAME_SIMILARITY = 0.7
"""The lowest similarity of the given names of two people with one surname. Mohammed and Muhammad have 0.75."""

_ORDINAL = re.compile(r"(?<=[ ,])(?:[ivx]+|jr|sr)\b|(?<=第)[一二三四五六七八九十]+|[一二三四五六七八九十]+世$")
_DIVISION_SUFFIXES = frozenset("省市县区镇乡村")
_ORGANISATION_HEAD_NOUN = re.compile("(?:公司|[大中小]学|[处局院会厂部府队国])$")


def are_distinct_entities(name: str, other_name: str) -> bool:
    """Return whether two canonical names refer to different countries, or to divisions of different levels."""
    territories = {GEORGIA_STATE for text in (name, other_name) if text == GEORGIA_STATE}
    territories |= {country.name for text in (name, other_name) if (country := find_country(text))}
    return len(territories) > 1 or len({name[-1:], other_name[-1:]} & _DIVISION_SUFFIXES) > 1


def has_distinguishing_part(name: str, other_name: str, kind: CoarseType) -> bool:
    """Return whether two similar names differ in a number, an ordinal, a given name or the name of a subdivision."""
    name, other_name = sorted(map(normalize_name, (name, other_name)), key=len)
    ordinals = [_ORDINAL.findall(text) for text in (name, other_name)]
    if re.findall(r"\d+", name) != re.findall(r"\d+", other_name) or (all(ordinals) and ordinals[0] != ordinals[1]):
        return True
    if kind != "person":
        return _is_subdivision(other_name, name, kind)
    (given_name, _, surname), (other_given_name, _, other_surname) = name.rpartition(" "), other_name.rpartition(" ")
    if surname != other_surname or not given_name or other_given_name.startswith(given_name):
        return False
    return normalized_similarity(given_name, other_given_name) < MIN_GIVEN_NAME_SIMILARITY


def _is_subdivision(name: str, parent_name: str, kind: CoarseType) -> bool:
    """A Chinese name begins with that of the region or organisation that contains it, as 联合国安理会 does."""
    if not name.startswith(parent_name) or not re.match(f"[{HAN}]", remainder := name[len(parent_name) :]):
        return False
    if kind == "place":
        return remainder not in _DIVISION_SUFFIXES
    is_complete_name = kind == "organisation" and _ORGANISATION_HEAD_NOUN.search(parent_name)
    return bool(is_complete_name) and strip_legal_form(name) != parent_name
