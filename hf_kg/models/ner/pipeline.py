"""The inference pipeline of the taggers."""

from collections.abc import Sequence

import torch

from hf_kg.document import Document, Entity
from hf_kg.models.pipeline import DocumentPipeline
from hf_kg.nn.crf import ScoredSpan
from hf_kg.nn.tokenization.batching import collate_encoder_inputs
from hf_kg.nn.tokenization.windows import Window
from hf_kg.nn.tokenization.words import Words, split_word_windows
from hf_kg.schema import Labels


class TaggerPipeline(DocumentPipeline):
    """Predicts non-overlapping entities in texts of any length.

    An entity's score is the CRF's marginal probability of exactly that span and label.
    """

    @property
    def tokens_per_batch(self) -> int:  # type: ignore[override]
        # A larger batch has more repeated tokens, each of which `run_lookup_lstm` projects only once.
        return super().tokens_per_batch if self.model.config.HAS_ENCODER else 8192

    @property
    def labels(self) -> Labels:
        return Labels(self.model.config.entity_labels)

    def preprocess(self, documents: list[Document]) -> list[list[Window]]:
        config, texts = self.model.config, [document.text for document in documents]
        return split_word_windows(self.tokenizer, texts, config.window, config.by_sentence)

    def _forward(self, windows: list[Window]) -> list[list[Entity]]:
        inputs = collate_encoder_inputs([window.input_ids for window in windows], self.tokenizer.pad_token_id)
        logits = self.model(**self.ensure_tensor_on_device(**inputs)).logits
        window_words, mask = list(map(Words.from_window, windows)), torch.zeros(logits.shape[:2], dtype=torch.bool)
        for row, words in zip(mask.numpy(), window_words, strict=True):
            row[words.token_indices] = True
        batch_spans = self.model.crf.spans(logits, mask.to(self.device))
        return list(map(_convert_spans, batch_spans, window_words, strict=True))

    def postprocess(
        self, document: Document, windows: Sequence[Window], predictions: Sequence[list[Entity]]
    ) -> Document:
        """Merge the windows: filter entities by ``Window.is_assigned``, and keep the longer of two that overlap."""
        entities: list[Entity] = []
        for window, window_entities in zip(windows, predictions, strict=True):
            for entity in window_entities:
                if not window.is_assigned(entity.start, entity.end):
                    continue
                while entities and entities[-1].end > entity.start and _get_length(entities[-1]) < _get_length(entity):
                    entities.pop()
                if not entities or entities[-1].end <= entity.start:
                    entities.append(entity)
        return document.with_annotations(entities, [])


def _convert_spans(spans: list[ScoredSpan], words: Words) -> list[Entity]:
    """Return ``spans``, whose bounds index ``words``, as entities with character offsets."""
    starts, ends = words.starts.tolist(), words.ends.tolist()
    return [Entity(starts[start], ends[end - 1], label, score=score) for start, end, label, score in spans]


def _get_length(entity: Entity) -> int:
    return entity.end - entity.start
