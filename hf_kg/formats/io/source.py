"""An input file, with the samples that format detection needs and the handlers for its problems and errors."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from hf_kg.document import Document
from hf_kg.errors import InputError, Location
from hf_kg.formats.io.tables import Row, is_workbook, read_rows
from hf_kg.formats.io.text import open_bytes, read_lines, read_sample, split_lines
from hf_kg.formats.problems import ErrorHandler, Problem, ProblemHandler, ignore_problem

SAMPLE_LINE_COUNT = 1000


class UnknownFormatError(InputError):
    """The file has no documents in a supported format. Within a directory, it is reported and skipped."""


@dataclass(slots=True)
class RecordContext:
    """The location of the record that is being parsed, with the options and the problem handler of its ``Source``."""

    location: Location
    unit: str | None = None
    on_problem: ProblemHandler = ignore_problem
    text_column: str | None = None
    keeps_all_columns: bool = False

    def report_problem(self, kind: str, message: str) -> None:
        """Report a problem at this record's location."""
        self.on_problem(Problem(kind, self.location, message))


@dataclass
class Source:
    """A file and the options for reading it. Without ``on_error``, the first error is raised.

    Attributes:
        text_column: The column or field that has the text, or None to detect it.
        keeps_all_columns: Whether ``meta`` also gets a column of classes, and fields that the format does not define.
    """

    path: Path
    encoding: str | None
    unit: str | None = None
    on_problem: ProblemHandler = ignore_problem
    on_error: ErrorHandler | None = None
    text_column: str | None = None
    keeps_all_columns: bool = False

    @property
    def suffix(self) -> str:
        """The lowercase suffix, ignoring ``.gz``."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def magic_bytes(self) -> bytes:
        """The first 512 bytes, after decompression."""
        with open_bytes(self.path) as file:
            return file.read(512)

    @cached_property
    def sample_text(self) -> str:
        """The start of the text, as ``read_sample`` returns it; empty for a workbook."""
        return "" if is_workbook(self.path) else read_sample(self.path, self.encoding)

    @cached_property
    def sample_lines(self) -> list[str]:
        """The first ``SAMPLE_LINE_COUNT`` non-blank lines."""
        return list(islice(filter(str.strip, split_lines(self.sample_text)), SAMPLE_LINE_COUNT))

    @cached_property
    def sample_rows(self) -> list[Row]:
        """The first rows of the file as a table, up to the first parse error."""
        rows: list[Row] = []
        with nullcontext() if is_workbook(self.path) else suppress(InputError):
            rows.extend(islice(read_rows(self.path, encoding=self.encoding), SAMPLE_LINE_COUNT))
        return rows

    def matches_most_lines(self, predicate: Callable[[str], object]) -> bool:
        """Return whether at least half of ``sample_lines`` satisfy ``predicate``, to tolerate malformed lines."""
        return 2 * sum(bool(predicate(line)) for line in self.sample_lines) >= len(self.sample_lines) > 0

    def iter_lines(self) -> Iterator[tuple[int, str]]:
        """Yield each non-blank line with its 1-based number, and without its terminator."""
        lines = enumerate(read_lines(self.path, self.encoding), 1)
        return ((number, line.rstrip("\r\n")) for number, line in lines if not line.isspace())

    def get_location(self, line: int | None = None) -> Location:
        """Return the location of ``line``, or of the whole file."""
        return Location(str(self.path), line)

    def get_context(self, line: int | None = None) -> RecordContext:
        """Return the context of the record at ``line``, or of the whole file."""
        return RecordContext(self.get_location(line), self.unit, self.on_problem)

    def report_problem(self, kind: str, message: str, line: int | None = None) -> None:
        """Report a problem at ``line``, or of the whole file."""
        self.on_problem(Problem(kind, self.get_location(line), message))

    def report_error(self, message: str, hint: str, line: int) -> None:
        """Handle an error at ``line`` with ``handle_error``."""
        self.handle_error(InputError(message, hint, location=self.get_location(line)))

    def handle_error(self, error: InputError) -> None:
        """Pass ``error`` to ``on_error``, or raise it."""
        if self.on_error is None:
            raise error from None
        self.on_error(error)

    def iter_documents[Item](
        self, items: Iterable[tuple[int | None, Item]], parse: Callable[[Item, RecordContext], Document]
    ) -> Iterator[Document]:
        """Parse each ``(line, item)``. A document without an id gets its index, and an error gets its location."""
        path, previous_line = str(self.path), None
        for index, (line, item) in enumerate(items):
            # Further records on the same line are identified by their record number.
            line, previous_line = None if line == previous_line else line, line
            location = Location(path, line) if line else Location(path, record=index + 1)
            context = RecordContext(location, self.unit, self.on_problem, self.text_column, self.keeps_all_columns)
            try:
                document = parse(item, context)
            except InputError as error:
                location = error.location if error.location.path else location
                self.handle_error(InputError(error.message, error.hint, location=location))
                continue
            if not document.source:
                document.source, document.line = path, line
            if document.id is None:
                document.id = index
            yield document
