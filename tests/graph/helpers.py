"""Factories for annotated documents and graphs, and assertions on graphs."""

import json
import re

from hf_kg.document import Document, Entity, Relation
from hf_kg.graph import Graph, build
from hf_kg.graph.storage.database import connect
from hf_kg.graph.storage.derived_tables import DERIVED_TABLES, DerivedTables


def parse_markup(markup, *relations, id=None, score=None):
    """Parse `[Orla Venn|PER] left [Lowmoor|LOC|negated]`. A relation is `(head index, label, tail index[, score])`."""
    text, entities = "", []
    for index, segment in enumerate(re.split(r"\[([^\[\]]+\|[^\[\]]+)\]", markup)):
        if index % 2:
            segment, label, *classes = segment.split("|")
            entities.append(Entity(len(text), len(text) + len(segment), label, score=score, classes=classes))
        text += segment
    relations = [Relation(head, tail, label, *(scores or [score])) for head, label, tail, *scores in relations]
    return Document(text, entities, relations, id)


def make_birth_document(person, birthplace, **options):
    return parse_markup(f"[{person}|PER] was born in [{birthplace}|LOC].", (0, "born_in", 1), **options)


def make_residents(document_count, **options):
    """Return `document_count` documents about different people who were born in Fenby."""
    return [make_birth_document(f"Resident No{index}", "Fenby", **options) for index in range(document_count)]


def write_documents(path, *documents):
    path.parent.mkdir(exist_ok=True)
    records = [{key: value for key, value in item.to_dict().items() if value is not None} for item in documents]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def build_graph(directory, *documents, file_name="news.jsonl", rules=None):
    """Write the documents to `directory / file_name`, and add them to the graph in `directory / "graph"`."""
    source = write_documents(directory / file_name, *documents)
    if rules_path := rules and directory / "rules.yaml":
        rules_path.write_text(rules, encoding="utf-8")
    return build(source, directory / "graph", annotated=True, fusion=rules_path)


def list_triples(edges):
    edges = edges.query() if isinstance(edges, Graph) else edges
    return sorted((edge["head"]["name"], edge["relation"], edge["tail"]["name"]) for edge in edges)


def list_entity_names(graph):
    return sorted(entity["name"] for entity in graph.entities())


def dump_graph(graph):
    summaries = graph.get_counts(), graph.get_rejected_triples(), graph.get_overview_edges(3)
    return list(graph.edges()), list(graph.entities()), *summaries


def read_stored_bytes(graph):
    return b"".join(path.read_bytes() for path in graph.directory.rglob("*") if path.is_file())


def assert_equals_rebuild(graph):
    """Assert that the database is intact, and that a rebuild from the primary tables changes no derived table."""

    def dump_tables(db):
        return {table: sorted(db.execute(f"SELECT * FROM {table}"), key=repr) for table in DERIVED_TABLES}

    with connect(graph.directory / "graph.db") as db:
        db.execute("BEGIN")  # Never committed, so closing the connection reverts the rebuild.
        assert db.fetch_column("PRAGMA integrity_check") == ["ok"]
        before = dump_tables(db)
        DerivedTables(db).rebuild()
        assert dump_tables(db) == before
