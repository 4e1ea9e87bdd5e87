"""Inference with UIE: a breadth-first traversal of the schema, with each level's prompts batched across documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from hf_kg.document import Document, Entity, Relation, batch_documents
from hf_kg.errors import InputError
from hf_kg.formats.uie_prompts import build_relation_prompt
from hf_kg.models.features import collate_features
from hf_kg.models.pipeline import DocumentPipeline
from hf_kg.models.speakers import remove_speaker_relations
from hf_kg.models.uie.processing import PromptedWindow, build_prompted_windows, pair_boundaries
from hf_kg.schema import Labels, Schema, format_class_prompt

# A longer answer would not fit into the next level's prompt as its subject.
MAX_ANSWER_TOKENS = 200

Subjects = tuple[int, ...]
"""The indices of the entities whose text is a prompt's subject. Empty at the top level of the schema."""


class UiePipeline(DocumentPipeline):
    """Accepts any schema, since labels are prompt text. The default is the schema of the training data."""

    @property
    def labels(self) -> Labels:
        config = self.model.config
        return Labels([name for name in config.schema if not Schema(name).options], config.tail_labels)

    def annotate(
        self, inputs: Iterable[str | Document], schema: Any = None, exact: bool = False, batch_size: int | None = None
    ) -> Iterator[Document]:
        if schema is None and not self.model.config.schema:
            raise InputError("This uie model has no schema stored in its config", "Pass schema= or --schema")
        root = Schema.parse(self.model.config.schema if schema is None else schema)
        for documents in batch_documents(inputs):
            results = [document.with_annotations([], []) for document in documents]
            frontier: list[tuple[int, Schema, Subjects]]
            frontier = [(index, node, ()) for index in range(len(results)) for node in root.children]
            while frontier:
                queries = (self._build_query(results[index], node, subjects) for index, node, subjects in frontier)
                answers = list(super().annotate(queries, exact=exact, batch_size=batch_size))
                frontier = [
                    (index, child, child_subjects)
                    for (index, node, subjects), answer in zip(frontier, answers, strict=True)
                    for child_subjects in self._merge_answer(results[index], node, subjects, answer)
                    for child in node.children
                ]
                frontier = list(dict.fromkeys(frontier))
            yield from map(remove_speaker_relations, results)

    def preprocess(self, documents: list[Document]) -> list[list[PromptedWindow]]:
        queries = [(document.meta["prompt"], document.text) for document in documents]
        return build_prompted_windows(self.tokenizer, self.model.config, queries)

    def _forward(self, examples: list[PromptedWindow]) -> list[np.ndarray]:
        """Return the ``[2, length]`` start and end probabilities of each example."""
        inputs = collate_features([example.to_features() for example in examples], self.tokenizer.pad_token_id)
        output = self.model(**self.ensure_tensor_on_device(**inputs))
        return list(torch.stack([output.start_logits, output.end_logits], 1).sigmoid().cpu().numpy())

    def postprocess(
        self, document: Document, examples: Sequence[PromptedWindow], predictions: Sequence[np.ndarray]
    ) -> Document:
        """Return the answers to one prompt: classes if it has options, and otherwise unlabelled spans."""
        if examples and examples[0].options:
            scores = {
                name: float(np.mean([starts[first_token] * ends[last_token] for starts, ends in predictions]))
                for name, (first_token, last_token) in examples[0].options.items()
            }
            threshold = min(max(scores.values()), 0.5)
            class_scores = {name: score for name, score in scores.items() if score >= threshold}
            return document.with_annotations([], [], class_scores)
        spans = [span for spans in map(_decode_spans, examples, predictions, strict=True) for span in spans]
        return document.with_annotations(spans, [])

    def _build_query(self, document: Document, node: Schema, subjects: Subjects) -> Document:
        """Return the text of ``document`` with the prompt for ``node`` in ``meta``."""
        prompt = node.name.rpartition("[")[0] if node.options else node.name
        if subjects:
            prompt = build_relation_prompt(document.entities[subjects[0]].text, prompt, self.model.config.language)
        prompt = format_class_prompt(node.options, prompt) if node.options else prompt
        return Document(document.text, tokens=document.tokens, meta={"prompt": prompt})

    def _merge_answer(self, document: Document, node: Schema, subjects: Subjects, answer: Document) -> list[Subjects]:
        """Add the annotations of ``answer`` to ``document``, and return their entity indices, grouped by text."""
        targets: list[Entity | Document] = [document.entities[index] for index in subjects]
        for target in targets or [document]:
            target.class_scores |= answer.class_scores
            target.classes = list(target.class_scores)
        indices_by_text = defaultdict(list)
        for span in answer.entities:
            span.label = self.model.config.tail_labels.get(node.name, node.name) if subjects else node.name
            tail = _get_or_add_entity(document, span, match_any_label=bool(subjects))
            indices_by_text[span.text].append(tail)
            # The prompt identifies its subject only by text, so the nearest mention is taken as the head.
            if heads := [subject for subject in subjects if subject != tail]:
                head = min(heads, key=lambda subject: abs(document.entities[subject].start - span.start))
                if (relation := Relation(head, tail, node.name, span.score)) not in document.relations:
                    document.relations.append(relation)
        return [tuple(indices) for indices in indices_by_text.values()]


def _decode_spans(window: PromptedWindow, probabilities: np.ndarray) -> Iterator[Entity]:
    """Yield the answers whose start and end probabilities are both above 0.5."""
    starts, ends = probabilities[:, : len(window)]
    is_start, is_end = (starts > 0.5) & (window.starts >= 0), (ends > 0.5) & (window.ends >= 0)
    for first_token, last_token in pair_boundaries(is_start, is_end):
        start, end = int(window.starts[first_token]), int(window.ends[last_token])
        if window.is_assigned(start, end) and last_token - first_token < MAX_ANSWER_TOKENS:
            yield Entity(start, end, "", score=float(starts[first_token] * ends[last_token]))


def _get_or_add_entity(document: Document, span: Entity, match_any_label: bool) -> int:
    """Return the index of the entity with the offsets and, preferably, the label of ``span``. Append it if absent."""
    entities = document.entities
    indices = [index for index, entity in enumerate(entities) if (entity.start, entity.end) == (span.start, span.end)]
    same_label = [index for index in indices if entities[index].label == span.label]
    if same_label or (match_any_label and indices):
        return (same_label or indices)[0]
    entities.append(span)
    return len(entities) - 1
