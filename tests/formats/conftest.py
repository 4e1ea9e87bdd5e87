import json

import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text, bytes, or a list of records as JSON lines, and returns the path."""

    def write(content, name="data.jsonl", encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def get_summary():
    """Return a function that maps a document to its text, ``(mention, label)`` pairs and triples of mentions."""

    def summarize_document(document):
        names = [document.text[entity.start : entity.end] for entity in document.entities]
        entities = [(name, entity.label) for name, entity in zip(names, document.entities, strict=True)]
        return (
            document.text,
            entities,
            [(names[relation.head], relation.label, names[relation.tail]) for relation in document.relations],
        )

    return summarize_document
