"""Models whose score is linear in each of the head ``h``, the relation ``r`` and the tail ``t``."""

import torch
from torch import Tensor

from hf_kg.models.link_prediction.configuration import EmbeddingConfig
from hf_kg.models.link_prediction.modeling import EmbeddingModel, RelationBatch
from hf_kg.models.link_prediction.similarity import Similarity, as_complex, as_real, compute_similarity


class RescalConfig(EmbeddingConfig):
    model_type = "hf_kg_rescal"


class Rescal(EmbeddingModel):
    """RESCAL (Nickel et al. 2011): ``hᵀ M t``.

    Entities are ``[dim]``. A relation is a flattened ``[dim, dim]`` matrix ``M``.
    """

    config_class = RescalConfig

    def get_embedding_sizes(self) -> tuple[int, int]:
        return self.config.dim, self.config.dim**2

    def encode_queries(self, anchors: Tensor, relations: RelationBatch) -> Tensor:
        return relations.apply_matrices(anchors, relations.embeddings.unflatten(1, (self.config.dim, -1)))

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        return embeddings.unflatten(1, (self.config.dim, -1)).mT.flatten(1)

    def square_relation_moduli(self, embeddings: Tensor) -> Tensor:
        """Return the mean square of each matrix row, so that the penalty has the scale of an entity's."""
        return embeddings.unflatten(1, (self.config.dim, -1)).square().mean(2)


class ProductModel(EmbeddingModel):
    """Base class for ``(h ∘ r) · t`` with a commutative product ``∘``. It equals ``(invert(h) ∘ t) · r``."""

    def multiply_embeddings(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the row-wise product ``left ∘ right``."""
        raise NotImplementedError

    def encode_queries(self, anchors: Tensor, relations: RelationBatch) -> Tensor:
        return self.multiply_embeddings(anchors, relations.gather_embeddings())

    def score_relations(self, anchors: Tensor, relations: RelationBatch, answers: Tensor) -> Tensor:
        query_vectors = self.multiply_embeddings(self.invert_relations(anchors), answers)
        return compute_similarity(Similarity.DOT, query_vectors, relations.embeddings)


class DistMultConfig(EmbeddingConfig):
    model_type = "hf_kg_distmult"


class DistMult(ProductModel):
    """DistMult (Yang et al. 2015): ``Σ h·r·t``. Entities and relations are ``[dim]``."""

    config_class = DistMultConfig

    def multiply_embeddings(self, left: Tensor, right: Tensor) -> Tensor:
        return left * right


class ComplExConfig(EmbeddingConfig):
    model_type = "hf_kg_complex"


class ComplEx(ProductModel):
    """ComplEx (Trouillon et al. 2016): ``Re Σ h·r·conj(t)``.

    Entities and relations are ``dim`` complex numbers, stored as ``[2 * dim]`` interleaved real and imaginary parts.
    """

    config_class = ComplExConfig

    def get_embedding_sizes(self) -> tuple[int, int]:
        return 2 * self.config.dim, 2 * self.config.dim

    def multiply_embeddings(self, left: Tensor, right: Tensor) -> Tensor:
        return multiply_complex(left, right)

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        return _conjugate(embeddings)

    def square_entity_moduli(self, embeddings: Tensor) -> Tensor:
        return compute_squared_moduli(embeddings)


class HolEConfig(EmbeddingConfig):
    model_type = "hf_kg_hole"


class HolE(ProductModel):
    """HolE (Nickel et al. 2016): ``Σₖ r[k] Σᵢ h[i]·t[(i + k) mod dim]``.

    Entities and relations are ``[dim]``. The query vector is the circular convolution of ``h`` and ``r``.
    """

    config_class = HolEConfig

    def multiply_embeddings(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.fft.irfft(torch.fft.rfft(left) * torch.fft.rfft(right), self.config.dim)

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        return embeddings.flip(1).roll(1, 1)


class AnalogyConfig(EmbeddingConfig):
    model_type = "hf_kg_analogy"


class Analogy(ProductModel):
    """ANALOGY (Liu et al. 2017): ``hᵀ B t``, with a block-diagonal matrix ``B``.

    Entities and relations are ``[dim]``. The diagonal of ``B`` has ``dim // 4`` blocks ``[[a, b], [-b, a]]``, which
    multiply like complex numbers, followed by scalars.
    """

    config_class = AnalogyConfig

    def multiply_embeddings(self, left: Tensor, right: Tensor) -> Tensor:
        (left_blocks, left_scalars), (right_blocks, right_scalars) = map(self._split_blocks, (left, right))
        return torch.cat([multiply_complex(left_blocks, right_blocks), left_scalars * right_scalars], 1)

    def invert_relations(self, embeddings: Tensor) -> Tensor:
        blocks, scalars = self._split_blocks(embeddings)
        return torch.cat([_conjugate(blocks), scalars], 1)

    def _split_blocks(self, embeddings: Tensor) -> tuple[Tensor, ...]:
        """Return the columns of the 2×2 blocks and the columns of the scalars."""
        return embeddings.tensor_split([self.config.dim // 4 * 2], 1)


def compute_squared_moduli(embeddings: Tensor) -> Tensor:
    """Return the squared moduli of complex numbers stored as interleaved real and imaginary parts."""
    real, imaginary = embeddings.square().unflatten(1, (-1, 2)).unbind(2)
    return real + imaginary


def multiply_complex(left: Tensor, right: Tensor) -> Tensor:
    """Return the elementwise product of complex numbers stored as interleaved real and imaginary parts."""
    return as_real(as_complex(left) * as_complex(right))


def _conjugate(embeddings: Tensor) -> Tensor:
    return as_real(as_complex(embeddings).conj())
