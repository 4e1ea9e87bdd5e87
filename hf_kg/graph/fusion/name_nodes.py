"""The names of one text, normalized and stored as the nodes that ``within_text`` links."""

from dataclasses import dataclass, replace
from functools import lru_cache

from hf_kg.document import Document
from hf_kg.graph.fusion.names import CoarseType, is_document_scoped_name, normalize_name, normalize_type
from hf_kg.graph.fusion.rules import TypeRule
from hf_kg.graph.keys import compute_key
from hf_kg.text import normalize_layout, normalize_mention


def normalize_document(document: Document) -> Document:
    """Return ``document`` without markup, wraps and hyphenation, so that no name or definition contains them."""
    text, view = document.text, normalize_layout(document.text)
    if view.text == text and not any("\n" in entity.text for entity in document.entities):
        return document
    entities = [
        replace(
            entity, start=start, end=end, text=normalize_mention(text, entity.start, entity.end, entity.score is None)
        )
        for entity in document.entities
        for start, end in [view.to_normalized(entity.start, entity.end)]
    ]
    return Document(view.text, entities, document.relations)


@lru_cache(1 << 17)
def analyze_name(text: str, label: str, kind: CoarseType) -> tuple[tuple[str, str], int, bool]:
    """Return the normalized type and name, their key, and whether the name is local to its text."""
    identity = normalize_type(label), normalize_name(text)
    return identity, compute_key(*identity), is_document_scoped_name(text, kind, identity[0])


@dataclass(eq=False, slots=True)
class NameNode:
    """A node of a union-find forest: the mentions in one text that have equal normalized type and name.

    ``type`` is the normalized ``label``. ``parent`` is the full name, and ``reason`` the merge reason. If
    ``is_global``, the link applies to all texts.
    """

    text: str
    label: str
    type: str
    rule: TypeRule
    key: int
    is_local: bool
    parent: NameNode | None = None
    reason: str = ""
    is_global: bool = False
    is_event: bool = False

    @property
    def path_to_root(self) -> list[NameNode]:
        return [self, *self.parent.path_to_root] if self.parent else [self]

    @property
    def root(self) -> NameNode:
        return self.parent.root if self.parent else self
