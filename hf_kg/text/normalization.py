"""Text normalization, so that layout (markup, line wrapping, spacing) does not change a model's predictions.

A view is a ``NormalizedText``: the rewritten text, with an offset map to the original.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from hf_kg.text.casing import find_case_edits
from hf_kg.text.characters import find_character_edits, find_repeated_space_edits, find_width_edits
from hf_kg.text.html import find_html_edits
from hf_kg.text.markdown import find_markdown_edits
from hf_kg.text.offsets import Edit, NormalizedText
from hf_kg.text.separators import find_separator_edits
from hf_kg.text.spacing import find_spacing_edits
from hf_kg.text.wrapping import find_wrap_edits

NORMALIZATION_VERSION = 2
"""Part of the annotation fingerprint. Increment it when the view of any text changes."""

type _Pass = Callable[[str], Iterable[Edit]]

_MARKUP_PASSES = find_markdown_edits, find_html_edits
_LAYOUT_PASSES = find_character_edits, find_width_edits, *_MARKUP_PASSES, find_wrap_edits, find_repeated_space_edits
_BOLD_DELIMITER_BETWEEN_WORDS = re.compile(r"\*\*(?= )|(?<= )\*\*")


def normalize_layout(text: str) -> NormalizedText:
    """Return the view of ``text`` without markup, hard wraps, hyphenation and compatibility characters.

    A graph's entity names and evidence quotes use this view, which keeps the case of ``text``.
    """
    return apply_layout_passes(text, ())


def normalize_text(text: str, spaced_punctuation: bool = False, convert_width_and_case: bool = True) -> NormalizedText:
    """Return the view that a model reads: that of ``normalize_layout``, with separators between fields, and truecased.

    Args:
        text: The original text.
        spaced_punctuation: Whether to insert spaces around punctuation, as pre-tokenized corpora have them.
        convert_width_and_case: Whether to convert full-width letters and digits to ASCII, and truecase uppercase text.
    """
    view = apply_layout_passes(text, () if convert_width_and_case else (find_width_edits,))
    view = view.apply_edits(find_separator_edits(view.text))
    if convert_width_and_case:
        view = view.apply_edits(find_case_edits(view.text))
    return view.apply_edits(find_spacing_edits(view.text)) if spaced_punctuation else view


def normalize_width_and_case(text: str) -> NormalizedText:
    """Convert full-width characters and truecase a pre-tokenized ``text``. All offsets stay the same."""
    view = NormalizedText(text, text).apply_edits(find_width_edits(text))
    return view.apply_edits(find_case_edits(view.text))


def normalize_mention(text: str, start: int, end: int, is_gold: bool) -> str:
    """Return the normalized surface form of the mention ``text[start:end]``, on one line.

    If ``is_gold``, the span is an annotation and not a prediction, so characters in it that resemble markup are kept,
    unless they are only ``**`` delimiters next to a space, as in ``Ida** Marsh``.
    """
    name = normalize_layout(text).get_mention(start, end)
    if not is_gold or name == text[start:end]:
        return name
    literal_name = apply_layout_passes(text, _MARKUP_PASSES).get_mention(start, end)
    return name if _BOLD_DELIMITER_BETWEEN_WORDS.sub("", literal_name) == name else literal_name


@lru_cache(maxsize=4)
def apply_layout_passes(text: str, skipped_passes: tuple[_Pass, ...]) -> NormalizedText:
    """Return the view of ``text`` after the layout passes other than ``skipped_passes``."""
    view = NormalizedText(text, text)
    for find_edits in _LAYOUT_PASSES:
        if find_edits not in skipped_passes:
            view = view.apply_edits(find_edits(view.text))
    return view
