"""Inserting, finding and deleting rows of the ``documents`` and ``texts`` tables."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hf_kg.errors import InputError
from hf_kg.graph.keys import compute_key
from hf_kg.graph.storage.database import IN_KEYS, Database, encode_keys
from hf_kg.graph.storage.decision_transfer import transfer_decisions

MAX_LISTED_ITEMS = 5
"""The maximum number of items that a message lists."""


class DocumentRow(NamedTuple):
    """A document to store. ``fingerprint`` identifies what produced its encoded ``annotations``.

    ``meta`` is a JSON object. ``moved_row_id`` is the row that holds this document under its previous path, and
    is deleted.
    """

    source: str
    id: int | str | None
    text: str
    fingerprint: str
    meta: str
    annotations: str = ""
    moved_row_id: int | None = None


def resolve_source(path: str | Path) -> str:
    """Return the canonical path of a file, as the ``source`` column stores it."""
    return escape_surrogates(str(Path(path).resolve()))


def escape_surrogates(name: str) -> str:
    """Escape the surrogates that represent non-UTF-8 bytes in a file name, which SQLite rejects."""
    return name.encode(errors="backslashreplace").decode()


def parse_document_id(name: str, is_numeric: bool) -> int | str:
    """Return a document's id from its ``name`` and ``numeric`` columns."""
    return int(name) if is_numeric else name


def upsert_documents(db: Database, documents: Iterable[DocumentRow]) -> tuple[set[int], int]:
    """Insert each document, or replace the stored document with the same source and id.

    Returns:
        The ids of the texts whose derived rows are outdated, and the number of documents whose text was replaced.
    """
    text_ids, replaced_text_ids = set(), []
    for document in documents:
        digest, identity = compute_key(document.text), (document.source, str(document.id))
        old_text_id = db.fetch_value("SELECT text FROM documents WHERE source = ? AND name = ?", *identity)
        if old_text_id or document.moved_row_id:
            condition = "meta != ? AND ((source = ? AND name = ?) OR id = ?)"
            _mark_metadata_for_scrubbing(db, condition, document.meta, *identity, document.moved_row_id)
        db.execute("INSERT OR IGNORE INTO texts VALUES (NULL, ?, ?)", [digest, document.text])
        text_id = db.fetch_value("SELECT id FROM texts WHERE digest = ?", digest)
        db.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?3, ?4, ?5, ?6, NULL, ?7) ON CONFLICT (source, name) "
            "DO UPDATE SET numeric = ?3, text = ?4, fingerprint = ?5, annotations = ?6, meta = ?7",
            [*identity, type(document.id) is int, text_id, document.fingerprint, document.annotations, document.meta],
        )
        text_ids.add(text_id)
        if document.moved_row_id is not None:
            db.execute("DELETE FROM documents WHERE id = ? AND text = ?", [document.moved_row_id, text_id])
        if old_text_id not in (None, text_id):
            replaced_text_ids.append(old_text_id)
            transfer_decisions(db, old_text_id, digest, document.text)
    _delete_unreferenced_texts(db, replaced_text_ids)
    return text_ids.union(replaced_text_ids), len(replaced_text_ids)


def delete_documents(db: Database, row_ids: Iterable[int]) -> set[int]:
    """Delete these documents, and return the ids of the texts whose derived rows are outdated."""
    keys = encode_keys(row_ids)
    text_ids = set(db.fetch_column(f"SELECT text FROM documents WHERE id {IN_KEYS}", keys))
    _mark_metadata_for_scrubbing(db, f"id {IN_KEYS}", keys)
    db.execute(f"DELETE FROM documents WHERE id {IN_KEYS}", [keys])
    _delete_unreferenced_texts(db, text_ids)
    return text_ids


def _mark_metadata_for_scrubbing(db: Database, condition: str, *parameters: object) -> None:
    """Schedule the erasure of the metadata of the documents that satisfy ``condition``, if any has metadata."""
    if db.fetch_value(f"SELECT 1 FROM documents WHERE meta != '{{}}' AND {condition} LIMIT 1", *parameters):
        db.mark_for_scrubbing()


def _delete_unreferenced_texts(db: Database, text_ids: Iterable[int]) -> None:
    is_unreferenced = "NOT EXISTS (SELECT 1 FROM documents WHERE documents.text = texts.id)"
    if db.execute(f"DELETE FROM texts WHERE id {IN_KEYS} AND {is_unreferenced}", [encode_keys(text_ids)]).rowcount:
        db.mark_for_scrubbing()


def find_documents(db: Database, reference: str) -> list[int]:
    """Return the row ids that ``reference`` selects: a unique id, ``FILE:ID``, or a whole file or directory.

    A file matches by resolved path, or by a unique path suffix. A directory or an archive matches by resolved path,
    even if it was deleted. Data that was in memory matches by its name, which also selects its splits.

    Raises:
        InputError: ``reference`` matches no document, or documents in several files.
    """
    reference = escape_surrogates(reference)
    candidates = [(None, reference), (reference, None)]
    candidates += [(reference[: match.start()], reference[match.end() :]) for match in re.finditer("[:#]", reference)]
    for file, name in candidates:
        sources = dict(db.execute("SELECT id, source FROM documents WHERE name = coalesce(?, name)", [name]))
        if file is not None:
            path, suffix = resolve_source(file), str(Path("/", file))
            exact_matches = {row_id: source for row_id, source in sources.items() if source in (path, file)}
            sources = exact_matches or {row_id: source for row_id, source in sources.items() if source.endswith(suffix)}
        if len(paths := sorted(set(sources.values()))) > 1:
            choices = [path if name is None else f"{path}:{name}" for path in paths[:MAX_LISTED_ITEMS]]
            raise InputError(f"{reference!r} is in {len(paths)} files", f"Specify one, such as: {', '.join(choices)}")
        if sources:
            return list(sources)
    for prefix in (f"{reference}/", resolve_source(reference).rstrip(os.sep) + os.sep) if reference else ():
        if row_ids := db.fetch_column("SELECT id FROM documents WHERE instr(source, ?) = 1", prefix):
            return row_ids
    raise InputError(f"The graph has no document {reference!r}", "Pass an id, FILE:ID, a file or a directory")
