"""Non-fatal problems in an input, as records for ``inspect`` or as one warning per kind."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hf_kg.errors import InputError, InputWarning, Location

MAX_EXAMPLES_PER_KIND = 3


class Problem(NamedTuple):
    """A non-fatal problem. The values of ``kind`` are part of the output of ``hf-kg inspect --json``.

    Among the kinds, ``doubt`` is a warning with no specific category, ``file passed over`` and ``line passed over``
    are skipped input, ``name with several places`` is a name with no offset and several occurrences, and
    ``spans not told apart`` is entities with the same token range in a format that identifies them by range.
    """

    kind: str
    location: Location
    message: str


ProblemHandler = Callable[[Problem], None]
ErrorHandler = Callable[[InputError], None]


def ignore_problem(problem: Problem) -> None:
    """Discard ``problem``. This is the handler for format detection and other preliminary passes."""


@contextmanager
def collect_warnings() -> Iterator[ProblemHandler]:
    """Yield a problem handler. On exit, issue one ``InputWarning`` per kind, with its count and first examples."""
    counts_by_kind: Counter[str] = Counter()
    examples: dict[str, list[str]] = {}

    def on_problem(problem: Problem) -> None:
        counts_by_kind[problem.kind] += 1
        if counts_by_kind[problem.kind] <= MAX_EXAMPLES_PER_KIND:
            examples.setdefault(problem.kind, []).append(f"{problem.location}: {problem.message}")

    yield on_problem
    for kind, count in counts_by_kind.items():
        remainder = [f"and {count - MAX_EXAMPLES_PER_KIND:,} more"] if count > MAX_EXAMPLES_PER_KIND else []
        warnings.warn("\n  ".join([f"{kind} ({count:,})", *examples[kind], *remainder]), InputWarning, stacklevel=3)
