"""doccano's JSON lines, as all of its versions and project types export them.

The text is under ``text`` or ``data``. Spans are ``[start, end, label]`` or objects with ``start_offset``, under
``label``, ``labels``, ``entities`` or ``annotations``; a string in those lists is a class of the whole text. As in
PaddleNLP's annotation guide, a span labelled ``TYPE##CLASS`` has that type and that class. A label that ends in
``PREDICTED_SUFFIX`` is a pre-annotation that nobody has confirmed, and is not read as an annotation.

doccano's editor counts UTF-16 code units. Written records use the same unit and declare it in ``offset_unit``, which
doccano preserves as metadata.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from hf_kg.document import Document, Entity, PartialSupervision, Relation
from hf_kg.errors import InputError
from hf_kg.formats.io.fields import TEXT_KEYS, Record, get_field, get_id, get_list, get_text, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.problems import ProblemHandler
from hf_kg.formats.validation.offsets import convert_offsets, make_utf16_converter, normalize_unit
from hf_kg.formats.validation.unread import contains_spans, describe_format

SEPARATOR = "##"
PREDICTED_SUFFIX = " (predicted)"
LABEL_KEYS = ("entities", "label", "labels", "annotations", "cats")
_RESERVED_KEYS = {"id", "_id", "relations", "meta", "annotation_approver", "Comments", "offset_unit", *LABEL_KEYS}
_CLASS_KEYS = {"id", "label", "user", "prob", "score", "document", "created_at", "updated_at"}


def matches_record(record: Record) -> bool:
    return any(key in record for key in LABEL_KEYS) and any(key in record for key in TEXT_KEYS)


def parse(record: Record, context: RecordContext) -> Document:
    text = get_text(record, *TEXT_KEYS)
    fields = {key: record.get(key) for key in (*LABEL_KEYS, "relations")}
    if isinstance(nested_fields := fields["label"], dict) and nested_fields.keys() <= {"entities", "relations"}:
        fields |= {"label": None} | nested_fields
    if unit := record.get("offset_unit"):
        context = replace(context, unit=normalize_unit(unit))
    items = [item for key in LABEL_KEYS for item in ensure_list(fields[key])]
    if len(users := {item["user"] for item in items if isinstance(item, dict) and "user" in item}) > 1:
        context.report_problem("several annotators", f"{len(users)} annotators labelled this text; all labels are read")
    entities: list[Entity] = []
    classes, index_by_id = [], {}
    for item in items:
        if isinstance(item, list) or (isinstance(item, dict) and item.keys() & {"start_offset", "start"}):
            if isinstance(item, dict):
                index_by_id[str(item.get("id", len(entities)))] = len(entities)
            entities.append(parse_span(item))
        else:
            classes.append(_parse_class(item, record))
    if contains_spans(classes) or any(isinstance(item, str) for item in ensure_list(fields["entities"])):
        message = f"the labels {classes!r:.60} are tags, serialized spans or names without offsets, not classes"
        raise InputError(message, "A span is [start, end, label]. Pass --format jsonl to read only the text.")
    relations = []
    for item in get_list(fields, "relations"):
        head, tail, label = str(item["from_id"]), str(item["to_id"]), parse_label(get_field(item, "type", "label"))
        if head in index_by_id and tail in index_by_id:
            relations.append(Relation(index_by_id[head], index_by_id[tail], label))
        else:
            context.report_problem("dangling relation", f"{label} from id {head} to id {tail} lacks an entity: dropped")
    entities, classes = convert_offsets(text, entities, context), list(dict.fromkeys(classes))
    document = Document(text, entities, relations, get_id(record), classes, meta=get_metadata(record, context))
    return _remove_pre_annotations(document, context)


def _remove_pre_annotations(document: Document, context: RecordContext) -> Document:
    """Return ``document`` without unconfirmed predictions, and as partial if it had any.

    A confirmed relation confirms both of its entities.
    """
    relations = [relation for relation in document.relations if not relation.label.endswith(PREDICTED_SUFFIX)]
    for index in {index for relation in relations for index in (relation.head, relation.tail)}:
        document.entities[index].label = document.entities[index].label.removesuffix(PREDICTED_SUFFIX)
    entities = [None if entity.label.endswith(PREDICTED_SUFFIX) else entity for entity in document.entities]
    if not (count := entities.count(None) + len(document.relations) - len(relations)):
        return document
    message = f"{count} labels end in {PREDICTED_SUFFIX!r}: read as unknown. Relabel or delete them in doccano"
    context.report_problem("unconfirmed prediction", message)
    return replace(document, relations=relations, partial=PartialSupervision()).replace_entities(entities)


def get_metadata(record: Record, context: RecordContext) -> Record:
    """Return the fields that doccano passes through, from the top level and from ``meta``."""
    excluded_keys = _RESERVED_KEYS | {next(key for key in TEXT_KEYS if record.get(key) is not None)}
    if context.keeps_all_columns:
        excluded_keys -= {key for key in (*LABEL_KEYS, "meta") if not isinstance(record.get(key), list | dict)}
    nested_fields = record["meta"] if isinstance(record.get("meta"), dict) else {}
    return {key: value for key, value in record.items() if key not in excluded_keys} | nested_fields


def ensure_list(value: Any) -> list[Any]:
    """Return a list unchanged, a null or empty value as an empty list, and any other value as a one-item list."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def parse_span(item: list[Any] | Record) -> Entity:
    """Parse ``[start, end, label]``, or an object with offsets and a label."""
    if isinstance(item, dict):
        start, end = get_field(item, "start_offset", "start"), get_field(item, "end_offset", "end")
        # Label Studio's JSON-MIN has the same structure, with the label in a list.
        (label,) = ensure_list(get_field(item, "label", "type", "labels"))
        return parse_entity(start, end, label, item.get("text") or "")
    if len(item) not in (3, 4):
        raise InputError(f"{item!r:.60} is not a span", "A span is [start, end, label].")
    # One version of doccano puts the span's id first.
    return parse_entity(item[-3], item[-2], item[-1], "")


def parse_entity(start: Any, end: Any, label: Any, text: Any) -> Entity:
    """Return an entity from the raw values of an annotation tool. ``label`` may be ``TYPE##CLASS``."""
    entity_type, *classes = parse_label(label).split(SEPARATOR)
    if not (entity_type and all(classes)):
        entity_type, classes = parse_label(label), []
    return Entity(parse_integer(start), parse_integer(end), entity_type, str(text), classes=classes)


def _parse_class(item: Any, record: Record) -> str:
    if isinstance(item, dict) and "label" in item and item.keys() - _CLASS_KEYS:
        message = f"{item!r:.60} is an annotation without offsets, in {describe_format(record)}"
        raise InputError(message, "Add start and end to each span, or pass --format jsonl to read only the text.")
    label = parse_label(item.get("label", item) if isinstance(item, dict) else item)
    if label in ("entities", "relations"):
        message = f"the label {label!r} is the name of a field, so this is not a span list"
        raise InputError(message, "Export the project again. A span is [start, end, label].")
    return label


def write(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    # doccano's relation import has no encoding option, and its detector misreads UTF-8, so the output is ASCII.
    return (json.dumps(_build_record(document, index)) + "\n" for index, document in enumerate(documents))


def _build_record(document: Document, default_id: int) -> Record:
    """Return one line of the JSONL that a project with relations imports and exports.

    Every line has every key, and no NaN: doccano fills a missing key with NaN, which aborts the whole import.
    """
    to_utf16 = make_utf16_converter(document.text)
    entities = [
        {
            "id": index,
            "label": SEPARATOR.join([entity.label, *entity.classes]),
            "start_offset": to_utf16(entity.start),
            "end_offset": to_utf16(entity.end),
        }
        for index, entity in enumerate(document.entities)
    ]
    relations = [
        {"id": index, "from_id": relation.head, "to_id": relation.tail, "type": relation.label}
        for index, relation in enumerate(document.relations)
    ]
    return {
        "id": default_id if document.id is None else document.id,
        "text": document.text,
        "entities": entities,
        "relations": relations,
        "label": document.classes,
        "meta": json.loads(json.dumps(document.meta, default=str), parse_constant=lambda constant: None),
        "offset_unit": "utf16",
    }
