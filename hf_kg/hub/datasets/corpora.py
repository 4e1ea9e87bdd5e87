"""Public corpora, pinned by commit and checksum."""

import hashlib
import io
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

from hf_kg.common.progress import logger
from hf_kg.errors import InputError
from hf_kg.formats.io.text import open_bytes
from hf_kg.formats.splits import find_splits

DEFAULT_MIRROR_URL = "https://raw.githubusercontent.com"
_MAX_DOWNLOAD_BYTES = 100 << 20


@dataclass(frozen=True)
class Corpus:
    """A public corpus in a GitHub repository.

    Attributes:
        title: The display name.
        credit: The authors, for the dataset card.
        language: The ISO 639-1 code.
        repository: ``OWNER/NAME`` on GitHub.
        commit: The pinned commit hash.
        path: The directory or ``.tar.gz`` archive in the repository that contains the files.
        files: The SHA-256 hex digest of each file, by its name under ``path``.
        license: The Hub's licence id.
        terms: The licence statement for the dataset card.
    """

    title: str
    credit: str
    language: str
    repository: str
    commit: str
    path: str
    files: dict[str, str]
    license: str = "unknown"
    terms: str = "The source states no licence for the data. Ask its authors before you redistribute it."

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}/{self.path}"


def download_corpus(corpus: Corpus, directory: Path, mirror: str = DEFAULT_MIRROR_URL) -> None:
    """Download the files of ``corpus`` into ``directory`` from ``mirror``, which serves ``OWNER/NAME/COMMIT/PATH``.

    Raises:
        InputError: If ``mirror`` is not an HTTP(S) URL, a download fails, or a checksum does not match.
    """
    if urlsplit(mirror).scheme not in ("http", "https"):
        raise InputError(f"--mirror {mirror!r} is not an http or https URL", "Pass local files with --source")
    fetch_url = cache(_fetch_url)
    is_archive = corpus.path.endswith(".tar.gz")
    for name, checksum in corpus.files.items():
        path = Path(corpus.repository, corpus.commit, corpus.path, "" if is_archive else name)
        url = f"{mirror.rstrip('/')}/{quote(path.as_posix())}"
        content = _read_tar_member(fetch_url(url), name) if is_archive else fetch_url(url)
        if hashlib.sha256(content).hexdigest() != checksum:
            hint = "Retry, or pass a local copy with --source"
            raise InputError(f"The SHA-256 checksum of {name} is not {checksum}", hint, location=url)
        (directory / Path(name).name).write_bytes(content)


def identify_corpus(source: str | Path, corpora: Iterable[Corpus]) -> Corpus | None:
    """Return the corpus whose checksums match all split files of ``source``, which may be gzipped, or None."""
    checksums = set()
    for path in filter(Path.is_file, find_splits(source).values() or [Path(source)]):
        with open_bytes(path) as file:
            checksums.add(hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]
    return next((corpus for corpus in corpora if checksums and checksums <= set(corpus.files.values())), None)


def _fetch_url(url: str) -> bytes:
    logger.info("Downloading %s", url)
    try:
        with urlopen(url, timeout=60) as response:
            return response.read(_MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException) as error:
        hint = "Check the connection, or pass --mirror or a local copy with --source"
        raise InputError(f"The download failed ({error})", hint, location=url) from None


def _read_tar_member(archive: bytes, name: str) -> bytes:
    """Return the content of the member ``name``, or ``b""`` for a damaged archive, which then fails the checksum."""
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            file = tar.extractfile(name)
            return file.read(_MAX_DOWNLOAD_BYTES) if file else b""
    except tarfile.TarError, KeyError, EOFError, OSError:
        return b""
