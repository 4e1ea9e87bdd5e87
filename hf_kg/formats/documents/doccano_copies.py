"""Deduplication of doccano's default export, which has one file per project member and every example in each file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents import doccano
from hf_kg.formats.io.fields import TEXT_KEYS, get_id, get_text
from hf_kg.formats.io.records import read_records
from hf_kg.formats.io.source import Source
from hf_kg.formats.problems import Problem, ProblemHandler


class AnnotatorCopies:
    """Selects among the copies of an example: records with equal id and text in the files of one directory."""

    def __init__(self, paths: Iterable[Path], encoding: str | None) -> None:
        jsonl_paths = [path for path in paths if path.suffix == ".jsonl" and path.is_file()]
        files_per_directory = Counter(path.parent for path in jsonl_paths)
        file_counts: Counter[int] = Counter()
        # The (example key, classes) of copies that have no spans and whose annotations another copy includes.
        self._redundant_keys: set[tuple[int, frozenset[str]]] = set()
        for path in (path for path in jsonl_paths if files_per_directory[path.parent] > 1):
            examples = list(_iter_examples(path, encoding))
            file_counts.update({key for key, _ in examples})
            for key, labels in (example for example in examples if example[1]):
                self._redundant_keys.add((key, frozenset()))
                classes = [label for label in labels if isinstance(label, str)]
                # A relation project keeps imported classes as metadata, which every member's file repeats.
                if len(classes) < len(labels):
                    self._redundant_keys.add((key, frozenset(classes)))
        self._versions: dict[int, set[int]] = {key: set() for key, count in file_counts.items() if count > 1}
        self.redundant_count = 0

    def select_documents(
        self, documents: Iterable[Document], path: Path, on_problem: ProblemHandler
    ) -> Iterator[Document]:
        """Yield each distinct annotation of an example once, and an unannotated copy only if no copy is annotated."""
        for document in documents:
            if self._versions and (key := _compute_key(path, document.id, document.text)) in self._versions:
                versions, version = self._versions[key], _hash_annotations(document)
                is_subsumed = not document.entities and (key, frozenset(document.classes)) in self._redundant_keys
                if version in versions or is_subsumed:
                    self.redundant_count += 1
                    continue
                if versions:
                    message = f"another file annotates the example with id={document.id} differently; both are read"
                    on_problem(Problem("several annotators", document.location, message))
                versions.add(version)
            yield document


def _iter_examples(path: Path, encoding: str | None) -> Iterator[tuple[int, list[Any]]]:
    """Yield each example's key, and its spans and classes. Stop at an ``InputError``, which ``Reader`` reports."""
    with suppress(InputError):
        for _, record in read_records(Source(path, encoding)):
            if isinstance(record, dict):
                if "id" not in record or "format_version" in record or not doccano.matches_record(record):
                    return
                key = _compute_key(path, get_id(record), get_text(record, *TEXT_KEYS))
                yield key, [item for field in doccano.LABEL_KEYS for item in doccano.ensure_list(record.get(field))]


def _compute_key(path: Path, example_id: int | str | None, text: str) -> int:
    return hash((path.parent, example_id, text))


def _hash_annotations(document: Document) -> int:
    spans = [(entity.start, entity.end, entity.label, *entity.classes) for entity in document.entities]
    triples = frozenset((spans[relation.head], relation.label, spans[relation.tail]) for relation in document.relations)
    return hash((frozenset(spans), triples, frozenset(document.classes)))
