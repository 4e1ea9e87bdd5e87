"""Prediction of a graph's missing edges, each with a probability and, if a rule supports it, a path."""

import json
import warnings
from functools import lru_cache
from pathlib import Path

from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.queries.reader import format_predicate, is_negated
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.storage.database import SUGGESTER_FILE
from hf_kg.graph.suggestions.graph_index import TypedGraph
from hf_kg.graph.suggestions.model import SuggestionModel, load_model, save_model
from hf_kg.graph.suggestions.suggester import PredictedEdge, Suggester
from hf_kg.graph.suggestions.training import MIN_HELD_OUT_EDGES, InsufficientDataError, train_model
from hf_kg.graph.types import EdgeReference, EntityReference, Suggestion

# A graph in a read-only directory is trained once in each process.
_train_cached_model = lru_cache(maxsize=1)(train_model)


def generate_suggestions(
    graph: GraphView, head: str | None, relation: str | None, tail: str | None, top_k: int
) -> list[Suggestion] | None:
    """Return the suggestions for ``Graph.suggest``, without storing them.

    Return ``None``, after a warning, if the graph is too small to train on or already contains the queried edge.
    """
    if top_k < 1:
        raise InputError(f"top_k={top_k} must be at least 1")
    with graph.snapshot() as snapshot:
        snapshot.check_names(head, relation, tail)
        typed_graph, rejected, rules = load_typed_graph(snapshot), snapshot.get_rejected_triples(), snapshot.rules
        heads = None if head is None else [entity["id"] for entity in snapshot.find_entities(head)]
        tails = None if tail is None else [entity["id"] for entity in snapshot.find_entities(tail)]
        known_edges = [] if head is None or tail is None else snapshot.query(head, relation, tail)
    for edge in known_edges:
        description = f"{edge['head']['name']} —{format_predicate(edge)}→ {edge['tail']['name']}"
        warnings.warn(f"{description} is already known: edge {edge['id']}", InputWarning, stacklevel=3)
    if known_edges and relation is not None:
        return None
    triples, relations = typed_graph.triples, None
    if relation is not None:
        stored_relation, is_inverse = rules.resolve_inverse(relation)
        heads, tails = (tails, heads) if is_inverse else (heads, tails)
        names = {name for _, name, _ in triples}
        relations = {name for name in names if normalize_name(name) == normalize_name(stored_relation)}

    try:
        model = _load_or_train_model(typed_graph, graph.directory / SUGGESTER_FILE)
    except InsufficientDataError:
        message = f"The graph is too small to train on: fewer than {MIN_HELD_OUT_EDGES} of its {len(triples):,} edges"
        hint = "Add documents that mention the same entities"
        if not known_edges:
            warnings.warn(f"{message} can be held out for validation. {hint}.", InputWarning, stacklevel=3)
        return None

    mrr_by_method = {f"{method}_mrr": metrics["mrr"] for method, metrics in model.test_metrics.items()}
    held_out = {"edges": model.test_edge_count, **mrr_by_method}
    suggester = Suggester(typed_graph, model)
    suggestions: dict[str, Suggestion] = {}
    with graph.snapshot() as snapshot:
        # Request 2 * top_k predictions, because symmetric duplicates and negated edges are filtered out.
        for prediction in suggester.iter_predictions(2 * top_k, heads, relations, tails, rejected):
            if suggestion := _create_suggestion(snapshot, prediction, held_out):
                suggestions.setdefault(suggestion["id"], suggestion)
            if len(suggestions) == top_k:
                break
    return list(suggestions.values())


def load_typed_graph(snapshot: GraphView) -> TypedGraph:
    """Return the edges and entity types that the suggestion model is trained on."""
    triples, types = snapshot.triples(), {entity["id"]: entity["type"] for entity in snapshot.entities()}
    symmetric = set(filter(snapshot.rules.is_symmetric, {relation for _, relation, _ in triples}))
    return TypedGraph(triples, types, symmetric)


def _load_or_train_model(graph: TypedGraph, path: Path) -> SuggestionModel:
    if model := load_model(path, graph.fingerprint):
        return model
    model = _train_cached_model(graph)
    try:
        save_model(model, path, graph.fingerprint)
    except OSError as error:
        message = f"{path} cannot be written ({error.strerror}), so each command trains the model again"
        warnings.warn(message, InputWarning, stacklevel=4)
    return model


def _create_suggestion(graph: GraphView, prediction: PredictedEdge, held_out: dict[str, float]) -> Suggestion | None:
    """Return ``None`` if the edge exists, or another process removed an entity or a path edge during training."""
    head, relation, tail = prediction.triple
    entities = {
        entity["id"]: EntityReference(id=entity["id"], name=entity["name"], type=entity["type"])
        for entity in graph.entities([head, tail])
    }
    path: list[EdgeReference] = []
    for step in prediction.path:
        edges = [edge for edge in graph.query(*step) if not is_negated(json.dumps(edge["qualifiers"]))]
        for edge in edges[:1]:
            path.append({"id": edge["id"], "head": edge["head"], "relation": edge["relation"], "tail": edge["tail"]})
    if len(entities) < 2 or len(path) < len(prediction.path) or graph.query(head, relation, tail):
        return None
    return {
        "id": graph.get_edge_id(head, relation, tail),
        "head": entities[head],
        "relation": relation,
        "tail": entities[tail],
        "score": prediction.probability,
        "status": "suggested",
        "qualifiers": [],
        "evidence": [],
        "probability": prediction.probability,
        "path": path,
        "rule_confidence": prediction.confidence,
        "held_out": held_out,
    }
