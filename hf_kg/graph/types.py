"""The dictionaries that ``Graph`` returns. The command line prints the same keys with ``--json``."""

from typing import Any, Literal, NotRequired, TypedDict

Triple = tuple[str, str, str]
"""``(head, relation, tail)``."""
Role = Literal["head", "tail"]
ROLES: tuple[Role, Role] = ("head", "tail")


class EntityReference(TypedDict):
    """The head or tail of an edge.

    Attributes:
        id: ``n`` and 16 hexadecimal digits.
        name: The canonical name.
        type: The entity label.
    """

    id: str
    name: str
    type: str


class Merge(TypedDict):
    """An alias of an entity, and the reason why it was merged into the entity."""

    name: str
    reason: str


class GraphEntity(EntityReference):
    """An entity with its aliases.

    Attributes:
        aliases: The entity's other names.
        merges: The merge reason of each alias.
        value: Whether the entity is a literal, such as a date or an amount.
        local: Whether ``name`` identifies the entity within a single text only.
        documents: The first few documents that mention it, as ``FILE`` or ``FILE:ID``. Present only in near matches
            and in ``Graph.list_merges``.
        event: Present, and true, only if the entity is an event.
    """

    aliases: list[str]
    merges: list[Merge]
    value: bool
    local: bool
    documents: NotRequired[list[str]]
    event: NotRequired[bool]


class Offsets(TypedDict):
    """A span of a document's text, in code points. ``end`` is exclusive."""

    start: int
    end: int


class MentionSpan(Offsets):
    """A mention of an entity: ``text`` is ``document.text[start:end]``."""

    text: str


class Citation(TypedDict):
    """The document that contains a passage.

    Attributes:
        source: The shortest path suffix that identifies the source file.
        document: The document's id within ``source``.
        meta: The document's metadata, such as its title, URL and date.
        page: The page of the first mention in the passage, from 1. Present only if the document is paginated.
    """

    source: str
    document: int | str
    meta: dict[str, Any]
    page: NotRequired[int]


class EntityMention(Citation, MentionSpan):
    """An occurrence of an entity in a document.

    Attributes:
        quote: The sentence that contains the mention.
        quote_start: The offset of ``quote`` in the document.
        entity: The entity that the mention refers to.
    """

    quote: str
    quote_start: int
    entity: EntityReference


class Evidence(Citation):
    """A passage that states an edge.

    Attributes:
        quote: The sentences that contain both mentions.
        quote_start: The offset of ``quote`` in the document.
        head: The mention of the head, with offsets in the document.
        tail: The mention of the tail, with offsets in the document.
        score: The model's score, or 1 for an annotation.
        omitted: The span that an ellipsis replaces in ``quote``. Present only for distant mentions or a table's row.
        copies: The other documents that have the same text. Present only if there are any.
    """

    quote: str
    quote_start: int
    head: MentionSpan
    tail: MentionSpan
    score: float
    omitted: NotRequired[Offsets]
    copies: NotRequired[list[Citation]]


class EdgeReference(TypedDict):
    """An edge without its evidence. ``id`` is ``e`` and 16 hexadecimal digits."""

    id: str
    head: EntityReference
    relation: str
    tail: EntityReference


class Edge(EdgeReference):
    """An edge with its evidence.

    Attributes:
        score: The highest score in ``evidence``, or 1 if the edge is annotated or accepted.
        status: How the edge entered the graph.
        qualifiers: The classes of the head and tail mentions, such as ``negated``.
        evidence: The passages that state the edge, highest score first.
        evidence_count: The number of passages. Present only if ``evidence`` may be truncated.
    """

    score: float
    status: Literal["predicted", "annotated", "accepted", "suggested"]
    qualifiers: list[str]
    evidence: list[Evidence]
    evidence_count: NotRequired[int]


class Event(EntityReference):
    """An event. ``name`` is its trigger. Each of ``arguments`` is an edge from the event, whose relation is a role."""

    arguments: list[Edge]


class CentralEntity(EntityReference):
    """An entity with its number of edges, and the number of documents that mention it."""

    degree: int
    document_count: int


class Statistics(TypedDict):
    """The size and content of a graph, without rejected edges.

    Attributes:
        types: The number of entities of each type, highest first.
        relations: The number of edges of each relation, highest first. ``treats [negated]`` is a separate key.
        central_entities: The entities of highest degree, except values and events.
    """

    documents: int
    entities: int
    edges: int
    evidence: int
    types: dict[str, int]
    relations: dict[str, int]
    central_entities: list[CentralEntity]


class ContextQuote(TypedDict):
    """A sentence of a context, with its ``number``, from 1, and the documents that contain it."""

    number: int
    quote: str
    citations: list[Citation]


class ContextFact(EdgeReference):
    """An edge of a context. ``quotes`` holds the numbers of the quotes that state it."""

    score: float
    qualifiers: list[str]
    quotes: list[int]


class Context(TypedDict):
    """What a graph states about a question.

    Attributes:
        text: ``facts``, ``negations`` and ``quotes`` as plain text for a prompt.
        entities: The entities that the question names.
        facts: The selected edges that are not negated, most relevant first.
        negations: The selected edges that are negated.
        quotes: The sentences that state those edges or mention ``entities``.
        truncated: Whether relevant facts or quotes were omitted.
    """

    text: str
    entities: list[EntityReference]
    facts: list[ContextFact]
    negations: list[ContextFact]
    quotes: list[ContextQuote]
    truncated: bool


class Suggestion(Edge):
    """A probable missing edge. Its ``status`` is ``suggested``, and its ``evidence`` is empty.

    Attributes:
        probability: The calibrated probability that the edge is true. Equal to ``score``.
        path: The edges that connect head and tail under the best rule. Empty if no rule applies.
        rule_confidence: The confidence of that rule, or 0.
        held_out: The number of held-out ``edges``, and their mean reciprocal rank under each method.
    """

    probability: float
    path: list[EdgeReference]
    rule_confidence: float
    held_out: dict[str, float]


class ReviewItem(TypedDict):
    """An item of the review queue.

    A ``match`` has two or more ``entities``, the one to keep first. The other kinds have ``edges``.
    """

    kind: Literal["conflict", "edge", "match"]
    reason: str
    edges: NotRequired[list[Edge]]
    entities: NotRequired[list[GraphEntity]]


class Decision(TypedDict):
    """A recorded review decision.

    Attributes:
        id: The argument of ``Graph.undo``.
        kind: The action.
        made: An ISO 8601 timestamp in UTC.
        about: The names of the entities or, for an edge, its head, relation and tail. A ``retype`` or ``rename`` has
            the entity's name and the new value, and a ``relabel`` ends with the previous relation.
    """

    id: int
    kind: Literal["accept", "reject", "merge", "separate", "add", "relabel", "retype", "rename"]
    made: str
    about: list[str]
