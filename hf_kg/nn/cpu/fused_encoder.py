"""BERT layers for CPU inference: int8 matmuls on unpadded tokens, with one fused kernel between two matmuls."""

from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from hf_kg.nn.cpu.layers import Linear, is_int8_enabled
from hf_kg.nn.cpu.packed_linear import Int8Linear
lazy from hf_kg.nn.cpu.int8_kernels import dequantize_add_layer_norm, dequantize_gelu, dequantize_scatter

# These have BERT's layers, and differ only in their embeddings.
FUSABLE_MODEL_TYPES = ("bert", "camembert", "ernie", "roberta", "xlm-roberta")

# For each encoder, the versions of its parameters and the fused layers built from them.
_FUSED_LAYERS: WeakKeyDictionary[nn.Module, tuple[list[Any], list[_FusedLayer]]] = WeakKeyDictionary()
_FUSED_LAYERS_LOCK = Lock()


def can_fuse(encoder: PreTrainedModel) -> bool:
    """Return whether ``encoder`` has float32 BERT layers that are large enough for int8."""
    config = encoder.config
    is_bert = config.model_type in FUSABLE_MODEL_TYPES and not config.is_decoder
    if not is_bert or config.hidden_act not in ("gelu", "gelu_new") or encoder.dtype != torch.float32:
        return False
    return Int8Linear.supports_weight(encoder.encoder.layer[0].output.dense.weight)


def run_encoder(encoder: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor | None, **inputs: Any) -> Tensor:
    """Return the last hidden states ``[batch, length, hidden size]``, from fused layers during int8 inference.

    ``inputs`` are further inputs of the embedding layer, such as ``token_type_ids``.
    """
    if encoder.training or torch.is_grad_enabled():
        # A fused optimizer updates the parameters without incrementing their version counters.
        _FUSED_LAYERS.pop(encoder, None)
    elif can_fuse(encoder) and is_int8_enabled(encoder.get_input_embeddings().weight):
        mask = torch.ones_like(input_ids).bool() if attention_mask is None else attention_mask.bool()
        return _run_fused_layers(_get_fused_layers(encoder), encoder.embeddings(input_ids=input_ids, **inputs), mask)
    return encoder(input_ids=input_ids, attention_mask=attention_mask, **inputs).last_hidden_state


def _get_fused_layers(encoder: PreTrainedModel) -> list[_FusedLayer]:
    versions = [(parameter.data_ptr(), parameter._version) for parameter in encoder.encoder.parameters()]
    with _FUSED_LAYERS_LOCK:
        if encoder not in _FUSED_LAYERS or _FUSED_LAYERS[encoder][0] != versions:
            _FUSED_LAYERS[encoder] = versions, list(map(_FusedLayer, encoder.encoder.layer))
        return _FUSED_LAYERS[encoder][1]


def _run_fused_layers(layers: list[_FusedLayer], embeddings: Tensor, mask: Tensor) -> Tensor:
    """Return the last hidden states, with zeros at padding. Only attention operates on the padded layout."""
    indices = mask.flatten().nonzero()[:, 0]
    states, padded = embeddings.flatten(0, 1)[indices], torch.zeros(mask.numel(), 3 * embeddings.shape[2])
    query, key, value = padded.view(*mask.shape, 3, layers[0].head_count, -1).permute(2, 0, 3, 1, 4)
    attention_bias = torch.where(mask, 0, -torch.inf)[:, None, None]
    for layer in layers:
        dequantize_scatter(*layer.query_key_value(states), indices.numpy(), padded.numpy())
        context = F.scaled_dot_product_attention(query, key, value, attention_bias).transpose(1, 2)
        context = context.reshape(len(padded), -1).index_select(0, indices)
        dequantize_add_layer_norm(*layer.attention_output(context), states.numpy(), layer.attention_norm)
        activations = torch.from_numpy(dequantize_gelu(*layer.intermediate(states)))
        dequantize_add_layer_norm(*layer.output(activations), states.numpy(), layer.output_norm)
    return torch.zeros_like(embeddings).masked_scatter_(mask[..., None], states)


class _FusedLayer:
    """The quantized weights and layer norm parameters of one ``BertLayer``."""

    def __init__(self, layer: Any) -> None:
        attention = layer.attention.self
        self.head_count = attention.num_attention_heads
        self.query_key_value = _FusedLinear(attention.query, attention.key, attention.value)
        self.attention_output = _FusedLinear(layer.attention.output.dense)
        self.intermediate, self.output = _FusedLinear(layer.intermediate.dense), _FusedLinear(layer.output.dense)
        self.attention_norm, self.output_norm = (
            (norm.weight.detach().numpy(), norm.bias.detach().numpy(), norm.eps)
            for norm in (layer.attention.output.LayerNorm, layer.output.LayerNorm)
        )


class _FusedLinear:
    """Concatenated linear layers. A call returns ``products, scales, bias`` for a ``dequantize_*`` kernel."""

    def __init__(self, *layers: Linear) -> None:
        self.linear = Int8Linear(torch.cat([layer.get_merged_weight() for layer in layers]))
        self.bias = torch.cat([layer.bias for layer in layers]).numpy()

    def __call__(self, rows: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        products, scales = self.linear.multiply_unscaled(rows)
        return products.numpy(), scales.numpy(), self.bias
