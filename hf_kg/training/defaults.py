"""Default training settings for text models, derived from the language and size of the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import PreTrainedModel

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.nn.lora import add_adapter, freeze_lower_layers, unmerge_adapter
from hf_kg.text import detect_language, split_sentences
from hf_kg.training.recipe import Recipe

DEFAULT_ENCODERS = {
    "en": "FacebookAI/roberta-base",
    "zh": "google-bert/bert-base-chinese",
    None: "FacebookAI/xlm-roberta-base",
}


def detect_corpus_language(documents: Sequence[Document]) -> str | None:
    """Return ``"en"`` or ``"zh"`` if at least 90% of ``documents`` are in that language, and otherwise None."""
    languages = [detect_language(document.text) for document in documents[:: len(documents) // 500 + 1]]
    return next((name for name in ("en", "zh") if languages.count(name) >= 0.9 * len(languages)), None)


def select_default_encoder(documents: Sequence[Document]) -> str:
    """Return the encoder for the language of ``documents``, or the multilingual encoder."""
    return DEFAULT_ENCODERS[detect_corpus_language(documents)]


def are_single_sentences(documents: Sequence[Document]) -> bool:
    """Return whether at least 90% of ``documents`` are single sentences, the default of the ``by_sentence`` option."""
    sample = documents[:: len(documents) // 2000 + 1]
    return sum(len(split_sentences(document.text)) <= 1 for document in sample) >= 0.9 * len(sample)


def prepare_for_training(recipe: Recipe, model: Any, lengths: Sequence[int], **static_defaults: float) -> Any:
    """Freeze layers of ``model`` and add adapters as ``recipe`` specifies, and return the recipe with its defaults.

    A small dataset gets a small ``batch_size`` and more ``epochs``, so that every run has enough steps.

    Args:
        recipe: The user's settings.
        model: The model to train.
        lengths: The token count of each training example.
        **static_defaults: Further recipe defaults for a model that has static embeddings instead of an encoder.
    """
    example_count = len(lengths)
    if model.config.HAS_ENCODER:
        target_steps, min_epochs = 1000, 4
        batch_size = np.clip(min(400 * example_count // sum(lengths), example_count // 25), 1, 16)
        resolved = _prepare_encoder(recipe, model.encoder)
    else:
        target_steps, min_epochs, batch_size = 3000, 8, np.clip(example_count // 50, 2, 32)
        resolved = recipe.with_defaults(warmup=0.02, max_grad_norm=5.0, **static_defaults)
    resolved = resolved.with_defaults(batch_size=int(batch_size), schedule="linear", average=0.99)
    epochs = np.clip(target_steps * resolved.batch_size // example_count, min_epochs, 60)
    resolved = resolved.with_defaults(epochs=int(epochs))
    return resolved.with_defaults(patience=max(5, resolved.epochs // 4))


def _prepare_encoder(recipe: Recipe, encoder: PreTrainedModel) -> Any:
    resolved = recipe.with_defaults(lora_rank=16, frozen_layers=0, head_learning_rate=1e-3)
    if resolved.frozen_layers >= (depth := encoder.config.num_hidden_layers):
        message = f"frozen_layers is {resolved.frozen_layers}, but the encoder has {depth} layers"
        raise InputError(message, f"Set frozen_layers to at most {depth - 1}")
    if resolved.keep_adapter and not resolved.lora_rank:
        raise InputError("keep_adapter requires LoRA, but lora_rank is 0", "Remove keep_adapter, or increase lora_rank")
    if resolved.frozen_layers:
        freeze_lower_layers(encoder, resolved.frozen_layers)
    if resolved.lora_rank:
        add_adapter(encoder, resolved.lora_rank)
    if resolved.keep_adapter and resolved.init:
        unmerge_adapter(encoder)
    learning_rate = 5e-4 if resolved.lora_rank else 4e-5
    return resolved.with_defaults(learning_rate=learning_rate, weight_decay=0.01, warmup=0.06, max_grad_norm=1.0)
