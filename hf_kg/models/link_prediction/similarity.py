"""Similarity functions between query vectors and candidate embeddings, for training, ranking and prediction."""

from enum import IntEnum
from typing import Any

import torch
from torch import Tensor

lazy from hf_kg.models.link_prediction import kernels


class Similarity(IntEnum):
    """Similarity of a query vector ``q`` and a candidate embedding ``c``. Higher is more similar."""

    DOT = 0
    """``Σ q·c``"""
    L1 = 1
    """``-Σ |q - c|``"""
    L2 = 2
    """``-√Σ (q - c)²``"""
    COMPLEX_L1 = 3
    """L1 over complex numbers, stored as interleaved real and imaginary parts."""
    CONVOLUTION = 4
    """``Σ weight·relu(offset + slope·c)``, where ``q`` concatenates each filter's offsets, weights and one slope."""


def compute_similarity(metric: Similarity, queries: Tensor, candidates: Tensor, index: Tensor | None = None) -> Tensor:
    """Return ``[queries, candidates]`` scores, or the scores of ``candidates[index]`` for a ``[queries, k]`` index."""
    if index is None and metric is Similarity.DOT:
        return _compute_dot_products(queries, candidates).float()
    sums = compute_sums(metric, queries, candidates, index)
    return to_negative_distances(sums) if metric is Similarity.L2 else sums


def compute_sums(metric: Similarity, queries: Tensor, candidates: Tensor, index: Tensor | None) -> Tensor:
    """Return the same as ``compute_similarity``, except squared distances for ``Similarity.L2``."""
    # A distance is a small difference of large sums, which bf16 would round away.
    with torch.autocast(queries.device.type, enabled=False):
        queries, candidates = queries.float(), candidates.float()
        if index is None and metric is Similarity.L2:
            partial_sums = _compute_dot_products(-2 * queries, candidates).add_(candidates.norm(dim=1).square())
            return partial_sums.add_(queries.square().sum(1, keepdim=True))
        if not queries.is_cpu:
            return broadcast_sums(metric, queries[:, None], candidates[None] if index is None else candidates[index])
        index = torch.arange(len(candidates))[None] if index is None else index.contiguous()
        return _KernelSums.apply(metric, queries.contiguous(), candidates.contiguous(), index)


def _compute_dot_products(queries: Tensor, candidates: Tensor) -> Tensor:
    """Return ``queries @ candidates.T``. Without gradients it is column-major, which is up to twice as fast."""
    return queries @ candidates.T if queries.requires_grad else (candidates @ queries.T).T


def to_negative_distances(squared_distances: Tensor) -> Tensor:
    """Return ``-sqrt(squared_distances)``, overwriting the argument."""
    distances = squared_distances.clamp_min_(1e-8).sqrt_()
    return -distances if distances.requires_grad else distances.neg_()


def broadcast_sums(metric: Similarity, queries: Tensor, candidates: Tensor) -> Tensor:
    """Compute the result of ``kernels.score_forward`` by torch broadcasting, for accelerators."""
    if metric is Similarity.DOT:
        return (queries * candidates).sum(-1)
    if metric is Similarity.CONVOLUTION:
        dim = candidates.shape[-1]
        offsets, weights, slopes = queries.unflatten(-1, (-1, 2 * dim + 1)).split(dim, -1)
        return (weights * (offsets + slopes * candidates[..., None, :]).relu()).sum((-2, -1))
    differences = queries - candidates
    if metric is Similarity.L2:
        return differences.square().sum(-1)
    return -(as_complex(differences) if metric is Similarity.COMPLEX_L1 else differences).abs().sum(-1)


def as_complex(vectors: Tensor) -> Tensor:
    """View interleaved real and imaginary parts, ``[..., 2 * dim]``, as ``[..., dim]`` complex numbers."""
    return torch.view_as_complex(vectors.contiguous().unflatten(-1, (-1, 2)))


def as_real(vectors: Tensor) -> Tensor:
    """Invert ``as_complex``."""
    return torch.view_as_real(vectors.resolve_conj()).flatten(-2)


class _KernelSums(torch.autograd.Function):
    """``compute_sums`` on a CPU, without the ``[queries, k, dim]`` tensor whose memory traffic dominates in torch."""

    @staticmethod
    def forward(context: Any, metric: Similarity, queries: Tensor, candidates: Tensor, index: Tensor) -> Tensor:
        context.metric = int(metric)
        context.save_for_backward(queries, candidates, index)
        per_query, shape = len(index) > 1, (len(queries), index.shape[1])
        row_major = per_query or any(context.needs_input_grad)
        scores = queries.new_empty(shape) if row_major else queries.new_empty(shape[::-1]).T

        def score_rows(rows: slice) -> None:
            tensors = queries[rows], candidates, index[rows] if per_query else index, scores[rows]
            kernels.score_forward(int(metric), *(tensor.detach().numpy() for tensor in tensors))

        kernels.run_in_threads(score_rows, len(queries), scores.numel() * queries.shape[1], torch.get_num_threads())
        return scores

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[None, Tensor, Tensor, None]:
        queries, candidates, index = context.saved_tensors
        grads = torch.zeros_like(queries), torch.zeros_like(candidates)
        arrays = (tensor.detach().numpy() for tensor in (queries, candidates, index, grad_output.contiguous(), *grads))
        kernels.score_backward(context.metric, *arrays)
        return None, *grads, None
