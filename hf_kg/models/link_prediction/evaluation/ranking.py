"""Chunked scoring of all entities for many queries, and the ranks of the true answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch

from hf_kg.common.progress import logger, track_progress
from hf_kg.errors import InputError
from hf_kg.models.link_prediction.modeling import EmbeddingModel
from hf_kg.models.link_prediction.queries import FilterIndex
lazy from hf_kg.models.link_prediction.kernels import count_comparisons

MAX_SCORES_PER_CHUNK = 2**23
MAX_OPERATIONS_PER_CHUNK = 10**10
OPERATIONS_PER_SECOND = 5e10
MIN_SECONDS_FOR_PROGRESS = 10
NAN_ERROR_ARGUMENTS = "The model returned NaN scores", "Retrain with a lower learning_rate"


@dataclass(frozen=True)
class Scorer:
    """A scoring function, with its chunking and filtering settings.

    Attributes:
        score_entities: Maps a chunk of queries to ``[queries, entities]`` scores, which the caller may overwrite.
        chunk_size: Maximum number of queries in a chunk.
        operations_per_query: Estimated cost of one query.
        group_by_relation: Whether each chunk is limited to one directed relation.
        filter_index: Known answers, which score ``-inf`` unless they are the query's own answer.
        type_index: If set, entities that never answer the query's relation in this index also score ``-inf``.
    """

    score_entities: Callable[[np.ndarray], np.ndarray]
    chunk_size: int
    operations_per_query: int = 0
    group_by_relation: bool = False
    filter_index: FilterIndex | None = None
    type_index: FilterIndex | None = None

    @classmethod
    def from_model(
        cls, model: EmbeddingModel, filter_index: FilterIndex | None = None, type_index: FilterIndex | None = None
    ) -> Scorer:
        """Return a scorer for ``model``, with a chunk size that bounds memory and time per chunk."""
        entity_count = len(model.config.entities)
        operations = entity_count * model.estimate_operation_count()
        # Smaller chunks do not amortize reading the entity table, and larger ones exceed the CPU cache.
        # A multiple of 32 fills the SIMD lanes.
        cache_limit = 128 if entity_count > 2048 else 1024
        memory_limit = max(MAX_SCORES_PER_CHUNK // entity_count // 32, 1) * 32
        chunk_size = min(cache_limit, memory_limit, max(MAX_OPERATIONS_PER_CHUNK // operations, 1))
        return cls(model.score_entities, chunk_size, operations, model.projects_candidates, filter_index, type_index)

    def score_chunk(self, queries: np.ndarray) -> np.ndarray:
        """Return the filtered scores of one chunk. Queries with only two columns have no answer to exempt."""
        scores = self.score_entities(queries)
        answer_index = np.arange(len(queries))[:, None], queries[:, 2:]
        answer_scores = scores[answer_index]
        if self.filter_index:
            scores[self.filter_index.find_answers(queries)] = -np.inf
        if self.type_index:
            scores[self.type_index.count_answers(queries[:, 1]) == 0] = -np.inf
        scores[answer_index] = answer_scores
        return scores

    def iter_chunks(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each chunk's row indices in ``queries`` and its filtered scores."""
        order = queries[:, 1].argsort(kind="stable")
        relation_boundaries = np.flatnonzero(np.diff(queries[order, 1])) + 1
        for group in np.split(order, relation_boundaries) if self.group_by_relation else [order]:
            for start in range(0, len(group), self.chunk_size):
                indices = group[start : start + self.chunk_size]
                yield indices, self.score_chunk(queries[indices])

    def iter_chunks_with_progress(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield from ``iter_chunks``. Above ``MIN_SECONDS_FOR_PROGRESS``, log a time estimate and show progress."""
        seconds = len(queries) * self.operations_per_query / OPERATIONS_PER_SECOND / torch.get_num_threads()
        if seconds < MIN_SECONDS_FOR_PROGRESS:
            yield from self.iter_chunks(queries)
            return
        logger.info("Ranking %d queries takes about %s on a CPU", len(queries), timedelta(seconds=round(seconds)))
        with track_progress("Queries", len(queries)) as advance_progress:
            for indices, scores in self.iter_chunks(queries):
                yield indices, scores
                advance_progress(len(indices))

    def compute_ranks(self, queries: np.ndarray) -> np.ndarray:
        """Return ``[queries, 2]`` optimistic and pessimistic ranks. Raise ``InputError`` if a score is NaN."""
        ranks = np.empty((len(queries), 2), np.int64)
        for indices, scores in self.iter_chunks_with_progress(queries):
            answer_scores = scores[np.arange(len(indices)), queries[indices, 2]]
            above, below, equal = count_comparisons(np.ascontiguousarray(scores.T), answer_scores)
            if (above + below + equal != scores.shape[1]).any():
                raise InputError(*NAN_ERROR_ARGUMENTS)
            ranks[indices] = np.stack([above + 1, above + equal], 1)
        return ranks


def find_top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the indices of the ``k`` highest scores along the last axis, in descending order of score."""
    return torch.from_numpy(scores).topk(min(k, scores.shape[-1])).indices.numpy()


def make_reranker(model: EmbeddingModel, retriever: Scorer, depth: int) -> Scorer:
    """Return a scorer in which ``model`` reorders the top ``depth`` candidates of ``retriever``, above all others."""

    def score_entities(queries: np.ndarray) -> np.ndarray:
        scores = retriever.score_chunk(queries)
        shortlist = find_top_k(scores, depth)
        rows = np.arange(len(shortlist))[:, None]
        shortlist_queries = np.column_stack([queries[:, :2].repeat(shortlist.shape[1], 0), shortlist.ravel()])
        # In float64, shifting the model's scores above the retriever's introduces no ties.
        model_scores = model.score_answers(shortlist_queries).reshape(shortlist.shape).astype(np.float64)
        retriever_scores, scores = scores[rows, shortlist], scores.astype(np.float64)
        shifted_scores = model_scores - model_scores.min() + retriever_scores.max() + 1
        scores[rows, shortlist] = np.where(retriever_scores == -np.inf, -np.inf, shifted_scores)
        return scores

    operations = retriever.operations_per_query + depth * model.estimate_operation_count()
    return Scorer(score_entities, retriever.chunk_size, operations, retriever.group_by_relation)
