"""Incremental maintenance of the derived tables, at a cost proportional to the size of a change.

Surface forms, alias links and evidence each depend on one text. An update deletes and derives those rows for the
changed texts, then recomputes only the entities and edges that they affect. The result equals a full rebuild.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from hf_kg.graph.fusion.across_texts import InferredLink, group_forms
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.fusion.within_text import SurfaceForm, fuse_mentions
from hf_kg.graph.keys import compute_key, format_edge_id, format_entity_id
from hf_kg.graph.quotes import QuoteLocator
from hf_kg.graph.storage.annotations import TextAnnotations
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys
from hf_kg.graph.storage.decisions import RENAME_REASON, DecisionIndex, EdgeIdentity, resolve_entities
from hf_kg.graph.storage.derived_links import BlockIndex

DERIVED_TABLES = ("namings", "links", "evidence", "names", "blocks", "inferred_links", "members", "entities", "edges")
TEXT_BATCH_SIZE = 5000
HIDDEN_STATUSES = ("rejected", "loop")

type _Row = tuple[Any, ...]


class _Evidence(NamedTuple):
    """A row of the ``evidence`` table without its ``edge`` column.

    Attributes:
        origin: ``(text, position, digest, document)``.
        head: ``(form, start, end)``, as is ``tail``.
        details: ``(quote_start, quote_end, score, decision)``.
    """

    origin: _Row
    head: _Row
    tail: _Row
    relation: str
    qualifiers: str
    details: _Row


class DerivedTables:
    """Instantiate before changing the primary tables, and call ``update`` afterwards in the same transaction."""

    def __init__(self, db: Database) -> None:
        self.db, self.rules = db, db.load_rules()
        self.decisions = DecisionIndex(db, self.rules)

    def rebuild(self) -> None:
        """Derive all tables again under the stored rules, and delete the stored suggestions."""
        for table in (*DERIVED_TABLES, "suggestions"):
            self.db.execute(f"DELETE FROM {table}")
        self.rules = self.db.load_rules()
        self.decisions.constraints.clear()
        self.decisions.overrides.clear()
        self.update(self.db.fetch_column("SELECT id FROM texts"))

    def update(self, text_ids: Iterable[int]) -> None:
        """Apply changes to the documents or pins of ``text_ids``, and changes to any decision."""
        text_ids = sorted(text_ids)
        for start in range(0, len(text_ids) or 1, TEXT_BATCH_SIZE):
            batch_update = _BatchUpdate(self.db, self.rules, self.decisions)
            batch_update.apply(encode_keys(text_ids[start : start + TEXT_BATCH_SIZE]))
            self.decisions = batch_update.decisions


class _BatchUpdate:
    """The update for one batch of texts. The ``dirty_*`` sets collect the keys that later stages must recompute."""

    def __init__(self, db: Database, rules: Rules, previous_decisions: DecisionIndex) -> None:
        self.db, self.rules, self.previous_decisions = db, rules, previous_decisions
        self.decisions = DecisionIndex(db, rules)
        self.name_count_deltas: Counter[SurfaceForm] = Counter()
        self.pending_namings: list[_Row] = []
        self.pending_links: list[_Row] = []
        self.pending_evidence: list[_Evidence] = []
        self.dirty_forms: set[int] = set()
        self.dirty_entities: set[int] = set()
        self.dirty_edges: set[int] = set()
        self.removed_names_and_ids: set[str] = set()

    def apply(self, text_keys: str) -> None:
        self._delete_text_rows(text_keys)
        for text_id in self.db.fetch_column(f"SELECT id FROM texts WHERE id {IN_KEYS}", text_keys):
            self._derive_text_rows(text_id)
        self.db.executemany("INSERT INTO namings VALUES (?, ?, ?, ?, ?, ?, ?)", self.pending_namings)
        self.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?)", self.pending_links)
        before, after = self.previous_decisions.constraints, self.decisions.constraints
        self.dirty_forms.update(form for form in {*before, *after} if before.get(form) != after.get(form))
        self._apply_override_changes()
        removed_forms = self._update_names()
        self.dirty_forms |= BlockIndex(self.db, self.rules).update(self.name_count_deltas.keys(), removed_forms)
        if self._regroup_forms(self.dirty_forms):
            self.decisions = DecisionIndex(self.db, self.rules)
        self._update_entities()
        self._update_edges(self._insert_evidence())
        self._delete_stale_suggestions()

    def _delete_text_rows(self, text_keys: str) -> None:
        def pop_rows(table: str, columns: str) -> list[_Row]:
            rows = self.db.execute(f"SELECT {columns} FROM {table} WHERE text {IN_KEYS}", [text_keys]).fetchall()
            self.db.execute(f"DELETE FROM {table} WHERE text {IN_KEYS}", [text_keys])
            return rows

        self.name_count_deltas.subtract(map(SurfaceForm._make, pop_rows("namings", "form, reason, name, type, scope")))
        self.dirty_forms.update(*pop_rows("links", "short, full"))
        self.dirty_edges.update(*pop_rows("evidence", "edge"))

    def _derive_text_rows(self, text_id: int) -> None:
        annotations = TextAnnotations(self.db, text_id, self.rules)
        document, digest = annotations.to_document(annotations.relations, annotations.entities), annotations.digest
        forms, surface_forms, links = fuse_mentions(document, digest, self.rules, self.decisions.separated_pairs)
        self.pending_namings += [(text_id, *surface_form, digest) for surface_form in sorted(surface_forms)]
        self.pending_links += [(text_id, *link) for link in links]
        self.name_count_deltas.update(surface_forms)
        self.dirty_forms.update(form for link in links for form in link[:2])
        quote_locator = QuoteLocator(annotations.text)
        for position, (mention, relation) in enumerate(zip(annotations.relations, document.relations, strict=True)):
            if self.rules.same and normalize_name(relation.label) in self.rules.same:
                continue
            (head, label, tail), provenance = mention, annotations.relations[mention]
            origin = text_id, position, digest, provenance.document_row_id
            ends = (forms[relation.head], head.start, head.end), (forms[relation.tail], tail.start, tail.end)
            details = *quote_locator.find_bounds(*mention.span), provenance.score, provenance.decision
            self.pending_evidence.append(_Evidence(origin, *ends, label, mention.qualifiers, details))

    def _apply_override_changes(self) -> None:
        """Index the names of new renames, remove those of undone renames, and mark the affected entities as dirty."""
        overrides = set(self.decisions.overrides)
        for override in overrides.symmetric_difference(self.previous_decisions.overrides):
            self.dirty_entities.update(resolve_entities(self.db, {override.form}).values())
            if override.kind == "rename":
                surface_form = SurfaceForm(override.form, RENAME_REASON, override.value, "", "local")
                self.name_count_deltas[surface_form] += 1 if override in overrides else -1

    def _regroup_forms(self, forms: set[int]) -> bool:
        """Regroup all forms that links and constraints connect to ``forms``. Return whether any changed its entity."""
        links, inferred_links, constraints, frontier = set(), set(), set(), set(forms)
        while frontier:
            keys, query = encode_keys(frontier), f"SELECT short, full, min(reason) FROM links WHERE short {IN_KEYS}"
            outgoing = self.db.execute(f"{query} GROUP BY 1, 2", [keys]).fetchall()
            incoming = self.db.fetch_column(f"SELECT DISTINCT short FROM links WHERE full {IN_KEYS}", keys)
            adjacent = {constraint for form in frontier for constraint in self.decisions.constraints.get(form, ())}
            query = f"SELECT form, target, reason, is_same_name FROM inferred_links WHERE form {IN_KEYS} OR target "
            inferred = list(map(InferredLink._make, self.db.execute(query + IN_KEYS, [keys, keys])))
            neighbours = {*incoming, *(form for link in (*outgoing, *inferred) for form in link[:2])}
            frontier = neighbours.union(*((constraint.first, constraint.second) for constraint in adjacent)) - forms
            forms |= frontier
            links.update(outgoing)
            inferred_links.update(inferred)
            constraints.update(adjacent)
        before, members = resolve_entities(self.db, forms), group_forms(constraints, links, inferred_links)
        self.db.execute(f"DELETE FROM members WHERE form {IN_KEYS}", [encode_keys(forms)])
        self.db.executemany("INSERT INTO members VALUES (?, ?, ?)", [(form, *row) for form, row in members.items()])
        after = resolve_entities(self.db, forms)
        moved_forms = {form for form in forms if before[form] != after[form]}
        self.dirty_entities.update(entity_keys[form] for form in moved_forms for entity_keys in (before, after))
        self._detach_evidence(encode_keys(moved_forms), encode_keys({before[form] for form in moved_forms}))
        return bool(moved_forms)

    def _detach_evidence(self, form_keys: str, entity_keys: str) -> None:
        """Move the evidence of these forms from the edges of their previous entities to ``pending_evidence``."""
        edges = f"SELECT id FROM edges WHERE head {IN_KEYS} UNION SELECT id FROM edges WHERE tail {IN_KEYS}"
        query = f"SELECT * FROM evidence WHERE edge IN ({edges}) AND (head {IN_KEYS} OR tail {IN_KEYS})"
        rows = self.db.execute(query, [entity_keys, entity_keys, form_keys, form_keys]).fetchall()
        self.db.executemany("DELETE FROM evidence WHERE text = ? AND position = ?", [row[:2] for row in rows])
        self.pending_evidence += [_Evidence(row[:4], row[4:7], row[7:10], row[10], row[11], row[12:16]) for row in rows]
        self.dirty_edges.update(row[-1] for row in rows)

    def _update_names(self) -> list[SurfaceForm]:
        """Apply ``name_count_deltas``, and return the surface forms that no text has any more."""
        deltas = {surface_form: delta for surface_form, delta in self.name_count_deltas.items() if delta}
        self.db.executemany(
            "INSERT INTO names VALUES (?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (form, reason, name, type, scope) DO UPDATE SET texts = texts + excluded.texts",
            sorted((*row, compute_key(normalize_name(row.name)), delta) for row, delta in deltas.items()),
        )
        query = "DELETE FROM names WHERE form = ? AND reason = ? AND name = ? AND type = ? AND scope = ? AND texts = 0"
        removed = [row for row, delta in deltas.items() if delta < 0 and self.db.execute(query, row).rowcount]
        self.removed_names_and_ids.update(row.name for row in removed)
        self.dirty_entities.update(resolve_entities(self.db, {row.form for row in deltas if not row.reason}).values())
        return removed

    def _update_entities(self) -> None:
        """An entity exists while a text mentions it. Its preferred name is that of the form equal to its key."""
        best_names: dict[int, _Row] = {}
        for entity, form, name, label, scope in self.db.execute(
            f"SELECT coalesce(entity, form), form, name, type, scope FROM names LEFT JOIN members USING (form) "
            f"WHERE form {IN_KEYS} AND names.reason = '' AND entity IS NULL UNION ALL "
            f"SELECT entity, form, name, type, scope FROM members CROSS JOIN names USING (form) "
            f"WHERE entity {IN_KEYS} AND names.reason = ''",
            [encode_keys(self.dirty_entities)] * 2,
        ):
            rank = (
                form != entity,
                scope in ("local", "event"),
                -len(normalize_name(name)),
                name.isupper() or name.islower(),
            )
            candidate = *rank, len(name.encode()), name, label, scope
            best_names[entity] = min(candidate, best_names.get(entity, candidate))
        overrides = self.decisions.resolve_overrides(self.db)
        self.db.executemany(
            "INSERT INTO entities (id, name, type, scope) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (id) DO UPDATE SET name = ?2, type = ?3, scope = ?4 "
            "WHERE (name, type, scope) != (?2, ?3, ?4)",
            [
                (entity, overrides.get((entity, "rename"), name), overrides.get((entity, "retype"), label), scope)
                for entity, (*_, name, label, scope) in best_names.items()
            ],
        )
        removed_keys = self.dirty_entities - best_names.keys()
        self.db.execute(f"DELETE FROM entities WHERE id {IN_KEYS}", [encode_keys(removed_keys)])
        self.removed_names_and_ids.update(map(format_entity_id, removed_keys))

    def _insert_evidence(self) -> dict[int, EdgeIdentity]:
        """Insert ``pending_evidence``, and return the edges that it belongs to, by key."""
        forms = {end[0] for evidence in self.pending_evidence for end in (evidence.head, evidence.tail)}
        entity_keys, rows = resolve_entities(self.db, forms), []
        edge_keys: dict[tuple[int, str, int, str], int] = {}
        is_symmetric = cache(self.rules.is_symmetric)
        for origin, head, tail, relation, qualifiers, details in self.pending_evidence:
            if is_symmetric(relation) and (entity_keys[head[0]], head) > (entity_keys[tail[0]], tail):
                head, tail = tail, head
            edge = entity_keys[head[0]], relation, entity_keys[tail[0]], qualifiers
            if (key := edge_keys.get(edge)) is None:
                key = edge_keys[edge] = EdgeIdentity(*edge).key
            rows.append((*origin, *head, *tail, relation, qualifiers, *details, key))
        self.db.executemany(f"INSERT INTO evidence VALUES ({', '.join('?' * 17)})", rows)
        return {key: EdgeIdentity(*edge) for edge, key in edge_keys.items()}

    def _update_edges(self, edges_with_new_evidence: dict[int, EdgeIdentity]) -> None:
        current, previous = self.decisions, self.previous_decisions
        identities = current.suggested_edges | edges_with_new_evidence
        changed_verdicts = {key for key, _ in current.verdicts.items() ^ previous.verdicts.items()}
        keys = encode_keys(self.dirty_edges.union(identities, changed_verdicts, previous.suggested_edges))
        old = {row[0]: row for row in self.db.execute(f"SELECT * FROM edges WHERE id {IN_KEYS}", [keys])}
        identities |= {key: EdgeIdentity._make(row[1:5]) for key, row in old.items()}
        new = {row[0]: row for row in self._compute_edge_rows(keys, identities)}
        self.db.executemany(
            "INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?6, ?7) ON CONFLICT (id) DO UPDATE SET score = ?6, status = ?7",
            [row for key, row in new.items() if row != old.get(key)],
        )
        self.db.execute(f"DELETE FROM edges WHERE id {IN_KEYS}", [encode_keys(old.keys() - new.keys())])
        before, after = ({key for key, row in rows.items() if row[-1] not in HIDDEN_STATUSES} for rows in (old, new))
        deltas = Counter(end for key in after - before for end in (identities[key].head, identities[key].tail))
        deltas.subtract(end for key in before - after for end in (identities[key].head, identities[key].tail))
        self.db.executemany("UPDATE entities SET degree = degree + ?2 WHERE id = ?1", sorted(deltas.items()))
        self.removed_names_and_ids.update(map(format_edge_id, before - after))

    def _compute_edge_rows(self, keys: str, identities: dict[int, EdgeIdentity]) -> Iterator[_Row]:
        """An edge exists while it has evidence, or was decided as a suggestion and both its entities exist."""
        for key, score, is_annotated, decision in self.db.execute(
            "SELECT value, (SELECT max(score) FROM evidence WHERE edge = value), "
            "EXISTS (SELECT 1 FROM evidence WHERE edge = value AND score IS NULL), "
            "(SELECT max(decision) FROM evidence WHERE edge = value AND decision IS NOT NULL) FROM json_each(?)",
            [keys],
        ):
            suggestion = self.decisions.suggested_edges.get(key)
            if is_annotated or score is not None or (suggestion and self._has_both_entities(suggestion)):
                edge = identities[key]
                verdict = self.decisions.kinds.get(max(decision or 0, self.decisions.verdicts.get(key, 0)))
                if verdict:
                    yield key, *edge, 1.0, "rejected" if verdict == "reject" else "accepted"
                elif is_annotated:
                    yield key, *edge, 1.0, "annotated"
                else:
                    yield key, *edge, score, "loop" if edge.head == edge.tail else "predicted"

    def _has_both_entities(self, edge: EdgeIdentity) -> bool:
        return all(self.db.fetch_value("SELECT 1 FROM entities WHERE id = ?", key) for key in (edge.head, edge.tail))

    def _delete_stale_suggestions(self) -> None:
        """Delete each suggestion that has become an edge, or that refers to a removed name, entity or edge."""
        self.db.execute(
            "DELETE FROM suggestions WHERE EXISTS (SELECT 1 FROM edges WHERE id = edge) "
            f"OR EXISTS (SELECT 1 FROM json_tree(details) WHERE atom {IN_KEYS})",
            [encode_keys(self.removed_names_and_ids)],
        )
