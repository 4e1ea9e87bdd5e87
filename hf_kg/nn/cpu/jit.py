"""Numba decorators and activation functions for the CPU kernels. Import kernels lazily: numba loads slowly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import njit


def _compile_function(function: Callable[..., Any], fastmath: set[str]) -> Any:
    make_decorator = partial(njit, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        return make_decorator(cache=True)(function)
    except RuntimeError:
        # numba found no writable cache directory, so each process compiles the function again.
        return make_decorator()(function)


# Both kinds of kernel release the GIL and handle NaN and infinity correctly. A fastmath kernel may also reassociate
# its sums, which allows vectorized reductions.
compile_kernel = partial(_compile_function, fastmath={"contract"})
compile_fastmath_kernel = partial(_compile_function, fastmath={"reassoc", "contract", "nsz", "arcp"})

# Twelve terms of Lambert's continued fraction give tanh(x) = x * P(x²) / Q(x²). The highest power comes first.
_TANH_NUMERATOR = np.array([0, 78, 75075, 18378360, 1571349780, 45831035250, 316234143225], np.float32)
_TANH_DENOMINATOR = np.array([1, 3003, 1351350, 192972780, 9820936125, 151242416325, 316234143225], np.float32)
_TANH_MAX_INPUT = np.float32(8.3)


@compile_kernel
def sigmoid(x: np.float32) -> np.float32:
    """Return the logistic function of ``x``, computed with ``tanh``."""
    half = np.float32(0.5)
    return half + half * tanh(half * x)


@compile_kernel
def tanh(x: np.float32) -> np.float32:
    """Return ``tanh(x)`` to within 1e-6. Unlike ``np.tanh``, this compiles to vector instructions."""
    x = min(max(x, -_TANH_MAX_INPUT), _TANH_MAX_INPUT)
    square, numerator, denominator = x * x, np.float32(0), np.float32(0)
    for index in range(len(_TANH_DENOMINATOR)):
        numerator = numerator * square + _TANH_NUMERATOR[index]
        denominator = denominator * square + _TANH_DENOMINATOR[index]
    return x * numerator / denominator
