"""The decisions that retype or rename an entity.

Each pins the entity's mentions, overrides one of its attributes, and links its old and new forms, so that earlier
decisions and later documents resolve to the same entity under either value.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace

from hf_kg.document import Document, Entity
from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.fusion.names import normalize_type
from hf_kg.graph.fusion.within_text import compute_shared_key, fuse_mentions
from hf_kg.graph.queries.reader import IS_FORM_OF_ENTITY
from hf_kg.graph.review.decisions import get_unique_entity, insert_decision, resolve_reference, undo_decision
from hf_kg.graph.review.labels import parse_text, resolve_type
from hf_kg.graph.storage.annotations import TextAnnotations, encode_annotations
from hf_kg.graph.storage.database import Database
from hf_kg.graph.storage.decisions import resolve_entities
from hf_kg.graph.storage.derived_tables import DerivedTables


def retype_entity(db: Database, reference: str, entity_type: str) -> int:
    """Implement ``Graph.retype_entity``."""
    key, text_ids = _find_entity(db, reference)
    name, old_type = db.execute("SELECT name, type FROM entities WHERE id = ?", [key]).fetchone()
    if normalize_type(entity_type := resolve_type(db, entity_type)) == normalize_type(old_type):
        raise InputError(f"{name!r} already has the type {old_type!r}")
    tables, decision = DerivedTables(db), insert_decision(db, "retype")
    # For each new form, whether none of its mentions has the entity's name. The form that has it becomes the key.
    is_alias: dict[int, bool] = {}
    for text_id in text_ids:
        annotations = TextAnnotations(db, text_id, tables.rules)
        mentions = [
            replace(item, label=entity_type, cluster=None) for item in select_mentions(annotations, tables, key)
        ]
        pin = encode_annotations(Document(annotations.text, mentions))
        db.execute("INSERT INTO pins VALUES (?, ?, ?)", [annotations.digest, decision, pin])
        spans = {(mention.start, mention.end) for mention in mentions}
        for entity, form in _iter_forms(TextAnnotations(db, text_id, tables.rules), tables):
            if (entity.start, entity.end) in spans:
                is_alias[form] = is_alias.get(form, True) and entity.text != name
    _, target = min((value, form) for form, value in is_alias.items())
    _insert_override(db, decision, target, entity_type, {key, *is_alias})
    tables.update(text_ids)
    return decision


def rename_entity(db: Database, reference: str, name: str) -> int:
    """Implement ``Graph.rename_entity``."""
    key, text_ids = _find_entity(db, reference)
    old_name, entity_type, scope = db.execute("SELECT name, type, scope FROM entities WHERE id = ?", [key]).fetchone()
    if (name := parse_text(name, "name")) == old_name:
        raise InputError(f"The entity already has the name {name!r}")
    tables, decision = DerivedTables(db), insert_decision(db, "rename")
    for text_id in text_ids:
        annotations = TextAnnotations(db, text_id, tables.rules)
        pin = annotations.encode_pin(Document(annotations.text, select_mentions(annotations, tables, key)))
        db.execute("INSERT INTO pins VALUES (?, ?, ?)", [annotations.digest, decision, pin])
    # Two events with one name are distinct.
    linked_forms = set() if scope == "event" else {compute_shared_key(entity_type, name)}
    _insert_override(db, decision, key, name, linked_forms, is_quoted=_is_in_any_text(db, name))
    tables.update(text_ids)
    return decision


def delete_orphaned_renames(db: Database) -> None:
    """After a text was deleted, undo each rename whose entity is gone, or whose name only deleted texts contained."""
    if not db.fetch_value("SELECT 1 FROM settings WHERE name = 'scrub'"):
        return
    query = "SELECT decision, form, value, quoted FROM overrides JOIN decisions ON id = decision WHERE kind = 'rename'"
    deleted_ids = []
    for decision, form, name, is_quoted in db.execute(query).fetchall():
        has_entity = db.fetch_value("SELECT 1 FROM entities WHERE id = ?", resolve_entities(db, {form})[form])
        if not has_entity or (is_quoted and not _is_in_any_text(db, name)):
            undo_decision(db, decision)
            deleted_ids.append(str(decision))
    if deleted_ids:
        message = "These rename decisions were deleted, because their entity or name occurred only in removed text"
        warnings.warn(f"{message}: {', '.join(deleted_ids)}", InputWarning, stacklevel=1)


def select_mentions(annotations: TextAnnotations, tables: DerivedTables, *entity_keys: int) -> list[Entity]:
    """Return the mentions in ``annotations`` that belong to any of ``entity_keys``."""
    mentions = list(_iter_forms(annotations, tables))
    keys = resolve_entities(tables.db, {form for _, form in mentions})
    return [entity for entity, form in mentions if keys[form] in entity_keys]


def _iter_forms(annotations: TextAnnotations, tables: DerivedTables) -> Iterator[tuple[Entity, int]]:
    document = annotations.to_document(annotations.relations, annotations.entities)
    forms = fuse_mentions(document, annotations.digest, tables.rules, tables.decisions.separated_pairs).forms
    return zip(document.entities, forms, strict=True)


def _find_entity(db: Database, reference: str) -> tuple[int, list[int]]:
    """Return the key of the entity ``reference``, and the ids of the texts that mention it."""
    key = get_unique_entity(db, reference, matches := resolve_reference(db, reference))
    text_ids = db.fetch_column(f"SELECT DISTINCT text FROM namings WHERE {IS_FORM_OF_ENTITY}", key)
    if len(text_ids) > 1 and any(match.shared_key is not None for match in matches):
        hint = "Pass the name alone to change all of them, or first `separate NAME@DOCUMENT NAME`"
        raise InputError(f"{reference!r} is an entity that {len(text_ids):,} texts mention", hint)
    return key, text_ids


def _insert_override(
    db: Database, decision: int, form: int, value: str, linked_forms: set[int], is_quoted: bool = False
) -> None:
    db.execute("INSERT INTO overrides VALUES (?, ?, ?, ?)", [decision, form, value, is_quoted])
    db.executemany(
        "INSERT INTO pairings VALUES (?, ?, ?)", [(decision, form, other) for other in linked_forms - {form}]
    )


def _is_in_any_text(db: Database, name: str) -> bool:
    return bool(db.fetch_value("SELECT 1 FROM texts WHERE instr(text, ?) LIMIT 1", name))
