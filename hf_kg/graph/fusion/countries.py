"""The country that an English or Chinese name, abbreviation, adjective or demonym refers to.

Names come from the Unicode CLDR, through Babel. The CLDR has no demonyms, so English ones come from countryinfo.
"""

import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

lazy from babel import Locale
lazy from countryinfo import all_countries

from hf_kg.graph.fusion.names import normalize_name, strip_accents

COUNTRY_TYPES = frozenset({"place", "gpe", "geo", "country", "norp", "nationality", "国家", "国籍"})
"""The normalized entity types under which the name of a country refers to that country."""
DEMONYM = "demonym"
GEORGIA_STATE = "Georgia (US state)"
# A shared demonym resolves to the most populous territory only if its population ratio to every other exceeds this.
MIN_POPULATION_RATIO = 20

# The context of the US state of Georgia, and that of the country, which has priority.
_GEORGIA_STATE_CUE = re.compile(
    r"\b(?:Atlanta|Savannah|Alabama|Tennessee|Carolina|Florida|[Ss]tate of Georgia|[Gg]overnor of Georgia|"
    r"County ?, Georgia|Georgia ?, (?:in )?(?:the )?(?:U\.?S|United States))"
)
_GEORGIA_COUNTRY_CUE = re.compile(r"\b(?:Tbilisi|Caucasus|Abkhazia|Ossetia|Soviet|Armenia|Azerbaijan)")
# A word after which a demonym is attributive, as in "German minister", and is not the name of a language.
_MODIFIED_WORD = re.compile(
    r" (?!(?:an?|and|or|as|at|by|for|from|in|into|is|of|on|the|to|was|were|with|since|but|because|when|which|[a-z]+ly|"
    r"language|dialect|speak\w*|translation|version|edition|subtitle|word|name|term|grammar|lesson|teacher)s?\b)[^\W\d]"
)
_NON_COUNTRY_CODES = frozenset({"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"})
# Babel has one name for each territory, without the CLDR's short and variant names. These lists hold the canonical
# name, then its aliases. The keys are ISO 3166 codes.
_ENGLISH_NAMES = {
    "AE": ["United Arab Emirates", "UAE"],
    "BA": ["Bosnia and Herzegovina", "Bosnia", "Bosnia-Herzegovina"],
    "CD": ["Democratic Republic of the Congo", "DRC", "DR Congo", "Democratic Republic of Congo"],
    "CG": ["Republic of the Congo", "Republic of Congo"],
    "CI": ["Ivory Coast"],
    "CN": ["China", "PRC", "People's Republic of China"],
    "CZ": ["Czech Republic"],
    "DE": ["Germany", "Federal Republic of Germany"],
    "GB": ["United Kingdom", "UK", "Britain", "Great Britain"],
    "GB-ENG": ["England"],
    "GB-SCT": ["Scotland"],
    "GB-WLS": ["Wales"],
    "HK": ["Hong Kong"],
    "IR": ["Iran", "Islamic Republic of Iran"],
    "KP": ["North Korea", "DPRK", "Democratic People's Republic of Korea"],
    "KR": ["South Korea", "ROK", "Republic of Korea"],
    "MM": ["Myanmar"],
    "MO": ["Macau", "Macao"],
    "PS": ["Palestine"],
    "RU": ["Russia", "Russian Federation"],
    "SU": ["Soviet Union", "USSR"],
    "SY": ["Syria", "Syrian Arab Republic"],
    "TR": ["Turkey"],
    "US": ["United States", "US", "USA", "America", "United States of America"],
}
_CHINESE_NAMES = {
    "AE": ["阿联酋"],
    "AU": ["澳大利亚", "澳洲"],
    "BA": ["波黑"],
    "CN": ["中国", "中华人民共和国"],
    "DE": ["德国", "德"],
    "FR": ["法国", "法"],
    "GB": ["英国", "英"],
    "GB-ENG": ["英格兰"],
    "GB-SCT": ["苏格兰"],
    "GB-WLS": ["威尔士"],
    "HK": ["香港", "中国香港", "香港特别行政区"],
    "ID": ["印度尼西亚", "印尼"],
    "JP": ["日本", "日"],
    "KR": ["韩国", "韩", "大韩民国"],
    "MO": ["澳门", "中国澳门", "澳门特别行政区"],
    "PS": ["巴勒斯坦"],
    "RU": ["俄罗斯", "俄", "俄罗斯联邦"],
    "SA": ["沙特阿拉伯", "沙特"],
    "SU": ["苏联", "前苏联"],
    "US": ["美国", "美", "美利坚合众国"],
}
# countryinfo has one demonym for each country, and no second spelling or separate noun.
_EXTRA_DEMONYMS = {
    "Argentina": ["Argentine", "Argentinian"],
    "Botswana": ["Botswanan"],
    "Cape Verde": ["Cape Verdean"],
    "Denmark": ["Dane"],
    "Djibouti": ["Djiboutian"],
    "Ecuador": ["Ecuadorian"],
    "England": ["English"],
    "Finland": ["Finn"],
    "Iceland": ["Icelandic"],
    "Kazakhstan": ["Kazakh"],
    "Kosovo": ["Kosovar", "Kosovan"],
    "Kyrgyzstan": ["Kyrgyz"],
    "Maldives": ["Maldivian"],
    "Nepal": ["Nepali"],
    "Philippines": ["Philippine"],
    "Saudi Arabia": ["Saudi"],
    "Scotland": ["Scot", "Scottish"],
    "Slovakia": ["Slovakian"],
    "Slovenia": ["Slovenian"],
    "Soviet Union": ["Soviet"],
    "Spain": ["Spaniard"],
    "Suriname": ["Surinamese"],
    "Sweden": ["Swede"],
    "Tajikistan": ["Tajik"],
    "Turkey": ["Turk"],
    "United Kingdom": ["Briton"],
    "Uzbekistan": ["Uzbek"],
    "Wales": ["Welsh"],
}


class Country(NamedTuple):
    """A result of ``find_country``: the canonical English ``name`` and ``chinese_name``, and the merge ``reason``."""

    name: str
    chinese_name: str
    reason: str = "name of the country"


@lru_cache(1 << 16)
def find_country(name: str) -> Country | None:
    return _load_countries().get(_normalize_country(name))


def is_nationality(name: str, text: str, end: int) -> bool:
    """Return whether the mention of ``name`` that ends at offset ``end`` is a demonym that cannot be a language."""
    is_plural_or_attributive = name.endswith("s") or _MODIFIED_WORD.match(text, end)
    return bool(is_plural_or_attributive and (country := find_country(name)) and country.reason == DEMONYM)


def find_homonymous_state(name: str, text: str) -> str | None:
    """Return the name of the US state that the country name ``name`` refers to in ``text``. Only Georgia is both."""
    is_state = (
        normalize_name(name) == "georgia" and _GEORGIA_STATE_CUE.search(text) and not _GEORGIA_COUNTRY_CUE.search(text)
    )
    return GEORGIA_STATE if is_state else None


def is_territory(name: str) -> bool:
    """Return whether ``name`` refers to a country, or is the English name of a continent or a region of the world."""
    return bool(find_country(name)) or normalize_name(name) in _load_territory_names()


@cache
def _load_territory_names() -> frozenset[str]:
    return frozenset(map(normalize_name, Locale("en").territories.values()))


def _normalize_country(name: str) -> str:
    return normalize_name(strip_accents(normalize_name(name)).removeprefix("the ").replace("&", " and "))


@cache
def _load_countries() -> dict[str, Country]:
    english, simplified, traditional = (Locale.parse(code).territories for code in ("en", "zh", "zh_Hant"))
    countries: dict[str, Country] = {}
    names: dict[str, Country] = {}
    for code in sorted({*filter(str.isalpha, english), *_ENGLISH_NAMES} - _NON_COUNTRY_CODES):
        english_names = list(filter(None, [*_ENGLISH_NAMES.get(code, ()), english.get(code)]))
        chinese_names = list(filter(None, [*_CHINESE_NAMES.get(code, ()), simplified.get(code), traditional.get(code)]))
        country = countries[code] = Country(english_names[0].replace("&", "and"), chinese_names[0])
        demonym = country._replace(reason=DEMONYM)
        names |= {name + suffix: demonym for name in chinese_names if len(name) > 1 for suffix in "人籍"}
        names |= dict.fromkeys(english_names + chinese_names, country)
    by_name = {country.name: country for country in countries.values()}
    populations: dict[str, dict[Country, int]] = defaultdict(dict)
    for record in (country.info() for country in all_countries()):
        # The name has priority, because countryinfo gives Wales the code of the United Kingdom.
        if match := by_name.get(record["name"]) or countries.get(record.get("ISO", {}).get("alpha2")):
            names.setdefault(record["name"], match)
            for adjective in filter(None, (record.get("demonym") or "").split(",")):
                populations[adjective][match] = record.get("population") or 0
    demonyms = {}
    # Ambiguous demonyms are omitted: Chinese resolves to China and not Macau, but Congolese has no country.
    for adjective, by_country in populations.items():
        largest, *others = sorted(by_country, key=by_country.__getitem__, reverse=True)
        if all(by_country[largest] > MIN_POPULATION_RATIO * by_country[other] for other in others):
            demonyms[adjective] = largest
    demonyms |= {adjective: by_name[name] for name, adjectives in _EXTRA_DEMONYMS.items() for adjective in adjectives}
    return {
        _normalize_country(adjective + ending): country._replace(reason=DEMONYM)
        for adjective, country in demonyms.items()
        for ending in ("", "s")
    } | {_normalize_country(name): country for name, country in names.items()}
