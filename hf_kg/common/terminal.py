r"""Escaping of control characters as ``\u001b``, so that text from users' files cannot control the terminal.

That notation is also a JSON escape, so escaping never changes the value of JSON output.
"""

import io
import logging
import re
import shutil
import sys
from collections.abc import Iterable
from typing import IO, TextIO

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def escape_control_characters(text: str) -> str:
    """Escape C0 and C1 control characters, except tabs and line endings."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class EscapingWriter(io.TextIOBase):
    """A replacement for ``sys.stdout`` that escapes everything written to ``stream``."""

    encoding = "utf-8"

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        self.stream.write(escape_control_characters(text))
        return len(text)

    def flush(self) -> None:
        self.stream.flush()

    def close(self) -> None:
        """Do nothing: the caller owns ``stream``, and may close it before this object is garbage-collected."""

    def isatty(self) -> bool:
        return self.stream.isatty()

    def fileno(self) -> int:
        return self.stream.fileno()


class EscapingHandler(logging.Handler):
    """Logs to ``sys.stderr``, which it looks up for each record because a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(escape_control_characters(record.getMessage()), file=sys.stderr, flush=True)


def write_to_standard_output(chunks: Iterable[str]) -> None:
    """Write data unchanged to a pipe or a file, and escaped to a terminal."""
    stream = _get_unescaped_output()
    stream.writelines(map(escape_control_characters, chunks) if stream.isatty() else chunks)


def copy_to_standard_output(source: IO[bytes]) -> None:
    """Copy a binary file to standard output, with the escaping of ``write_to_standard_output``."""
    stream = _get_unescaped_output()
    if stream.isatty():
        write_to_standard_output(line.decode(errors="backslashreplace") for line in source)
    else:
        stream.flush()
        shutil.copyfileobj(source, stream.buffer)
        stream.flush()


def _get_unescaped_output() -> TextIO:
    return sys.stdout.stream if isinstance(sys.stdout, EscapingWriter) else sys.stdout
