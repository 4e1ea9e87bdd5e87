"""Reading the splits of an annotated dataset, for training and evaluation."""

from collections.abc import Iterator
from pathlib import Path

from hf_kg.common.progress import logger
from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.io.hub_datasets import is_hub_dataset, iter_dataset_records, load_splits
from hf_kg.formats.io.memory import Data, DataSource, MemoryDataset, normalize_source
from hf_kg.formats.io.records import parse_records
from hf_kg.formats.problems import collect_warnings
from hf_kg.formats.reading import Reader
from hf_kg.formats.registry import detect_format_name, parse_record
from hf_kg.formats.splits import NO_SPLIT, find_splits, parse_split_name
from hf_kg.formats.validation.spans import is_labelled, sound


def has_splits(data: DataSource) -> bool:
    """Check whether an input is divided into splits.

    Args:
        data: A file, a directory, the name of a dataset on the Hub, or a dataset in memory.

    Returns:
        Whether ``data`` is a directory or dictionary of splits, or a dataset that ``load_dataset`` reads.
    """
    if isinstance(data, MemoryDataset):
        return NO_SPLIT not in data.splits
    return is_hub_dataset(data) or bool(_find_split_paths(data, None))


def open_splits(data: DataSource, reader: Reader) -> dict[str, Iterator[Document]]:
    """Return a lazy iterator over the documents of each split, or over all documents under ``NO_SPLIT``."""
    if isinstance(data, MemoryDataset):
        return {split: reader.iter_memory_split(data, split) for split in data.splits}
    if not is_hub_dataset(data):
        paths = _find_split_paths(data, reader.encoding, reader.format) or {NO_SPLIT: Path(data)}
        skipped_names = [path.name for path in Path(data).glob("[!.]*") if path not in paths.values()]
        if skipped_names and NO_SPLIT not in paths:
            logger.info("%s: skipped the paths that belong to no split: %s", data, ", ".join(sorted(skipped_names)))
        return {split: reader.iter_documents(path) for split, path in paths.items()}
    reader.format_counts["dataset"] += 1
    return {
        split: parse_records(reader.create_source(Path(data, split)), iter_dataset_records(dataset), parse_record)
        for split, dataset in load_splits(data).items()
    }


def _find_split_paths(directory: StrPath, encoding: str | None, format: str | None = None) -> dict[str, Path]:
    """Return ``find_splits(directory)``, unless all of its files are prose: a ``test.txt`` may be a raw document."""
    files = [path for path in Path(directory).glob("*") if parse_split_name(path.name) and path.is_file()]
    is_prose = all(detect_format_name(path, encoding) in ("text", "pdf", "docx", "html") for path in files)
    return {} if files and is_prose and format in (None, "text") else find_splits(directory)


def read_annotated(
    data: Data,
    split: str = "train",
    *,
    format: str | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    text_column: str | None = None,
) -> list[Document] | None:
    """Read one split of an annotated dataset, and validate it with ``sound``.

    Args:
        data: A file, a directory, data in memory, or a name that ``load_dataset`` accepts. ``NAME:CONFIG`` selects a
            configuration.
        split: The split, or an alias such as ``dev``. It is ignored if ``data`` has no splits.
        format: As in ``read``.
        encoding: As in ``read``.
        unit: As in ``read``.
        text_column: As in ``read``.

    Returns:
        The documents, or None if ``data`` has splits but not ``split``.

    Raises:
        InputError: If ``data`` cannot be read, has no annotations, or has an entity pair without a relation.
    """
    source = normalize_source(data)
    with collect_warnings() as on_problem:
        splits = open_splits(source, Reader(on_problem, format, encoding, unit, text_column=text_column))
        split = split if split in splits else parse_split_name(split) or split
        if NO_SPLIT not in splits and split not in splits:
            return None
        documents = list(splits[NO_SPLIT if NO_SPLIT in splits else split])
    documents = sound(documents)
    unlabelled = [document for document in documents if not is_labelled(document)]
    if len(unlabelled) == (total := len(documents)):
        message = f"{total} of {total} documents are unannotated" if total else "contains no annotated documents"
        raise InputError(message, "Export the annotations too; hf-kg inspect shows what is read.", location=str(source))
    if pair := next((document for document in unlabelled if document.meta.get("pair")), None):
        raise InputError("the pair has no relation", "Label it, with Other if unrelated.", location=pair.location)
    return documents
