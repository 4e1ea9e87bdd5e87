"""Prodigy's JSON lines, as ``db-out`` exports them: spans, relations and classes, with the annotator's ``answer``."""

from hf_kg.document import Document, Entity, PartialSupervision, Relation
from hf_kg.formats.documents.doccano import parse_entity
from hf_kg.formats.io.fields import UNTYPED_LABEL, Record, get_id, get_labels, get_list, get_text, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.validation.offsets import convert_offsets


def matches_record(record: Record) -> bool:
    spans = record["spans"] if isinstance(record.get("spans"), list) else []
    has_spans = any(isinstance(span, dict) and {"start", "label"} <= span.keys() for span in spans)
    is_task = "_task_hash" in record or record.get("answer") in ("accept", "reject", "ignore")
    return "text" in record and (is_task or (has_spans and "entities" not in record))


def parse(record: Record, context: RecordContext) -> Document:
    text, view_id, label = get_text(record, "text"), record.get("_view_id"), record.get("label")
    document_id, meta = get_id(record), dict(record.get("meta") or {})
    spans, relation_items = get_list(record, "spans"), get_list(record, "relations")
    if not _is_accepted(record):
        context.report_problem("annotation not accepted", f"answer={record['answer']!r}, so the text is unannotated")
        return Document(text, id=document_id, meta=meta, partial=PartialSupervision())
    entities = [_parse_span(span) for span in spans if _is_accepted(span)]
    indices = {(entity.start, entity.end): index for index, entity in enumerate(entities)}
    relations = []
    for item in filter(_is_accepted, relation_items):
        head, tail = _parse_span(item["head_span"]), _parse_span(item["child_span"])
        for entity in (head, tail):
            # A relation may end at a token that is not among the spans.
            if indices.setdefault((entity.start, entity.end), len(entities)) == len(entities):
                entities.append(entity)
        head_index, tail_index = indices[head.start, head.end], indices[tail.start, tail.end]
        relations.append(Relation(head_index, tail_index, parse_label(item["label"])))
    classes = get_labels(record, "accept")
    # Other interfaces only display `label` as a heading.
    if label is not None and view_id in (None, "classification"):
        classes.append(parse_label(label))
    # The binary interfaces judge only the highlighted spans.
    partial = PartialSupervision() if view_id in ("ner", "spans") else None
    entities = convert_offsets(text, entities, context)
    return Document(text, entities, relations, document_id, classes, meta=meta, partial=partial)


def _is_accepted(item: Record) -> bool:
    return item.get("answer") in (None, "accept")


def _parse_span(span: Record) -> Entity:
    return parse_entity(span["start"], span["end"], span.get("label") or UNTYPED_LABEL, span.get("text") or "")
