"""``inputs @ weight.T + bias`` on a CPU, with a constant weight that is packed once into oneDNN's memory layout."""

import warnings
from functools import cache

import torch
from torch import Tensor

lazy from hf_kg.nn.cpu.int8_kernels import quantize_rows

# oneDNN compiles and caches a kernel for each shape, so inputs are padded to a multiple of this row count.
_ROW_MULTIPLE = 16
# For a smaller dimension, quantizing the inputs costs more time than the int8 multiplication saves.
_MIN_INT8_SIZE = 256


class Bf16Linear:
    """A linear function in bfloat16."""

    instruction_set = "avx512_bf16"

    def __init__(self, weight: Tensor) -> None:
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), 512)

    def __call__(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        bias = None if bias is None else bias.bfloat16()
        return torch.ops.mkldnn._linear_pointwise(inputs.bfloat16(), self.weight, bias, "none", [], "")


class Int8Linear:
    """A linear function in int8. Each weight row and input row has its own scale, so tokens are independent.

    Args:
        weight: The float32 weight, ``[output size, input size]``.
        quantization_max: The largest quantized magnitude. The default is the largest that is safe on this CPU.
    """

    instruction_set = "avx2"

    def __init__(self, weight: Tensor, quantization_max: int | None = None) -> None:
        self.zero_point = quantization_max or _detect_quantization_max()
        quantized, self.scales = self._quantize(weight, len(weight))
        self.weight = torch.ops.onednn.qlinear_prepack(quantized.sub_(self.zero_point).view(torch.int8), None)
        self.weight_zero_points = torch.zeros(len(weight), dtype=torch.int64)

    @staticmethod
    def supports_weight(weight: Tensor) -> bool:
        """Return whether both dimensions of ``weight`` are even and large enough to benefit from int8."""
        return all(size >= _MIN_INT8_SIZE and not size % 2 for size in weight.shape)

    def __call__(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        outputs, scales = self.multiply_unscaled(inputs.reshape(-1, inputs.shape[-1]))
        scales = scales[:, None]
        outputs = outputs.mul_(scales) if bias is None else torch.addcmul(bias, outputs, scales, out=outputs)
        # A LoRA layer adds to the output in place, which autograd forbids on a view.
        return outputs.view(*inputs.shape[:-1], len(self.scales)).detach()

    def multiply_unscaled(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return ``products, scales`` such that ``products * scales[:, None]`` is about ``rows @ weight.T``."""
        quantized, scales = self._quantize(rows, len(rows) + -len(rows) % _ROW_MULTIPLE)
        operands = quantized, 1.0, self.zero_point, self.weight, self.scales, self.weight_zero_points
        products = torch.ops.onednn.qlinear_pointwise(*operands, None, 1.0, 0, torch.float32, "none", [], "")
        return products[: len(rows)], scales

    def _quantize(self, rows: Tensor, padded_row_count: int) -> tuple[Tensor, Tensor]:
        quantized, scales = torch.empty(padded_row_count, rows.shape[1], dtype=torch.uint8), torch.empty(len(rows))
        quantize_rows(rows.detach().contiguous().numpy(), self.zero_point, quantized.numpy(), scales.numpy())
        return quantized, scales


@cache
def is_supported(linear_class: type[Bf16Linear | Int8Linear]) -> bool:
    """Return whether this CPU has the instruction set of ``linear_class``, and its result is correct.

    The result is checked because the operators are private to torch, which may change them.
    """
    if not (torch.cpu.get_capabilities().get(linear_class.instruction_set) and torch.backends.mkldnn.is_available()):
        return False
    weight = torch.linspace(-1, 1, _MIN_INT8_SIZE**2, dtype=torch.float32, device="cpu").view(_MIN_INT8_SIZE, -1)
    inputs = weight[:_ROW_MULTIPLE]
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            expected = inputs @ weight.T
            if (linear_class(weight)(inputs, None) - expected).abs().max() < 0.05 * expected.abs().max():
                return True
        reason = "incorrect result"
    except (AttributeError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0]
    message = f"{linear_class.__name__} does not work with torch {torch.__version__} ({reason}); using a slower path"
    warnings.warn(message, RuntimeWarning, stacklevel=1)
    return False


@cache
def _detect_quantization_max() -> int:
    """Return 127, or 90 on a CPU without VNNI, whose 16-bit sum of two products would otherwise saturate."""
    # The Hadamard rotation spreads a one-hot row evenly, so that every quantized value is the maximum.
    one_hot = torch.eye(1, _MIN_INT8_SIZE).expand(_ROW_MULTIPLE, -1)
    return 127 if Int8Linear(one_hot, 127)(one_hot, None).min() > 0.99 else 90
