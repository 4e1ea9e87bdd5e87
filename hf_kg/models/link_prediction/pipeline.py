"""The link prediction pipeline, which takes and returns names."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NotRequired, TypedDict, overload

import numpy as np
from rapidfuzz import process, utils
from torch import Tensor
from torch.nn.functional import cosine_similarity
from transformers import Pipeline

from hf_kg.common.spelling import format_hint
from hf_kg.errors import InputError
from hf_kg.models.base import PrivatePushMixin
from hf_kg.models.link_prediction.evaluation.calibration import compute_probabilities
from hf_kg.models.link_prediction.evaluation.ranking import NAN_ERROR_ARGUMENTS, Scorer, find_top_k
from hf_kg.models.link_prediction.queries import FilterIndex, Vocabulary, make_queries, make_triples

ScoredTriples = tuple[np.ndarray, np.ndarray]
NameKind = Literal["entity", "relation"]
_QUERY_KEYS = ("head", "relation", "tail")
_NO_TRIPLES = np.empty((0, 3), np.int64), np.empty(0, np.float32)
_DEFAULT_PARAMETERS = {"top_k": 10, "typed": False, "base_rate": None}


class LinkPrediction(TypedDict):
    """A scored triple. A calibrated model adds its ``probability`` and the assumed ``base_rate``."""

    head: str
    relation: str
    tail: str
    score: float
    probability: NotRequired[float]
    base_rate: NotRequired[float]


class SimilarName(TypedDict):
    """An entity or a relation. ``score`` is the cosine similarity of its embedding to the queried one."""

    name: str
    score: float


class LinkPredictor(PrivatePushMixin, Pipeline):
    """Pipeline that completes a triple from any subset of its head, relation and tail."""

    _load_tokenizer = _load_processor = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = False

    @overload
    def __call__(
        self, head: str | None = None, relation: str | None = None, tail: str | None = None, **parameters: Any
    ) -> list[LinkPrediction]: ...

    @overload
    def __call__(self, head: Iterable[Mapping[str, str | None]], **parameters: Any) -> list[list[LinkPrediction]]: ...

    def __call__(  # type: ignore[misc]
        self,
        head: str | Iterable[Mapping[str, str | None]] | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        top_k: int | None = None,
        typed: bool | None = None,
        base_rate: float | None = None,
    ) -> list[LinkPrediction] | list[list[LinkPrediction]]:
        """Predict the missing parts of a triple, or of each query in a batch.

        ``top_k``, ``typed`` and ``base_rate`` default to the values passed to the constructor, if any.

        Args:
            head: Name of the head entity, or None to predict it. Or a batch of queries, which are scored together:
                dicts with any of the keys ``head``, ``relation`` and ``tail``.
            relation: Name of the relation, or None to predict it. In a batch, the default for each query.
            tail: Name of the tail entity, or None to predict it. In a batch, the default for each query.
            top_k: Maximum number of predictions for a query. Defaults to 10.
            typed: Predict only entities that have been seen on that side of the relation. Defaults to False.
            base_rate: Assumed fraction of true candidates. Defaults to the rate measured on the validation split.

        Returns:
            The best matching triples that are not known edges, in descending order of score. If all three names are
            provided, only that triple, even if it is a known edge. For a batch, one such list for each query.

        Raises:
            InputError: A name is unknown, a query is not such a dict, ``top_k`` or ``base_rate`` is out of range,
                ``base_rate`` is passed to an uncalibrated model, or a score is NaN.
        """
        _, overrides, _ = self._sanitize_parameters(top_k=top_k, typed=typed, base_rate=base_rate)
        parameters = _DEFAULT_PARAMETERS | self._forward_params | overrides
        if isinstance(head, Iterable) and not isinstance(head, str):
            is_batch, queries = True, [self._encode_query(*item, relation, tail) for item in enumerate(head)]
        else:
            is_batch, queries = False, [self.preprocess((head, relation, tail))]
        results = self._forward(queries, parameters["top_k"], parameters["typed"])
        predictions = [self.postprocess(scored_ids, parameters["base_rate"]) for scored_ids in results]
        return predictions if is_batch else predictions[0]

    @property
    def entities(self) -> list[str]:
        """The entity names, indexed by id."""
        return self.model.config.entities

    @property
    def relations(self) -> list[str]:
        """The relation names, indexed by id."""
        return self.model.config.relations

    def get_embeddings(self, names: str | Iterable[str], kind: NameKind = "entity") -> np.ndarray:
        """Return a copy of the embeddings of ``names``. Complex numbers are interleaved real and imaginary parts.

        Args:
            names: One name, or several.
            kind: ``entity``, or ``relation`` for the relation embeddings that tail queries use.

        Returns:
            A float32 array: ``[names, size]``, or ``[size]`` for one name.

        Raises:
            InputError: A name or ``kind`` is unknown.
        """
        if isinstance(names, str):
            return self.get_embeddings([names], kind)[0]
        ids, table = self._get_embedding_table(kind)
        return table[[_get_id(name, ids, kind) for name in names]].numpy(force=True)

    def find_similar(self, name: str, top_k: int = 10, kind: NameKind = "entity") -> list[SimilarName]:
        """Find the other entities or relations whose embeddings have the highest cosine similarity to ``name``'s.

        Args:
            name: An entity or relation name.
            top_k: Maximum number of results.
            kind: ``entity`` or ``relation``.

        Returns:
            The names and their similarities, most similar first.

        Raises:
            InputError: ``name`` or ``kind`` is unknown, or ``top_k`` is less than 1.
        """
        _check_top_k(top_k)
        ids, table = self._get_embedding_table(kind)
        names, query_id = list(ids), _get_id(name, ids, kind)
        scores = cosine_similarity(table, table[query_id]).clamp(-1, 1).numpy(force=True)
        scores[query_id] = -np.inf
        top_ids, scores = _select_top_k(np.arange(len(names)), scores, top_k)
        return [SimilarName(name=names[row], score=score) for row, score in zip(top_ids, scores.tolist(), strict=True)]

    def score_tails(self, heads: Sequence[str], relations: Sequence[str]) -> np.ndarray:
        """Score every entity as the tail of each (head, relation) pair.

        Args:
            heads: Entity names.
            relations: Relation names, one for each head.

        Returns:
            ``[queries, entities]`` scores, including those of known edges. Columns follow ``entities``.

        Raises:
            InputError: A name is unknown.
        """
        return self._score_entities(heads, relations, side=0)

    def score_heads(self, tails: Sequence[str], relations: Sequence[str]) -> np.ndarray:
        """Score every entity as the head of each (relation, tail) pair.

        Args:
            tails: Entity names.
            relations: Relation names, one for each tail.

        Returns:
            ``[queries, entities]`` scores, including those of known edges. Columns follow ``entities``.

        Raises:
            InputError: A name is unknown.
        """
        return self._score_entities(tails, relations, side=1)

    def preprocess(self, names: Sequence[str | None]) -> list[int | None]:
        """Convert (head, relation, tail) names to ids, keeping each None."""
        entities, relations = self._vocabulary.entities, self._vocabulary.relations
        lookups = zip(names, (entities, relations, entities), ("entity", "relation", "entity"), strict=True)
        return [None if name is None else _get_id(name, ids, kind) for name, ids, kind in lookups]

    def _forward(self, queries: Sequence[Sequence[int | None]], top_k: int, typed: bool) -> list[ScoredTriples]:
        _check_top_k(top_k)
        self.model.eval()
        triple_groups, query_groups = {}, {}
        for index, (head, relation, tail) in enumerate(queries):
            relations = np.arange(len(self.relations)) if relation is None else np.array([relation])
            if head is not None and tail is not None:
                triples = _stack_columns(head, relations, tail)
                triple_groups[index] = self._remove_known_triples(triples) if relation is None else triples
            elif head is not None:
                query_groups[index] = _stack_columns(head, 2 * relations)
            elif tail is not None:
                query_groups[index] = _stack_columns(tail, 2 * relations + 1)
            else:
                query_groups[index] = _make_tail_queries(self.model.get_triples(), relations)
        results = self._rank_triples(triple_groups, top_k) | self._predict_answers(query_groups, top_k, typed)
        return [results.get(index, _NO_TRIPLES) for index in range(len(queries))]

    def postprocess(self, scored_ids: ScoredTriples, base_rate: float | None) -> list[LinkPrediction]:
        """Convert scored ids to predictions, with probabilities if the model is calibrated."""
        (triples, scores), entities, relations = scored_ids, self.entities, self.relations
        predictions = [
            LinkPrediction(head=entities[head], relation=relations[relation], tail=entities[tail], score=score)
            for (head, relation, tail), score in zip(triples.tolist(), scores.tolist(), strict=True)
        ]
        if calibration := self.model.config.calibration:
            base_rate = calibration["base_rate"] if base_rate is None else base_rate
            if not 0 < base_rate < 1:
                raise InputError(f"base_rate={base_rate} must be greater than 0 and less than 1")
            probabilities = compute_probabilities(scores, calibration, base_rate).tolist()
            for prediction, probability in zip(predictions, probabilities, strict=True):
                prediction["probability"], prediction["base_rate"] = probability, base_rate
        elif base_rate is not None:
            raise InputError("base_rate requires a calibrated model", "Train with validation triples")
        return predictions

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, {name: parameters[name] for name in _DEFAULT_PARAMETERS if parameters.get(name) is not None}, {}

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.entities, self.relations)

    @cached_property
    def _filter_index(self) -> FilterIndex:
        return FilterIndex(self.model.get_triples(), len(self.entities), len(self.relations))

    @cached_property
    def _self_loop_relations(self) -> np.ndarray:
        """The ids of the relations that have a known self-loop."""
        triples = self.model.get_triples()
        return np.unique(triples[triples[:, 0] == triples[:, 2], 1])

    def _get_embedding_table(self, kind: NameKind) -> tuple[dict[str, int], Tensor]:
        """Return the ids by name, and the embeddings by id."""
        if kind == "entity":
            return self._vocabulary.entities, self.model.entities.weight.detach().float()
        if kind == "relation":
            stride = 2 if self.model.config.reciprocal else 1
            return self._vocabulary.relations, self.model.relations.weight.detach()[::stride].float()
        raise InputError(f"Unknown kind {kind!r}", "Choose from: entity, relation")

    def _encode_query(self, index: int, query: object, relation: str | None, tail: str | None) -> list[int | None]:
        """Return the ids of the query at ``index`` in a batch. ``relation`` and ``tail`` are defaults."""
        if not isinstance(query, Mapping) or query.keys() - _QUERY_KEYS:
            hint = "Pass a list of dicts with any of the keys head, relation and tail"
            raise InputError(f"The query at index {index} is {query!r}", hint)
        try:
            return self.preprocess((query.get("head"), query.get("relation", relation), query.get("tail", tail)))
        except InputError as error:
            raise InputError(f"{error.message} in the query at index {index}", error.hint) from None

    def _remove_known_triples(self, triples: np.ndarray) -> np.ndarray:
        rows, answers = self._filter_index.find_answers(make_queries(triples)[::2])
        return np.delete(triples, rows[answers == triples[rows, 2]], 0)

    def _rank_triples(self, groups: Mapping[int, np.ndarray], top_k: int) -> dict[int, ScoredTriples]:
        """Return the ``top_k`` triples of each group."""
        if not any(map(len, groups.values())):
            return {}
        scores = self.model.score_triples(np.concatenate([*groups.values()]))
        group_scores = np.split(scores, np.cumsum([len(triples) for triples in groups.values()])[:-1])
        return {key: _select_top_k(groups[key], part, top_k) for key, part in zip(groups, group_scores, strict=True)}

    def _predict_answers(self, groups: Mapping[int, np.ndarray], top_k: int, typed: bool) -> dict[int, ScoredTriples]:
        """Return the ``top_k`` new triples of each group of (anchor, directed relation) queries."""
        if not groups:
            return {}
        queries, keys = np.concatenate([*groups.values()]), np.repeat([*groups], [*map(len, groups.values())])
        results = dict.fromkeys(groups, _NO_TRIPLES)
        scorer = Scorer.from_model(self.model, self._filter_index, self._filter_index if typed else None)
        for indices, scores in scorer.iter_chunks_with_progress(queries):
            chunk, chunk_keys = queries[indices], keys[indices]
            irreflexive = ~np.isin(chunk[:, 1] // 2, self._self_loop_relations)
            scores[irreflexive, chunk[irreflexive, 0]] = -np.inf
            answers = find_top_k(scores, top_k)
            top_scores = np.take_along_axis(scores, answers, 1)
            triples = make_triples(np.column_stack([chunk.repeat(answers.shape[1], 0), answers.ravel()]))
            for key in np.unique(chunk_keys).tolist():
                (best_triples, best_scores), rows = results[key], chunk_keys == key
                candidates = np.concatenate([best_triples, triples[rows.repeat(answers.shape[1])]])
                results[key] = _select_top_k(candidates, np.append(best_scores, top_scores[rows]), top_k)
        return results

    def _score_entities(self, anchors: Sequence[str], relations: Sequence[str], side: int) -> np.ndarray:
        """Return unfiltered scores of tail queries (``side=0``) or head queries (``side=1``)."""
        ids = [self.preprocess((*names, None))[:2] for names in zip(anchors, relations, strict=True)]
        queries = np.array(ids, np.int64).reshape(-1, 2) * [1, 2] + [0, side]
        scores = np.empty((len(queries), len(self.entities)), np.float32)
        for indices, chunk_scores in Scorer.from_model(self.model.eval()).iter_chunks(queries):
            scores[indices] = chunk_scores
        return scores


def _stack_columns(*columns: Any) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*columns), 1)


def _make_tail_queries(known_triples: np.ndarray, relations: np.ndarray) -> np.ndarray:
    """Return tail queries for the plausible heads of each of ``relations``.

    An entity's roles are the directed relations that it anchors in ``known_triples``. It is a plausible head if it has
    a role in which at least half of the entities are known heads of the relation.
    """
    anchors, roles = np.unique(make_queries(known_triples)[:, :2], axis=0).T
    queries = []
    for relation in 2 * relations:
        head_fractions = np.bincount(roles, np.isin(anchors, anchors[roles == relation])) / np.bincount(roles)
        queries.append(_stack_columns(np.unique(anchors[head_fractions[roles] >= 0.5]), relation))
    return np.concatenate(queries)


def _check_top_k(top_k: int) -> None:
    if top_k < 1:
        raise InputError(f"top_k={top_k} must be at least 1")


def _select_top_k(items: np.ndarray, scores: np.ndarray, top_k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ``top_k`` highest-scoring items and their scores, excluding those that score ``-inf``."""
    if np.isnan(scores).any():
        raise InputError(*NAN_ERROR_ARGUMENTS)
    order = np.argsort(-scores, kind="stable")[: min(top_k, (scores > -np.inf).sum())]
    return items[order], scores[order]


def _get_id(name: str, ids: Mapping[str, int], kind: str) -> int:
    if not isinstance(name, str):
        raise InputError(f"The {kind} name {name!r} is not a string")
    if name in ids:
        return ids[name]
    matches = process.extract(name, list(ids), processor=utils.default_process, limit=3, score_cutoff=60)
    hint = f"{format_hint([match for match, *_ in matches])} To add a name, train on its triples with --init"
    raise InputError(f"Unknown {kind} {name!r}", hint.lstrip())
