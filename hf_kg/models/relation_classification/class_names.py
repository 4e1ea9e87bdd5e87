"""Class names: relation labels with an optional direction suffix, such as ``Cause-Effect(e2,e1)``."""

from functools import lru_cache

from hf_kg.document import Document
from hf_kg.formats.documents.marked import set_pair_label

NO_RELATION = "no_relation"


def is_marked_pair(document: Document) -> bool:
    """Return whether ``document`` is a text with two marked entities. Entities predicted by a tagger do not count."""
    return bool(document.meta.get("pair")) and [entity.score for entity in document.entities] == [None, None]


@lru_cache(maxsize=4096)
def parse_class(name: str) -> tuple[str, bool]:
    """Return the relation label of a class, and whether its direction is from e2 to e1."""
    [relation] = set_pair_label(Document(""), name).relations
    return relation.label, relation.head == 1


def reverse_class(name: str) -> str:
    """Return the class that states the same relation after e1 and e2 are swapped."""
    label, is_reversed = parse_class(name)
    return name if label == name else f"{label}(e1,e2)" if is_reversed else f"{label}(e2,e1)"
