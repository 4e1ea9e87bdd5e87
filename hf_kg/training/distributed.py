"""Device selection and multi-process execution under ``accelerate launch``."""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

# If transformers imported this module after process group creation, its default arguments would keep the group alive.
import torch.distributed.nn
from accelerate import Accelerator, PartialState
from accelerate.utils import gather_object

from hf_kg.errors import InputError


def start_accelerator(device: str | None = None, **options: Any) -> Accelerator:
    """Return an ``Accelerator`` that has joined the process group, if this is a multi-process run.

    A multi-process run uses the CPU if ``device`` is ``"cpu"`` or there is no GPU with a distributed backend.

    Raises:
        InputError: If more processes were started than there are GPUs.
    """
    use_cpu = False
    if _is_distributed():
        # Unless cpu=True is passed, processes without a GPU backend never connect, and each acts as rank 0.
        use_cpu = device == "cpu" or _get_default_device().type in ("cpu", "mps")
        process_count, gpu_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.accelerator.device_count()
        if not use_cpu and process_count > gpu_count:
            message = f"{process_count} processes were started on a machine with {gpu_count} GPUs"
            raise InputError(message, f"Pass --num_processes {gpu_count} to `accelerate launch`, or omit the flag")
    accelerator = Accelerator(cpu=use_cpu, **options)
    if torch.distributed.is_initialized():
        # The process group's threads can abort the interpreter if they are still running at shutdown.
        atexit.register(accelerator.state.destroy_process_group)
    return accelerator


def select_device(name: str | None = None) -> torch.device:
    """Return the device ``name``, such as ``cpu``, ``cuda:1`` or ``mps``, or this process's default.

    Raises:
        InputError: If the device is unavailable, or conflicts with that of a multi-process run.
    """
    if _is_distributed():
        device = start_accelerator(name).device
        if name not in (None, device.type):
            raise InputError(f"device is {name!r} in a multi-process run", f"Set device to {device.type}, or omit it")
        return device
    if name is None:
        return start_accelerator().device
    default = _get_default_device()
    available = ["cpu"]
    if default.type != "cpu":
        available += [default.type, *(f"{default.type}:{index}" for index in range(torch.accelerator.device_count()))]
    if name not in available:
        raise InputError(f"device {name!r} is not available", f"Choose from: {', '.join(available)}")
    return torch.device(name)


def _get_default_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def _is_distributed() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def distributed_map[Item, Result](
    function: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
) -> list[Result]:
    """Call ``function`` on one shard of ``items`` per process, and return all results in order on every process."""
    if not torch.distributed.is_initialized():
        return list(function(items))
    state = PartialState()
    start, end = (len(items) * rank // state.num_processes for rank in (state.process_index, state.process_index + 1))
    return gather_object(list(function(items[start:end])))
