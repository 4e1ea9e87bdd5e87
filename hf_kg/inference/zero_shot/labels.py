"""A schema flattened into the label lists from which a zero-shot model's prompt is built."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_kg.errors import InputError
from hf_kg.schema import Schema, format_class_prompt

_LIST_OR_SENTENCE = re.compile(r"[,，、;；。]|(\S+\s+){7}")


class NestedLabel(NamedTuple):
    """A relation or a span class prompt. ``parent`` is an entity label if ``is_top_level``, and else a relation."""

    node: Schema
    parent: Schema
    is_top_level: bool

    @property
    def head_labels(self) -> tuple[str, ...]:
        """The default labels of the entities that ``node`` applies to."""
        return get_tail_labels(self.parent)


class FlatSchema:
    """The labels of a schema, by kind.

    Attributes:
        root: The schema.
        entities: The description of each entity label, which may be empty. It includes the labels of tails.
        top_level_labels: The entity labels that are reported even without a relation.
        relations: The relations, at any depth.
        span_classes: The span class prompts, at any depth.
        text_classes: The text class prompts.

    Raises:
        InputError: A label without a description looks like a description, or like several labels.
    """

    def __init__(self, root: Schema) -> None:
        self.root = root
        entity_nodes = [node for node in root.children if not node.options]
        nested_labels = [label for node in entity_nodes for label in _iter_nested_labels(node, is_top_level=True)]
        self.relations = [label for label in nested_labels if not label.node.options]
        self.span_classes = [label for label in nested_labels if label.node.options]
        self.text_classes = [node for node in _merge_single_class_prompts(root.children) if node.options]
        self.top_level_labels = [node.name for node in entity_nodes]
        self.entities = {node.name: node.description for node in entity_nodes}
        for relation in self.relations:
            self.entities |= {name: "" for name in get_tail_labels(relation.node) if name not in self.entities}
        for node in entity_nodes + [relation.node for relation in self.relations]:
            if _LIST_OR_SENTENCE.search(node.name) and not node.description:
                hint = 'Write several labels as a list, such as ["a", "b"], and a description under $description'
                raise InputError(f"The label {node.name!r} looks like several labels or a description", hint)

    def list_relation_labels(self) -> list[str]:
        return list(dict.fromkeys(relation.node.name for relation in self.relations))

    def list_span_classes(self) -> list[str]:
        return list(dict.fromkeys(name for label in self.span_classes for name in label.node.options))

    def list_text_classes(self) -> list[str]:
        return list(dict.fromkeys(name for node in self.text_classes for name in node.options))


def get_tail_labels(relation: Schema) -> tuple[str, ...]:
    """Return the labels under ``$tail``. Without them, a tail is labelled with its relation, as an event's role is."""
    return relation.tails or (relation.name,)


def get_prompt_prefix(node: Schema) -> str:
    """Return ``sentiment`` for the class prompt ``sentiment[positive,negative]``."""
    return node.name.partition("[")[0].strip() or "class"


def _merge_single_class_prompts(nodes: Sequence[Schema]) -> list[Schema]:
    """Replace ``class[a]`` and ``class[b]``, as ``Schema.from_documents`` creates them, with ``class[a,b]``.

    A zero-shot model selects one option of each prompt, so it would otherwise predict every class.
    """
    other_nodes: list[Schema] = []
    classes_by_prefix: dict[str, list[str]] = {}
    for node in nodes:
        if len(node.options) == 1 and not (node.description or node.children):
            classes_by_prefix.setdefault(get_prompt_prefix(node), []).extend(node.options)
        else:
            other_nodes.append(node)
    return other_nodes + [Schema(format_class_prompt(names, prefix)) for prefix, names in classes_by_prefix.items()]


def _iter_nested_labels(parent: Schema, is_top_level: bool) -> Iterator[NestedLabel]:
    for node in _merge_single_class_prompts(parent.children):
        yield NestedLabel(node, parent, is_top_level)
        yield from _iter_nested_labels(node, is_top_level=False)
