"""Label Studio's JSON-MIN export: one flat record for each annotation, without relations.

The order of the fields is: the task's data, ``id``, one field for each control, and the annotation's metadata.
The labelling configuration determines the names of the data fields and of the controls.
"""

from typing import Any

from hf_kg.document import Document, PartialSupervision
from hf_kg.formats.documents.label_studio import check_inline_text, find_text_key, parse_region
from hf_kg.formats.io.fields import Record, get_id, get_text, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.validation.offsets import convert_offsets

MAX_CHOICE_LENGTH = 60
_METADATA_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_CHOICE_KEYS = ("label", "labels", "choice", "choices", "class", "sentiment")


def matches_record(record: Record) -> bool:
    return {"annotation_id", "annotator"} <= record.keys() or any(map(_is_region_list, record.values()))


def _is_region_list(value: Any) -> bool:
    items = value if isinstance(value, list) else []
    return any(isinstance(item, dict) and {"start", "labels"} <= item.keys() for item in items)


def parse(record: Record, context: RecordContext) -> Document:
    # Annotation values are accessed through `record`, not `fields`, so that TrackedRecord marks their keys as read.
    fields = {key: value for key, value in record.items() if key not in _METADATA_KEYS}
    region_keys = [key for key, value in fields.items() if _is_region_list(value)]
    regions = [region for key in region_keys for region in record[key]]
    text_key = find_text_key(fields, regions)
    check_inline_text(text := get_text(record, text_key), regions)
    entities = convert_offsets(text, [entity for region in regions for entity in parse_region(region, text)], context)
    keys = list(record)
    # If the task data has an `id` too, that key keeps its position, and the order does not identify the controls.
    is_ordered = "id" in keys and keys.index(text_key) < keys.index("id")
    control_keys = keys[keys.index("id") :] if is_ordered else _CHOICE_KEYS
    classes: list[str] = []
    meta = {}
    for key in (key for key in fields if key not in (text_key, *region_keys)):
        if isinstance(value := fields[key], dict) and value.keys() == {"choices"}:
            classes += map(parse_label, record[key]["choices"])
        elif key in control_keys and isinstance(value, str) and 0 < len(value) <= MAX_CHOICE_LENGTH:
            classes.append(parse_label(record[key]))
        else:
            meta[key] = value
            if key in control_keys and value:
                context.report_problem("annotation not read", f"the control {key!r} has neither spans nor choices")
    is_submitted = record.get("annotation_id") not in (None, "")
    if is_submitted and meta and not (is_ordered or entities or classes):
        context.report_problem("annotation not read", f"any of {list(meta)} may be a choice; use the JSON export")
    partial = None if is_submitted or entities or classes else PartialSupervision()
    return Document(text, entities, id=get_id(record), classes=classes, meta=meta, partial=partial)
