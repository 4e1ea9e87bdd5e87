"""Decoding of files. Gzip is decompressed, a byte order mark is removed, and line terminators are preserved."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

lazy from charset_normalizer import from_bytes

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, Location

SAMPLE_BYTES = 1 << 20
MAX_BYTES = 1 << 30
_CANDIDATE_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
# ASCII, and the punctuation and Chinese characters of GB2312, which is the common subset of GBK.
_GB2312_TEXT = re.compile(rb"(?:[\x00-\x7f]|[\xa1\xa3\xb0-\xf7][\xa1-\xfe])*+")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_LINE_TERMINATOR = re.compile(r"\r\n?|\n")


@contextmanager
def open_bytes(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a plain or gzipped file. I/O, decompression and decoding errors in the block become ``InputError``."""
    try:
        with Path(path).open("rb") as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the archive is corrupt ({error})", "Copy or download it again.", location=path) from None
    except UnicodeError as error:
        raise _build_binary_error(path, f" ({error})") from None
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error})", "Check the path.", location=path) from None


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """Return the text of a file. Without ``encoding``, detect UTF-8, UTF-16, GBK, Big5 or Windows-1252."""
    with open_bytes(path) as file:
        return _decode_bytes(_check_max_bytes(file.read(MAX_BYTES), path), encoding, path)


def read_sample(path: StrPath, encoding: str | None = None) -> str:
    """Return the first ``SAMPLE_BYTES`` of a file as text, extended to the end of a line."""
    with open_bytes(path) as file:
        return _decode_bytes(_read_sample_bytes(file, path), encoding, path)


def read_lines(path: StrPath, encoding: str | None = None) -> Iterator[str]:
    """Yield each line with its terminator, in bounded memory. The encoding is detected from the first bytes."""
    with open_bytes(path) as file:
        encoding = _resolve_encoding(_read_sample_bytes(file, path), encoding, path)
        file.seek(0)
        lines = io.TextIOWrapper(file, encoding, newline="")
        try:
            if first_line := lines.readline().removeprefix("\ufeff"):
                yield first_line
                yield from lines
        except UnicodeDecodeError as error:
            # The decoder reads ahead, so the error's offset is relative to an unknown chunk.
            lines.seek(0)
            lines.reconfigure(errors="surrogateescape")
            line_number = next(number for number, line in enumerate(lines, 1) if _UNDECODED_BYTE.search(line))
            raise _build_decode_error(error, Location(str(path), line_number)) from None


def split_lines(text: str) -> list[str]:
    """Split at CR, LF and CRLF only. ``str.splitlines`` also splits at form feeds and Unicode separators."""
    return _LINE_TERMINATOR.split(text)


def _decode_bytes(content: bytes, declared_encoding: str | None, path: StrPath) -> str:
    encoding = _resolve_encoding(content, declared_encoding, path)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line_number = len(split_lines(content[: error.start].decode(encoding, "ignore")))
        raise _build_decode_error(error, Location(str(path), line_number)) from None


def _read_sample_bytes(file: IO[bytes], path: StrPath) -> bytes:
    sample = file.read(SAMPLE_BYTES) + _check_max_bytes(file.readline(MAX_BYTES), path)
    # In UTF-16LE, the byte 0A is only the first half of a line feed.
    return sample + file.read(len(sample) % 2) if sample.startswith(b"\xff\xfe") else sample


def _check_max_bytes(content: bytes, path: StrPath) -> bytes:
    if len(content) == MAX_BYTES:
        raise InputError("has a text or line of 1 GiB or more", "Split it, or store it as JSON lines.", location=path)
    return content


def _resolve_encoding(content: bytes, declared_encoding: str | None, path: StrPath) -> str:
    """Validate and return ``declared_encoding``, or detect the encoding of ``content``."""
    if declared_encoding:
        try:
            b" ".decode(declared_encoding, "ignore")
        except LookupError:
            raise InputError(f"{declared_encoding!r} is not an encoding", "Pass one such as utf-8 or gbk.") from None
        return declared_encoding
    matches = from_bytes(content, cp_isolation=_CANDIDATE_ENCODINGS, threshold=float("inf"))
    # The best match for a short UTF-8 text such as "20°C ±5" is GBK, so UTF-8 has priority whenever it is valid.
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    encoding = None if match is None else match.encoding
    if encoding not in ("utf_8", "ascii", "utf_16") and b"\0" not in content and _is_corrupt_utf8(content, encoding):
        return "utf-8"
    if match is None or "\0" in str(match):
        raise _build_binary_error(path)
    # A few GBK characters are usually valid Big5 too, with an equal score. Most Big5 characters are outside GB2312.
    return "gb18030" if encoding == "big5" and _GB2312_TEXT.fullmatch(content) else match.encoding


def _is_corrupt_utf8(content: bytes, detected_encoding: str | None) -> bool:
    """Return whether ``content`` is truncated or partly re-encoded UTF-8, which other codecs would silently garble.

    Windows-1252 text almost never has a valid multibyte sequence by chance. In GBK and Big5, a minority are valid.
    """
    text = content.decode("utf-8", "replace")
    invalid_count = text.count("\ufffd")
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - invalid_count
    return valid_count > (0 if detected_encoding == "cp1252" else invalid_count)


def _build_decode_error(error: UnicodeDecodeError, location: Location) -> InputError:
    if error.reason in ("unexpected end of data", "incomplete multibyte sequence", "truncated data"):
        message = f"the file ends inside a {error.encoding} character"
        return InputError(message, "It is truncated: export or copy it again.", location=location)
    message = f"the bytes {error.object[error.start : error.end]!r} are not valid {error.encoding}"
    return InputError(message, "Save the whole file in one encoding, or pass --encoding.", location=location)


def _build_binary_error(path: StrPath, detail: str = "") -> InputError:
    message = f"is corrupt, or is not text in the expected encoding{detail}"
    return InputError(message, "Pass its encoding with --encoding, or save it as UTF-8.", location=path)
