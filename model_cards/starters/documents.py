"""Building, converting and augmenting the starters' training documents."""

import random
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from corpus_texts import load_texts, read_records

from hf_kg import Document, Entity, Relation
from hf_kg.document import PartialSupervision

LABEL_DIRECTORY = Path(__file__).with_name("labels")
SYMMETRIC_LABELS = {"spouse", "sibling", "met with", "partner of", "in conflict with", "合作伙伴"}
VERDICT_REPEAT_COUNT = 2
SWAPPED_TYPES = ("PER", "ORG", "人物", "机构")


def load_labelled(data_directory: Path, file_name: str) -> list[Document]:
    """Return the documents of a file in ``labels/``. A record has its own ``text``, or points into a corpus."""
    get_texts = cache(lambda corpus: load_texts(data_directory, corpus))
    documents = []
    for record in read_records(LABEL_DIRECTORY / file_name):
        if "text" in record:
            text, source, identifier = record["text"], "invented", record["text"]
        else:
            source, identifier = record["corpus"], record["document"]
            text = get_texts(source)[identifier][record["start"] : record["end"]]
            if zlib.crc32(text.encode()) != record["crc32"]:
                raise ValueError(f"Document {identifier} of {source} differs from the text that was labelled")
        entities = [Entity(*fields) for fields in record["entities"]]
        relations, negatives = ([Relation(*row) for row in record.get(key, [])] for key in ("relations", "negatives"))
        partial = PartialSupervision(add_reversed(negatives)) if "negatives" in record else None
        documents.append(Document(text, entities, add_reversed(relations), identifier, source=source, partial=partial))
    return documents


def add_reversed(relations: list[Relation]) -> list[Relation]:
    """Return ``relations`` with each symmetric one in both directions."""
    symmetric = (relation for relation in relations if relation.label in SYMMETRIC_LABELS)
    return relations + [Relation(relation.tail, relation.head, relation.label) for relation in symmetric]


def is_validation(document: Document) -> bool:
    """Select a fifth of the real documents and a twelfth of the invented ones, by a hash of their identity."""
    return zlib.crc32(f"{document.source}/{document.id}".encode()) % (12 if document.source == "invented" else 5) == 0


def mark_complete(
    document: Document,
    entity_labels: Sequence[str],
    relation_labels: set[str],
    other_labels: set[str],
    implied_labels: dict[str, list[str]],
) -> Document:
    """Mark a labelled passage as complete for the labels of the guidelines.

    ``other_labels``, which the guidelines lack, are false too, unless the passage has a label that implies them.
    """
    unknown_labels = {label for relation in document.relations for label in implied_labels.get(relation.label, [])}
    complete_relations = sorted(relation_labels | (other_labels - unknown_labels))
    return replace(document, partial=PartialSupervision([], list(entity_labels), complete_relations))


def relate_names(document: Document) -> Document:
    """Return a validation document in which a relation counts for any mentions of its two names."""
    entities = [replace(entity, cluster=f"{entity.label} {entity.text}") for entity in document.entities]
    relations = [replace(relation, between="clusters") for relation in document.relations]
    return replace(document, entities=entities, relations=relations)


def get_gap(document: Document, head: int, tail: int) -> str:
    """Return the text between the entities at the indices ``head`` and ``tail``."""
    first, second = sorted((document.entities[head], document.entities[tail]), key=lambda entity: entity.start)
    return document.text[first.end : second.start]


def find_nearest_pair(document: Document, heads: Iterable[int], tails: Iterable[int]) -> tuple[int, int] | None:
    """Return the two different entity indices with the least text between them."""
    pairs = [(head, tail) for head, tail in product(heads, tails) if head != tail]
    return min(pairs, key=lambda pair: len(get_gap(document, *pair)), default=None)


def concatenate(documents: Sequence[Document], separator: str) -> Document:
    """Join unrelated documents into one paragraph, in which no relation crosses a join."""
    text, entities, relations = "", [], []
    for document in documents:
        text += separator * bool(text)
        shift = len(entities)
        relations += [replace(link, head=link.head + shift, tail=link.tail + shift) for link in document.relations]
        entities += [
            replace(entity, start=entity.start + len(text), end=entity.end + len(text)) for entity in document.entities
        ]
        text += document.text
    return Document(text, entities, relations)


def swap_names(document: Document, names: dict[str, list[str]], generator: random.Random) -> Document:
    """Replace about half of the names that overlap no other entity with others of their type from ``names``."""
    entities = document.entities
    overlapping = {a.text for a, b in product(entities, repeat=2) if a is not b and a.start < b.end and b.start < a.end}
    replacements = {
        entity.text: generator.choice(names[entity.label]) if generator.random() < 0.5 else entity.text
        for entity in entities
        if entity.label in names and entity.text not in overlapping
    }
    edits = sorted(
        (entity.start, entity.end, replacements[entity.text]) for entity in entities if entity.text in replacements
    )
    text = document.text
    for start, end, name in reversed(edits):
        text = text[:start] + name + text[end:]

    def shift(offset: int) -> int:
        return offset + sum(len(name) - (end - start) for start, end, name in edits if end <= offset)

    moved = [replace(entity, start=shift(entity.start), end=shift(entity.end), text="") for entity in entities]
    return replace(document, text=text, entities=moved)


def augment(documents: Sequence[Document], separator: str) -> Iterator[Document]:
    """Yield a copy of ``documents`` with swapped names, joined in random groups of one to three."""
    generator, names = random.Random(0), defaultdict(list)
    for label, name in sorted({(entity.label, entity.text) for document in documents for entity in document.entities}):
        if label in SWAPPED_TYPES:
            names[label].append(name)
    copies = [swap_names(document, names, generator) for document in documents]
    generator.shuffle(copies)
    while copies:
        yield concatenate([copies.pop() for _ in range(min(generator.randint(1, 3), len(copies)))], separator)
