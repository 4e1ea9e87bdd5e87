"""Sentence and paragraph boundaries in Chinese and English, for windowing and for evidence quotes.

A missed boundary only lengthens a sentence, while a false one can separate a relation's head from its tail. An
ambiguous period is therefore not a boundary. Every line break is one, since normalization joins wrapped lines.
"""

import re
from itertools import pairwise

_CLOSING_MARKS = "\"'”’」』）)\\]》"
_BOUNDARY_CANDIDATE = re.compile(
    rf"[。！？]+[{_CLOSING_MARKS}]*|[.!?]+[{_CLOSING_MARKS}]*(?: ['\"]+(?!\S))*+(?=\s|[一-鿿])|\n"
)
_TRAILING_WORD = re.compile(r"[A-Za-z.]+$")
_NEXT_VISIBLE_CHARACTER = re.compile(r"\s*(\S)")
_WHITESPACE_RUN = re.compile(r"\s{2,}")
_ABBREVIATIONS = re.compile(
    "Mr|Mrs|Ms|Messrs|Dr|Prof|Rev|Hon|Sr|Jr|St|Ste|Mt|Ft|Gen|Col|Maj|Lt|Capt|Cpl|Pvt|Spc|Sgt|Adm|Cmdr|Brig|Amb|Atty|"
    "Gov|Sen|Sens|Rep|Reps|Pres|Supt|Co|Corp|Inc|Ltd|Bros|Dept|Univ|Ave|Blvd|Nos?|Vol|Figs?|Eq|Art|Sec|Rs|"
    "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|vs?|al|cf|ca|pp|approx|[A-Z]|(?:[A-Za-z]{1,2}\\.)+[A-Za-z]"
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Return the ``(start, end)`` offsets of each sentence, in order. The spans cover all non-whitespace characters."""
    boundaries = [match.end() for match in _BOUNDARY_CANDIDATE.finditer(text) if _is_boundary(text, match)]
    return [
        (end - len(segment.lstrip()), start + len(segment.rstrip()))
        for start, end in pairwise([0, *boundaries, len(text)])
        if (segment := text[start:end]).strip()
    ]


def find_paragraph_starts(text: str) -> list[int]:
    """Return the offset of each paragraph after the first. Blank lines separate paragraphs."""
    gaps = _WHITESPACE_RUN.finditer(text)
    return [gap.end() for gap in gaps if gap.start() > 0 and gap.end() < len(text) and gap[0].count("\n") > 1]


def find_sentence_final_periods(text: str) -> list[int]:
    """Return the offsets of the periods that end a sentence and are not part of an abbreviation."""
    offsets = (start + len(text[start:end].rstrip(_CLOSING_MARKS)) - 1 for start, end in split_sentences(text))
    return [offset for offset in offsets if offset > 0 and text[offset] == "." and not _ends_abbreviation(text, offset)]


def _is_boundary(text: str, candidate: re.Match[str]) -> bool:
    mark = candidate.group()[0]
    if mark in "。！？\n":
        return True
    next_match = _NEXT_VISIBLE_CHARACTER.match(text, candidate.end())
    if next_match is None or next_match[1].islower() or next_match[1] in ",.;:!?)":
        return False
    return mark != "." or not _ends_abbreviation(text, candidate.start())


def _ends_abbreviation(text: str, period_offset: int) -> bool:
    word = _TRAILING_WORD.search(text, max(0, period_offset - 12), period_offset)
    return bool(word and _ABBREVIATIONS.fullmatch(word.group()))
