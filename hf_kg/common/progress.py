"""Progress reporting on standard error: a progress bar on a terminal, and periodic log lines otherwise."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

logger = logging.getLogger("hf_kg")

LOG_INTERVAL_SECONDS = 30


@contextmanager
def track_progress(description: str, total: int | None, completed: int = 0) -> Iterator[Callable[[int], None]]:
    """Report an operation's progress and remaining time, if ``logger`` is enabled for INFO.

    Args:
        description: The label of the progress bar or log line.
        total: The number of steps, or None if it is unknown.
        completed: The number of steps that an earlier run completed.

    Yields:
        A function that advances the progress by a number of steps.
    """
    if not logger.isEnabledFor(logging.INFO):
        yield lambda step_count: None
    elif sys.stderr.isatty():
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            task_id = progress.add_task(description, total=total, completed=completed)
            yield lambda step_count: progress.advance(task_id, step_count)
    else:
        yield _create_progress_logger(description, total, completed)


def _create_progress_logger(description: str, total: int | None, completed: int) -> Callable[[int], None]:
    initially_completed = completed
    start_time = last_log_time = time.monotonic()

    def advance(step_count: int) -> None:
        nonlocal completed, last_log_time
        completed += step_count
        if (now := time.monotonic()) - last_log_time < LOG_INTERVAL_SECONDS or completed == initially_completed:
            return
        last_log_time = now
        if total is None:
            logger.info("%s: %d", description, completed)
        else:
            seconds_left = (now - start_time) * (total - completed) / (completed - initially_completed)
            logger.info("%s: %d of %d, %s left", description, completed, total, timedelta(seconds=round(seconds_left)))

    return advance
