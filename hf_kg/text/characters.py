"""Edits that give characters and whitespace their usual forms."""

import re
import unicodedata
from collections.abc import Iterator

from hf_kg.text.offsets import Edit

# The CJK Radicals Supplement has no NFKC mappings. These radicals are also characters, and PDF fonts substitute them.
_RADICALS = dict(
    zip(
        "⺁⺎⺒⺩⻗⺟⺠⻁⻄⻅⻆⻉⻋⻑⻒⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
        "厂兀巳王雨母民虎西见角贝车長镸长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟",
        strict=True,
    )
)
_REPLACEMENTS = (
    _RADICALS
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff", "")
    | dict.fromkeys("\r\v\f\x85\u2028", "\n")
    | {"\u2029": "\n\n", "\u2010": "-", "\u2011": "-"}
    # NFKC maps this Kangxi radical to the traditional variant, but it mostly stands for the simplified one.
    | {"⼾": "户"}
)
# NFKC is not applied to everything, since it would also change Chinese punctuation, superscripts and numerals.
_COMPATIBILITY_CHARACTERS = (
    "\u00a0\u2000-\u200a\u202f\u205f\u2f00-\u2fd5\uf900-\ufad9\ufb00-\ufb06\U0001d400-\U0001d7ff\U0002f800-\U0002fa1d"
)
_UNUSUAL_CHARACTER = re.compile(f"[{''.join(_REPLACEMENTS)}{_COMPATIBILITY_CHARACTERS}]")
_FULL_WIDTH_RUN = re.compile(r"(?:[０-９Ａ-Ｚａ-ｚ]|．(?<=\d．)(?=\d))+")
_TERMINAL_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_COMBINING_MARKS = re.compile("[\u0300-\u036f]+")
_REPEATED_SPACES = re.compile("  +")


def find_character_edits(text: str) -> Iterator[Edit]:
    """Replace compatibility characters and line terminators, delete invisible characters, and compose accents."""
    for match in _UNUSUAL_CHARACTER.finditer(text):
        if text.startswith("\r\n", match.start()):
            yield Edit(*match.span())
        # A soft hyphen at the end of a line is deleted later, together with the line break.
        elif not text.startswith(("\u00ad\r", "\u00ad\n"), match.start()):
            yield Edit(*match.span(), _REPLACEMENTS.get(match[0], unicodedata.normalize("NFKC", match[0])))
    yield from (Edit(*match.span()) for match in _TERMINAL_COLOR_CODE.finditer(text))
    for match in _COMBINING_MARKS.finditer(text, 1):
        sequence = text[match.start() - 1 : match.end()]
        if (composed := unicodedata.normalize("NFC", sequence)) != sequence:
            yield Edit(match.start() - 1, match.end(), composed)


def find_width_edits(text: str) -> Iterator[Edit]:
    """Replace full-width letters, digits and decimal points by ASCII ones, which keeps all offsets."""
    return (Edit(*match.span(), unicodedata.normalize("NFKC", match[0])) for match in _FULL_WIDTH_RUN.finditer(text))


def find_repeated_space_edits(text: str) -> Iterator[Edit]:
    """Reduce each run of spaces, as in justified text, to one."""
    return (Edit(match.start() + 1, match.end()) for match in _REPEATED_SPACES.finditer(text))
