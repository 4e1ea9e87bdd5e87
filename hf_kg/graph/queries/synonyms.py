"""English and Chinese synonyms of common relations, with which a question is matched to relation names."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from hf_kg.graph.fusion.names import normalize_name

type _Groups = tuple[tuple[str, str], ...]

# Each group is an English and a Chinese regular expression. It holds both relation names and the words of questions.
_RELATION_GROUPS = (
    ("spouse|wife|wives|husband|marry|married|marriage|wed", "配偶|妻子?|丈夫|老婆|老公|夫人|太太|结婚|[嫁娶]"),
    (
        "child(?:ren)?|son|daughter|kid|father|mother|dad|m[ou]m|parent(?! (?:org|comp|tax))",
        "子女|儿子|女儿|孩子|[父母]亲|父母|爸|妈",
    ),
    ("sibling|brother|sister(?! cit)", "兄弟|姐妹|哥哥|弟弟|姐姐|妹妹"),
    ("birth(?:day|place|date)?|born|hometown|how old", "出生|生日|生于|哪里人|籍贯|祖籍|老家"),
    ("death|dead|die|died|kill(?:ed)?|fatalities", "死亡?|去世|逝世|遇难|丧生"),
    ("injured|injuries|wounded|hurt", "受伤|伤者"),
    ("citizen(?:ship)?|nationality", "国籍|哪国人"),
    ("residence|reside|lived?|living", "居住|住在?|家住"),
    ("educated|education|study|studied|studies|graduated?|alma mater|school|college", "毕业|母校|就读|上学"),
    (
        "employ(?:e[dre])?|(?<!notable )(?<!in )(?<!of )work(?:ed|ing)?|official of|agent of",
        "任职|就职|供职|雇主|工作",
    ),
    ("position|job|title|role|occupation|profession", "职位|职务|职业|担任"),
    (
        "head of|lead|leader|led|run|chair(?:man|woman|person)?|ceo|boss|president|prime minister|in charge",
        "负责人|领导人?|董事长|老板|总统|总理",
    ),
    (
        "founder|found(?:ed)?|founding|inception|established?|start(?:ed)?(?! time)|formed|set up",
        "创始人?|创[办立建]|成立|建立",
    ),
    ("headquarter|headquartered|based", "总部"),
    ("located|situated", "位于|坐落|所在"),
    ("capital", "首都|省会"),
    ("member|membership|has part|part of|belong|joined", "成员|属于|加入"),
    (
        "own|owned|owner|subsidiary|subsidiaries|parent (?:organi[sz]ation|company)|acquired?|bought",
        "[子母]公司|拥有|收购|旗下",
    ),
    ("author|writer?|wrote|written|screenwriter|lyrics", "作者|编剧|作词|写"),
    ("creator|created?|developer|develop(?:ed)?|manufacturer|make|maker|made|built", "开发|制造|生产"),
    ("performer|perform(?:ed)?|singer|sing|sang|sung|song", "歌手|唱"),
    ("cast|actor|actress|acted|star|starred|starring", "主演|演员|[出参]演|演[的过了]"),
    ("director|direct(?:ed)?", "导演|执导"),
    ("publisher|publish(?:ed)?|publication|released?|came out", "出版社?|上映|发行"),
    ("award|prize|won|win", "获奖|奖项"),
    ("conflict|fight|fighting|fought|enemy|enemies|at war", "冲突|交战|敌人"),
    ("partner|ally|allies|allied", "合作|伙伴|盟友"),
    ("met|meet|meeting", "会见|会晤|见面"),
    ("visit(?:ed)?|travel(?:l?ed)?|trip|went", "访问|去过"),
    ("spokes(?:person|man|woman)", "发言人"),
    ("magnitude", "震级|几级|多少级"),
    ("height|tall", "身高|多高"),
    ("population|inhabitants", "人口"),
)
_ANSWER_TYPE_GROUPS = (
    ("when|date|time|year|inception", "时候|时间|日期|何时|哪一?[年天]"),
    ("where|place|location|located", "哪[里儿]|何[地处]|地点|出生地|位于"),
)


@cache
def _compile_groups(groups: _Groups) -> list[re.Pattern[str]]:
    return [re.compile(f"(?<![a-z])(?:{english})s?(?![a-z])|{chinese}") for english, chinese in groups]


@lru_cache(1 << 12)
def _find_words(text: str, groups: _Groups) -> dict[int, str]:
    """Map the index of each of ``groups`` that occurs in ``text`` to its first match."""
    text = normalize_name(re.sub("(?<=[a-z])(?=[A-Z])|_", " ", text))
    patterns = enumerate(_compile_groups(groups))
    return {index: match[0] for index, pattern in patterns if (match := pattern.search(text))}


def match_relation(question: str, relation: str) -> list[str]:
    """Return the words of ``question`` that are synonyms of ``relation``: "born" for ``place of birth``."""
    words = _find_words(question, _RELATION_GROUPS)
    return [words[index] for index in _find_words(relation, _RELATION_GROUPS) if index in words]


def has_answer_type(question: str, relation: str) -> bool:
    """Return whether ``question`` asks for a time or a location, and the tail of ``relation`` is one."""
    return not _find_words(question, _ANSWER_TYPE_GROUPS).keys().isdisjoint(_find_words(relation, _ANSWER_TYPE_GROUPS))


def is_relation_word(text: str) -> bool:
    """Return whether the whole of ``text`` is a word for a relation, such as "president" or 首都."""
    return normalize_name(text) in _find_words(text, _RELATION_GROUPS).values()


def find_synonymous_relations(name: str, relations: Iterable[str]) -> list[str]:
    """Return the ``relations`` that are in a group with ``name``, such as ``spouse`` for "wife"."""
    return [relation for relation in relations if match_relation(name, relation)]
