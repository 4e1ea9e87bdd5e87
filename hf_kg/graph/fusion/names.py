"""Normalization of names and entity types, and detection of names that are local to their document."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from hf_kg.document import UNKNOWN_TYPE
from hf_kg.entity_labels import TYPE_SYNONYMS

CoarseType = Literal["person", "organisation", "place", "value", "event", "thing"]
"""The supertype of an entity type, which selects the name heuristics. A rules file sets it with the key ``kind``.

Examples of entity types:

- ``person``: PER, author, 人物, 歌手.
- ``organisation``: ORG, company, 机构, 学校.
- ``place``: LOC, GPE, nationality, 地点.
- ``value``: DATE, MONEY, TITLE, 金额.
- ``event``: attack trigger, 地震触发词.
- ``thing``: MISC, product, 图书, and any type that is not recognised.
"""

HAN = "\u3400-\u9fff\U00020000-\U000323af"
"""The Han ideographs, as the content of a regular expression's character class."""
_PUNCTUATION_TABLE = str.maketrans("‘’“”‐‑–—•・", "''\"\"----··", "\u00ad\u200b\u2060\ufeff")
_REDUNDANT_SPACE = re.compile(rf" (?![^\W{HAN}])|(?<![^\W{HAN}]) ")
_QUOTED_NAME = re.compile(r"\"([^\"]+)\"|'([^']+)'|《([^《》]+)》|「([^「」]+)」")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"\w+(?:['-]\w+)*")
_DOTTED_ACRONYM = re.compile(r"(?:[a-z]\.)+[a-z]")
_LEADING_ARTICLE = re.compile(r"^the (?=\S+ |[a-z]\.[a-z]\b)")

UNTYPED_LABELS = frozenset({UNKNOWN_TYPE, "entity"})
"""The labels that readers assign if their input has no entity types."""
MISCELLANEOUS_TYPES = frozenset({"misc", "miscellaneous", "其他", "其它"})
_TYPE_NAMESPACE = re.compile("^(?:https?://.*[/#]|.*:|/)")
_COARSE_TYPE_PATTERNS: dict[CoarseType, str] = {
    # UIE's convention for a trigger's label, and the nine groups of DuEE's event types.
    "event": ".*触发词|.+[ _-]trigger(?:[ _-]word)?|"
    "(?:财经/交易|产品行为|交往|竞赛行为|人生|司法行为|灾害/意外|组织关系|组织行为)-.+",
    "person": "human|name|author|actor|singer|judge|lawyer|patient|victim|suspect|defendant|plaintiff|witness|employee|"
    "politician|scientist|researcher|writer|athlete|(?:musical[ _-]?)?artist|"
    ".*[ _-]person|person[ _-].*|(?!非|法人).*(?:人|人主体|人物|姓名|者|员)|歌手|导演|作家|法官|律师|医生|原告|被告",
    "organisation": "company|corporation|institution|agency|(?:political[ _-]?)?party|team|school|university|court|"
    "government|"
    ".*(?:公司|企业|机构|组织|单位|学校|医院|法院|出版社|电视台)|法人|非自然人主体",
    "place": "gpe|geo|fac|facility|city|town|country|state|region|address|norp|nationality|"
    ".*(?:地点|地址|地区|城市)|国家|国籍|行政区",
    "value": "other|num|number|cardinal|ordinal|percent|percentage|temporal|duration|age|currency|"
    "(?:job[ _-]?)?title|职位|职务|"
    "(?:.*[ _-])?(?:date|time|year|money|amount|price|quantity|value)|"
    ".*(?:日期|时间|年份|金额|数字|数量|数值|价格|年龄|比例|百分比|剂量|人数|深度)|货币|震级",
    "thing": ".*",
}

_TITLES = re.compile(
    "^(?:(?:mr|mrs|ms|miss|mx|dr|prof|professor|sir|dame|lord|lady|president|senator|sen|gov|governor|gen|general|col|"
    "colonel|lt|maj|capt|captain|sgt|rep|judge|prime|minister|secretary|ambassador|mayor|chairman|rev)"
    r"(?: ?\. ?| )(?!of ))+(?=\w)",
    re.IGNORECASE,
)
LEGAL_ROLES = (
    "被告人|被告|原告|被上诉人|上诉人|被申请人|申请人|被害人|受害人|犯罪嫌疑人|嫌疑人|第三人|当事人|证人|死者|伤者|患者"
)
_SURNAME = f"(?:欧阳|司马|上官|诸葛|东方|皇甫|尉迟|公孙|慕容|司徒|令狐|夏侯|[{HAN}])"
# A surname alone or with a form of address: 张, 老张, 张先生. Group 1 is the surname.
CHINESE_SURNAME_REFERENCE = re.compile(
    f"(?:[老小阿](?={_SURNAME}$))?({_SURNAME})"
    "(?:先生|女士|小姐|老师|医生|大夫|教授|律师|警官|师傅|经理|主任|书记|同学|大爷|大妈|阿姨|[局市县校院部队]长|总|氏|姓.{0,2})?"
)
_ANONYMOUS_NAME = re.compile(
    rf".*某.*|[{HAN}]{{1,2}}[x×*]+[{HAN}]?\d?|(?:{LEGAL_ROLES}|[甲乙丙丁双对]方)[一二三四五\d]?|"
    "该.{1,4}|[本我贵](?:[院司局行校厂国省市县人]|公司)|"
    r"(?:the )?(?:defendant|plaintiff|appellant|respondent|claimant|petitioner|accused)s?(?: (?:\d+|[a-z]))?|"
    r"(?:the|this|our) (?:company|group|corporation|firm|bank|court)|j(?:ohn|ane) doe"
)
_COMMON_NOUN = re.compile(
    r"(?:(?:the|this|that|an?|our|its|their) )?(?:company|group|corporation|firm|bank|court|government|ministry|"
    r"department|committee|commission|council|board|agency|university|school|hospital|police|army|navy|parliament|"
    r"party|buyer|seller|tenant|landlord|city|country|state|victim|driver|patient)|he|she|it|they|we|him|her|them|"
    r"(?:保险)?公司|集团|银行|(?:人民)?法院|医院|学校|政府|警方|交警|民警|记者|司机|驾驶员|男子|女子|当地|现场|[他她它我]们?|"
    "[省市县区镇乡村].{0,5}[局院府委厅队]|派出所|"
    "(?:当地|公安|卫生|教育|民政|消防|交警|武警|地震|气象|安监|交通|人民|中心|急救|疾控|第[一二三四五])+"
    "(?:[局厅]|[大支中总]?队|部门|机关|医院|中学|小学|中心|政府)"
)
# A Chinese compound ends with its head noun. These heads denote a class of people, and no given name ends with one.
_PERSON_NOUN = re.compile(
    f"[{HAN}]*(?:[者员]|分子|司机|[男女]子|[男女]孩|[村市居农游网平灾]民|学生|[工老路行病军]人|[乘游旅顾]客|儿童|官兵|警察|[歹匪暴]徒)们?"
)
_CLASS_NOUN = re.compile(
    f"{_PERSON_NOUN.pattern}|[{HAN}]*(?:[车船艇人方]|车辆|巴士|[大中小]巴|[货客油邮]轮|[飞客战]机|团伙)"
)
_NOUN_PHRASE = re.compile(r"(?:[Tt]h(?:e|is|at|ese|ose)|[Aa]n?|[Oo]ur|[Ii]ts|[Tt]heir) [a-z][a-z '-]*")
_LITERAL = re.compile(
    r"(?:1\d|20)\d\d|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[t ][\d:.+z]+)?|\d{4}年(?:\d{1,2}月(?:\d{1,2}日)?)?|"
    r"[$€£¥][\d,.]+(?: ?(?:[kmb]|million|billion))?|[\d,.]+(?:%|[万亿]?美?元)"
)
_RELATIVE_TIME = re.compile(
    r"(?:today|yesterday|tomorrow|tonight|now|(?:mon|tues|wednes|thurs|fri|satur|sun)day|last|next|this|that)\b.*|"
    r".* ago|(?:[今昨明前当次同去本该近][天日晚年月]|[上下本]个?[周月]|目前|日前).*"
)


@lru_cache(1 << 16)
def normalize_name(name: str) -> str:
    """Normalize width, case, Unicode form, spacing and punctuation, and strip quotes and a leading article."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    text = " ".join(text.translate(_PUNCTUATION_TABLE).split())
    if quoted := _QUOTED_NAME.fullmatch(text):
        text = quoted[quoted.lastindex or 0].strip()
    text = _REDUNDANT_SPACE.sub("", _LEADING_ARTICLE.sub("", text)).removesuffix(".") or text
    return text.replace(".", "") if _DOTTED_ACRONYM.fullmatch(text) else text


@lru_cache(1 << 12)
def normalize_type(label: str) -> str:
    """Return the canonical name of an entity type: ``PER``, ``Peop`` and ``人物`` all give ``person``."""
    label = normalize_name(label)
    return next((canonical for canonical, pattern in TYPE_SYNONYMS.items() if re.fullmatch(pattern, label)), label)


@lru_cache(1 << 12)
def strip_namespace(label: str) -> str:
    """Return the normalized type without its namespace: ``schema:Person`` and ``type::person`` give ``person``."""
    return normalize_type(_TYPE_NAMESPACE.sub("", normalize_name(label)))


def infer_coarse_type(entity_type: str) -> CoarseType:
    """Return the coarse type of a normalized entity type.

    The type may have a namespace, as ``schema:person`` does, or a subtype, as ``location-gpe`` does.
    """
    local_name = strip_namespace(entity_type)
    base_type = normalize_type(re.split("[-/.]", local_name)[0])
    if (coarse_type := _match_coarse_type(entity_type)) != "thing":
        return coarse_type
    # An ontology's "other" and "event" are classes of names, unlike the plain labels of values and triggers.
    if local_name in ("other", "event"):
        return "thing"
    return _match_coarse_type(base_type if base_type in TYPE_SYNONYMS else local_name)


def _match_coarse_type(entity_type: str) -> CoarseType:
    return next(name for name, regex in _COARSE_TYPE_PATTERNS.items() if re.fullmatch(f"{name}|{regex}", entity_type))


def strip_accents(text: str) -> str:
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text))


@lru_cache(1 << 16)
def split_words(name: str) -> tuple[str, ...]:
    """Return the normalized words, without accents or a leading article. Hyphens and apostrophes stay in words."""
    words = tuple(_WORD.findall(strip_accents(normalize_name(name))))
    return words[1:] if words[:1] == ("the",) else words


def strip_titles(name: str) -> str:
    """Return a person's name without leading titles."""
    return _TITLES.sub("", name)


def is_literal(name: str) -> bool:
    """Return whether ``name`` is a year, a numeric date, a percentage or an amount of money."""
    return bool(_LITERAL.fullmatch(normalize_name(name)))


def is_bare_surname(name: str) -> bool:
    """Return whether a person's ``name`` is one capitalized word, apart from titles, and not a role or a pronoun."""
    normalized, untitled = normalize_name(name), strip_titles(name)
    is_description = _ANONYMOUS_NAME.fullmatch(normalized) or _COMMON_NOUN.fullmatch(normalized)
    return len(split_words(untitled)) == 1 and untitled != untitled.lower() and not is_description


def is_document_scoped_name(name: str, kind: CoarseType, entity_type: str) -> bool:
    """Return whether ``name``, of the normalized ``entity_type``, may refer to different entities in two texts."""
    normalized = normalize_name(name)
    if kind == "value":
        return bool(_RELATIVE_TIME.fullmatch(normalized))
    if _ANONYMOUS_NAME.fullmatch(normalized):
        return True
    if kind in ("thing", "event"):
        return entity_type in MISCELLANEOUS_TYPES and bool(_CLASS_NOUN.fullmatch(normalized))
    if _COMMON_NOUN.fullmatch(normalized) or _NOUN_PHRASE.fullmatch(name):
        return True
    if kind != "person":
        return False
    # Scripts without letter case, such as Chinese and Korean, write a full name as one word.
    if normalized.upper() == normalized:
        return bool(CHINESE_SURNAME_REFERENCE.fullmatch(normalized) or _PERSON_NOUN.fullmatch(normalized))
    return len(split_words(strip_titles(name))) <= 1 and not any(map(str.isdigit, normalized))
