"""CPU-optimized replacements for an encoder's layers. On other devices they behave like torch's layers."""

from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from hf_kg.nn.cpu.packed_linear import Bf16Linear, Int8Linear, is_supported

# The int8 counterpart of torch's autocast state. `precision.use_compute_precision` sets it.
INT8_ENABLED = ContextVar("int8_enabled", default=False)
_ATTENTION_NAME = "hf_kg"
# Packed weights are stored outside the layers, because oneDNN tensors cannot be copied or serialized.
_PACKED_WEIGHTS: WeakKeyDictionary[nn.Module, dict[Any, Any]] = WeakKeyDictionary()


def is_bf16_enabled(tensor: Tensor) -> bool:
    """Return whether ``tensor`` is on a CPU with native bf16, and bf16 autocast is active."""
    is_autocast = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return tensor.is_cpu and is_autocast and is_supported(Bf16Linear)


def is_int8_enabled(tensor: Tensor) -> bool:
    """Return whether ``tensor`` is a float32 CPU tensor, and int8 computation is active."""
    return INT8_ENABLED.get() and tensor.is_cpu and tensor.dtype == torch.float32


def replace_with_cpu_layers(encoder: PreTrainedModel) -> None:
    """Replace ``nn.Linear``, ``nn.Dropout`` and SDPA attention in ``encoder``. Its state dict is unchanged."""
    for name, module in list(encoder.named_modules()):
        if type(module) is nn.Dropout:
            encoder.set_submodule(name, Dropout(module.p))
        elif type(module) is nn.Linear:
            encoder.set_submodule(name, Linear(module))
    if hasattr(encoder, "embeddings"):
        encoder.embeddings.register_forward_hook(_cast_embeddings)
    if encoder._supports_attention_backend and encoder.config._attn_implementation == "sdpa":
        encoder.config._attn_implementation = _ATTENTION_NAME


class Dropout(nn.Dropout):
    """Dropout whose mask is a random slice of one cached mask, because torch's CPU random generator is slow.

    Measured in CPU time on one thread in float32, it is 8 times as fast as ``nn.Dropout`` on ``[8, 48, 768]``. A
    forward and backward pass is 1.06 times as fast for a BERT-base layer with LoRA, and 1.13 times for ``bilstm-crf``.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        element_count = input.numel()
        mask = _get_dropout_mask(self.p, input.dtype, max(element_count.bit_length() + 1, 22))
        start = int(torch.randint(len(mask) - element_count, ()))
        return input * mask[start : start + element_count].view(input.shape)


@lru_cache(16)
def _get_dropout_mask(probability: float, dtype: torch.dtype, log2_size: int) -> Tensor:
    is_kept = torch.rand(2**log2_size, generator=torch.Generator().manual_seed(0)) >= probability
    return (is_kept / (1 - probability)).to(dtype)


class Linear(nn.Linear):
    """A linear layer that shares the parameters of ``layer``, and packs the weight if it needs no gradient.

    The packed weight is in bf16 or int8, as ``precision.use_compute_precision`` selects.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled() and self.weight.requires_grad:
            # A fused optimizer updates the weight without incrementing its version counter.
            _PACKED_WEIGHTS.pop(self, None)
        elif is_bf16_enabled(input):
            return _FrozenLinearFunction.apply(input.bfloat16(), self, Bf16Linear)
        elif is_int8_enabled(input) and Int8Linear.supports_weight(self.weight):
            return _FrozenLinearFunction.apply(input, self, Int8Linear)
        return super().forward(input)

    def get_merged_weight(self) -> Tensor:
        """Return the weight, including the update of any adapter."""
        return self.weight

    def get_packed_linear(self, linear_class: type, transpose: bool) -> Bf16Linear | Int8Linear:
        """Return the cached ``linear_class`` for the weight or its transpose, packing it again if it has changed."""
        version = linear_class, self.weight.data_ptr(), self.weight._version
        cache = _PACKED_WEIGHTS.setdefault(self, {})
        if (packed := cache.get((version, transpose))) is None:
            if (version, not transpose) not in cache:
                cache.clear()
            weight = self.weight.detach()
            packed = cache[version, transpose] = linear_class(weight.T if transpose else weight)
        return packed


class _FrozenLinearFunction(torch.autograd.Function):
    """A linear function with a packed weight, differentiable only with respect to its inputs."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, layer: Linear, linear_class: type) -> Tensor:
        ctx.layer, ctx.linear_class = layer, linear_class
        return layer.get_packed_linear(linear_class, transpose=False)(inputs, layer.bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.layer.get_packed_linear(ctx.linear_class, transpose=True)(gradient, None), None, None


def _cast_embeddings(module: nn.Module, inputs: Any, output: Any) -> Any:
    """Cast the embeddings to bf16, so that the hidden states stay in bf16 and need no cast before each matmul."""
    return output.bfloat16() if isinstance(output, Tensor) and is_bf16_enabled(output) else output


def _compute_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Use SDPA, except for training in bf16, where its backward pass is up to five times slower than matmuls."""
    is_standard = key.shape == query.shape and not options.get("dropout") and not getattr(module, "is_causal", True)
    if not (is_standard and query.requires_grad and is_bf16_enabled(query)):
        return AttentionInterface()["sdpa"](module, query, key, value, mask, **options)
    attention_scores = query * (options.get("scaling") or query.shape[-1] ** -0.5) @ key.mT
    if mask is not None:
        attention_scores += torch.where(mask, 0, -1e4).bfloat16()
    return (attention_scores.softmax(-1) @ value).transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION_NAME, _compute_attention)
AttentionMaskInterface.register(_ATTENTION_NAME, AttentionMaskInterface()["sdpa"])
