"""Saving a dataset as Parquet files with a card, and uploading it to the Hub."""

from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, DatasetCardData, HfApi

from hf_kg.common.files import atomic_write, check_output
from hf_kg.errors import InputError
from hf_kg.hub.datasets.builders import BaseBuilder
from hf_kg.hub.datasets.files import DATASET_KIND, FORMAT_VERSION, add_content_hash, list_dataset_files

_DATA_PATTERN = "data/*.parquet"


def check_dataset_output(directory: Path, inputs: Collection[Path]) -> None:
    """Raise InputError if ``save_dataset`` could not write to ``directory``. Call it before downloading or building."""
    if directory.is_file():
        raise InputError("The output is a file, not a directory", "Choose another --output", location=directory)
    globs = list_dataset_files(directory)
    check_output(directory, ["README.md", *globs], inputs=inputs, kind=DATASET_KIND, previous_output_globs=globs)


def save_dataset(
    builder: BaseBuilder, directory: Path, metadata: DatasetCardData, attribution: str, inputs: Collection[Path]
) -> None:
    """Build the dataset, and atomically write its Parquet files and card.

    Args:
        builder: The dataset's builder.
        directory: The output directory. An earlier dataset in it is replaced, and other files are kept.
        metadata: The card's ``pretty_name``, ``license`` and ``language``. The other fields are set in place.
        attribution: The card's Markdown on the authors and the licence terms.
        inputs: The source paths, which must not be overwritten.
    """
    builder.download_and_prepare()
    globs = list_dataset_files(directory)
    with atomic_write(directory, inputs=inputs, kind=DATASET_KIND, previous_output_globs=globs) as temporary_path:
        (temporary_path / "data").mkdir(parents=True)
        data_files = []
        for split, dataset in builder.as_dataset(in_memory=True).items():
            dataset.to_parquet(path := temporary_path / "data" / f"{split}.parquet")
            data_files.append(add_content_hash(path))
        metadata.task_categories, metadata["tags"] = [builder.TASK_CATEGORY], ["hf_kg", "knowledge-graph"]
        metadata["configs"] = [{"config_name": "default", "data_files": data_files}]
        metadata["hf_kg_format_version"] = FORMAT_VERSION
        body = _format_card_body(builder, metadata["pretty_name"], attribution, directory.resolve().name)
        (temporary_path / "README.md").write_text(f"---\n{metadata.to_yaml()}\n---\n\n{body}\n", encoding="utf-8")


def push_dataset(directory: Path, repository: str, *, private: bool = True) -> str:
    """Upload only the card and the Parquet files that it lists, in one commit, and return the repository's URL.

    Raises:
        InputError: If the upload fails, or the repository is public and ``private`` is true.
    """
    api = HfApi()
    paths = {name: directory / name for name in list_dataset_files(directory)}
    try:
        url = api.create_repo(repository, repo_type="dataset", private=private, exist_ok=True)
        info = api.dataset_info(url.repo_id)
        if info.private or not private:
            remote_files = {file.rfilename for file in info.siblings or () if fnmatch(file.rfilename, _DATA_PATTERN)}
            operations: list[CommitOperation] = [
                *(CommitOperationDelete(name) for name in sorted(remote_files - paths.keys())),
                *(CommitOperationAdd(name, path) for name, path in paths.items()),
            ]
            api.create_commit(url.repo_id, operations, commit_message="Publish the dataset", repo_type="dataset")
            return str(url)
    except Exception as error:  # The errors of the Hub's HTTP client have no common base class.
        hint = f"Check the name, the connection and `hf auth login`. The dataset is saved in {directory}"
        raise InputError(f"The upload failed ({error})", hint, location=repository) from None
    raise InputError("The repository is public", "Pass --public, or choose another name", location=repository)


def _format_card_body(builder: BaseBuilder, title: str, attribution: str, name: str) -> str:
    size_rows = "\n".join(f"| {split} | {len(rows):,} |" for split, rows in builder.splits.items())
    snippet = f"```python\nfrom datasets import load_dataset\n\ndataset = load_dataset({name!r})\n```"
    size_table = f"| Split | Rows |\n| --- | --- |\n{size_rows}"
    return "\n\n".join([f"# {title}", attribution, snippet, size_table, builder.COLUMN_DESCRIPTION])
