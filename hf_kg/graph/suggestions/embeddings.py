"""ComplEx embeddings as arrays. Training them needs torch, and scoring with them does not."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from hf_kg.common.progress import logger
from hf_kg.graph.suggestions.graph_index import GraphIndex
from hf_kg.graph.types import Triple
lazy from hf_kg.models.link_prediction.in_memory import train_link_predictor


class Embeddings(NamedTuple):
    """Float32 rows of interleaved real and imaginary parts, by a ``GraphIndex``'s entity and directed relation."""

    entities: np.ndarray
    relations: np.ndarray

    def score_targets(self, sources: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the ``[queries, entities]`` scores of every entity as the target of each source and label."""
        query_vectors = self.entities[sources].view(np.complex64) * self.relations[labels].view(np.complex64)
        return query_vectors.view(np.float32) @ self.entities.T


def train_embeddings(triples: Sequence[Triple], index: GraphIndex, settings: dict[str, Any]) -> Embeddings:
    """Train on ``triples`` with the recipe ``settings``. A name of ``index`` that they lack gets a zero vector."""
    with _suppress_training_log():
        predictor = train_link_predictor(triples, **settings)
    entity_vectors = predictor.get_embeddings(predictor.entities)
    entities = np.zeros((index.entity_count, size := entity_vectors.shape[1]), np.float32)
    entities[[index.entity_indices[name] for name in predictor.entities]] = entity_vectors
    # The model interleaves the two directions of each relation, and the index lists all inverse relations last.
    relations = np.zeros((2, len(index.relations), size), np.float32)
    relation_vectors = predictor.model.relations.weight.numpy(force=True).reshape(-1, 2, size).swapaxes(0, 1)
    relations[:, [index.relation_indices[name] for name in predictor.relations]] = relation_vectors
    return Embeddings(entities, relations.reshape(-1, size))


def select_training_settings(edge_count: int, entity_count: int) -> dict[str, Any]:
    """Return recipe overrides for the embeddings.

    A sparse graph reaches the same validation ranks with stronger regularization and a third of the default epochs. A
    dense graph needs the defaults, and the default epoch count is already low for a very large graph.
    """
    if edge_count > 20 * entity_count or edge_count > 500_000:
        return {}
    return {"epochs": 20 if edge_count < 5_000 else 10, "learning_rate": 0.2, "options": {"n3": 0.05}}


@contextmanager
def _suppress_training_log() -> Iterator[None]:
    """Drop this thread's INFO records, unless the logger is enabled for DEBUG. A progress bar is still shown."""
    thread_id = threading.get_ident()

    def should_log(record: logging.LogRecord) -> bool:
        return record.thread != thread_id or record.levelno > logging.INFO or logger.isEnabledFor(logging.DEBUG)

    logger.addFilter(should_log)
    try:
        yield
    finally:
        logger.removeFilter(should_log)
