"""Data-parallel extraction over the processes that ``accelerate launch`` starts.

Only the main process reads the input and writes the output. It broadcasts each batch of documents to the workers, so
a run resumes with any number of processes and needs no shared file system.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

lazy import torch
lazy from accelerate import Accelerator
lazy from accelerate.utils import broadcast_object_list

from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.errors import InputError
lazy from hf_kg.training.distributed import distributed_map, start_accelerator

type BatchFunction = Callable[[Sequence[Document]], Iterable[Document]]

_accelerator: Accelerator | None = None


@contextmanager
def join_process_group() -> Iterator[bool]:
    """Yield whether this is the main process. Workers first run each call that ``dispatch_to_workers`` sends."""
    global _accelerator
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield True
        return
    _accelerator = accelerator = start_accelerator()
    logger.info("Distributing documents over %d processes", accelerator.num_processes)
    if not accelerator.is_main_process:
        while request := broadcast_object_list([None])[0]:
            _map_shards(*request)
    try:
        yield accelerator.is_main_process
    finally:
        if accelerator.is_main_process:
            broadcast_object_list([None])
        _accelerator = None


def get_world_size() -> int:
    """Return the number of processes in the process group, or 1 outside one."""
    return _accelerator.num_processes if _accelerator else 1


def get_local_device() -> torch.device | None:
    """Return this process's device in the process group, or None outside one."""
    return _accelerator.device if _accelerator else None


def dispatch_to_workers(function: BatchFunction, documents: Sequence[Document]) -> Iterable[Document]:
    """Return ``function(documents)``, sharded over the process group if there is one. ``function`` must pickle."""
    if not _accelerator:
        return function(documents)
    results = _map_shards(*broadcast_object_list([(function, documents)])[0])
    if errors := [result for result in results if isinstance(result, InputError)]:
        raise errors[0]
    return [result for result in results if isinstance(result, Document)]


def _map_shards(function: BatchFunction, documents: Sequence[Document]) -> list[Document | InputError]:
    def run_shard(shard: Sequence[Document]) -> list[Document | InputError]:
        # Raising here would deadlock the other processes in the gather, so the error is returned as a result.
        try:
            return list(function(shard))
        except InputError as error:
            return [InputError(str(error))]

    return distributed_map(run_shard, documents)
