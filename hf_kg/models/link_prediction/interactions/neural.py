"""Models that score a triple ``(h, r, t)`` with a neural network."""

import torch
from torch import Tensor, nn
from transformers import initialization

from hf_kg.errors import InputError
from hf_kg.models.link_prediction.configuration import EmbeddingConfig
from hf_kg.models.link_prediction.modeling import EmbeddingModel, RelationBatch
from hf_kg.models.link_prediction.similarity import Similarity, compute_similarity

BLOCK_COUNT, ATTENTION_HEAD_COUNT = 3, 4


class NeuralModel(EmbeddingModel):
    """Base class of the neural scorers.

    Their relation embeddings have no inverse, so without reciprocal relations a head query puts the anchor in the tail
    position. The output layer has no bias: it would shift all scores equally, and get no gradient from a ranking loss.
    """

    def is_anchor_tail(self, relations: RelationBatch) -> Tensor:
        """Return a ``[queries, 1, 1]`` mask of the queries whose anchor takes the tail position."""
        return ((relations.ids[relations.indices] % 2 == 1) & (not self.config.reciprocal))[:, None, None]


class ConvKBConfig(EmbeddingConfig):
    model_type = "hf_kg_convkb"
    filters: int = 32


class ConvKB(NeuralModel):
    """ConvKB (Nguyen et al. 2018): ``w · dropout(relu([h, r, t] ∗ Ω + b))``, with ``filters`` 3×1 filters ``Ω``.

    Entities and relations are ``[dim]``. All candidates of a query share one dropout mask.
    """

    config_class = ConvKBConfig
    similarity = Similarity.CONVOLUTION

    def build_layers(self) -> None:
        self.filters = nn.Linear(3, self.config.filters)
        self.output = nn.Linear(self.config.filters * self.config.dim, 1, bias=False)

    def estimate_operation_count(self) -> int:
        return 8 * self.config.filters * self.config.dim

    def encode_queries(self, anchors: Tensor, relations: RelationBatch) -> Tensor:
        filters = torch.where(self.is_anchor_tail(relations), self.filters.weight.flip(1), self.filters.weight)
        inputs = torch.stack([anchors, relations.gather_embeddings(), torch.ones_like(anchors)], 1)
        offsets = torch.cat([filters[..., :2], self.filters.bias[:, None].expand(len(anchors), -1, -1)], 2) @ inputs
        weights = self.apply_dropout(self.output.weight.view(offsets.shape[1:]).expand_as(offsets))
        return torch.cat([offsets.float(), weights, filters[..., 2:]], 2).flatten(1)

    def score_candidates(self, anchors: Tensor, relations: RelationBatch, table: Tensor, rows: Tensor | None) -> Tensor:
        return compute_similarity(self.similarity, self.encode_queries(anchors, relations), table, rows)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self.filters:
            initialization.normal_(module.weight, std=1.0)


class TransformerKBConfig(EmbeddingConfig):
    model_type = "hf_kg_transformerkb"


class TransformerKB(NeuralModel):
    """A Transformer encoder over the three tokens ``h``, ``r`` and ``t``: ``w · flatten(encoder([h, r, t] + P))``.

    Entities and relations are ``[dim]``, and ``P`` holds ``[3, dim]`` position embeddings.
    """

    config_class = TransformerKBConfig

    def build_layers(self) -> None:
        dim = self.config.dim
        if dim % ATTENTION_HEAD_COUNT:
            raise InputError(f"dim={dim} must be a multiple of {ATTENTION_HEAD_COUNT}, the number of attention heads")
        self.positions = nn.Embedding(3, dim)
        self.blocks = nn.ModuleList(_EncoderBlock(dim) for _ in range(BLOCK_COUNT))
        self.output = nn.Linear(3 * dim, 1, bias=False)

    def estimate_operation_count(self) -> int:
        return 3 * BLOCK_COUNT * (16 * self.config.dim + 1500) * self.config.dim

    def estimate_floats_per_score(self) -> int:
        return 3 * self.config.dim * (16 * BLOCK_COUNT if self.training else 16)

    def score_candidates(self, anchors: Tensor, relations: RelationBatch, table: Tensor, rows: Tensor | None) -> Tensor:
        answers = table[None] if rows is None else nn.functional.embedding(rows, table)
        tokens = torch.stack(torch.broadcast_tensors(anchors[:, None], relations.gather_embeddings()[:, None], answers))
        tokens = torch.where(self.is_anchor_tail(relations), tokens.flip(0), tokens)
        hidden = self.apply_dropout(tokens + self.positions.weight[:, None, None]).flatten(1, 2)
        for block in self.blocks:
            hidden = block(hidden)
        return self.output(hidden.transpose(0, 1).flatten(1)).view(len(anchors), -1).float()


class _EncoderBlock(nn.Module):
    """A pre-norm Transformer encoder block over ``[3, triples, dim]`` hidden states."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.attention_norm, self.feed_norm = nn.LayerNorm(dim), nn.LayerNorm(dim)
        self.attention_in, self.attention_out = nn.Linear(dim, 3 * dim), nn.Linear(dim, dim)
        self.feed = nn.Sequential(nn.Linear(dim, 2 * dim), nn.ReLU(), nn.Linear(2 * dim, dim))

    def forward(self, hidden: Tensor) -> Tensor:
        # With three tokens, broadcasting over the triples is faster than a small matrix product per head.
        projected = self.attention_in(self.attention_norm(hidden)).mT.contiguous()
        queries, keys, values = projected.unflatten(1, (3, ATTENTION_HEAD_COUNT, -1)).unbind(1)
        weights = ((queries[:, None] * keys).sum(3, keepdim=True) * queries.shape[2] ** -0.5).softmax(1)
        hidden = hidden + self.attention_out((weights * values).sum(1).flatten(1, 2).mT)
        return hidden + self.feed(self.feed_norm(hidden))
