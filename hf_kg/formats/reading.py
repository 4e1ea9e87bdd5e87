"""Reading documents from files, directories, archives and pipes."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.errors import InputError, Location
from hf_kg.formats.documents import brat, docred, native, pairs
from hf_kg.formats.documents.doccano_copies import AnnotatorCopies
from hf_kg.formats.io.archives import extract_archive, is_archive
from hf_kg.formats.io.fields import to_builtin
from hf_kg.formats.io.headers import has_table_suffix
from hf_kg.formats.io.hub_datasets import DATASET_CARD, is_parquet_directory
from hf_kg.formats.io.memory import MEMORY_SOURCE, Data, DataSource, MemoryDataset, normalize_data
from hf_kg.formats.io.records import check_surrogates, parse_value
from hf_kg.formats.io.source import RecordContext, Source, UnknownFormatError
from hf_kg.formats.problems import ErrorHandler, Problem, ProblemHandler, collect_warnings
from hf_kg.formats.registry import (
    FORMATS,
    Format,
    contains_records,
    detect_format,
    detect_format_name,
    get_format,
    parse_record,
    read_source,
)
from hf_kg.formats.validation.offsets import normalize_unit
from hf_kg.formats.validation.spans import filter_entities

# Hidden files, and files that operating systems and editors create.
_IGNORED_PREFIXES = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")
# Files that describe their directory. README.md and license.txt may well be documents, so they are read.
_NOTICE_FILE = re.compile(r"(?i:readme|licen[cs]e)|NOTICE|(?:LICEN[CS]E|COPYING|ATTRIBUTION)(?:\.txt|\.md)?")


def read(
    path: Data,
    *,
    format: str | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    text_column: str | None = None,
) -> list[Document]:
    """Read the documents of a file, directory or archive, or of data in memory.

    Spans are not validated or repaired. ``hf_kg.formats.sound`` removes invalid spans. Non-fatal problems are
    issued as ``InputWarning``.

    Args:
        path: A path, a ``datasets`` dataset or dictionary of splits, a data frame, or an iterable of ``Document``
            objects or records. Files may be gzipped, and directories are read recursively.
        format: The name of the format. By default it is detected from each file's content.
        encoding: The text encoding. By default UTF-8, UTF-16, GBK, Big5 and Windows-1252 are detected.
        unit: The unit of the offsets: ``codepoint``, ``utf16``, ``crlf``, ``utf16+crlf`` or ``utf8``.
        text_column: The column or field that has the text, in tables and records. The others become ``meta``.

    Returns:
        The documents, in order of file name and position.

    Raises:
        InputError: If an option is invalid, or a file or record cannot be read.
    """
    return list(stream(path, format=format, encoding=encoding, unit=unit, text_column=text_column))


def stream(
    paths: Data,
    *,
    format: str | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    text_column: str | None = None,
    keep_all_columns: bool = False,
    on_error: ErrorHandler | None = None,
) -> Iterator[Document]:
    """Read documents lazily. JSON lines, tables of texts and lines of text use bounded memory.

    Args:
        paths: One or more of the inputs that ``read`` takes.
        format: As in ``read``.
        encoding: As in ``read``.
        unit: As in ``read``.
        text_column: As in ``read``.
        keep_all_columns: Also put a column of classes, and fields that the format does not define, in ``meta``.
            ``text_column`` implies it.
        on_error: Receives the error of each unreadable file or record, after which reading continues.

    Yields:
        Each document.

    Raises:
        InputError: If an option is invalid or, without ``on_error``, a file or record cannot be read.
    """
    with collect_warnings() as on_problem:
        reader = Reader(on_problem, format, encoding, unit, on_error, text_column, keep_all_columns)
        for data in normalize_data(paths):
            yield from reader.iter_documents(data)


@dataclass
class Reader:
    """Reads paths and in-memory datasets with the options of ``stream``.

    Attributes:
        on_problem: Receives the non-fatal problems.
        format_counts: The number of files that were read in each format.
        extracts_archives: False inside an archive, where nested archives are not extracted.
    """

    on_problem: ProblemHandler
    format: str | None = None
    encoding: str | None = None
    unit: str | None = None
    on_error: ErrorHandler | None = None
    text_column: str | None = None
    keep_all_columns: bool = False
    format_counts: Counter[str] = field(default_factory=Counter)
    extracts_archives: bool = True

    def __post_init__(self) -> None:
        self._declared_format = self.get_declared_format()
        self.unit = normalize_unit(self.unit)

    def get_declared_format(self) -> Format | None:
        """Return the format that ``format`` names, or raise ``InputError`` if there is none."""
        return get_format(self.format) if self.format else None

    def create_source(self, path: Path) -> Source:
        """Return a ``Source`` for ``path`` with this reader's options."""
        column_options = self.text_column, self.keep_all_columns or bool(self.text_column)
        return Source(path, self.encoding, self.unit, self.on_problem, self.on_error, *column_options)

    def iter_documents(self, data: DataSource) -> Iterator[Document]:
        """Yield the documents of a file, directory, archive or pipe, or of all splits of a dataset in memory."""
        if isinstance(data, MemoryDataset):
            return (document for split in data.splits for document in self.iter_memory_split(data, split))
        return self._read_path(Path(data))

    def iter_memory_split(self, dataset: MemoryDataset, split: str) -> Iterator[Document]:
        """Yield new documents for the items of one split."""
        items = ((None, item) for item in dataset.iter_items(split))
        for document in self.create_source(Path(MEMORY_SOURCE, split)).iter_documents(items, self.parse_item):
            yield self._drop_dangling_relations(document)

    def parse_item(self, item: Any, context: RecordContext) -> Document:
        """Parse a record, or validate and copy a ``Document``. A subclass may accept other items."""
        if isinstance(item, str):
            raise InputError(f"{item!r:.60} is a string among records", 'Pass a text as {"text": text}.')
        if isinstance(item, Document):
            record_context = replace(context, unit="codepoint", text_column=None)
            document = parse_value(to_builtin(item.to_dict()), record_context, native.parse)
            document.meta, document.source, document.line = dict(item.meta), item.source, item.line
        else:
            document = parse_value(item, context, partial(parse_record, declared_format=self._declared_format))
        check_surrogates(document.text)
        return document

    def select_format(self, source: Source) -> Format:
        """Return the declared format, or detect that of ``source``. A subclass may select other formats."""
        if self._declared_format:
            return self._declared_format
        if self.text_column and has_table_suffix(source):
            return FORMATS["pairs" if pairs.matches_file(source) else "classes"]
        try:
            return detect_format(source)
        except UnknownFormatError:
            if self.text_column and contains_records(source):
                return FORMATS["jsonl"]
            raise

    def _read_path(self, path: Path) -> Iterator[Document]:
        is_directory = path.is_dir()
        files = list(self._iter_files(path)) if is_directory else [path]
        copies = AnnotatorCopies(files, self.encoding)
        for file in files:
            source = self.create_source(file)
            try:
                yield from copies.select_documents(self._read_file(source, is_directory), file, self.on_problem)
            except InputError as error:
                self._handle_error(error, source, is_directory)
        if copies.redundant_count:
            logger.info("Skipped %s empty or identical copies of examples in other files", copies.redundant_count)

    def _handle_error(self, error: InputError, source: Source, is_in_directory: bool) -> None:
        if isinstance(error, UnknownFormatError) and is_in_directory and self.on_error is None:
            self.on_problem(Problem("file passed over", error.location, error.message))
        else:
            source.handle_error(error)

    def _iter_files(self, directory: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
        """Yield files recursively in sorted order, without companion files. ``ancestors`` detects symlink cycles."""
        try:
            paths = [] if directory.resolve() in ancestors else sorted(directory.iterdir())
        except OSError as error:
            message = f"cannot be read ({error.strerror})"
            self.create_source(directory).handle_error(InputError(message, location=directory))
            return
        companions = {directory / docred.RELATION_NAMES_FILE, *map(self._find_companion, paths)}
        companions |= {directory / DATASET_CARD} if is_parquet_directory(directory) else set()
        for path in paths:
            if path.name.startswith(_IGNORED_PREFIXES):
                if path.suffix in (".txt", ".md", ".jsonl") and not path.name.startswith("._"):
                    self.on_problem(Problem("file passed over", Location(str(path)), "is hidden"))
            elif path.is_dir():
                yield from self._iter_files(path, (*ancestors, directory.resolve()))
            elif _NOTICE_FILE.fullmatch(path.name) and path not in companions:
                message = "describes its directory; pass it by name to read it as a document"
                self.on_problem(Problem("file passed over", Location(str(path)), message))
            elif path not in companions:
                yield path

    def _find_companion(self, path: Path) -> Path | None:
        """Return the labels file or brat annotation file that is read together with ``path``, or None."""
        if (labels_path := pairs.find_labels_file(path)) and detect_format_name(path, self.encoding) == "pairs":
            return labels_path
        return brat.find_companion(path, ".ann") if brat.find_companion(path, ".txt") == path else None

    def _read_file(self, source: Source, is_in_directory: bool) -> Iterator[Document]:
        is_pipe = source.path.exists() and not source.path.is_file()
        if is_pipe and is_in_directory:
            raise UnknownFormatError("is not a regular file", location=source.path)
        try:
            needs_copy = is_pipe or (self.extracts_archives and is_archive(source))
            format = None if needs_copy else self.select_format(source)
        except InputError as error:
            raise UnknownFormatError(error.message, error.hint, location=error.location) from None
        if format is None:
            yield from self._read_temporary_copy(source, is_pipe)
            return
        self.format_counts[format.name] += 1
        document_count, has_annotations = 0, False
        for document in read_source(source, format, self._declared_format is not None):
            document_count, has_annotations = document_count + 1, has_annotations or document.is_annotated
            yield self._drop_dangling_relations(document)
        expects_annotations = "entities" in format.features and format.name != "documents" and not is_in_directory
        if document_count and expects_annotations and not has_annotations:
            message = f"{document_count} of {document_count} documents are unannotated"
            source.report_problem("file without annotations", message)

    def _drop_dangling_relations(self, document: Document) -> Document:
        indices = range(len(document.entities))
        is_valid = all(relation.head in indices and relation.tail in indices for relation in document.relations)
        return document if is_valid else filter_entities(document, document.entities, self.on_problem)

    def _read_temporary_copy(self, source: Source, is_pipe: bool) -> Iterator[Document]:
        """Read an archive or a pipe from a temporary copy. All locations refer to the original path."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            copy_path = Path(temporary_directory, source.path.name)
            if is_pipe:
                with source.path.open("rb") as pipe, copy_path.open("wb") as file:
                    shutil.copyfileobj(pipe, file)
            else:
                copy_path.mkdir()
                extract_archive(source, copy_path)

            def restore_location(location: Location) -> Location:
                return replace(location, path=location.path.replace(str(copy_path), str(source.path), 1))

            def on_problem(problem: Problem) -> None:
                self.on_problem(problem._replace(location=restore_location(problem.location)))

            def on_error(error: InputError) -> None:
                error = type(error)(error.message, error.hint, location=restore_location(error.location))
                self._handle_error(error, source, is_in_directory=not is_pipe)

            reader = replace(self, on_problem=on_problem, on_error=on_error, extracts_archives=is_pipe)
            for document in reader.iter_documents(copy_path):
                document.source = restore_location(Location(document.source)).path
                yield document
