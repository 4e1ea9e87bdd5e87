"""Statistics and problems of a file, directory or dataset, as ``hf-kg inspect`` reports them."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning, Location
from hf_kg.formats.datasets import open_splits
from hf_kg.formats.documents.marked import get_pair_label
from hf_kg.formats.io.source import UnknownFormatError
from hf_kg.formats.problems import Problem, ProblemHandler
from hf_kg.formats.reading import Reader
from hf_kg.formats.registry import FORMATS, detect_format_name
from hf_kg.formats.splits import NO_SPLIT, SPLITS
from hf_kg.formats.triples import FORMATS as TRIPLE_FORMATS
from hf_kg.formats.triples import Columns, Triple, contains_triples, detect_triple_format, read_triple_splits
from hf_kg.formats.validation.spans import is_labelled, is_unjudged, repair_spans
from hf_kg.schema import Schema

UNREADABLE = "unreadable"
# A label is rare if its count is below MIN_LABEL_COUNT and at most 10% of the most frequent label's count.
MIN_LABEL_COUNT = 5
_LABEL_TYPES = ("entities", "relations", "classes")


def should_read_triples(path: StrPath, format: str | None, encoding: str | None, columns: Columns) -> bool:
    """Return whether to read ``path`` as triples. Tagged tokens and entity pairs in three columns have priority."""
    if format and (format in FORMATS) != (format in TRIPLE_FORMATS):
        return format in TRIPLE_FORMATS
    if columns:
        return True
    if Path(path).is_fifo() or Path(path).suffix == ".md":
        return False
    files = filter(Path.is_file, Path(path).rglob("[!.]*")) if Path(path).is_dir() else [Path(path)]
    format_names = (detect_format_name(file, encoding) for file in files)
    return contains_triples(path, encoding) and all(name in (None, "text", "classes") for name in format_names)


def inspect(
    path: StrPath,
    *,
    format: str | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    columns: str | None = None,
    text_column: str | None = None,
    schema: Any = None,
) -> dict[str, Any]:
    """Count the annotations or triples of an input, and list its problems.

    Args:
        path: A file, a directory, an archive, or the name of a dataset on the Hub.
        format: The input format. By default it is detected.
        encoding: As in ``read``.
        unit: As in ``read``.
        columns: As in ``read_triples``.
        text_column: As in ``read``.
        schema: Any value that ``Schema.parse`` accepts. Its labels that have no example are reported.

    Returns:
        The JSON report: ``format``, the total counts, the counts by ``labels`` and ``splits``, and ``problems``.
        Counts include invalid spans. Each problem has ``kind``, ``place``, ``message``, ``file`` and ``line``. A
        record that cannot be read is a problem of the kind ``unreadable``.

    Raises:
        InputError: If ``path`` is empty or has no readable file.
    """
    problems: list[Problem] = []
    location = Location(str(path))

    def on_error(error: InputError) -> None:
        kind = "file passed over" if isinstance(error, UnknownFormatError) and Path(path).is_dir() else UNREADABLE
        problems.append(Problem(kind, error.location, error.description))

    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught_warnings:
        if not text_column and should_read_triples(path, format, encoding, columns):
            graph = read_triple_splits(path, format=format, columns=columns, encoding=encoding, on_error=on_error)
            format_name = format or detect_triple_format(path, encoding) or "triples"
            counts = _inspect_triples(graph, location, problems.append)
        else:
            reader = Reader(problems.append, format, encoding, unit, on_error, text_column)
            statistics = _CorpusStatistics(problems.append)
            for split, documents in open_splits(path, reader).items():
                statistics.add_split(split, documents)
            statistics.check_totals(location, reader.format_counts, Schema.parse(schema) if schema else Schema())
            format_name = ", ".join(name for name, _ in reader.format_counts.most_common())
            counts = statistics.to_dict()
    if not format_name:
        _, location, message = problems[0] if problems else (UNREADABLE, location, "is empty")
        raise InputError(message, location=location)
    messages = [str(warning.message) for warning in caught_warnings or () if warning.category is InputWarning]
    problems += [Problem("doubt", location, message) for message in dict.fromkeys(messages)]
    return {"format": format_name, **counts, "problems": list(map(_serialize_problem, problems))}


def _serialize_problem(problem: Problem) -> dict[str, Any]:
    kind, location, message = problem
    return {"kind": kind, "place": str(location), "message": message, "file": location.path, "line": location.line}


class _CorpusStatistics:
    """Accumulates counts over a stream of documents. Only their ids, locations and text hashes are kept."""

    def __init__(self, on_problem: ProblemHandler) -> None:
        self._report = on_problem
        self._split_counts: dict[str, Counter[str]] = {}
        self._label_counts: dict[str, Counter[str]] = {label_type: Counter() for label_type in _LABEL_TYPES}
        self._first_label_locations: dict[tuple[str, str], Location] = {}
        self._text_origins: dict[int, tuple[str, Location]] = {}
        self._document_ids: set[tuple[str, object]] = set()
        self._unlabelled_locations: list[Location] = []
        self._last_line_count = 0

    def add_split(self, split: str, documents: Iterable[Document]) -> None:
        """Count ``documents``, and report the problems of each."""
        counts = self._split_counts[split] = Counter(dict.fromkeys(("documents", *_LABEL_TYPES), 0))
        for document in documents:
            location = document.location
            counts["documents"] += 1
            for label_type, label in _iter_labels(document):
                counts[label_type] += 1
                self._label_counts[label_type][label] += 1
                self._first_label_locations.setdefault((label_type, label), location)
            repaired = repair_spans(document, self._report)
            for kind, message in chain(self._find_duplicates(split, document), _find_anomalies(repaired)):
                self._report(Problem(kind, location, message))
            if is_unjudged(document):
                self._report(Problem("unjudged document", location, "no annotation was submitted"))
            elif not is_labelled(document):
                self._unlabelled_locations.append(location)
            self._last_line_count = document.text.strip().count("\n") + 1

    def _find_duplicates(self, split: str, document: Document) -> Iterator[tuple[str, str]]:
        first_split, location = self._text_origins.setdefault(hash(document.text), (split, document.location))
        if first_split != split:
            yield f"text shared between {first_split} and {split}", f"{document.text!r:.40} is also at {location}"
        if (document.source, document.id) in self._document_ids:
            yield "repeated id", f"an earlier document of this file has the id {document.id} too"
        self._document_ids.add((document.source, document.id))

    def check_totals(self, location: Location, format_counts: Counter[str], schema: Schema) -> None:
        """Report the problems that depend on the final counts. ``location`` refers to the whole input."""
        document_count, unlabelled_count = self.to_dict()["documents"], len(self._unlabelled_locations)
        # In tagged columns, a sentence of O tags is annotated as having no entity.
        if unlabelled_count < document_count and not format_counts.keys() & {"conll", "dataset"}:
            message = f"one of {unlabelled_count} unannotated, out of {document_count}"
            for record_location in self._unlabelled_locations:
                self._report(Problem("unlabelled record", record_location, message))
        if format_counts == {"text": 1} and self._last_line_count >= 100:
            message = f"{self._last_line_count} lines are read as one document; for one per line, pass --format lines"
            self._report(Problem("doubt", location, message))
        for label_type, counts in self._label_counts.items():
            max_count = max(counts.values(), default=0)
            spellings: dict[str, str] = {}
            for label, count in counts.most_common():
                origin = self._first_label_locations[label_type, label]
                if count < MIN_LABEL_COUNT and 10 * count <= max_count:
                    self._report(Problem("rare label", origin, f"{label} has only {count} among the {label_type}"))
                if (spelling := spellings.setdefault(label.casefold(), label)) != label:
                    self._report(Problem("label in two spellings", origin, f"{label} differs from {spelling}"))
        for label_type, label in dict.fromkeys(_iter_schema_labels(schema)):
            if not self._label_counts[label_type][label]:
                self._report(Problem("label without examples", location, f"the schema's {label} has 0 examples"))

    def to_dict(self) -> dict[str, Any]:
        """Return the totals, and the counts by label and by split."""
        splits = {split: dict(counts) for split, counts in self._split_counts.items()}
        totals = {key: sum(counts[key] for counts in splits.values()) for key in ("documents", *_LABEL_TYPES)}
        labels = {label_type: dict(counts.most_common()) for label_type, counts in self._label_counts.items()}
        return totals | {"labels": labels, "splits": {} if NO_SPLIT in splits else splits}


def _iter_labels(document: Document) -> Iterator[tuple[str, str]]:
    """Yield ``(label_type, label)`` for each annotation. ``label_type`` is a member of ``_LABEL_TYPES``."""
    yield from (("entities", entity.label) for entity in document.entities)
    yield from (("classes", name) for name in document.classes)
    yield from (("classes", name) for entity in document.entities for name in entity.classes)
    if document.meta.get("directed"):
        yield "relations", get_pair_label(document)
    else:
        yield from (("relations", relation.label) for relation in document.relations)


def _find_anomalies(document: Document) -> Iterator[tuple[str, str]]:
    """Yield ``(kind, message)`` for probable annotation mistakes that do not prevent training."""
    if not document.text.strip():
        yield "empty text", "the document has no text"
    seen_spans = set()
    for entity in document.entities:
        span = f"{entity.label} [{entity.start},{entity.end})"
        if entity.text != entity.text.strip():
            yield "span with white space at an end", f"{span} is {entity.text!r:.40}"
        if span in seen_spans and not document.meta.get("pair"):
            yield "repeated span", f"{span} is annotated more than once"
        seen_spans.add(span)


def _iter_schema_labels(schema: Schema) -> Iterator[tuple[str, str]]:
    for node in schema.children:
        yield from (("classes", option) for option in node.options)
        if not node.options:
            yield "relations" if schema.name else "entities", node.name
        yield from _iter_schema_labels(node)


def _inspect_triples(splits: dict[str, list[Triple]], location: Location, on_problem: ProblemHandler) -> dict[str, Any]:
    """Return the counts of a graph, and report duplicate triples and entities that are missing from train."""
    positives = {split: splits[split] for split in SPLITS if split in splits}
    distinct = {split: set(rows) for split, rows in positives.items()}
    entities = {split: {name for head, _, tail in rows for name in (head, tail)} for split, rows in positives.items()}
    for split, triples in positives.items():
        for triple, count in Counter(triples).items() if len(distinct[split]) < len(triples) else ():
            if count > 1:
                on_problem(Problem("repeated triple", location, f"{tuple(triple)} occurs {count} times in {split}"))
        train_entities = entities.get("train", entities[split])
        for triple in triples if not entities[split] <= train_entities else ():
            if triple.head not in train_entities or triple.tail not in train_entities:
                on_problem(Problem(f"{split} triple with an entity unseen in train", location, str(tuple(triple))))
    for split, other_split in combinations(positives, 2):
        for triple in sorted(distinct[split] & distinct[other_split]):
            on_problem(Problem(f"triple shared between {split} and {other_split}", location, str(tuple(triple))))
    relation_counts = Counter(triple.relation for rows in positives.values() for triple in rows)
    return {
        "triples": relation_counts.total(),
        "entities": len(set().union(*entities.values())),
        "relations": len(relation_counts),
        "labels": {"relations": dict(relation_counts.most_common())},
        "splits": {split: {"triples": len(rows)} for split, rows in splits.items() if splits.keys() != {"train"}},
    }
