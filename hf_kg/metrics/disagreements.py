"""The false and missed annotations behind the scores of ``score_documents``, each with its cause."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from hf_kg.document import Document, Entity
from hf_kg.metrics.documents import EntityKey, get_labelled_span, get_span, iter_relation_keys
from hf_kg.metrics.reports import Annotation, AnnotationKind, Cause, Disagreement
from hf_kg.text import split_sentences

MAX_CONTEXT_LENGTH = 300
# The causes that pair a false annotation with a missed one, in order of precedence.
_PAIRED_CAUSES: tuple[Cause, ...] = ("direction", "type", "boundary", "boundary_and_type", "missing_end")

type ConfusionMatrix = Counter[tuple[str | None, str | None]]
"""Counts by gold label and predicted label. None means that the side has no matching annotation."""


class ErrorAnalysis(NamedTuple):
    """Result of ``analyze_errors``.

    Attributes:
        disagreements: Every false and missed annotation, by descending ``score``. Those without a score are last.
        confusion: The confusion matrix of each annotation kind that occurs.
    """

    disagreements: list[Disagreement]
    confusion: dict[AnnotationKind, ConfusionMatrix]


class _KeyedAnnotation(NamedTuple):
    """``ends`` has a key for each of ``entities``. Two annotations match if ``label`` and ``ends`` are equal."""

    label: str
    ends: tuple[Hashable, ...]
    entities: tuple[Entity, ...]
    score: float | None


type _AnnotationsByKey = dict[Hashable, _KeyedAnnotation]
type _Mismatch = tuple[Cause, _KeyedAnnotation | None, _KeyedAnnotation | None]


def analyze_errors(
    gold: Sequence[Document], predicted: Sequence[Document], *, symmetric: Collection[str] = ()
) -> ErrorAnalysis:
    """List the annotations that ``score_documents`` counts as false positives or false negatives, each once.

    Args:
        gold: The annotated documents.
        predicted: The predictions for the same texts.
        symmetric: Relation labels that match in either direction.

    Returns:
        The disagreements and the confusion matrices.
    """
    disagreements: list[Disagreement] = []
    confusion: dict[AnnotationKind, ConfusionMatrix] = defaultdict(Counter)
    for expected, actual, relation_key in zip(gold, predicted, iter_relation_keys(gold), strict=True):
        boundaries = [0, *(start for start, _ in split_sentences(expected.text)[1:]), len(expected.text)]
        gold_items, predicted_items = (_collect_items(side, relation_key, symmetric) for side in (expected, actual))
        for kind, items in gold_items.items():
            missed = [item for key, item in items.items() if key not in predicted_items[kind]]
            false = [item for key, item in predicted_items[kind].items() if key not in items]
            confusion[kind].update(
                (item.label, item.label) for key, item in items.items() if key in predicted_items[kind]
            )
            get_key = relation_key if kind == "relation" else get_labelled_span
            gold_ends, predicted_ends = (set(map(get_key, side.entities)) for side in (expected, actual))
            for mismatch in _find_mismatches(kind, missed, false, gold_ends, predicted_ends):
                disagreements.append(_build_disagreement(expected, boundaries, kind, mismatch))
                confusion[kind].update(_get_confusion_cells(mismatch))
    disagreements.sort(key=lambda disagreement: (disagreement["score"] is None, -(disagreement["score"] or 0)))
    return ErrorAnalysis(disagreements, {kind: matrix for kind, matrix in confusion.items() if matrix})


def _collect_items(
    document: Document, relation_key: EntityKey, symmetric: Collection[str]
) -> dict[AnnotationKind, _AnnotationsByKey]:
    """Return the distinct annotations of each kind, by the key on which they match."""
    items: dict[AnnotationKind, _AnnotationsByKey] = {"entity": {}, "relation": {}, "class": {}, "entity_class": {}}
    for entity in document.entities:
        key = get_labelled_span(entity)
        items["entity"][key] = _KeyedAnnotation(entity.label, (get_span(entity),), (entity,), entity.score)
        for name in entity.classes:
            items["entity_class"][key, name] = _KeyedAnnotation(name, (key,), (entity,), entity.class_scores.get(name))
    for relation in document.relations:
        entities, label = (document.entities[relation.head], document.entities[relation.tail]), relation.label
        item = _KeyedAnnotation(label, tuple(map(relation_key, entities)), entities, relation.score)
        items["relation"][frozenset(item.ends) if label in symmetric else item.ends, label] = item
    for name in document.classes:
        items["class"][name] = _KeyedAnnotation(name, (), (), document.class_scores.get(name))
    return items


def _find_mismatches(
    kind: AnnotationKind,
    missed: list[_KeyedAnnotation],
    false: list[_KeyedAnnotation],
    gold_ends: set[Hashable],
    predicted_ends: set[Hashable],
) -> Iterator[_Mismatch]:
    """Pair ``missed`` with ``false`` items greedily by the precedence of their cause, and yield the rest unpaired."""
    missed_indices = defaultdict(list)
    for index, item in enumerate(missed):
        for key in _iter_blocking_keys(item):
            missed_indices[key].append(index)
    candidates = sorted(
        (_PAIRED_CAUSES.index(cause), missed_index, false_index)
        for false_index, item in enumerate(false)
        for missed_index in {index for key in _iter_blocking_keys(item) for index in missed_indices.get(key, ())}
        if (cause := _classify_pair(kind, missed[missed_index], item))
    )
    unpaired_missed, unpaired_false = dict(enumerate(missed)), dict(enumerate(false))
    for precedence, missed_index, false_index in candidates:
        if missed_index in unpaired_missed and false_index in unpaired_false:
            yield _PAIRED_CAUSES[precedence], unpaired_missed.pop(missed_index), unpaired_false.pop(false_index)
    for item in unpaired_missed.values():
        yield "missed" if kind == "entity" or predicted_ends.issuperset(item.ends) else "missing_end", item, None
    for item in unpaired_false.values():
        yield "false" if kind == "entity" or gold_ends.issuperset(item.ends) else "false_end", None, item


def _iter_blocking_keys(item: _KeyedAnnotation) -> Iterator[Hashable]:
    """Yield blocking keys: any two items that ``_classify_pair`` pairs have a key in common."""
    yield frozenset(item.ends)
    for entity in item.entities[:1]:
        yield from range(entity.start, entity.end)


def _classify_pair(kind: AnnotationKind, gold: _KeyedAnnotation, predicted: _KeyedAnnotation) -> Cause | None:
    """Return why ``predicted`` differs from ``gold``, or None if they are unrelated."""
    has_same_label = gold.label == predicted.label
    if set(gold.ends) == set(predicted.ends):
        return "direction" if has_same_label else "type"
    pairs = zip(gold.entities, predicted.entities, strict=True)
    if not all(first.start < second.end and second.start < first.end for first, second in pairs):
        return None
    if kind == "entity":
        return "boundary" if has_same_label else "boundary_and_type"
    return "missing_end" if has_same_label else None


def _get_confusion_cells(mismatch: _Mismatch) -> list[tuple[str | None, str | None]]:
    cause, gold, predicted = mismatch
    if cause == "type" and gold and predicted:
        return [(gold.label, predicted.label)]
    return [*([(gold.label, None)] if gold else []), *([(None, predicted.label)] if predicted else [])]


def _build_disagreement(
    document: Document, boundaries: list[int], kind: AnnotationKind, mismatch: _Mismatch
) -> Disagreement:
    """``boundaries`` holds the offset of each sentence of ``document``, and the length of its text."""
    cause, gold, predicted = mismatch
    if entities := [entity for item in (gold, predicted) if item for entity in item.entities]:
        first, last = min(entity.start for entity in entities), max(entity.end for entity in entities)
        start = max(boundaries[bisect_right(boundaries, first) - 1], first - MAX_CONTEXT_LENGTH)
        end = min(boundaries[bisect_left(boundaries, last)], last + MAX_CONTEXT_LENGTH)
    else:
        start, end = 0, 2 * MAX_CONTEXT_LENGTH
    return {
        "kind": kind,
        "cause": cause,
        "score": predicted.score if predicted else None,
        "gold": _build_annotation(gold) if gold else None,
        "predicted": _build_annotation(predicted) if predicted else None,
        "quote": document.text[start:end].rstrip(),
        "quote_start": start,
        "source": document.source,
        "line": document.line,
        "document": document.id,
    }


def _build_annotation(item: _KeyedAnnotation) -> Annotation:
    return {
        "label": item.label,
        "spans": [
            {"start": entity.start, "end": entity.end, "label": entity.label, "text": entity.text}
            for entity in item.entities
        ],
    }
