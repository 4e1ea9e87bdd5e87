"""DocRED: ``vertexSet`` groups the mentions of each entity, and ``labels`` relates those groups.

Token indices are relative to their sentence. A ``rel_info.json`` in the same directory maps relation ids to names.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.io.fields import Record, get_id, get_list, parse_integer, parse_label
from hf_kg.formats.io.records import parse_records, read_records
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.tokens import build_token_entity, get_sentence_boundaries, join_sentences, tokenize_document
from hf_kg.formats.problems import ProblemHandler

RELATION_NAMES_FILE = "rel_info.json"


def matches_record(record: Record) -> bool:
    return "vertexSet" in record


def read(source: Source) -> Iterator[Document]:
    names_source = Source(source.path.with_name(RELATION_NAMES_FILE), source.encoding, on_problem=source.on_problem)
    names: Record = {}
    for _, value in read_records(names_source) if names_source.path.is_file() else ():
        if isinstance(value, dict):
            names |= value
        else:
            names_source.report_problem("annotation not read", "is not a JSON object, so relations keep their ids")
    return parse_records(source, read_records(source), lambda record, _: _parse_record(record, names))


def _parse_record(record: Record, relation_names: Record) -> Document:
    text, offsets, lengths = join_sentences(record["sents"])
    sentence_starts = dict(enumerate(accumulate([0, *lengths[:-1]])))
    entities: list[Entity] = []
    first_mentions: dict[int, int] = {}
    for cluster, mentions in enumerate(get_list(record, "vertexSet")):
        for mention in mentions:
            sentence_start = sentence_starts.get(parse_integer(mention["sent_id"]), len(offsets))
            start, stop = (sentence_start + parse_integer(index) for index in mention["pos"])
            first_mentions.setdefault(cluster, len(entities))
            entities.append(build_token_entity(offsets, start, stop, parse_label(mention["type"])))
            entities[-1].cluster = cluster
    relations = []
    for item in get_list(record, "labels"):
        head, tail = (first_mentions.get(parse_integer(item[key]), -1) for key in "ht")
        label = parse_label(relation_names.get(item["r"], item["r"]))
        relations.append(Relation(head, tail, label, between="clusters"))
    document_id = get_id(record | {"doc_key": record.get("title")})
    return Document(text, entities, relations, document_id, tokens=offsets, meta={"sentence_lengths": lengths})


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    tokens, token_ranges = tokenize_document(document, on_problem)
    boundaries = get_sentence_boundaries(document, len(tokens))
    # An entity without a cluster is a vertex by itself. The tuple cannot collide with a cluster id.
    keys = [(index,) if entity.cluster is None else entity.cluster for index, entity in enumerate(document.entities)]
    vertex_ids = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    vertices: list[list[Record]] = [[] for _ in vertex_ids]
    for entity, key, (start, stop) in zip(document.entities, keys, token_ranges, strict=True):
        sent_id = bisect_right(boundaries, start) - 1
        span = [start - boundaries[sent_id], stop - boundaries[sent_id]]
        vertices[vertex_ids[key]].append({"name": entity.text, "type": entity.label, "sent_id": sent_id, "pos": span})
    ids = [vertex_ids[key] for key in keys]
    labels = [
        {"h": ids[relation.head], "t": ids[relation.tail], "r": relation.label, "evidence": []}
        for relation in document.relations
    ]
    sentences = [tokens[start:stop] for start, stop in pairwise(boundaries)]
    return {"title": document.id, "sents": sentences, "vertexSet": vertices, "labels": labels}
