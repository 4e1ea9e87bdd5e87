"""The record of which files in an output directory hf_kg wrote, with the SHA-256 of each."""

import hashlib
import json
from collections.abc import Collection, Iterable
from pathlib import Path

from hf_kg.errors import InputError

FORMAT_VERSION = 1


class Manifest:
    """``entries`` holds ``(relative path, digest)`` pairs. A path has two digests while it is being replaced."""

    def __init__(self, directory: Path, kind: str, previous_output_globs: Collection[str] = ()) -> None:
        self.directory, self.path = directory, directory / f".hf_kg-{kind}.manifest"
        if self.path.is_file():
            self.entries = self._load_entries()
        else:
            self.entries = {(name, hash_file(directory / name)) for name in self.find_files(previous_output_globs)}

    def find_files(self, patterns: Collection[str]) -> list[str]:
        """Return the relative paths in the directory that match any of the glob ``patterns``."""
        paths = {path for pattern in patterns for path in self.directory.glob(pattern)}
        return sorted(path.relative_to(self.directory).as_posix() for path in paths)

    def list_files(self) -> list[str]:
        """Return the recorded paths that still exist, without any that resolve outside the directory."""
        root = self.directory.resolve()
        paths = {name: (root / name).resolve() for name, _ in self.entries}
        return sorted(name for name, path in paths.items() if path.is_file() and path.is_relative_to(root))

    def is_unmodified(self, name: str) -> bool:
        """Return whether the file ``name`` is recorded with its current digest."""
        return (name, hash_file(self.directory / name)) in self.entries

    def save(self, entries: Iterable[tuple[str, str]], directory: Path) -> None:
        """Write a manifest of ``entries`` into ``directory``."""
        content = {"format_version": FORMAT_VERSION, "files": sorted(set(entries))}
        (directory / self.path.name).write_text(json.dumps(content) + "\n", encoding="utf-8")

    def _load_entries(self) -> set[tuple[str, str]]:
        try:
            content = json.loads(self.path.read_bytes())
            if content["format_version"] <= FORMAT_VERSION:
                return {(str(name), str(digest)) for name, digest in content["files"]}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the manifest is corrupt ({error})", "Delete the manifest.", location=self.path) from None
        raise InputError("was written by a newer hf_kg", "Upgrade hf_kg.", location=self.path)


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a regular file, and an empty string if ``path`` is not one."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
