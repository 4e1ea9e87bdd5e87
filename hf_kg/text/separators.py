"""Edits that mark with punctuation the boundaries that a tokenizer would lose, so that no name spans one."""

import re
from collections.abc import Iterator

from hf_kg.text.offsets import Edit

_INNER_TAB = re.compile(r"(?<=\S) ?\t[\t ]*(?=\S)")
# Chinese tokenizers discard whitespace, so personal names on consecutive lines would be one run of characters.
_LISTED_CHINESE_NAME = re.compile(r"^[一-鿿]{2,4}(?=\n[一-鿿]{2,4}$)", re.MULTILINE)


def find_separator_edits(text: str) -> Iterator[Edit]:
    """Separate tab-delimited fields, such as a speaker and a statement, and Chinese names on consecutive lines."""
    for match in _LISTED_CHINESE_NAME.finditer(text):
        yield Edit(match.end(), match.end(), "；")
    previous_end = 0
    for match in _INNER_TAB.finditer(text) if "\t" in text else ():
        start, end = match.span()
        is_first_of_line = not previous_end or "\n" in text[previous_end:start]
        if text[start - 1].isalnum():
            yield Edit(start, start, ":" if is_first_of_line else ",")
        yield Edit(start, end, " ")
        previous_end = end
