"""The state of one browser tab or API client: a private temporary directory for uploads, graphs and downloads."""

import os
import re
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hf_kg.app import examples, limits
from hf_kg.app.messages import replace_cli_options
from hf_kg.app.models import ModelChain, ModelRegistry
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats import stream
from hf_kg.graph import Graph, build
from hf_kg.graph.storage.database import DATABASE_FILE
from hf_kg.graph.types import Edge, Suggestion
from hf_kg.inference import select_models
from hf_kg.inference.zero_shot import is_zero_shot_model

SHARED_GRAPH, SESSION_GRAPH = "Opened graph", "Your graph"
_PRIVATE_GRAPHS = (SESSION_GRAPH, *examples.GRAPH_LANGUAGES)


class LinkResults(NamedTuple):
    """The results that the Links tab displays.

    Attributes:
        graph_title: The graph that was queried.
        known_edges: The edges of the graph that match the query.
        suggestions: The predicted edges.
        decision_ids: For each suggestion id, the id of the latest review decision submitted from these results.
    """

    graph_title: str
    known_edges: list[Edge]
    suggestions: list[Suggestion]
    decision_ids: dict[str, int]


class Session:
    """Per-client state in a temporary directory, which ``close()`` or process exit deletes."""

    def __init__(self, models: ModelRegistry, shared_graph: Graph | None) -> None:
        self.models, self.shared_graph = models, shared_graph
        self.directory = Path(tempfile.mkdtemp(prefix="hf-kg-")).resolve()
        self.upload_directory = self.directory / "uploads"
        self.close = weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)
        self.link_results: LinkResults | None = None
        self.shown_suggestions: dict[tuple[str, str], Suggestion] = {}

    def store_uploads(self, files: Sequence[str] | None) -> Path:
        """Replace the contents of ``upload_directory`` with ``files``, and return its path.

        The directory is the same for every request, so a file that is uploaded again replaces its documents in a graph.
        """
        if not files:
            raise InputError("No file is uploaded", "Upload one, or click an example")
        limits.check_files(paths := list(map(Path, files)))
        directory = _reset_directory(self.upload_directory)
        for path in dict.fromkeys(paths):
            if (directory / path.name).exists():
                raise InputError(f"Two different files are named {path.name}", "Rename one")
            shutil.copyfile(path, directory / path.name)
        return directory

    def read_documents(
        self, text: str | None, files: Sequence[str] | None, models: ModelChain, text_column: str
    ) -> list[Document]:
        """Return ``text`` and the documents of ``files``, except those in a language that ``models`` cannot read.

        Each skipped input emits an ``InputWarning``. If no document remains, the first error is raised.
        """
        errors: list[InputError] = []
        pasted_documents = [Document(text, id=0)] if text and text.strip() else []
        paths = [self.store_uploads(files)] if files else []
        uploaded_documents = stream(paths, on_error=errors.append, text_column=text_column or None) if paths else []
        documents, character_count = [], 0
        for document in chain(pasted_documents, uploaded_documents):
            limits.check_character_count(character_count := character_count + len(document.text))
            try:
                select_models(models, document)
                documents.append(document)
            except InputError as error:
                errors.append(error if document.source else InputError(error.message, error.hint, location="Text"))
        for skipped_error in errors if documents else errors[1:]:
            warnings.warn(f"Skipped {skipped_error}", InputWarning, stacklevel=2)
        if not documents:
            raise errors[0] if errors else InputError("The input is empty", "Enter or upload text, or click an example")
        return documents

    def cache_suggestions(self, graph_title: str, suggestions: Iterable[Suggestion]) -> None:
        """Cache displayed ``suggestions``, since a query from any session replaces the graph's stored suggestions."""
        self.shown_suggestions |= {(graph_title, suggestion["id"]): suggestion for suggestion in suggestions}

    def reset_download_directory(self) -> Path:
        """Return an empty directory. Gradio copies the files that it serves, so earlier downloads can be deleted."""
        return _reset_directory(self.directory / "downloads")

    def open_graph(self, title: str) -> Graph | None:
        """Open the graph ``title``, or return None for an unbuilt ``SESSION_GRAPH``. Example graphs are per session."""
        if title == SHARED_GRAPH:
            return self.shared_graph
        directory = self.get_graph_directory(title)
        if (directory / DATABASE_FILE).exists():
            return Graph(directory)
        if title == SESSION_GRAPH:
            return None
        path = examples.write_graph_documents(examples.GRAPH_LANGUAGES[title], self.directory / "examples")
        return build(path, directory, annotated=True)

    def require_graph(self, title: str) -> Graph:
        if (graph := self.open_graph(title)) is None:
            raise InputError("You have no graph yet", "Build one from documents in the Graph tab")
        return graph

    def get_graph_directory(self, title: str) -> Path:
        return self.directory / f"graph-{_PRIVATE_GRAPHS.index(title)}"

    def format_message(self, message: str) -> str:
        """Return ``message`` with server paths and command-line options replaced by their UI labels."""
        titles = {str(self.upload_directory): "the upload", str(self.directory): "your files"}
        titles |= {str(self.get_graph_directory(title)): title for title in _PRIVATE_GRAPHS}
        titles |= {str(Path(name).absolute()): title for title, name in self.models.names.items()}
        titles |= {name: title for title, name in self.models.names.items() if is_zero_shot_model(name)}
        if graph := self.shared_graph:
            titles |= {str(directory): SHARED_GRAPH for directory in (graph.directory, graph.directory.resolve())}
        message = message.replace(f"{self.upload_directory}{os.sep}", "")
        pattern = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
        return replace_cli_options(re.sub(pattern, lambda match: titles[match[0]], message))


def _reset_directory(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    return directory
