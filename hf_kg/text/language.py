"""Detection of Chinese and English by script."""

import re
from collections import Counter

_URL = re.compile(r"https?://[!-~]+")
_WORD_PATTERNS = {
    "en": re.compile(r"[A-Za-zÀ-ɏ]+"),
    "zh": re.compile(r"[㐀-鿿]{1,2}|[，；：（）《》]"),
    None: re.compile(r"[^\W\d_A-Za-zÀ-ɏ㐀-鿿Ａ-ｚ]+"),
}
_KANA = re.compile("[ぁ-ゖァ-ヺ]")
_HAN = re.compile("[㐀-鿿]")
# Chinese brand names borrow の, so that particle is no evidence of Japanese.
_JAPANESE_SUFFIX = re.compile("[㐀-鿿](?!の)[ぁ-ゖ]")
_CHINESE_FUNCTION_WORD = re.compile("[，是了在]|的(?![ぁ-ゖ])")


def detect_language(text: str) -> str | None:
    """Return ``"zh"`` or ``"en"`` by the script with the most words in ``text``, or None for any other script.

    Two Chinese characters, or one Chinese punctuation mark, count as one word. URLs are ignored. A text without words
    is English. Japanese gives None, regardless of its proportion of kanji.
    """
    text = _URL.sub(" ", text)
    language = max(_WORD_PATTERNS, key=lambda code: len(_WORD_PATTERNS[code].findall(text)))
    return None if language == "zh" and _is_japanese(text) else language


def _is_japanese(text: str) -> bool:
    """Return whether ``text`` has kana, and more kana suffixes and Japanese-only kanji than Chinese-only features."""
    if not _KANA.search(text):
        return False
    japanese_score = len(_JAPANESE_SUFFIX.findall(text)) - len(_CHINESE_FUNCTION_WORD.findall(text))
    for character, count in Counter(_HAN.findall(text)).items():
        is_chinese = any(character.encode(encoding, "ignore") for encoding in ("gb2312", "big5"))
        japanese_score += count * (bool(character.encode("shift_jis", "ignore")) - is_chinese)
    return japanese_score > 0
