"""Splitting texts into overlapping token windows, with the mapping between tokens and character offsets."""

import copy
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from weakref import WeakKeyDictionary

import numpy as np
from tokenizers import Encoding, Tokenizer
from transformers import PreTrainedTokenizerBase

from hf_kg.text import find_paragraph_starts, split_sentences

MAX_OVERLAP = 64
_TWO_LATIN_LETTERS = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]{2}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TEXT_TOKENIZERS: WeakKeyDictionary[PreTrainedTokenizerBase, Tokenizer] = WeakKeyDictionary()


@dataclass(slots=True)
class Window:
    """A contiguous part of a text that fits the encoder. Each array has one element per token, special ones included.

    Attributes:
        input_ids: The token ids.
        starts: The character offset of a span that starts on each token, or -1 where no span may start: on special
            tokens, on whitespace and inside a Latin-script word.
        ends: The exclusive character offset of a span that ends on each token, or -1 where no span may end.
        assigned_range: The character range for which this window has more context than any window that overlaps it.
    """

    input_ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    assigned_range: tuple[int, int]

    def __len__(self) -> int:
        return len(self.input_ids)

    def is_assigned(self, start: int, end: int) -> bool:
        """Return whether the midpoint of the character span is in ``assigned_range``."""
        return self.assigned_range[0] <= (start + end) // 2 < self.assigned_range[1]

    def find_token_span(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the indices of the character span's first and last token, or None if no tokens match it exactly."""
        first, last = np.flatnonzero(self.starts == start), np.flatnonzero(self.ends == end)
        return (int(first[0]), int(last[-1])) if len(first) and len(last) and first[0] <= last[-1] else None


def get_text_tokenizer(tokenizer: PreTrainedTokenizerBase) -> Tokenizer:
    """Return a private copy of the backend of ``tokenizer``, made on the first call, for encoding a user's text.

    The copy neither truncates nor pads, and encodes a literal such as ``[SEP]`` as ordinary text.
    """
    if tokenizer not in _TEXT_TOKENIZERS:
        backend = copy.deepcopy(tokenizer.backend_tokenizer)
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True
        _TEXT_TOKENIZERS[tokenizer] = backend
    return _TEXT_TOKENIZERS[tokenizer]


def split_windows(
    tokenizer: PreTrainedTokenizerBase,
    texts: Sequence[str],
    window_size: int,
    by_sentence: bool = False,
    by_paragraph: bool = False,
) -> list[list[Window]]:
    """Split each text into windows, at sentence boundaries where possible.

    Adjacent windows overlap by at least ``min(window_size // 2, MAX_OVERLAP)`` tokens.

    Args:
        tokenizer: A fast tokenizer. It is not modified.
        texts: The texts to split.
        window_size: The maximum number of tokens in a window, not counting special tokens.
        by_sentence: Whether every sentence starts a new window. Only windows within one sentence then overlap.
        by_paragraph: Whether every paragraph starts a new window.

    Returns:
        The windows of each text, in text order.
    """
    backend = get_text_tokenizer(tokenizer)
    # The special tokens do not depend on the text, so a one-character text gives the prefix and the suffix.
    template = backend.encode("a")
    prefix = template.ids[: template.special_tokens_mask.index(0)]
    suffix = template.ids[len(prefix) + template.special_tokens_mask.count(0) :]

    def split_text(text: str, encoding: Encoding) -> Iterator[Window]:
        ids, offsets = encoding.ids, encoding.offsets
        starts, ends = _find_span_offsets(text, offsets)
        sentences = split_sentences(text) if by_sentence or len(ids) > window_size else []
        hard_boundaries = sentence_boundaries = _to_token_boundaries(offsets, [start for start, _ in sentences[1:]])
        if not by_sentence:
            hard_boundaries = _to_token_boundaries(offsets, find_paragraph_starts(text) if by_paragraph else [])
        ranges = list(_iter_token_ranges(hard_boundaries, sentence_boundaries, starts, window_size))
        midpoints = [offsets[(stop + next_first) // 2][0] for (_, stop), (next_first, _) in pairwise(ranges)]
        for (first, stop), assigned_range in zip(ranges, pairwise([0, *midpoints, len(text) + 1]), strict=False):
            span_offsets = ([-1] * len(prefix) + values[first:stop] + [-1] * len(suffix) for values in (starts, ends))
            window_starts, window_ends = map(np.array, span_offsets)
            yield Window(np.array(prefix + ids[first:stop] + suffix), window_starts, window_ends, assigned_range)

    encodings = backend.encode_batch([_SURROGATE.sub("\ufffd", text) for text in texts], add_special_tokens=False)
    return [list(split_text(text, encoding)) for text, encoding in zip(texts, encodings, strict=True)]


def _to_token_boundaries(offsets: list[tuple[int, int]], character_offsets: list[int]) -> list[int]:
    """Return the sorted token indices of ``character_offsets``, together with 0 and the token count."""
    return sorted({0, len(offsets), *(bisect_right(offsets, start, key=itemgetter(1)) for start in character_offsets)})


def _find_span_offsets(text: str, offsets: list[tuple[int, int]]) -> tuple[list[int], list[int]]:
    """Return ``Window.starts`` and ``Window.ends`` for all tokens of ``text``."""
    starts, ends = [-1] * len(offsets), [-1] * len(offsets)
    for index, (start, end) in enumerate(offsets):
        # Some tokenizers include the preceding space in a token, and use several tokens for one character.
        start = end - len(text[start:end].lstrip())
        if start == end:
            continue
        if not (start and _TWO_LATIN_LETTERS.match(text, start - 1)) and not (index and starts[index - 1] == start):
            starts[index] = start
        is_last_of_character = index + 1 == len(offsets) or offsets[index + 1][1] != end
        if is_last_of_character and not _TWO_LATIN_LETTERS.match(text, end - 1):
            ends[index] = end
    return starts, ends


def _iter_token_ranges(
    hard_boundaries: list[int], sentence_boundaries: list[int], starts: list[int], window_size: int
) -> Iterator[tuple[int, int]]:
    """Yield overlapping ranges of at most ``window_size`` tokens that cover the text and cross no hard boundary."""

    def find_boundary(low: int, high: int) -> int:
        """Return the last sentence boundary in ``[low, high]``, or else the last word boundary, or else ``high``."""
        if (boundary := sentence_boundaries[bisect_right(sentence_boundaries, high) - 1]) >= low:
            return boundary
        return next((index for index in range(high, low - 1, -1) if starts[index] >= 0), high)

    overlap, min_stride = min(window_size // 2, MAX_OVERLAP), max(window_size // 4, 1)
    for start, segment_end in pairwise(hard_boundaries):
        while segment_end - start > window_size:
            end = find_boundary(start + overlap + min_stride, start + window_size)
            yield start, end
            start = find_boundary(max(end - 2 * overlap, start + min_stride), end - overlap)
        yield start, segment_end
