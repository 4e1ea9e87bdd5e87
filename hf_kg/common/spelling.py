"""Spelling suggestions for error messages about unknown names."""

from collections.abc import Callable, Collection, Iterable

lazy from rapidfuzz import fuzz, process

MAX_NEAREST_NAMES = 3
MAX_LISTED_LABELS = 12


def find_nearest_names(
    name: str, known_names: Iterable[str], min_similarity: int = 50, normalize: Callable[[str], str] = str.casefold
) -> list[str]:
    """Return the most similar of ``known_names`` first. ``min_similarity`` is a percentage."""
    choices = list(known_names)
    matches = process.extract(
        name, choices, scorer=fuzz.ratio, processor=normalize, limit=MAX_NEAREST_NAMES, score_cutoff=min_similarity
    )
    return [match for match, *_ in matches]


def format_hint(nearest_names: list[str]) -> str:
    """Return a question that suggests ``nearest_names``, or an empty string if there are none."""
    return f"Did you mean {' or '.join(map(repr, nearest_names))}?" if nearest_names else ""


def suggest_labels(label: str, known_labels: Collection[str]) -> str:
    """Return a hint with the labels nearest to ``label``, or with the first ``MAX_LISTED_LABELS`` if none is near."""
    label_list = ", ".join(list(known_labels)[:MAX_LISTED_LABELS]) or "none"
    if (omitted_count := len(known_labels) - MAX_LISTED_LABELS) > 0:
        label_list += f" and {omitted_count} more"
    return format_hint(find_nearest_names(label, known_labels)) or f"Known labels: {label_list}"
