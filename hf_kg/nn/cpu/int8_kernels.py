"""Compiled kernels that run before and after an int8 matrix multiplication, on contiguous arrays of float32.

An encoder's hidden states have a few large outliers, which would leave few quantization levels for the other values.
Each row is therefore rotated by a Hadamard transform first, which spreads the outliers and preserves dot products
(Ashkboos et al. 2024, arXiv:2404.00456).

The ``dequantize_*`` kernels compute a linear layer's output as ``outputs[token] = products[token] * scales[token] +
bias``, fused with the operation that follows the layer.
"""

import numpy as np

from hf_kg.nn.cpu.jit import compile_fastmath_kernel, compile_kernel, sigmoid

# Each radix-4 pass is two butterfly passes. It mixes four times as many values, and doubles the row's norm.
_RADIX4_PASS_COUNT = 4
_MIN_MAGNITUDE_BITS = np.float32(1e-30).view(np.int32)
# x * sigmoid(x * (a + b * x²)) is within 0.0005 of GELU (Hendrycks and Gimpel 2016, arXiv:1606.08415).
_GELU_A, _GELU_B = np.array([1, 0.044715], np.float32) * np.float32((8 / np.pi) ** 0.5)


@compile_kernel
def quantize_rows(rows: np.ndarray, quantization_max: int, quantized: np.ndarray, scales: np.ndarray) -> None:
    """Write ``quantized`` and ``scales`` so that a rotated row is about ``(quantized - quantization_max) * scale``.

    The values of ``quantized`` range from 0 to ``2 * quantization_max``.
    """
    row, buffer = np.empty(rows.shape[1], np.float32), np.empty(rows.shape[1], np.float32)
    bits, rounding_offset = row.view(np.int32), np.float32(quantization_max + 0.5)
    for index in range(len(rows)):
        for pass_index in range(_RADIX4_PASS_COUNT):
            _apply_butterfly(row if pass_index else rows[index], buffer)
            _apply_butterfly(buffer, row)
        # Float magnitudes have the order of their bit patterns, and only an integer maximum is vectorized.
        max_bits = _MIN_MAGNITUDE_BITS
        for column in range(len(bits)):
            max_bits = max(max_bits, np.int32(bits[column] & 0x7FFFFFFF))
        scale = np.int32(max_bits).view(np.float32) / np.float32(quantization_max)
        inverse_scale, target = np.float32(1) / scale, quantized[index]
        for column in range(len(row)):
            target[column] = np.int32(row[column] * inverse_scale + rounding_offset)
        scales[index] = scale / 2**_RADIX4_PASS_COUNT


@compile_kernel
def _apply_butterfly(source: np.ndarray, target: np.ndarray) -> None:
    """Write one pass of the fast Walsh-Hadamard transform of ``source`` to ``target``."""
    half = len(source) // 2
    left, right = source[:half], source[half:]
    for index in range(half):
        first, second = left[index], right[index]
        target[2 * index], target[2 * index + 1] = first + second, first - second


@compile_kernel
def dequantize_scatter(
    products: np.ndarray, scales: np.ndarray, bias: np.ndarray, indices: np.ndarray, padded: np.ndarray
) -> None:
    """Compute ``padded[indices] = outputs``."""
    for token in range(len(products)):
        row, scale, target = products[token], scales[token], padded[indices[token]]
        for column in range(len(row)):
            target[column] = row[column] * scale + bias[column]


@compile_kernel
def dequantize_gelu(products: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Compute ``products = gelu(outputs)`` in place, and return ``products``."""
    for token in range(len(products)):
        row, scale = products[token], scales[token]
        for column in range(len(row)):
            x = row[column] * scale + bias[column]
            row[column] = x * sigmoid(x * (_GELU_A + _GELU_B * x * x))
    return products


@compile_fastmath_kernel
def dequantize_add_layer_norm(
    products: np.ndarray, scales: np.ndarray, bias: np.ndarray, states: np.ndarray, norm: tuple
) -> None:
    """Compute ``states = layer_norm(states + outputs)`` in place. ``norm`` is ``(weight, bias, epsilon)``."""
    norm_weight, norm_bias, epsilon = norm
    for token in range(len(products)):
        row, scale, state = products[token], scales[token], states[token]
        row_sum = squared_deviation_sum = np.float32(0)
        for column in range(len(row)):
            state[column] += row[column] * scale + bias[column]
            row_sum += state[column]
        mean = row_sum / np.float32(len(row))
        for column in range(len(row)):
            squared_deviation_sum += (state[column] - mean) ** 2
        inverse_std = np.float32(1 / np.sqrt(squared_deviation_sum / len(row) + epsilon))
        for column in range(len(row)):
            state[column] = (state[column] - mean) * inverse_std * norm_weight[column] + norm_bias[column]
