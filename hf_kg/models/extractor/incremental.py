"""Incremental training: updating an extractor with a few annotations, without changing its other predictions.

This is Learning without Forgetting (Li and Hoiem 2016, arXiv:1606.09282). Every unknown target is trained towards the
probability of the initial model. Unlike hard pseudo-labels, this preserves the scores, and therefore the calibration.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from hf_kg.document import PREDICTED_META_KEY, UNKNOWN_TYPE, Document, Entity
from hf_kg.errors import InputError
from hf_kg.models.extractor.configuration import ExtractorConfig
from hf_kg.models.extractor.schema_inference import expand_signatures, get_overlap_type, infer_schema
from hf_kg.schema import Labels
from hf_kg.training.options import validate_option
from hf_kg.training.recipe import Recipe

# The epoch count is fixed, so that the number of steps is proportional to the amount of data.
RECIPE_DEFAULTS = {"epochs": 8, "head_learning_rate": 3e-4}
_FITTED_FIELDS = ("calibration", "curves", "thresholds", "label_precisions", "label_thresholds")


def is_incremental_run(recipe: Recipe, documents: Sequence[Document]) -> bool:
    """Return the option ``incremental``, which defaults to true if ``init`` is set and no span is a negative."""
    default = bool(recipe.init) and not has_negative_spans(documents)
    is_incremental = validate_option("incremental", recipe.options.get("incremental", default), default)
    if is_incremental and not recipe.init:
        raise InputError("incremental updates the init model, but init is not set", "Pass --init MODEL")
    return is_incremental


def has_negative_spans(documents: Sequence[Document]) -> bool:
    """Return whether some document lists every occurrence of an entity label."""
    return any(not document.partial or document.partial.complete_entities for document in documents)


def extend_schema(base: ExtractorConfig, documents: Sequence[Document]) -> dict[str, Any]:
    """Return the schema and thresholds of ``base``, plus the labels and signatures that ``documents`` annotate."""
    inferred = infer_schema([remove_predictions(document) for document in documents])
    fields = {name: deepcopy(getattr(base, name)) for name in (*inferred, *_FITTED_FIELDS)}
    for name in ("entity_labels", "event_labels", "relation_labels", "text_classes"):
        fields[name] += [label for label in inferred[name] if label not in fields[name] and label != UNKNOWN_TYPE]
    for label, names in inferred["span_classes"].items():
        fields["span_classes"][label] = sorted({*names, *fields["span_classes"].get(label, ())})
    signatures = {(head, label, tail) for head, label, tail in fields["signatures"] + inferred["signatures"]}
    return fields | {"signatures": expand_signatures(signatures, fields["entity_labels"])}


def remove_predictions(document: Document) -> Document:
    """Return ``document`` without the entities that have ``PREDICTED_META_KEY``."""
    return document.replace_entities(
        [None if item.meta.get(PREDICTED_META_KEY) else item for item in document.entities]
    )


def add_predicted_entities(pipeline: Any, documents: Sequence[Document], supervised: Labels) -> list[Document]:
    """Return normalized copies of ``documents`` with the entities of ``pipeline`` that they leave unknown.

    Only pairs of listed entities are scored in training, so these make the unjudged relations part of the loss.
    """
    results = []
    for document, predicted in zip(documents, pipeline.annotate(documents, exact=True), strict=True):
        complete_labels = document.partial.complete_entities if document.partial else supervised.entities
        spans = [(entity.start, entity.end) for entity in document.entities]
        added = [
            Entity(entity.start, entity.end, entity.label, meta={PREDICTED_META_KEY: True})
            for entity in predicted.entities
            if entity.label not in complete_labels
            and not any(get_overlap_type((entity.start, entity.end), span) for span in spans)
        ]
        extended = replace(document, entities=document.entities + added)
        results.append(pipeline.model.config.normalize_document(extended).document)
    return results
