"""Numba CPU kernels for the operations that are not matrix products. Import this lazily: numba is slow to load.

Arrays are float32 and contiguous. The kernels release the GIL, so ``run_in_threads`` can parallelize them over rows.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from hf_kg.nn.cpu.jit import compile_fastmath_kernel

# The values of `similarity.Similarity`. The last one, CONVOLUTION, is the `else` branch of each kernel.
DOT, L1, SQUARED_L2, COMPLEX_L1 = range(4)
ZERO, EPSILON = np.float32(0), np.float32(1e-10)
# A block of this many candidates stays in the CPU cache while all queries are scored against it.
CANDIDATE_BLOCK_SIZE = 256
MIN_OPERATIONS_PER_THREAD = 20_000_000


def run_in_threads(kernel: Callable[[slice], None], row_count: int, operation_count: int, max_threads: int) -> None:
    """Call ``kernel`` on slices that partition ``row_count`` rows, in parallel if ``operation_count`` is large."""
    thread_count = max(min(max_threads, row_count, operation_count // MIN_OPERATIONS_PER_THREAD), 1)
    boundaries = (row_count * index // thread_count for index in range(thread_count + 1))
    first_slice, *other_slices = (slice(*bounds) for bounds in pairwise(boundaries))
    with ThreadPoolExecutor(thread_count) as pool:
        results = pool.map(kernel, other_slices)
        kernel(first_slice)
        list(results)


@compile_fastmath_kernel
def score_forward(metric: int, queries: np.ndarray, candidates: np.ndarray, index: np.ndarray, out: np.ndarray) -> None:
    """Set ``out[i, k]`` to the similarity ``metric`` of ``queries[i]`` and ``candidates[index[i, k]]``.

    An ``index`` with one row is broadcast over the queries.
    """
    dim = candidates.shape[1]
    filter_size = 2 * dim + 1
    for start in range(0, index.shape[1], CANDIDATE_BLOCK_SIZE):
        for i in range(len(queries)):
            for k in range(start, min(start + CANDIDATE_BLOCK_SIZE, index.shape[1])):
                j, total = np.uint64(index[min(i, len(index) - 1), k]), ZERO
                if metric == DOT:
                    for d in range(dim):
                        total += queries[i, d] * candidates[j, d]
                elif metric == L1:
                    for d in range(dim):
                        total -= abs(queries[i, d] - candidates[j, d])
                elif metric == SQUARED_L2:
                    for d in range(dim):
                        total += (queries[i, d] - candidates[j, d]) ** 2
                elif metric == COMPLEX_L1:
                    for d in range(dim // 2):
                        real = queries[i, 2 * d] - candidates[j, 2 * d]
                        imaginary = queries[i, 2 * d + 1] - candidates[j, 2 * d + 1]
                        total -= np.sqrt(real * real + imaginary * imaginary + EPSILON)
                else:
                    for f in range(queries.shape[1] // filter_size):
                        offsets = queries[i, f * filter_size :]
                        slope, weights = offsets[2 * dim], offsets[dim:]
                        for d in range(dim):
                            total += weights[d] * max(offsets[d] + slope * candidates[j, d], ZERO)
                out[i, k] = total


@compile_fastmath_kernel
def score_backward(
    metric: int,
    queries: np.ndarray,
    candidates: np.ndarray,
    index: np.ndarray,
    grad_output: np.ndarray,
    grad_queries: np.ndarray,
    grad_candidates: np.ndarray,
) -> None:
    """Accumulate the gradients of ``score_forward`` into ``grad_queries`` and ``grad_candidates``."""
    dim = candidates.shape[1]
    filter_size = 2 * dim + 1
    for i in range(len(queries)):
        for k in range(index.shape[1]):
            j, grad_score = np.uint64(index[min(i, len(index) - 1), k]), grad_output[i, k]
            if grad_score == 0:
                continue
            if metric == DOT:
                for d in range(dim):
                    grad_queries[i, d] += grad_score * candidates[j, d]
                    grad_candidates[j, d] += grad_score * queries[i, d]
            elif metric == L1:
                for d in range(dim):
                    difference = queries[i, d] - candidates[j, d]
                    grad = (grad_score if difference > 0 else ZERO) - (grad_score if difference < 0 else ZERO)
                    grad_queries[i, d] -= grad
                    grad_candidates[j, d] += grad
            elif metric == SQUARED_L2:
                for d in range(dim):
                    grad = (grad_score + grad_score) * (queries[i, d] - candidates[j, d])
                    grad_queries[i, d] += grad
                    grad_candidates[j, d] -= grad
            elif metric == COMPLEX_L1:
                for d in range(dim // 2):
                    real = queries[i, 2 * d] - candidates[j, 2 * d]
                    imaginary = queries[i, 2 * d + 1] - candidates[j, 2 * d + 1]
                    scale = grad_score / np.sqrt(real * real + imaginary * imaginary + EPSILON)
                    grad_queries[i, 2 * d] -= scale * real
                    grad_queries[i, 2 * d + 1] -= scale * imaginary
                    grad_candidates[j, 2 * d] += scale * real
                    grad_candidates[j, 2 * d + 1] += scale * imaginary
            else:
                for f in range(queries.shape[1] // filter_size):
                    offsets, grad_offsets = queries[i, f * filter_size :], grad_queries[i, f * filter_size :]
                    slope, weights, grad_weights, grad_slope = offsets[2 * dim], offsets[dim:], grad_offsets[dim:], ZERO
                    for d in range(dim):
                        feature = max(offsets[d] + slope * candidates[j, d], ZERO)
                        grad = grad_score * weights[d] * np.float32(feature > 0)
                        grad_slope += grad * candidates[j, d]
                        grad_offsets[d] += grad
                        grad_weights[d] += grad_score * feature
                        grad_candidates[j, d] += grad * slope
                    grad_offsets[2 * dim] += grad_slope


@compile_fastmath_kernel
def count_comparisons(scores: np.ndarray, answer_scores: np.ndarray) -> np.ndarray:
    """Return ``[3, queries]`` counts of ``[entities, queries]`` scores above, below and equal to ``answer_scores``."""
    # 32-bit counts fill twice as many SIMD lanes as 64-bit counts.
    counts = np.zeros((3, len(answer_scores)), np.int32)
    above, below, equal = counts[0], counts[1], counts[2]
    for j in range(len(scores)):
        for i in range(len(answer_scores)):
            score = scores[j, i]
            above[i] = np.int32(above[i] + (score > answer_scores[i]))
            below[i] = np.int32(below[i] + (score < answer_scores[i]))
            equal[i] = np.int32(equal[i] + (score == answer_scores[i]))
    return counts


@compile_fastmath_kernel
def apply_adagrad_step(
    weights: np.ndarray, state_sums: np.ndarray, rows: np.ndarray, grads: np.ndarray, lr: float, weight_decay: float
) -> None:
    """Update ``weights[rows]`` and their sums of squared gradients, ``state_sums[rows]``, in place."""
    for i in range(len(rows)):
        row, row_sums, row_grads = weights[rows[i]], state_sums[rows[i]], grads[i]
        for d in range(len(row)):
            grad = row_grads[d] + np.float32(weight_decay) * row[d]
            total = row_sums[d] + grad * grad
            row[d] -= np.float32(lr) * grad / (np.sqrt(total) + EPSILON)
            row_sums[d] = total
