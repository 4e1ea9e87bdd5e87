"""The exception and the warning for invalid input, and the location that they refer to."""

from dataclasses import dataclass
from os import PathLike
from pathlib import PurePath


@dataclass(frozen=True, slots=True)
class Location:
    """A position in an input. ``str(location)`` is the form that messages show, such as ``data.jsonl:3``.

    Attributes:
        path: The file, directory, repository or other input; empty if there is none.
        line: The line number, from 1.
        record: The record number, from 1, in an input whose records have no line of their own.
        document_id: The id of a document whose line and record number are unknown.
    """

    path: str = ""
    line: int | None = None
    record: int | None = None
    document_id: int | str | None = None

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.path}:{self.line}"
        if self.record is not None:
            return f"{self.path}, record {self.record}"
        # A document that is a whole file has the file name as its id.
        if self.document_id is None or self.document_id == PurePath(self.path).name:
            return self.path
        return f"{self.path}, document {self.document_id}" if self.path else f"document {self.document_id}"


class InputError(ValueError):
    """An error that the user can correct. The command line prints it without a traceback.

    Args:
        message: What is wrong, without a final period.
        hint: How to correct it.
        location: Where the error is. A path or a name becomes ``Location(path)``.
    """

    def __init__(self, message: str, hint: str = "", *, location: Location | str | PathLike[str] = "") -> None:
        self.message, self.hint = message, hint
        self.location = location if isinstance(location, Location) else Location(str(location))
        prefix = str(self.location)
        super().__init__(f"{prefix}: {self.description}" if prefix else self.description)

    @property
    def description(self) -> str:
        """The message and the hint, without the location."""
        return f"{self.message}. {self.hint}" if self.hint else self.message


class InputWarning(UserWarning):
    """Part of the input was skipped or repaired, and processing continues."""
