"""Enumeration of input files and their companion files, which an output must not replace."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from hf_kg.errors import InputWarning
from hf_kg.formats.datasets import has_splits
from hf_kg.formats.documents import brat, docred, pairs
from hf_kg.formats.io.hub_datasets import is_hub_dataset
from hf_kg.formats.io.memory import DataSource, MemoryDataset
from hf_kg.formats.splits import parse_split_name


def list_input_paths(paths: Iterable[DataSource]) -> list[Path]:
    """Return ``paths`` and their companion files. A member of an archive is represented by the archive."""
    input_paths: list[Path] = []
    for path in _select_paths(paths):
        if path.is_file():
            input_paths += [path, *_list_companions(path)]
        else:
            input_paths.append(next(filter(Path.is_file, path.parents), path))
    return input_paths


def list_dataset_paths(datasets: Iterable[DataSource]) -> list[Path]:
    """Return ``list_input_paths(datasets)``, without the subdirectories of a split dataset that are not splits."""
    paths: list[Path] = []
    # Reading the dataset issues the same warnings again.
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        for dataset in _select_paths(datasets):
            if dataset.is_dir() and not is_hub_dataset(dataset) and has_splits(dataset):
                paths += [path for path in dataset.glob("[!.]*") if path.is_file() or parse_split_name(path.name)]
            else:
                paths.append(dataset)
    return list_input_paths(paths)


def _select_paths(sources: Iterable[DataSource]) -> list[Path]:
    return [Path(source) for source in sources if not isinstance(source, MemoryDataset)]


def _list_companions(path: Path) -> list[Path]:
    companions = [pairs.find_labels_file(path), path.with_name(docred.RELATION_NAMES_FILE)]
    if annotation_path := brat.find_companion(path, ".ann"):
        companions += [annotation_path, brat.find_companion(path, ".txt")]
    if "2id" in path.name.lower():
        companions += [*path.parent.glob("entity2id*"), *path.parent.glob("relation2id*")]
    return [companion for companion in companions if companion]
