"""Knowledge graphs as lists of triples. Names are always strings, so ``00260881`` and ``NA`` are preserved."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from sys import intern
from typing import NamedTuple

lazy import pyarrow.parquet
lazy from datasets import Dataset

from hf_kg.common.files import atomic_write
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning, Location
from hf_kg.formats.io.hub_datasets import is_hub_dataset, load_splits
from hf_kg.formats.io.memory import DataSource, MemoryDataset
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.tables import is_workbook
from hf_kg.formats.problems import ErrorHandler
from hf_kg.formats.splits import NEGATIVES_SUFFIX, find_splits
from hf_kg.formats.triples import openke, rdf, table
from hf_kg.formats.triples.records import parse_triple
from hf_kg.formats.triples.table import TripleTuple

WRITABLE_FORMATS = ("triples", "tsv", "csv", "openke", "ntriples", "turtle")
FORMATS = (*WRITABLE_FORMATS, "xlsx", "dataset")
SUFFIXES = {"csv": ".csv", "ntriples": ".nt", "turtle": ".ttl"}
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\t]*"\s*:')
Columns = str | Sequence[str] | None


class Triple(NamedTuple):
    """An edge of a knowledge graph, as the names of its head entity, relation and tail entity."""

    head: str
    relation: str
    tail: str


def read_triples(
    path: StrPath,
    *,
    format: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    on_error: ErrorHandler | None = None,
) -> list[Triple]:
    """Read the triples of a file, or of all splits of a directory or dataset.

    Args:
        path: A file, a directory, or a name that ``load_dataset`` accepts.
        format: ``tsv``, ``csv``, ``xlsx``, ``openke``, ``ntriples``, ``turtle`` or ``dataset``. By default it is
            detected.
        columns: The role of each column, such as ``head,tail,relation``, with ``_`` for a column to skip; or the
            header's names for head, relation and tail.
        encoding: The text encoding. By default it is detected.
        on_error: Receives the error of each invalid row, which is then skipped.

    Returns:
        The triples in file order, without those of ``*_negatives`` splits.

    Raises:
        InputError: If a file cannot be read or, without ``on_error``, a row is invalid or there are no triples.
    """
    splits = read_triple_splits(path, format=format, columns=columns, encoding=encoding, on_error=on_error)
    return [triple for split in splits if not split.endswith(NEGATIVES_SUFFIX) for triple in splits[split]]


def read_triple_splits(
    data: DataSource,
    *,
    format: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    on_error: ErrorHandler | None = None,
) -> dict[str, list[Triple]]:
    """Read the triples of each split.

    Args:
        data: A file, a directory, a name that ``load_dataset`` accepts, or a dataset in memory. Data without splits
            is ``train``.
        format: As in ``read_triples``.
        columns: As in ``read_triples``.
        encoding: As in ``read_triples``.
        on_error: As in ``read_triples``.

    Returns:
        The triples by split. The possible keys are ``train``, ``validation``, ``test``, ``validation_negatives`` and
        ``test_negatives``.

    Raises:
        InputError: As in ``read_triples``.
    """
    if format not in (None, *FORMATS):
        raise InputError(f"{format!r} is not a format of triples", f"Choose from {', '.join(FORMATS)}.")
    column_names = table.parse_column_names(columns)
    rows_by_split: dict[str, Iterable[TripleTuple]] = {}
    handle_error = Source(Path(str(data)), encoding, on_error=on_error).handle_error
    if isinstance(data, MemoryDataset):
        for split in data.splits:
            rows_by_split[split or "train"] = _read_memory_split(data, split, column_names, handle_error)
    elif format == "dataset" or _is_dataset(data):
        for split, dataset in _load_dataset(data).items():
            rows_by_split[split] = _read_dataset(dataset, column_names, f"{data}, {split}", handle_error)
    else:
        for split, path in (find_splits(data) or {"train": Path(data)}).items():
            sources = (Source(file, encoding, on_error=on_error) for file in _list_triple_files(path, encoding))
            rows_by_split[split] = chain.from_iterable(_read_file(source, format, column_names) for source in sources)
    splits = {split: list(map(Triple._make, split_rows)) for split, split_rows in rows_by_split.items()}
    if not (any(splits.values()) or on_error):
        raise InputError("contains no triples", "A triple is a head, a relation and a tail.", location=str(data))
    return splits


def contains_triples(path: StrPath, encoding: str | None = None) -> bool:
    """Return whether the first rows of a file, directory or dataset are triples rather than documents."""
    return detect_triple_format(path, encoding) is not None


def detect_triple_format(path: StrPath, encoding: str | None = None) -> str | None:
    """Return the format of the triples in ``path``, or None if it contains no triples or cannot be read."""
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=InputWarning):
        if _is_dataset(path := Path(path)):
            dataset = next(iter(_load_dataset(path).values()))
            return "dataset" if table.is_triple_header(dataset.column_names or ()) else None
        if path.is_dir():
            paths = list(find_splits(path).values()) or _list_directory(path)
            return detect_triple_format(paths[0], encoding) if paths else None
        format = detect_file_format(source := Source(path, encoding))
        return format if format not in ("tsv", "csv", "xlsx") or table.contains_triples(source) else None
    return None


def write_triples(triples: Iterable[TripleTuple], path: StrPath, format: str = "triples") -> None:
    """Write triples atomically.

    Args:
        triples: ``(head, relation, tail)`` tuples.
        path: The output file, or the output directory for ``openke``.
        format: ``tsv``, ``csv``, ``ntriples``, ``turtle`` or ``openke``. ``triples`` selects the format by the suffix
            of ``path``, and defaults to ``tsv``.

    Raises:
        InputError: If ``format`` is unknown or cannot represent a name, or ``path`` cannot be written.
    """
    if format not in WRITABLE_FORMATS:
        raise InputError(f"triples cannot be written as {format!r}", f"Choose from {', '.join(WRITABLE_FORMATS)}.")
    if format == "triples":
        format = next((name for name, suffix in SUFFIXES.items() if suffix == Path(path).suffix.lower()), "tsv")
    rows = list(triples)
    with atomic_write(path) as temporary_path:
        if format in ("ntriples", "turtle"):
            rdf.write(rows, temporary_path, format)
        elif format == "openke":
            openke.write({"train": rows}, temporary_path)
        else:
            table.write(rows, temporary_path, format)


def _list_directory(directory: Path) -> list[Path]:
    ignored_prefixes = (".", "~$", "readme", "licen")
    return sorted(path for path in directory.iterdir() if not path.name.lower().startswith(ignored_prefixes))


def _list_triple_files(path: Path, encoding: str | None) -> list[Path]:
    if not path.is_dir():
        return [path]
    has_triples = {file: file.is_file() and contains_triples(file, encoding) for file in _list_directory(path)}
    if skipped_names := [file.name for file in has_triples if not has_triples[file]]:
        warnings.warn(f"{path}: not read as triples: {', '.join(skipped_names[:10])}", InputWarning, stacklevel=2)
    return [file for file in has_triples if has_triples[file]]


def detect_file_format(source: Source) -> str:
    """Return the format that ``source`` has if it contains triples."""
    if is_workbook(source.path):
        return "xlsx"
    if _JSON_START.match(sample := source.sample_text):
        hint = "Use a table, OpenKE files, RDF or Parquet."
        raise InputError("contains JSON, not triples", hint, location=source.path)
    if openke.is_split_file(source):
        return "openke"
    is_csv = sample.count(",") + sample.count(";") > 2 * sample.count("\t")
    return rdf.detect_syntax(source) or ("csv" if is_csv else "tsv")


def _read_file(source: Source, format: str | None, columns: list[str]) -> Iterable[TripleTuple]:
    if format in (None, "triples"):
        format = detect_file_format(source)
    if format in ("ntriples", "turtle"):
        return rdf.read(source)
    return (openke if format == "openke" else table).read(source, columns)


def _is_dataset(path: StrPath) -> bool:
    return Path(path).suffix == ".parquet" or is_hub_dataset(Path(path))


def _load_dataset(path: StrPath) -> dict[str, Dataset]:
    if not Path(path).is_file():
        return load_splits(path)
    try:
        return {"train": Dataset(pyarrow.parquet.read_table(path))}
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"is not readable Parquet ({error})", "Export the file again.", location=path) from None


def _read_memory_split(
    data: MemoryDataset, split: str, columns: list[str], on_error: ErrorHandler
) -> Iterator[TripleTuple]:
    for number, item in enumerate(data.iter_items(split), 1):
        try:
            yield parse_triple(item, columns)[0]
        except InputError as error:
            location = Location(str(Path(str(data), split)), record=number)
            on_error(InputError(error.message, error.hint, location=location))


def _read_dataset(dataset: Dataset, columns: list[str], name: str, on_error: ErrorHandler) -> Iterator[TripleTuple]:
    layout = table.find_header([(0, dataset.column_names)], columns, name)
    if layout is None:
        message = f"the columns {', '.join(dataset.column_names)} are not head, relation and tail"
        raise InputError(message, "Pass the names of those three columns with --columns.", location=name)
    keys = [dataset.column_names[index] for index in layout.indices]
    class_names = {key: dict(enumerate(getattr(dataset.features[key], "names", ()))) for key in keys}

    def decode_column(batch: pyarrow.Table, key: str) -> Iterable[object]:
        return map(class_names[key].get, batch[key].to_pylist()) if class_names[key] else batch[key].to_pylist()

    batches = dataset.with_format("arrow").iter(batch_size=100_000)
    rows = chain.from_iterable(zip(*(decode_column(batch, key) for key in keys), strict=True) for batch in batches)
    for number, (head, relation, tail) in enumerate(rows, 1):
        if head in (None, "") or relation in (None, "") or tail in (None, ""):
            on_error(InputError("a name is missing", "Fill in or delete it.", location=Location(name, record=number)))
        else:
            yield intern(str(head)), intern(str(relation)), intern(str(tail))
