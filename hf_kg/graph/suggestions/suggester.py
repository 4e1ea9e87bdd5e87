"""Prediction of missing edges with a trained model. It does not import torch."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hf_kg.graph.suggestions.candidates import ANSWERS_PER_QUERY, iter_candidates, rank_unique_edges
from hf_kg.graph.suggestions.features import CandidateFeatures
from hf_kg.graph.suggestions.graph_index import TypedGraph
from hf_kg.graph.suggestions.model import SuggestionModel
from hf_kg.graph.types import Triple


class PredictedEdge(NamedTuple):
    """A predicted edge. ``path`` connects head and tail under the best rule; ``confidence`` is 0 if none applies."""

    triple: Triple
    probability: float
    path: list[Triple]
    confidence: float


class Suggester:
    """Predicts the missing edges of ``graph`` with the ``model`` that was trained on it."""

    def __init__(self, graph: TypedGraph, model: SuggestionModel) -> None:
        self._graph, self._model = graph, model
        self._features = CandidateFeatures(graph.build_index(graph.triples), model.embeddings)

    def iter_predictions(
        self,
        top_k: int,
        heads: Collection[str] | None = None,
        relations: Collection[str] | None = None,
        tails: Collection[str] | None = None,
        excluded: Iterable[Triple] = (),
    ) -> Iterator[PredictedEdge]:
        """Yield at most ``top_k`` new edges, most probable first. ``None`` allows any entity or relation."""
        index, model = self._features.index, self._model
        excluded_keys = index.encode_triples(self._graph.add_reversed_triples(excluded))
        rows = np.flatnonzero(~np.isin(model.top_keys, excluded_keys))[:top_k]
        if heads is None and relations is None and tails is None and len(rows) == top_k:
            keys, logits = model.top_keys[rows], model.top_logits[rows]
        else:
            keys, logits = self._find_top_edges(top_k, heads, relations, tails, excluded_keys)
        for key, probability in zip(keys.tolist(), model.calibration.compute_probabilities(logits), strict=True):
            path, confidence = self._features.rules.explain_edge(key)
            is_inverse = index.split_keys(key)[1] >= len(index.relations)
            steps = [index.decode_key(step) for step in (path[::-1] if is_inverse else path)]
            yield PredictedEdge(index.decode_key(key), float(probability), steps, confidence)

    def _find_top_edges(
        self,
        top_k: int,
        heads: Collection[str] | None,
        relations: Collection[str] | None,
        tails: Collection[str] | None,
        excluded_keys: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys and the calibrated logits of the best edges."""
        features, index, model = self._features, self._features.index, self._model
        labels = _encode_names(index.relations if relations is None else relations, index.relation_indices)
        inverse_labels = labels + len(index.relations)
        targets = None if heads is None or tails is None else _encode_names(tails, index.entity_indices)
        if heads is not None:
            queries = np.add.outer(_encode_names(heads, index.entity_indices) * index.label_count, labels)
        elif tails is not None:
            queries = np.add.outer(_encode_names(tails, index.entity_indices) * index.label_count, inverse_labels)
        else:
            queries = features.select_queries(np.r_[labels, inverse_labels])

        keys, logits, answer_count = np.empty(0, dtype=np.int64), np.empty(0), max(top_k, ANSWERS_PER_QUERY)
        for batch in iter_candidates(features, model.weights, queries.ravel(), answer_count, excluded_keys, targets):
            keys, logits = np.r_[keys, batch.keys], np.r_[logits, model.calibration.compute_logits(batch)]
            top_indices = rank_unique_edges(index, keys, logits)[:top_k]
            keys, logits = keys[top_indices], logits[top_indices]
        return keys, logits


def _encode_names(names: Iterable[str], indices: Mapping[str, int]) -> np.ndarray:
    return np.array(sorted(indices[name] for name in names if name in indices), dtype=np.int64)
