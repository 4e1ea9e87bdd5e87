"""Repair of invalid spans and dangling relations. ``inspect`` reports them, and training and writing drop them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from hf_kg.document import Document, Entity, PartialSupervision
from hf_kg.errors import Location
from hf_kg.formats.io.tokens import find_occurrences
from hf_kg.formats.problems import Problem, ProblemHandler, collect_warnings
from hf_kg.formats.validation.offsets import LIKELY_UNIT_KEY

ANNOTATION_LOCATION_KEY = "annotation_location"
"""The key in ``Entity.meta`` for the ``path`` and ``line`` of an invalid span that is stored in a separate file."""
# The maximum distance in characters from Entity.start to an accepted occurrence, if Entity.text has several.
_MAX_SHIFT = 3


def sound(documents: Iterable[Document]) -> list[Document]:
    """Remove invalid spans, dangling relations and unjudged documents, with one ``InputWarning`` per kind.

    A span whose ``Entity.text`` has one unambiguous occurrence at another offset is moved to that offset.

    Args:
        documents: The documents to validate. They are not modified.

    Returns:
        Copies of the documents in which ``text[start:end]`` is each entity's text.
    """
    with collect_warnings() as on_problem:
        repaired = [repair_spans(document, on_problem) for document in drop_unjudged(documents, on_problem)]
    # A relation classification example needs both of its entities.
    return [document for document in repaired if len(document.entities) == 2 or not document.meta.get("pair")]


def is_unjudged(document: Document) -> bool:
    """Return whether ``document`` has no submitted annotation, as for a skipped annotation task."""
    return not document.is_annotated and document.partial == PartialSupervision()


def is_labelled(document: Document) -> bool:
    """Return whether ``document`` has annotations or, if it is an entity pair, a relation."""
    return bool(document.relations) if document.meta.get("pair") else document.is_annotated


def drop_unjudged(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[Document]:
    """Report and skip unjudged documents, which would be false negative examples in training data."""
    for document in documents:
        if is_unjudged(document):
            on_problem(Problem("unjudged document", document.location, "dropped: no annotation was submitted"))
        else:
            yield document


def repair_spans(document: Document, on_problem: ProblemHandler) -> Document:
    """Return a copy of ``document`` in which each invalid span is moved or dropped."""
    entities = [_repair_span(entity, document, on_problem) for entity in document.entities]
    return filter_entities(document, entities, on_problem)


def filter_entities(document: Document, entities: Sequence[Entity | None], on_problem: ProblemHandler) -> Document:
    """Return ``document.replace_entities(entities)``, and report each relation that it drops."""
    kept_indices = {index for index, entity in enumerate(entities) if entity}
    for relation in document.relations + (document.partial.negatives if document.partial else []):
        if not {relation.head, relation.tail} <= kept_indices:
            is_in_range = all(0 <= index < len(entities) for index in (relation.head, relation.tail))
            kind = "relation of a bad span" if is_in_range else "dangling relation"
            message = f"{relation.label} from entity {relation.head} to {relation.tail} lacks an entity: dropped"
            on_problem(Problem(kind, document.location, message))
    return document.replace_entities(entities)


def _repair_span(entity: Entity, document: Document, on_problem: ProblemHandler) -> Entity | None:
    actual_text = document.text[entity.start : entity.end]
    is_in_range = 0 <= entity.start <= entity.end <= len(document.text)
    unit = entity.meta.get(LIKELY_UNIT_KEY)
    if not unit and is_in_range and actual_text.strip() and entity.text == actual_text:
        return entity
    moved = _move_to_stated_text(entity, document.text) if not unit and entity.text != actual_text else None
    if unit:
        kind, reason = "drifted span", f"is {actual_text!r:.40}, and needs --unit {unit}"
    elif not is_in_range:
        kind, reason = "span outside the text", f"is outside the text of {len(document.text)} characters"
    elif entity.text != actual_text:
        kind, reason = "span unlike its stated text", f"is {actual_text!r:.40}, not the stated {entity.text!r:.40}"
    else:
        kind, reason = "empty span", "contains no text"
    action = f"moved to [{moved.start},{moved.end})" if moved else "dropped"
    location = document.location
    match entity.meta.get(ANNOTATION_LOCATION_KEY):
        case {"path": str(path), "line": int(line)}:
            location = Location(path, line)
    on_problem(Problem(kind, location, f"{entity.label} [{entity.start},{entity.end}) {reason}: {action}"))
    return moved


def _move_to_stated_text(entity: Entity, text: str) -> Entity | None:
    starts = find_occurrences(entity.text, text)
    if len(starts) > 1:
        starts = [start for start in starts if abs(start - entity.start) <= _MAX_SHIFT]
    return replace(entity, start=starts[0], end=starts[0] + len(entity.text)) if len(starts) == 1 else None
