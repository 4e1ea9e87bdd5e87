"""Label Studio's JSON export: tasks with spans, relations, and choices for the text or for a span."""

import re
from collections.abc import Iterable, Iterator

from hf_kg.document import Document, Entity, PartialSupervision, Relation
from hf_kg.errors import InputError
from hf_kg.formats.documents.doccano import SEPARATOR, parse_entity
from hf_kg.formats.io.fields import TEXT_KEYS, Record, get_id, get_labels, get_list, get_text
from hf_kg.formats.io.records import serialize_json_array
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.problems import ProblemHandler
from hf_kg.formats.validation.offsets import convert_offsets
from hf_kg.formats.validation.spans import is_unjudged

_URL = re.compile(r"(?:/data/(?:upload|local-files)/|/storage-data/|(?:https?|s3|gs|azure-blob)://)\S+")


def matches_record(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def parse(record: Record, context: RecordContext) -> Document:
    task_data, annotation = record["data"], _select_annotation(record, context)
    results = get_list(annotation or {}, "result")
    values = [result.get("value") or {} for result in results]
    text_key = find_text_key(task_data, values, [result.get("to_name") for result in results])
    check_inline_text(text := get_text(task_data, text_key), values)
    entities: list[Entity] = []
    regions: dict[str | None, list[int]] = {}
    for result, value in zip(results, values, strict=True):
        for entity in parse_region(value, text):
            regions.setdefault(result.get("id"), []).append(len(entities))
            entities.append(entity)
    classes, relations = [], []
    for result, value in zip(results, values, strict=True):
        choices = get_labels(value, "choices")
        if "from_id" in result:
            relations += _parse_relations(result, regions, context)
        elif choices and "start" not in value:
            classes += choices
        elif result.get("id") in regions and (choices or "labels" in value):
            for index in regions[result.get("id")]:
                entities[index].classes += choices
        else:
            context.report_problem("annotation not read", f"results of type {result.get('type')} are not supported")
    entities = convert_offsets(text, entities, context)
    meta = {key: value for key, value in task_data.items() if key != text_key}
    partial = PartialSupervision() if annotation is None else None
    return Document(text, entities, relations, get_id(record), classes, meta=meta, partial=partial)


def parse_region(value: Record, text: str) -> list[Entity]:
    """Return one entity for each label of a result's ``value``."""
    labels = get_list(value, "labels") if "start" in value else []
    return [parse_entity(value["start"], value["end"], label, _get_stated_text(value, text)) for label in labels]


def check_inline_text(text: str, values: list[Record]) -> None:
    """Raise if the task contains only the URL of its text, as with ``valueType="url"``."""
    if _URL.fullmatch(text) and not _contains_regions(text, values):
        message = f"the Label Studio task contains the URL {text!r:.80} instead of its text"
        raise InputError(message, "Replace the URL with the content of that file.")


def _contains_regions(text: str, values: list[Record]) -> bool:
    regions = [value for value in values if "start" in value and isinstance(value.get("text"), str)]
    return bool(regions) and all(_get_stated_text(region, text) in text for region in regions)


def _get_stated_text(value: Record, text: str) -> str:
    """Return a region's text. Label Studio escapes a newline in it as a backslash and an n."""
    stated_text = value.get("text") or ""
    return stated_text if stated_text in text else stated_text.replace("\\n", "\n")


def _select_annotation(record: Record, context: RecordContext) -> Record | None:
    """Return the ground truth annotation, or else the last submitted; None if the task is skipped or unannotated."""
    annotations = get_list(record, "annotations", "completions")
    submitted = [item for item in annotations if not (item.get("was_cancelled") or item.get("skipped"))]
    unsubmitted_keys = [key for key in ("predictions", "drafts") if record.get(key)]
    if len(submitted) > 1:
        message = f"of {len(submitted)} annotations, the ground truth or else the last is read"
        context.report_problem("several annotators", message)
    if not submitted and unsubmitted_keys:
        context.report_problem("annotation not read", f"the task has only {' and '.join(unsubmitted_keys)}")
    return next((item for item in submitted if item.get("ground_truth")), submitted[-1]) if submitted else None


def find_text_key(task_data: Record, values: list[Record], tag_names: Iterable[str | None] = ()) -> str:
    """Return the key in ``task_data`` of the annotated text. ``tag_names`` (``to_name``) may differ from the key."""
    keys = [key for key, value in task_data.items() if isinstance(value, str)]
    keys = [key for key in keys if _contains_regions(task_data[key], values)] or keys
    if preferred_keys := [key for key in (*tag_names, *TEXT_KEYS) if key is not None and key in keys]:
        return preferred_keys[0]
    # Titles, ids and choices are much shorter than the text.
    lengths = {key: 0 if _URL.fullmatch(task_data[key]) else len(task_data[key]) for key in keys}
    candidates = [key for key, length in lengths.items() if 2 * length >= max(lengths.values())]
    if len(candidates) != 1:
        raise InputError(f"the task's data {task_data!r:.60} has no 'text'", "Rename the annotated field.")
    return candidates[0]


def _parse_relations(result: Record, regions: dict[str | None, list[int]], context: RecordContext) -> list[Relation]:
    labels, head_id, tail_id = get_labels(result, "labels") or ["related"], result["from_id"], result["to_id"]
    if head_id not in regions or tail_id not in regions:
        context.report_problem("dangling relation", f"{labels[0]} from {head_id} to {tail_id} lacks a span: dropped")
        return []
    pair = regions[head_id][0], regions[tail_id][0]
    pairs = {"left": [pair[::-1]], "bi": [pair, pair[::-1]]}.get(result.get("direction", ""), [pair])
    return [Relation(head, tail, label) for label in labels for head, tail in pairs]


def write(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    return serialize_json_array(_build_tasks(documents))


def _build_tasks(documents: Iterable[Document]) -> Iterator[Record]:
    """Yield tasks, with scored results under ``predictions`` and other results under ``annotations``.

    An unannotated document uses the field of the previous annotated document, or else that of the next one.
    If no document is annotated, the tasks have neither field.
    """
    pending_documents: list[Document] = []
    results_key = None
    for document in documents:
        pending_documents.append(document)
        if document.is_annotated:
            results_key = "predictions" if _has_scores(document) else "annotations"
        if results_key:
            yield from (_build_task(item, results_key) for item in pending_documents)
            pending_documents.clear()
    yield from (_build_task(item, None) for item in pending_documents)


def _has_scores(document: Document) -> bool:
    scores = [entity.score for entity in document.entities] + [relation.score for relation in document.relations]
    return bool(document.class_scores) or any(score is not None for score in scores)


def _build_task(document: Document, results_key: str | None) -> Record:
    task = {"id": document.id, "data": document.meta | {"text": document.text}}
    if results_key is None or is_unjudged(document):
        return task
    model_version = {"model_version": "hf_kg"} if results_key == "predictions" else {}
    return task | {results_key: [model_version | {"result": list(_build_results(document))}]}


def _build_results(document: Document) -> Iterator[Record]:
    for index, entity in enumerate(document.entities):
        label = SEPARATOR.join([entity.label, *entity.classes])
        value = {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [label]}
        yield {"id": f"e{index}", "type": "labels", "from_name": "label", "to_name": "text", "value": value}
    for relation in document.relations:
        region_ids = {"from_id": f"e{relation.head}", "to_id": f"e{relation.tail}"}
        yield {"type": "relation", **region_ids, "direction": "right", "labels": [relation.label]}
    if document.classes:
        yield {"type": "choices", "from_name": "class", "to_name": "text", "value": {"choices": document.classes}}
