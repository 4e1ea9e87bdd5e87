"""Committing documents in batches, and deciding which stored document each of them replaces."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from hf_kg.document import Document
from hf_kg.graph.graph import Graph
from hf_kg.graph.ingestion.loader import DocumentLoader
from hf_kg.graph.keys import compute_key
from hf_kg.graph.storage.annotations import IMPORTED_PREFIX, decode_annotations, encode_annotations, list_scores
from hf_kg.graph.storage.database import Database
from hf_kg.graph.storage.derived_tables import DerivedTables
from hf_kg.graph.storage.document_store import DocumentRow, delete_documents, upsert_documents
from hf_kg.graph.storage.metadata import encode_metadata
from hf_kg.inference.annotator import AnnotationError, Annotator

# A commit rewrites many index pages, so the batch size grows with the stored document count. A crash loses one batch.
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 16, 5000
MAX_UNCOMMITTED_FRACTION = 0.125
MAX_UNCOMMITTED_SECONDS = 10
# Regenerating index.html takes at most PAGE_TIME_FRACTION of the elapsed time of a build.
PAGE_TIME_FRACTION, FIRST_PAGE_DELAY_SECONDS = 0.02, 1

_REPLACED_OUTCOME = "of them with changed text"


class _StoredDocument(NamedTuple):
    row_id: int
    source: str
    name: str
    digest: int
    fingerprint: str
    annotations: str
    meta: str


class BatchWriter:
    """Commits documents in batches, each in one transaction with its derived rows.

    Attributes:
        outcome_counts: The number of documents with each outcome, for the build's summary.
        output_counts: The ``characters`` and ``relations`` in the documents that the annotator returned.
        replacement_counts: The number of documents with a changed text, by source.
    """

    def __init__(self, graph: Graph, db: Database, loader: DocumentLoader, advance: Callable[[int], None]) -> None:
        self.graph, self.db, self.loader, self._advance_progress = graph, db, loader, advance
        self.outcome_counts, self.output_counts = Counter({"stored": 0, _REPLACED_OUTCOME: 0}), Counter[str]()
        self.replacement_counts: Counter[str] = Counter()
        self._batch: list[DocumentRow] = []
        self._commit_time = time.monotonic()
        self._next_page_time = self._commit_time + FIRST_PAGE_DELAY_SECONDS
        self._moved_row_ids: set[int] = set()
        db.create_function("is_missing", 1, cache(_is_source_missing))

    def write_documents(self, documents: Iterable[tuple[Document, str]], annotator: Annotator) -> None:
        """Store each ``(document, fingerprint)``, and run ``annotator`` on those without reusable annotations."""
        pending_items: deque[tuple[Document, DocumentRow]] = deque()
        has_failures = False

        def iter_unannotated_documents() -> Iterator[Document]:
            for document, fingerprint in documents:
                if row := self._reuse_annotations(document, fingerprint):
                    pending_items.append((document, row))
                    yield document

        try:
            for result in annotator.annotate(iter_unannotated_documents()):
                document, row = pending_items.popleft()
                if isinstance(result, AnnotationError):
                    self.loader.skip_document(document, result.message, result.hint)
                    self._advance_progress(1)
                    has_failures = True
                else:
                    self.output_counts.update(characters=len(result.text), relations=len(result.relations))
                    self._enqueue_row(row._replace(annotations=encode_annotations(result)))
        finally:
            self._commit_batch()
        if has_failures and not self.outcome_counts.total():
            raise self.loader.create_no_input_error()

    def delete_stale_documents(self) -> None:
        """Delete documents with a positional id that are absent from their file. Keep those with an explicit id."""
        with self.db.write_transaction():
            files = self.loader.list_complete_files()
            row_ids = [row_id for source, ids in files.items() for row_id in self._reconcile_file(source, ids)]
            if row_ids:
                DerivedTables(self.db).update(delete_documents(self.db, row_ids))
        self.outcome_counts["deleted (missing from source file)"] = len(row_ids)

    def _reconcile_file(self, source: str, is_positional: dict[str, bool]) -> list[int]:
        """Update the ``positional`` column for ``source``, and return the ids of its stale rows."""
        rows = self.db.execute("SELECT name, id, positional FROM documents WHERE source = ?", [source]).fetchall()
        self.db.executemany(
            "UPDATE documents SET positional = ? WHERE id = ?",
            [(is_positional[name], row_id) for name, row_id, flag in rows if is_positional.get(name, flag) != flag],
        )
        missing_flags = {name: flag for name, _, flag in rows if name not in is_positional}
        stale_names = {name for name, flag in missing_flags.items() if flag}
        if all(is_positional.values()):
            # Format version 1 stored no flag. Such a row is positional if its id continues the file's indices.
            unflagged = {name for name, flag in missing_flags.items() if flag is None}
            stale_names.update(takewhile(unflagged.__contains__, map(str, count(len(is_positional)))))
        self.outcome_counts["retained (missing from source file)"] += len(missing_flags) - len(stale_names)
        return [row_id for name, row_id, _ in rows if name in stale_names]

    def _select_documents(self, condition: str, *parameters: object) -> list[_StoredDocument]:
        columns = "documents.id, source, name, digest, fingerprint, annotations, meta"
        query = f"SELECT {columns} FROM documents JOIN texts ON texts.id = documents.text WHERE {condition}"
        return [_StoredDocument(*row) for row in self.db.execute(query, parameters)]

    def _reuse_annotations(self, document: Document, fingerprint: str) -> DocumentRow | None:
        """Store ``document`` if stored annotations apply to it. Otherwise return the row that needs annotations."""
        digest = compute_key(document.text)
        stored = next(iter(self._select_documents("source = ? AND name = ?", document.source, str(document.id))), None)
        meta = encode_metadata(document, self.loader.on_problem)
        row = DocumentRow(document.source, document.id, document.text, fingerprint, meta)
        has_new_metadata = stored is not None and stored.digest == digest and stored.meta != meta
        if has_new_metadata:
            self.outcome_counts["of them with changed metadata"] += 1
        if stored and _must_keep_annotations(stored, document, fingerprint):
            if has_new_metadata:
                self._enqueue_row(row._replace(fingerprint=stored.fingerprint, annotations=stored.annotations))
                return None
            if stored.digest == digest:
                self.outcome_counts["retained (already annotated)"] += 1
            else:
                message = "The graph has an annotated version of this document, with a different text"
                hint = "Pass --annotated, or `remove` the document to let a model replace its annotations"
                self.loader.skip_document(document, message, hint)
            self._advance_progress(1)
            return None
        moved = self._find_moved_document(document, digest, fingerprint, is_new=stored is None)
        row = row._replace(moved_row_id=moved.row_id if moved else None)
        if stored and stored.digest != digest:
            self.replacement_counts[document.source] += 1
        is_current = stored is not None and (stored.digest, stored.fingerprint) == (digest, fingerprint)
        if moved and _must_keep_annotations(moved, document, fingerprint):
            self._enqueue_row(row._replace(fingerprint=moved.fingerprint, annotations=moved.annotations))
        elif is_current and not (moved or has_new_metadata):
            self.outcome_counts["unchanged"] += 1
            self._advance_progress(1)
        elif copies := self._select_documents("digest = ? AND fingerprint = ? LIMIT 1", digest, fingerprint):
            self._enqueue_row(row._replace(annotations=copies[0].annotations))
        else:
            return row
        return None

    def _find_moved_document(
        self, document: Document, digest: int, fingerprint: str, is_new: bool
    ) -> _StoredDocument | None:
        """Return a stored document with this text whose file no longer exists, if ``document`` can replace it."""
        if document.source in self.loader.memory_ids:
            return None
        name, condition = str(document.id), "digest = ? AND source != ? AND is_missing(source) ORDER BY name != ?"
        for stored in self._select_documents(condition, digest, document.source, name):
            has_same_name = is_new and (Path(stored.source).name, stored.name) == (Path(document.source).name, name)
            if stored.row_id not in self._moved_row_ids and (has_same_name or stored.fingerprint == fingerprint):
                self._moved_row_ids.add(stored.row_id)
                self.outcome_counts["of them moved from another path"] += 1
                return stored
        return None

    def _enqueue_row(self, row: DocumentRow) -> None:
        self._batch.append(row)
        self._advance_progress(1)
        batch_size = min(max(MIN_BATCH_SIZE, MAX_UNCOMMITTED_FRACTION * self.outcome_counts["stored"]), MAX_BATCH_SIZE)
        if len(self._batch) >= batch_size or time.monotonic() - self._commit_time > MAX_UNCOMMITTED_SECONDS:
            self._commit_batch()
            if self._commit_time >= self._next_page_time:
                self.graph.refresh(page_only=True)
                self._next_page_time = self._commit_time + (time.monotonic() - self._commit_time) / PAGE_TIME_FRACTION

    def _commit_batch(self) -> None:
        batch, self._batch = self._batch, []
        if batch:
            with self.db.write_transaction():
                derived_tables = DerivedTables(self.db)
                text_ids, replaced_count = upsert_documents(self.db, batch)
                derived_tables.update(text_ids)
            self.outcome_counts.update({"stored": len(batch), _REPLACED_OUTCOME: replaced_count})
        self._commit_time = time.monotonic()


def _must_keep_annotations(stored: _StoredDocument, document: Document, fingerprint: str) -> bool:
    """Return whether ``stored`` takes precedence: annotations over a model, or predictions over no annotations."""
    is_imported = stored.fingerprint.startswith(IMPORTED_PREFIX)
    if is_imported == fingerprint.startswith(IMPORTED_PREFIX):
        return False
    existing = decode_annotations("", stored.annotations)
    if is_imported:
        return bool(existing.classes) or None in list_scores(existing)
    return existing.is_annotated and not document.is_annotated and stored.digest == compute_key(document.text)


def _is_source_missing(source: str) -> bool:
    """Return whether the file ``source`` is missing. An archive member exists if its archive exists."""
    is_path = bool(Path(source).root)
    return is_path and not any(path.is_file() for path in (Path(source), *Path(source).parents))
