"""Incremental maintenance of ``blocks`` and ``inferred_links``, the tables of entity resolution across texts."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache

from hf_kg.graph.fusion.blocking import Role, list_block_entries
from hf_kg.graph.fusion.inference import BlockMember, Context, infer_links
from hf_kg.graph.fusion.rules import COARSE_TYPES, Rules
from hf_kg.graph.fusion.within_text import SurfaceForm
from hf_kg.graph.keys import compute_key
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys

MAX_EXPANSIONS = 50
"""The expansions of a block are ignored if it has more than this many, as a two-letter acronym soon does."""
MAX_CONTEXT_TEXTS = 32
"""The number of texts that represent the context of a form. They are those with the lowest digests."""

_compute_block_key = lru_cache(1 << 17)(compute_key)


class BlockIndex:
    """Reads and updates the blocks. It caches contexts, so create it after ``namings`` and ``names`` are updated."""

    def __init__(self, db: Database, rules: Rules) -> None:
        self._db, self._rules = db, rules
        self._load_contexts, self._load_context = cache(self._select_contexts), cache(self._select_context)

    def update(self, changed_forms: Collection[SurfaceForm], removed_forms: Collection[SurfaceForm]) -> set[int]:
        """Infer the links of the affected blocks again, and return the forms whose links changed.

        Args:
            changed_forms: The surface forms of the changed texts, before and after the change.
            removed_forms: Those of ``changed_forms`` that no text has any more.
        """
        rows = self._list_rows(changed_forms)
        self._db.executemany("INSERT OR IGNORE INTO blocks VALUES (?, ?, ?, ?)", sorted(rows))
        # The context of a form is also evidence in the blocks of the aliases that only other texts use.
        query = f"SELECT form, reason, name, type, scope FROM names WHERE form {IN_KEYS} AND scope = 'shared'"
        stored_forms = self._db.execute(query, [encode_keys({row.form for row in changed_forms})])
        stored_rows = self._list_rows(map(SurfaceForm._make, set(stored_forms).difference(changed_forms)))
        if removed_forms:
            stale_rows = rows - stored_rows - self._list_rows(set(changed_forms).difference(removed_forms))
            self._db.executemany("DELETE FROM blocks WHERE (block, role, kind, form) = (?, ?, ?, ?)", stale_rows)
        blocks = encode_keys({block for block, *_ in rows | stored_rows})
        old_links = set(self._db.execute(f"SELECT * FROM inferred_links WHERE block {IN_KEYS}", [blocks]))
        new_links = {
            (block, *link)
            for block, members in self.iter_blocks(f"block {IN_KEYS}", blocks)
            for link in infer_links(members, self._load_contexts)
        }
        query = "DELETE FROM inferred_links WHERE (block, form, target, reason, is_same_name) = (?, ?, ?, ?, ?)"
        self._db.executemany(query, old_links - new_links)
        self._db.executemany("INSERT INTO inferred_links VALUES (?, ?, ?, ?, ?)", new_links - old_links)
        return {form for link in old_links ^ new_links for form in link[1:3]}

    def iter_blocks(self, condition: str, *parameters: object) -> Iterator[tuple[int, list[BlockMember]]]:
        """Yield the key and members of each block that satisfies the SQL ``condition`` and can contain a link."""
        for block in self._db.fetch_column(
            f"SELECT DISTINCT block FROM blocks names WHERE {condition} AND role = {Role.NAME} "
            "AND EXISTS (SELECT 1 FROM blocks WHERE block = names.block AND form != names.form "
            f"AND (role != {Role.EXPANSION} OR kind = names.kind))",
            *parameters,
        ):
            yield block, list(self._iter_members(block))

    def _list_rows(self, surface_forms: Iterable[SurfaceForm]) -> set[tuple[int, int, int, int]]:
        return {
            (_compute_block_key(spelling), role.value, kind, surface_form.form)
            for surface_form in surface_forms
            for kind in [COARSE_TYPES.index(self._rules.get_type_rule(surface_form.type).kind)]
            for spelling, role, _ in list_block_entries(surface_form, self._rules)
        }

    def _iter_members(self, block: int) -> Iterator[BlockMember]:
        query = f"SELECT form FROM blocks WHERE block = ?1 AND role = {Role.EXPANSION} AND kind IN "
        query += f"(SELECT kind FROM blocks WHERE block = ?1 AND role = {Role.NAME}) LIMIT {MAX_EXPANSIONS + 1}"
        expansions = self._db.fetch_column(query, block)
        forms = self._db.fetch_column(f"SELECT form FROM blocks WHERE block = ? AND role < {Role.EXPANSION}", block)
        max_role = Role.ALIAS if len(expansions) > MAX_EXPANSIONS else Role.EXPANSION
        rows_by_form = defaultdict(list)
        for *columns, text_count in self._db.execute(
            f"SELECT form, reason, name, type, scope, texts FROM names WHERE form {IN_KEYS}",
            [encode_keys(forms + expansions if max_role == Role.EXPANSION else forms)],
        ):
            rows_by_form[columns[0]].append((SurfaceForm._make(columns), text_count))
        for rows in rows_by_form.values():
            name_counts = [(text_count, row.name) for row, text_count in rows if not row.reason]
            form_details = max(name_counts)[1], sum(text_count for text_count, _ in name_counts)
            for row, text_count in rows:
                for spelling, role, reason in list_block_entries(row, self._rules):
                    if role <= max_role and _compute_block_key(spelling) == block:
                        kind, is_local = self._rules.get_type_rule(row.type).kind, row.scope == "local"
                        yield BlockMember(
                            row.form, role, reason, row.name, row.type, kind, is_local, text_count, *form_details
                        )

    def _select_contexts(self, form: int) -> list[Context]:
        query = "SELECT DISTINCT digest, text FROM namings WHERE form = ? ORDER BY digest LIMIT ?"
        return [self._load_context(text_id) for _, text_id in self._db.execute(query, [form, MAX_CONTEXT_TEXTS])]

    def _select_context(self, text_id: int) -> Context:
        query = "SELECT json_group_array(name) FROM namings WHERE text = ? AND reason = '' AND scope = 'shared'"
        return frozenset(json.loads(self._db.fetch_value(query, text_id)))
