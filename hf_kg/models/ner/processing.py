"""Conversion of entities to BIOES labels. A word's tag is on its first token, and the CRF skips the other tokens."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from hf_kg.document import Document
from hf_kg.metrics.documents import get_labelled_span
from hf_kg.nn.crf import IGNORE_INDEX
from hf_kg.nn.tokenization.windows import Window
from hf_kg.nn.tokenization.words import Words
from hf_kg.text.tagging import Span, encode_spans


def tag_windows(
    document: Document, windows: Sequence[Window], tag_ids: Mapping[str, int]
) -> tuple[list[np.ndarray], list[Span]]:
    """Return the labels of each window, and the entities of ``document`` that no window labels.

    Of overlapping entities, the longest is labelled. If an entity extends beyond the window or has a boundary inside a
    word, its words get ``IGNORE_INDEX``, because ``O`` would be wrong.
    """
    spans = sorted(set(map(get_labelled_span, document.entities)))
    max_length = max((end - start for start, end, _ in spans), default=0)
    window_labels, labelled_spans = [], set()
    for window in windows:
        words, labels = Words.from_window(window), np.full(len(window), IGNORE_INDEX)
        window_labels.append(labels)
        if not (word_count := len(words.token_indices)):
            continue
        candidates = spans[bisect_left(spans, (words.starts[0] - max_length,)) : bisect_left(spans, (words.ends[-1],))]
        is_labelled, is_misaligned, word_spans = np.zeros(word_count, bool), np.zeros(word_count, bool), []
        for start, end, label in sorted(candidates, key=lambda span: span[0] - span[1]):
            first_word, stop_word = words.find_overlapping(start, end)
            if first_word >= stop_word or (words.starts[first_word], words.ends[stop_word - 1]) != (start, end):
                is_misaligned[first_word:stop_word] = True
            elif not is_labelled[first_word:stop_word].any():
                is_labelled[first_word:stop_word] = True
                word_spans.append((first_word, stop_word, label))
                labelled_spans.add((start, end, label))
        labels[words.token_indices] = [tag_ids[tag] for tag in encode_spans(word_spans, word_count, "BIOES")]
        labels[words.token_indices[is_misaligned & ~is_labelled]] = IGNORE_INDEX
    return window_labels, [span for span in spans if span not in labelled_spans]
