"""Data in memory: datasets, data frames, and iterables of documents or records.

Third-party types are recognized by their attributes, so that this module imports none of their libraries.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import chain, islice
from os import PathLike, fspath
from os.path import lexists
from typing import Any

from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.io.fields import to_builtin
from hf_kg.formats.io.hub_datasets import decode_labels
from hf_kg.formats.splits import NO_SPLIT, parse_split_name

MEMORY_SOURCE = "<memory>"
"""The name of data in memory, in ``Document.source``, error messages and saved recipes."""
_PROSE = re.compile(r"\n|[。！？]\s*$|\s.*\w[.!?]$")


class MemoryDataset:
    """Data in memory. ``splits`` maps each split name, or ``NO_SPLIT``, to a dataset, a data frame or an iterable."""

    def __init__(self, splits: dict[str, Any]) -> None:
        self.splits = splits

    def __repr__(self) -> str:
        return MEMORY_SOURCE

    def materialize_iterators(self) -> None:
        """Replace each iterator in ``splits`` with a list, so that it can be read more than once."""
        self.splits = {split: list(data) if isinstance(data, Iterator) else data for split, data in self.splits.items()}

    def iter_items(self, split: str) -> Iterator[Any]:
        """Yield the items of ``split``. A record has built-in types, label names, and no field with a missing value."""
        data = self.splits[split]
        features = data.features if _is_dataset(data) else None
        for row in _iter_rows(data):
            if isinstance(item := decode_labels(to_builtin(row), features), dict):
                item = {key: value for key, value in item.items() if not _is_missing(value)}
            yield item


type DataSource = StrPath | MemoryDataset
type Data = DataSource | Document | Iterable[Any]
"""A path; a ``datasets`` dataset or dictionary of splits; a data frame; an iterable of documents, records or triples;
or a list of paths and datasets."""


def normalize_data(data: Data) -> list[str | MemoryDataset]:
    """Return the paths and in-memory datasets in ``data``. A string is always a path.

    Raises:
        InputError: ``data`` has an unsupported type, or a string in it is a text and not a path.
    """
    if isinstance(data, str) and _PROSE.search(data) and not lexists(data):
        raise InputError(f"A string is a path, and {data!r:.60} does not exist", 'Pass a text as [{"text": text}]')
    if isinstance(data, str | PathLike):
        return [fspath(data)]
    if isinstance(data, MemoryDataset):
        return [data]
    if isinstance(data, Document) or _is_table(data):
        return [MemoryDataset({NO_SPLIT: [data] if isinstance(data, Document) else data})]
    if isinstance(data, Mapping):
        return [MemoryDataset(_get_splits(data))]
    if not isinstance(data, Iterable):
        hint = "Pass a path, a dataset, a data frame, or an iterable of Documents or records"
        raise InputError(f"The data has the unsupported type {type(data).__name__}", hint)
    first_items = list(islice(iterator := iter(data), 1))
    items = chain(first_items, iterator)
    if all(map(_is_source, first_items)):
        return [source for item in items for source in normalize_data(item)]
    return [MemoryDataset({NO_SPLIT: items if iterator is data else data})]


def normalize_source(data: Data) -> str | MemoryDataset:
    """Return the only item of ``normalize_data(data)``, or raise ``InputError``."""
    if len(sources := normalize_data(data)) != 1:
        raise InputError(f"Expected one path or dataset, got {len(sources)}", "Pass one that is not empty")
    return sources[0]


def _get_splits(data: Mapping[Any, Any]) -> dict[str, Any]:
    splits = {}
    for key, value in data.items():
        name = parse_split_name(str(key))
        if not (_is_table(value) or (name and isinstance(value, Iterable) and not isinstance(value, str))):
            hint = "Pass a list of records, a DataFrame of columns, or a dictionary of splits"
            raise InputError(f"The data is a dictionary, and its key {key!r} is not a split of records", hint)
        # Two keys may denote one split, as `test` and `test_hard` do.
        splits[name if name and name not in data and name not in splits else str(key)] = value
    return splits


def _is_dataset(data: object) -> bool:
    return hasattr(type(data), "features") and hasattr(type(data), "with_format")


def _is_table(data: object) -> bool:
    """Return whether ``data`` is a dataset, or a table of pandas, Polars or Arrow."""
    return _is_dataset(data) or any(hasattr(type(data), name) for name in ("itertuples", "iter_rows", "to_batches"))


def _is_source(item: object) -> bool:
    is_dataset_dict = isinstance(item, Mapping) and any(map(_is_table, item.values()))
    is_record_list = isinstance(item, list) and any(isinstance(first, Document | Mapping) for first in item[:1])
    return isinstance(item, str | PathLike | MemoryDataset) or _is_table(item) or is_dataset_dict or is_record_list


def _iter_rows(data: Any) -> Iterable[Any]:
    if hasattr(type(data), "itertuples"):
        index_names = [name for name in data.index.names if name is not None and name not in data.columns]
        return (data.reset_index(index_names) if index_names else data).to_dict("records")
    if hasattr(type(data), "iter_rows"):
        return data.iter_rows(named=True)
    if hasattr(type(data), "to_batches"):
        return chain.from_iterable(batch.to_pylist() for batch in data.to_batches())
    return data


def _is_missing(value: object) -> bool:
    """Return whether ``value`` is None, NaN or NaT. The last two are not equal to themselves."""
    return value is None or (isinstance(value, float | date) and value != value)
