"""Loss functions and regularizers."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus

LOSSES = ("1-vs-all", "softmax", "margin", "softplus", "self-adversarial")


@dataclass(frozen=True)
class Objective:
    """The training objective. Below, ``p`` is the answer's score, ``n`` a negative's and ``E`` the mean over negatives.

    - ``1-vs-all``, ``softmax``: ``-p + log Σ exp(score)``, over all entities or over the sampled ones.
    - ``margin``: ``E max(0, margin - p + n)``.
    - ``softplus``: ``softplus(-p - margin) + E softplus(n + margin)``.
    - ``self-adversarial``: ``softplus`` with negatives weighted by ``softmax(temperature·n)`` (Sun et al. 2019).

    Attributes:
        loss: One of ``LOSSES``.
        margin: The margin in the formulas above.
        temperature: The factor on the scores in the self-adversarial weights.
        n3: Weight of the N3 regularizer, the cubed moduli of a triple's embeddings (Lacroix et al. 2018).
        l2: Weight of the squared moduli of a triple's embeddings.
        relation_weight: Weight of the auxiliary relation prediction loss (Chen et al. 2021).
    """

    loss: str = "1-vs-all"
    margin: float = 0.0
    temperature: float = 1.0
    n3: float = 0.0
    l2: float = 0.0
    relation_weight: float = 0.0

    def compute_loss(self, scores: Tensor, labels: Tensor, log_weights: Tensor | None = None) -> Tensor:
        """Return the mean loss over the queries.

        Args:
            scores: ``[queries, candidates]`` scores.
            labels: ``[queries]`` column index of each answer.
            log_weights: ``[queries, candidates]`` log importance weights, which correct for non-uniform sampling.
        """
        if self.loss in ("1-vs-all", "softmax"):
            return cross_entropy(scores if log_weights is None else scores + log_weights, labels)
        positive_scores = scores.gather(1, labels[:, None])
        logits = scores.detach() * (self.temperature if self.loss == "self-adversarial" else 0.0)
        if log_weights is not None:
            logits += log_weights
        weights = logits.scatter_(1, labels[:, None], -1e30).softmax(1)
        if self.loss == "margin":
            return (weights * (scores + (self.margin - positive_scores)).relu()).sum() / len(scores)
        positive_loss = softplus(-positive_scores - self.margin).sum()
        return (positive_loss + (weights * softplus(scores + self.margin)).sum()) / len(scores)

    def compute_penalty(self, squared_moduli: Tensor) -> Tensor:
        """Return the L2 and N3 penalty of each embedding, from its ``[embeddings, dim]`` squared moduli."""
        if not self.n3:
            return self.l2 * squared_moduli.sum(1)
        return (squared_moduli * (self.l2 + self.n3 * (squared_moduli + 1e-20).sqrt())).sum(1)


class _CrossEntropy(torch.autograd.Function):
    """Cross-entropy that reuses the softmax buffer for the gradient. torch's version allocates three such buffers."""

    @staticmethod
    def forward(context: Any, scores: Tensor, labels: Tensor) -> Tensor:
        context.grad, label_index = scores.softmax(1), (torch.arange(len(labels), device=labels.device), labels)
        loss = -context.grad[label_index].clamp_min(1e-37).log().mean()
        context.grad[label_index] -= 1
        return loss

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, None]:
        grad, context.grad = context.grad, None
        return grad.mul_(grad_output / len(grad)), None


cross_entropy = _CrossEntropy.apply
