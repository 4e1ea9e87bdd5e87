"""Base class of the embedding models. ``queries.py`` defines anchors and directed relations.

A model encodes an anchor and a relation as a query vector, and declares the similarity between that vector and a
candidate's embedding. A head query is a tail query on the inverse relation, whose embedding is either learned
(``reciprocal``) or derived by ``invert_relations``.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers.modeling_outputs import MultipleChoiceModelOutput

from hf_kg.formats.splits import SPLITS
from hf_kg.models.base import Model
from hf_kg.models.link_prediction.configuration import EmbeddingConfig
from hf_kg.models.link_prediction.losses import Objective, cross_entropy
from hf_kg.models.link_prediction.queries import make_queries
from hf_kg.models.link_prediction.similarity import Similarity, compute_similarity

MAX_FLOATS_PER_BLOCK = 2**23
# The cost of a similarity per embedding dimension. DOT and L2 run as a matrix multiplication, which has one multiply
# and one add per dimension. The others run elementwise, and are estimated at three times that cost.
_MATMUL_SIMILARITIES = (Similarity.DOT, Similarity.L2)
_MATMUL_FLOPS_PER_DIMENSION, _ELEMENTWISE_FLOPS_PER_DIMENSION = 2, 6


def find_unique(ids: Tensor) -> tuple[Tensor, Tensor]:
    """Return ``ids.unique(return_inverse=True)``. On a CPU it uses numpy, which sorts several times faster."""
    if not ids.is_cpu:
        return ids.unique(return_inverse=True)
    unique_ids, inverse = np.unique(ids.numpy(), return_inverse=True)
    return torch.from_numpy(unique_ids), torch.from_numpy(inverse)


class RelationBatch(NamedTuple):
    """The distinct directed relations of a batch of queries.

    Attributes:
        ids: ``[relations]`` directed relation ids.
        embeddings: ``[relations, relation_size]`` embeddings.
        indices: ``[queries]`` index of each query's relation in ``ids`` and ``embeddings``.
    """

    ids: Tensor
    embeddings: Tensor
    indices: Tensor

    def gather_embeddings(self, columns: slice = slice(None)) -> Tensor:
        """Return the relation embedding of each query, ``[queries, columns]``."""
        return self.embeddings[:, columns].index_select(0, self.indices)

    def apply_matrices(self, vectors: Tensor, matrices: Tensor) -> Tensor:
        """Return ``vectors[i] @ matrices[indices[i]]``, with one product per relation so that no matrix is copied."""
        order = self.indices.argsort()
        groups = vectors.index_select(0, order).split(self.indices.bincount(minlength=len(matrices)).tolist())
        products = [group @ matrix for group, matrix in zip(groups, matrices.unbind(), strict=True)]
        return torch.cat(products).index_select(0, order.argsort())


class _ViewAndGather(torch.autograd.Function):
    """Return ``table, table[indices]``. Backward sums both gradients in place; autograd would copy the table."""

    @staticmethod
    def forward(context: Any, table: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
        context.indices = indices
        return table.view_as(table), table.index_select(0, indices)

    @staticmethod
    def backward(context: Any, grad_table: Tensor, grad_gathered: Tensor) -> tuple[Tensor, None]:
        return grad_table.contiguous().index_add_(0, context.indices, grad_gathered), None


class EmbeddingModel(Model):
    """A knowledge graph embedding model. Subclasses implement ``encode_queries`` or ``score_candidates``.

    Attributes:
        entities: ``[entities, entity_size]`` embedding table.
        relations: ``[relations, relation_size]`` embedding table, with twice the rows if ``config.reciprocal``.
        known: ``[triples, 3]`` ids of the train, validation and test triples, in that order.
        similarity: The similarity between a query vector and a candidate's embedding.
        projects_candidates: Whether candidates are projected per relation, so that ranking should group by relation.
    """

    config_class: Any = EmbeddingConfig
    main_input_name = "anchors"
    similarity = Similarity.DOT
    projects_candidates = False
    _ddp_params_and_buffers_to_ignore = ("known",)

    def __init__(self, config: EmbeddingConfig) -> None:
        super().__init__(config)
        entity_size, relation_size = self.get_embedding_sizes()
        self.entities = nn.Embedding(len(config.entities), entity_size)
        self.relations = nn.Embedding(len(config.relations) * (2 if config.reciprocal else 1), relation_size)
        self.register_buffer("known", torch.zeros(sum(config.split_sizes), 3, dtype=torch.int32))
        self.build_layers()
        self.post_init()

    def get_embedding_sizes(self) -> tuple[int, int]:
        """Return ``entity_size`` and ``relation_size``, the float counts of an entity and a relation embedding."""
        return self.config.dim, self.config.dim

    def build_layers(self) -> None:
        """Create any parameters besides the two embedding tables."""

    def encode_queries(self, anchors: Tensor, relations: RelationBatch) -> Tensor:
        """Return one query vector for each of the ``[queries, entity_size]`` anchor embeddings."""
        raise NotImplementedError

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        """Return the relation embeddings ``r'`` for which ``score(t, r', h) = score(h, r, t)``."""
        return embeddings

    def square_entity_moduli(self, embeddings: Tensor) -> Tensor:
        """Return the squared moduli of the components of entity embeddings, for regularization."""
        return embeddings.square()

    def square_relation_moduli(self, embeddings: Tensor) -> Tensor:
        """Return the squared moduli of the components of relation embeddings, for regularization."""
        return self.square_entity_moduli(embeddings)

    def estimate_operation_count(self) -> int:
        """Return the approximate cost of scoring one candidate, in FLOPs at the speed of a matrix multiplication."""
        is_matmul = self.similarity in _MATMUL_SIMILARITIES
        flops_per_dimension = _MATMUL_FLOPS_PER_DIMENSION if is_matmul else _ELEMENTWISE_FLOPS_PER_DIMENSION
        return self.entities.embedding_dim * flops_per_dimension

    def estimate_floats_per_score(self) -> int:
        """Return the approximate number of floats allocated to score one candidate for one query."""
        is_fused = self.known.is_cpu or self.similarity in _MATMUL_SIMILARITIES
        return 1 if is_fused else self.estimate_operation_count()

    def score_candidates(self, anchors: Tensor, relations: RelationBatch, table: Tensor, rows: Tensor | None) -> Tensor:
        """Score candidate embeddings as the answers of queries.

        Args:
            anchors: ``[queries, entity_size]`` anchor embeddings.
            relations: The directed relations of the queries.
            table: ``[candidates, entity_size]`` candidate embeddings.
            rows: ``[queries, k]`` rows of ``table`` to score for each query, or None for all rows.

        Returns:
            ``[queries, k]`` scores, or ``[queries, candidates]`` if ``rows`` is None.
        """
        query_vectors = self.apply_dropout(self.encode_queries(anchors, relations))
        return compute_similarity(self.similarity, query_vectors, table, rows)

    def score_relations(self, anchors: Tensor, relations: RelationBatch, answers: Tensor) -> Tensor:
        """Return ``[queries, relations]`` scores of every relation between each anchor and answer embedding."""
        relation_count, device = len(relations.ids), anchors.device
        tiled = relations._replace(indices=torch.arange(relation_count, device=device).repeat(len(anchors)))
        rows = torch.arange(len(anchors), device=device).repeat_interleave(relation_count)
        scores = self.score_candidates(anchors.index_select(0, rows), tiled, answers, rows[:, None])
        return scores.view(-1, relation_count)

    def apply_dropout(self, values: Tensor) -> Tensor:
        """Apply dropout with probability ``config.dropout`` in training mode."""
        if not (self.training and self.config.dropout):
            return values
        # On a CPU, uniform sampling is several times faster than the Bernoulli sampling in torch's dropout.
        return values * torch.rand_like(values).ge_(self.config.dropout).div_(1 - self.config.dropout)

    def forward(
        self,
        anchors: Tensor,
        relations: Tensor,
        labels: Tensor | None = None,
        candidates: Tensor | None = None,
        log_weights: Tensor | None = None,
        objective: Objective = Objective(),  # noqa: B008
    ) -> MultipleChoiceModelOutput:
        """Score candidate answers of a batch of queries.

        Args:
            anchors: ``[queries]`` entity ids.
            relations: ``[queries]`` directed relation ids.
            labels: ``[queries]`` columns of ``logits`` that hold the true answers.
            candidates: Entity ids to score: ``[queries, k]``; or a sorted ``[k]`` that is shared by all queries and
                contains their anchors; or None for all entities.
            log_weights: ``[queries, k]`` log importance weights of the candidates.
            objective: The loss function and regularizers.

        Returns:
            The ``[queries, k]`` logits, and the loss if ``labels`` is provided.
        """
        candidate_rows = None
        if candidates is None:
            table, anchor_rows = self.entities.weight, anchors
        elif candidates.dim() == 1:
            table, anchor_rows = self.entities(candidates), torch.searchsorted(candidates, anchors)
        else:
            ids, inverse = find_unique(torch.cat([anchors[:, None], candidates], 1))
            table, anchor_rows, candidate_rows = self.entities(ids), inverse[:, 0], inverse[:, 1:]
        relation_batch = self._embed_relations(relations, include_all=bool(objective.relation_weight))
        if labels is None:
            logits = self.score_candidates(table.index_select(0, anchor_rows), relation_batch, table, candidate_rows)
            return MultipleChoiceModelOutput(logits=logits)

        answer_rows = labels if candidate_rows is None else candidate_rows.gather(1, labels[:, None])[:, 0]
        table, endpoint_embeddings = _ViewAndGather.apply(table, torch.cat([anchor_rows, answer_rows]))
        anchor_embeddings, answer_embeddings = endpoint_embeddings.chunk(2)
        logits = self.score_candidates(anchor_embeddings, relation_batch, table, candidate_rows)
        loss = objective.compute_loss(logits, labels, log_weights)
        if objective.n3 or objective.l2:
            relation_penalties = objective.compute_penalty(self.square_relation_moduli(relation_batch.embeddings))
            entity_penalty = objective.compute_penalty(self.square_entity_moduli(endpoint_embeddings)).sum()
            loss = loss + (entity_penalty + relation_penalties[relation_batch.indices].sum()) / len(labels)
        if objective.relation_weight:
            relation_logits = self.score_relations(anchor_embeddings, relation_batch, answer_embeddings)
            loss = loss + objective.relation_weight * cross_entropy(relation_logits, relation_batch.indices)
        return MultipleChoiceModelOutput(loss=loss, logits=logits)

    @torch.no_grad()
    def score_entities(self, queries: np.ndarray) -> np.ndarray:
        """Return ``[queries, entities]`` scores. Only the anchor and relation columns of ``queries`` are read."""
        anchors, relations = torch.as_tensor(queries[:, :2], device=self.device).T
        anchor_embeddings, relation_batch = self.entities(anchors), self._embed_relations(relations)
        block_size = max(MAX_FLOATS_PER_BLOCK // (self.estimate_floats_per_score() * len(queries)), 1)
        blocks = self.entities.weight.split(block_size)
        scores = [self.score_candidates(anchor_embeddings, relation_batch, block, None) for block in blocks]
        return (torch.cat([block.T for block in scores]).T if len(scores) > 1 else scores[0]).numpy(force=True)

    @torch.no_grad()
    def score_answers(self, queries: np.ndarray) -> np.ndarray:
        """Return the ``[queries]`` scores of the answers in the third column of ``queries``."""
        batches = torch.as_tensor(queries, device=self.device).split(1024)
        scores = [self(batch[:, 0], batch[:, 1], candidates=batch[:, 2:]).logits[:, 0] for batch in batches]
        return torch.cat(scores).numpy(force=True)

    def score_triples(self, triples: np.ndarray) -> np.ndarray:
        """Return the mean of each triple's tail and head query scores, which differ only if ``config.reciprocal``."""
        return self.score_answers(make_queries(triples)).reshape(-1, 2).mean(1)

    def get_triples(self, split: str | None = None) -> np.ndarray:
        """Return the ``[triples, 3]`` ids of the stored triples of ``split``, or of all splits."""
        triples = self.known if split is None else self.known.split(self.config.split_sizes)[SPLITS.index(split)]
        return triples.numpy(force=True).astype(np.int64)

    def _embed_relations(self, relations: Tensor, include_all: bool = False) -> RelationBatch:
        """Look up the directed ``relations``. With ``include_all``, the batch holds every directed relation."""
        if include_all:
            ids, indices = torch.arange(2 * len(self.config.relations), device=relations.device), relations
        else:
            ids, indices = find_unique(relations)
        if self.config.reciprocal:
            return RelationBatch(ids, self.relations(ids), indices)
        undirected_ids, undirected_indices = (ids // 2).unique_consecutive(return_inverse=True)
        embeddings = self.relations(undirected_ids)
        directed_ids = torch.cat([undirected_ids * 2, undirected_ids * 2 + 1])
        indices = (undirected_indices + ids % 2 * len(undirected_ids))[indices]
        return RelationBatch(directed_ids, torch.cat([embeddings, self.invert_relations(embeddings)]), indices)
