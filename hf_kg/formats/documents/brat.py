"""brat's standoff format: a ``.txt`` file and an ``.ann`` file with the same stem.

Equivalences become clusters, and attributes become classes. An event becomes its trigger, which has ``meta["event"]``,
and a relation to each argument. A discontinuous span becomes one span that covers its fragments, which are kept in
``meta["fragments"]``.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from hf_kg.document import Document, Entity, Relation
from hf_kg.errors import InputError
from hf_kg.formats.clusters import group_by_cluster
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.text import read_text
from hf_kg.formats.problems import Problem, ProblemHandler
from hf_kg.formats.validation.offsets import convert_offsets
from hf_kg.formats.validation.spans import ANNOTATION_LOCATION_KEY

_ANNOTATION_ID = re.compile(r"\s*(?:[TREAMN#]\d+\S*|\*)\s+(?=\S)")
_SPAN = re.compile(r"(\S+)\s+(\d{1,12} +\d{1,12}(?: *; *\d{1,12} +\d{1,12})*)(?:\s(.*))?", re.DOTALL)
# brat splits an annotation file with str.splitlines, so a fragment must not contain any Unicode line separator.
_LINE = re.compile("[^\\n\\r\\v\\f\\x1c-\\x1e\\x85\\u2028\\u2029]+")


class _Annotation(NamedTuple):
    """A line of an ``.ann`` file. The first character of ``id`` is the annotation type, such as T for a span."""

    id: str
    body: str
    line: int


def find_companion(path: Path, suffix: str) -> Path | None:
    """Return the existing file with the stem of ``path`` and ``suffix``, if ``path`` is a .txt or .ann file."""
    stem, _, extension = path.name.removesuffix(".gz").rpartition(".")
    suffixes = (suffix, suffix.upper(), f"{suffix}.gz") if extension.lower() in ("txt", "ann") else ()
    return next(filter(Path.is_file, (path.with_name(stem + variant) for variant in suffixes)), None)


def matches_file(source: Source) -> bool:
    return find_companion(source.path, ".ann") is not None


def read(source: Source) -> Iterator[Document]:
    text_path, annotation_path = find_companion(source.path, ".txt"), find_companion(source.path, ".ann")
    if text_path is None or annotation_path is None:
        raise InputError("lacks its .txt or .ann file", "Keep both files in one directory.", location=source.path)
    text, source = read_text(text_path, source.encoding), replace(source, path=annotation_path)
    annotations = _read_annotations(source)
    spans = [annotation for annotation in annotations if annotation.id[0] == "T"]
    entities = [_parse_entity(span.body, text, source.get_context(span.line)) for span in spans]
    entities = convert_offsets(text, entities, source.get_context())
    document = Document(text, entities, id=text_path.name, source=str(text_path))
    for span, entity in zip(spans, entities, strict=True):
        if entity.end > len(text) or entity.text != text[entity.start : entity.end]:
            entity.meta[ANNOTATION_LOCATION_KEY] = {"path": str(annotation_path), "line": span.line}
    entity_indices = {span.id: index for index, span in enumerate(spans)}
    for annotation_id, body, _ in annotations:
        if annotation_id[0] == "E" and (trigger_id := body.split()[0].rpartition(":")[2]) in entity_indices:
            entity_indices[annotation_id] = entity_indices[trigger_id]
            entities[entity_indices[trigger_id]].meta["event"] = True
    for annotation_id, body, line in annotations:
        if annotation_id[0] != "T":
            try:
                _apply_annotation(document, annotation_id, body, entity_indices)
            except LookupError, ValueError:
                kind = "dangling relation" if annotation_id[0] in "RE" else "annotation not read"
                source.report_problem(kind, f"{annotation_id} {body.strip()!r:.60} has an unknown id: dropped", line)
    yield document


def _read_annotations(source: Source) -> list[_Annotation]:
    """Return the annotations in an ``.ann`` file. Some tools continue a span's text or a note on the next line."""
    annotations: list[_Annotation] = []
    for number, line in source.iter_lines():
        if match := _ANNOTATION_ID.match(line):
            annotations.append(_Annotation(match[0].strip(), line[match.end() :], number))
        elif annotations and annotations[-1].id[0] in "T#":
            annotations[-1] = annotations[-1]._replace(body=f"{annotations[-1].body}\n{line}")
        else:
            source.report_error(f"{line!r:.60} is not a brat annotation", "Correct or remove it.", number)
    return annotations


def _parse_entity(body: str, text: str, context: RecordContext) -> Entity:
    if not (match := _SPAN.fullmatch(body)):
        hint = "Expected T1<TAB>Label 0 4<TAB>text."
        raise InputError(f"{body!r:.60} is not a span", hint, location=context.location)
    fragments = [[int(offset) for offset in fragment.split()] for fragment in match[2].split(";")]
    covered_text = "".join(text[start:end] for start, end in fragments)
    fragments.sort()
    entity = Entity(fragments[0][0], max(end for _, end in fragments), match[1], match[3] or "")
    if entity.text and "".join(entity.text.split()) == "".join(covered_text.split()):
        entity.text = text[entity.start : entity.end]
    if any(text[end:start].strip() for (_, end), (start, _) in pairwise(fragments)):
        entity.meta["fragments"] = fragments
        context.report_problem("span in fragments", f"{entity.label} {match[2]} is read as one span, with its gaps")
    return entity


def _apply_annotation(document: Document, annotation_id: str, body: str, indices: dict[str, int]) -> None:
    """Add a relation, event, equivalence, attribute or note. ``indices`` maps annotation ids to entity indices."""
    label, *arguments = body.split()
    if annotation_id[0] == "R":
        arguments = sorted(arguments[:2], key=lambda argument: argument.startswith("Arg2"))
        head, tail = (indices[argument.rpartition(":")[2]] for argument in arguments)
        document.relations.append(Relation(head, tail, label))
    elif annotation_id[0] == "E":
        # brat numbers a repeated role of an event: Theme, Theme2.
        document.relations += [
            Relation(indices[annotation_id], indices[target], role.rstrip("0123456789") or role)
            for role, _, target in (argument.rpartition(":") for argument in arguments)
        ]
    elif annotation_id == "*":
        mentions = [document.entities[indices[argument]] for argument in arguments]
        _merge_clusters(mentions, document.entities, indices[arguments[0]])
    elif annotation_id[0] in "AM":
        document.entities[indices[arguments[0]]].classes.append("=".join([label, *arguments[1:]]))
    else:
        note = body.split(None, 2)[2].strip()
        document.entities[indices[arguments[0]]].meta.setdefault("notes", []).append(note)


def _merge_clusters(members: list[Entity], entities: list[Entity], new_cluster: int) -> None:
    """Put ``members`` and their existing clusters into one cluster, which is ``new_cluster`` if no member has one."""
    clusters = [member.cluster for member in members if member.cluster is not None]
    if len(set(clusters)) > 1:
        members = members + [entity for entity in entities if entity.cluster in clusters]
    for member in members:
        member.cluster = clusters[0] if clusters else new_cluster


def save(documents: Iterable[Document], directory: Path, on_problem: ProblemHandler) -> None:
    directory.mkdir()
    used_stems: set[str] = set()
    for index, document in enumerate(documents):
        stem = str(index if document.id is None else document.id).removesuffix(".txt")
        stem = re.sub(r"^\.|[^\w. -]", "_", stem)[:60] or "_"
        while stem.casefold() in used_stems:
            stem += f"-{index}"
        used_stems.add(stem.casefold())
        (directory / f"{stem}.txt").write_text(document.text, "utf-8", newline="")
        annotation_text = "".join(_serialize_annotations(document, on_problem))
        (directory / f"{stem}.ann").write_text(annotation_text, "utf-8", newline="")


def _serialize_annotations(document: Document, on_problem: ProblemHandler) -> Iterator[str]:
    def escape_label(label: str) -> str:
        if len(label.split()) > 1:
            on_problem(Problem("label changed", document.location, f"{label!r}: brat's labels have no spaces"))
        return "_".join(label.split())

    attributes = []
    for number, entity in enumerate(document.entities, 1):
        fragments = entity.meta.get("fragments") or [(entity.start, entity.end)]
        fragments = [line.span() for start, end in fragments for line in _LINE.finditer(document.text, start, end)]
        offsets = ";".join(f"{start} {end}" for start, end in fragments)
        text = " ".join(document.text[start:end] for start, end in fragments)
        yield f"T{number}\t{escape_label(entity.label)} {offsets}\t{text}\n"
        attributes += [(number, *escape_label(name).partition("=")) for name in entity.classes]
    for number, relation in enumerate(document.relations, 1):
        yield f"R{number}\t{escape_label(relation.label)} Arg1:T{relation.head + 1} Arg2:T{relation.tail + 1}\n"
    for number, (target, name, _, value) in enumerate(attributes, 1):
        yield f"A{number}\t{name} T{target} {value}".rstrip() + "\n"
    for members in group_by_cluster(document).values():
        if len(members) > 1:
            yield f"*\tCoreference {' '.join(f'T{index + 1}' for index in members)}\n"
