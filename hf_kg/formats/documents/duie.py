"""DuIE and CMeIE: a text with a ``spo_list`` of triples that have names but no offsets.

Every occurrence of a name is an entity, the occurrences of one name and type form a cluster, and each triple is a
relation between clusters. A triple with ``h`` and ``t`` offsets, as in OpenNRE, relates those two mentions.
"""

from collections.abc import Iterator
from typing import Any

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.io.fields import UNTYPED_LABEL, Record, get_id, get_list, get_text, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.io.tokens import find_occurrences
from hf_kg.formats.problems import Problem, ProblemHandler
from hf_kg.formats.validation.offsets import convert_offsets

_TypedName = tuple[str, str]
"""A name and its entity type."""


def matches_record(record: Record) -> bool:
    return "spo_list" in record or "triple_list" in record


def parse(record: Record, context: RecordContext) -> Document:
    text, items = get_text(record, "text"), get_list(record, "spo_list", "triple_list")
    parse_triples = _parse_with_offsets if items and "h" in items[0] else _parse_with_names
    return Document(text, *parse_triples(text, items, context), id=get_id(record))


def _parse_with_names(text: str, items: list[Any], context: RecordContext) -> tuple[list[Entity], list[Relation]]:
    entities: list[Entity] = []
    first_mentions: dict[_TypedName, int | None] = {}
    relations = []
    for subject, predicate, value in (triple for item in items for triple in _iter_triples(item)):
        for name, label in (subject, value):
            if (name, label) not in first_mentions:
                starts, cluster = find_occurrences(name, text), len(first_mentions)
                first_mentions[name, label] = len(entities) if starts else None
                entities += [Entity(start, start + len(name), label, cluster=cluster) for start in starts]
        head, tail = first_mentions[subject], first_mentions[value]
        if head is None or tail is None:
            name = subject[0] if head is None else value[0]
            context.report_problem("name not in the text", f"{name!r} is not found, so {predicate} is dropped")
        else:
            relations.append(Relation(head, tail, predicate, between="clusters"))
    return entities, relations


def _iter_triples(item: Record | list[str]) -> Iterator[tuple[_TypedName, str, _TypedName]]:
    """Yield one triple per object slot. In DuIE 2.0, slots other than ``@value`` become ``PREDICATE_SLOT``."""
    if isinstance(item, list):
        item = dict(zip(("subject", "predicate", "object"), item, strict=True))
    subject, predicate = _parse_name(item["subject"], item.get("subject_type")), parse_label(item["predicate"])
    types = _get_slots(item.get("object_type"))
    for slot, value in _get_slots(item["object"]).items():
        yield subject, predicate if slot == "@value" else f"{predicate}_{slot}", _parse_name(value, types.get(slot))


def _get_slots(value: Any) -> Record:
    return value if isinstance(value, dict) else {"@value": value}


def _parse_name(name: Any, label: Any) -> _TypedName:
    return str(name).strip(), parse_label(label or UNTYPED_LABEL)


def _parse_with_offsets(text: str, items: list[Any], context: RecordContext) -> tuple[list[Entity], list[Relation]]:
    indices: dict[tuple[int, int, str, str], int] = {}

    def add_entity(mention: Record) -> int:
        start, end = map(parse_integer, mention["pos"])
        label = parse_label(mention.get("type") or UNTYPED_LABEL)
        return indices.setdefault((start, end, label, mention.get("name") or ""), len(indices))

    relations = [Relation(add_entity(row["h"]), add_entity(row["t"]), parse_label(row["relation"])) for row in items]
    return convert_offsets(text, [Entity(*fields) for fields in indices], context), relations


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    triples, written_names = [], set()
    for relation in document.relations:
        head, tail = document.entities[relation.head], document.entities[relation.tail]
        written_names |= {(head.text, head.label), (tail.text, tail.label)}
        triple = {"subject": head.text, "subject_type": head.label, "predicate": relation.label}
        triples.append(triple | {"object": tail.text, "object_type": tail.label})
    for entity in document.entities:
        if (entity.text, entity.label) not in written_names:
            on_problem(Problem("entity not written", document.location, f"{entity.text!r} is in no relation"))
    return {"id": document.id, "text": document.text, "spo_list": triples}
