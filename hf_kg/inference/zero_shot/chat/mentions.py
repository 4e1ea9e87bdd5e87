"""Finding the offsets of the mentions that a chat model quotes."""

import unicodedata
from collections.abc import Iterator, Sequence

lazy from rapidfuzz import fuzz

from hf_kg.formats.io.tokens import is_inside_word
from hf_kg.inference.zero_shot.chat.answers import AnswerEntity

type Span = tuple[int, int]

_TYPOGRAPHIC_VARIANTS = str.maketrans("‘’“”‐–—−・•", "''\"\"----··")
_ENCLOSING_MARKS = " \"'‘’“”《》〈〉「」『』【】*"


def normalize_quote(text: str) -> str:
    """Remove the differences that chat models introduce: case, whitespace, width, and typographic punctuation."""
    return "".join(unicodedata.normalize("NFKD", text).casefold().translate(_TYPOGRAPHIC_VARIANTS).split())


class MentionLocator:
    """Searches ``text`` for quotes. Matching is exact after ``normalize_quote``, never fuzzy."""

    def __init__(self, text: str) -> None:
        self._text = text
        pieces = list(map(normalize_quote, text))
        self._normalized_text = "".join(pieces)
        self._offsets = [offset for offset, piece in enumerate(pieces) for _ in piece]

    def locate_mentions(self, mentions: Sequence[AnswerEntity]) -> list[list[Span]]:
        """Return the spans of each mention.

        A repeated name is resolved by its context, and otherwise by the order of ``mentions``. A name that is listed
        once, without a context, gets every occurrence that is not part of another mention.
        """
        names = [normalize_quote(mention.text) for mention in mentions]
        spans = [self._find_candidates(mention) for mention in mentions]
        # Longer names are resolved first, because a shorter name may occur inside them.
        resolved = [
            (candidates[0], name) for candidates, name in zip(spans, names, strict=True) if len(candidates) == 1
        ]
        for index in sorted(range(len(mentions)), key=lambda index: -len(names[index])):
            if len(candidates := spans[index]) < 2:
                continue
            unused = [span for span in candidates if (span, names[index]) not in resolved] or candidates
            resolved_spans = [span for span, _ in resolved]
            disjoint = [span for span in unused if not _overlaps_any(span, resolved_spans)] or unused
            disjoint = [span for span in disjoint if self._text[slice(*span)] == mentions[index].text] or disjoint
            if names.count(names[index]) == 1 and not self._has_context(mentions[index]):
                spans[index] = disjoint
            else:
                previous_start = next((spans[other][0][0] for other in range(index)[::-1] if len(spans[other]) == 1), 0)
                spans[index] = [next((span for span in disjoint if span[0] >= previous_start), disjoint[0])]
            resolved += [(span, names[index]) for span in spans[index]]
        return spans

    def _find_candidates(self, mention: AnswerEntity) -> list[Span]:
        """Return the occurrences of the mention's text that match its context best."""
        for text in (mention.text, mention.text.strip(_ENCLOSING_MARKS)):
            if starts := list(self._iter_normalized_starts(name := normalize_quote(text))):
                break
        if len(starts) > 1 and self._has_context(mention):
            scores = [self._score_context(start, name, normalize_quote(mention.context or "")) for start in starts]
            starts = [start for start, score in zip(starts, scores, strict=True) if score == max(scores)]
        return [self._get_span(start, len(name)) for start in starts]

    def _iter_normalized_starts(self, name: str) -> Iterator[int]:
        """Yield the offsets in the normalized text at which ``name`` occurs, and is not part of a longer word."""
        start = self._normalized_text.find(name) if name else -1
        while start >= 0:
            span = self._get_span(start, len(name))
            is_whole = normalize_quote(self._text[slice(*span)]) == name
            if is_whole and not any(is_inside_word(self._text, offset) for offset in span):
                yield start
            start = self._normalized_text.find(name, start + 1)

    def _get_span(self, normalized_start: int, length: int) -> Span:
        return self._offsets[normalized_start], self._offsets[normalized_start + length - 1] + 1

    def _has_context(self, mention: AnswerEntity) -> bool:
        return normalize_quote(mention.context or "") not in normalize_quote(mention.text)

    def _score_context(self, start: int, name: str, context: str) -> float:
        """Return the similarity of ``context`` to the normalized text, aligned on the ``name`` at ``start``."""
        text, length = self._normalized_text, len(context)
        if starts := [start - offset for offset in range(length) if context.startswith(name, offset)]:
            return max(fuzz.ratio(context, text[max(offset, 0) : offset + length]) for offset in starts)
        return fuzz.partial_ratio(context, text[max(start - length, 0) : start + len(name) + length])


def _overlaps_any(span: Span, others: Sequence[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)
