"""The public review methods of ``Graph``."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager

from hf_kg.document import Document
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.review import decisions, edge_corrections, entity_corrections, queue, reviewed_documents
from hf_kg.graph.storage.database import Database
from hf_kg.graph.types import Decision, ReviewItem


class ReviewMethods(GraphView, ABC):
    """The methods of ``Graph`` that list, record and undo review decisions."""

    def queue(self, limit: int = 20) -> list[ReviewItem]:
        """Return the review queue: conflicts, then uncertain edges, then near matches.

        Args:
            limit: The maximum number of items of each kind.
        """
        with self.open_reader() as reader:
            return queue.build_queue(reader, limit)

    def conflicts(self) -> list[ReviewItem]:
        """Return every unresolved conflict: a group of edges that cannot all be true."""
        with self.open_reader() as reader:
            return list(queue.find_conflicts(reader))

    def decisions(self) -> list[Decision]:
        """Return the recorded decisions, oldest first."""
        with self.open_reader() as reader:
            return list(decisions.iter_decisions(reader.db))

    def reviewed_documents(self) -> Iterator[Document]:
        """Yield training documents with only the labels that a person annotated or accepted."""
        with self.open_reader() as reader:
            yield from reviewed_documents.iter_reviewed_documents(reader)

    def accept(self, edge: str) -> int:
        """Keep an edge regardless of later predictions, or add a stored suggestion to the graph.

        Args:
            edge: The id of an edge or a suggestion.

        Returns:
            The decision id.

        Raises:
            InputError: If the id is unknown.
        """
        return self.review_edges([edge], accepted=True)[0]

    def reject(self, edge: str) -> int:
        """Exclude an edge or a suggestion from queries, exports and later suggestions.

        Args:
            edge: The id of an edge or a suggestion.

        Returns:
            The decision id.

        Raises:
            InputError: If the id is unknown.
        """
        return self.review_edges([edge], accepted=False)[0]

    def review_edges(self, edges: Iterable[str], accepted: bool) -> list[int]:
        """Accept or reject several edges in one transaction, with one decision for each.

        Args:
            edges: The ids of edges or suggestions.
            accepted: ``True`` accepts ``edges``, and ``False`` rejects them.

        Returns:
            The decision ids.

        Raises:
            InputError: If an id is unknown. No decision is recorded in that case.
        """
        with self._open_for_writing() as db:
            return decisions.review_edges(db, "accept" if accepted else "reject", edges)

    def reject_matching(self, relation: str | None = None, max_score: float | None = None) -> int:
        """Reject every edge that matches a filter and is not accepted, as one decision. Later edges are not affected.

        Args:
            relation: A relation name, in any letter case. ``None`` matches any relation.
            max_score: The highest score of a predicted edge to reject. ``None`` also matches annotated edges.

        Returns:
            The decision id.

        Raises:
            InputError: If both arguments are ``None``, ``relation`` is unknown, ``max_score`` is not between 0 and 1,
                or no edge matches.
        """
        self.check_names(relation=relation)
        with self._open_for_writing() as db:
            return decisions.reject_matching_edges(db, relation, max_score)

    def merge(self, first: str, second: str, *others: str) -> int:
        """Merge two or more entities, as one decision.

        Args:
            first: The entity whose id and name the merged entity keeps.
            second: The entity to merge into ``first``.
            *others: Further entities to merge into ``first``.

        Returns:
            The decision id.

        Raises:
            InputError: If a name is unknown or ambiguous, or all the names are already one entity.
        """
        with self._open_for_writing() as db:
            return decisions.merge_entities(db, [first, second, *others])

    def separate(self, first: str, second: str, *others: str) -> int:
        """Split two names of one entity, or prevent two entities from being merged or listed as a near match.

        Args:
            first: An id, a name or an alias. ``NAME@DOCUMENT`` selects the name's use in one document.
            second: The name or entity to separate from ``first``, in the same notation.
            *others: Further names or entities. Every two of the arguments are separated.

        Returns:
            The decision id.

        Raises:
            InputError: If a name is unknown or ambiguous, or two of the arguments are the same name.
        """
        with self._open_for_writing() as db:
            return decisions.separate_entities(db, [first, second, *others])

    def add_edge(
        self,
        head: str,
        relation: str,
        tail: str,
        *,
        document: str | int | None = None,
        quote: str | None = None,
        head_type: str | None = None,
        tail_type: str | None = None,
    ) -> int:
        """Add an accepted edge, with the sentence that contains both of its ends as evidence.

        Args:
            head: The id, name or alias of an entity, or the exact text of a mention that the model missed.
            relation: An existing or a new relation name.
            tail: As ``head``.
            document: The document that has the sentence, as ``remove`` takes it. By default all are searched.
            quote: An exact excerpt of the document that contains both mentions. It may span several sentences.
            head_type: The entity type of ``head``. It is required if the graph has no entity with that name.
            tail_type: As ``head_type``.

        Returns:
            The decision id.

        Raises:
            InputError: If no sentence or several sentences contain both ends, or the type of an end is unknown.
        """
        ends = edge_corrections.EdgeEnd(head, head_type), edge_corrections.EdgeEnd(tail, tail_type)
        with self._open_for_writing() as db:
            return edge_corrections.add_edge(db, ends, relation, None if document is None else str(document), quote)

    def relabel_edge(self, edge: str, relation: str, *, reverse: bool = False) -> int:
        """Reject an edge and accept its evidence under another relation or direction, as one decision.

        Args:
            edge: The id of an edge or a suggestion.
            relation: An existing or a new relation name.
            reverse: Also swap the head and the tail.

        Returns:
            The decision id.

        Raises:
            InputError: If the id is unknown, or the edge would not change.
        """
        with self._open_for_writing() as db:
            return edge_corrections.relabel_edge(db, edge, relation, reverse)

    def retype_entity(self, entity: str, entity_type: str) -> int:
        """Change the type of an entity and of all its mentions. It joins any entity with that type and its name.

        Args:
            entity: An id, a name or an alias.
            entity_type: An existing or a new entity type.

        Returns:
            The decision id.

        Raises:
            InputError: If ``entity`` is unknown or ambiguous, or already has this type.
        """
        with self._open_for_writing() as db:
            return entity_corrections.retype_entity(db, entity, entity_type)

    def rename_entity(self, entity: str, name: str) -> int:
        """Change the name of an entity, and keep the old name as an alias. It joins any entity with its type and name.

        Args:
            entity: An id, a name or an alias.
            name: The new name.

        Returns:
            The decision id.

        Raises:
            InputError: If ``entity`` is unknown or ambiguous, or already has this name.
        """
        with self._open_for_writing() as db:
            return entity_corrections.rename_entity(db, entity, name)

    def undo(self, decision: int) -> None:
        """Delete a decision and revert its effects.

        Args:
            decision: The decision id.

        Raises:
            InputError: If no decision has this id.
        """
        with self._open_for_writing() as db:
            decisions.undo_decision(db, decision)

    @abstractmethod
    def _open_for_writing(self) -> AbstractContextManager[Database]:
        """Return a context manager for a write transaction, which updates the page after its commit."""
