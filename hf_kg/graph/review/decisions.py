"""Recording, listing and undoing review decisions. Each change also updates the derived tables."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from heapq import nlargest
from itertools import combinations
from typing import NamedTuple

from hf_kg.errors import InputError
from hf_kg.graph.fusion.across_texts import GENDERED_NAME
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.fusion.within_text import compute_local_key, compute_shared_key, fuse_mentions
from hf_kg.graph.keys import compute_key, format_edge_id, format_entity_id, parse_entity_id, parse_id
from hf_kg.graph.queries.reader import GraphReader
from hf_kg.graph.storage.annotations import Mention, TextAnnotations, create_mention
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys
from hf_kg.graph.storage.decisions import EdgeIdentity, resolve_entities
from hf_kg.graph.storage.derived_tables import DerivedTables
from hf_kg.graph.storage.document_store import MAX_LISTED_ITEMS, find_documents
from hf_kg.graph.types import ROLES, Decision, Suggestion

MAX_PINNED_NAMES = 20
"""The maximum number of names per entity in a pin (an evidence snapshot). Pooled types can have many names."""


class _NameMatch(NamedTuple):
    """A stored name that matches a user's reference to an entity.

    Attributes:
        key: The key of the name itself.
        form: The form that the name belongs to. It differs from ``key`` if fusion attached it to a longer name.
        entity: The entity that the form belongs to.
        shared_key: For ``NAME@DOCUMENT``, the key that the name has outside that document.
    """

    key: int
    form: int
    entity: int
    shared_key: int | None = None


def review_edges(db: Database, kind: str, edge_ids: Iterable[str]) -> list[int]:
    """Record an ``accept`` or ``reject`` decision for each edge or stored suggestion."""
    edges = dict.fromkeys(load_edge_identity(db, edge_id) for edge_id in edge_ids)
    return insert_verdicts(db, kind, [[edge] for edge in edges])


def load_edge_identity(db: Database, edge_id: str) -> EdgeIdentity:
    """Return the edge or stored suggestion with this id, or raise ``InputError``."""
    row = db.execute(
        "SELECT head, relation, tail, qualifiers FROM edges WHERE id = ?1 "
        "UNION ALL SELECT head, relation, tail, '[]' FROM suggestions WHERE edge = ?1",
        [parse_id(edge_id, "e")],
    ).fetchone()
    if row is None:
        raise InputError(f"The graph has no edge {edge_id!r}", "Use an id from `query`, `review` or `suggest`")
    return EdgeIdentity._make(row)


def reject_matching_edges(db: Database, relation: str | None, max_score: float | None) -> int:
    """Record one ``reject`` decision for all the undecided edges that match, and return its id."""
    if relation is None and max_score is None:
        raise InputError("A filter needs a relation or a maximum score", "Pass --relation, --max-score or both")
    if max_score is not None and not 0 <= max_score <= 1:
        raise InputError(f"max_score={max_score} must be between 0 and 1")
    filters: dict[str, object] = {}
    if relation is not None:
        filters["normalize_name(relation) = ?"] = normalize_name(GraphReader(db).rules.resolve_inverse(relation)[0])
    if max_score is not None:
        filters["status = 'predicted' AND score <= ?"] = max_score
    query = "SELECT head, relation, tail, qualifiers FROM edges WHERE status IN ('predicted', 'annotated')"
    rows = db.execute(" AND ".join([query, *filters]), list(filters.values()))
    if not (edges := list(map(EdgeIdentity._make, rows))):
        raise InputError("No undecided edge matches the filter", "`query GRAPH --relation NAME` lists the scores")
    return insert_verdicts(db, "reject", [edges])[0]


def merge_entities(db: Database, references: Sequence[str]) -> int:
    """Record one ``merge`` decision that joins all ``references`` to the first, and return its id."""
    target, *sources = (get_unique_entity(db, name, resolve_reference(db, name)) for name in references)
    if not (pairs := {(target, source) for source in sources if source != target}):
        raise InputError(f"{' and '.join(map(repr, references))} are already the same entity")
    return _insert_pairings(db, "merge", pairs)


def separate_entities(db: Database, references: Sequence[str]) -> int:
    """Record one ``separate`` decision for every two of ``references``, and return its id."""
    pairs = {pair for first, second in combinations(references, 2) for pair in _list_separated_pairs(db, first, second)}
    return _insert_pairings(db, "separate", pairs)


def undo_decision(db: Database, decision: int) -> None:
    """Delete ``decision``, and recompute the derived rows of the texts that it affected."""
    derived_tables = DerivedTables(db)
    if decision not in db.fetch_column("SELECT id FROM decisions WHERE parent IS NULL"):
        raise InputError(f"The graph has no decision {decision}", "`review GRAPH decisions` lists them")
    keys = encode_keys(db.fetch_column("SELECT id FROM decisions WHERE ? IN (id, parent)", decision))
    if derived_tables.decisions.kinds[decision] == "separate":
        pairs = db.execute("SELECT first, second FROM pairings WHERE decision = ?", [decision])
        text_ids = _find_affected_texts(db, pairs)
    else:
        text_ids = db.fetch_column(
            f"SELECT DISTINCT id FROM pins JOIN texts USING (digest) WHERE decision {IN_KEYS}", keys
        )
    if derived_tables.decisions.kinds[decision] == "rename":
        db.mark_for_scrubbing()
    db.execute(f"DELETE FROM decisions WHERE id {IN_KEYS}", [keys])
    for table in ("pairings", "verdicts", "pins", "overrides"):
        db.execute(f"DELETE FROM {table} WHERE decision {IN_KEYS}", [keys])
    derived_tables.update(text_ids)


def iter_decisions(db: Database) -> Iterator[Decision]:
    """Yield each decision with the current names of its entities, or their ids if no text mentions them."""
    load_dependent_names = cache(lambda: {key: name for _, key, name in _iter_dependent_names(db)})

    def get_name(form: int) -> str:
        forms = "SELECT ?1 UNION SELECT short FROM links WHERE full = ?1 AND reason = ?2"
        query = f"SELECT min(name) FROM names WHERE form IN ({forms}) AND reason = ''"
        name = db.fetch_value(query, form, GENDERED_NAME)
        return name or load_dependent_names().get(form) or format_entity_id(form)

    forms: dict[int, dict[int, None]] = defaultdict(dict)
    for decision, *pair in db.execute("SELECT * FROM pairings"):
        forms[decision] |= dict.fromkeys(pair)
    names = {decision: list(map(get_name, decision_forms)) for decision, decision_forms in forms.items()}
    # A decision may hold several forms of one name, such as its local and its shared key.
    subjects = {decision: items[:2] + sorted(set(items[2:]).difference(items[:2])) for decision, items in names.items()}
    query = "SELECT decision, head, relation, tail, count(*), min(rowid) FROM verdicts GROUP BY decision"
    for decision, head, relation, tail, edge_count, _ in db.execute(query):
        others = [f"and {edge_count - 1:,} more"] if edge_count > 1 else []
        subjects[decision] = [get_name(head), relation, get_name(tail), *others]
    for decision, form, value in db.execute("SELECT decision, form, value FROM overrides"):
        subjects[decision] = [get_name(form), value]
    for decision, parent in db.execute("SELECT id, parent FROM decisions WHERE parent IS NOT NULL"):
        subjects[parent].append(f"was {subjects[decision][1]}")
    for decision, kind, timestamp in db.execute("SELECT id, kind, made FROM decisions WHERE parent IS NULL"):
        yield {"id": decision, "kind": kind, "made": timestamp, "about": subjects[decision]}


def replace_suggestions(db: Database, suggestions: Iterable[Suggestion]) -> None:
    """Set the ``id`` of each suggestion, and store those whose entities exist and whose edge does not."""
    rules = db.load_rules()
    db.execute("DELETE FROM suggestions")
    for suggestion in suggestions:
        head, tail = (parse_entity_id(suggestion[role]["id"]) for role in ROLES)
        identity = EdgeIdentity(head, suggestion["relation"], tail).canonicalize(rules)
        suggestion["id"] = format_edge_id(identity.key)
        db.execute(
            "INSERT OR IGNORE INTO suggestions SELECT NULL, ?1, ?2, ?3, ?4, ?5 FROM entities heads, entities tails "
            "WHERE heads.id = ?2 AND tails.id = ?4 AND NOT EXISTS (SELECT 1 FROM edges WHERE id = ?1)",
            [identity.key, *identity[:3], json.dumps(suggestion, ensure_ascii=False)],
        )


def insert_verdicts(
    db: Database, kind: str, edge_groups: Iterable[Iterable[EdgeIdentity]], parent: int | None = None
) -> list[int]:
    """Record one decision for each group of edges, and pin their current evidence.

    Each text is read and derived once, regardless of how many of the edges it supports.
    """
    tables, decision_ids = DerivedTables(db), []
    positions_by_text: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for edges in edge_groups:
        decision_ids.append(decision := insert_decision(db, kind, parent))
        for edge in edges:
            evidence = db.execute("SELECT text, position FROM evidence WHERE edge = ?", [edge.key]).fetchall()
            db.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", [decision, *edge, not evidence])
            for text_id, position in evidence:
                positions_by_text[text_id].setdefault(decision, []).append(position)
    for text_id, positions_by_decision in positions_by_text.items():
        pins = create_pins(TextAnnotations(db, text_id, tables.rules), positions_by_decision, tables)
        db.executemany("INSERT INTO pins VALUES (?, ?, ?)", pins)
    tables.update(positions_by_text)
    return decision_ids


def _list_separated_pairs(db: Database, first: str, second: str) -> set[tuple[int, int]]:
    """Return the pairs of keys that split two names of one entity, or that keep two entities apart."""
    first_matches, second_matches = resolve_reference(db, first), resolve_reference(db, second)
    merged_pairs = [(left, right) for left in first_matches for right in second_matches if left.entity == right.entity]
    pairs = set()
    if not merged_pairs:
        pairs.add((get_unique_entity(db, first, first_matches), get_unique_entity(db, second, second_matches)))
    for pair in merged_pairs:
        kept, detached = sorted(pair, key=lambda match: (match.shared_key is not None, match.key != match.form))
        if detached.key != kept.key:
            other_keys = {kept.key, detached.form, detached.shared_key} - {detached.key}
            pairs.update((detached.key, key) for key in other_keys if key is not None)
    if not pairs:
        hint = "To separate its use in one document, pass NAME@DOCUMENT"
        raise InputError(f"{first!r} and {second!r} are the same name", hint)
    return pairs


def create_pins(
    annotations: TextAnnotations, positions_by_decision: dict[int, list[int]], tables: DerivedTables
) -> Iterator[tuple[int, int, str]]:
    """Yield a ``pins`` row for each decision: its relations, plus one mention of each other name of their entities.

    The extra mentions keep fusion stable: without "Orla Venn", a pinned "Venn" would become another entity.
    """
    relation_mentions = list(annotations.relations)
    document = annotations.to_document(relation_mentions, annotations.entities)
    forms = fuse_mentions(document, annotations.digest, tables.rules, tables.decisions.separated_pairs).forms
    mentions_by_form: dict[int, dict[str, Mention]] = defaultdict(dict)
    for entity, form in zip(document.entities, forms, strict=True):
        mentions_by_form[form][entity.text] = create_mention(entity)
    longest_names = {form: nlargest(MAX_PINNED_NAMES, names, key=len) for form, names in mentions_by_form.items()}
    for decision, positions in positions_by_decision.items():
        relations = [document.relations[position] for position in positions]
        entity_indices = {index for relation in relations for index in (relation.head, relation.tail)}
        pinned_names = {document.entities[index].text for index in entity_indices}
        other_mentions = [
            mentions_by_form[form][name]
            for form in {forms[index] for index in entity_indices}
            for name in longest_names[form]
            if name not in pinned_names
        ]
        pinned = annotations.to_document([relation_mentions[position] for position in positions], other_mentions)
        yield annotations.digest, decision, annotations.encode_pin(pinned)


def insert_decision(db: Database, decision_kind: str, parent: int | None = None) -> int:
    """Insert a row into ``decisions``, and return its id."""
    timestamp = datetime.now(UTC).isoformat(timespec="seconds")
    return db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?)", [decision_kind, timestamp, parent]).lastrowid or 0


def _insert_pairings(db: Database, kind: str, pairs: set[tuple[int, int]]) -> int:
    tables, decision = DerivedTables(db), insert_decision(db, kind)
    db.executemany("INSERT INTO pairings VALUES (?, ?, ?)", [(decision, *pair) for pair in sorted(pairs)])
    tables.update(_find_affected_texts(db, pairs) if kind == "separate" else ())
    return decision


def _iter_dependent_names(db: Database) -> Iterator[tuple[int, int, str]]:
    """Yield ``(form, key, name)`` for each short or local name, whose key need not be a form."""
    rows = db.execute("SELECT form, type, name FROM names WHERE reason != '' OR scope != 'shared'")
    return ((form, compute_shared_key(label, name), name) for form, label, name in rows)


def _find_affected_texts(db: Database, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """Return the ids of the texts whose fusion can change if these ``pairs`` of form or name keys are separated."""
    keys = {key for pair in pairs for key in pair}
    forms = keys | {form for form, key, _ in _iter_dependent_names(db) if key in keys}
    return db.fetch_column(f"SELECT DISTINCT text FROM namings WHERE form {IN_KEYS}", encode_keys(forms))


def resolve_reference(db: Database, reference: str) -> list[_NameMatch]:
    """Return the matches of ``reference``: an id, name or alias, optionally followed by ``@DOCUMENT``."""

    def select_names(name_or_id: str) -> set[tuple[int, str, str, str]]:
        query = "SELECT form, reason, type, name FROM names WHERE folded = ? OR (form = ? AND reason = '')"
        return set(db.execute(query, [compute_key(normalize_name(name_or_id)), parse_id(name_or_id, "n")]))

    keys: set[tuple[int, int, int | None]] = {
        (compute_shared_key(label, name) if reason else form, form, None)
        for form, reason, label, name in select_names(reference)
    }
    if not keys and (form := parse_id(reference, "n")) is not None:
        keys = {(key, key, None) for key in db.fetch_column("SELECT id FROM entities WHERE id = ?", form)}
    name, _, document = reference.partition("@")
    if not keys and document and (name_rows := select_names(name)):
        for digest, *row in db.execute(
            "SELECT digest, form, reason, type, namings.name FROM documents JOIN namings USING (text) "
            f"WHERE documents.id {IN_KEYS}",
            [encode_keys(find_documents(db, document))],
        ):
            if tuple(row) in name_rows:
                keys.add((compute_local_key(shared_key := compute_shared_key(*row[2:]), digest), row[0], shared_key))
    if not keys:
        hint = GraphReader(db).suggest_entity_names(reference) or "Pass its name, an alias, or its id from `query`"
        raise InputError(f"The graph has no entity {reference!r}", hint)
    entity_by_form = resolve_entities(db, {form for _, form, _ in keys})
    return [_NameMatch(key, form, entity_by_form[form], shared_key) for key, form, shared_key in keys]


def get_unique_entity(db: Database, reference: str, matches: list[_NameMatch]) -> int:
    """Return the key of the entity that all ``matches`` of ``reference`` belong to, or raise ``InputError``."""
    if len(keys := {match.entity for match in matches}) > 1:
        query = f"SELECT id, name, type FROM entities WHERE id {IN_KEYS} LIMIT {MAX_LISTED_ITEMS}"
        rows = db.execute(query, [encode_keys(keys)])
        choices = ", ".join(f"{format_entity_id(key)} ({name}, {label})" for key, name, label in rows)
        raise InputError(f"{reference!r} matches {len(keys)} entities", f"Pass NAME@DOCUMENT, or an id: {choices}")
    return matches[0].entity
