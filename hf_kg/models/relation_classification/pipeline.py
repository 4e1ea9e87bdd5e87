"""Inference with a relation classifier, on a marked pair or on all candidate pairs of a document."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from hf_kg.document import Document, Entity, Relation
from hf_kg.entity_labels import match_entity_labels, rename_entity_labels
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.documents.marked import parse_marked
from hf_kg.models.pipeline import DocumentPipeline
from hf_kg.models.relation_classification.class_names import is_marked_pair, parse_class, reverse_class
from hf_kg.models.relation_classification.processing import Pair, PairProcessor
from hf_kg.schema import Labels


class RelationPipeline(DocumentPipeline):
    """Predicts relations between a document's existing entities. A relation's score is its class probability.

    A marked pair always gets one relation, even for a class such as ``Other``. In any other document, unrelated pairs
    get none.
    """

    @property
    def labels(self) -> Labels:
        config = self.model.config
        return Labels((), sorted({parse_class(name)[0] for name in config.classes if name not in config.unrelated}))

    def __call__(
        self, inputs: Any, head: Sequence[int] | None = None, tail: Sequence[int] | None = None, **options: Any
    ) -> Any:
        """Classify one input or several.

        Args:
            inputs: A text marked with ``<e1>`` and ``<e2>``, a document with entities, or an iterable of those. With
                ``head`` and ``tail``, one unmarked text.
            head: The ``(start, end)`` character offsets of e1.
            tail: The ``(start, end)`` character offsets of e2.
            **options: The keyword arguments of ``annotate``.

        Returns:
            One document for one input, and otherwise a list.

        Raises:
            InputError: If a text does not mark one pair, or ``head`` and ``tail`` are not two spans of one text.
        """
        if head is not None or tail is not None:
            if not isinstance(inputs, str) or len(head or ()) != 2 or len(tail or ()) != 2:
                raise InputError("head and tail must be two spans of one text", "Pass two (start, end) tuples")
            entities = [Entity(span[0], span[1], "entity") for span in (head, tail) if span]
            inputs = Document(inputs, entities, id=0, meta={"pair": True})
        return super().__call__(inputs, **options)

    def annotate(
        self, inputs: Iterable[str | Document], schema: Any = None, exact: bool = False, batch_size: int | None = None
    ) -> Iterator[Document]:
        documents = (
            replace(parse_marked(item), id=index) if isinstance(item, str) else item
            for index, item in enumerate(inputs)
        )
        return super().annotate(documents, schema, exact, batch_size)

    def preprocess(self, documents: list[Document]) -> list[list[Pair]]:
        expected = {label for head, _, tail in self.model.config.signatures for label in (head, tail)}
        unmarked_documents = [document for document in documents if not is_marked_pair(document)]
        actual = {entity.label for document in unmarked_documents for entity in document.entities}
        synonyms = match_entity_labels(actual, expected)
        if expected and len(actual) > 1 and not (actual & expected or synonyms):
            message = f"The classifier relates {', '.join(sorted(expected))}, but no input entity has such a label"
            warnings.warn(message, InputWarning, stacklevel=1)
        return self._processor.build_pairs([rename_entity_labels(document, synonyms) for document in documents])

    def _forward(self, examples: list[Pair]) -> list[np.ndarray]:
        config = self.model.config

        def predict_probabilities(pairs: list[Pair]) -> np.ndarray:
            inputs = self.ensure_tensor_on_device(**self._processor.collate_batch(pairs))
            return self.model(**inputs).logits.softmax(-1).cpu().numpy()

        probabilities = predict_probabilities(examples)
        if config.swap:
            reversed_ids = [config.label2id[reverse_class(name)] for name in config.classes]
            swapped_probabilities = predict_probabilities([pair.swap_entities() for pair in examples])
            probabilities = (probabilities + swapped_probabilities[:, reversed_ids]) / 2
        return list(probabilities)

    def postprocess(self, document: Document, examples: Sequence[Pair], predictions: Sequence[np.ndarray]) -> Document:
        config, is_marked, relations = self.model.config, is_marked_pair(document), []
        meta = {key: value for key, value in document.meta.items() if key != "directed"}
        for pair, probabilities in zip(examples, predictions, strict=True):
            name, indices = config.classes[probabilities.argmax()], (pair.e1.entity_index, pair.e2.entity_index)
            label, is_reversed = parse_class(name)
            matches_signature = not config.signatures or [pair.e1.label, name, pair.e2.label] in config.signatures
            if is_marked or (name not in config.unrelated and matches_signature):
                head, tail = (0, 1) if name in config.unrelated else indices[::-1] if is_reversed else indices
                relations.append(Relation(head, tail, label, float(probabilities.max())))
            if is_marked and label != name:
                meta["directed"] = True
            if is_marked and pair.is_truncated:
                message = f"the entities span more than window={config.window} tokens, so the middle was truncated"
                warnings.warn(f"{document.location}: {message}", InputWarning, stacklevel=1)
        relations.sort(key=lambda relation: (relation.head, relation.tail))
        return replace(document.with_annotations(document.entities, relations), meta=meta)

    @cached_property
    def _processor(self) -> PairProcessor:
        return PairProcessor(self.model.config, self.tokenizer)
