"""``Graph``: the queries of ``GraphView``, the ``ReviewMethods``, document removal, suggestions and exports."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import networkx as nx
lazy import pandas as pd

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.queries.reader import GraphReader
from hf_kg.graph.review import decisions, entity_corrections
from hf_kg.graph.review.methods import ReviewMethods
from hf_kg.graph.storage.database import DATABASE_FILE, IN_KEYS, PAGE_FILE, Database, connect, encode_keys
from hf_kg.graph.storage.derived_tables import DerivedTables
from hf_kg.graph.storage.document_store import MAX_LISTED_ITEMS, delete_documents, find_documents
from hf_kg.graph.storage.migration import migrate_file
from hf_kg.graph.types import Suggestion
lazy from hf_kg.graph.exports import conversions, export_graph
lazy from hf_kg.graph.suggestions import generate_suggestions
lazy from hf_kg.graph.viewer import render_notebook_frame, write_page


class Graph(ReviewMethods):
    """A knowledge graph on disk. Each call reads one committed state, from any thread or process.

    Methods take an entity by id, name or alias, and an edge by id. A graph in an older format is migrated when it is
    opened.

    Args:
        directory: The directory that ``build`` wrote, or the ``graph.db`` or ``index.html`` in it.

    Raises:
        InputError: If ``directory`` contains no graph, a damaged one, or one in a newer format.
    """

    def __init__(self, directory: StrPath) -> None:
        path = Path(directory)
        is_graph_file = path.name in (DATABASE_FILE, PAGE_FILE) and path.is_file()
        super().__init__((path.parent if is_graph_file else path).absolute())
        if not (self.directory / DATABASE_FILE).is_file():
            hint = "Create a graph with `hf-kg build`"
            raise InputError(f"There is no {DATABASE_FILE} in this directory", hint, location=path)
        if migrate_file(self.directory / DATABASE_FILE):
            self.refresh_after_commit()

    def __repr__(self) -> str:
        return f"Graph({str(self.directory)!r})"

    def __fspath__(self) -> str:
        return str(self.directory)

    def _repr_html_(self) -> str:
        """Return the graph's page in a sandboxed iframe, for notebooks."""
        with self.snapshot() as snapshot:
            return render_notebook_frame(snapshot)

    def remove(self, *documents: str | int) -> int:
        """Remove documents with their text and evidence.

        An ``InputWarning`` lists any remaining documents that have the same text as a removed one.

        Args:
            *documents: Each is a document id, ``FILE:ID``, a file or a directory.

        Returns:
            The number of removed documents.

        Raises:
            InputError: If an argument matches no document, or is ambiguous.
        """
        with self._open_for_writing() as db:
            row_ids = {row_id for document in documents for row_id in find_documents(db, str(document))}
            DerivedTables(db).update(text_ids := delete_documents(db, row_ids))
            query = f"SELECT source, name, numeric FROM documents WHERE text {IN_KEYS} ORDER BY 1, 2"
            copies = GraphReader(db).list_document_references(query, encode_keys(text_ids))
        if copies:
            suffix = f" and {len(copies) - MAX_LISTED_ITEMS:,} more" if len(copies) > MAX_LISTED_ITEMS else ""
            message = f"The text remains in the graph as {', '.join(copies[:MAX_LISTED_ITEMS])}{suffix}"
            warnings.warn(f"{message}. Remove those documents too to delete it", InputWarning, stacklevel=2)
        return len(row_ids)

    def suggest(
        self, head: str | None = None, relation: str | None = None, tail: str | None = None, top_k: int = 20
    ) -> list[Suggestion]:
        """Predict missing edges, and store them as the current suggestions. They become edges only when accepted.

        Edges that the graph contains, negates or has rejected are never suggested. If the graph is too small to train
        on, or already contains the queried edge, an ``InputWarning`` is issued. The model is stored in the graph's
        directory, and is trained again only after the edges change.

        Args:
            head: The id, name or alias of the head entity. ``None`` allows any entity.
            relation: A relation name. ``None`` allows any relation.
            tail: The id, name or alias of the tail entity. ``None`` allows any entity.
            top_k: The maximum number of suggestions.

        Returns:
            The suggestions, most probable first.

        Raises:
            InputError: If a name is unknown, or ``top_k`` is less than 1.
        """
        if (suggestions := generate_suggestions(self, head, relation, tail, top_k)) is None:
            return []
        if os.access(self.directory, os.W_OK):
            self.store_suggestions(suggestions)
        else:
            message = f"{self.directory} is read-only, so the suggestions are not stored and cannot be accepted"
            warnings.warn(message, InputWarning, stacklevel=2)
        return suggestions

    def store_suggestions(self, suggestions: Iterable[Suggestion]) -> None:
        """Replace the stored suggestions, and set the ``id`` of each, which ``accept`` and ``reject`` take."""
        with self._open_for_writing() as db:
            decisions.replace_suggestions(db, suggestions)

    def export(self, to: str, path: StrPath, *, min_score: float = 0.0) -> None:
        """Export the graph atomically. No data format includes rejected edges or suggestions.

        Args:
            to: ``triples``, ``neo4j``, ``turtle``, ``graphml``, ``events``, ``doccano`` or ``html``.
            path: The output file or directory. For ``neo4j``, a directory or a server URI.
            min_score: The minimum edge score.

        Raises:
            InputError: If ``to`` is unknown, ``path`` is invalid for that format, or ``path`` is an input file.
        """
        with self.snapshot() as snapshot:
            export_graph(snapshot.filter_edges(min_score), to, path)

    def to_pandas(self, table: str = "edges", *, min_score: float = 0.0) -> pd.DataFrame:
        """Return a table of the graph as a DataFrame, without rejected edges.

        Args:
            table: ``edges``, ``evidence``, ``entities`` or ``events``, with one row for each.
            min_score: The minimum edge score.

        Raises:
            InputError: If ``table`` is unknown, or ``min_score`` is not between 0 and 1.
        """
        with self.snapshot() as snapshot:
            return conversions.build_data_frame(snapshot.filter_edges(min_score), table)

    def to_networkx(self, *, min_score: float = 0.0) -> nx.MultiDiGraph:
        """Return the graph with entity ids as nodes and edge ids as keys, without rejected edges.

        Args:
            min_score: The minimum edge score.

        Raises:
            InputError: If ``min_score`` is not between 0 and 1.
        """
        with self.snapshot() as snapshot:
            return conversions.build_networkx_graph(snapshot.filter_edges(min_score))

    def refresh(self, page_only: bool = False) -> None:
        """Regenerate ``index.html`` and, unless ``page_only``, erase removed text from the database file."""
        with connect(self.directory / DATABASE_FILE) as db:
            # The write lock prevents an older state from overwriting the page of a newer one.
            with db.write_transaction():
                if not page_only:
                    entity_corrections.delete_orphaned_renames(db)
                write_page(self._bind_reader(GraphReader(db)), self.directory / PAGE_FILE)
            if not page_only:
                db.scrub()

    def refresh_after_commit(self) -> None:
        """Call ``refresh``. If it fails, raise an ``InputError`` that states that the preceding change is committed."""
        try:
            self.refresh()
        except (InputError, OSError) as error:
            raise InputError(
                f"The change is committed, but {PAGE_FILE} may be outdated or empty, and removed text may remain in "
                f"the bytes of {DATABASE_FILE} ({error.message if isinstance(error, InputError) else error.strerror})",
                "Do not repeat the change. Fix the cause, then run `hf-kg build -o GRAPH` without a PATH",
                location=self.directory,
            ) from error

    @contextmanager
    def _open_for_writing(self) -> Iterator[Database]:
        with connect(self.directory / DATABASE_FILE) as db, db.write_transaction():
            yield db
        self.refresh_after_commit()
