"""Inference of a relation classifier's classes and pairing constraints from its training data."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.clusters import expand_cluster_relations
from hf_kg.formats.documents.marked import get_pair_label, is_no_relation
from hf_kg.models.relation_classification.class_names import NO_RELATION, is_marked_pair, reverse_class
from hf_kg.models.relation_classification.processing import find_sentence_ranges

# The default `reach` is this quantile of the training relations' distances in sentences.
REACH_QUANTILE = 0.95


def infer_schema(documents: Sequence[Document]) -> dict[str, Any]:
    """Return the fields of ``RelationConfig`` that depend only on ``documents``.

    Raises:
        InputError: If ``documents`` have no relation, or mix marked pairs with annotated documents.
    """
    if not any(document.relations for document in documents):
        raise InputError("No training document has a relation", "Pass marked pairs, or documents with relations")
    if len(set(map(is_marked_pair, documents))) > 1:
        raise InputError("The training data mixes marked pairs with annotated documents", "Use only one of the formats")
    return _infer_from_pairs(documents) if is_marked_pair(documents[0]) else _infer_from_documents(documents)


def _infer_from_pairs(pairs: Sequence[Document]) -> dict[str, Any]:
    names = {get_pair_label(pair) for pair in pairs if pair.relations}
    classes = sorted(names | set(map(reverse_class, names)))
    unrelated = list(filter(is_no_relation, classes))
    directed = all(reverse_class(name) != name for name in names.difference(unrelated))
    both_orders = not directed and any(pair.entities[1].start < pair.entities[0].start for pair in pairs)
    return {"classes": classes, "unrelated": unrelated, "directed": directed, "both_orders": both_orders}


def _infer_from_documents(documents: Sequence[Document]) -> dict[str, Any]:
    signatures, distances = set(), []
    for document in documents:
        entities, (_, ranges) = document.entities, find_sentence_ranges(document)
        for relation, heads, tails in expand_cluster_relations(document):
            signatures.add((entities[relation.head].label, relation.label, entities[relation.tail].label))
            range_pairs = ((ranges[head], ranges[tail]) for head, tail in product(heads, tails))
            distances.append(min(max(head[0] - tail[1], tail[0] - head[1], 0) for head, tail in range_pairs))
    return {
        "classes": sorted({NO_RELATION, *(label for _, label, _ in signatures)}),
        "unrelated": [NO_RELATION],
        "directed": False,
        "both_orders": True,
        "signatures": [list(signature) for signature in sorted(signatures)],
        "reach": int(np.quantile(distances, REACH_QUANTILE, method="higher")),
        "typed_markers": len({label for head, _, tail in signatures for label in (head, tail)}) > 1,
    }
