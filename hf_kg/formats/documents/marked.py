"""Relation classification examples with inline entity markers: ``父母<TAB><e1>岑澜</e1>之子<e2>岑屿</e2>``.

A row is a *pair*: a document with ``meta["pair"]``, two entities (e1, then e2) and one relation. A directed label
such as ``Cause-Effect(e2,e1)`` becomes a relation from e2 to e1, and sets ``meta["directed"]``.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hf_kg.document import Document, Entity, Relation
from hf_kg.errors import InputError
from hf_kg.formats.io.fields import UNTYPED_LABEL, Record, get_field, get_id, get_text, parse_label
from hf_kg.formats.io.headers import find_header, is_table
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.tables import read_rows
from hf_kg.formats.problems import Problem, ProblemHandler

MARKER_PATTERN = re.compile(r"<(/?)e([12])>", re.IGNORECASE)
_DIRECTED_LABEL = re.compile(r"(.+?)\s*\(\s*e([12])\s*,\s*e(?!\2)[12]\s*\)", re.IGNORECASE)
_LEADING_LABEL = re.compile(r"\s*(?!(?:The|An?|This|In)\s)([^\s<]+(?:, e[12]\))?)\s+(.*)")


def parse_marked(marked_text: str) -> Document:
    """Return a pair with the markers removed, the two marked entities and no relation. Markers may nest or cross."""
    offsets, removed_length = {}, 0
    for match in MARKER_PATTERN.finditer(marked_text):
        offsets[match[2], match[1]] = match.start() - removed_length
        removed_length += len(match[0])
    if len(offsets) != 4 or removed_length != len("<e1></e1><e2></e2>"):
        raise InputError(f"{marked_text!r:.60} does not mark one pair", "Add <e1>…</e1> and <e2>…</e2>, once each.")
    text = MARKER_PATTERN.sub("", marked_text)
    entities = []
    for number in "12":
        mention = text[offsets[number, ""] : offsets[number, "/"]]
        if not mention.strip():
            raise InputError(f"<e{number}> and </e{number}> enclose no text", "Mark the entity, opening tag first.")
        start = offsets[number, ""] + len(mention) - len(mention.lstrip())
        entities.append(Entity(start, start + len(mention.strip()), UNTYPED_LABEL))
    return Document(text, entities, meta={"pair": True})


def insert_markers(pair: Document) -> str:
    """Return the text of ``pair`` with markers. This is the inverse of ``parse_marked``."""
    e1, e2 = pair.entities
    markers = [(e1.end, "</e1>"), (e2.end, "</e2>"), (e1.start, "<e1>"), (e2.start, "<e2>")]
    text = pair.text
    for offset, marker in sorted(markers, key=lambda item: item[0])[::-1]:
        text = text[:offset] + marker + text[offset:]
    return text


def set_pair_label(pair: Document, label: str | None) -> Document:
    """Set the relation of ``pair`` in place, unless ``label`` is None or blank, and return ``pair``."""
    if label and (match := _DIRECTED_LABEL.fullmatch(label.strip())):
        head = int(match[2]) - 1
        pair.relations, pair.meta["directed"] = [Relation(head, 1 - head, match[1])], True
    elif label and label.strip():
        pair.relations = [Relation(0, 1, parse_label(label))]
    return pair


def get_pair_label(document: Document) -> str:
    """Return a pair's label in file notation, such as ``Cause-Effect(e2,e1)`` or ``父母``; empty if it has none."""
    if not document.relations:
        return ""
    relation = document.relations[0]
    is_directed = document.meta.get("directed") or relation.head == 1
    return f"{relation.label}(e{relation.head + 1},e{relation.tail + 1})" if is_directed else relation.label


def is_no_relation(label: str) -> bool:
    """Return whether ``label`` is the negative class, which states that the entities are not related."""
    return label.casefold() in ("other", "unknown", "no_relation", "na", "none", "其他", "未知")


def strip_document(document: Document) -> Document:
    """Return ``document`` with its text stripped, as table cells are on reading, and its entities shifted to match."""
    if (text := document.text.strip()) == document.text:
        return document
    shift, entities = document.text.find(text), []
    for entity in document.entities:
        start, end = max(entity.start - shift, 0), min(entity.end - shift, len(text))
        mention = entity.text.strip() if end - start < len(entity.text) else entity.text
        entities.append(replace(entity, start=start, end=end, text=mention))
    return replace(document, text=text, entities=entities)


def expand_to_pairs(
    documents: Iterable[Document], on_problem: ProblemHandler, single_line: bool = True
) -> Iterator[Document]:
    """Yield pair documents, and one pair per relation of any other. ``single_line`` replaces tabs and newlines."""
    for document in documents:
        location = document.location
        text = re.sub(r"[\t\r\n]", " ", document.text) if single_line else document.text
        if text.strip() != document.text:
            on_problem(Problem("spacing changed", location, "a row does not preserve all of the text's whitespace"))
            document = strip_document(replace(document, text=text))
        if document.meta.get("pair") and len(document.entities) == 2 and len(document.relations) < 2:
            yield document
            continue
        if not document.relations:
            on_problem(Problem("document not written", location, "the document has no relation"))
        elif any(entity.label != UNTYPED_LABEL for entity in document.entities):
            on_problem(Problem("label not written", location, "pairs have no entity types and no other entities"))
        for relation in document.relations:
            entities = [document.entities[relation.head], document.entities[relation.tail]]
            yield replace(document, entities=entities, relations=[Relation(0, 1, relation.label)], meta={"pair": True})


def filter_markable(pairs: Iterable[Document], on_problem: ProblemHandler) -> Iterator[Document]:
    """Report and skip the pairs whose text already contains a marker."""
    for pair in pairs:
        if MARKER_PATTERN.search(pair.text):
            on_problem(Problem("document not written", pair.location, "the text already contains <e1> or <e2>"))
        else:
            yield pair


def matches_file(source: Source) -> bool:
    if is_table(source):
        return any(_is_marked(cell) for _, cells in source.sample_rows[:12] for cell in cells)
    return source.matches_most_lines(_is_marked)


def _is_marked(text: str) -> bool:
    return len(MARKER_PATTERN.findall(text)) >= 3


def read(source: Source) -> Iterator[Document]:
    if not is_table(source):
        rows = [(number, [line]) for number, line in source.iter_lines()]
    elif (header := find_header(source, is_tabular=True)) and "label" in header.roles:
        return source.iter_documents(header.iter_rows(source), lambda cells, _: _parse_fields(header.get_fields(cells)))
    else:
        rows = list(read_rows(source.path, encoding=source.encoding))
    # Any rows above the first marked row are a title or a header.
    rows = rows[next((index for index, (_, cells) in enumerate(rows) if MARKER_PATTERN.search("".join(cells))), 0) :]
    leading_label_count = sum(bool(_LEADING_LABEL.fullmatch(cells[0])) for _, cells in rows if len(cells) == 1)
    return source.iter_documents(rows, lambda cells, _: _parse_cells(cells, leading_label_count > 0.9 * len(rows)))


def _parse_fields(fields: dict[str, str]) -> Document:
    document = parse_marked(fields["text"].strip())
    document.id = fields.get("id", "").strip() or None
    return set_pair_label(document, fields["label"])


def _parse_cells(cells: list[str], is_space_separated: bool) -> Document:
    """Parse a row without a header: the marked text, and optionally a label and a numeric id, in any order."""
    if is_space_separated and len(cells) == 1:
        if not (match := _LEADING_LABEL.fullmatch(cells[0])):
            raise InputError("the line has no label", "Expected a label, a space or a tab, and the marked text.")
        cells = list(match.groups())
    text = max(cells, key=lambda cell: len(MARKER_PATTERN.findall(cell)))
    labels = [cell.strip() for cell in cells if cell is not text and cell.strip()]
    document = parse_marked(text.strip())
    if len(labels) == 2 and (document_id := next(filter(str.isdecimal, labels), None)):
        labels.remove(document_id)
        document.id = document_id
    if len(labels) > 1:
        hint = "Keep one label per marked text, and quote a text that contains the delimiter."
        raise InputError(f"any of {labels!r:.80} may be the label", hint)
    return set_pair_label(document, labels[0] if labels else None)


def matches_record(record: Record) -> bool:
    markers = MARKER_PATTERN.findall(str(record.get("sentence") or record.get("text")))
    return bool(markers) and "entities" not in record and ("relation" in record or len(markers) == 4)


def parse(record: Record, context: RecordContext) -> Document:
    document = parse_marked(get_text(record, "sentence", "text"))
    document.id = get_id(record)
    has_label = any(record.get(key) is not None for key in ("relation", "label"))
    return set_pair_label(document, parse_label(get_field(record, "relation", "label")) if has_label else None)


def write(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    for pair in filter_markable(expand_to_pairs(documents, on_problem), on_problem):
        text = insert_markers(pair)
        cell = '"{}"'.format(text.replace('"', '""')) if text.startswith('"') else text
        yield f"{get_pair_label(pair)}\t{cell}\n"
