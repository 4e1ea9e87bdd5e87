"""An in-memory index of review decisions, for fusion and for deriving the status of edges."""

from collections import defaultdict
from typing import NamedTuple

from hf_kg.graph.fusion.across_texts import LinkConstraint
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.keys import compute_key
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys

RENAME_REASON = "renamed"
"""The ``reason`` of the row in ``names`` that makes the name of a rename decision searchable."""


class Override(NamedTuple):
    """The name or type that a ``rename`` or ``retype`` decision assigns to the entity of ``form``."""

    decision: int
    kind: str
    form: int
    value: str


class EdgeIdentity(NamedTuple):
    """The fields that identify an edge. ``head`` and ``tail`` are entity keys, and ``qualifiers`` is a JSON list."""

    head: int
    relation: str
    tail: int
    qualifiers: str = "[]"

    @property
    def key(self) -> int:
        return compute_key(*self)

    def canonicalize(self, rules: Rules) -> EdgeIdentity:
        """Return this edge in the direction in which ``rules`` store it."""
        return EdgeIdentity(*rules.canonicalize_triple(self.head, self.relation, self.tail), self.qualifiers)


def resolve_entities(db: Database, forms: set[int]) -> dict[int, int]:
    """Map each of ``forms`` to the key of its entity."""
    members = db.execute(f"SELECT form, entity FROM members WHERE form {IN_KEYS}", [encode_keys(forms)])
    return {form: form for form in forms} | dict(members)


class DecisionIndex:
    """All decisions. Each verdict (an accept or reject decision) is mapped to the current edge of its forms.

    Attributes:
        kinds: Maps a decision id to its ``Decision.kind``.
        constraints: Maps a form to the merges and separations that involve it.
        separated_pairs: The pairs of forms that must not be merged, in both orders.
        verdicts: Maps an edge key to the id of the latest decision that accepts or rejects it.
        suggested_edges: The edges that were accepted or rejected without evidence, by key.
        overrides: The renames and retypes, oldest first.
    """

    def __init__(self, db: Database, rules: Rules) -> None:
        self.kinds: dict[int, str] = dict(db.execute("SELECT id, kind FROM decisions"))
        self.constraints: dict[int, list[LinkConstraint]] = defaultdict(list)
        self.separated_pairs: set[tuple[int, int]] = set()
        for decision, first, second in db.execute("SELECT * FROM pairings"):
            constraint = LinkConstraint(decision, self.kinds[decision] != "separate", first, second)
            self.constraints[first].append(constraint)
            self.constraints[second].append(constraint)
            if not constraint.must_link:
                self.separated_pairs.update([(first, second), (second, first)])
        rows = db.execute("SELECT * FROM verdicts ORDER BY decision").fetchall()
        entity_keys = resolve_entities(db, {form for _, head, _, tail, *_ in rows for form in (head, tail)})
        self.verdicts: dict[int, int] = {}
        self.suggested_edges: dict[int, EdgeIdentity] = {}
        for decision, head, relation, tail, qualifiers, is_suggested in rows:
            edge = EdgeIdentity(entity_keys[head], relation, entity_keys[tail], qualifiers).canonicalize(rules)
            self.verdicts[edge.key] = decision
            if is_suggested:
                self.suggested_edges[edge.key] = edge
        query = "SELECT decision, kind, form, value FROM overrides JOIN decisions ON id = decision ORDER BY decision"
        self.overrides = list(map(Override._make, db.execute(query)))

    def resolve_overrides(self, db: Database) -> dict[tuple[int, str], str]:
        """Map ``(entity key, kind)`` to the latest value. A later merge into another entity cancels an override."""
        entity_keys, values = resolve_entities(db, {override.form for override in self.overrides}), {}
        for decision, kind, form, value in self.overrides:
            entity = entity_keys[form]
            later_ids = (item.decision for item in self.constraints.get(entity, ()) if item.decision > decision)
            if form == entity or all(self.kinds[later_id] != "merge" for later_id in later_ids):
                values[entity, kind] = value
        return values
