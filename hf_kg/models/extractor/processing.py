"""Conversion of annotated documents to training examples, and batch collation."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from hf_kg.document import ANY_RELATION, PREDICTED_META_KEY, Document, Relation
from hf_kg.metrics.documents import get_labelled_span
from hf_kg.models.extractor.configuration import ExtractorConfig
from hf_kg.models.features import Features
from hf_kg.nn.crf import IGNORE_INDEX
from hf_kg.nn.tokenization.windows import Window
from hf_kg.schema import Labels


@dataclass(slots=True)
class Example:
    """A window with its targets, which are 1 (positive), 0 (negative) or -1 (unknown).

    Attributes:
        window: The tokens.
        spans: ``[spans, 3]`` sorted rows of first token, last token and label index of the annotated entities.
        span_targets: ``[spans]`` targets, which are -1 for the entities that have ``PREDICTED_META_KEY``.
        pairs: ``[pairs, 2]`` head and tail indices into ``spans``.
        groups: ``[pairs]`` row of ``relations`` for each pair. Mention pairs of the same two clusters share a row.
        entities: ``[1, entity labels]`` target of the spans that are not in ``spans``.
        relations: ``[groups, relation labels]`` targets, or ``IGNORE_INDEX`` where no signature allows the relation.
        span_classes: ``[spans, span classes]`` targets.
        text_classes: ``[1, text classes]`` targets.
    """

    window: Window
    spans: np.ndarray
    span_targets: np.ndarray
    pairs: np.ndarray
    groups: np.ndarray
    entities: np.ndarray
    relations: np.ndarray
    span_classes: np.ndarray
    text_classes: np.ndarray

    def to_features(self) -> Features:
        """Return the model's training arguments, with the targets as the dictionary ``labels``."""
        labels = {"entities": self.entities[0], "text_classes": self.text_classes[0]}
        # One row of padding preserves the shape of an empty array, which is lost in a nested list.
        for name in ("spans", "span_targets", "pairs", "groups", "relations", "span_classes"):
            array = getattr(self, name)
            labels[name] = np.concatenate([array, np.full((1, *array.shape[1:]), IGNORE_INDEX, array.dtype)])
        return encode_window(self.window) | {"labels": {name: array for name, array in labels.items() if array.size}}


def build_signature_mask(config: ExtractorConfig, signatures: Sequence[Sequence[str]] | None = None) -> np.ndarray:
    """Return ``signatures`` or ``config.signatures`` as a boolean ``[head label, tail label, relation]`` array."""
    entities, relations = config.entity_labels, config.relation_labels
    mask = np.zeros((len(entities), len(entities), len(relations)), dtype=bool)
    for head, relation, tail in config.signatures if signatures is None else signatures:
        mask[entities.index(head), entities.index(tail), relations.index(relation)] = True
    return mask


def find_candidate_pairs(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the ``[pairs, 2]`` indices of distinct spans whose ``labels`` have a relation in the signature mask."""
    return np.argwhere(np.any(mask, axis=-1)[np.ix_(labels, labels)] & ~np.eye(len(labels), dtype=bool))


def encode_window(window: Window) -> Features:
    """Return the model's inference arguments for ``window``."""
    return {"input_ids": window.input_ids, "can_start": window.starts >= 0, "can_end": window.ends >= 0}


class ExampleBuilder:
    """Builds the examples of one corpus, which annotates the labels in ``supervised``.

    In incremental training, ``initial`` is the configuration of the initial model. That model predicts nothing for a
    label or signature that it lacks, so the unknown targets of those are negative.

    Attributes:
        skipped_entities: Descriptions of the entities that no window contains as a valid span.
        skipped_relations: Descriptions of the relations whose entities share no window.
    """

    def __init__(self, config: ExtractorConfig, supervised: Labels, initial: ExtractorConfig | None = None) -> None:
        self.config, self.supervised, initial = config, supervised, initial or config
        self.new_entity_labels = set(config.entity_labels).difference(initial.entity_labels)
        is_new = build_signature_mask(config) & ~build_signature_mask(config, initial.signatures)
        self.new_signature_mask = np.pad(is_new, ((0, 1), (0, 1), (0, 0)))
        # The last row and column, at index -1, are for entities of unknown type.
        self.mask = build_signature_mask(config)
        for axis in (0, 1):
            self.mask = np.concatenate([self.mask, self.mask.any(axis, keepdims=True)], axis)
        self.label_indices = {label: index for index, label in enumerate(config.entity_labels)}
        self.skipped_entities: list[str] = []
        self.skipped_relations: list[str] = []

    def build_examples(self, document: Document, windows: Sequence[Window]) -> list[Example]:
        """Return one example for each of the ``windows`` of ``document``."""
        by_cluster = any(relation.between == "clusters" for relation in document.relations)
        # An export may repeat a span under several ids, so entities are keyed by cluster or span, not by index.
        entity_keys: list[Hashable] = [
            entity.cluster if by_cluster and entity.cluster is not None else get_labelled_span(entity)
            for entity in document.entities
        ]
        partial, labels = document.partial, self.config.relation_labels
        positives = _group_labels(document.relations, entity_keys)
        negatives = _group_labels(partial.negatives if partial else [], entity_keys)
        complete_entities = partial.complete_entities if partial else self.supervised.entities
        supervised_mask = np.isin(labels, [*self.supervised.relations])
        complete_mask = self.mask & (np.isin(labels, partial.complete_relations) if partial else supervised_mask)
        complete_mask |= self.new_signature_mask
        entities = _encode_targets(self.config.entity_labels, (), {*complete_entities, *self.new_entity_labels})[None]
        complete_classes = () if partial and not document.classes else self.supervised.text_classes
        text_classes = _encode_targets(self.config.text_classes, document.classes, complete_classes)[None]
        is_predicted = [bool(entity.meta.get(PREDICTED_META_KEY)) for entity in document.entities]
        covered_entities: set[int] = set()
        examples, covered_pairs = [], set()
        for window in windows:
            spans = self._find_spans(document, window)
            span_array = np.array(list(spans), dtype=np.int64).reshape(-1, 3)
            pairs = find_candidate_pairs(span_array[:, 2], self.mask)
            span_keys = [frozenset(entity_keys[index] for index in indices) for indices in spans.values()]
            pair_keys = [(span_keys[head], span_keys[tail]) for head, tail in pairs.tolist()]
            group_indices = {key: index for index, key in enumerate(dict.fromkeys(pair_keys))}
            groups = np.array([group_indices[key] for key in pair_keys], dtype=np.int64)
            relations = np.full((len(group_indices), len(labels)), IGNORE_INDEX, dtype=np.int8)
            pair_labels = span_array[pairs[:, 0], 2], span_array[pairs[:, 1], 2]
            defaults = np.where(self.mask[pair_labels], complete_mask[pair_labels].astype(np.int8) - 1, IGNORE_INDEX)
            np.maximum.at(relations, groups, defaults)
            for (heads, tails), group in group_indices.items():
                for key in negatives.keys() & product(heads, tails):
                    is_false = supervised_mask if ANY_RELATION in negatives[key] else np.isin(labels, [*negatives[key]])
                    relations[group, is_false] = 0
                for key in positives.keys() & product(heads, tails):
                    relations[group, [labels.index(label) for label in positives[key]]] = 1
                    covered_pairs.add(key)
            span_targets = np.array([-1 if all(is_predicted[i] for i in ids) else 1 for ids in spans.values()], np.int8)
            span_classes = self._encode_span_classes(document, list(spans.values()))
            span_classes[span_targets < 0] = -1
            targets = entities, relations, span_classes, text_classes
            examples.append(Example(window, span_array, span_targets, pairs, groups, *targets))
            covered_entities.update(*spans.values())
        for index, entity in enumerate(document.entities):
            if index not in covered_entities and not is_predicted[index]:
                self.skipped_entities.append(f"{document.location} {entity.text[:30]!r}")
        for key, relation_labels in positives.items():
            if key not in covered_pairs:
                self.skipped_relations += [f"{document.location} {label}" for label in sorted(relation_labels)]
        return examples

    def _find_spans(self, document: Document, window: Window) -> dict[tuple[int, int, int], list[int]]:
        """Return the entity indices of each ``(first token, last token, label index)`` in ``window``, sorted."""
        spans = defaultdict(list)
        starts = set(window.starts.tolist())
        for index, entity in enumerate(document.entities):
            tokens = window.find_token_span(entity.start, entity.end) if entity.start in starts else None
            if tokens and tokens[1] - tokens[0] < self.config.max_span:
                spans[(*tokens, self.label_indices.get(entity.label, -1))].append(index)
        return dict(sorted(spans.items()))

    def _encode_span_classes(self, document: Document, spans: list[list[int]]) -> np.ndarray:
        labels, targets = self.config.span_class_labels, []
        for indices in spans:
            allowed = self.config.span_classes.get(document.entities[indices[0]].label, [])
            positives = [name for index in indices for name in document.entities[index].classes]
            targets.append(_encode_targets(labels, positives, set(allowed).intersection(self.supervised.span_classes)))
        return np.array(targets, dtype=np.int8).reshape(len(spans), len(labels))


def _group_labels(relations: Sequence[Relation], keys: Sequence[Hashable]) -> dict[tuple[Hashable, Hashable], set[str]]:
    """Return the labels of ``relations`` by the ``keys`` of their head and tail."""
    labels = defaultdict(set)
    for relation in relations:
        labels[keys[relation.head], keys[relation.tail]].add(relation.label)
    return labels


def _encode_targets(labels: Sequence[str], positives: Collection[str], supervised: Collection[str]) -> np.ndarray:
    return np.array([1 if label in positives else 0 if label in supervised else -1 for label in labels], dtype=np.int8)
