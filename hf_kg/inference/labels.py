"""The labels of a model or of annotated documents as a tree, from which a flat list of labels selects a schema."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hf_kg.common.spelling import suggest_labels
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.inference.zero_shot import ZeroShotPipeline
from hf_kg.schema import Schema, format_class_prompt
lazy from hf_kg.models.pipeline import DocumentPipeline

_SEPARATORS = ",，、;；\n"
_YAML_ENTRY = re.compile(r"^ *- |:( |$)", re.MULTILINE)


class LabelTree(NamedTuple):
    """All labels of a model or of annotated documents.

    Attributes:
        root: The schema that selects every label.
        disabled: The relations that the model reports only if a schema names them.
        is_open: Whether the model also accepts any other label, as a prompt.
    """

    root: Schema
    disabled: Collection[str] = ()
    is_open: bool = False

    def list_top_labels(self) -> list[str]:
        """Return the entity labels and text class prompts."""
        return [node.name for node in self.root.children]

    def list_nested_labels(self) -> list[str]:
        """Return the distinct relation labels and span class prompts."""
        return list(dict.fromkeys(name for node in self.root.children for name in _iter_descendant_names(node)))

    def list_labels(self) -> list[str]:
        """Return the distinct labels at any depth, top-level labels first."""
        return list(dict.fromkeys(self.list_top_labels() + self.list_nested_labels()))

    def select_schema(self, labels: Collection[str]) -> Schema:
        """Return the schema for a flat list of labels.

        Args:
            labels: Labels at any depth. If ``labels`` has entity labels, relations are selected only for those head
                entity types, and an ``InputWarning`` lists the omitted relations. Otherwise all head types apply.

        Raises:
            InputError: If a label is not in the tree, unless ``is_open``.
        """
        known_labels, nested_labels = self.list_labels(), self.list_nested_labels()
        unknown_labels = [label for label in labels if label not in known_labels]
        if unknown_labels and not self.is_open:
            raise InputError(f"Unknown label {unknown_labels[0]!r}", suggest_labels(unknown_labels[0], known_labels))
        nodes = [_prune_node(node, labels) for node in self.root.children]
        has_heads = any(node.name in labels and node.name not in nested_labels and not node.options for node in nodes)
        nodes = [node for node in nodes if node.name in labels or (node.children and not has_heads)]
        schema = Schema(children=(*nodes, *map(Schema, unknown_labels)))
        selected_labels = set(_iter_descendant_names(schema))
        if omitted_labels := ", ".join(label for label in labels if label not in selected_labels):
            message = f"These labels have no head entity label in the schema, and are omitted: {omitted_labels}"
            warnings.warn(message, InputWarning, stacklevel=2)
        return schema


def get_model_labels(pipelines: Sequence[DocumentPipeline | ZeroShotPipeline]) -> LabelTree:
    """Return the labels that a model can predict.

    Args:
        pipelines: One pipeline, or a tagger followed by a relation classifier.
    """
    entity_model, relation_model = pipelines[0], pipelines[-1]
    if isinstance(entity_model, ZeroShotPipeline) or isinstance(relation_model, ZeroShotPipeline):
        return LabelTree(Schema(), is_open=True)
    config = entity_model.model.config
    if config.get_architecture_name() == "uie":
        return LabelTree(Schema.parse(config.schema) if config.schema else Schema(), is_open=True)
    signatures = getattr(relation_model.model.config, "signatures", None)
    tree = {}
    for label in entity_model.labels.entities:
        allowed_relations = {relation for head, relation, _ in signatures or () if head == label}
        relations = [name for name in relation_model.labels.relations if name in allowed_relations or not signatures]
        tree[label] = relations + _format_class_prompts(getattr(config, "span_classes", {}).get(label))
    tree |= {prompt: [] for prompt in _format_class_prompts(entity_model.labels.text_classes)}
    thresholds = getattr(config, "label_thresholds", {})
    return LabelTree(Schema.parse(tree), {label for label, threshold in thresholds.items() if threshold is None})


def get_document_labels(documents: Iterable[Document]) -> LabelTree:
    """Return the labels that occur in the annotations of ``documents``."""
    return LabelTree(Schema.from_documents(documents))


def parse_schema(text: str | None, get_labels: Callable[[], LabelTree]) -> Schema | None:
    """Parse a schema in UIE's notation, or as a flat list of labels. It never opens a file.

    Args:
        text: JSON, YAML, or labels that commas, semicolons or line breaks separate.
        get_labels: Returns the tree that a flat list selects from. It is called only for a flat list, so it may load
            a model.

    Returns:
        The schema, or None if ``text`` is blank.

    Raises:
        InputError: If the JSON or YAML is malformed, or the list has no label or an unknown one.
    """
    if not (text := (text or "").strip()):
        return None
    if text.startswith(("{", "[")):
        return Schema.parse(text)
    if _YAML_ENTRY.search(text):
        return Schema.parse_yaml(text)
    tree = get_labels()
    if not (labels := _split_labels(text, tree.list_labels())):
        raise InputError(f"The schema {text!r} has no label", "Add a label, or leave it empty")
    return tree.select_schema(labels)


def _split_labels(text: str, known_labels: Collection[str]) -> list[str]:
    """Split ``text`` at separators, except within a known label, double quotes or the brackets of ``class[a,b]``."""
    known_pattern = "|".join(map(re.escape, sorted(known_labels, key=len, reverse=True))) or "(?!)"
    pattern = rf'\s*((?:{known_pattern}|"[^"]*")(?=\s*(?:[{_SEPARATORS}]|$))|(?:\[[^\[\]]*\]|[^{_SEPARATORS}])+)'
    labels = (label.strip().strip('"') for label in re.findall(pattern, text))
    return list(dict.fromkeys(filter(None, labels)))


def _prune_node(node: Schema, labels: Collection[str]) -> Schema:
    """Return ``node`` with only the descendants that are in ``labels`` or have a descendant in ``labels``."""
    children = (_prune_node(child, labels) for child in node.children)
    return replace(node, children=tuple(child for child in children if child.name in labels or child.children))


def _iter_descendant_names(node: Schema) -> Iterator[str]:
    for child in node.children:
        yield child.name
        yield from _iter_descendant_names(child)


def _format_class_prompts(classes: Collection[str] | None) -> list[str]:
    return [format_class_prompt(classes)] if classes else []
