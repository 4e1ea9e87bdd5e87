"""DuEE events. A trigger is an entity labelled with the event type, and each role is a relation to an argument.

A trigger has ``meta["event"]``. If a record lists several events of one type, ``meta["event_index"]`` numbers them.
"""

from collections import Counter
from typing import Any

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.io.fields import Record, get_id, get_list, get_text, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.io.tokens import find_occurrences
from hf_kg.formats.problems import Problem, ProblemHandler
from hf_kg.formats.validation.offsets import convert_offsets


def matches_record(record: Record) -> bool:
    return "event_list" in record


def parse(record: Record, context: RecordContext) -> Document:
    text, events = get_text(record, "text"), get_list(record, "event_list")
    entities: list[Entity] = []
    relations = []
    type_counts = Counter(parse_label(event["event_type"]) for event in events)
    for event_index, event in enumerate(events):
        trigger_index = len(entities)
        entities.append(trigger := _parse_entity(text, event, "trigger", event["event_type"], context))
        trigger.meta["event"] = True
        if type_counts[trigger.label] > 1:
            trigger.meta["event_index"] = event_index
        for argument in get_list(event, "arguments"):
            relations.append(Relation(trigger_index, len(entities), parse_label(argument["role"])))
            entities.append(_parse_entity(text, argument, "argument", argument["role"], context))
    return Document(text, convert_offsets(text, entities, context), relations, get_id(record))


def _parse_entity(text: str, item: Record, key: str, label: Any, context: RecordContext) -> Entity:
    name, start = str(item[key]), item.get(f"{key}_start_index")
    if start is None:
        start, *other_starts = find_occurrences(name, text) or [0]
        if other_starts:
            context.report_problem("name with several places", f"{name!r} has no offset; its first occurrence is used")
    meta = {"aliases": item["alias"]} if item.get("alias") else {}
    return Entity(parse_integer(start), parse_integer(start) + len(name), parse_label(label), name, meta=meta)


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    arguments: dict[int, list[Record]] = {}
    for relation in document.relations:
        tail = document.entities[relation.tail]
        argument = {"role": relation.label, "argument": tail.text, "argument_start_index": tail.start}
        arguments.setdefault(relation.head, []).append(argument | {"alias": tail.meta.get("aliases", [])})
        if tail.label != relation.label:
            on_problem(Problem("label not written", document.location, f"the argument {tail.text!r} has only a role"))
    tails = {relation.tail for relation in document.relations}
    events = []
    for index, entity in enumerate(document.entities):
        if index in arguments or index not in tails:
            event = {"event_type": entity.label, "trigger": entity.text, "trigger_start_index": entity.start}
            events.append(event | {"arguments": arguments.get(index, [])})
    return {"id": document.id, "text": document.text, "event_list": events}
