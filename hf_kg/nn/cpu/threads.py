"""Inference with one batch per core, because threads that share a batch synchronize after every operation."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier

import torch


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Return ``map(function, items)``, computed by ``torch.get_num_threads()`` single-threaded workers.

    If there are no more items than threads, they run sequentially with torch's intra-op parallelism.
    """
    thread_count = torch.get_num_threads()
    if len(items) > thread_count > 1:
        return _get_thread_pool(thread_count, os.getpid()).map(function, items)
    return map(function, items)


@cache
def _get_thread_pool(thread_count: int, process_id: int) -> ThreadPoolExecutor:
    """Return a pool whose threads have intra-op parallelism disabled. ``process_id`` gives a fork a new pool."""
    pool, barrier = ThreadPoolExecutor(thread_count, "hf_kg"), Barrier(thread_count)

    def initialize_thread(_: int) -> None:
        # A thread's first torch call applies the process-wide thread count, so it must precede set_num_threads.
        torch.get_num_threads()
        torch.set_num_threads(1)
        barrier.wait()

    list(pool.map(initialize_thread, range(thread_count)))
    torch.set_num_threads(thread_count)
    return pool
