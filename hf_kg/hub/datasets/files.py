"""The files of a dataset directory: the dataset card (``README.md``) and the Parquet files that it lists.

This module imports no third-party library.
"""

import re
from pathlib import Path

from hf_kg.common.files.manifest import hash_file
from hf_kg.errors import InputError

FORMAT_VERSION = 1
DATASET_KIND = "dataset"
_VERSION_LINE = re.compile(r"^hf_kg_format_version: (\d+)\s*$", re.MULTILINE)
_DATA_FILE = re.compile(r"path: (data/\w+-[0-9a-f]{16}\.parquet)")


def list_dataset_files(directory: Path) -> list[str]:
    """Return the card and its data files if hf_kg wrote the card in ``directory``, or else an empty list."""
    card_path = directory / "README.md"
    card = card_path.read_text(encoding="utf-8", errors="replace") if card_path.is_file() else ""
    if not (version := _VERSION_LINE.search(card)):
        return []
    if int(version[1]) > FORMAT_VERSION:
        hint = "Upgrade hf_kg, or choose another directory"
        raise InputError(f"The dataset has format version {version[1]}, from a newer hf_kg", hint, location=directory)
    return [card_path.name, *_DATA_FILE.findall(card)]


def add_content_hash(path: Path) -> dict[str, str]:
    """Rename ``data/SPLIT.parquet`` to include its hash, and return the card's ``data_files`` entry for it.

    ``datasets`` derives its cache key from the card, not from the files, so changed rows need a new file name.
    """
    hashed_path = path.rename(path.with_stem(f"{path.stem}-{hash_file(path)[:16]}"))
    return {"split": path.stem, "path": f"data/{hashed_path.name}"}
