"""Context for a predicted triple from the training triples of a link predictor."""

from typing import TypedDict

import numpy as np

lazy from hf_kg.models.link_prediction.pipeline import LinkPredictor


class Explanation(TypedDict):
    """The training triples that relate to a predicted triple.

    Attributes:
        is_known: Whether the triple itself is a training triple.
        path: One training triple between the head and the tail, in either direction. If none exists, the two
            triples via their lowest-degree common neighbor. Empty if head and tail have no common neighbor.
    """

    is_known: bool
    path: list[tuple[str, str, str]]


def explain_triple(predictor: LinkPredictor, head: str, relation: str, tail: str) -> Explanation:
    """Return the training triples that connect ``head`` and ``tail``. The score does not derive from this path.

    Args:
        predictor: The pipeline of a link prediction model.
        head: A name in ``predictor.entities``.
        relation: A name in ``predictor.relations``.
        tail: A name in ``predictor.entities``.

    Raises:
        InputError: If a name is unknown.
    """
    entities, triples = predictor.entities, predictor.model.get_triples()
    head_id, _, tail_id = triple_ids = predictor.preprocess((head, relation, tail))
    endpoints = triples[:, ::2]
    has_head, has_tail = (endpoints == head_id).any(1), (endpoints == tail_id).any(1)
    edges = triples[has_head & has_tail][:1]
    if not len(edges) and len(neighbors := np.intersect1d(endpoints[has_head], endpoints[has_tail])):
        has_neighbor = (endpoints == neighbors[np.bincount(endpoints.ravel())[neighbors].argmin()]).any(1)
        edges = [triples[has_neighbor & has_endpoint][0] for has_endpoint in (has_head, has_tail)]
    path = [(entities[source], predictor.relations[label], entities[target]) for source, label, target in edges]
    return {"is_known": bool((triples == triple_ids).all(1).any()), "path": path}
