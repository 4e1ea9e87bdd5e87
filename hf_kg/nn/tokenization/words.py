"""The words of a window: the shortest token sequences at whose boundaries an entity may start and end."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers.models import WordLevel
from transformers import PreTrainedTokenizerBase

from hf_kg.nn.tokenization.windows import Window, split_windows

_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class Words:
    """The words of a window, as arrays with one element per word.

    Attributes:
        token_indices: The index of each word's first token in the window.
        starts: The character offset at which each word starts.
        ends: The exclusive character offset at which each word ends.
    """

    token_indices: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def from_window(cls, window: Window) -> Words:
        """Return the words that are complete in ``window``."""
        token_indices = np.flatnonzero(window.starts >= 0)
        ends = np.maximum.reduceat(window.ends, token_indices)
        is_complete = ends >= 0
        return cls(token_indices[is_complete], window.starts[token_indices[is_complete]], ends[is_complete])

    def find_overlapping(self, start: int, end: int) -> tuple[int, int]:
        """Return the half-open index range of the words that overlap the character span."""
        return int(self.ends.searchsorted(start, "right")), int(self.starts.searchsorted(end))


def get_lookup_keys(word: str) -> tuple[str, ...]:
    """Return the vocabulary keys to try in order: ``word``, lowercased, with each digit replaced by 0, and both."""
    zeroed = _DIGIT.sub("0", word)
    return word, word.lower(), zeroed, zeroed.lower()


def split_word_windows(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], size: int, by_sentence: bool = False
) -> list[list[Window]]:
    """Call ``split_windows``, and look up the unknown words of a word-level vocabulary by ``get_lookup_keys``."""
    windows, backend = split_windows(tokenizer, texts, size, by_sentence), tokenizer.backend_tokenizer
    if isinstance(backend.model, WordLevel):
        unknown_id = tokenizer.unk_token_id
        for text, text_windows in zip(texts, windows, strict=True):
            for window in text_windows:
                for index in np.flatnonzero(window.input_ids == unknown_id):
                    word = text[window.starts[index] : window.ends[index]]
                    ids = map(backend.token_to_id, get_lookup_keys(word) if word.isalnum() else ())
                    window.input_ids[index] = next((token_id for token_id in ids if token_id is not None), unknown_id)
    return windows
