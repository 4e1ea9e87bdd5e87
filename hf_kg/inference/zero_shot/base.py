"""The base class of the zero-shot pipelines."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, tee
from typing import Any

from hf_kg.document import Document, batch_documents
from hf_kg.errors import InputError
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.zero_shot.labels import FlatSchema
from hf_kg.nn.tokenization.normalized_document import NormalizedDocument
from hf_kg.schema import Schema, SchemaLike


class ZeroShotPipeline(ABC):
    """A pipeline that takes its labels from a schema. A subclass annotates normalized texts.

    Args:
        schema: The default schema.
    """

    def __init__(self, schema: SchemaLike | None) -> None:
        self.schema = None if schema is None else Schema.parse(schema)

    def __call__(self, inputs: Any, schema: SchemaLike | None = None) -> Any:
        """Annotate one input or several.

        Args:
            inputs: A string, a ``Document``, or an iterable of them.
            schema: The labels to extract. By default the pipeline's.

        Returns:
            A ``Document`` for a single input, and otherwise a list of them.

        Raises:
            InputError: As in ``annotate``, or an ``AnnotationError`` for the first input that failed.
        """
        is_single = isinstance(inputs, str | Document)
        results = list(self.annotate([inputs] if is_single else inputs, schema))
        for result in results:
            if isinstance(result, AnnotationError):
                raise result
        return results[0] if is_single else results

    def annotate(
        self, inputs: Iterable[str | Document], schema: SchemaLike | None = None
    ) -> Iterator[Document | AnnotationError]:
        """Annotate ``inputs`` lazily.

        Args:
            inputs: The strings or documents to annotate.
            schema: The labels to extract. By default the pipeline's.

        Yields:
            For each input, in order, an annotated document or the error that prevented it.

        Raises:
            InputError: There is no valid schema, or the model is unavailable.
        """
        documents = chain.from_iterable(batch_documents(inputs))
        inputs_ahead, pending = tee((document, NormalizedDocument(Document(document.text))) for document in documents)
        texts = (normalized.document.text for _, normalized in inputs_ahead)
        with closing(self._annotate_texts(texts, self._resolve_schema(schema))) as results:
            for result, (document, normalized) in zip(results, pending, strict=True):
                if isinstance(result, AnnotationError):
                    yield AnnotationError(result.message, result.hint, location=document.location)
                else:
                    restored = normalized.restore(result)
                    yield document.with_annotations(restored.entities, restored.relations, restored.class_scores)

    @abstractmethod
    def list_fingerprint_settings(self, schema: SchemaLike | None) -> list[object]:
        """Return the JSON-serializable values that determine the annotations for ``schema``."""

    @abstractmethod
    def _annotate_texts(self, texts: Iterable[str], schema: FlatSchema) -> Generator[Document | AnnotationError]:
        """Yield one result for each of ``texts``, in order."""

    def _resolve_schema(self, schema: SchemaLike | None) -> FlatSchema:
        if (root := self.schema if schema is None else Schema.parse(schema)) is None:
            hint = """Pass --schema, such as '{"person": ["employer"]}' or a YAML file"""
            raise InputError("A zero-shot model has no labels of its own", hint)
        return FlatSchema(root)
