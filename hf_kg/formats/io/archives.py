"""Extraction of zip and tar archives, such as a doccano download, so that they can be read as directories."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from hf_kg.errors import InputError
from hf_kg.formats.io.source import Source

MAX_BYTES = 4 << 30
MAX_FILE_COUNT = 1_000_000


def is_archive(source: Source) -> bool:
    """Return whether ``source`` is a zip or tar archive."""
    return source.suffix == ".zip" or source.magic_bytes[257:262] == b"ustar"


def extract_archive(source: Source, directory: Path) -> None:
    """Extract the regular files of the archive. No file is written outside ``directory``."""
    try:
        if source.suffix == ".zip":
            with zipfile.ZipFile(source.path) as zip_file:
                _check_limits(sum(info.file_size for info in zip_file.infolist()), len(zip_file.infolist()), source)
                zip_file.extractall(directory)
            return
        with tarfile.open(source.path) as tar_file:
            byte_count = 0
            for file_count, member in enumerate(tar_file, 1):
                _check_limits(byte_count := byte_count + member.size, file_count, source)
                if member.isfile():
                    tar_file.extract(member, directory, set_attrs=False, filter="data")
                elif not member.isdir():
                    source.report_problem("file passed over", f"{member.name} is a link or a device")
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"cannot be extracted ({error})", "Extract it manually.", location=source.path) from None


def _check_limits(byte_count: int, file_count: int, source: Source) -> None:
    if byte_count > MAX_BYTES or file_count > MAX_FILE_COUNT:
        message = f"contains more than {MAX_BYTES >> 30} GiB or {MAX_FILE_COUNT:,} files"
        raise InputError(message, "Extract it manually, and pass the directory.", location=source.path)
