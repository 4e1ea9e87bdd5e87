"""Word files: the body with its tables, text boxes, footnotes and endnotes."""

from collections.abc import Iterator
from typing import Any

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.prose_tables import Cell, format_table, parse_span
from hf_kg.formats.documents.raw import build_file_document, import_dependency
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.text import open_bytes

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Tracked deletions, pronunciation guides, formatting, and the copy of a text box for old versions of Word.
_IGNORED_TAGS = frozenset({"del", "moveFrom", "rt", "pPr", "rPr", "Fallback"})
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_FALSE_VALUES = ("0", "false", "off")


def matches_file(source: Source) -> bool:
    return source.suffix == ".docx"


def read(source: Source) -> Iterator[Document]:
    """Yield the file as one document. A note or a text box follows the paragraph that refers to it."""
    docx = import_dependency("docx", source)
    with open_bytes(source.path) as file:
        try:
            package = docx.Document(file)
            note_parts = [
                docx.oxml.parse_xml(relationship.target_part.blob)
                for relationship in package.part.rels.values()
                if relationship.reltype.endswith(("/footnotes", "/endnotes"))
            ]
        except Exception as error:  # A corrupt file raises errors from zipfile, XML parsers and others.
            hint = "Save it again as a Word document, without a password and not as Strict Open XML."
            raise InputError(f"is not a readable DOCX ({error})", hint, location=source.path) from None
    notes = {(f"{_get_tag(note)}Reference", note.get(f"{_WORD}id")): note for part in note_parts for note in part}
    if not (text := "\n\n".join(_BodyReader(notes).iter_paragraphs(package.element.body))):
        source.report_problem("page without text", "has no text, and may need OCR")
    yield build_file_document(text, source)


class _BodyReader:
    """Converts elements to text. ``notes`` has the footnotes and endnotes, by the tag and id of their reference."""

    def __init__(self, notes: dict[tuple[str, str], Any]) -> None:
        self._notes = notes

    def iter_paragraphs(self, container: Any) -> Iterator[str]:
        for element in _iter_nearest(container, "p", "tbl"):
            if _get_tag(element) == "tbl":
                yield from format_table(self._read_rows(element), element.find(f".//{_WORD}tbl") is not None)
                continue
            attachments: list[Any] = []
            if text := self._get_text(element, attachments).strip():
                yield text
            for attachment in attachments:
                yield from self.iter_paragraphs(attachment)

    def _get_text(self, element: Any, attachments: list[Any]) -> str:
        """Return the visible text of ``element``, and append its notes and text boxes to ``attachments``."""
        tag = _get_tag(element)
        if tag in _IGNORED_TAGS or _has_flag(element, "rPr", "vanish"):
            return ""
        if tag == "txbxContent":
            attachments.append(element)
            return ""
        if (note := self._notes.pop((tag, element.get(f"{_WORD}id")), None)) is not None:
            attachments.append(note)
        if tag == "t":
            return element.text or ""
        return _CHARACTERS.get(tag) or "".join(self._get_text(child, attachments) for child in element)

    def _read_rows(self, table: Any) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for row_element in _iter_nearest(table, "tr"):
            row = [Cell([])] * parse_span(_get_property(row_element, "trPr", "gridBefore"), default=0)
            for element in _iter_nearest(row_element, "tc"):
                cell = Cell(list(self.iter_paragraphs(element)), _has_flag(row_element, "trPr", "tblHeader"))
                is_merged = _get_property(element, "tcPr", "vMerge") in ("", "continue")
                if is_merged and not cell.paragraphs and rows and len(row) < len(rows[-1]):
                    cell = rows[-1][len(row)]
                row += [cell] * parse_span(_get_property(element, "tcPr", "gridSpan"))
            rows.append(row)
        return rows


def _get_tag(element: Any) -> str:
    """Return the tag without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _iter_nearest(container: Any, *tags: str) -> Iterator[Any]:
    """Yield the outermost descendants with one of ``tags``, looking through wrappers such as content controls."""
    for child in container:
        if _get_tag(child) in tags:
            yield child
        elif _get_tag(child) not in _IGNORED_TAGS:
            yield from _iter_nearest(child, *tags)


def _get_property(element: Any, group: str, name: str) -> str | None:
    """Return the value of a formatting property: empty if it has none, and None if it is absent."""
    node = element.find(f"{_WORD}{group}/{_WORD}{name}")
    return None if node is None else node.get(f"{_WORD}val", "")


def _has_flag(element: Any, group: str, name: str) -> bool:
    return _get_property(element, group, name) not in (None, *_FALSE_VALUES)
