"""The ``hf-kg`` command. Commands import their dependencies lazily, so ``--help`` does not load torch."""

import gc
import io
import logging
import os
import sys
from contextlib import nullcontext, redirect_stdout

import typer

from hf_kg.cli import data, demo, doccano, exports, graph, models, queries, review, suggestions
from hf_kg.common.progress import logger
from hf_kg.common.reporting import is_rank_zero, report_warnings_and_errors
from hf_kg.common.terminal import EscapingHandler, EscapingWriter
lazy from hf_kg.inference.distributed import join_process_group

app = typer.Typer(
    help="Build a knowledge graph, with evidence for every edge, from Chinese and English documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (graph, queries, review, exports, suggestions, models, data, doccano, demo):
    app.add_typer(module.commands)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Results go to standard output; progress, warnings and errors go to standard error.

    Args:
        arguments: The command line without the program name. ``None`` uses ``sys.argv``, as the entry point does.
    """
    if arguments is None:
        arguments = sys.argv[1:]
        # Importing torch and transformers creates a million long-lived objects. At its default threshold, the
        # garbage collector would traverse them many times.
        gc.set_threshold(50_000)
    _configure_console()
    is_data_parallel = arguments[:1] in (["build"], ["extract"])
    with join_process_group() if is_data_parallel else nullcontext(True) as is_main_process:
        if is_main_process:
            with report_warnings_and_errors(), redirect_stdout(EscapingWriter(sys.stdout)):
                app(arguments, prog_name="hf-kg")


def _configure_console() -> None:
    logger.handlers, logger.propagate = [EscapingHandler()], False
    logger.setLevel(logging.INFO if is_rank_zero() else logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The locale's encoding, or that of a pipe on Windows, may be unable to encode Chinese.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
