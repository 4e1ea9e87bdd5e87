"""SciERC and DyGIE++: token indices that are relative to the document, with an inclusive end."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.clusters import group_by_cluster
from hf_kg.formats.io.fields import Record, get_id, get_list, parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext
from hf_kg.formats.io.tokens import build_token_entity, get_sentence_boundaries, join_sentences, tokenize_document
from hf_kg.formats.problems import Problem, ProblemHandler


def matches_record(record: Record) -> bool:
    return "sentences" in record and "text" not in record


def parse(record: Record, context: RecordContext) -> Document:
    text, offsets, lengths = join_sentences(get_list(record, "sentences"))
    entities: list[Entity] = []
    indices: dict[tuple[int, ...], int] = {}
    for start, end, label, *_ in chain.from_iterable(get_list(record, "ner")):
        indices.setdefault(span := _parse_span([start, end]), len(entities))
        entities.append(build_token_entity(offsets, span[0], span[1] + 1, parse_label(label)))
    relations = []
    for item in chain.from_iterable(get_list(record, "relations")):
        head, tail = _parse_span(item[:2]), _parse_span(item[2:4])
        if head in indices and tail in indices:
            relations.append(Relation(indices[head], indices[tail], parse_label(item[4])))
        else:
            context.report_problem("dangling relation", f"{item[4]} from {head} to {tail} lacks an entity: dropped")
    for cluster, mentions in enumerate(get_list(record, "clusters")):
        for span in map(_parse_span, mentions):
            if span in indices:
                entities[indices[span]].cluster = cluster
            else:
                context.report_problem("annotation not read", f"the cluster mention at tokens {span} is not an entity")
    return Document(text, entities, relations, get_id(record), tokens=offsets, meta={"sentence_lengths": lengths})


def _parse_span(token_indices: list[Any]) -> tuple[int, ...]:
    return tuple(map(parse_integer, token_indices))


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    tokens, token_ranges = tokenize_document(document, on_problem)
    if len(set(token_ranges)) < len(token_ranges):
        message = "entities have the same token range; on reading, their relations and clusters attach to the first"
        on_problem(Problem("spans not told apart", document.location, message))
    boundaries = get_sentence_boundaries(document, len(tokens))
    spans = [[start, stop - 1] for start, stop in token_ranges]

    def group_by_sentence(rows: Iterable[list[Any]]) -> list[list[list[Any]]]:
        groups: list[list[list[Any]]] = [[] for _ in boundaries[1:]]
        for row in rows:
            groups[bisect_right(boundaries, row[0]) - 1].append(row)
        return groups

    relations = ([*spans[relation.head], *spans[relation.tail], relation.label] for relation in document.relations)
    return {
        "doc_key": document.id,
        "sentences": [tokens[start:stop] for start, stop in pairwise(boundaries)],
        "ner": group_by_sentence([*span, entity.label] for entity, span in zip(document.entities, spans, strict=True)),
        "relations": group_by_sentence(relations),
        "clusters": [[spans[index] for index in members] for members in group_by_cluster(document).values()],
    }
