"""The link prediction report of ``hf-kg evaluate``."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np

from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.splits import SPLITS
from hf_kg.metrics.ranks import score_ranks
from hf_kg.metrics.reports import RankReport
from hf_kg.models.link_prediction.evaluation.calibration import fit_threshold
from hf_kg.models.link_prediction.evaluation.ranking import Scorer, make_reranker
from hf_kg.models.link_prediction.modeling import EmbeddingModel
from hf_kg.models.link_prediction.queries import FilterIndex, NamedTriples, Vocabulary, is_member, make_queries

RERANK_DEPTH = 100


class RankingReport(RankReport):
    """Metrics over head and tail queries with mean ranks on ties, tie statistics, and the metrics of each side."""

    tie_rate: float
    optimistic_mrr: float
    pessimistic_mrr: float
    sides: dict[Literal["head", "tail"], dict[str, float]]


class LinkPredictionReport(RankingReport, total=False):
    """The result of ``evaluate_model``.

    Attributes:
        triples: Number of evaluated triples.
        unseen_triples: Number of evaluated triples with a name outside the model's vocabulary.
        typed: The type-constrained ranking, if requested.
        frequency_baseline: Metrics of ranking entities by how often they answer the relation in the train split.
        accuracy: Triple classification accuracy, if the data has negatives for validation and the evaluated split.
        relations: For each relation, its number of ``triples``, the ranking metrics and the baseline's
            ``frequency_mrr``. The relation with the most triples is first.
    """

    triples: int
    unseen_triples: int
    typed: RankingReport
    frequency_baseline: dict[str, Any]
    accuracy: float
    relations: dict[str, dict[str, float]]


def evaluate_model(
    model: EmbeddingModel,
    named_splits: Mapping[str, NamedTriples],
    split: str = "test",
    *,
    raw: bool = False,
    typed: bool = False,
    retriever: EmbeddingModel | None = None,
    bootstrap: int = 0,
) -> LinkPredictionReport:
    """Rank the head and the tail of each triple in one split.

    Args:
        model: The model, in evaluation mode.
        named_splits: Triples by split name. Data with only ``train`` is treated as one unsplit file.
        split: The split to evaluate.
        raw: Keep other true answers among the candidates.
        typed: Also rank among only the entities seen on the queried side of the relation.
        retriever: A faster model, whose top ``RERANK_DEPTH`` candidates ``model`` reranks.
        bootstrap: Number of resamples for 95% confidence intervals, or 0 for none.

    Returns:
        The metrics and a description of the protocol.

    Raises:
        InputError: The split is missing or has no held-out triple in the model's vocabulary; ``retriever`` lacks a
            name or was trained on the split; or a score is NaN.
    """
    vocabulary = Vocabulary(model.config.entities, model.config.relations)
    splits = {name: vocabulary.encode(triples) for name, triples in named_splits.items()}
    triples = _select_triples(model, splits, split)
    is_seen = _is_in_vocabulary(model, triples)
    if not is_seen.any():
        raise InputError("Every triple has a name outside the model's vocabulary", "Check the data's column order")
    entity_count, relation_count = len(model.config.entities), len(model.config.relations)
    true_triples = np.concatenate([model.get_triples(), *(splits[name] for name in SPLITS if name in splits)])
    true_index = FilterIndex(true_triples[_is_in_vocabulary(model, true_triples)], entity_count, relation_count)
    filter_index = None if raw else true_index
    protocol = f"{'raw' if raw else 'filtered'} ranks of heads and tails, mean rank on ties"
    if retriever is not None:
        protocol += f", reranking the best {RERANK_DEPTH} of {retriever.config.get_architecture_name()}"
        if split != "train" and is_member(triples, _encode_train_triples(retriever, vocabulary)).any():
            raise InputError(f"The --rerank model was trained on {split} triples", "Train both on the same split")
    if unseen_count := int((~is_seen).sum()):
        message = f"{unseen_count} of {len(triples)} triples have a name outside the model's vocabulary"
        warnings.warn(f"{message}, and tie with all entities", InputWarning, stacklevel=1)

    def compute_ranks(scorer: Scorer) -> np.ndarray:
        ranks = np.tile([1, entity_count], (len(triples), 2, 1))
        ranks[is_seen] = scorer.compute_ranks(make_queries(triples[is_seen])).reshape(-1, 2, 2)
        return ranks

    def compute_model_ranks(type_index: FilterIndex | None) -> np.ndarray:
        scorer = Scorer.from_model(retriever or model, filter_index, type_index)
        if retriever is not None:
            scorer = make_reranker(model, _align_ids(scorer, retriever, model), RERANK_DEPTH)
        return compute_ranks(scorer)

    ranks = compute_model_ranks(None)
    report = cast(
        LinkPredictionReport, summarize_ranks(ranks, f"{protocol}, among all {entity_count} entities", bootstrap)
    )
    report["triples"], report["unseen_triples"] = len(triples), unseen_count
    if typed:
        typed_protocol = f"{protocol}, typed: among the entities seen at that end of the relation"
        report["typed"] = summarize_ranks(compute_model_ranks(true_index), typed_protocol, bootstrap)
    count_answers = FilterIndex(model.get_triples("train"), entity_count, relation_count).count_answers
    chunk_size = Scorer.from_model(model).chunk_size
    baseline = Scorer(lambda queries: count_answers(queries[:, 1]), chunk_size, filter_index=filter_index)
    baseline_ranks = compute_ranks(baseline).mean(2)
    report["frequency_baseline"] = _compute_metrics(baseline_ranks, bootstrap)
    if {"validation", "validation_negatives", split, f"{split}_negatives"} <= splits.keys():
        report["accuracy"] = _compute_accuracy(model, splits | {split: triples}, split)
    report["relations"] = _summarize_relations(list(vocabulary.relations), triples[:, 1], ranks.mean(2), baseline_ranks)
    return report


def summarize_ranks(ranks: np.ndarray, protocol: str, bootstrap: int = 0) -> RankingReport:
    """Return the metrics of ``ranks``, whose shape is ``[triples, (tail, head), (optimistic, pessimistic)]``."""
    mean_ranks = ranks.mean(2)
    return {
        **score_ranks(mean_ranks, bootstrap=bootstrap),
        "protocol": protocol,
        "tie_rate": float((ranks[..., 0] != ranks[..., 1]).mean()),
        "optimistic_mrr": score_ranks(ranks[..., 0])["mrr"],
        "pessimistic_mrr": score_ranks(ranks[..., 1])["mrr"],
        "sides": {"head": _compute_metrics(mean_ranks[:, 1]), "tail": _compute_metrics(mean_ranks[:, 0])},
    }


def _summarize_relations(
    names: Sequence[str], relations: np.ndarray, ranks: np.ndarray, baseline_ranks: np.ndarray
) -> dict[str, dict[str, float]]:
    """Return the metrics by relation name. ``relations`` holds the relation id of each row of the ranks."""
    return {
        names[relation]: {
            "triples": triple_count,
            **_compute_metrics(ranks[relations == relation]),
            "frequency_mrr": score_ranks(baseline_ranks[relations == relation])["mrr"],
        }
        for relation, triple_count in Counter(relations.tolist()).most_common()
    }


def _compute_metrics(ranks: np.ndarray, bootstrap: int = 0) -> dict[str, Any]:
    return {name: value for name, value in score_ranks(ranks, bootstrap=bootstrap).items() if name != "protocol"}


def _is_in_vocabulary(model: EmbeddingModel, triples: np.ndarray) -> np.ndarray:
    return (triples < [len(model.config.entities), len(model.config.relations), len(model.config.entities)]).all(1)


def _select_triples(model: EmbeddingModel, splits: Mapping[str, np.ndarray], split: str) -> np.ndarray:
    """Return the triples to evaluate. Unless ``split`` is ``train``, they exclude the model's training triples."""
    is_unsplit = splits.keys() == {"train"}
    if split not in SPLITS or not (is_unsplit or split in splits):
        raise InputError(f"Found no {split} split", f"Choose from: {', '.join(SPLITS if is_unsplit else splits)}")
    triples = splits["train" if is_unsplit else split]
    in_train = is_member(triples, model.get_triples("train"))
    if is_unsplit and in_train.any() and (in_split := is_member(triples, model.get_triples(split))).any():
        return triples[in_split]
    if split == "train" or not in_train.any():
        return triples
    if (in_train | is_member(triples, model.get_triples("validation")) & (split == "test")).all():
        raise InputError(f"Training used all of these triples, so none is a {split} triple", "Pass held-out triples")
    message = f"{in_train.sum()} of {len(triples)} triples are skipped, because the model was trained on them"
    warnings.warn(message, InputWarning, stacklevel=1)
    return triples[~in_train]


def _compute_accuracy(model: EmbeddingModel, splits: Mapping[str, np.ndarray], split: str) -> float:
    """Return the triple classification accuracy on ``split``, with per-relation thresholds fitted on validation."""

    def score_split(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        triples = np.concatenate([splits[name], splits[f"{name}_negatives"]])
        is_seen, scores = _is_in_vocabulary(model, triples), np.full(len(triples), -1e30)
        scores[is_seen] = model.score_triples(triples[is_seen])
        return triples[:, 1], scores, np.arange(len(triples)) < len(splits[name])

    validation_relations, validation_scores, validation_labels = score_split("validation")
    relations, scores, labels = score_split(split)
    thresholds = np.full(len(scores), fit_threshold(validation_scores, validation_labels))
    for relation in np.unique(validation_relations):
        mask = validation_relations == relation
        thresholds[relations == relation] = fit_threshold(validation_scores[mask], validation_labels[mask])
    return float(((scores > thresholds) == labels).mean())


def _encode_train_triples(model: EmbeddingModel, vocabulary: Vocabulary) -> np.ndarray:
    """Return the training triples of ``model`` in the ids of ``vocabulary``."""
    entities, relations, triples = model.config.entities, model.config.relations, model.get_triples("train").tolist()
    return vocabulary.encode([(entities[h], relations[r], entities[t]) for h, r, t in triples])


def _align_ids(scorer: Scorer, retriever: EmbeddingModel, model: EmbeddingModel) -> Scorer:
    """Return ``scorer`` with a scoring function that calls ``retriever``, but takes and returns ``model``'s ids."""
    ids = Vocabulary(retriever.config.entities, retriever.config.relations)
    try:
        entity_map = np.array([ids.entities[name] for name in model.config.entities])
        relation_map = np.array([2 * ids.relations[name] + side for name in model.config.relations for side in (0, 1)])
    except KeyError as error:
        raise InputError(f"The --rerank model's vocabulary lacks {error}", "Train both on the same graph") from None

    def score_entities(queries: np.ndarray) -> np.ndarray:
        mapped_queries = np.stack([entity_map[queries[:, 0]], relation_map[queries[:, 1]]], 1)
        return retriever.score_entities(mapped_queries).take(entity_map, 1)

    return replace(scorer, score_entities=score_entities)
