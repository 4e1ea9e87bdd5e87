"""Timers, subprocess measurement, argument parsing and Markdown tables for the benchmarks.

The compared libraries' virtual environments import this module too, so it uses only the standard library.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

# ru_maxrss is in bytes on macOS and in kibibytes on Linux.
MAXRSS_UNITS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class ProcessMeasurement(NamedTuple):
    seconds: float
    peak_megabytes: float
    stdout: str


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser whose ``--help`` keeps the line breaks of ``description``."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def time_call(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """Call ``function``, and return the elapsed seconds and its result."""
    start_time = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start_time, result


def measure_process(*arguments: object) -> ProcessMeasurement:
    """Run Python with ``arguments`` in a subprocess. Exit if its exit status is nonzero."""
    start_time = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        stdout = process.stdout.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        sys.exit(f"Python failed with arguments {arguments}")
    return ProcessMeasurement(time.perf_counter() - start_time, usage.ru_maxrss / MAXRSS_UNITS_PER_MEGABYTE, stdout)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def take_texts(texts: Sequence[str], character_count: int) -> list[str]:
    """Return the shortest prefix of ``texts`` that has at least ``character_count`` characters."""
    offsets = accumulate(map(len, texts), initial=0)
    return [text for text, offset in zip(texts, offsets, strict=False) if offset < character_count]
