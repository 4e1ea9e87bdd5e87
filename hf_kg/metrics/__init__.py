"""Evaluation metrics as plain functions and as ``evaluate`` modules. ``reports`` defines their results."""

from pathlib import Path
from typing import Any

lazy import evaluate

from hf_kg.errors import InputError

MODULES = {path.stem: path for path in sorted(Path(__file__).with_name("modules").glob("[a-z]*.py"))}
"""The path of each ``evaluate`` module, by name."""


def load(name: str, **options: Any) -> evaluate.Metric:
    """Load a metric with ``evaluate.load``. This needs no network access, but imports torch.

    Args:
        name: A key of ``MODULES``.
        **options: Passed to ``evaluate.load``.

    Returns:
        The metric.

    Raises:
        InputError: If ``name`` is unknown.
    """
    if name not in MODULES:
        raise InputError(f"Unknown metric {name!r}", f"Choose from: {', '.join(MODULES)}")
    return evaluate.load(str(MODULES[name]), **options)
