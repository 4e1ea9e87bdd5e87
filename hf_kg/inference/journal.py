"""An append-only journal of annotations, from which an interrupted extraction resumes.

Each line is an annotated document in JSON. Its ``text`` is null, and ``key`` is a digest of the input and the model.
"""

import hashlib
import json
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, tee
from pathlib import Path

from hf_kg.common.files import is_stream
from hf_kg.common.progress import logger, track_progress
from hf_kg.document import Document
from hf_kg.formats.io.records import Record, serialize_json_lines
from hf_kg.inference.annotator import AnnotationError, Annotator


def get_journal_path(output: Path) -> Path | None:
    """Return the journal's path for the file ``output``, or None if ``output`` is a stream or a directory."""
    return None if is_stream(output) or output.is_dir() else output.resolve().with_name(f".{output.name}.journal")


def annotate_with_journal(
    annotator: Annotator, documents: Iterable[Document], journal: Path
) -> Iterator[Document | AnnotationError]:
    """Yield ``annotator.annotate(documents)``, replayed from ``journal`` up to the first key that does not match."""
    pending, replayed_count, valid_byte_count = iter(documents), 0, 0
    with closing(_read_records(journal)) as records:
        for document in pending:
            record, end_offset = next(records, ({}, 0))
            if record.get("key") != _compute_key(annotator, document):
                pending = chain([document], pending)
                break
            replayed = Document.from_dict(record | {"text": document.text})
            yield replace(replayed, id=document.id, source=document.source, line=document.line)
            replayed_count, valid_byte_count = replayed_count + 1, end_offset
    if replayed_count:
        logger.info("Resuming after %s documents", f"{replayed_count:,}")
    journal.parent.mkdir(parents=True, exist_ok=True)
    annotator_inputs, key_inputs = tee(pending)
    with track_progress("Documents", None, replayed_count) as advance:
        for result, document in zip(annotator.annotate(annotator_inputs), key_inputs, strict=True):
            if isinstance(result, AnnotationError):
                advance(1)
                yield result
                continue
            record = result.to_dict() | {"text": None, "key": _compute_key(annotator, document)}
            # The annotations quote the documents, so the journal is private regardless of the output's mode.
            with open(journal, "ab", opener=partial(os.open, mode=0o600)) as file:
                # Stale lines are truncated only now, so that a run which fails before its first result loses nothing.
                file.truncate(valid_byte_count)
                valid_byte_count += file.write(_encode_record(record))
            advance(1)
            yield result


def _read_records(journal: Path) -> Generator[tuple[Record, int]]:
    """Yield each record with its end offset in bytes. Stop at a line that a crash has truncated or corrupted."""
    with suppress(FileNotFoundError, ValueError), journal.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):
                yield json.loads(line), file.tell()


def _compute_key(annotator: Annotator, document: Document) -> str:
    record = document.to_dict() | {"model": annotator.compute_fingerprint(document)}
    return hashlib.sha256(_encode_record(record)).hexdigest()


def _encode_record(record: Record) -> bytes:
    return next(serialize_json_lines([record])).encode(errors="surrogatepass")
