"""Inference with the extractor on documents of any length."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hf_kg.document import Document, Entity, Relation
from hf_kg.metrics.documents import get_labelled_span
from hf_kg.models.extractor.calibration import apply_calibration
from hf_kg.models.extractor.processing import build_signature_mask, encode_window, find_candidate_pairs
from hf_kg.models.extractor.schema_inference import get_overlap_type
from hf_kg.models.features import collate_features
from hf_kg.models.pipeline import DocumentPipeline
from hf_kg.nn.tokenization.windows import Window, split_windows
from hf_kg.schema import Labels, Schema

# Spans with a lower logit are discarded before calibration.
MIN_SPAN_LOGIT = -7

RelationScores = dict[tuple[int, int, str], float]
"""Scores by head index, tail index and relation label."""


@dataclass(slots=True)
class WindowPrediction:
    """The predictions for one window. Offsets refer to the document, and relations index into ``entities``."""

    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    class_logits: Tensor | None = None


class ExtractorPipeline(DocumentPipeline):
    """Predicts entities, relations and classes. Relation scores are joint probabilities with both entities."""

    @property
    def labels(self) -> Labels:
        config = self.model.config
        return Labels(config.entity_labels, config.relation_labels, config.text_classes, config.span_class_labels)

    def preprocess(self, documents: list[Document]) -> list[list[Window]]:
        config, texts = self.model.config, [document.text for document in documents]
        return split_windows(self.tokenizer, texts, config.window, config.by_sentence, config.by_paragraph)

    def _forward(self, examples: list[Window]) -> list[WindowPrediction]:
        config = self.model.config
        inputs = collate_features(list(map(encode_window, examples)), self.tokenizer.pad_token_id)
        output = self.model(**self.ensure_tensor_on_device(**inputs))
        class_logits = output.text_class_logits.cpu() if config.text_classes else [None] * len(examples)
        predictions = [WindowPrediction(class_logits=logits) for logits in class_logits]
        if not config.entity_labels:
            return predictions
        spans, probabilities = self._decode_spans(output.entity_logits, examples)
        scores = apply_calibration(probabilities, config.calibration.get("entity")).tolist()
        for (row, first_token, last_token, label), score in zip(spans.tolist(), scores, strict=True):
            start, end = int(examples[row].starts[first_token]), int(examples[row].ends[last_token])
            meta = {"event": True} if config.entity_labels[label] in config.event_labels else {}
            predictions[row].entities.append(Entity(start, end, config.entity_labels[label], score=score, meta=meta))
        if config.relation_labels:
            self._add_relations(predictions, output.last_hidden_state, spans, probabilities)
        if config.span_classes:
            logits = self.model.compute_span_class_logits(output.last_hidden_state, self._to_tensor(spans)).cpu()
            entities = [entity for prediction in predictions for entity in prediction.entities]
            for entity, span_logits in zip(entities, logits, strict=True):
                if names := config.span_classes.get(entity.label):
                    allowed_logits = span_logits[[config.span_class_labels.index(name) for name in names]]
                    entity.class_scores = _decode_classes(allowed_logits, names, "span" in config.single_class)
                    entity.classes = list(entity.class_scores)
        return predictions

    def postprocess(
        self, document: Document, examples: Sequence[Window], predictions: Sequence[WindowPrediction]
    ) -> Document:
        """Merge the windows: filter entities by ``Window.is_assigned``, and keep each relation's maximum score."""
        config = self.model.config
        entities = [
            entity
            for window, prediction in zip(examples, predictions, strict=True)
            for entity in prediction.entities
            if window.is_assigned(entity.start, entity.end)
        ]
        entities.sort(key=get_labelled_span)
        entity_indices = {get_labelled_span(entity): index for index, entity in enumerate(entities)}
        scores: RelationScores = {}
        for prediction in predictions:
            indices = [entity_indices.get(get_labelled_span(entity)) for entity in prediction.entities]
            for relation in prediction.relations:
                if (head := indices[relation.head]) is not None and (tail := indices[relation.tail]) is not None:
                    key = head, tail, relation.label
                    scores[key] = max(scores.get(key, 0.0), relation.score or 0.0)
        if config.relates_clusters:
            scores = _deduplicate_by_text(document.text, entities, scores)
        classes = {}
        if logits := [prediction.class_logits for prediction in predictions if prediction.class_logits is not None]:
            classes = _decode_classes(torch.stack(logits).mean(0), config.text_classes, "text" in config.single_class)
        return document.with_annotations(entities, [Relation(*key, scores[key]) for key in sorted(scores)], classes)

    def select_annotations(self, document: Document, schema: Schema | None) -> Document:
        """Apply the thresholds of the relation labels, then ``schema``, and remove equivalent relations."""
        config = self.model.config
        names = [(entity.text, entity.label) for entity in document.entities]

        def is_reported(relation: Relation) -> bool:
            if names[relation.head] == names[relation.tail] and not config.relates_equal_names:
                return False
            threshold = config.label_thresholds.get(relation.label, 0.0)
            return schema is not None if threshold is None else (relation.score or 0.0) >= threshold

        document = replace(document, relations=list(filter(is_reported, document.relations)))
        return remove_equivalent_relations(super().select_annotations(document, schema), config.equivalent_relations)

    def _decode_spans(self, logits: Tensor, windows: list[Window]) -> tuple[np.ndarray, np.ndarray]:
        """Return sorted ``[spans, 4]`` rows and their uncalibrated probabilities.

        Decoding is greedy: a span suppresses lower-scoring spans whose overlap type is not in ``config.overlaps``.
        """
        config, is_candidate = self.model.config, logits > MIN_SPAN_LOGIT
        candidates, probabilities = is_candidate.nonzero().cpu().numpy(), logits[is_candidate].sigmoid().cpu().numpy()
        candidates[:, 2] += candidates[:, 1]
        scores = apply_calibration(probabilities, config.calibration.get("entity"))
        selected: list[list[tuple[int, int, int]]] = [[] for _ in windows]
        allowed_overlaps = {None, *config.overlaps}
        for index in sorted(np.flatnonzero(scores >= config.thresholds["entity"]), key=lambda i: -probabilities[i]):
            window_index, first_token, last_token, _ = candidates[index].tolist()
            overlaps = (get_overlap_type((first_token, last_token + 1), other) for other in selected[window_index])
            # Only an untrained model exceeds two entities per token, and their pairs would exhaust memory.
            if len(selected[window_index]) < 2 * len(windows[window_index]) and allowed_overlaps.issuperset(overlaps):
                selected[window_index].append((first_token, last_token + 1, index))
        indices = sorted(index for spans in selected for _, _, index in spans)
        return candidates[indices], probabilities[indices]

    def _add_relations(
        self, predictions: list[WindowPrediction], states: Tensor, spans: np.ndarray, probabilities: np.ndarray
    ) -> None:
        config, mask = self.model.config, self._signature_mask
        window_ids, labels = spans[:, 0], spans[:, 3]
        span_offsets = np.searchsorted(window_ids, range(len(predictions)))
        window_pairs = (find_candidate_pairs(labels[window_ids == row], mask) for row in range(len(predictions)))
        pairs = np.concatenate([indices + offset for indices, offset in zip(window_pairs, span_offsets, strict=True)])
        logits = self.model.compute_relation_logits(states, self._to_tensor(spans), self._to_tensor(pairs))
        joint_probabilities = logits.sigmoid().cpu().numpy() * probabilities[pairs].prod(1, keepdims=True)
        scores = apply_calibration(joint_probabilities, config.calibration.get("relation"))
        is_allowed = mask[labels[pairs[:, 0]], labels[pairs[:, 1]]]
        for pair, label in np.argwhere(is_allowed & (scores >= config.thresholds["relation"])):
            row, score = window_ids[pairs[pair, 0]], float(scores[pair, label])
            head, tail = (pairs[pair] - span_offsets[row]).tolist()
            predictions[row].relations.append(Relation(head, tail, config.relation_labels[label], score))

    @cached_property
    def _signature_mask(self) -> np.ndarray:
        return build_signature_mask(self.model.config)

    def _to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def remove_equivalent_relations(document: Document, groups: Sequence[Sequence[str]]) -> Document:
    """For each pair of entity texts and each of ``groups``, keep the first label's top-scoring direction."""
    label_ranks = {label: (index, rank) for index, group in enumerate(groups) for rank, label in enumerate(group)}
    facts: dict[tuple[int, frozenset[str]], list[Relation]] = defaultdict(list)

    def get_triple(relation: Relation) -> tuple[str, str, str]:
        return document.entities[relation.head].text, relation.label, document.entities[relation.tail].text

    for relation in document.relations:
        head, label, tail = get_triple(relation)
        if label in label_ranks:
            facts[label_ranks[label][0], frozenset((head, tail))].append(relation)
    removed_triples = set()
    for relations in facts.values():
        preferred = min(relations, key=lambda relation: (label_ranks[relation.label], -(relation.score or 0.0)))
        removed_triples |= set(map(get_triple, relations)) - {get_triple(preferred)}
    relations = [relation for relation in document.relations if get_triple(relation) not in removed_triples]
    return replace(document, relations=relations)


def _deduplicate_by_text(text: str, entities: list[Entity], scores: RelationScores) -> RelationScores:
    """Keep one relation per label and pair of entity texts: that of the nearest mentions, with the maximum score."""
    names = [(text[entity.start : entity.end], entity.label) for entity in entities]
    duplicates = defaultdict(list)
    for head, tail, label in sorted(scores, key=lambda key: abs(entities[key[0]].start - entities[key[1]].start)):
        duplicates[names[head], names[tail], label].append((head, tail, label))
    return {keys[0]: max(scores[key] for key in keys) for keys in duplicates.values()}


def _decode_classes(logits: Tensor, names: Sequence[str], is_single_label: bool) -> dict[str, float]:
    if is_single_label:
        return {names[int(logits.argmax())]: float(logits.softmax(0).max())}
    return {name: score for name, score in zip(names, logits.sigmoid().tolist(), strict=True) if score >= 0.5}
