"""Datasets in the formats of the ``datasets`` library: Parquet files, directories of them, and Hub repositories."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import datasets
lazy import pyarrow.parquet

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError
from hf_kg.formats.io.fields import Record
from hf_kg.formats.io.source import Source
from hf_kg.formats.splits import parse_split_name

DATASET_CARD = "README.md"
_REPOSITORY_NAME = re.compile(r"(\w[\w-]*(?:/\w[\w.-]*)?)(?::([\w.-]+))?")
_FILE_NAME = re.compile(r".*\.(?:jsonl?|txt|csv|tsv|gz|conll|xlsx|parquet|bio|bmes|zip)", re.IGNORECASE)


def is_parquet(source: Source) -> bool:
    """Return whether ``source`` starts with the Parquet signature."""
    return source.magic_bytes.startswith(b"PAR1")


def is_parquet_directory(directory: Path) -> bool:
    """Return whether ``directory`` has Parquet files, and either a dataset card or no other files."""
    if not (any(directory.glob("*.parquet")) or any(directory.glob("*/*.parquet"))):
        return False
    if (card_path := directory / DATASET_CARD).is_file() and card_path.read_bytes().startswith(b"---"):
        return True
    return all(path.suffix == ".parquet" or path.is_dir() for path in directory.rglob("[!.]*"))


def is_hub_dataset(data: StrPath) -> bool:
    """Return whether ``data`` is a dataset directory, or a repository name such as ``a/b`` that is not a path."""
    path = Path(data)
    if path.exists():
        return is_parquet_directory(path) or (path / "dataset_dict.json").is_file()
    is_missing_file = _FILE_NAME.fullmatch(str(data)) or (len(path.parts) > 1 and path.parent.is_dir())
    return bool(_REPOSITORY_NAME.fullmatch(str(data))) and not is_missing_file


def load_splits(data: StrPath) -> dict[str, datasets.Dataset]:
    """Load each split of a dataset under its canonical name. ``NAME:CONFIG`` selects a configuration on the Hub."""
    is_local = Path(data).exists()
    try:
        if (Path(data) / "dataset_dict.json").is_file():
            splits = datasets.load_from_disk(str(data))
        else:
            name, config = (str(Path(data).resolve()), "") if is_local else str(data).partition(":")[::2]
            # Streaming bypasses the cache, which has stale rows after a directory is regenerated.
            splits = datasets.load_dataset(name, config or None, streaming=is_local)
    except Exception as error:  # The errors of datasets, pyarrow and the network have no common base class.
        message = "cannot be loaded" if is_local else "does not exist locally, and cannot be loaded from the Hub"
        raise InputError(f"{message} ({error})", "Check the name.", location=data) from None
    return {parse_split_name(str(split)) or str(split): dataset for split, dataset in splits.items()}


def iter_dataset_records(dataset: datasets.Dataset) -> Iterator[tuple[None, Record]]:
    """Yield ``(None, record)`` for each row, since rows have no line number."""
    return ((None, decode_labels(row, dataset.features)) for row in dataset)


def iter_parquet_records(source: Source) -> Iterator[tuple[None, Record]]:
    """Yield ``(None, record)`` for each row of a Parquet file."""
    try:
        with pyarrow.parquet.ParquetFile(source.path) as file:
            features = datasets.Features.from_arrow_schema(file.schema_arrow)
            for batch in file.iter_batches(1000):
                yield from ((None, decode_labels(row, features)) for row in batch.to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"is not readable Parquet ({error})", "Export the file again.", location=source.path) from None


def decode_labels(value: Any, feature: Any) -> Any:
    """Replace each ``ClassLabel`` id in ``value`` with its name, and the id -1 with None."""
    if isinstance(value, dict) and isinstance(feature, dict):
        return {key: decode_labels(item, feature.get(key)) for key, item in value.items()}
    if isinstance(value, list) and hasattr(feature, "feature"):
        return [decode_labels(item, feature.feature) for item in value]
    if isinstance(value, int) and hasattr(feature, "names"):
        return feature.names[value] if 0 <= value < len(feature.names) else None
    return value
