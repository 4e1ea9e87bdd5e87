"""Inserting spaces around punctuation, for models trained on pre-tokenized text such as ``Leeds , England .``

A byte-level tokenizer such as RoBERTa's has different tokens for a comma with and without a preceding space. On
raw text, a model trained only on pre-tokenized text misses a fifth of its relations and includes periods in names.
"""

import re
from collections.abc import Iterable

from hf_kg.text.offsets import Edit
from hf_kg.text.sentences import find_sentence_final_periods

_CLOSING_PUNCTUATION = r"[,;:!?%)\]\"”]|['’](?![a-z])"
# Matches the empty string before closing punctuation, before a clitic, and after opening punctuation.
_TOKEN_BOUNDARY = re.compile(
    rf"(?<=\S)(?=(?:{_CLOSING_PUNCTUATION})(?:\s|$|\.|{_CLOSING_PUNCTUATION}))"
    r"|(?<=[\w.])(?=['’]s\b|n['’]t\b)"
    r"|(?<=[(\[“$])(?=\S)|(?<=(?<!\S)\")(?=\S)"
)
_GAP_BEFORE_PUNCTUATION = re.compile(r"[A-Za-z]( ?)[,.](?!\S)")


def is_pretokenized(texts: Iterable[str]) -> bool:
    """Return whether a space precedes most commas and periods in ``texts``."""
    gaps = [gap for text in texts for gap in _GAP_BEFORE_PUNCTUATION.findall(text)]
    return gaps.count(" ") > len(gaps) / 2


def find_spacing_edits(text: str) -> list[Edit]:
    """Insert a space between each word and its punctuation, unless ``text`` is pre-tokenized already."""
    if is_pretokenized([text]):
        return []
    periods = (offset for offset in find_sentence_final_periods(text) if text[offset - 1 : offset].strip())
    offsets = {*(match.start() for match in _TOKEN_BOUNDARY.finditer(text)), *periods}
    return [Edit(offset, offset, " ") for offset in offsets]
