"""Detection of alias definitions, and generation of the short forms (surnames, acronyms) of a full name."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from hf_kg.graph.fusion import names
from hf_kg.graph.fusion.names import CHINESE_SURNAME_REFERENCE, HAN, CoarseType, normalize_name, split_words

Words = tuple[str, ...]

GIVEN_NAME = "given name"
"""The reason that marks a short form as a given name, which is never merged with its full name.

A given name still makes a short form ambiguous: "Morgan" joins neither Morgan Venn nor Orla Morgan if a text has both.
"""

_LEADING_SURNAMES = (
    "ban cai cao chen cheng cho choi deng gao guo han hu huang jiang kim li liang lin liu lu luo ma mao moon park peng "
    "song sun tang tsai wang wen wu xi xie xu yang yoon yu zhang zhao zheng zhou zhu"
)
LEADING_SURNAMES = frozenset(_LEADING_SURNAMES.split())
"""Frequent Chinese and Korean surnames, which precede the given name."""

_OPEN, _CLOSE = "\"'“‘「『《", "\"'”’」』》"
_ALIAS = rf"[^{_OPEN}{_CLOSE}()（），,。；;、\n]{{1,40}}"
_QUOTED_ALIAS = re.compile(rf"[{_OPEN}] ?({_ALIAS}?) ?[{_CLOSE}]")
_DEFINITION_CUE = (
    r"(?:以下|下文|下|后)(?:均|统一)?(?:简称|称)[为作]?|(?:英文)?简称[为作]?|"
    r"herein(?:after)?(?: referred to as| called)?|hereafter|abbreviated(?: as| to)?"
)
_PARENTHETICAL = re.compile(rf"[{_CLOSE}.]? ?[(（] ?([^()（）\n]{{1,80}}?) ?[)）]")
_CUED_ALIAS = re.compile(rf"(?:^|[，,；;] ?)(?:{_DEFINITION_CUE})[:：,]? ?([^，,；;]+)", re.IGNORECASE)
_APPOSITION = re.compile(
    rf"[，,] ?(?:{_DEFINITION_CUE})[:：]? ?"
    rf"(?:(?:the )?[{_OPEN}]({_ALIAS})[{_CLOSE}]|([^{_OPEN}\W]{{2,12}})(?=[，,。.；;]))"
)
_LEGAL_FORM = re.compile(
    r"(?:[ ,.](?:inc|incorporated|corp|corporation|co|company|ltd|limited|llc|llp|plc|pty|gmbh|ag|s\.?a|n\.?v)\.?)+$|"
    "(?<=..)(?:股份)?(?:有限(?:责任)?)?公司$"
)
_ACRONYM = re.compile(r"[A-Z]{2}[\w-]{1,10}")
_ACRONYM_WORD = re.compile(r"(?<!['\w])\w+")
_NAME_WITH_ROLE = re.compile(f"(?:{names.LEGAL_ROLES})([{HAN}x×*]{{2,}})")
_GENDERED_TITLE = re.compile(
    "(?:mr|sir|lord)[. ].*|.+(?:先生|大爷)|(?P<female>(?:mrs|ms|miss|dame|lady)[. ].*|.+(?:女士|小姐|大妈|阿姨))"
)
_NAME_WITH_TITLE = re.compile(f"([{HAN}]{{2,4}})(?:先生|女士|小姐|教授|同志)")
_STOP_WORDS = frozenset({"of", "the", "and", "for", "in", "on", "to", "at", "de", "la", "du", "des", "der", "et"})
_GENERATION_SUFFIXES = frozenset({"jr", "sr", "ii", "iii", "iv"})
# A generic word for a type of organisation.
_DESIGNATOR = re.compile(
    "inc|corp|corporation|co|company|ltd|limited|group|holdings|university|college|school|institute|party|club|fc|"
    "records|music|publishing|press|pictures|studios|entertainment|airlines|motors|industries|systems|technologies|"
    "commission|committee|council|parliament|congress|senate|assembly|legislature|court|army|navy|museum|network"
)
_OFFICIAL_PLACE_NAME = re.compile(r"(?:\S+ )?(?:republic|kingdom) of (.+)|(\w{2,})[省市]")
_ADVERBS = "also|better|best|formerly|originally|previously|commonly|officially|simply|locally|often|sometimes|later"
_ALIAS_CONNECTIVE = re.compile(
    rf"[ ,;()（），；]*(?:(?:(?:which|who) )?(?:(?:is|was) )?(?:(?:{_ADVERBS}) )+(?:called|named|spelled|spelt)|"
    rf"(?:(?:which|who) (?:is|was) )?(?:(?:{_ADVERBS}) )*(?:known|referred to)(?: (?:{_ADVERBS}))? as|"
    rf"formerly|or simply|a\.?k\.?a\.?|alias|n[ée]e|(?<=[(;])\s?born|(?<=[(;] )born|(?<=\()or|(?<=\( )or|"
    rf"[又亦也简俗旧原别]称为?|[又原别本艺笔]名|曾用名)(?: [Tt]he)?[ :：{_OPEN}]*"
)
# The text between a name and its parenthesized spelling in another language: " (" or " (Arabic: ".
_FOREIGN_NAME_GAP = re.compile(r" ?[(（](?:[^()（）:：]{1,24}[:：])? ?")
_MAX_NAME_WORD_COUNT = 12


class AliasDefinition(NamedTuple):
    """An ``alias``, and the ``phrase`` of the text that defines it.

    Attributes:
        requires_mention: Whether the definition counts only if ``alias`` is also tagged as an organisation.
    """

    alias: str
    phrase: str
    requires_mention: bool = False


def find_definitions(text: str, name: str, end: int) -> list[AliasDefinition]:
    """Return the aliases that ``text`` defines directly after the mention of ``name`` that ends at offset ``end``."""
    if apposition := _APPOSITION.match(text, end):
        return [AliasDefinition(apposition[1] or apposition[2], name + apposition[0])]
    if not (parenthetical := _PARENTHETICAL.match(text, end)):
        return []
    content, phrase = parenthetical[1], name + parenthetical[0]
    if cue_match := _CUED_ALIAS.search(content):
        aliases = _QUOTED_ALIAS.findall(cue_match[1]) or re.split("或者?|、| or ", cue_match[1])
    elif "《" not in content and _QUOTED_ALIAS.sub("", content).strip(" ,、") in ("", "the", "or", "or the", "或"):
        aliases = _QUOTED_ALIAS.findall(content)
    elif is_abbreviation(content, name):
        aliases = [content]
    else:
        # An acronym in another language, as in 世界卫生组织（WHO）, matches no letter of the name.
        return [AliasDefinition(content, phrase, requires_mention=True)] if _ACRONYM.fullmatch(content) else []
    return [AliasDefinition(alias.strip(), phrase) for alias in aliases if alias.strip()]


def is_derived_from(alias: str, name: str) -> bool:
    """Return whether ``alias`` is formed from ``name``, unlike generic terms such as "Licensor" and 目标公司."""
    if re.search("[A-Z]{2}", alias):
        return True
    if characters := set(re.findall(f"[{HAN}]", alias.removesuffix("公司"))):
        return len(alias) > 1 and 3 * len(characters.intersection(name)) >= 2 * len(characters)
    first_word = "".join(split_words(alias)[:1])
    return not _DESIGNATOR.fullmatch(first_word) and any(word.startswith(first_word[:4]) for word in split_words(name))


def is_alias_connective(first_name: str, gap: str, second_name: str) -> bool:
    """Return whether ``gap`` equates two names: "also known as", or a parenthesis with a change of script."""
    if _FOREIGN_NAME_GAP.fullmatch(gap):
        return _detect_script(first_name) != _detect_script(second_name) and not second_name.isupper()
    return bool(_ALIAS_CONNECTIVE.fullmatch(gap))


def _detect_script(name: str) -> str:
    return unicodedata.name(next(filter(str.isalpha, name), " "), " ").partition(" ")[0]


def is_abbreviation(alias: str, name: str) -> bool:
    """Return whether ``alias`` is a subsequence of ``name`` with the same first letter, as NAFTA or 中科院 are."""
    letters, name_letters = (re.sub(r"\W", "", normalize_name(text)) for text in (alias, name))
    if not 2 <= len(letters) < len(name_letters) or letters[0] != name_letters[0]:
        return False
    if re.match(f"[{HAN}]", letters):
        # A contiguous substring, as in 北京大学（北京）, is a location and not an alias.
        is_plausible = letters not in name_letters
    else:
        is_plausible = " " not in alias and " " in name and 2 * sum(map(str.isupper, alias)) >= max(len(letters), 3)
    remaining_letters = iter(name_letters)
    return is_plausible and all(letter in remaining_letters for letter in letters)


def is_acronym(name: str) -> bool:
    """Return whether ``name`` is one word of which at least half the letters are uppercase, as UN and BoJ are."""
    letters = re.sub(r"^[Tt]he |\.", "", name)
    return letters.isalnum() and 2 * sum(map(str.isupper, letters)) >= max(len(letters), 3)


@lru_cache(1 << 16)
def infer_gender(name: str) -> str | None:
    """Return ``female`` or ``male`` if a person's ``name`` has a form of address that states it."""
    match = _GENDERED_TITLE.fullmatch(normalize_name(name))
    return match and ("female" if match["female"] else "male")


def strip_legal_form(normalized_name: str) -> str:
    return _LEGAL_FORM.sub("", normalized_name)


@lru_cache(1 << 16)
def strip_neutral_titles(name: str) -> str:
    """Return a person's ``name`` without titles such as Mr, Ms, Dr, President, 先生 and 教授.

    A name keeps its titles if it starts with Mrs or Lady, because "Mrs Tom Venn" is not Tom Venn. A Chinese surname
    without a given name also keeps its title: 岑先生 is unchanged, and 岑文澜先生 becomes 岑文澜.
    """
    if (match := _NAME_WITH_TITLE.fullmatch(name)) and not CHINESE_SURNAME_REFERENCE.fullmatch(name):
        return match[1]
    return name if normalize_name(name).startswith(("mrs", "lady")) else names.strip_titles(name)


@lru_cache(1 << 16)
def get_lookup_words(name: str, kind: CoarseType) -> Words:
    """Return the words under which ``name`` is looked up among the short forms of other names."""
    if kind != "person":
        return ("".join(split_words(name)).upper(),) if is_acronym(name) else split_words(name)
    normalized = normalize_name(name)
    match = _NAME_WITH_ROLE.fullmatch(normalized) or CHINESE_SURNAME_REFERENCE.fullmatch(normalized)
    return (match[1],) if match else split_words(strip_neutral_titles(name))


@lru_cache(1 << 16)
def generate_short_forms(name: str, kind: CoarseType) -> dict[Words, str]:
    """Map each possible short form of ``name`` to its merge reason. Acronyms are uppercase, the rest is normalized."""
    words = split_words(name)
    if not 0 < len(words) <= _MAX_NAME_WORD_COUNT or kind == "value":
        return {}
    if kind == "person":
        return dict(_generate_person_forms(words))
    forms = dict(_generate_organisation_forms(name, words) if kind == "organisation" else ())
    if kind == "place" and (match := _OFFICIAL_PLACE_NAME.fullmatch(" ".join(words))):
        forms[tuple((match[1] or match[2]).split())] = "part of the name"
    if kind not in ("thing", "event"):
        forms[words] = "another spelling"
    return forms | {(acronym,): "acronym" for acronym in generate_acronyms(name)}


def _generate_person_forms(words: Words) -> Iterator[tuple[Words, str]]:
    yield words, "another spelling"
    first_word = words[0]
    if len(words) == 1:
        if re.fullmatch(f"[{HAN}]{{2,4}}", first_word) and not CHINESE_SURNAME_REFERENCE.fullmatch(first_word):
            for surname in filter(CHINESE_SURNAME_REFERENCE.fullmatch, (first_word[:1], first_word[:2])):
                yield (surname,), "surname"
        return
    # Orla Venn and Orla Venn Jr. are two people, so the suffix stays in every form except the surname alone.
    suffix = words[-1:] if words[-1] in _GENERATION_SUFFIXES and len(words) > 2 else ()
    words = words[: len(words) - len(suffix)]
    yield (first_word,), "surname" if first_word in LEADING_SURNAMES else GIVEN_NAME
    for start in range(1, len(words)):
        yield words[start:] + suffix, "part of the name"
    yield words[-1:], "surname"
    yield (*(word[0] for word in words[:-1]), words[-1], *suffix), "initials"
    for middle_name in ((), *((word,) for word in words[1:-1])):
        yield (first_word, *middle_name, words[-1], *suffix), "name without a middle name"


def _generate_organisation_forms(name: str, words: Words) -> Iterator[tuple[Words, str]]:
    """Only designators are dropped from the end: Quillmark Records is Quillmark, but Quillmark Europe is not."""
    for end in range(len(words) - 1, 0, -1):
        if not _DESIGNATOR.fullmatch(words[end]):
            break
        yield words[:end], "part of the name"
    if "of" in words[1:]:
        yield words[: len(words) - 1 - words[::-1].index("of")], "part of the name"
    elif words[-1].endswith("s") or _DESIGNATOR.fullmatch(words[-1]):
        yield from ((suffix, "part of the name") for suffix in (words[-1:], words[-3:]))
    if (stem := strip_legal_form(normalize_name(name))) != normalize_name(name):
        yield from ((split_words(stem + suffix), "name without its legal form") for suffix in ("", "公司"))


@lru_cache(1 << 16)
def generate_acronyms(name: str) -> frozenset[str]:
    """Return the uppercase initials of ``name``, with and without its stop words and its legal form."""
    acronyms = set()
    for variant in {normalize_name(name), strip_legal_form(normalize_name(name))}:
        if len(words := _ACRONYM_WORD.findall(variant)) > 1:
            acronyms.add("".join([word[0] for word in words]))
            acronyms.add("".join([word[0] for word in words if word not in _STOP_WORDS]))
    return frozenset(acronym.upper() for acronym in acronyms if len(acronym) > 1)
