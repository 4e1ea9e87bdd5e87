"""The ``documents`` format: JSON lines of ``Document.to_dict``.

Files may be written by hand or by other tools, so unlike ``Document.from_dict``, this reader validates every field,
and converts offsets before ``Document`` fills in the missing entity texts.
"""

import math
from typing import Any, Literal

from hf_kg.document import FORMAT_VERSION, Document, Entity, PartialSupervision, Relation
from hf_kg.errors import InputError
from hf_kg.formats.io import fields
from hf_kg.formats.io.fields import Record, get_labels, get_list, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.problems import ProblemHandler
from hf_kg.formats.validation.offsets import convert_offsets

_DEFINED_KEYS = {*Document.__dataclass_fields__, "format_version"} - {"source", "line"}


def matches_record(record: Record) -> bool:
    entities, relations = record.get("entities") or [], record.get("relations") or []
    has_native_keys = "text" in record and _all_have_key(entities, "start") and _all_have_key(relations, "head")
    return "format_version" in record or (has_native_keys and bool(entities or record.get("classes")))


def _all_have_key(items: Any, key: str) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) and key in item for item in items)


def parse(record: Record, context: RecordContext) -> Document:
    if parse_integer(record.get("format_version") or FORMAT_VERSION) > FORMAT_VERSION:
        message = f"has format version {record['format_version']}, and this hf_kg reads up to {FORMAT_VERSION}"
        raise InputError(message, "Upgrade hf_kg.")
    text = fields.get_text(record, "text")
    document = Document(
        text,
        convert_offsets(text, [_parse_entity(entity) for entity in get_list(record, "entities")], context),
        [_parse_relation(relation) for relation in get_list(record, "relations")],
        fields.get_id(record),
        tokens=[(parse_integer(start), parse_integer(end)) for start, end in get_list(record, "tokens")],
        partial=None if record.get("partial") in (None, False) else _parse_partial(record["partial"]),
        **_parse_common_fields(record),
    )
    if context.keeps_all_columns:
        document.meta = {key: value for key, value in record.items() if key not in _DEFINED_KEYS} | document.meta
    return document


def _parse_partial(value: Any) -> PartialSupervision:
    record = {} if value is True else value
    labels = (get_labels(record, key) for key in ("complete_entities", "complete_relations"))
    return PartialSupervision([_parse_relation(relation) for relation in get_list(record, "negatives")], *labels)


def _parse_entity(record: Record) -> Entity:
    start, end = parse_integer(record["start"]), parse_integer(record["end"])
    label, text = parse_label(fields.get_field(record, "label", "type")), str(record.get("text") or "")
    cluster = record.get("cluster")
    cluster = cluster if cluster is None or isinstance(cluster, int) else parse_label(cluster)
    return Entity(start, end, label, text, _get_score(record), cluster=cluster, **_parse_common_fields(record))


def _parse_relation(record: Record) -> Relation:
    head, tail = parse_integer(record["head"]), parse_integer(record["tail"])
    between: Literal["clusters", "mentions"] = "clusters" if record.get("between") == "clusters" else "mentions"
    return Relation(head, tail, parse_label(fields.get_field(record, "label", "type")), _get_score(record), between)


def _parse_common_fields(record: Record) -> dict[str, Any]:
    """Return the fields that documents and entities both have."""
    scores = {label: _parse_score(score) for label, score in (record.get("class_scores") or {}).items()}
    return {"classes": get_labels(record, "classes"), "class_scores": scores, "meta": dict(record.get("meta") or {})}


def _get_score(record: Record) -> float | None:
    return None if record.get("score") is None else _parse_score(record["score"])


def _parse_score(value: Any) -> float:
    if not math.isfinite(score := float(value)):
        raise InputError(f"score={value!r} is not a finite number", "Use a probability, or remove the score.")
    return score


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    return document.to_dict()
