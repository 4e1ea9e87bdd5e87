"""A document in the normalized view that models read, and the mapping of their predictions to the original text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hf_kg.document import Document, Entity
from hf_kg.text import NormalizedText, normalize_text
from hf_kg.text.normalization import normalize_width_and_case
from hf_kg.text.spacing import is_pretokenized


def has_spaced_punctuation(documents: Sequence[Document]) -> bool:
    """Return whether a space precedes most commas and periods in a sample of ``documents``."""
    return is_pretokenized(document.text for document in documents[:: len(documents) // 500 + 1])


def can_normalize_width_and_case(initial_pipeline: Any) -> bool:
    """Return False if a model inherits from ``initial_pipeline`` a static vocabulary of unconverted characters."""
    config = initial_pipeline.model.config if initial_pipeline else None
    return config is None or config.HAS_ENCODER or config.normalize_width_and_case


class NormalizedDocument:
    """A copy of a document with normalized text. See ``normalize_text`` for the options.

    Attributes:
        original: The document as provided.
        document: The copy, with the same annotations. If ``original`` has ``tokens``, only width and case change.
            Its text is unchanged if normalization would delete an entity, such as a link target.
    """

    def __init__(
        self, original: Document, spaced_punctuation: bool = False, convert_width_and_case: bool = True
    ) -> None:
        self.original = self.document = original
        self._view = NormalizedText(original.text, original.text)
        self._original_spans: dict[tuple[int, int], tuple[int, int]] = {}
        if original.tokens:
            view = normalize_width_and_case(original.text) if convert_width_and_case else self._view
        else:
            view = normalize_text(original.text, spaced_punctuation, convert_width_and_case)
        if view.text == original.text:
            return
        entities = [_move_entity(e, view.to_normalized(e.start, e.end), view.text) for e in original.entities]
        if all(entity.text.strip() for entity in entities):
            self._view, self.document = view, replace(original, text=view.text, entities=entities)
            pairs = zip(entities, original.entities, strict=True)
            self._original_spans = {(new.start, new.end): (old.start, old.end) for new, old in pairs}

    def restore(self, prediction: Document) -> Document:
        """Return ``prediction``, which annotates ``document``, with the text and offsets of ``original``.

        An entity that lies wholly in inserted text, such as a repeated column heading, is removed with its relations.
        """
        if self.document is self.original:
            return prediction
        text, entities = self.original.text, []
        for entity in prediction.entities:
            span = self._original_spans.get((entity.start, entity.end))
            entities.append(_move_entity(entity, span or self._view.to_original(entity.start, entity.end), text))
        return replace(prediction, text=text).replace_entities([entity if entity.text else None for entity in entities])


def _move_entity(entity: Entity, span: tuple[int, int], text: str) -> Entity:
    return replace(entity, start=span[0], end=span[1], text=text[slice(*span)])
