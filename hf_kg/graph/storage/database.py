"""Connections, transactions and the format version of a graph's SQLite database."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from hf_kg.common.progress import logger
from hf_kg.errors import InputError
from hf_kg.graph.fusion.rules import Rules
lazy from hf_kg.common.files import atomic_write

DATABASE_FILE, PAGE_FILE = "graph.db", "index.html"
SUGGESTER_FILE = "suggester.safetensors"
FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"hfkg")
# A writer waits SHORT_BUSY_TIMEOUT_SECONDS for the lock, then logs a message and waits BUSY_TIMEOUT_SECONDS.
SHORT_BUSY_TIMEOUT_SECONDS, BUSY_TIMEOUT_SECONDS = 2, 30

IN_KEYS = "IN (SELECT value FROM json_each(?))"
"""An SQL membership test to append to a column name. Its parameter is ``encode_keys(keys)``."""

_BUSY = "Another process is writing to the graph", "Try again when it has finished"
_CORRUPT = "The file is not a graph database, or is corrupt", "Restore it from a backup, or build into a new directory"
_NOT_WRITABLE = "The graph cannot be opened for writing", "Check the permissions of its directory"
_DISK_HINT = "Committed data is intact. Free disk space and run the command again"
_MESSAGES_BY_ERROR_CODE = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_FULL: ("The disk is full", _DISK_HINT),
    sqlite3.SQLITE_IOERR: ("The disk is full or failing", _DISK_HINT),
    sqlite3.SQLITE_NOTADB: _CORRUPT,
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
}


class Database(sqlite3.Connection):
    """A connection to a graph's database."""

    def fetch_column(self, query: str, *parameters: object) -> list[Any]:
        """Return the values that the single-column ``query`` selects."""
        return [value for (value,) in self.execute(query, parameters)]

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first value that the single-column ``query`` selects, or None if it selects no row."""
        return next(iter(self.fetch_column(query, *parameters)), None)

    def execute_file(self, name: str) -> None:
        """Run the SQL file ``name`` of this package in the current transaction, which ``executescript`` would end."""
        for statement in Path(__file__).with_name(name).read_text(encoding="utf-8").split(";\n"):
            self.execute(statement)

    def get_format_version(self) -> int:
        return self.fetch_value("PRAGMA user_version")

    def load_rules(self) -> Rules:
        return _parse_rules(self.fetch_value("SELECT value FROM settings WHERE name = 'rules'") or "{}")

    @contextmanager
    def write_transaction(self) -> Iterator[None]:
        """Run the block in one transaction. Writers are serialized, and readers see the previous committed state."""
        self._set_busy_timeout(SHORT_BUSY_TIMEOUT_SECONDS)
        try:
            self.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if _get_primary_code(error) != sqlite3.SQLITE_BUSY:
                raise
            logger.info("%s; waiting up to %d seconds", _BUSY[0], BUSY_TIMEOUT_SECONDS)
        finally:
            self._set_busy_timeout(BUSY_TIMEOUT_SECONDS)
        if not self.in_transaction:
            self.execute("BEGIN IMMEDIATE")
        with self:
            yield

    def mark_for_scrubbing(self) -> None:
        """Record that text or metadata was deleted, and truncate ``index.html``, which may contain it.

        ``index.html`` is replaced with an empty file and not unlinked, which preserves its file mode. The stored
        suggestion model is deleted, because it was trained on the deleted edges.
        """
        self.execute("REPLACE INTO settings VALUES ('scrub', random())")
        page_path = Path(self.execute("PRAGMA database_list").fetchone()[2]).with_name(PAGE_FILE)
        page_path.with_name(SUGGESTER_FILE).unlink(missing_ok=True)
        if page_path.is_file() and page_path.stat().st_size:
            with atomic_write(page_path, kind="graph") as temporary_path:
                temporary_path.write_bytes(b"")

    def scrub(self) -> None:
        """Vacuum the file after ``mark_for_scrubbing``: ``secure_delete`` does not zero stale copies of moved rows."""
        if marker := self.fetch_value("SELECT value FROM settings WHERE name = 'scrub'"):
            self.execute("VACUUM")
            self._set_busy_timeout(SHORT_BUSY_TIMEOUT_SECONDS)
            # If a reader holds an old snapshot, the old pages remain until the last connection closes.
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            with self.write_transaction():
                self.execute("DELETE FROM settings WHERE name = 'scrub' AND value = ?", [marker])

    def _set_busy_timeout(self, seconds: float) -> None:
        self.execute(f"PRAGMA busy_timeout = {round(1000 * seconds)}")


def encode_keys(keys: Iterable[int] | Iterable[str]) -> str:
    """Return ``keys`` as a JSON array, sorted so that an index is scanned sequentially."""
    return json.dumps(sorted(keys))


@contextmanager
def connect(path: Path, create: bool = False) -> Iterator[Database]:
    """Open the database at ``path`` in autocommit mode. With ``create``, add the tables if it has none.

    Raises:
        InputError: The file is not a graph of a supported format version, or a lock, permission or disk error occurs.
    """
    # WAL mode needs a writable directory even for reading. With neither write access nor a log, there is no writer.
    is_immutable = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    uri = path.absolute().as_uri() + ("?immutable=1" if is_immutable else "")
    try:
        db = sqlite3.connect(uri, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True, factory=Database)
        with closing(db):
            db.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -400000")
            if create and _is_database_empty(db):
                _create_tables(db)
            _check_format(db, path)
            yield db
    except sqlite3.Error as error:
        if message_and_hint := _MESSAGES_BY_ERROR_CODE.get(_get_primary_code(error)):
            raise InputError(*message_and_hint, location=path) from error
        raise


@lru_cache(4)
def _parse_rules(settings: str) -> Rules:
    return Rules(json.loads(settings))


def _get_primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_database_empty(db: Database) -> bool:
    return db.fetch_value("SELECT 1 FROM sqlite_master LIMIT 1") is None


def _create_tables(db: Database) -> None:
    # A large batch touches most pages of each index, and fewer, larger pages take fewer system calls.
    db.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
    with db.write_transaction():
        # Another process may have created the tables while this one waited for the lock.
        if _is_database_empty(db):
            db.execute_file("schema.sql")
            db.execute_file("derived.sql")
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _check_format(db: Database, path: Path) -> None:
    if _is_database_empty(db):
        hint = "Restore it from a backup, or delete its directory and build the graph again"
        raise InputError("The file is empty: it was truncated, or its first build was killed", hint, location=path)
    if db.fetch_value("PRAGMA application_id") != APPLICATION_ID:
        raise InputError(*_CORRUPT, location=path)
    if (version := db.get_format_version()) > FORMAT_VERSION:
        message = f"The graph has format version {version}, and this release reads version {FORMAT_VERSION}"
        raise InputError(message, "Upgrade hf_kg", location=path)
