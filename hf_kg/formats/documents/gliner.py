"""GLiNER's training JSON: tokens, entities by token indices with an inclusive end, and relations by entity index."""

from hf_kg.document import Document, Relation
from hf_kg.formats.io.fields import Record, get_id, get_list, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.io.tokens import build_token_entity, join_tokens, parse_tokens


def matches_record(record: Record) -> bool:
    return "tokenized_text" in record and "ner" in record


def parse(record: Record, context: RecordContext) -> Document:
    text, offsets = join_tokens(parse_tokens(record["tokenized_text"]))
    entities = [
        build_token_entity(offsets, parse_integer(start), parse_integer(end) + 1, parse_label(label))
        for start, end, label, *_ in get_list(record, "ner")
    ]
    relations = [
        Relation(parse_integer(head), parse_integer(tail), parse_label(label))
        for head, tail, label in get_list(record, "relations")
    ]
    return Document(text, entities, relations, get_id(record), tokens=offsets)
