"""The initial weights of a tagger or relation classifier: a Hub encoder, word embeddings or a trained model."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import torch
from transformers import Pipeline, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from hf_kg.errors import InputError, InputWarning
from hf_kg.nn.embeddings import Vocabulary, build_encoder_vocabulary, build_file_vocabulary, build_random_vocabulary
from hf_kg.nn.encoders import get_max_window_size, load_encoder_config, load_pretrained_weights, load_tokenizer
from hf_kg.training.recipe import Recipe


@dataclass
class Backbone:
    """The pretrained part of a new model.

    Attributes:
        tokenizer: The tokenizer that matches the weights.
        config_fields: The fields to pass to the new model's configuration.
        initialize_weights: A function that copies the pretrained weights into the new model.
        name: The name of the encoder that the weights come from, if any.
    """

    tokenizer: PreTrainedTokenizerBase
    config_fields: dict[str, Any]
    initialize_weights: Callable[[PreTrainedModel], None]
    name: str | None = None

    @classmethod
    def from_encoder(cls, name: str) -> Backbone:
        """Return the backbone for the Hub encoder or directory ``name``."""
        config = {"encoder_config": load_encoder_config(name), "encoder_name": name}
        return cls(load_tokenizer(name), config, lambda model: load_pretrained_weights(model.encoder, name), name)

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary, is_trainable: bool, name: str | None = None) -> Backbone:
        """Return the backbone for static embeddings. ``is_trainable`` applies to the words of the training data."""
        tokenizer, embeddings, training_ids = vocabulary
        vocab_size, dim = embeddings.shape
        config = {"vocab_size": vocab_size, "embedding_size": dim, "tuned_words": len(training_ids) * is_trainable}
        return cls(tokenizer, config, lambda model: model.words.initialize_weights(embeddings, training_ids), name)

    @classmethod
    def from_pipeline(cls, pipeline: Pipeline) -> Backbone:
        """Return the backbone for a trained model. The new model may append labels, whose weights are not copied."""

        @torch.no_grad()
        def initialize_weights(model: PreTrainedModel) -> None:
            targets = model.state_dict()
            for name, source in pipeline.model.state_dict().items():
                targets[name][tuple(map(slice, source.shape))] = source

        config, inherited = pipeline.model.config, {field.name for field in fields(PreTrainedConfig)}
        values = {field.name: getattr(config, field.name) for field in fields(config) if field.name not in inherited}
        return cls(pipeline.tokenizer, values, initialize_weights)

    def clamp_window_size(self, window_size: int, reserved_tokens: int = 0) -> int:
        """Return ``window_size``, capped at the encoder's maximum window size minus ``reserved_tokens``."""
        config = self.config_fields.get("encoder_config")
        return min(window_size, get_max_window_size(config) - reserved_tokens) if config else window_size


def resolve_model_options(
    recipe: Recipe, config_class: Any, initial_pipeline: Pipeline | None, **defaults: Any
) -> dict[str, Any]:
    """Return the validated ``recipe.options``, completed with their defaults.

    Args:
        recipe: The user's settings.
        config_class: The configuration class, whose ``OPTION_FIELDS`` and ``SHAPE_FIELDS`` are options.
        initial_pipeline: The pipeline of the ``init`` model, if any. Its values replace those of ``config_class``.
        **defaults: Further options with their defaults, which take precedence over the configuration's values.

    Raises:
        InputError: If an option is invalid, or changes one of the ``SHAPE_FIELDS`` of the ``init`` model.
    """
    config = initial_pipeline.model.config if initial_pipeline else config_class
    values = {name: getattr(config, name) for name in config.OPTION_FIELDS + config.SHAPE_FIELDS}
    if not config_class.HAS_ENCODER:
        values |= {"vectors": "", "tune_vectors": config.DEFAULT_TUNE_VECTORS, "word_dropout": config.word_dropout}
    options = recipe.resolve_options(values | defaults)
    for name in config.SHAPE_FIELDS:
        if initial_pipeline and options[name] != values[name]:
            raise InputError(f"{name} is {values[name]} in the init model, and cannot change", f"Remove {name}")
    return options


def load_backbone(
    recipe: Recipe,
    config_class: Any,
    initial_pipeline: Pipeline | None,
    options: dict[str, Any],
    texts: Sequence[str],
    default_encoder: str,
) -> Backbone:
    """Load the backbone that ``recipe`` selects.

    Args:
        recipe: The user's settings.
        config_class: The configuration class of the new model.
        initial_pipeline: The pipeline of the ``init`` model, if any.
        options: The result of ``resolve_model_options``. ``vectors`` and ``tune_vectors`` are removed from it.
        texts: The training texts, from which a static vocabulary is built.
        default_encoder: The encoder to use if ``recipe.encoder`` is None.

    Raises:
        InputError: If the settings conflict, or the requested encoder or vector file cannot be loaded.
    """
    is_static, encoder_name = not config_class.HAS_ENCODER, recipe.encoder or default_encoder
    vectors, is_trainable = options.pop("vectors", ""), options.pop("tune_vectors", True)
    if initial_pipeline:
        if is_static and recipe.dim not in (None, dim := initial_pipeline.model.config.embedding_size):
            raise InputError(f"dim is {dim} in the init model, and cannot change", "Remove dim")
        return Backbone.from_pipeline(initial_pipeline)
    if not is_static:
        return Backbone.from_encoder(encoder_name)
    dim = recipe.dim or config_class.embedding_size
    if vectors and recipe.encoder:
        raise InputError("encoder and vectors both specify the word embeddings", "Remove either encoder or vectors")
    if vectors and vectors != "random":
        return Backbone.from_vocabulary(build_file_vocabulary(texts, vectors, recipe.dim), is_trainable)
    if not vectors:
        try:
            vocabulary = build_encoder_vocabulary(texts, encoder_name, dim)
            return Backbone.from_vocabulary(vocabulary, is_trainable, encoder_name)
        except InputError as error:
            if recipe.encoder:
                raise
            warnings.warn(f"{error}. Using random vectors, which lowers accuracy", InputWarning, stacklevel=1)
    return Backbone.from_vocabulary(build_random_vocabulary(texts, dim), is_trainable=True)
