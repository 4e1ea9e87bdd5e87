"""Splitting a text into overlapping windows without a tokenizer, and merging the annotations of the windows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hf_kg.document import Document, Entity, Relation
from hf_kg.schema import Schema
from hf_kg.text import split_sentences

CONTEXT_FRACTION = 0.125
"""The maximum length of the context on each side of a window's core, as a fraction of the window's maximum length."""
MIN_BISECTED_BYTES = 60
# In descending order of preference. Sentence boundaries take precedence over both.
_FALLBACK_BOUNDARIES = (re.compile(r"[,;:]\s+|[，；：、\n]"), re.compile(r"\s+"))


class Window(NamedTuple):
    """A span of a text. The cores of a text's windows partition it, and the rest of each window is context."""

    start: int
    end: int
    core_start: int
    core_end: int

    def is_in_core(self, entity: Entity) -> bool:
        """Return whether the core has the start of ``entity``, whose offsets are relative to the window."""
        return self.core_start <= self.start + entity.start < self.core_end


def count_bytes(text: str) -> int:
    """Return the length in UTF-8, which is roughly proportional to the token count in both English and Chinese."""
    return len(text.encode(errors="replace"))


def split_windows(text: str, max_bytes: int) -> Iterator[Window]:
    """Yield windows of at most ``max_bytes``, which end at sentence boundaries where possible."""
    if count_bytes(text) <= max_bytes:
        yield Window(0, len(text), 0, len(text))
        return
    context_bytes = int(max_bytes * CONTEXT_FRACTION)
    splitter, core_bytes, core_start = _Splitter(text), max_bytes - 2 * context_bytes, 0
    while core_start < len(text):
        core_length = _count_fitting_characters(text[core_start : core_start + core_bytes], core_bytes)
        if (core_end := core_start + core_length) < len(text):
            core_end = splitter.list_boundaries(core_end - core_length // 2, core_end)[-1]
        before, after = text[max(core_start - context_bytes, 0) : core_start], text[core_end : core_end + context_bytes]
        min_start = core_start - _count_fitting_characters(before[::-1], context_bytes)
        max_end = core_end + _count_fitting_characters(after, context_bytes)
        yield splitter.create_window(min_start, max_end, core_start, core_end)
        core_start = core_end


def bisect_text(text: str) -> list[Window]:
    """Return two overlapping windows that meet near the middle of ``text``, or none if it is too short to split."""
    if count_bytes(text) < MIN_BISECTED_BYTES:
        return []
    splitter, context_length = _Splitter(text), len(text) // 5
    boundaries = splitter.list_boundaries(len(text) // 3, len(text) * 2 // 3)
    middle = min(boundaries, key=lambda offset: abs(offset - len(text) / 2))
    return [
        splitter.create_window(0, middle + context_length, 0, middle),
        splitter.create_window(middle - context_length, len(text), middle, len(text)),
    ]


def merge_windows(text: str, results: Sequence[tuple[Window, Document]], class_prompts: Sequence[Schema]) -> Document:
    """Combine the annotated windows of ``text``.

    A window contributes the entities in its core, and the relations of those entities. For each of ``class_prompts``,
    the text gets the classes with the highest mean score, weighted by the length of the cores.
    """
    entities: dict[tuple[int, int, str], Entity] = {}
    relation_scores: dict[tuple[tuple[int, int, str], tuple[int, int, str], str], float | None] = {}
    class_scores = defaultdict[str, float](float)
    for window, result in results:
        shifted = [
            replace(item, start=item.start + window.start, end=item.end + window.start) for item in result.entities
        ]
        keys = [(entity.start, entity.end, entity.label) for entity in shifted]
        core_indices = {index for index, entity in enumerate(result.entities) if window.is_in_core(entity)}
        entities |= {keys[index]: shifted[index] for index in core_indices}
        for relation in result.relations:
            if core_indices & {relation.head, relation.tail}:
                relation_scores.setdefault((keys[relation.head], keys[relation.tail], relation.label), relation.score)
                for index in (relation.head, relation.tail):
                    entities.setdefault(keys[index], shifted[index])
        for name, score in result.class_scores.items():
            class_scores[name] += score * (window.core_end - window.core_start) / len(text)
    indices = {key: index for index, key in enumerate(sorted(entities))}
    relations = [
        Relation(indices[head], indices[tail], label, score) for (head, tail, label), score in relation_scores.items()
    ]
    best_scores = {
        name: round(class_scores[name], 4)
        for prompt in class_prompts
        for name in prompt.options
        if 0 < class_scores[name] == max(class_scores[option] for option in prompt.options)
    }
    return Document(text).with_annotations([entities[key] for key in indices], relations, best_scores)


class _Splitter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._sentence_starts = {0, len(text), *(start for start, _ in split_sentences(text))}

    def list_boundaries(self, start: int, end: int) -> list[int]:
        """Return the offsets from ``start`` to ``end``, inclusive, at which the text is best split."""
        offsets = range(start, end + 1)
        boundaries = [offset for offset in offsets if offset in self._sentence_starts]
        for pattern in _FALLBACK_BOUNDARIES:
            boundaries = boundaries or [match.end() for match in pattern.finditer(self._text, start, end)]
        return boundaries or list(offsets)

    def create_window(self, min_start: int, max_end: int, core_start: int, core_end: int) -> Window:
        """Return the core with as much context as fits between boundaries."""
        start, end = self.list_boundaries(min_start, core_start)[0], self.list_boundaries(core_end, max_end)[-1]
        return Window(start, end, core_start, core_end)


def _count_fitting_characters(text: str, max_bytes: int) -> int:
    """Return the length of the longest prefix of ``text`` that has at most ``max_bytes``."""
    return len(text.encode(errors="replace")[:max_bytes].decode(errors="ignore"))
