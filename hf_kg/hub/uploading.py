"""Uploading of checkpoints to private repositories on the Hugging Face Hub."""

from pathlib import Path

from huggingface_hub import HfApi

from hf_kg.errors import InputError
from hf_kg.hub.checkpoints import CHECKPOINT_FILES
from hf_kg.nn import encoders


def create_private_repository(repository: str) -> str:
    """Create a private Hub model repository unless it exists, and return its full id.

    Raises:
        InputError: If the token has no write access, or the existing repository is public.
    """
    try:
        api = HfApi()
        repo_id = api.create_repo(repository, private=True, exist_ok=True).repo_id
        is_private = api.model_info(repo_id).private
    except Exception as error:  # The errors of the Hub's HTTP client are not OSErrors.
        hint = "Check the name and the connection, and run `hf auth login` with a token that can write"
        raise InputError(f"Cannot push ({encoders.summarize_error(error)})", hint, location=repository) from error
    if not is_private:
        raise InputError("The repository is public", "Pass a private or new one to --push", location=repository)
    return repo_id


def push_checkpoint(directory: Path, repository: str) -> None:
    """Upload only ``CHECKPOINT_FILES`` and the model card from ``directory`` to a private repository.

    Raises:
        InputError: If the repository is public, or the upload fails.
    """
    repo_id = create_private_repository(repository)
    try:
        HfApi().upload_folder(repo_id=repo_id, folder_path=directory, allow_patterns=[*CHECKPOINT_FILES, "README.md"])
    except Exception as error:
        hint = f"The model is saved in {directory}. To upload it, run the same command with --resume"
        raise InputError(f"The upload failed ({encoders.summarize_error(error)})", hint, location=repository) from error
