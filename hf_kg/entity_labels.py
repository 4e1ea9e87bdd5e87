"""The labels that different corpora and models use for the same entity type."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from hf_kg.document import Document

TYPE_SYNONYMS = {
    "person": "per|peop|pers|person|people|人物|人名",
    "organisation": "org|organi[sz]ation|机构|机构名|组织|组织机构",
    "place": "loc|location|place|地点|地名",
}
"""For each of three entity types, a regular expression that matches its case-folded labels."""


def match_entity_labels(labels: Collection[str], targets: Collection[str]) -> dict[str, str]:
    """Map each of ``labels`` that is not in ``targets`` to its synonym there, such as ``PER`` to ``Peop``.

    A label is omitted unless it has exactly one synonym in ``targets`` that is not itself in ``labels``.
    """
    matches = {}
    for label in sorted(set(labels).difference(targets)):
        synonyms = [
            target for target in set(targets).difference(labels) if _normalize_label(target) == _normalize_label(label)
        ]
        if len(synonyms) == 1:
            matches[label] = synonyms[0]
    return matches


def rename_entity_labels(document: Document, names: Mapping[str, str]) -> Document:
    """Return a copy of ``document`` in which each entity label that is a key of ``names`` is replaced by its value."""
    entities = [replace(entity, label=names.get(entity.label, entity.label)) for entity in document.entities]
    return replace(document, entities=entities)


def _normalize_label(label: str) -> str:
    key = label.casefold()
    return next((name for name, pattern in TYPE_SYNONYMS.items() if re.fullmatch(pattern, key)), key)
