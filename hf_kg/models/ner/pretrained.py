"""Inference with a token-classification model of transformers, such as ``dslim/bert-base-NER``."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np
from torch import Tensor
from transformers import AutoModelForTokenClassification, PreTrainedModel
from transformers.modeling_outputs import TokenClassifierOutput

from hf_kg.common.types import StrPath
from hf_kg.document import Document, Entity
from hf_kg.errors import InputError
from hf_kg.models.base import EncoderConfig, Model
from hf_kg.models.ner.pipeline import TaggerPipeline
from hf_kg.nn import encoders
from hf_kg.nn.cpu.fused_encoder import can_fuse, run_encoder
from hf_kg.nn.cpu.layers import replace_with_cpu_layers
from hf_kg.nn.tokenization.batching import collate_encoder_inputs
from hf_kg.nn.tokenization.windows import Window
from hf_kg.nn.tokenization.words import Words
from hf_kg.text.tagging import decode_tags, split_tag

_OUTSIDE_TAG = re.compile(r"[Oo0]|\[[A-Z]+\]|<.+>")
_LOWERCASE_PREFIX = re.compile(r"^[bimelsu](?=[-_].)")
_SUFFIXED_TAG = re.compile(r"(?![BIMELSU][-_])(.+)[-_]([BIMELSU])")
# Unicode name prefixes of the scripts in which an entity may start or end between two adjacent letters.
_UNSPACED_SCRIPTS = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


class PretrainedTaggerConfig(EncoderConfig):
    """The configuration of ``PretrainedTagger``. It is derived from the model on loading, and never stored.

    Attributes:
        tags: The tag of each output, as ``O``, ``B-PER`` or ``PER``.
        window: The maximum number of text tokens in one forward pass.
        by_sentence: Whether each window holds at most one sentence.
    """

    model_type = "hf_kg_token-classification"

    tags: list[str] = field(default_factory=list)
    window: int = 256
    by_sentence: bool = True
    normalize_width_and_case: bool = True

    @property
    def entity_labels(self) -> list[str]:
        """The distinct labels of ``tags``."""
        return list(dict.fromkeys(split_tag(tag)[1] for tag in self.tags if tag != "O"))


class PretrainedTagger(Model):
    """Runs ``token_classifier``, a model of ``AutoModelForTokenClassification``, with CPU-optimized layers."""

    config_class = PretrainedTaggerConfig

    def __init__(self, config: PretrainedTaggerConfig, token_classifier: PreTrainedModel) -> None:
        super().__init__(config)
        self.token_classifier = token_classifier
        replace_with_cpu_layers(self.encoder)

    @property
    def encoder(self) -> PreTrainedModel:
        """The model without its task head."""
        return self.token_classifier.base_model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> TokenClassifierOutput:
        """Return ``logits`` of shape ``[batch, length, tags]``."""
        if not can_fuse(self.encoder):
            return self.token_classifier(input_ids=input_ids, attention_mask=attention_mask, return_dict=True)
        # The head of every model type that can_fuse accepts is one linear layer, named classifier.
        states = run_encoder(self.encoder, input_ids, attention_mask)
        return TokenClassifierOutput(logits=self.token_classifier.classifier(states))

    def save_pretrained(self, save_directory: StrPath, *args: Any, **kwargs: Any) -> None:
        """Save ``token_classifier`` in its own format."""
        self.token_classifier.save_pretrained(save_directory, *args, **kwargs)


class PretrainedTaggerPipeline(TaggerPipeline):
    """Tags each word by its first token. An entity's score is the mean probability of its words' tags."""

    def _forward(self, windows: list[Window]) -> list[np.ndarray]:  # type: ignore[override]
        inputs = collate_encoder_inputs([window.input_ids for window in windows], self.tokenizer.pad_token_id)
        return list(self.model(**self.ensure_tensor_on_device(**inputs)).logits.float().softmax(-1).cpu().numpy())

    def postprocess(self, document: Document, windows: Sequence[Window], predictions: Sequence[Any]) -> Document:
        entities = [self._decode_entities(document.text, *item) for item in zip(windows, predictions, strict=True)]
        return super().postprocess(document, windows, entities)

    def _decode_entities(self, text: str, window: Window, probabilities: np.ndarray) -> list[Entity]:
        words = _join_subwords(text, Words.from_window(window))
        # SentencePiece may start a word with a separate token for the space, which then has the word's tag.
        space_token_id = self.tokenizer.backend_tokenizer.token_to_id("▁")
        has_space_token = window.input_ids[words.token_indices - 1] == space_token_id
        word_probabilities = probabilities[words.token_indices - (has_space_token & (words.token_indices > 0))]
        scores, tag_ids = word_probabilities.max(-1), word_probabilities.argmax(-1)
        return [
            Entity(int(words.starts[start]), int(words.ends[stop - 1]), label, score=float(scores[start:stop].mean()))
            for start, stop, label in decode_tags([self.model.config.tags[index] for index in tag_ids])
        ]


def is_token_classifier(config: Mapping[str, Any]) -> bool:
    """Return whether the content of a ``config.json`` describes a token-classification model."""
    return any(name.endswith("ForTokenClassification") for name in config.get("architectures") or ())


def load_pretrained_tagger(directory: str) -> PretrainedTagger:
    """Load the token-classification model in ``directory``. No code from the checkpoint is run.

    Raises:
        InputError: If the model cannot be loaded, lacks a weight, or has no label names.
    """
    model, info = encoders.load_model(AutoModelForTokenClassification, directory, output_loading_info=True)
    if missing_keys := sorted(info["missing_keys"]):
        hint = "Pass a model that AutoModelForTokenClassification loads completely"
        raise InputError(f"Missing weight {missing_keys[0]}", hint, location=directory)
    tags = [normalize_tag(str(tag)) for _, tag in sorted(model.config.id2label.items())]
    if tags == [f"LABEL_{index}" for index in range(len(tags))]:
        hint = "Set id2label in its config.json to tags such as O, B-PER and I-PER"
        raise InputError("The model's labels have no names", hint, location=directory)
    config = PretrainedTaggerConfig(tags=tags)
    config.encoder_config, config.window = model.config, min(config.window, encoders.get_max_window_size(model.config))
    return PretrainedTagger(config, model)


def normalize_tag(tag: str) -> str:
    """Return ``b-PER`` and ``PER-B`` as ``B-PER``, and ``0`` and special tokens such as ``[PAD]`` as ``O``."""
    if _OUTSIDE_TAG.fullmatch(tag):
        return "O"
    if match := _SUFFIXED_TAG.fullmatch(tag):
        return f"{match[2]}-{match[1]}"
    return _LOWERCASE_PREFIX.sub(lambda prefix: prefix[0].upper(), tag)


def _join_subwords(text: str, words: Words) -> Words:
    """Merge adjacent ``words`` that are subwords of one number or word, except in ``_UNSPACED_SCRIPTS``.

    Token classifiers are usually trained on only the first subword of each word.
    """
    is_first = [
        not (index and _is_word_character(text[start - 1]) and _is_word_character(text[start]))
        for index, start in enumerate(words.starts.tolist())
    ]
    indices = np.flatnonzero(is_first)
    return Words(words.token_indices[indices], words.starts[indices], np.maximum.reduceat(words.ends, indices))


def _is_word_character(character: str) -> bool:
    is_alphanumeric = unicodedata.category(character)[0] in "LMN"
    return is_alphanumeric and not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
