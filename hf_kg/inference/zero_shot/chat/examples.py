"""Selecting a few short examples for the prompt from annotated documents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hf_kg.document import Document
from hf_kg.inference.zero_shot.labels import FlatSchema
from hf_kg.inference.zero_shot.windows import split_windows

MAX_EXAMPLE_COUNT = 4
MAX_EXAMPLE_BYTES = 600


def select_examples(documents: Sequence[Document], schema: FlatSchema) -> list[Document]:
    """Greedily select the passages of ``documents`` that add the most labels of ``schema``. Ties go to the first."""
    passages = [schema.root.select(passage) for document in documents for passage in _split_passages(document)]
    candidates = [(passage, _collect_labels(passage)) for passage in passages if passage.is_annotated]
    examples: list[Document] = []
    covered_labels: set[str] = set()
    while candidates and len(examples) < MAX_EXAMPLE_COUNT:
        best_index = max(range(len(candidates)), key=lambda index: len(candidates[index][1] - covered_labels))
        example, labels = candidates.pop(best_index)
        covered_labels |= labels
        examples.append(_relabel_tails(example, schema))
    return examples


def _split_passages(document: Document) -> Iterator[Document]:
    for start, end, *_ in split_windows(document.text, MAX_EXAMPLE_BYTES):
        entities = [
            replace(entity, start=entity.start - start, end=entity.end - start)
            if start <= entity.start < entity.end <= end
            else None
            for entity in document.entities
        ]
        yield replace(document, text=document.text[start:end]).replace_entities(entities)


def _collect_labels(document: Document) -> set[str]:
    labels = {*document.classes, *(relation.label for relation in document.relations)}
    return labels.union(*([entity.label, *entity.classes] for entity in document.entities))


def _relabel_tails(document: Document, schema: FlatSchema) -> Document:
    """Give each tail whose label the schema lacks the label of its relation, as the prompt asks."""
    roles = {relation.tail: relation.label for relation in document.relations}
    entities = [
        entity if entity.label in schema.entities else replace(entity, label=roles[index])
        for index, entity in enumerate(document.entities)
    ]
    return document.replace_entities(entities)
