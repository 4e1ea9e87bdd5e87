"""Migrating a graph of an older format version: upgrade the primary tables, rebuild the rest, remap decisions."""

import json
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby, product
from pathlib import Path

from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.graph.keys import format_edge_id, format_entity_id
from hf_kg.graph.storage.annotations import IMPORTED_PREFIX, decode_annotations, encode_annotations
from hf_kg.graph.storage.database import FORMAT_VERSION, IN_KEYS, PAGE_FILE, Database, connect, encode_keys
from hf_kg.graph.storage.decisions import EdgeIdentity
from hf_kg.graph.storage.derived_tables import DerivedTables
from hf_kg.text import normalize_layout

_PRIMARY_TABLES = {
    "settings",
    "texts",
    "documents",
    "decisions",
    "pairings",
    "verdicts",
    "pins",
    "overrides",
    "sqlite_sequence",
}

_Successors = dict[int, set[int]]
"""Maps the id of each text that had a form to the forms that the same names have after the rebuild."""


def migrate_file(path: Path) -> bool:
    """Migrate the database at ``path`` if it is outdated and writable. Return whether it was changed."""
    with connect(path) as db:
        if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK) and _migrate_database(db)):
            return False
    # A killed version 1 build may have left a temporary page, which would retain quotes of removed documents.
    for temporary_page in path.parent.glob(f".staged-*/{PAGE_FILE}"):
        shutil.rmtree(temporary_page.parent)
    return True


@contextmanager
def connect_for_reading(path: Path) -> Iterator[Database]:
    """Open the database at ``path``. An outdated, read-only database is migrated in an in-memory copy."""
    with connect(path) as db:
        if db.get_format_version() == FORMAT_VERSION:
            yield db
            return
        with closing(Database(":memory:", isolation_level=None)) as memory_db:
            db.backup(memory_db)
            _migrate_database(memory_db)
            yield memory_db


def _migrate_database(db: Database) -> bool:
    if db.get_format_version() == FORMAT_VERSION:
        return False
    with db.write_transaction():
        # Another process may have migrated the graph while this one waited for the lock.
        if (version := db.get_format_version()) == FORMAT_VERSION:
            return False
        logger.info("Migrating the graph from format version %d to %d", version, FORMAT_VERSION)
        if version < 2:
            _upgrade_to_version_2(db)
        if version < 3:
            _upgrade_to_version_3(db)
        _rebuild_and_remap_decisions(db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    return True


def _upgrade_to_version_2(db: Database) -> None:
    db.execute("ALTER TABLE documents ADD COLUMN positional INTEGER")
    db.create_function("replace_non_finite", 1, _replace_non_finite_scores)
    condition = "annotations GLOB '*NaN*' OR annotations GLOB '*Infinity*'"
    for table in ("documents", "pins"):
        db.execute(f"UPDATE {table} SET annotations = replace_non_finite(annotations) WHERE {condition}")
    _mark_duee_triggers(db)


def _upgrade_to_version_3(db: Database) -> None:
    db.execute("ALTER TABLE documents ADD COLUMN meta TEXT NOT NULL DEFAULT '{}'")
    file_name = r"substr(source, length(rtrim(source, replace(replace(source, '/', ''), '\', ''))) + 1)"
    db.execute(f"CREATE INDEX documents_by_file_name\n    ON documents ({file_name}, source)")
    db.execute("ALTER TABLE decisions ADD COLUMN parent INTEGER")
    columns = "decision INTEGER PRIMARY KEY, form INTEGER NOT NULL, value TEXT NOT NULL, quoted INTEGER NOT NULL"
    db.execute(f"CREATE TABLE overrides ({columns})")


def _replace_non_finite_scores(annotations: str) -> str:
    values = json.loads(annotations, parse_constant=lambda constant: float(constant == "Infinity"))
    return json.dumps(values, separators=(",", ":"), ensure_ascii=False)


def _mark_duee_triggers(db: Database) -> None:
    """Version 1 did not store which entities are triggers, but a DuEE file is recognisable by its structure."""
    rules = db.load_rules()
    rows = db.execute("SELECT source, id, annotations FROM documents WHERE fingerprint GLOB ?", [f"{IMPORTED_PREFIX}*"])
    for _, group in groupby(sorted(rows), lambda row: row[0]):
        documents = {row_id: decode_annotations("", annotations) for _, row_id, annotations in group}
        triggers = {row_id: _find_duee_triggers(document) for row_id, document in documents.items()}
        if None in triggers.values() or not any(document.relations for document in documents.values()):
            continue
        for row_id, document in documents.items():
            for event_index, entity_index in enumerate(triggers[row_id] or ()):
                trigger = document.entities[entity_index]
                if rules.get_type_rule(trigger.label).kind in ("thing", "event"):
                    trigger.meta = {"event": True, "event_index": event_index}
            db.execute("UPDATE documents SET annotations = ? WHERE id = ?", [encode_annotations(document), row_id])


def _find_duee_triggers(document: Document) -> list[int] | None:
    """Return the triggers' indices if each is followed by its arguments, labelled with their roles; else None."""
    incoming = {relation.tail: relation for relation in document.relations}
    triggers: list[int] = []
    for index, entity in enumerate(document.entities):
        if index not in incoming:
            triggers.append(index)
        elif triggers[-1:] != [incoming[index].head] or incoming[index].label != entity.label:
            return None
    is_annotated = all(entity.score is None for entity in document.entities)
    return triggers if is_annotated and len(incoming) == len(document.relations) else None


def _rebuild_and_remap_decisions(db: Database) -> None:
    """Rebuild the derived tables, and remap each decision to the forms that its names have afterwards."""
    suggestions = db.execute("SELECT * FROM suggestions").fetchall()
    mapping = _FormMapping(db)
    for table in set(db.fetch_column("SELECT name FROM sqlite_master WHERE type = 'table'")) - _PRIMARY_TABLES:
        db.execute(f'DROP TABLE "{table}"')
    db.execute_file("derived.sql")
    derived_tables = DerivedTables(db)
    derived_tables.rebuild()
    if _preserve_separations(db, mapping):
        derived_tables.rebuild()
    change_count = db.total_changes
    _remap_pairings(db, mapping)
    _remap_verdicts(db, mapping)
    if db.total_changes > change_count:
        derived_tables.rebuild()
    if suggestions:
        existing_ids = set(map(format_entity_id, db.fetch_column("SELECT id FROM entities")))
        existing_ids |= set(map(format_edge_id, db.fetch_column("SELECT id FROM edges")))
        for row in suggestions:
            _, edge, head, relation, tail, details = row
            referenced_ids = set(re.findall(r'"id": "(\w+)"', details)) - {format_edge_id(edge)}
            has_same_key = EdgeIdentity(head, relation, tail).canonicalize(derived_tables.rules).key == edge
            if referenced_ids <= existing_ids and has_same_key and format_edge_id(edge) not in existing_ids:
                db.execute("INSERT INTO suggestions VALUES (?, ?, ?, ?, ?, ?)", row)


class _FormMapping:
    """Maps the forms that decisions refer to across a rebuild, by their names. Create it before the rebuild."""

    def __init__(self, db: Database) -> None:
        self._db = db
        rows = db.execute("SELECT first, second FROM pairings UNION SELECT head, tail FROM verdicts")
        forms = {form for row in rows for form in row}
        self._members: dict[int, list[int]] = defaultdict(list)
        query = f"SELECT form, entity FROM members WHERE entity {IN_KEYS}"
        for form, entity in db.execute(query, [encode_keys(forms)]):
            self._members[entity].append(form)
        self._names: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        query = f"SELECT form, text, name, type FROM namings WHERE form {IN_KEYS}"
        for form, text_id, name, label in db.execute(query, [encode_keys(forms.union(*self._members.values()))]):
            self._names[form].append((text_id, name, label))

    def find_successors(self, form: int, with_members: bool = False) -> _Successors:
        successors: _Successors = defaultdict(set)
        for old_form in [form, *self._members[form]] if with_members else [form]:
            for text_id, name, label in self._names[old_form]:
                query = "SELECT form FROM namings WHERE text = ? AND name IN (?, ?) AND type = ?"
                clean_name = normalize_layout(name).get_mention(0, len(name))
                new_forms = set(self._db.fetch_column(query, text_id, name, clean_name, label))
                successors[text_id] |= {form} if old_form in new_forms else new_forms
        return successors

    def map_pair(self, first: int, second: int, with_members: bool = False) -> set[tuple[int, int]]:
        """Pair the successors of ``first`` and ``second`` per text, or across texts if no text has both forms."""
        left, right = (self.find_successors(form, with_members) for form in (first, second))
        if pairs := {pair for text_id in left.keys() & right.keys() for pair in product(left[text_id], right[text_id])}:
            return pairs
        left_forms, right_forms = _collect_forms(left) or {first}, _collect_forms(right) or {second}
        return {*product(left_forms, [min(right_forms)]), *product([min(left_forms)], right_forms)}


def _collect_forms(successors: _Successors) -> set[int]:
    return set().union(*successors.values())


def _preserve_separations(db: Database, mapping: _FormMapping) -> bool:
    """If two separated forms share a successor, add a cannot-link constraint on it. Return whether any was added."""
    query = "SELECT decision, first, second FROM pairings JOIN decisions ON id = decision WHERE kind = 'separate'"
    rows = [
        (decision, second if successor == first else first, successor)
        for decision, first, second in db.execute(query)
        for successor in _collect_forms(mapping.find_successors(first))
        & _collect_forms(mapping.find_successors(second))
    ]
    return db.executemany("INSERT OR IGNORE INTO pairings VALUES (?, ?, ?)", rows).rowcount > 0


def _remap_pairings(db: Database, mapping: _FormMapping) -> None:
    """A separation keeps its original row too, because fusion looks it up by name."""
    query = "SELECT kind, decision, first, second FROM pairings JOIN decisions ON id = decision"
    for kind, decision, first, second in db.execute(query).fetchall():
        pairs = {pair for pair in mapping.map_pair(first, second) if pair[0] != pair[1]}
        if kind == "merge" and pairs and (first, second) not in pairs:
            db.execute("DELETE FROM pairings WHERE (decision, first, second) = (?, ?, ?)", [decision, first, second])
        db.executemany("INSERT OR IGNORE INTO pairings VALUES (?, ?, ?)", [(decision, *pair) for pair in pairs])


def _remap_verdicts(db: Database, mapping: _FormMapping) -> None:
    for row_id, decision, head, relation, tail, *details in db.execute("SELECT rowid, * FROM verdicts").fetchall():
        if (pairs := mapping.map_pair(head, tail, with_members=True)) != {(head, tail)}:
            db.execute("DELETE FROM verdicts WHERE rowid = ?", [row_id])
            rows = [(decision, new_head, relation, new_tail, *details) for new_head, new_tail in sorted(pairs)]
            db.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", rows)
