"""Writing documents in any format, with a warning for the annotations that the format cannot store."""

import gzip
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hf_kg.common.files import atomic_write, is_standard_output
from hf_kg.common.progress import logger
from hf_kg.common.terminal import write_to_standard_output
from hf_kg.common.types import StrPath
from hf_kg.document import INTERNAL_META_KEYS, Document
from hf_kg.errors import InputError
from hf_kg.formats.io.records import Record, serialize_json_array, serialize_json_lines
from hf_kg.formats.problems import Problem, ProblemHandler, collect_warnings
from hf_kg.formats.registry import FORMATS, WRITABLE_FORMATS, Format, get_format
from hf_kg.formats.validation.spans import drop_unjudged, repair_spans

FEATURE_COUNTERS: dict[str, Callable[[Document], int]] = {
    "entities": lambda document: len(document.entities),
    "relations": lambda document: len(document.relations),
    "classes": lambda document: len(document.classes),
    "entity-classes": lambda document: sum(len(entity.classes) for entity in document.entities),
    "clusters": lambda document: len({entity.cluster for entity in document.entities} - {None}),
    "cluster-relations": lambda document: sum(relation.between == "clusters" for relation in document.relations),
    "mention-relations": lambda document: sum(relation.between == "mentions" for relation in document.relations),
    "partial-annotations": lambda document: document.partial is not None,
    "scores": lambda document: bool(document.class_scores) or any(item.score is not None for item in document.entities),
    "meta": lambda document: bool(document.meta.keys() - INTERNAL_META_KEYS),
}
# A format with relations converts the features in this table instead of dropping them.
_CONVERSION_MESSAGES = {
    "cluster-relations": "relations between clusters are written between their first mentions",
    "mention-relations": "relations between mentions are written between names or clusters",
}
# These features are not annotations, so dropping them is logged without a warning.
_METADATA_FEATURES = ("scores", "meta")
# In any other format with entities, an unjudged document would become a false negative training example.
_FORMATS_KEEPING_UNJUDGED = ("documents", "doccano", "label-studio", "brat", "pairs", "sentences")


def write(
    documents: Iterable[Document], path: StrPath | None, format: str = "documents", *, inputs: Collection[StrPath] = ()
) -> None:
    """Write documents atomically. Annotations that ``format`` cannot store are dropped with an ``InputWarning``.

    Args:
        documents: The documents. Only the ``documents`` format keeps invalid spans.
        path: The output, which is gzipped if it ends in ``.gz``. None or ``-`` streams to standard output.
        format: The name of a writable format.
        inputs: Paths that the output must not replace.

    Raises:
        InputError: If ``format`` is not writable, or ``path`` cannot be written or would replace an input.
    """
    output_format = get_writable_format(format)
    with collect_warnings() as on_problem:
        if output_format.name != "documents":
            documents = _prepare_documents(documents, output_format, on_problem)
        if "entities" in output_format.features and output_format.name not in _FORMATS_KEEPING_UNJUDGED:
            documents = drop_unjudged(documents, on_problem)
        if output_format.save:
            with _create_output(path, output_format, inputs) as temporary_path:
                output_format.save(documents, temporary_path, on_problem)
        else:
            _write_text(_serialize_documents(documents, output_format, on_problem), path, output_format, inputs)


def write_json_lines(records: Iterable[Record], path: StrPath | None, *, inputs: Collection[StrPath] = ()) -> None:
    """Write arbitrary records as JSON lines. ``path`` and ``inputs`` are as in ``write``."""
    _write_text(serialize_json_lines(records), path, FORMATS["documents"], inputs)


def get_writable_format(name: str) -> Format:
    """Return the format called ``name``. Raise ``InputError`` if it is read-only."""
    if (format := get_format(name)).name not in WRITABLE_FORMATS:
        raise InputError(f"{name} can be read but not written", f"Choose from {', '.join(WRITABLE_FORMATS)}.")
    return format


def _serialize_documents(documents: Iterable[Document], format: Format, on_problem: ProblemHandler) -> Iterator[str]:
    if format.build_record:
        serialize = serialize_json_array if format.suffix == ".json" else serialize_json_lines
        yield from serialize(format.build_record(document, on_problem) for document in documents)
    elif format.write:
        yield from format.write(documents, on_problem)


def _write_text(chunks: Iterable[str], path: StrPath | None, format: Format, inputs: Collection[StrPath]) -> None:
    """Write ``chunks`` to a file atomically, or to standard output as they are generated."""
    if path is None or is_standard_output(path):
        write_to_standard_output(chunks)
        return
    with _create_output(path, format, inputs) as text_path, text_path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)


@contextmanager
def _create_output(path: StrPath | None, format: Format, inputs: Collection[StrPath]) -> Iterator[Path]:
    """Yield a temporary path. The file or directory created there is printed, gzipped or moved to ``path``."""
    if path is None or is_standard_output(path):
        if not format.suffix:
            raise InputError(f"{format.name} is written as a directory", "Pass an output directory with -o.")
        with tempfile.TemporaryDirectory() as temporary_directory:
            yield (table_path := Path(temporary_directory, f"table{format.suffix}"))
            write_to_standard_output([table_path.read_bytes().decode("utf-8-sig")])
        return
    if Path(path).exists() and Path(path).is_dir() == bool(format.suffix):
        path_type = "file" if format.suffix else "directory"
        raise InputError(f"is not a {path_type}, which {format.name} needs", f"Pass a {path_type}.", location=path)
    with atomic_write(path, inputs=inputs) as temporary_path:
        if temporary_path.suffix == ".gz" and format.suffix:
            yield (uncompressed_path := temporary_path.with_suffix(""))
            with uncompressed_path.open("rb") as file, gzip.open(temporary_path, "wb") as compressed_file:
                shutil.copyfileobj(file, compressed_file)
        else:
            yield temporary_path


def _prepare_documents(documents: Iterable[Document], format: Format, on_problem: ProblemHandler) -> Iterator[Document]:
    """Yield the documents with repaired spans, and report the features that ``format`` cannot store."""
    dropped_features = [feature for feature in FEATURE_COUNTERS if feature not in format.features.split()]
    if "relations" in dropped_features:
        dropped_features = [feature for feature in dropped_features if feature not in _CONVERSION_MESSAGES]
    dropped_metadata = set()
    for document in documents:
        document = repair_spans(document, on_problem)
        for feature in dropped_features:
            if (count := FEATURE_COUNTERS[feature](document)) and feature in _METADATA_FEATURES:
                dropped_metadata.add(feature)
            elif count:
                kind = _CONVERSION_MESSAGES.get(feature, f"{format.name} cannot hold {feature.replace('-', ' ')}")
                on_problem(Problem(kind, document.location, f"{count} in this document"))
        yield document
    if dropped_metadata:
        logger.info("%s does not store %s", format.name, " or ".join(sorted(dropped_metadata)))
