"""Reading the documents of a build, with a unique source and id for each, and tracking the inputs that were skipped."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.io.memory import MEMORY_SOURCE, MemoryDataset
from hf_kg.graph.ingestion.readers import IS_POSITIONAL, TrackingReader
from hf_kg.graph.keys import compute_key
from hf_kg.graph.storage.database import DATABASE_FILE, PAGE_FILE, SUGGESTER_FILE
from hf_kg.graph.storage.document_store import escape_surrogates, resolve_source

MAX_BLANK_FILE_SIZE = 4096

type _IdsBySource = dict[str, dict[str, bool]]
"""Maps a source to its document ids, and each id to whether it is positional."""


class DocumentLoader:
    """Reads each file once, deduplicated by resolved path, and ignores the graph's files in ``graph_directory``.

    Attributes:
        memory_ids: The ids of the documents that were read from memory.
    """

    def __init__(self, graph_directory: Path, reader: TrackingReader) -> None:
        self.errors: list[InputError] = []
        self.has_entities = False
        self.memory_ids: _IdsBySource = defaultdict(dict)
        self.on_problem = reader.on_problem
        self._reader = replace(reader, on_error=self._skip_input)
        self._file_ids: _IdsBySource = defaultdict(dict)
        self._duplicate_counts: Counter[tuple[str, str]] = Counter()
        self._incomplete_sources: set[str] = set()
        file_names = DATABASE_FILE, PAGE_FILE, SUGGESTER_FILE
        self._graph_files = tuple(resolve_source(graph_directory / name) for name in file_names)

    def read_documents(self, inputs: Iterable[str | MemoryDataset], memory_name: str | None) -> Iterator[Document]:
        """Yield the documents of ``inputs``, with unique sources and ids. ``memory_name`` names data in memory."""
        for data in inputs:
            documents = self._reader.iter_documents(data)
            if isinstance(data, MemoryDataset):
                for document in documents:
                    yield self._assign_unique_id(document, _identify_document(document, memory_name), self.memory_ids)
                continue
            for file, group in groupby(documents, lambda document: document.source):
                source = resolve_source(file)
                if source not in self._file_ids and source not in self._graph_files:
                    yield from (self._assign_unique_id(document, source, self._file_ids) for document in group)
        for opened_path, has_error in self._reader.has_error.items():
            self._file_ids.setdefault(source := resolve_source(opened_path), {})
            if _is_blank_file(opened_path):
                self._incomplete_sources.discard(source)
            elif has_error:
                self._incomplete_sources.add(source)

    def attach_fingerprints(
        self, documents: Iterable[Document], compute_fingerprint: Callable[[Document], str]
    ) -> Iterator[tuple[Document, str]]:
        """Yield each document with its fingerprint. Skip those for which ``compute_fingerprint`` raises."""
        for document in documents:
            try:
                fingerprint = compute_fingerprint(document)
            except InputError as error:
                self.skip_document(document, error.message, error.hint)
            else:
                yield document, fingerprint

    def skip_document(self, document: Document, message: str, hint: str) -> None:
        self._incomplete_sources.add(document.source)
        self._skip_input(InputError(message, hint, location=document.location))

    def list_complete_files(self) -> _IdsBySource:
        """Return the ids of each file that was read without an error."""
        return {source: ids for source, ids in self._file_ids.items() if source not in self._incomplete_sources}

    def create_no_input_error(self) -> InputError:
        if len(self.errors) == 1:
            return self.errors[0]
        message = f"No input could be used ({len(self.errors)} skipped)" if self.errors else "The input is empty"
        return InputError(message, "Pass files or directories that contain documents")

    def _skip_input(self, error: InputError) -> None:
        if not (source := resolve_source(error.location.path)).startswith(self._graph_files):
            self._incomplete_sources.add(source)
            self.errors.append(error)
            warnings.warn(f"skipped {error}", InputWarning, stacklevel=2)

    def _assign_unique_id(self, document: Document, source: str, ids_by_source: _IdsBySource) -> Document:
        is_positional = ids_by_source[source]
        unique_id = name = escape_surrogates(str(document.id))
        while unique_id in is_positional:
            self._duplicate_counts[source, name] += 1
            unique_id = f"{name}#{self._duplicate_counts[source, name] + 1}"
        if unique_id != name:
            message = f"{document.location}: duplicate id {name!r}; this document is stored as {unique_id!r}"
            warnings.warn(message, InputWarning, stacklevel=2)
        is_positional[unique_id] = document.meta.pop(IS_POSITIONAL, False)
        self.has_entities |= bool(document.entities)
        document.source, document.id = source, document.id if unique_id == str(document.id) else unique_id
        return document


def _identify_document(document: Document, memory_name: str | None) -> str:
    """Return the source of a document from memory, and replace a positional id that other data could also have.

    Unless the user provided both a source and an id, one of them contains a hash of the text.
    """
    digest, source = f"{compute_key(document.text):016x}", document.source
    if source.startswith(MEMORY_SOURCE):
        if not memory_name:
            return f"{MEMORY_SOURCE}/{digest}"
        source = memory_name + source.removeprefix(MEMORY_SOURCE)
    elif Path(source).is_file() or any(map(Path.is_file, Path(source).parents)):
        source = resolve_source(source)
    if IS_POSITIONAL in document.meta:
        document.id = digest
    return escape_surrogates(source)


def _is_blank_file(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and path.stat().st_size <= MAX_BLANK_FILE_SIZE and not path.read_bytes().strip()
    return False
