"""The on-disk cache of a chat model's answers, so that no request is billed twice."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hf_kg.errors import InputError

LOCK_TIMEOUT_SECONDS = 60


def get_cache_path() -> Path:
    """Return the path of the user's answer cache."""
    if path := os.environ.get("HF_KG_LLM_CACHE"):
        return Path(path)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hf_kg", "answers.sqlite")


def compute_cache_key(request: object) -> str:
    """Return a SHA-256 digest of a JSON-serializable ``request``."""
    return hashlib.sha256(json.dumps(request).encode()).hexdigest()


class AnswerCache:
    """A thread-safe map from request digests to answers. Answers quote documents, so only the user can read it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        with self._connect() as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL)")

    def get(self, key: str) -> str | None:
        with self._connect() as connection:
            row = connection.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def __setitem__(self, key: str, answer: str) -> None:
        with self._connect() as connection:
            connection.execute("REPLACE INTO answers VALUES (?, ?)", [key, answer])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=LOCK_TIMEOUT_SECONDS, autocommit=True)) as connection:
                yield connection
        except sqlite3.Error as error:
            hint = "Delete the file, or set HF_KG_LLM_CACHE to another path"
            raise InputError(f"The answer cache is unusable ({error})", hint, location=self.path) from None
