"""The annotator of ``build --annotated``, which keeps the annotations that were read from the input files."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from hf_kg.common.spelling import find_nearest_names, format_hint
from hf_kg.document import TRIPLE_META_KEY, Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.documents.marked import is_no_relation
from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.keys import compute_key
from hf_kg.graph.storage.annotations import IMPORTED_PREFIX, TRIPLE_PREFIX, encode_annotations, list_scores
from hf_kg.schema import Labels, Schema, SchemaLike

MIN_TYPO_SIMILARITY = 60


class PassthroughAnnotator:
    """An ``Annotator`` that runs no model, and restricts existing annotations to the labels of ``schema``."""

    def __init__(self, schema: SchemaLike | None) -> None:
        self.schema = None if schema is None else Schema.parse(schema)

    def compute_fingerprint(self, document: Document) -> str:
        """Return a hash of the annotations and the schema. Raise ``InputError`` if a score is not finite."""
        for score in list_scores(document):
            if score is not None and not math.isfinite(score):
                raise InputError(f"A score is {score}", "Write a number between 0 and 1, or no score for an annotation")
        prefix = TRIPLE_PREFIX if document.meta.get(TRIPLE_META_KEY) is True else IMPORTED_PREFIX
        return f"{prefix}{compute_key(encode_annotations(document), self.schema):x}"

    def annotate(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            if document.meta.get("pair"):
                document.relations = [relation for relation in document.relations if not is_no_relation(relation.label)]
            yield self.schema.select(document) if self.schema else document


def check_schema(schema: Schema, documents: Iterator[Document], graph_labels: Collection[str]) -> Iterator[Document]:
    """Return ``documents``, after reading ahead until every label of ``schema`` has occurred.

    A schema label that is in neither ``documents`` nor ``graph_labels`` is unknown. It raises ``InputError`` if it
    resembles a known label or if the schema would select nothing, and causes a warning otherwise.
    """
    requested, available, buffered = set(_iter_labels(schema)), set(graph_labels), []
    while not requested <= available and (document := next(documents, None)):
        buffered.append(document)
        available.update(*Labels.from_documents([document])[:4])
    unknown = sorted(requested - available) if buffered else []
    selects_nothing = all(available.isdisjoint(node.options or [node.name]) for node in schema.children)
    for label in unknown:
        nearest = find_nearest_names(label, sorted(available - requested), MIN_TYPO_SIMILARITY, normalize_name)
        if nearest or selects_nothing:
            hint = format_hint(nearest) or f"Known labels: {', '.join(sorted(available)) or 'none'}"
            raise InputError(f"--schema has the label {label!r}, which no document has", hint)
    if unknown:
        warnings.warn(f"No document has these labels of --schema: {', '.join(unknown)}", InputWarning, stacklevel=3)
    return chain(buffered, documents)


def _iter_labels(schema: Schema) -> Iterator[str]:
    for node in schema.children:
        yield from node.options or [node.name]
        yield from _iter_labels(node)
