"""Resumable extraction to a file or to standard output."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from hf_kg.common.files import check_output
from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.formats import write
from hf_kg.formats.inputs import list_input_paths
from hf_kg.formats.writing import write_json_lines
from hf_kg.inference.active_learning import select_uncertain_documents
from hf_kg.inference.extraction import annotate_inputs
from hf_kg.inference.journal import get_journal_path
from hf_kg.inference.routing import DocumentAnnotator
from hf_kg.schema import Schema


def extract_to_file(
    annotator: DocumentAnnotator,
    paths: Sequence[StrPath],
    output: Path | None,
    *,
    to: Literal["documents", "uie", "doccano"] = "documents",
    uncertain: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    text_column: str | None = None,
) -> None:
    """Annotate documents, and write one JSON line for each. An interrupted run resumes.

    Args:
        annotator: The models and their settings.
        paths: A list of files or directories.
        output: The output file. ``None`` writes to standard output, and cannot be resumed.
        to: The output format. ``uie`` is the nested result format of UIE.
        uncertain: Write only this many documents, selected by uncertainty sampling with a diversity penalty.
        format: The input format. By default it is detected.
        encoding: The input's text encoding. By default it is detected.
        text_column: The column or field that has the text. By default it is detected.

    Raises:
        InputError: ``output`` would replace an input, an input cannot be read, or a model cannot be loaded.
    """
    inputs = list_input_paths([*paths, *annotator.input_paths])
    if output:
        check_output(output, inputs=inputs)
    journal = get_journal_path(output) if output else None
    documents: Iterable[Document] = annotate_inputs(
        annotator, paths, journal, format=format, encoding=encoding, text_column=text_column
    )
    if uncertain:
        documents = select_uncertain_documents(documents, uncertain)
    if to == "uie":
        records = ((annotator.schema or Schema.from_documents([document])).to_uie(document) for document in documents)
        write_json_lines(records, output, inputs=inputs)
    else:
        write(documents, output, to, inputs=inputs)
    if journal:
        journal.unlink(missing_ok=True)
