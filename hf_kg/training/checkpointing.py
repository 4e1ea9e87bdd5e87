"""The resumable state of a training run, stored as one safetensors file."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from hf_kg.common.files import atomic_write
from hf_kg.errors import InputError

FORMAT_VERSION = 2
"""In version 1, text models trained on the original texts instead of their normalized views."""
STATE_FILE_NAME = "training_state.safetensors"

StateDict = dict[str, Tensor]


def get_mutable_weights(model: torch.nn.Module) -> StateDict:
    """Return views of the trainable parameters and the buffers. A resumed run reloads the frozen parameters."""
    trainable = {name: tensor.detach() for name, tensor in model.named_parameters() if tensor.requires_grad}
    return trainable | dict(model.named_buffers())


def clone_weights(weights: StateDict) -> StateDict:
    """Return a copy of ``weights`` that shares no memory with it."""
    return {name: tensor.clone() for name, tensor in weights.items()}


def copy_weights(sources: StateDict, targets: StateDict) -> None:
    """Copy each tensor of ``sources`` in place into the tensor of the same name in ``targets``."""
    for name, tensor in sources.items():
        targets[name].copy_(tensor)


def is_unnormalized_run(state_path: Path) -> bool:
    """Return whether ``state_path`` is a state of format version 1. ``TrainingState.load`` reports a corrupt file."""
    with suppress(FileNotFoundError, SafetensorError), safe_open(state_path, "pt") as file:
        return bool(file.metadata()["format_version"] == "1")
    return False


@dataclass
class TrainingState:
    """Everything needed to resume a run exactly. The attribute names are keys in the state file.

    Attributes:
        settings: The recipe settings, data fingerprint and process count, which must match on resume.
        weights: Views of the model's mutable tensors.
        optimizer: The optimizer, whose per-parameter state is saved.
        average: The exponential moving average of ``weights``, or empty if averaging is disabled.
        best: The weights with the best validation metric so far.
        step: The number of completed steps.
        loss_sum: The sum of the losses in the current epoch.
        seconds: The training time so far.
        history: The epoch, loss and metrics of each validation.
        format_version: The version with which the run started.
    """

    settings: dict[str, Any]
    weights: StateDict
    optimizer: torch.optim.Optimizer
    average: StateDict = field(default_factory=dict)
    best: StateDict = field(default_factory=dict)
    step: int = 0
    loss_sum: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    format_version: int = FORMAT_VERSION

    def save(self, path: Path) -> None:
        """Write the state to ``path`` atomically."""
        groups = {"weights": self.weights, "average": self.average, "best": self.best}
        groups |= {f"optimizer/{index}": state for index, state in self.optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": torch.as_tensor(tensor).contiguous()
            for group, state_dict in groups.items()
            for name, tensor in state_dict.items()
        }
        progress = {name: getattr(self, name) for name in ("settings", "step", "loss_sum", "seconds", "history")}
        metadata = {"format_version": str(self.format_version), "position": json.dumps(progress)}
        with atomic_write(path) as temporary_path:
            save_file(tensors, temporary_path, metadata)

    def load(self, path: Path) -> None:
        """Restore the state, including the model's weights and the optimizer, from ``path``.

        Raises:
            InputError: If the file is corrupt, has a newer format version, or belongs to a run with other settings.
        """
        groups: dict[str, StateDict] = {"weights": {}, "average": {}, "best": {}, "optimizer": {}}
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata()
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    groups[group][name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise InputError(f"The file is corrupt ({error})", "Pass --overwrite to restart", location=path) from None
        if (version := int(metadata["format_version"])) > FORMAT_VERSION:
            raise InputError(f"format_version {version} is newer than {FORMAT_VERSION}", "Upgrade hf_kg", location=path)
        progress = json.loads(metadata["position"])
        saved, current = progress["settings"], self.settings
        changed_keys = sorted(name for name in saved | current if saved.get(name) != current.get(name))
        if not changed_keys and groups["weights"].keys() != self.weights.keys():
            changed_keys = ["layers"]
        if changed_keys:
            hint = "Resume with the same settings and data, or pass --overwrite to restart"
            raise InputError(f"The interrupted run differs in: {', '.join(changed_keys)}", hint, location=path.parent)
        vars(self).update(progress, format_version=version)
        copy_weights(groups["weights"], self.weights)
        copy_weights(groups["average"], self.average)
        self.best = groups["best"]
        optimizer_state: dict[int, dict[str, Any]] = {}
        for key, tensor in groups["optimizer"].items():
            index, _, name = key.partition("/")
            # SparseAdam stores its step count as a Python integer.
            optimizer_state.setdefault(int(index), {})[name] = tensor if tensor.is_floating_point() else tensor.item()
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": optimizer_state})
