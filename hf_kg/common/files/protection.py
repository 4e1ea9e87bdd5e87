"""The files that no output may replace or delete: a command's inputs, and a graph."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError

_GRAPH_DATABASE = "graph.db"
_GRAPH_FILES = {"index.html", *(_GRAPH_DATABASE + suffix for suffix in ("", "-wal", "-shm", "-journal"))}

type FileId = tuple[int, int]


def check_not_protected(paths: Collection[Path], inputs: Iterable[StrPath], *, allow_graph: bool = False) -> None:
    """Raise ``InputError`` if one of ``paths`` belongs to a graph, is in ``inputs``, or is in an input directory.

    Files are compared by device and inode, which covers links and case-insensitive file systems.
    """
    for path in () if allow_graph else paths:
        resolved_path = path.resolve()
        if resolved_path.name.lower() in _GRAPH_FILES and resolved_path.with_name(_GRAPH_DATABASE).is_file():
            message = "the output would replace a file of the graph itself"
            raise InputError(message, "Choose another path.", location=path)
    paths_by_id = {_get_file_id(path): path for path in paths if path.is_file()}
    if not paths_by_id:
        return
    visited: set[FileId] = set()
    for root in map(Path, inputs):
        if path_in_use := next(filter(None, map(paths_by_id.get, _walk_file_ids(root, visited))), None):
            hint = f"choose a path outside {root}, or delete this file" if root.is_dir() else "choose another path"
            message = "the output would replace an input"
            raise InputError(message, f"Inputs are never overwritten: {hint}.", location=path_in_use)


def _walk_file_ids(path: Path, visited: set[FileId]) -> Iterator[FileId]:
    """Skip hidden and unreadable entries, as the readers do. ``visited`` holds directories, to stop link cycles."""
    with suppress(OSError):
        file_id = _get_file_id(path)
        if not path.is_dir():
            yield file_id
        elif file_id not in visited:
            visited.add(file_id)
            for child in path.glob("[!.]*"):
                yield from _walk_file_ids(child, visited)


def _get_file_id(path: Path) -> FileId:
    status = path.stat()
    return status.st_dev, status.st_ino
