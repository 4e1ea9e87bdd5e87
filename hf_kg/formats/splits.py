"""Recognition of dataset splits by their file names."""

import re
import warnings
from pathlib import Path

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning

SPLITS = ("train", "validation", "test")
NEGATIVES_SUFFIX = "_negatives"
NO_SPLIT = ""
"""The key for all documents of an input that has no splits."""
_ALIASES = {
    "train": "train training trainset 训练 训练集",
    "validation": "validation valid val dev devel development devset validset eval testa 验证 验证集 开发集",
    "test": "test testing testset testb 测试 测试集",
}
_SPLIT_BY_ALIAS = {alias: split for split, aliases in _ALIASES.items() for alias in aliases.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[一-鿿]+")
# A file with one of these words in its name is an auxiliary file of a split, such as an answer key.
_AUXILIARY_WORDS = {"key", "readme", "ann", "py", "sh", "log", "yaml", "bak", "cache", "pkl"}


def parse_split_name(name: str) -> str | None:
    """Return the split that a file name or alias denotes, such as ``validation`` for ``emerging.dev.conll``."""
    words = _tokenize_name(name)
    splits = {_SPLIT_BY_ALIAS[word] for word in words if word in _SPLIT_BY_ALIAS}
    if len(splits) != 1 or _AUXILIARY_WORDS.intersection(words):
        return None
    return splits.pop() + (NEGATIVES_SUFFIX if "negatives" in words else "")


def find_splits(directory: StrPath) -> dict[str, Path]:
    """Return the file or subdirectory of each split. The result is empty if ``directory`` is not a directory.

    The possible keys are ``train``, ``validation``, ``test``, ``validation_negatives`` and ``test_negatives``.
    """
    candidates: dict[str, list[Path]] = {}
    paths = sorted(Path(directory).iterdir()) if Path(directory).is_dir() else []
    # In a brat directory each file is one document, regardless of its name.
    for path in [] if any(path.suffix == ".ann" for path in paths) else paths:
        if not path.name.startswith((".", "~$")) and (split := parse_split_name(path.name)):
            candidates.setdefault(split, []).append(path)
    patterns = {_get_name_pattern(paths[0]) for paths in candidates.values() if len(paths) == 1}
    split_order = [*SPLITS, *sorted(candidates.keys() - SPLITS)]
    return {split: _select_path(split, candidates[split], patterns) for split in split_order if split in candidates}


def _select_path(split: str, paths: list[Path], patterns: set[tuple[str, ...]]) -> Path:
    """Return the item of ``paths`` whose name matches ``patterns``, the name patterns of the single-file splits."""
    paths = [path for path in paths if "labels" not in _tokenize_name(path.name)] or paths
    if len(paths) == 1:
        return paths[0]
    matches = [path for path in paths if _get_name_pattern(path) in patterns]
    file_names = ", ".join(path.name for path in paths[:5])
    if len(matches) != 1:
        hint = f"Pass the file to use, or move all files of the split into a directory named {split}."
        raise InputError(f"several files may be the {split} split: {file_names}", hint, location=paths[0].parent)
    warnings.warn(f"{matches[0]} is used as the {split} split, out of {file_names}", InputWarning, stacklevel=2)
    return matches[0]


def _tokenize_name(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _get_name_pattern(path: Path) -> tuple[str, ...]:
    return tuple(word for word in _tokenize_name(path.name) if word not in _SPLIT_BY_ALIAS and word != "gz")
