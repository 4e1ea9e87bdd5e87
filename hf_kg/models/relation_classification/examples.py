"""Training labels for candidate pairs, from marked pairs or from annotated documents."""

import warnings
from collections.abc import Sequence
from itertools import product

from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.clusters import expand_cluster_relations
from hf_kg.formats.documents.marked import get_pair_label
from hf_kg.metrics.documents import get_labelled_span
from hf_kg.models.relation_classification.class_names import NO_RELATION, is_marked_pair, reverse_class
from hf_kg.models.relation_classification.processing import Pair
from hf_kg.training.documents import warn_unlearnable


def label_pairs(documents: Sequence[Document], pairs: Sequence[Sequence[Pair]]) -> list[tuple[int, Pair, str]]:
    """Return rows of document index, pair and class. A pair with several relations has one row for each.

    Args:
        documents: The training documents.
        pairs: The candidate pairs of each document.

    Raises:
        InputError: If there is no candidate pair.
    """
    examples, skipped_relations = [], []
    for index, (document, candidates) in enumerate(zip(documents, pairs, strict=True)):
        if not is_marked_pair(document):
            classes, skipped_labels = _assign_classes(document, candidates)
            examples += [(index, pair, name) for pair, names in zip(candidates, classes, strict=True) for name in names]
            skipped_relations += [f"{document.location} {label}" for label in skipped_labels]
        elif candidates and (name := get_pair_label(document)):
            examples.append((index, candidates[0], reverse_class(name) if candidates[0].e1.entity_index else name))
    warn_unlearnable("relations", skipped_relations, "their entities are further apart than reach or window allows")
    if not examples:
        raise InputError("No pair of entities is within reach and window", "Increase reach or window")
    return examples


def get_labelled_mask(documents: Sequence[Document]) -> list[bool]:
    """Return a mask of ``documents`` that is False for marked pairs without a label, and warn if there are any."""
    mask = [bool(document.relations) or not is_marked_pair(document) for document in documents]
    if not all(mask):
        message = f"Skipped {mask.count(False)} pairs without a label, first at {documents[mask.index(False)].location}"
        warnings.warn(message, InputWarning, stacklevel=1)
    return mask


def _assign_classes(document: Document, pairs: Sequence[Pair]) -> tuple[list[list[str]], list[str]]:
    """Return the classes of each of ``pairs``, and the labels of the relations that match no pair."""
    span_keys, skipped_labels = list(map(get_labelled_span, document.entities)), []
    classes: dict[tuple[object, object], set[str]]
    classes = {(span_keys[pair.e1.entity_index], span_keys[pair.e2.entity_index]): set() for pair in pairs}
    for relation, heads, tails in expand_cluster_relations(document):
        if not (keys := classes.keys() & {(span_keys[head], span_keys[tail]) for head, tail in product(heads, tails)}):
            skipped_labels.append(relation.label)
        for key in keys:
            classes[key].add(relation.label)
    return [sorted(names) or [NO_RELATION] for names in classes.values()], skipped_labels
