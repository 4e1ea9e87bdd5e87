"""Temporary directories for unfinished outputs, which do not outlive the process that writes them.

A SIGTERM handler deletes the directories. After SIGKILL, the next write to the same parent directory deletes them.
"""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock

PREFIX = ".hf_kg-tmp-"
_LOCK_FILE, _CONTENT_DIRECTORY = "lock", "content"

_active_directories: set[Path] = set()


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty directory below ``parent`` that only the current user can access."""
    parent.mkdir(parents=True, exist_ok=True)
    _delete_abandoned_directories(parent)
    with _handle_sigterm(), tempfile.TemporaryDirectory(dir=parent, prefix=PREFIX, ignore_cleanup_errors=True) as name:
        _active_directories.add(directory := Path(name))
        try:
            with FileLock(directory / _LOCK_FILE):
                # Created under the lock, so a directory that has content and no lock holder is abandoned.
                (directory / _CONTENT_DIRECTORY).mkdir()
                yield directory / _CONTENT_DIRECTORY
        finally:
            _active_directories.discard(directory)


def is_temporary(path: Path) -> bool:
    """Return whether ``path`` is inside one of this process's temporary directories."""
    return any(path.is_relative_to(directory) for directory in _active_directories.copy())


def _delete_abandoned_directories(parent: Path) -> None:
    for content in parent.glob(f"{PREFIX}*/{_CONTENT_DIRECTORY}"):
        # filelock's Timeout is an OSError: another process is still writing there.
        with suppress(OSError):
            with FileLock(content.with_name(_LOCK_FILE), blocking=False):
                pass
            shutil.rmtree(content.parent)


@contextmanager
def _handle_sigterm() -> Iterator[None]:
    """Install the cleanup handler, unless this is not the main thread or the application has its own handler."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _clean_up_and_terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _clean_up_and_terminate(signal_number: int, _frame: object) -> None:
    for directory in _active_directories.copy():
        shutil.rmtree(directory, ignore_errors=True)
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
