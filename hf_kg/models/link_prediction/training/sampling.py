"""Negative sampling. The samplers return keyword arguments for ``EmbeddingModel.forward``.

The *anchor* of a query is its known entity: the head of ``(head, relation, ?)`` or the tail of ``(?, relation, tail)``.
The *answer* is the entity to predict.
"""

import numpy as np
import torch
from torch import Tensor

from hf_kg.models.link_prediction.modeling import find_unique


def corrupt_anchors(anchors: Tensor, entity_count: int, probability: float) -> Tensor:
    """Replace each anchor by a random entity with ``probability``.

    A model trained this way backs off to the relation's frequent answers for an anchor with few triples.
    """
    return torch.where(torch.rand(len(anchors)) < probability, torch.randint_like(anchors, entity_count), anchors)


def sample_uniform_negatives(answers: Tensor, entity_count: int, negative_count: int) -> dict[str, Tensor]:
    """Return per-query candidates: the answer, then ``negative_count`` other entities sampled uniformly."""
    offsets = torch.randint(1, max(entity_count, 2), (len(answers), 1 + negative_count))
    offsets[:, 0] = 0
    return {"candidates": (answers[:, None] + offsets) % entity_count, "labels": torch.zeros_like(answers)}


class SharedNegativeSampler:
    """Samples one candidate set per batch: the batch's entities, and ``negative_count`` more sampled uniformly.

    The batch supplies the frequent entities, which hold most of the softmax mass. Each negative is weighted by its
    inverse inclusion probability, so a sum over the set estimates the sum over all entities (Horvitz-Thompson).
    """

    def __init__(self, triples: np.ndarray, entity_count: int, negative_count: int) -> None:
        self.negative_count = negative_count
        occurrence_counts = np.bincount(triples[:, ::2].ravel(), minlength=entity_count)
        self.frequencies = torch.from_numpy(occurrence_counts / (2 * len(triples)))

    def __call__(self, anchors: Tensor, answers: Tensor) -> dict[str, Tensor]:
        entity_count, batch_size = len(self.frequencies), len(answers)
        negatives = torch.randint(entity_count, (self.negative_count,))
        candidates, inverse = find_unique(torch.cat([anchors, answers, negatives]))
        exclusion_probabilities = (1 - self.frequencies[candidates]) ** (2 * batch_size)
        exclusion_probabilities *= (1 - 1 / entity_count) ** self.negative_count
        log_weights = torch.log1p(-exclusion_probabilities).neg().float().repeat(batch_size, 1)
        # A query's anchor and answer have inclusion probability 1.
        endpoints = inverse[: 2 * batch_size].view(2, batch_size).T
        log_weights.scatter_(1, endpoints, 0.0)
        return {"candidates": candidates, "labels": endpoints[:, 1], "log_weights": log_weights}
