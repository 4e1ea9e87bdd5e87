"""The interface between the workflows that process documents and the models that annotate them."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Protocol

from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning


class AnnotationError(InputError):
    """One document could not be annotated. An ``Annotator`` yields it in place of that document, and continues."""


class Annotator(Protocol):
    """Adds annotations to documents. Graph building and ``annotate_with_journal`` accept any implementation."""

    def annotate(self, documents: Iterable[Document]) -> Iterator[Document | AnnotationError]:
        """Annotate documents lazily.

        Args:
            documents: The input, which an implementation may read ahead.

        Yields:
            Exactly one result for each input, in the same order: a document with the same text, or an error.
        """

    def compute_fingerprint(self, document: Document) -> str:
        """Identify the weights and settings that would annotate a document.

        Args:
            document: An input document, whose language may determine the model.

        Returns:
            A cache key. Stored annotations of the same text are reused while the key is unchanged.
        """


def skip_failures(results: Iterable[Document | AnnotationError]) -> Iterator[Document]:
    """Omit the documents that could not be annotated, with an ``InputWarning`` for each and one with their count.

    Args:
        results: The results of ``Annotator.annotate``.

    Yields:
        The annotated documents.

    Raises:
        InputError: Every document failed.
    """
    success_count = failure_count = 0
    for result in results:
        if isinstance(result, AnnotationError):
            failure_count += 1
            warnings.warn(f"skipped {result}", InputWarning, stacklevel=2)
        else:
            success_count += 1
            yield result
    message = f"{failure_count:,} of {success_count + failure_count:,} documents could not be annotated"
    hint = "Run the same command again to retry only those"
    if failure_count and not success_count:
        raise InputError(message, hint)
    if failure_count:
        warnings.warn(f"{message}, and are missing from the output. {hint}", InputWarning, stacklevel=2)
