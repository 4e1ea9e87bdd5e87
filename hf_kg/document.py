"""The data model that every text format is read into, and that every text model takes and returns.

Offsets are Python string indices into the unmodified text, end exclusive, so ``text[start:end]`` is the mention.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from hf_kg.errors import InputError, Location
lazy from hf_kg.common.highlighting import render_highlighted_text, render_table

# Version 2 adds `partial`. Other documents are written as version 1, which every release reads.
FORMAT_VERSION = 2
UNKNOWN_TYPE = "?"
"""The label of an entity whose span is known and whose type is not."""
ANY_RELATION = "*"
"""The label of a negative which states that the pair has no relation other than those in ``Document.relations``."""
PREDICTED_META_KEY = "is_predicted"
"""The key in ``Entity.meta`` for an unverified entity. Training scores its pairs, and leaves its span unknown."""
TRIPLE_META_KEY = "is_triple"
"""The key in ``Document.meta`` that marks a document which was generated from a row of triples."""
INTERNAL_META_KEYS = frozenset({"sentence_lengths", "pair", "directed", TRIPLE_META_KEY})
"""The keys in ``Document.meta`` with which readers describe the annotations. They are not the user's metadata."""
# Large enough to group windows of similar length into model batches, and small enough to stream the input.
MAX_BATCH_CHARACTERS = 60_000
MAX_BATCH_DOCUMENTS = 2_000


@dataclass(slots=True)
class Entity:
    """A labelled span of a document's text.

    Attributes:
        start: The offset of the first character.
        end: The offset after the last character.
        label: The entity type.
        text: The mention. ``Document`` fills it in if it is empty.
        score: The predicted probability, or None for a gold annotation.
        classes: The span classes, such as an aspect's sentiment.
        class_scores: The predicted probability of each class.
        cluster: A coreference id. Entities with the same id refer to the same thing.
        meta: Additional JSON-serializable fields.
    """

    start: int
    end: int
    label: str
    text: str = ""
    score: float | None = None
    classes: list[str] = field(default_factory=list)
    class_scores: dict[str, float] = field(default_factory=dict)
    cluster: int | str | None = None
    meta: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a JSON object, without empty optional fields."""
        required = {"start": self.start, "end": self.end, "label": self.label, "text": self.text}
        return required | _get_nonempty_fields(self, "score", "classes", "class_scores", "cluster", "meta")


@dataclass(slots=True)
class Relation:
    """A directed relation between two entities of a document.

    Attributes:
        head: The index of the subject in ``Document.entities``.
        tail: The index of the object in ``Document.entities``.
        label: The relation type.
        score: The predicted probability, or None for a gold annotation.
        between: With ``"clusters"``, the relation holds for some pair of mentions from the two entities' coreference
            clusters, not necessarily for this pair.
    """

    head: int
    tail: int
    label: str
    score: float | None = None
    between: Literal["mentions", "clusters"] = "mentions"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a JSON object, without optional fields that have their default value."""
        record = {"head": self.head, "tail": self.tail, "label": self.label} | _get_nonempty_fields(self, "score")
        return record if self.between == "mentions" else record | {"between": self.between}


@dataclass(slots=True)
class PartialSupervision:
    """Marks a document as incompletely annotated: a missing annotation is unknown, not false.

    Attributes:
        negatives: The relations that were judged false.
        complete_entities: The entity labels of which every occurrence is annotated.
        complete_relations: The relation labels that were judged for every pair of the document's entities.
    """

    negatives: list[Relation] = field(default_factory=list)
    complete_entities: list[str] = field(default_factory=list)
    complete_relations: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a JSON object, without empty label lists."""
        negatives = [relation.to_dict() for relation in self.negatives]
        return {"negatives": negatives, **_get_nonempty_fields(self, "complete_entities", "complete_relations")}


@dataclass(slots=True)
class Document:
    """A text with its annotations, identified by ``source`` and ``id``.

    Attributes:
        text: The unmodified text.
        entities: The labelled spans. An entity without ``text`` gets its slice of the document. An entity with
            ``text`` keeps it, so that validation can compare it with the slice.
        relations: The relations between ``entities``.
        id: The identifier within ``source``.
        classes: The text classes.
        class_scores: The predicted probability of each class.
        tokens: The ``(start, end)`` offsets of the tokens, if the input was tokenized.
        meta: Additional JSON-serializable fields.
        source: The path of the file that the document was read from.
        line: The line number in ``source``.
        partial: Set if the annotations are incomplete.
    """

    text: str
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    id: int | str | None = None
    classes: list[str] = field(default_factory=list)
    class_scores: dict[str, float] = field(default_factory=dict)
    tokens: list[tuple[int, int]] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    source: str = field(default="", compare=False)
    line: int | None = field(default=None, compare=False)
    partial: PartialSupervision | None = None

    def __post_init__(self) -> None:
        for entity in self.entities:
            entity.text = entity.text or self.text[entity.start : entity.end]

    def _repr_html_(self) -> str:
        """Draw the text with its entities, then the relations and the classes, in a notebook."""

        def format_score(score: float | None) -> str:
            return "" if score is None else f"{score:.2f}"

        names = {index: entity.text for index, entity in enumerate(self.entities)}
        relation_rows = [
            (names.get(item.head, "?"), item.label, names.get(item.tail, "?"), format_score(item.score))
            for item in self.relations
        ]
        class_rows = [(label, format_score(self.class_scores.get(label))) for label in self.classes]
        content = render_highlighted_text(self.text, self.entities)
        content += render_table(["head", "relation", "tail", "score"], relation_rows)
        content += render_table(["class", "score"], class_rows)
        # These classes stop Jupyter from typesetting the text between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Document:
        """Deserialize the result of ``to_dict``. Use ``hf_kg.read`` for data that needs validation.

        Args:
            record: A JSON object. Only ``text`` is required, and unknown top-level keys are ignored.

        Returns:
            A document without ``source`` and ``line``.
        """
        if (partial := record.get("partial")) is not None:
            negatives = [Relation(**relation) for relation in partial.get("negatives", ())]
            partial = PartialSupervision(**partial | {"negatives": negatives})
        return cls(
            record["text"],
            [Entity(**entity) for entity in record.get("entities", ())],
            [Relation(**relation) for relation in record.get("relations", ())],
            tokens=[(start, end) for start, end in record.get("tokens", ())],
            partial=partial,
            **{name: record[name] for name in ("id", "classes", "class_scores", "meta") if name in record},
        )

    @property
    def location(self) -> Location:
        """The file and line, or the file and id, for error messages."""
        return Location(self.source, self.line, document_id=self.id)

    @property
    def is_annotated(self) -> bool:
        """Whether the document has an entity or a text class."""
        return bool(self.entities or self.classes)

    def with_annotations(
        self, entities: list[Entity], relations: list[Relation], class_scores: dict[str, float] | None = None
    ) -> Document:
        """Replace all annotations, and keep the text, identity, tokens and ``meta``.

        Args:
            entities: The new entities.
            relations: The new relations, which index into ``entities``.
            class_scores: The new text classes, with their probabilities.

        Returns:
            A copy without ``partial``.
        """
        scores = class_scores or {}
        return replace(
            self, entities=entities, relations=relations, classes=list(scores), class_scores=scores, partial=None
        )

    def replace_entities(self, entities: Sequence[Entity | None]) -> Document:
        """Replace or remove entities, and renumber the relations and negatives to match.

        Args:
            entities: The replacement for each entity, by index. None removes the entity and its relations.

        Returns:
            A copy of the document.
        """
        kept_entities = {index: entity for index, entity in enumerate(entities) if entity}
        new_indices = {old_index: new_index for new_index, old_index in enumerate(kept_entities)}

        def renumber_relations(relations: list[Relation]) -> list[Relation]:
            return [
                replace(relation, head=new_indices[relation.head], tail=new_indices[relation.tail])
                for relation in relations
                if relation.head in kept_entities and relation.tail in kept_entities
            ]

        partial = self.partial and replace(self.partial, negatives=renumber_relations(self.partial.negatives))
        relations = renumber_relations(self.relations)
        return replace(self, entities=list(kept_entities.values()), relations=relations, partial=partial)

    def entities_by_type(self) -> dict[str, list[str]]:
        """Return the entities' texts grouped by label, as in ``{"PER": [...], "LOC": [...]}``."""
        texts_by_label: dict[str, list[str]] = {}
        for entity in self.entities:
            texts_by_label.setdefault(entity.label, []).append(entity.text)
        return texts_by_label

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that is one line of the ``documents`` format."""
        return {
            "id": self.id,
            "text": self.text,
            "entities": [entity.to_dict() for entity in self.entities],
            "relations": [relation.to_dict() for relation in self.relations],
            **_get_nonempty_fields(self, "classes", "class_scores", "tokens", "meta"),
            **({"partial": self.partial.to_dict()} if self.partial else {}),
            "format_version": FORMAT_VERSION if self.partial else 1,
        }


def batch_documents(inputs: Iterable[str | Document], process_count: int = 1) -> Iterator[list[Document]]:
    """Yield ``inputs`` as batches of documents, sized for ``process_count`` processes. A text's id is its index."""
    if isinstance(inputs, Mapping):
        raise InputError("The input is a dictionary", "Pass its text, a Document, or a list of them")
    batch: list[Document] = []
    character_count = 0
    for index, item in enumerate(inputs):
        if not isinstance(item, str | Document):
            raise InputError(f"Input {index} is a {type(item).__name__}", "Pass strings or Documents")
        batch.append(Document(item, id=index) if isinstance(item, str) else item)
        character_count += len(batch[-1].text)
        if character_count >= MAX_BATCH_CHARACTERS * process_count or len(batch) >= MAX_BATCH_DOCUMENTS * process_count:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


def _get_nonempty_fields(instance: object, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(instance, name)) not in (None, [], {})}
