"""Candidate pair generation, and encoding of a pair as a token sequence with markers: ``… $ e1 $ … # e2 # …``."""

import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.metrics.documents import get_labelled_span
from hf_kg.models.features import Features, collate_features
from hf_kg.models.relation_classification.class_names import is_marked_pair
from hf_kg.models.relation_classification.configuration import RelationConfig
from hf_kg.nn.tokenization.windows import Window, get_text_tokenizer
from hf_kg.nn.tokenization.words import Words, split_word_windows
from hf_kg.text import split_sentences

# Markers are punctuation from the encoder's vocabulary, so they need no new embeddings. The model receives their
# positions, so the same characters in a text cause no ambiguity.
ENTITY_MARKERS, TYPE_MARKER = "$#", "*"
MARKERS = ENTITY_MARKERS + TYPE_MARKER
MAX_TYPE_TOKENS = 8
MAX_MARKER_TOKENS = 2 * (MAX_TYPE_TOKENS + 4)


class Mention(NamedTuple):
    """An entity's position in its tokenized document. Mentions sort in text order.

    Attributes:
        start: The index of the first token.
        stop: The index after the last token.
        entity_index: The entity's index in ``Document.entities``.
        label: The entity's label.
        context: The token range of the sentences that contain the entity.
        sentences: The indices of the first and the last of those sentences.
    """

    start: int
    stop: int
    entity_index: int
    label: str
    context: tuple[int, int]
    sentences: tuple[int, int]


@dataclass(slots=True)
class Pair:
    """Two mentions, the ``input_ids`` of their whole document, and the number of those tokens that the model reads."""

    input_ids: np.ndarray
    e1: Mention
    e2: Mention
    length: int

    def __len__(self) -> int:
        """Return ``length`` plus the four entity markers."""
        return self.length + 4

    def swap_entities(self) -> Pair:
        """Return a copy with e1 and e2 swapped."""
        return Pair(self.input_ids, self.e2, self.e1, self.length)

    @property
    def is_truncated(self) -> bool:
        """Whether the two entities and the tokens between them exceed ``length``."""
        return max(self.e1.stop, self.e2.stop) - min(self.e1.start, self.e2.start) > self.length

    def select_positions(self) -> np.ndarray:
        """Return ``length`` token positions, centred on the pair or, if it is truncated, on the entity boundaries."""
        e1, e2 = self.e1, self.e2
        pair_start, pair_stop = min(e1.start, e2.start), max(e1.stop, e2.stop)
        start, stop = min(e1.context[0], e2.context[0]), max(e1.context[1], e2.context[1])
        if not self.is_truncated:
            start = max(min((pair_start + pair_stop - self.length) // 2, stop - self.length), start)
            return np.arange(start, start + self.length)
        positions = np.arange(max(start, pair_start - self.length), min(stop, pair_stop + self.length))
        distances = np.abs(positions[:, None] - [e1.start, e1.stop - 1, e2.start, e2.stop - 1]).min(1)
        return positions[np.sort(np.argsort(distances, kind="stable")[: self.length])]


class PairProcessor:
    """Generates the candidate pairs of documents, and collates them into model inputs."""

    def __init__(self, config: RelationConfig, tokenizer: PreTrainedTokenizerBase) -> None:
        self.config, self.tokenizer = config, tokenizer
        self._label_pairs = {(head, tail) for head, _, tail in config.signatures}
        self._encode_word = cache(
            lambda word: get_text_tokenizer(tokenizer).encode(f" {word}", add_special_tokens=False).ids
        )
        special_ids = tokenizer.cls_token_id, tokenizer.sep_token_id
        self._prefix_ids, self._suffix_ids = ([] if token_id is None else [token_id] for token_id in special_ids)

    def build_pairs(self, documents: Sequence[Document]) -> list[list[Pair]]:
        """Return each document's pairs: a marked pair at any distance, or all pairs within ``reach`` and ``window``."""
        texts = [document.text if len(document.entities) > 1 else "" for document in documents]
        tokenized = zip(documents, split_word_windows(self.tokenizer, texts, sys.maxsize), strict=True)
        return [list(self._iter_pairs(document, windows[0])) if windows else [] for document, windows in tokenized]

    def collate_batch(self, pairs: Sequence[Pair]) -> dict[str, Tensor]:
        """Return the model's inference arguments for a batch."""
        return collate_features(list(map(self.encode_pair, pairs)), self.tokenizer.pad_token_id)

    def _iter_pairs(self, document: Document, window: Window) -> Iterator[Pair]:
        config, mentions = self.config, _build_mentions(document, window)

        def make_pair(e1: Mention, e2: Mention) -> Pair:
            length = max(e1.context[1], e2.context[1]) - min(e1.context[0], e2.context[0])
            return Pair(window.input_ids, e1, e2, min(length, config.window))

        if is_marked_pair(document):
            yield make_pair(*(sorted(mentions) if config.directed else mentions))
            return
        # Of several entities with the same span and label, only the first is paired.
        unique_mentions = dict(zip(map(get_labelled_span, document.entities[::-1]), mentions[::-1], strict=True))
        previous: list[Mention] = []
        for mention in sorted(unique_mentions.values()):
            previous = [other for other in previous if mention.start - other.start < config.window]
            previous = [other for other in previous if mention.sentences[0] - other.sentences[1] <= config.reach]
            for other in previous:
                for e1, e2 in [(other, mention), (mention, other)] if config.both_orders else [(other, mention)]:
                    if not self._label_pairs or (e1.label, e2.label) in self._label_pairs:
                        yield make_pair(e1, e2)
            previous.append(mention)

    def encode_pair(self, pair: Pair) -> Features:
        """Return ``input_ids`` with markers, and as ``spans`` each entity's token range, including its markers."""
        positions, insertions = pair.select_positions(), []
        for role, mention in enumerate((pair.e1, pair.e2)):
            start, stop = positions.searchsorted((mention.start, mention.stop)).tolist()
            marker = self._encode_word(ENTITY_MARKERS[role])[-1:]
            # At one position, an entity closes before the next opens, and the outer of two opens first and closes last.
            insertions.append(((start, 1, -stop, role), role, False, marker + self._encode_type(mention.label)))
            insertions.append(((stop, 0 if start < stop else 2, -start, -role), role, True, marker))
        text_ids, ids, spans, cursor = pair.input_ids[positions].tolist(), [*self._prefix_ids], [[0, 0], [0, 0]], 0
        for (position, *_), role, is_closing, marker in sorted(insertions):
            ids += text_ids[cursor:position] + marker
            spans[role][is_closing], cursor = len(ids) if is_closing else len(ids) - len(marker), position
        return {"input_ids": np.array(ids + text_ids[cursor:] + self._suffix_ids), "spans": np.array(spans)}

    def _encode_type(self, label: str) -> list[int]:
        marker = self._encode_word(TYPE_MARKER)[-1:]
        return marker + self._encode_word(label)[:MAX_TYPE_TOKENS] + marker if self.config.typed_markers else []


def find_sentence_ranges(document: Document) -> tuple[list[int], list[tuple[int, int]]]:
    """Return the sentence boundary offsets, including both ends of the text, and each entity's first and last sentence.

    A marked pair counts as one sentence.
    """
    starts = [] if is_marked_pair(document) else [start for start, _ in split_sentences(document.text)[1:]]
    ranges = [(bisect_right(starts, span.start), bisect_right(starts, span.end - 1)) for span in document.entities]
    return [0, *starts, len(document.text)], ranges


def _build_mentions(document: Document, window: Window) -> list[Mention]:
    """Return a mention for each entity. An entity boundary inside a word is extended to the whole word."""
    words, (boundaries, ranges) = Words.from_window(window), find_sentence_ranges(document)
    word_boundaries = [*words.token_indices.tolist(), int(np.flatnonzero(window.ends >= 0).max(initial=-1)) + 1]

    def find_token_range(start: int, end: int) -> tuple[int, int]:
        first_word, stop_word = words.find_overlapping(start, end)
        return word_boundaries[first_word], word_boundaries[stop_word]

    mentions = []
    for index, (entity, (first, last)) in enumerate(zip(document.entities, ranges, strict=True)):
        start, end, label = get_labelled_span(entity)
        if not 0 <= start < end <= len(document.text):
            message = f"The span {start}-{end} is not within the {len(document.text)} characters of the text"
            raise InputError(message, "Pass character offsets, end exclusive", location=document.location)
        context = find_token_range(boundaries[first], boundaries[last + 1])
        mentions.append(Mention(*find_token_range(start, end), index, label, context, (first, last)))
    return mentions
