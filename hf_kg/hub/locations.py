"""Resolution of a model name to a local directory. This module does not import torch."""

import hashlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

lazy from huggingface_hub import snapshot_download

from hf_kg.common.files.manifest import hash_file
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError

ADAPTER_FILE = "adapter.safetensors"
STARTERS = {directory.name: directory for directory in sorted(Path(__file__).with_name("starters").glob("*/"))}
"""The directory of each bundled starter model, by name."""


def list_model_names(model: StrPath | Iterable[StrPath]) -> list[str]:
    """Return the names in a ``model`` argument, which is one model or several."""
    return [str(model)] if isinstance(model, str | PathLike) else list(map(str, model))


def resolve_model_directory(name: str | Path) -> Path:
    """Return the local directory of a model, downloading it if necessary.

    Args:
        name: A directory, a key of ``STARTERS`` or a Hub model id, in that order of precedence.

    Raises:
        InputError: If there is no such model, or the download fails.
    """
    if (Path(name) / "config.json").is_file():
        return Path(name)
    if name in STARTERS:
        return STARTERS[str(name)]
    hint = f"Pass an output directory of `hf-kg train`, a Hub model id, or a bundled model: {', '.join(STARTERS)}"
    if Path(name).exists() or Path(name).is_absolute() or str(name).count("/") != 1:
        raise InputError("Not a model directory (config.json was not found)", hint, location=name)
    try:
        return Path(snapshot_download(str(name), allow_patterns=["*.json", "*.safetensors", "*.txt", "*.model"]))
    except Exception as error:  # The errors of the Hub's HTTP client are not OSErrors.
        message = f"No such directory, and the download from the Hub failed ({type(error).__name__})"
        raise InputError(message, f"{hint}. To work offline, first run `hf download {name}`", location=name) from error


def pin_model_revision(name: str) -> str:
    """Return the directory of the current revision of a Hub model id, and any other valid ``name`` unchanged.

    Resolving the result sends no request to the Hub, and always gives the same files.

    Raises:
        InputError: As in ``resolve_model_directory``.
    """
    directory = resolve_model_directory(name)
    return name if name in STARTERS or directory == Path(name) else str(directory)


def compute_model_fingerprint(name: str | Path) -> str:
    """Return a SHA-256 hex digest of a model's config and weights, which does not depend on its directory's path."""
    directory = resolve_model_directory(name)
    paths = [directory / "config.json", *sorted(directory.glob("*.safetensors"))]
    return hashlib.sha256(bytes.fromhex("".join(map(hash_file, paths)))).hexdigest()
