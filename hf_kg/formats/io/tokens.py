"""Conversion between tokens and text, for formats whose spans are token indices."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from hf_kg.document import Document, Entity
from hf_kg.errors import InputError
from hf_kg.formats.problems import Problem, ProblemHandler

Offsets = list[tuple[int, int]]

_CJK_RANGES = "\u2e80-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
_CJK_CHARACTER = re.compile(f"[{_CJK_RANGES}]")
_CHARACTER_TOKEN = re.compile(r"\S|[ \u3000]")
_WORD_TOKEN = re.compile(rf"[^\W{_CJK_RANGES}]+|\S")


def contains_chinese(text: str) -> bool:
    """Return whether ``text`` has a CJK character or full-width punctuation."""
    return bool(_CJK_CHARACTER.search(text))


def is_inside_word(text: str, offset: int) -> bool:
    """Return whether ``offset`` is between two letters or digits of a script that separates words with spaces."""
    neighbors = text[max(offset - 1, 0) : offset + 1]
    return len(neighbors) == 2 and neighbors.isalnum() and not contains_chinese(neighbors)


def find_occurrences(name: str, text: str) -> list[int]:
    """Return the start offsets of ``name`` in ``text``. Matches inside longer words count only if no others exist."""
    starts = []
    start = text.find(name) if name.strip() else -1
    while start >= 0:
        starts.append(start)
        start = text.find(name, start + len(name))
    word_starts = [start for start in starts if not is_inside_word(text, start)]
    return [start for start in word_starts if not is_inside_word(text, start + len(name))] or starts


def join_tokens(tokens: Sequence[str], is_character_level: bool = False) -> tuple[str, Offsets]:
    """Return the text of ``tokens`` and the offsets of each token in it.

    Tokens are joined with spaces, except next to a Chinese character or a whitespace token. Single-character tokens
    are joined without spaces if one is Chinese or a space, or if the whole corpus ``is_character_level``.
    """
    text = "".join(tokens)
    has_chinese = contains_chinese(text)
    if (has_chinese or is_character_level or " " in tokens) and len(text) == len(tokens) and all(tokens):
        return text, list(_get_character_offsets(len(text)))
    pieces, offsets, end = [], [], 0
    for previous_token, token in pairwise([" ", *tokens]):
        boundary = previous_token[-1:] + token[:1]
        is_adjacent = boundary != boundary.strip() or (has_chinese and contains_chinese(boundary))
        pieces.append(token if is_adjacent else " " + token)
        end += len(pieces[-1])
        offsets.append((end - len(token), end))
    return "".join(pieces), offsets


@lru_cache(maxsize=512)
def _get_character_offsets(length: int) -> tuple[tuple[int, int], ...]:
    # Cached because allocating these pairs would dominate the time to read a character-level corpus.
    return tuple(pairwise(range(length + 1)))


def join_sentences(sentences: Iterable[object]) -> tuple[str, Offsets, list[int]]:
    """Return the result of ``join_tokens`` for all sentences, and the token count of each sentence."""
    token_lists = [parse_tokens(sentence) for sentence in sentences]
    return *join_tokens([token for tokens in token_lists for token in tokens]), list(map(len, token_lists))


def parse_tokens(value: object) -> list[str]:
    """Return ``value``, which must be a list of strings."""
    if not isinstance(value, list) or not all(isinstance(token, str) for token in value):
        raise InputError(f"{value!r:.60} is not a list of tokens", "Tokens must be strings.")
    return value


def build_token_entity(offsets: Offsets, start: int, stop: int, label: str) -> Entity:
    """Return the entity over ``tokens[start:stop]``. Invalid indices give an invalid span, which validation reports."""
    if 0 <= start < stop <= len(offsets):
        return Entity(offsets[start][0], offsets[stop - 1][1], label)
    text_length = offsets[-1][1] if offsets else 0
    return Entity(text_length, text_length + max(stop - start, 1), label)


def tokenize_document(document: Document, on_problem: ProblemHandler) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the tokens, and the ``(start, stop)`` token indices of each entity. No entity may be blank.

    ``document.tokens`` is used if it covers the text. Otherwise the tokens are words, or characters in a Chinese text.
    Tokens are split at entity boundaries.
    """
    text, offsets = document.text, document.tokens
    covered_text = "".join(text[start:end] for start, end in offsets)
    if not offsets or "".join(covered_text.split()) != "".join(text.split()):
        pattern = _CHARACTER_TOKEN if contains_chinese(text) else _WORD_TOKEN
        offsets = [match.span() for match in pattern.finditer(text)]
    boundaries = {offset for entity in document.entities for offset in (entity.start, entity.end)}
    offsets = [
        piece
        for start, end in offsets
        for piece in pairwise([start, *(offset for offset in range(start + 1, end) if offset in boundaries), end])
    ]
    tokens, starts = [text[start:end] for start, end in offsets], [start for start, _ in offsets]
    if text != join_tokens(tokens)[0] and text != "".join(tokens):
        on_problem(Problem("spacing changed", document.location, "tokens do not record the whitespace between them"))
    ranges = [(bisect_left(starts, entity.start), bisect_left(starts, entity.end)) for entity in document.entities]
    return tokens, ranges


def get_sentence_boundaries(document: Document, token_count: int) -> list[int]:
    """Return the first token index of each sentence, then ``token_count``. The default is a single sentence."""
    lengths = document.meta.get("sentence_lengths") or []
    return [0, *accumulate(lengths)] if sum(lengths) == token_count > 0 else [0, token_count]
