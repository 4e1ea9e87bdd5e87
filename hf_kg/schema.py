"""Schemas in UIE's notation, which filter and structure a model's output.

The top level names entity labels or text classes (``情感倾向[正向，负向]``). The children of an entity label are its
relations or span classes. The children of a relation apply to its tail entity, recursively. Besides its
children, a label may have the keys ``$description`` and, if it is a relation, ``$tail``.
"""

import json
import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from hf_kg.common.spelling import suggest_labels
from hf_kg.document import Document, Entity
from hf_kg.errors import InputError
lazy from hf_kg.common.strict_yaml import load_yaml

type SchemaLike = Schema | str | PathLike[str] | Sequence[SchemaLike] | Mapping[str, SchemaLike | None]
"""What ``Schema.parse`` accepts."""
type UieResult = dict[str, list[dict[str, Any]]]

MAX_DEPTH = 16
# YAML aliases can expand a short text exponentially.
MAX_NODE_COUNT = 100_000
_DESCRIPTION_KEY, _TAIL_KEY = "$description", "$tail"
_JSON_PREFIXES = ("{", "[", '"')
_ZERO_SHOT_HINT = (
    "To extract labels that a model was not trained on, pass --model llm:NAME or --model gliner:NAME, "
    "or train on their annotations with `hf-kg distill`"
)
_OPTION_LIST = re.compile(r'\[((?:"[^"]*"|[^\[\]])++)\]\s*$')
_OPTION = re.compile(r'(?:^|[,，])\s*(?:"((?:[^"]|"")*)"\s*(?=[,，]|$)|([^,，]*))')


def quote_option(name: str) -> str:
    """Return a class name as it is written in ``prefix[a,b]``: quoted as in CSV if it holds a comma or a bracket."""
    return '"{}"'.format(name.replace('"', '""')) if re.search(r'[,，\[\]]|^"', name) else name


def format_class_prompt(classes: Iterable[str], prefix: str = "class") -> str:
    """Return the classification prompt ``prefix[a,b]`` for ``classes``."""
    return f"{prefix}[{','.join(map(quote_option, classes))}]"


def get_schema_path(schema: object) -> Path | None:
    """Return the file that ``schema`` names, or None if ``schema`` is itself the schema."""
    if isinstance(schema, str) and not schema.lstrip().startswith(_JSON_PREFIXES):
        return Path(schema) if schema.lower().endswith((".yaml", ".yml", ".json")) else None
    return Path(schema) if isinstance(schema, PathLike) else None


class Labels(NamedTuple):
    """The label sets of a model or a corpus."""

    entities: Collection[str] = ()
    relations: Collection[str] = ()
    text_classes: Collection[str] = ()
    span_classes: Collection[str] = ()

    @classmethod
    def from_documents(cls, documents: Sequence[Document]) -> Labels:
        """Return the labels that occur in ``documents``, sorted."""
        entities = [entity for document in documents for entity in document.entities]
        return cls(
            sorted({entity.label for entity in entities}),
            sorted({relation.label for document in documents for relation in document.relations}),
            sorted({name for document in documents for name in document.classes}),
            sorted({name for entity in entities for name in entity.classes}),
        )


@dataclass(frozen=True, slots=True)
class Schema:
    """A node of a schema tree.

    Attributes:
        name: An entity label, a relation label, or a classification prompt ``prefix[a,b]``. Empty for the root.
        children: The nodes below this one.
        description: What the label means, for a zero-shot model.
        tails: The entity labels that the tail of a relation may have. Empty for any label.
    """

    name: str = ""
    children: tuple[Schema, ...] = ()
    description: str = ""
    tails: tuple[str, ...] = ()

    def __repr__(self) -> str:
        # Graphs store fingerprints that hash this string, so it is part of their format.
        optional = f", description={self.description!r}, tails={self.tails!r}" if self.description or self.tails else ""
        return f"Schema(name={self.name!r}, children={self.children!r}{optional})"

    @classmethod
    def parse(cls, schema: SchemaLike) -> Schema:
        """Parse a schema.

        Args:
            schema: A label, a list or dictionary of labels, the same as JSON text, or the path of a file that
                ends in ``.yaml``, ``.yml`` or ``.json``.

        Returns:
            The root node.

        Raises:
            InputError: The schema is unreadable, empty, malformed or deeper than ``MAX_DEPTH``.
        """
        if isinstance(schema, Schema):
            return schema
        if path := get_schema_path(schema):
            return cls._read_file(path)
        if isinstance(schema, str) and schema.lstrip().startswith(_JSON_PREFIXES):
            try:
                schema = json.loads(schema)
            except (ValueError, RecursionError) as error:
                raise InputError(f"The schema is not JSON ({error})", "Put each label in double quotes") from None
        return cls._build_root(schema)

    @classmethod
    def parse_yaml(cls, text: str | bytes, location: str = "schema") -> Schema:
        """Parse a schema from YAML text. It never opens a file.

        Args:
            text: The YAML.
            location: The name of the text in error messages.

        Returns:
            The root node.

        Raises:
            InputError: As in ``parse``.
        """
        return cls._build_root(load_yaml(text, location, free_text_keys=[_DESCRIPTION_KEY]) or [], location)

    @classmethod
    def _read_file(cls, path: Path) -> Schema:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"The schema file cannot be read ({error.strerror})", location=path) from None
        if path.suffix.lower() != ".json":
            return cls.parse_yaml(content, str(path))
        try:
            value = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The schema is not JSON in UTF-8 ({error})", location=path) from None
        return cls._build_root(value, str(path))

    @classmethod
    def _build_root(cls, value: object, location: str = "") -> Schema:
        try:
            children = tuple(_parse_nodes(value, 1, count()))
        except InputError as error:
            raise InputError(error.message, error.hint, location=location) from None
        if not children:
            raise InputError("The schema is empty", "Add at least one label", location=location)
        return cls(children=children)

    @classmethod
    def from_documents(cls, documents: Iterable[Document]) -> Schema:
        """Return a schema that selects every annotation of ``documents``."""
        # The inner dictionaries are ordered sets.
        tree: dict[str, dict[str, None]] = {}
        for document in documents:
            tree |= {prompt: {} for prompt in _format_class_prompts(document)}
            for entity in document.entities:
                tree.setdefault(entity.label, {}).update(dict.fromkeys(_format_class_prompts(entity)))
            for relation in document.relations:
                tree[document.entities[relation.head].label][relation.label] = None
        return cls(children=tuple(cls(name, tuple(map(cls, children))) for name, children in tree.items()))

    @property
    def options(self) -> list[str]:
        """The class names of a classification prompt. Empty for an entity or relation label."""
        match = _OPTION_LIST.search(self.name)
        options = _OPTION.findall(match[1]) if match else []
        return [quoted.replace('""', '"') or unquoted.strip() for quoted, unquoted in options]

    def validate(self, labels: Labels) -> Schema:
        """Check the schema against a model's labels.

        Args:
            labels: The labels that the model can predict.

        Returns:
            This schema.

        Raises:
            InputError: The schema has a name that is not in ``labels``.
        """
        for node in self.children:
            if not self.name:
                noun, choices = ("text class", labels.text_classes) if node.options else ("entity", labels.entities)
            else:
                noun, choices = ("span class", labels.span_classes) if node.options else ("relation", labels.relations)
            _check_labels(node.options or [node.name], choices, noun)
            _check_labels(node.tails, labels.entities, "entity")
            node.validate(labels)
        return self

    def select(self, document: Document) -> Document:
        """Filter a document's annotations.

        Args:
            document: An annotated document.

        Returns:
            A copy with only the entities, relations and classes in the schema, and the tails of those relations.
        """
        classes_by_entity: dict[int, set[str]] = {}
        relation_indices: set[int] = set()
        outgoing = _index_outgoing_relations(document)
        pending = {(node, index) for node in self.children for index in _find_entities(document, node.name)}
        while pending:
            node, head = pending.pop()
            classes_by_entity.setdefault(head, set()).update(node._collect_child_options())
            for child in node.children:
                for index in outgoing.get((head, child.name), ()):
                    if child._accepts_tail(document.entities[tail := document.relations[index].tail]):
                        relation_indices.add(index)
                        pending.add((child, tail))
        entities = [
            _filter_classes(entity, classes_by_entity[index]) if index in classes_by_entity else None
            for index, entity in enumerate(document.entities)
        ]
        filtered = replace(document, relations=[document.relations[index] for index in sorted(relation_indices)])
        return _filter_classes(filtered, self._collect_child_options()).replace_entities(entities)

    def to_uie(self, document: Document) -> UieResult:
        """Convert a document's annotations to UIE's output format.

        Args:
            document: An annotated document.

        Returns:
            ``{label: [{text, start, end, probability, relations}]}``, without the labels that have no result.
        """
        outgoing = _index_outgoing_relations(document)

        def convert_children(parent: Schema, head: int | None) -> UieResult:
            return {node.name: results for node in parent.children if (results := convert_node(node, head))}

        def convert_node(node: Schema, head: int | None) -> list[dict[str, Any]]:
            if node.options:
                target = document if head is None else document.entities[head]
                classes = [name for name in target.classes if name in node.options]
                return [{"text": name, "probability": target.class_scores.get(name, 1.0)} for name in classes]
            if head is None:
                indices = _find_entities(document, node.name)
                return [convert_entity(node, index, document.entities[index].score) for index in indices]
            relations = [document.relations[index] for index in outgoing.get((head, node.name), ())]
            relations = [relation for relation in relations if node._accepts_tail(document.entities[relation.tail])]
            return [convert_entity(node, relation.tail, relation.score) for relation in relations]

        def convert_entity(node: Schema, index: int, score: float | None) -> dict[str, Any]:
            entity, probability = document.entities[index], 1.0 if score is None else score
            result = {"text": entity.text, "start": entity.start, "end": entity.end, "probability": probability}
            return result | {"relations": relations} if (relations := convert_children(node, index)) else result

        return convert_children(self, None)

    def _accepts_tail(self, entity: Entity) -> bool:
        """Return whether ``entity`` satisfies ``tails``. A ``uie`` model labels a tail with its relation's name."""
        return not self.tails or entity.label in (*self.tails, self.name)

    def _collect_child_options(self) -> set[str]:
        return {option for child in self.children for option in child.options}


def _check_labels(names: Iterable[str], choices: Collection[str], noun: str) -> None:
    for name in names:
        if name not in choices:
            suggestion = suggest_labels(name, choices)
            hint = f"{suggestion}{'' if suggestion.endswith('?') else '.'} {_ZERO_SHOT_HINT}"
            raise InputError(f"The model has no {noun} label {name!r}", hint)


def _parse_nodes(schema: object, depth: int, item_counter: Iterator[int]) -> Iterator[Schema]:
    if next(item_counter) > MAX_NODE_COUNT:
        raise InputError(f"The schema has more than {MAX_NODE_COUNT:,} items", "Remove labels")
    if depth > MAX_DEPTH:
        raise InputError(f"The schema is nested more than {MAX_DEPTH} levels deep", "Flatten the schema")
    if isinstance(schema, str) and schema.strip():
        yield Schema(schema)
    elif isinstance(schema, list | tuple) and not any(isinstance(item, list | tuple) for item in schema):
        for item in schema:
            yield from _parse_nodes(item, depth, item_counter)
    elif isinstance(schema, dict) and all(isinstance(name, str) and name.strip() for name in schema):
        for name, children in schema.items():
            yield _parse_node(name, children, depth, item_counter)
    else:
        message = f"The schema has the invalid item {reprlib.repr(schema)}"
        raise InputError(message, "Use labels, and lists or dictionaries of them")


def _parse_node(name: str, value: object, depth: int, item_counter: Iterator[int]) -> Schema:
    if re.fullmatch(r"\$[a-z]+", name):
        hint = f"A label's dictionary may have the keys {_DESCRIPTION_KEY} and {_TAIL_KEY}"
        raise InputError(f"The schema has the unknown or misplaced key {name!r}", hint)
    description, tails = "", []
    if isinstance(value, dict):
        value = dict(value)
        description, tails = value.pop(_DESCRIPTION_KEY, ""), value.pop(_TAIL_KEY, [])
    tails = [tails] if isinstance(tails, str) else tails
    if not isinstance(description, str):
        raise InputError(f"The {_DESCRIPTION_KEY} of {name!r} is not a string", "Put it in quotes")
    if not isinstance(tails, list | tuple) or not all(isinstance(tail, str) and tail.strip() for tail in tails):
        raise InputError(f"The {_TAIL_KEY} of {name!r} is invalid", "Use an entity label, or a list of them")
    node = Schema(name, tuple(_parse_nodes(value or [], depth + 1, item_counter)), description.strip(), tuple(tails))
    if tails and (depth == 1 or node.options):
        raise InputError(f"{name!r} has a {_TAIL_KEY}, but is not a relation", "Nest it under the label of its head")
    return node


def _format_class_prompts(target: Document | Entity) -> list[str]:
    return [format_class_prompt([name]) for name in target.classes]


def _find_entities(document: Document, label: str) -> list[int]:
    return [index for index, entity in enumerate(document.entities) if entity.label == label]


def _index_outgoing_relations(document: Document) -> dict[tuple[int, str], list[int]]:
    """Map each ``(head index, relation label)`` to indices into ``document.relations``."""
    indices: dict[tuple[int, str], list[int]] = {}
    for index, relation in enumerate(document.relations):
        indices.setdefault((relation.head, relation.label), []).append(index)
    return indices


def _filter_classes[Target: (Document, Entity)](target: Target, allowed: set[str]) -> Target:
    scores = {name: score for name, score in target.class_scores.items() if name in allowed}
    return replace(target, classes=[name for name in target.classes if name in allowed], class_scores=scores)
