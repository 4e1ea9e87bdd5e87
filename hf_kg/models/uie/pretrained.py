"""Initialization of a UIE model from an encoder, a question-answering model or a PyTorch port of PaddleNLP's UIE."""

from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from transformers import ErnieConfig, PreTrainedConfig
from transformers.utils import cached_file

from hf_kg.errors import InputError
from hf_kg.models.uie.configuration import UieConfig
from hf_kg.models.uie.modeling import UieModel
from hf_kg.nn.encoders import load_cache_first, load_encoder_config, load_pretrained_weights, prepare_encoder_config

# Few tokens are answer boundaries, so new output layers start with a low probability.
_NEGATIVE_BIAS_INIT = -4.0
_WORD_EMBEDDINGS_KEY = "embeddings.word_embeddings.weight"


def is_uie_port(name: str) -> bool:
    """Return whether the checkpoint ``name`` has the start and end heads of a UIE port."""
    return "linear_start.weight" in _list_weight_keys(name)


@torch.no_grad()
def load_pretrained_uie(name: str, **fields: Any) -> UieModel:
    """Build a model from the encoder of a checkpoint, and from its span heads if it has any. No remote code is run.

    Args:
        name: A directory or a Hub model id.
        **fields: Fields of ``UieConfig``.

    Raises:
        InputError: If a UIE port lacks a required weight.
    """
    if "linear_start.weight" in (keys := _list_weight_keys(name)):
        return _load_port(name, fields)
    model = UieModel(UieConfig(encoder_config=load_encoder_config(name), encoder_name=name, **fields))
    load_pretrained_weights(model.encoder, name)
    for index, layer in enumerate((model.linear_start, model.linear_end)):
        if "qa_outputs.weight" in keys:
            with safe_open(_resolve_weights_path(name), "pt") as file:
                layer.weight.copy_(file.get_tensor("qa_outputs.weight")[index])
        # A question-answering head's softmax is shift-invariant, so its bias is meaningless under a sigmoid.
        layer.bias.fill_(_NEGATIVE_BIAS_INIT)
    return model


def _load_port(name: str, fields: dict[str, Any]) -> UieModel:
    # uie_pytorch keeps TensorFlow's names for layer norm parameters.
    weights = {
        key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias"): tensor
        for key, tensor in load_file(_resolve_weights_path(name)).items()
    }
    encoder_config = _load_port_config(name, any("task_type_embeddings" in key for key in weights))
    model = UieModel(UieConfig(encoder_config=encoder_config, encoder_name=name, **fields))
    prefixes = (key.removesuffix(_WORD_EMBEDDINGS_KEY) for key in weights if key.endswith(_WORD_EMBEDDINGS_KEY))
    prefix = next(prefixes, "encoder.")
    port_keys = {
        key: key.replace("encoder.", prefix, 1) if key.startswith("encoder.") else key for key in model.state_dict()
    }
    if missing := [key for key in port_keys.values() if key not in weights]:
        raise InputError(f"Missing weight {missing[0]}", "Pass a port of UIE based on ERNIE or BERT", location=name)
    model.load_state_dict({key: weights[port_key] for key, port_key in port_keys.items()})
    return model


def _load_port_config(name: str, has_task_embeddings: bool) -> PreTrainedConfig:
    """Return the encoder config. Some ports declare ERNIE as BERT, which has no task embeddings, or no model_type."""
    fields, _ = load_cache_first(PreTrainedConfig.get_config_dict, name, None, ["config.json"])
    if "model_type" in fields and not has_task_embeddings:
        return load_encoder_config(name)
    fields = {key: value for key, value in fields.items() if key not in ("model_type", "auto_map")}
    return prepare_encoder_config(ErnieConfig(**fields | {"use_task_id": has_task_embeddings}))


def _resolve_weights_path(name: str) -> Any:
    """Return the local path of ``model.safetensors``, or None if the checkpoint has no such file."""
    options = {"filename": "model.safetensors", "_raise_exceptions_for_missing_entries": False}
    return load_cache_first(cached_file, name, None, ["model*.safetensors"], **options)


def _list_weight_keys(name: str) -> list[str]:
    if not (path := _resolve_weights_path(name)):
        return []
    with safe_open(path, "pt") as file:
        return list(file.keys())
