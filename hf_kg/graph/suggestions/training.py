"""Training of the suggestion model: embeddings and rules, combined and calibrated on held-out edges."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hf_kg.common.progress import logger
from hf_kg.graph.suggestions.calibration import LabeledCandidates, fit_calibration
from hf_kg.graph.suggestions.candidates import concatenate_candidates, iter_candidates, rank_unique_edges
from hf_kg.graph.suggestions.embeddings import select_training_settings, train_embeddings
from hf_kg.graph.suggestions.features import CandidateFeatures
from hf_kg.graph.suggestions.fitting import FOLD_COUNT, Fold, fit_weights, rank_test_edges
from hf_kg.graph.suggestions.graph_index import TypedGraph
from hf_kg.graph.suggestions.model import SuggestionModel
from hf_kg.graph.types import Triple
from hf_kg.metrics.ranks import score_ranks

# Folds are trained until they hold out TARGET_HELD_OUT_EDGES. More than MAX_TRAINED_FOLDS are trained only to reach
# MIN_HELD_OUT_EDGES.
MIN_HELD_OUT_EDGES, TARGET_HELD_OUT_EDGES, MAX_TRAINED_FOLDS = 10, 600, 3
# The cap on probabilities if the model does not rank significantly better than the frequency baseline.
MAX_PROBABILITY_AT_BASELINE = 0.3
STORED_EDGE_COUNT = 5_000


class InsufficientDataError(Exception):
    """Fewer than ``MIN_HELD_OUT_EDGES`` edges can be held out for validation and testing."""


class Split(NamedTuple):
    """The edges of a fold. ``held_out`` omits those with an entity or a relation that ``train`` lacks."""

    train: list[Triple]
    held_out: list[Triple]


def train_model(graph: TypedGraph, seed: int = 0) -> SuggestionModel:
    """Fit the feature weights and the calibration on folds of ``graph``, and the embeddings on all of its edges.

    Raises:
        InsufficientDataError: If fewer than ``MIN_HELD_OUT_EDGES`` edges can be held out.
    """
    rng = np.random.default_rng(seed)
    settings = select_training_settings(len(graph.triples), len(graph.types)) | {"seed": seed}
    folds = [_train_fold(graph, split, settings) for split in split_edges(graph.triples, rng)]
    weights = fit_weights(folds)
    ranks = rank_test_edges(folds, weights)
    features = _train_features(graph, graph.triples, settings)
    index = features.index

    # Queries are selected independently of the held-out edges: selecting by held-out answers inflates probabilities.
    labels = np.arange(index.label_count)
    random_queries = rng.integers(index.entity_count * index.label_count, size=features.max_queries // 2)
    labeled_folds, final_queries = [], features.select_queries(labels)
    for fold in folds:
        queries = np.union1d(fold.features.select_queries(labels), random_queries)
        candidates = concatenate_candidates(iter_candidates(fold.features, weights, queries))
        labeled_folds.append(LabeledCandidates(candidates, np.isin(candidates.keys, fold.held_out_keys)))
        final_queries = np.union1d(final_queries, queries)
    candidates = concatenate_candidates(iter_candidates(features, weights, final_queries))
    calibration = fit_calibration(index, labeled_folds, candidates)
    if not _has_higher_mrr(ranks["combined"], ranks["frequency"]):
        calibration = calibration._replace(max_probability=MAX_PROBABILITY_AT_BASELINE)

    logits = calibration.compute_logits(candidates)
    rows = rank_unique_edges(index, candidates.keys, logits)[:STORED_EDGE_COUNT]
    metrics = {method: _compute_metrics(method_ranks) for method, method_ranks in ranks.items()}
    test_edge_count = len(ranks["combined"])
    return SuggestionModel(
        features.embeddings, weights, calibration, candidates.keys[rows], logits[rows], metrics, test_edge_count
    )


def split_edges(triples: Sequence[Triple], rng: np.random.Generator) -> list[Split]:
    """Return the folds to train. Every edge is equally likely to be held out, as the calibration assumes."""
    order, splits, held_out_count = rng.permutation(len(triples)), [], 0
    for fold in range(FOLD_COUNT):
        train = [triples[row] for row in np.delete(np.arange(len(triples)), order[fold::FOLD_COUNT]).tolist()]
        entities, relations = {entity for triple in train for entity in triple[::2]}, {triple[1] for triple in train}
        removed = (triples[row] for row in order[fold::FOLD_COUNT])
        if held_out := [triple for triple in removed if entities.issuperset(triple[::2]) and triple[1] in relations]:
            splits.append(Split(train, held_out))
            held_out_count += len(held_out)
        if held_out_count >= (TARGET_HELD_OUT_EDGES if len(splits) < MAX_TRAINED_FOLDS else MIN_HELD_OUT_EDGES):
            break
    if held_out_count < MIN_HELD_OUT_EDGES:
        raise InsufficientDataError
    return splits


def _train_fold(graph: TypedGraph, split: Split, settings: dict[str, Any]) -> Fold:
    features = _train_features(graph, split.train, settings)
    held_out = graph.add_reversed_triples(split.held_out)
    validation, test = split.held_out[: features.max_queries : 2], split.held_out[1 : features.max_queries : 2]
    return Fold(features, *map(features.index.encode_triples, (held_out, validation, test)))


def _train_features(graph: TypedGraph, triples: Sequence[Triple], settings: dict[str, Any]) -> CandidateFeatures:
    logger.debug("Training on %s of %s edges", f"{len(triples):,}", f"{len(graph.triples):,}")
    index = graph.build_index(triples)
    embeddings = train_embeddings(graph.add_reversed_triples(triples), index, settings)
    return CandidateFeatures(index, embeddings, len(triples) / len(graph.triples))


def _has_higher_mrr(ranks: np.ndarray, baseline_ranks: np.ndarray) -> bool:
    """Return whether the mean paired gain in reciprocal rank exceeds two standard errors.

    Each edge counts in its better direction. In the other one, such as the people born in a town, the frequency
    baseline is worse than chance, so that even a model of random edges beats it.
    """
    gains = 1 / ranks.min(1) - 1 / baseline_ranks.min(1)
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def _compute_metrics(ranks: np.ndarray) -> dict[str, float]:
    return {name: value for name, value in score_ranks(ranks).items() if isinstance(value, float)}
