"""A synthetic corpus that a tiny model can fit in seconds."""

import itertools
import json
import random

from hf_kg import Document, Entity, Relation

PEOPLE = ["岑澜", "邵屿", "林远", "白露"]
COMPANIES = ["青禾堂", "沙湾行", "长风社"]
TOWNS = ["雾岭", "石港", "云溪"]


def make_document(text, entities, relations=(), **fields):
    """Build a document from `(name, label)` pairs, at each name's first occurrence, and `(head, label, tail)`."""
    spans = [Entity(text.index(name), text.index(name) + len(name), label) for name, label in entities]
    return Document(text, spans, [Relation(head, tail, label) for head, label, tail in relations], **fields)


def make_documents():
    rows = []
    for person, company in itertools.product(PEOPLE, COMPANIES):
        rows.append((f"{person}任职于{company}。", [(person, "人物"), (company, "机构")], [(0, "任职", 1)]))
    for person, town in itertools.product(PEOPLE, TOWNS):
        rows.append((f"如今{person}住在{town}。", [(person, "人物"), (town, "地点")], [(0, "居住", 1)]))
    for company, town in itertools.product(COMPANIES, TOWNS):
        rows.append((f"{town}有一家{company}。", [(town, "地点"), (company, "机构")], [(1, "位于", 0)]))
    random.Random(0).shuffle(rows)
    return [make_document(*row) for row in rows]


def save_documents(documents, path):
    records = (document.to_dict() | {"id": index} for index, document in enumerate(documents))
    path.write_text("\n".join(json.dumps(record, ensure_ascii=False) for record in records) + "\n", encoding="utf-8")
    return str(path)


def get_spans(document):
    return {(entity.start, entity.end, entity.label) for entity in document.entities}


def get_triples(document):
    names = [entity.text for entity in document.entities]
    return {(names[relation.head], relation.label, names[relation.tail]) for relation in document.relations}


FAST_SETTINGS = {"lora_rank": 0, "learning_rate": 3e-3, "head_learning_rate": 5e-3, "batch_size": 8, "average": 0}
