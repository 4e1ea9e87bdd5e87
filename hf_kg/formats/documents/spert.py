"""SpERT's JSON: tokens, entities by token indices with an exclusive end, and relations by entity index."""

from hf_kg.document import Document, Relation
from hf_kg.formats.io.fields import Record, get_field, get_id, get_list, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.io.tokens import build_token_entity, join_tokens, parse_tokens, tokenize_document
from hf_kg.formats.problems import ProblemHandler


def matches_record(record: Record) -> bool:
    return "tokens" in record and "text" not in record


def parse(record: Record, context: RecordContext) -> Document:
    text, offsets = join_tokens(parse_tokens(record["tokens"]))
    spans = [_parse_item(item, "start", "end") for item in get_list(record, "entities")]
    entities = [build_token_entity(offsets, *span) for span in spans]
    relations = [Relation(*_parse_item(item, "head", "tail")) for item in get_list(record, "relations")]
    return Document(text, entities, relations, get_id(record), tokens=offsets)


def _parse_item(item: Record, first_key: str, second_key: str) -> tuple[int, int, str]:
    """Return the two indices and the label of an entity or a relation."""
    label = parse_label(get_field(item, "type", "label"))
    return parse_integer(item[first_key]), parse_integer(item[second_key]), label


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    tokens, token_ranges = tokenize_document(document, on_problem)
    spans = zip(document.entities, token_ranges, strict=True)
    entities = [{"type": entity.label, "start": start, "end": stop} for entity, (start, stop) in spans]
    relations = [{"type": item.label, "head": item.head, "tail": item.tail} for item in document.relations]
    return {"tokens": tokens, "entities": entities, "relations": relations, "orig_id": document.id}
