"""Atomic writes that protect inputs, graphs and the user's files. Every output goes through ``atomic_write``."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hf_kg.common.files.manifest import Manifest, hash_file
from hf_kg.common.files.protection import check_not_protected
from hf_kg.common.files.temporary import create_temporary_directory, is_temporary
from hf_kg.common.terminal import copy_to_standard_output
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError

_DESCRIPTOR_PATH = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")


@contextmanager
def atomic_write(
    target: StrPath,
    *,
    inputs: Collection[StrPath] = (),
    kind: str = "data",
    overwrite: bool = False,
    previous_output_globs: Collection[str] = (),
) -> Iterator[Path]:
    """Yield a temporary path, and move the file or directory created there to ``target`` if the block succeeds.

    A replaced file keeps its mode. In an existing directory, the files of the previous output of this ``kind`` are
    replaced or deleted, and unrelated files are kept. ``-`` is standard output. Calls may be nested.

    Args:
        target: The output file or directory.
        inputs: The files and directories that the command reads. Inputs and graph files are never replaced or
            deleted. If ``inputs`` is not empty, an empty output never replaces a nonempty file.
        kind: The output type, which names the manifest. Only ``"graph"`` may write a graph's database and page.
        overwrite: Also replace files in the directory that hf_kg did not write, or that were modified since.
        previous_output_globs: Patterns that match the previous output, if the directory has no manifest.

    Raises:
        InputError: The write would destroy a protected file. Nothing has been changed.
    """
    path = Path(target)
    if is_temporary(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    elif path.is_fifo() and not is_standard_output(path):
        yield path
    elif is_stream(path):
        with _write_stream(path) as temporary_path:
            yield temporary_path
    else:
        check_output(path, inputs=inputs, kind=kind)
        resolved_path = path.resolve()
        parent = resolved_path if resolved_path.is_dir() else resolved_path.parent
        with create_temporary_directory(parent) as temporary_directory:
            yield (temporary_path := temporary_directory / (resolved_path.name or "output"))
            if path.exists() and path.is_dir() != temporary_path.is_dir():
                output_type = "directory" if temporary_path.is_dir() else "file"
                raise InputError(f"is not a {output_type}", f"Pass a {output_type} as the output.", location=path)
            if temporary_path.is_dir():
                _commit_directory(temporary_path, Manifest(path, kind, previous_output_globs), inputs, overwrite)
            elif inputs and not temporary_path.stat().st_size and path.exists() and path.stat().st_size:
                message = "there is nothing to write, so the file is unchanged"
                raise InputError(message, "Check the input.", location=path)
            else:
                _replace_file(temporary_path, resolved_path)


def check_output(
    target: StrPath,
    patterns: Collection[str] = (),
    *,
    inputs: Collection[StrPath] = (),
    kind: str = "data",
    overwrite: bool = False,
    previous_output_globs: Collection[str] = (),
) -> None:
    """Raise the ``InputError`` that ``atomic_write`` would raise for ``target``, without writing anything.

    ``patterns`` are globs for the files that the caller will write if ``target`` is a directory. The other arguments
    are those of ``atomic_write``.
    """
    path = Path(target)
    if path.is_dir() and not is_stream(path):
        manifest = Manifest(path, kind, previous_output_globs)
        _check_replaceable(manifest.find_files(patterns), manifest, inputs, overwrite)
    elif not is_stream(path):
        check_not_protected([path], inputs, allow_graph=kind == "graph")


def is_standard_output(path: StrPath) -> bool:
    """Return whether ``path`` is a name for standard output."""
    return os.fspath(path) in ("-", "/dev/stdout", "/dev/fd/1")


def is_stream(path: StrPath) -> bool:
    """Return whether ``path`` is a device, a pipe or an open file descriptor, which cannot be replaced."""
    path = Path(path)
    is_descriptor = is_standard_output(path) or _DESCRIPTOR_PATH.fullmatch(str(path)) is not None
    return is_descriptor or path.is_char_device() or path.is_fifo()


@contextmanager
def _write_stream(path: Path) -> Iterator[Path]:
    """Append the complete output to ``path``. Opening a descriptor with mode ``w`` would truncate its file."""
    with create_temporary_directory(Path(tempfile.gettempdir())) as temporary_directory:
        yield (temporary_path := temporary_directory / path.name)
        if temporary_path.is_dir():
            raise InputError("is a stream, and this output is a directory", "Pass a directory.", location=path)
        with temporary_path.open("rb") as source:
            if is_standard_output(path):
                copy_to_standard_output(source)
            else:
                with path.open("ab") as stream:
                    shutil.copyfileobj(source, stream)


def _commit_directory(source: Path, manifest: Manifest, inputs: Collection[StrPath], overwrite: bool) -> None:
    """Move the files below ``source`` into ``manifest.directory``, and delete the previous output's stale files."""
    directory = manifest.directory
    digests = {path.relative_to(source).as_posix(): hash_file(path) for path in source.rglob("*") if path.is_file()}
    if not directory.exists():
        manifest.save(digests.items(), source)
        source.replace(directory.resolve())
        return
    # A file with unchanged content is left in place, so it need not be in the manifest.
    changed_files = [name for name, digest in digests.items() if hash_file(directory / name) != digest]
    stale_files = [name for name in manifest.list_files() if name not in digests]
    _check_replaceable([*changed_files, *stale_files], manifest, inputs, overwrite)
    files_to_delete = [name for name in stale_files if manifest.is_unmodified(name)]
    # If the process is killed below, the next run recognises the files of both outputs.
    manifest.save([*manifest.entries, *digests.items()], source)
    _replace_file(source / manifest.path.name, manifest.path)
    for name in files_to_delete:
        (directory / name).unlink()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (directory / parent).rmdir()
    for name in changed_files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        _replace_file(source / name, directory / name)
    manifest.save(digests.items(), source)
    _replace_file(source / manifest.path.name, manifest.path)


def _check_replaceable(names: Iterable[str], manifest: Manifest, inputs: Collection[StrPath], overwrite: bool) -> None:
    paths = {name: manifest.directory / name for name in names}
    check_not_protected(list(paths.values()), inputs)
    for name, path in paths.items():
        existing_parent = next(parent for parent in path.parents if parent.exists(follow_symlinks=False))
        if path.is_dir() or not existing_parent.is_dir():
            location = path if path.is_dir() else existing_parent
            raise InputError(f"conflicts with the output file {name}", "Choose another directory.", location=location)
        if path.exists(follow_symlinks=False) and not (overwrite or manifest.is_unmodified(name)):
            raise InputError(
                "the output would replace or delete this file, which this command did not write or was modified since",
                "Move the file, or choose another output directory.",
                location=path,
            )


def _replace_file(source: Path, destination: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.copymode(destination, source)
    source.replace(destination)
