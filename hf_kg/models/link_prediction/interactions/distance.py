"""Models that transform the head ``h`` by the relation ``r`` and score its negative distance to the tail ``t``."""

import torch
from torch import Tensor, nn

from hf_kg.models.link_prediction.configuration import DistanceConfig, EmbeddingConfig
from hf_kg.models.link_prediction.interactions.bilinear import compute_squared_moduli, multiply_complex
from hf_kg.models.link_prediction.modeling import EmbeddingModel, RelationBatch
from hf_kg.models.link_prediction.similarity import Similarity, compute_similarity, compute_sums, to_negative_distances


class TranslationModel(EmbeddingModel):
    """Base class for ``-‖project(h) + r - project(t)‖``.

    A relation embedding is the ``[dim]`` translation ``r``, followed by any parameters of the projection.
    """

    similarity = Similarity.L2

    def encode_queries(self, anchors: Tensor, relations: RelationBatch) -> Tensor:
        return anchors + relations.gather_embeddings(slice(self.config.dim))

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        return torch.cat([-embeddings[:, : self.config.dim], embeddings[:, self.config.dim :]], 1)

    def square_relation_moduli(self, embeddings: Tensor) -> Tensor:
        return embeddings[:, : self.config.dim].square()


class TransEConfig(DistanceConfig):
    model_type = "hf_kg_transe"


class TransE(TranslationModel):
    """TransE (Bordes et al. 2013): ``-‖h + r - t‖``. Entities and relations are ``[dim]``."""

    config_class = TransEConfig

    @property
    def similarity(self) -> Similarity:  # type: ignore[override]
        return Similarity.L1 if self.config.norm == 1 else Similarity.L2


class RankOneProjectionModel(TranslationModel):
    """Base class for projections ``e + s·v`` of an entity ``e``, with a relation's direction ``v`` and a scale ``s``.

    Projected candidates are never materialized, because for a query vector ``q``,
    ``‖q - e - s·v‖² = ‖q - e‖² + s·(2 v·e + s‖v‖² - 2 v·q)``.
    """

    projects_candidates = True

    def compute_directions(self, embeddings: Tensor) -> Tensor:
        """Return the ``[relations, dim]`` directions ``v`` of relation embeddings."""
        return embeddings[:, self.config.dim :]

    def compute_scales(self, entities: Tensor, dot_products: Tensor, rows: Tensor | None) -> Tensor:
        """Return ``s`` for ``entities[rows]``, or all if ``rows`` is None. ``dot_products`` is ``v·e``."""
        raise NotImplementedError

    def score_candidates(self, anchors: Tensor, relations: RelationBatch, table: Tensor, rows: Tensor | None) -> Tensor:
        dim = self.config.dim
        directions = self.compute_directions(relations.embeddings).index_select(0, relations.indices)
        vectors = table[:, :dim] if rows is None else table[:, :dim].contiguous()
        anchor_scales = self.compute_scales(anchors, (anchors[:, :dim] * directions).sum(1), None)
        projected_anchors = anchors[:, :dim].addcmul(anchor_scales[:, None], directions)
        queries = self.apply_dropout(self.encode_queries(projected_anchors, relations))
        # A ranking chunk has a single relation, so one row of these terms broadcasts over its queries.
        if rows is None and (relations.indices == relations.indices[0]).all():
            directions = directions[:1]
        dot_products = compute_similarity(Similarity.DOT, directions, vectors, rows)
        scales = self.compute_scales(table, dot_products, rows)
        squared_distances = compute_sums(Similarity.L2, queries, vectors, rows)
        squared_distances.addcmul_(scales, (2 * dot_products).addcmul(scales, directions.square().sum(1, keepdim=True)))
        squared_distances.addcmul_(scales, (queries * directions).sum(1, keepdim=True), value=-2)
        return to_negative_distances(squared_distances)


class TransHConfig(EmbeddingConfig):
    model_type = "hf_kg_transh"


class TransH(RankOneProjectionModel):
    """TransH (Wang et al. 2014): translation after the projection ``e - (w·e) w`` onto the relation's hyperplane.

    Entities are ``[dim]``. Relations are ``[2 * dim]``: the translation, then the normal ``w`` before normalization.
    """

    config_class = TransHConfig

    def get_embedding_sizes(self) -> tuple[int, int]:
        return self.config.dim, 2 * self.config.dim

    def compute_directions(self, embeddings: Tensor) -> Tensor:
        return nn.functional.normalize(super().compute_directions(embeddings))

    def compute_scales(self, entities: Tensor, dot_products: Tensor, rows: Tensor | None) -> Tensor:
        return -dot_products


class TransDConfig(EmbeddingConfig):
    model_type = "hf_kg_transd"


class TransD(RankOneProjectionModel):
    """TransD (Ji et al. 2015): translation after the projection ``(rₚ eₚᵀ + I) e``.

    Entities and relations are ``[2 * dim]``, and their second halves are ``eₚ`` and ``rₚ``.
    """

    config_class = TransDConfig

    def get_embedding_sizes(self) -> tuple[int, int]:
        return 2 * self.config.dim, 2 * self.config.dim

    def compute_scales(self, entities: Tensor, dot_products: Tensor, rows: Tensor | None) -> Tensor:
        scales = torch.linalg.vecdot(*entities.chunk(2, 1)).float()
        return scales if rows is None else scales.index_select(0, rows.flatten()).view(rows.shape)


class TransRConfig(EmbeddingConfig):
    model_type = "hf_kg_transr"


class TransR(TranslationModel):
    """TransR (Lin et al. 2015): translation after the projection ``e M`` by the relation's matrix.

    Entities are ``[dim]``. Relations are ``[dim + dim * dim]``: the translation, then ``√dim (M - I)`` flattened.
    """

    config_class = TransRConfig
    projects_candidates = True

    def get_embedding_sizes(self) -> tuple[int, int]:
        return self.config.dim, self.config.dim * (1 + self.config.dim)

    def estimate_floats_per_score(self) -> int:
        return 4 * self.config.dim if self.training else 2

    def score_candidates(self, anchors: Tensor, relations: RelationBatch, table: Tensor, rows: Tensor | None) -> Tensor:
        dim, device = self.config.dim, anchors.device
        residuals = relations.embeddings[:, dim:].unflatten(1, (dim, dim))
        matrices = torch.eye(dim, device=device).add(residuals, alpha=dim**-0.5)
        if rows is None:
            # Shared candidates are projected once per relation.
            used_relations, inverse = relations.indices.unique(return_inverse=True)
            anchors = relations.apply_matrices(anchors, matrices)
            projected = (table @ matrices[used_relations].transpose(0, 1).flatten(1)).view(-1, dim)
            if len(used_relations) > 1:
                rows = inverse[:, None] + len(used_relations) * torch.arange(len(table), device=device)
        else:
            gathered = table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            projected = relations.apply_matrices(torch.cat([anchors[:, None], gathered], 1), matrices).flatten(0, 1)
            positions = torch.arange(len(projected), device=device).view(len(rows), -1)
            anchors, rows = projected.index_select(0, positions[:, 0]), positions[:, 1:]
        return super().score_candidates(anchors, relations, projected, rows)


class RotatEConfig(DistanceConfig):
    model_type = "hf_kg_rotate"


class RotatE(EmbeddingModel):
    """RotatE (Sun et al. 2019): ``-‖h·exp(iθ) - t‖``. The paper uses ``norm=1``.

    Entities are ``dim`` complex numbers, stored as ``[2 * dim]``. Relations are ``[dim]`` angles ``θ``.
    """

    config_class = RotatEConfig

    @property
    def similarity(self) -> Similarity:  # type: ignore[override]
        return Similarity.COMPLEX_L1 if self.config.norm == 1 else Similarity.L2

    def get_embedding_sizes(self) -> tuple[int, int]:
        return 2 * self.config.dim, self.config.dim

    def encode_queries(self, anchors: Tensor, relations: RelationBatch) -> Tensor:
        rotations = torch.stack([relations.embeddings.cos(), relations.embeddings.sin()], 2).flatten(1)
        return multiply_complex(anchors, rotations.index_select(0, relations.indices))

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        return -embeddings

    def square_entity_moduli(self, embeddings: Tensor) -> Tensor:
        return compute_squared_moduli(embeddings)

    def square_relation_moduli(self, embeddings: Tensor) -> Tensor:
        return embeddings.new_zeros(len(embeddings), 1)
