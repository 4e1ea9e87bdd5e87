"""Size limits for the input of one request."""

import gzip
import io
import tarfile
import time
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import IO

from hf_kg.errors import InputError
from hf_kg.schema import Schema

MAX_FILES, MAX_BYTES, MAX_CHARACTERS = 100, 20 << 20, 500_000
MAX_SCHEMA_LENGTH = 10_000
MAX_ZERO_SHOT_CHARACTERS, MAX_ZERO_SHOT_CHARACTERS_PER_HOUR = 100_000, 1_000_000
MIN_DOCUMENT_CHARACTERS = 1000
"""A shorter document counts as this many characters in the zero-shot limits, since each one repeats the prompt."""
DESCRIPTION = (
    "Text, Markdown, HTML, PDF, Word, tables or JSON lines. "
    f"Up to {MAX_FILES} files, {MAX_BYTES >> 20} MB and {MAX_CHARACTERS:,} characters at a time."
)

# The deepest nesting that the readers open is a gzipped Word file in a gzipped tar archive.
_MAX_ARCHIVE_DEPTH = 4
_SECONDS_PER_HOUR = 3600
_HINT = "Split the input into several requests"


class ZeroShotQuota:
    """Limits the text that all sessions together send to zero-shot models, for which the operator may pay."""

    def __init__(self) -> None:
        self._requests = deque[tuple[float, int]]()

    def consume(self, texts: Iterable[str]) -> None:
        """Count ``texts`` towards the last hour's total. If that exceeds a limit, raise ``InputError`` instead."""
        character_count, now = sum(max(len(text), MIN_DOCUMENT_CHARACTERS) for text in texts), time.monotonic()
        if character_count > MAX_ZERO_SHOT_CHARACTERS:
            size = f"{MAX_ZERO_SHOT_CHARACTERS:,} characters or {MAX_ZERO_SHOT_CHARACTERS // MIN_DOCUMENT_CHARACTERS}"
            raise InputError(f"This model reads at most {size} documents in one request", _HINT)
        while self._requests and self._requests[0][0] <= now - _SECONDS_PER_HOUR:
            self._requests.popleft()
        if character_count + sum(count for _, count in self._requests) > MAX_ZERO_SHOT_CHARACTERS_PER_HOUR:
            message = (
                f"This request exceeds the app's limit of {MAX_ZERO_SHOT_CHARACTERS_PER_HOUR:,} characters an hour"
            )
            raise InputError(f"{message} for zero-shot models", "Try again later, or select another model")
        self._requests.append((now, character_count))


def check_files(paths: Sequence[Path]) -> None:
    """Raise ``InputError`` if ``paths`` exceed ``MAX_FILES``, or ``MAX_BYTES`` after decompression."""
    if len(paths) > MAX_FILES:
        raise InputError(f"The upload has {len(paths)} files, and the limit is {MAX_FILES}", _HINT)
    byte_counts = chain.from_iterable(_iter_uncompressed_sizes(path.open("rb")) for path in paths)
    if any(total_bytes > MAX_BYTES for total_bytes in accumulate(byte_counts)):
        raise InputError(f"The upload exceeds {MAX_BYTES >> 20} MB after decompression", _HINT)


def check_character_count(character_count: int) -> None:
    """Raise ``InputError`` if ``character_count`` exceeds ``MAX_CHARACTERS``."""
    if character_count > MAX_CHARACTERS:
        raise InputError(f"The text is longer than {MAX_CHARACTERS:,} characters", _HINT)


def check_field_length(text: str, label: str, max_length: int) -> None:
    """Raise ``InputError`` if ``text``, the value of the field ``label``, is longer than ``max_length``."""
    if len(text) > max_length:
        raise InputError(f"The field {label} is longer than {max_length:,} characters", "Shorten it")


def check_descriptions(schema: Schema) -> None:
    """Raise ``InputError`` if the descriptions in ``schema``, which YAML aliases can repeat, are too long in total."""
    nodes = [schema]
    for node in nodes:
        nodes.extend(node.children)
    if sum(len(node.description) for node in nodes) > MAX_SCHEMA_LENGTH:
        raise InputError(f"The schema's descriptions exceed {MAX_SCHEMA_LENGTH:,} characters in total", "Shorten them")


def _iter_uncompressed_sizes(file: IO[bytes] | gzip.GzipFile, depth: int = 0) -> Iterator[int]:
    """Yield the byte count of each non-archive member, and close ``file``. No read exceeds ``MAX_BYTES + 1``."""
    try:
        with file:
            content = file.read(MAX_BYTES + 1)
        is_archive = False
        for member in _open_members(content) if depth < _MAX_ARCHIVE_DEPTH and len(content) <= MAX_BYTES else ():
            is_archive = True
            yield from _iter_uncompressed_sizes(member, depth + 1)
        yield 0 if is_archive else len(content)
    except tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError:
        # The format's reader raises its own error for the corrupt archive.
        return


def _open_members(content: bytes) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if content.startswith(b"\x1f\x8b"):
        yield gzip.GzipFile(fileobj=io.BytesIO(content))
    if content[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(content)) as tar_file:
            yield from filter(None, (tar_file.extractfile(member) for member in tar_file if member.isfile()))
    elif zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as zip_file:
            yield from map(zip_file.open, zip_file.infolist())
