"""``extract``: read documents and annotate them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.formats import stream
from hf_kg.formats.io.memory import Data
from hf_kg.hub.locations import list_model_names
from hf_kg.inference.annotator import skip_failures
from hf_kg.inference.journal import annotate_with_journal
from hf_kg.inference.routing import DocumentAnnotator
from hf_kg.schema import SchemaLike


def extract(
    paths: Data,
    model: StrPath | Sequence[StrPath] = (),
    *,
    schema: SchemaLike | None = None,
    exact: bool = False,
    precision: float | None = None,
    examples: StrPath | None = None,
    device: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    text_column: str | None = None,
    journal: StrPath | None = None,
) -> Iterator[Document]:
    """Read documents and annotate them.

    Args:
        paths: Files or directories; a ``datasets`` dataset or dictionary of splits; a data frame; or an iterable of
            ``Document`` objects or records. A string is a path.
        model: A model directory, a Hub name, ``en`` or ``zh``, or a list of a tagger and a relation classifier. By
            default each document is routed to the bundled model for its language.
        schema: The labels to report, in UIE's notation. By default all.
        exact: Compute in fp32, not in bf16 or int8.
        precision: Use the thresholds at which an extractor reached this precision on its validation data.
        examples: A file of annotated documents, which an ``llm:`` model gets as examples.
        device: The model's device, such as ``"cpu"`` or ``"cuda:1"``. By default a GPU, if there is one.
        format: The input format. By default it is detected.
        encoding: The input's text encoding. By default it is detected.
        text_column: The column or field that has the text. By default it is detected. The others become ``meta``.
        journal: A file that records each result. A later call with the same file resumes at the first document that
            is new or has changed.

    Returns:
        A lazy iterator over the annotated documents, in input order. A document that a chat model fails to annotate is
        skipped with an ``InputWarning``.

    Raises:
        InputError: A model or the schema is invalid, or, during iteration, an input cannot be read.
    """
    annotator = DocumentAnnotator(
        list_model_names(model), schema=schema, exact=exact, precision=precision, examples=examples, device=device
    )
    return annotate_inputs(annotator, paths, journal, format=format, encoding=encoding, text_column=text_column)


def annotate_inputs(
    annotator: DocumentAnnotator,
    paths: Data,
    journal: StrPath | None,
    *,
    format: str | None,
    encoding: str | None,
    text_column: str | None,
) -> Iterator[Document]:
    """Read ``paths`` and annotate them lazily with ``annotator``. The other arguments are those of ``extract``."""
    documents = stream(paths, format=format, encoding=encoding, text_column=text_column, keep_all_columns=True)
    results = annotate_with_journal(annotator, documents, Path(journal)) if journal else annotator.annotate(documents)
    return skip_failures(results)
