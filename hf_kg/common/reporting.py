"""The reporting of warnings and errors that ``hf-kg`` and the dataset scripts share."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from hf_kg.common.progress import logger
from hf_kg.common.terminal import escape_control_characters
from hf_kg.errors import InputError, InputWarning


@contextmanager
def report_warnings_and_errors() -> Iterator[None]:
    """Log each warning, and exit with the message of an ``InputError`` or ``OSError`` instead of its traceback."""
    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = lambda message, *_, **__: logger.warning("warning: %s", message)
        try:
            yield
        except (InputError, OSError) as error:
            sys.exit(escape_control_characters(f"error: {error}"))


def is_rank_zero() -> bool:
    """Return whether this process reports results: it is the only one, or the first of a distributed run."""
    return os.environ.get("RANK", "0") == "0"
