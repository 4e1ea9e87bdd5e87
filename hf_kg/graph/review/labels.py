"""Validation of the names and labels that a reviewer enters."""

from collections.abc import Callable
from unicodedata import category

from hf_kg.common.progress import logger
from hf_kg.errors import InputError
from hf_kg.graph.fusion.names import normalize_name, normalize_type
from hf_kg.graph.storage.database import Database


def parse_text(value: str, description: str) -> str:
    """Return ``value`` with collapsed whitespace. Raise ``InputError`` if it is empty or has a control character."""
    if not (text := " ".join(value.split())) or any(category(character) in ("Cc", "Cs") for character in text):
        raise InputError(f"The {description} {value!r} is empty or has a control character")
    return text


def resolve_relation(db: Database, relation: str) -> str:
    """Return the graph's spelling of ``relation``, or ``relation`` itself if it is new."""
    relation = parse_text(relation, "relation")
    if normalize_name(relation) in db.load_rules().same:
        raise InputError(f"The fusion rules list {relation!r} under `same`, so it gives no edge", "Use `merge`")
    return _select_spelling(relation, db.fetch_column("SELECT DISTINCT relation FROM edges"), normalize_name)


def resolve_type(db: Database, entity_type: str) -> str:
    """Return the graph's spelling of ``entity_type``, such as ``PER`` for ``person``, or the argument if it is new."""
    labels = db.fetch_column("SELECT DISTINCT type FROM entities")
    return _select_spelling(parse_text(entity_type, "type"), labels, normalize_type)


def _select_spelling(label: str, known_labels: list[str], normalize: Callable[[str], str]) -> str:
    matches = [known for known in known_labels if normalize(known) == normalize(label)]
    if not matches:
        logger.info("%r is a new label in this graph", label)
    return label if label in matches else min(matches, default=label)
