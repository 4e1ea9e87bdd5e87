"""Unannotated documents: text files, one text per line, and JSON records with a text."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.doccano import get_metadata
from hf_kg.formats.io.fields import TEXT_KEYS, Record, get_id, get_text
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.text import read_text, split_lines
from hf_kg.formats.problems import Problem, ProblemHandler


def is_markdown(source: Source) -> bool:
    return source.suffix in (".md", ".markdown", ".rst")


def is_text(source: Source) -> bool:
    return is_markdown(source) or source.suffix in ("", ".txt", ".text") or source.suffix[1:].isdecimal()


def read_document(source: Source) -> Iterator[Document]:
    """Yield the whole file as one document."""
    yield build_file_document(read_text(source.path, source.encoding), source)


def read_line_documents(source: Source) -> Iterator[Document]:
    """Yield each non-blank line as a document."""
    return source.iter_documents(source.iter_lines(), lambda line, _: Document(line))


def write_line_documents(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    """Yield each non-blank text as one line."""
    for document in documents:
        if not document.text.strip():
            on_problem(Problem("document not written", document.location, "the text is blank"))
            continue
        if len(lines := split_lines(document.text)) > 1:
            on_problem(Problem("spacing changed", document.location, "newlines become spaces"))
        yield " ".join(lines) + "\n"


def matches_record(record: Record) -> bool:
    return any(isinstance(record.get(key), str) for key in TEXT_KEYS)


def parse(record: Record, context: RecordContext) -> Document:
    return Document(get_text(record, *TEXT_KEYS), id=get_id(record), meta=get_metadata(record, context))


def build_record(document: Document, on_problem: ProblemHandler) -> Record:
    return {"id": document.id, "text": document.text} | ({"meta": document.meta} if document.meta else {})


def build_file_document(text: str, source: Source, meta: dict[str, Any] | None = None) -> Document:
    """Return the document of a file that has only one."""
    return Document(text, id=source.path.name, meta=meta or {}, source=str(source.path))


def import_dependency(module_name: str, source: Source) -> ModuleType:
    """Import a module of the ``documents`` extra."""
    try:
        return import_module(module_name)
    except ImportError:
        hint = "Install it with: pip install pypdfium2 python-docx"
        raise InputError("needs a library that reads PDF and DOCX", hint, location=source.path) from None
