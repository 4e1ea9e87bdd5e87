"""The registry of document formats, and format detection. Add a new format's module to ``_FORMATS_BY_PRIORITY``."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.documents import (
    aste,
    brat,
    classification,
    conll,
    doccano,
    docred,
    docx,
    duee,
    duie,
    gliner,
    html,
    label_studio,
    label_studio_min,
    marked,
    native,
    pairs,
    pdf,
    prodigy,
    raw,
    scierc,
    semeval,
    spacy,
    spert,
    uie,
)
from hf_kg.formats.io.fields import Record
from hf_kg.formats.io.headers import is_table
from hf_kg.formats.io.hub_datasets import is_parquet, iter_parquet_records
from hf_kg.formats.io.records import RecordParser, is_json, parse_records, read_records
from hf_kg.formats.io.source import RecordContext, Source, UnknownFormatError
from hf_kg.formats.problems import ProblemHandler
from hf_kg.formats.triples import contains_triples
from hf_kg.formats.validation.unread import TrackedRecord, check_text_file, check_unread_fields, identify_format
from hf_kg.text.tagging import SCHEMES


@dataclass(frozen=True)
class Format:
    """A document format. The callable attributes are the functions of the same name in the format's module, or None.

    Attributes:
        name: The value for ``--format`` and ``--to``.
        features: The keys of ``writing.FEATURE_COUNTERS`` that the format can store, separated by spaces.
        suffix: The suffix of a written file, or empty if the format is a directory.
        matches_record: Returns whether a JSON record is in this format.
        parse: Converts one JSON record to a document.
        matches_file: Returns whether a file that has no JSON records is in this format.
        read: Yields the documents of a file.
        build_record: Converts a document to one JSON record. A ``.json`` file is an array, and any other JSON lines.
        write: Yields the text of a file, in chunks, for formats without ``build_record``.
        save: Creates a file or directory, for formats that are not a stream of text.
    """

    name: str
    features: str = ""
    suffix: str = ".jsonl"
    matches_record: Callable[[Record], bool] | None = None
    parse: RecordParser | None = None
    matches_file: Callable[[Source], bool] | None = None
    read: Callable[[Source], Iterator[Document]] | None = None
    build_record: Callable[[Document, ProblemHandler], Record] | None = None
    write: Callable[[Iterable[Document], ProblemHandler], Iterator[str]] | None = None
    save: Callable[[Iterable[Document], Path, ProblemHandler], None] | None = None


def _build_format(name: str, module: ModuleType, features: str, suffix: str = ".jsonl") -> Format:
    functions = ("matches_record", "parse", "matches_file", "read", "build_record", "write", "save")
    return Format(name, features, suffix, **{function: getattr(module, function, None) for function in functions})


_RELATION_FEATURES = "entities relations mention-relations"
_TOOL_FEATURES = f"{_RELATION_FEATURES} classes entity-classes meta"
_build_tag_format = partial(Format, features="entities", suffix=".txt", parse=conll.parse, read=conll.read)

# Detection takes the first match, so specific formats precede general ones.
_FORMATS_BY_PRIORITY = (
    _build_format("pdf", pdf, ""),
    _build_format("docx", docx, ""),
    _build_format("html", html, ""),
    _build_format("brat", brat, f"{_RELATION_FEATURES} entity-classes clusters", ""),
    _build_format("docred", docred, "entities relations cluster-relations clusters", ".json"),
    _build_format("uie", uie, f"{_RELATION_FEATURES} classes entity-classes", ".txt"),
    _build_format("label-studio", label_studio, _TOOL_FEATURES, ".json"),
    _build_format("scierc", scierc, f"{_RELATION_FEATURES} clusters"),
    _build_format("duie", duie, "entities relations cluster-relations clusters"),
    _build_format("duee", duee, _RELATION_FEATURES),
    _build_format("semeval", semeval, f"{_RELATION_FEATURES} meta", ".txt"),
    _build_format("aste", aste, _RELATION_FEATURES, ".txt"),
    _build_format("marked", marked, _RELATION_FEATURES, ".tsv"),
    _build_format("conll", conll, "entities", ".txt"),
    *(_build_tag_format(scheme.lower(), write=partial(conll.write, scheme=scheme)) for scheme in SCHEMES),
    _build_format("spert", spert, _RELATION_FEATURES, ".json"),
    _build_format("gliner", gliner, _RELATION_FEATURES),
    _build_format("spacy", spacy, "entities classes"),
    _build_format("prodigy", prodigy, _TOOL_FEATURES),
    _build_format("label-studio-min", label_studio_min, _TOOL_FEATURES),
    _build_format("documents", native, f"{_TOOL_FEATURES} cluster-relations clusters scores partial-annotations"),
    _build_format("doccano", doccano, _TOOL_FEATURES),
    _build_format("pairs", pairs, _RELATION_FEATURES, ".csv"),
    Format("sentences", _RELATION_FEATURES, "", read=pairs.read, save=pairs.save_sentences),
    _build_format("classes", classification, "classes", ".csv"),
    Format("csv", "classes", ".csv", read=classification.read, save=classification.save),
    Format("tsv", "classes", ".tsv", read=classification.read, save=partial(classification.save, delimiter="\t")),
    _build_format("jsonl", raw, "meta"),
    Format("lines", suffix=".txt", read=raw.read_line_documents, write=raw.write_line_documents),
    Format("text", matches_file=raw.is_text, read=raw.read_document),
)
FORMATS = {format.name: format for format in _FORMATS_BY_PRIORITY}
WRITABLE_FORMATS = [name for name, format in FORMATS.items() if format.build_record or format.write or format.save]


def get_format(name: str) -> Format:
    """Return the format called ``name``, ignoring case and accepting underscores for hyphens."""
    if (format := FORMATS.get(name.lower().replace("_", "-"))) is None:
        raise InputError(f"{name!r} is not a format of documents", f"Choose from {', '.join(FORMATS)}.")
    return format


def detect_format(source: Source) -> Format:
    """Return the format of a file, based on its content. Raise ``UnknownFormatError`` if none matches."""
    if raw.is_markdown(source):
        return FORMATS["text"]
    if not any(module.matches_file(source) for module in (pdf, docx, html, brat)):
        if contains_records(source):
            return _detect_record_format(source)
        check_text_file(source)
    for format in FORMATS.values():
        if format.name == "text" and is_table(source) and contains_triples(source.path, source.encoding):
            hint = "Add it to a graph with build --annotated, or train a link predictor on it."
            raise UnknownFormatError("contains triples, not documents", hint, location=source.path)
        if format.matches_file and format.matches_file(source):
            return format
    hint = "Name its format with --format, such as text for one document or lines for one on each line."
    if is_table(source) and any(len(cells) >= 3 for _, cells in source.sample_rows):
        columns = ", ".join(source.sample_rows[0][1])
        hint = f"Pass --text-column with one of: {columns:.200}. For triples, pass --columns head,relation,tail,_."
    raise UnknownFormatError("contains no documents in a known format", hint, location=source.path)


def detect_format_name(path: Path, encoding: str | None) -> str | None:
    """Return the name of a file's format, or None if it contains no documents or cannot be read."""
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=InputWarning):
        return detect_format(Source(path, encoding)).name
    return None


def contains_records(source: Source) -> bool:
    return is_parquet(source) or is_json(source)


def iter_records(source: Source) -> Iterator[tuple[int | None, Any]]:
    return iter_parquet_records(source) if is_parquet(source) else spacy.convert_pairs(read_records(source))


def _detect_record_format(source: Source) -> Format:
    records = list(islice(iter_records(source), 50))
    formats = [format for _, record in records if isinstance(record, dict) and (format := _match_record(record))]
    if formats or not records or not isinstance(records[0][1], dict | list):
        return min(formats, key=list(FORMATS.values()).index, default=FORMATS["jsonl"])
    line, record = records[0]
    if isinstance(record, dict) and (format_name := identify_format(record)):
        message = f"contains annotations in an unsupported format ({format_name})"
        raise UnknownFormatError(message, "Convert it to a supported format.", location=source.get_location(line))
    hint = "Name the field that has the text with --text-column."
    message = f"the field 'text' or 'data' is missing from {record!r:.80}"
    raise UnknownFormatError(message, hint, location=source.get_location(line))


def _match_record(record: Record) -> Format | None:
    matches = (format for format in FORMATS.values() if format.matches_record and format.matches_record(record))
    return next(matches, None)


def parse_record(record: Record, context: RecordContext, declared_format: Format | None = None) -> Document:
    """Parse a record. The format is detected per record, since an export may start with unannotated records."""
    parse = (declared_format or _match_record(record) or FORMATS["jsonl"]).parse or raw.parse
    document = parse(tracked_record := TrackedRecord(record), context)
    is_raw_text = declared_format is None and parse is raw.parse
    check_unread_fields(tracked_record.unread_fields, record, context, "jsonl" if is_raw_text else None)
    return document


def read_source(source: Source, format: Format, is_declared: bool) -> Iterator[Document]:
    """Yield the documents of ``source``. ``is_declared`` is false if ``format`` was detected."""
    if format.read is None or (format.parse and contains_records(source)):
        parse = partial(parse_record, declared_format=format if is_declared else None)
        return parse_records(source, iter_records(source), parse)
    if not is_declared and format.name == "classes":
        return classification.read(source, is_detected=True)
    if not is_declared and format.name == "text":
        classification.report_possible_table(source)
    return format.read(source)
