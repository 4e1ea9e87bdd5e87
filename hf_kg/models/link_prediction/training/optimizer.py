"""Adagrad whose cost per step is proportional to the embedding rows in the batch, not to the size of the graph."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

lazy from hf_kg.models.link_prediction.kernels import apply_adagrad_step


class RowAdagrad(torch.optim.Optimizer):
    """A fused CPU version of ``torch.optim.Adagrad``. A sparse gradient updates and decays only its rows."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for parameter in group["params"]:
            weights = parameter.detach().view(len(parameter), -1)
            if not (state := self.state[parameter]):
                state["sum"] = torch.zeros_like(weights)
            rows, grads = _get_gradient_rows(parameter.grad)
            tensors = weights, state["sum"], rows, grads.contiguous().view(len(rows), -1)
            apply_adagrad_step(*(tensor.numpy() for tensor in tensors), group["lr"], group["weight_decay"])


def _get_gradient_rows(grad: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct row indices of a dense or sparse gradient, and the values of those rows."""
    if not grad.is_sparse:
        return torch.arange(len(grad)), grad
    # The models look up sorted, distinct rows, but autograd drops the coalesced flag, and coalescing copies all rows.
    if not grad._indices().diff().gt(0).all():
        grad = grad.coalesce()
    return grad._indices()[0], grad._values()
