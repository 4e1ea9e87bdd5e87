"""Saving and loading of checkpoints."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import PreTrainedTokenizerBase
from transformers.initialization import no_init_weights

from hf_kg.auto import get_architecture
from hf_kg.errors import InputError
from hf_kg.hub.locations import ADAPTER_FILE, resolve_model_directory
from hf_kg.models.base import Model, copy_config_permissions
from hf_kg.models.ner.pretrained import (
    PretrainedTagger,
    PretrainedTaggerPipeline,
    is_token_classifier,
    load_pretrained_tagger,
)
from hf_kg.models.uie.pretrained import is_uie_port, load_pretrained_uie
from hf_kg.nn import encoders
from hf_kg.nn.lora import get_adapter_state_dict, get_merged_state_dict, load_adapter_state_dict

CHECKPOINT_FILES = (
    "config.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "model-*-of-*.safetensors",
    "modeling_hf_kg.py",
    "tokenizer.json",
    "tokenizer_config.json",
)
_ENCODER_HINT = "Pass it to `hf-kg train` as --encoder"


def save_checkpoint(model: Model, tokenizer: PreTrainedTokenizerBase | None, directory: Path) -> None:
    """Write a self-contained checkpoint into ``directory``, with any LoRA adapter merged into the weights."""
    model.save_pretrained(directory, state_dict=get_merged_state_dict(model))
    if tokenizer is not None:
        tokenizer.save_pretrained(directory)


def save_adapter(model: Model, directory: Path) -> None:
    """Write only the config, LoRA adapter and task heads. The config pins the Hub encoder's revision."""
    model.config.encoder_revision = encoders.get_cached_revision(model.config.encoder_name)
    model.config.save_pretrained(directory)
    save_file(get_adapter_state_dict(model), directory / ADAPTER_FILE)
    copy_config_permissions(directory)


def load_pipeline(name: str | Path, device: torch.device | str | int | None = None, **options: Any) -> Any:
    """Load a model and return its pipeline. No code from the checkpoint is run.

    Args:
        name: A directory, a bundled model's name (``en``, ``zh``) or a Hub model id. The model is one of hf_kg, a
            PyTorch port of PaddleNLP's UIE, or a token-classification model of transformers.
        device: The device, in any form that ``transformers.Pipeline`` accepts.
        **options: Passed to the pipeline's constructor.

    Raises:
        InputError: If the model is missing, damaged, from a newer release, or has no safetensors weights.
    """
    directory = resolve_model_directory(name)
    if not any(directory.glob("*.safetensors")):
        hint = "hf_kg never unpickles a file; convert weights that you trust with `safetensors.torch.save_file`"
        raise InputError("The model has no safetensors weights", hint, location=name)
    try:
        model, tokenizer = _load_model(directory)
    except (json.JSONDecodeError, SafetensorError) as error:
        raise InputError(f"The checkpoint is damaged ({error})", "Copy or train it again", location=name) from None
    # In a distributed run, transformers.Pipeline ignores `device` and uses the device of the model.
    if isinstance(device, torch.device):
        model.to(device)
    if isinstance(model, PretrainedTagger):
        return PretrainedTaggerPipeline(model.eval(), tokenizer, device=device, **options)
    architecture = get_architecture(model.config.get_architecture_name())
    return architecture.pipeline(model.eval(), tokenizer, device=device, **options)


def load_trainable_pipeline(name: str | Path, device: torch.device | str | int | None = None) -> Any:
    """Call ``load_pipeline`` for a model to fine-tune, and raise ``InputError`` if it has no hf_kg architecture."""
    pipeline = load_pipeline(name, device)
    if isinstance(pipeline.model, PretrainedTagger):
        raise InputError("This model was not trained with hf_kg", _ENCODER_HINT, location=name)
    return pipeline


def _load_model(directory: Path) -> tuple[Model, PreTrainedTokenizerBase | None]:
    config_dict = json.loads((directory / "config.json").read_bytes())
    if is_token_classifier(config_dict):
        return load_pretrained_tagger(str(directory)), encoders.load_tokenizer(str(directory))
    if not config_dict.get("model_type", "").startswith("hf_kg_"):
        return _load_uie_port(str(directory))
    architecture = get_architecture(config_dict["model_type"].removeprefix("hf_kg_"))
    config = architecture.config.from_dict(config_dict, attn_implementation=None)
    if (directory / ADAPTER_FILE).exists():
        with no_init_weights():
            model = architecture.model(config)
        encoders.load_pretrained_weights(model.encoder, config.encoder_name, config.encoder_revision)
        load_adapter_state_dict(model, load_file(directory / ADAPTER_FILE))
        return model, encoders.load_tokenizer(config.encoder_name, config.encoder_revision)
    model = architecture.model.from_pretrained(directory, config=config, **encoders.SAFE_LOAD_OPTIONS)
    if not architecture.pipeline._load_tokenizer:
        return model, None
    return model, encoders.load_checkpoint_tokenizer(str(directory))


def _load_uie_port(directory: str) -> tuple[Model, PreTrainedTokenizerBase | None]:
    """Load a PaddleNLP UIE checkpoint that was converted to PyTorch."""
    if not is_uie_port(directory):
        message = "This model was not trained with hf_kg, and is not a token-classification model"
        raise InputError(message, _ENCODER_HINT, location=directory)
    tokenizer = encoders.load_tokenizer(directory)
    # The checkpoint does not store its prompt language. A vocabulary without Chinese characters implies English.
    language = "en" if tokenizer.unk_token in tokenizer.tokenize("的歌手") else "ch"
    return load_pretrained_uie(directory, language=language), tokenizer
