"""Lexical matching of questions and passages: English word stems and Chinese character bigrams, weighted by IDF."""

import math
import re
import unicodedata
from collections.abc import Collection, Container, Mapping

from hf_kg.graph.fusion.names import HAN

TOKEN = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
"""A Han character, or a word of any other script."""
STEM_LENGTH = 6

_ENGLISH_STOP_WORDS = (
    "a|about|all|also|an|and|any|anything|are|as|at|be|been|between|but|by|can|could|describe|did|do|does|explain|for|"
    "from|give|had|has|have|he|her|him|his|how|i|if|in|into|is|it|its|know|known|list|many|may|me|much|my|no|not|of|on|"
    "or|our|please|s|she|should|show|so|tell|than|that|the|their|them|there|these|they|this|those|to|us|was|we|were|"
    "what|when|where|which|who|whom|whose|why|will|with|would|you"
)
_CHINESE_STOP_WORDS = (
    "为什么|什么|哪里|哪儿|哪些|哪[个家位一年]|多少|时候|怎么样?|如何|是否|请问|介绍|一下|告诉我|关于|有关|之间|发生过?|"
    "[的了是在和与及有吗呢吧谁哪几]"
)
_STOP_WORD = re.compile(rf"\b(?:{_ENGLISH_STOP_WORDS})\b|{_CHINESE_STOP_WORDS}", re.ASCII | re.IGNORECASE)
_WORD_OR_BIGRAM = re.compile(rf"(?=([{HAN}]{{2}}|(?<![{HAN}])[{HAN}]))|([^\W_{HAN}]{{2,}})")
_SUFFIX = re.compile(r"(?<=[a-z]{3})(?:ing|ie[ds]|e[dsr]|[esy])$")


def fold_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def split_phrases(text: str) -> list[str]:
    """Return the parts of ``text`` between stop words and clause punctuation."""
    return [phrase for part in re.split("[?？,，。!！\n]", _STOP_WORD.sub("\n", text)) if (phrase := part.strip())]


def remove_stop_words(text: str) -> str:
    return _STOP_WORD.sub(" ", text)


def extract_terms(text: str) -> set[str]:
    """Return the terms of ``text``, each a substring of ``fold_text(text)``. A lone Han character is a term."""
    matches = _WORD_OR_BIGRAM.findall(remove_stop_words(fold_text(text)))
    return {bigram or _SUFFIX.sub("", word)[:STEM_LENGTH] for bigram, word in matches}


def count_matches(terms: Collection[str], label: str) -> int:
    """Return the number of ``terms`` among the stems of ``label``, or within its Chinese words."""
    label_terms = extract_terms(label)
    return sum(term in label_terms or (not term.isascii() and term in label) for term in terms)


def compute_coverage[Key](terms: Collection[str], passages: Mapping[Key, Container[str]]) -> dict[Key, float]:
    """Return the IDF-weighted fraction of ``terms`` in each passage, disregarding the terms that none contains."""
    keys_by_term = [[key for key, passage in passages.items() if term in passage] for term in sorted(terms)]
    weighted_keys = [(math.log(1 + len(passages) / len(keys)), keys) for keys in keys_by_term if keys]
    total_weight = sum(weight for weight, _ in weighted_keys)
    coverage = dict.fromkeys(passages, 0.0)
    for weight, keys in weighted_keys:
        for key in keys:
            coverage[key] += weight / total_weight
    return coverage
