"""Source files are stored by absolute path, and displayed as the shortest relative path that is unique."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePath


class SourceNames:
    """Maps each of ``paths`` to its shortest unique suffix, which is computed on first use."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths_by_file_name: dict[str, list[str]] = defaultdict(list)
        self._names: dict[str, str] = {}
        for path in paths:
            self._paths_by_file_name[_get_file_name(path)].append(path)

    def __getitem__(self, path: str) -> str:
        if path not in self._names:
            suffixes = {other: _list_suffixes(other) for other in self._paths_by_file_name[_get_file_name(path)]}
            counts = Counter(suffix for candidates in suffixes.values() for suffix in candidates)
            for other, candidates in suffixes.items():
                self._names[other] = next((suffix for suffix in candidates if counts[suffix] == 1), candidates[-1])
        return self._names[path]


def format_document_reference(source: str, document_id: int | str) -> str:
    """Return ``FILE:ID``, or ``FILE`` for a document that is a whole file. ``remove`` accepts both."""
    return source if PurePath(source).name == document_id else f"{source}:{document_id}"


def _get_file_name(path: str) -> str:
    return path.rpartition(os.sep)[2]


def _list_suffixes(path: str) -> list[str]:
    """The name of data that was in memory is not an absolute path, and is never shortened."""
    if not PurePath(path).root:
        return [path]
    parts = PurePath(path).parts[1:]
    return ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
