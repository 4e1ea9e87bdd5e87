"""Data loading, validation and evaluation for the tasks that train on annotated documents."""

import hashlib
import json
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats import has_splits, read_annotated
from hf_kg.formats.io.memory import Data, DataSource, MemoryDataset, normalize_source
from hf_kg.formats.splits import NO_SPLIT
from hf_kg.metrics.documents import score_documents
from hf_kg.nn.tokenization.batching import make_training_batches
from hf_kg.nn.tokenization.normalized_document import (
    NormalizedDocument,
    can_normalize_width_and_case,
    has_spaced_punctuation,
)
from hf_kg.schema import Labels
from hf_kg.training.defaults import prepare_for_training
from hf_kg.training.distributed import distributed_map
from hf_kg.training.recipe import Recipe
from hf_kg.training.supervision import filter_supervised
from hf_kg.training.task import Architecture, NewModel, Task

READ_OPTIONS = ("format", "encoding", "unit", "text_column")
MIN_TEXTS_FOR_HOLDOUT = 10
MAX_HOLDOUT_TEXTS = 2_000
# The readers did not set these keys of `Entity.meta` when the first training states of format version 1 were written.
_UNHASHED_META_KEYS = ("event", "event_index")
_ANNOTATION_KINDS = ("entity", "relation", "class", "entity_class")


@dataclass
class Corpus:
    """The documents of one ``--train`` argument. Each corpus supervises only the labels that occur in it."""

    train: list[Document]
    validation: list[Document]

    @property
    def labels(self) -> Labels:
        """The labels that occur in either split."""
        return Labels.from_documents(self.train + self.validation)


class GraphDataset(MemoryDataset):
    """The data of the graph at ``path``: its ``annotated`` documents, and partial ``passages`` of the others."""

    def __init__(self, path: str, annotated: list[Document], passages: list[Document]) -> None:
        super().__init__({NO_SPLIT: annotated})
        self.path, self.annotated, self.passages = path, annotated, passages

    def __repr__(self) -> str:
        return self.path


def load_corpora(recipe: Recipe) -> list[Corpus]:
    """Read one corpus for each item of ``recipe.train``.

    The validation documents come from ``recipe.validation``, or else from the corpus's validation split, or else they
    are held out from its training documents. A graph's passages form a further corpus, from which none is held out.

    Raises:
        InputError: If a split is missing, no training document is annotated, or a document is partially annotated
            and the architecture does not support that.
    """
    options = {name: getattr(recipe, name) for name in READ_OPTIONS}
    graphs = [source for source in recipe.train if isinstance(source, GraphDataset)]
    sources = [source for source in recipe.train if not isinstance(source, GraphDataset) or source.annotated]
    corpora = [Corpus(read_split(source, "train", **options), []) for source in sources]
    corpora += [Corpus(_strip_entity_whitespace(graph.passages), []) for graph in graphs if graph.passages]
    for index, source in enumerate(recipe.validation):
        corpora[min(index, len(corpora) - 1)].validation += read_split(source, "validation", **options)
    if not recipe.validation:
        for source, corpus in zip(sources, corpora, strict=False):
            if has_splits(source) and (validation := read_annotated(source, "validation", **options)):
                corpus.validation = _strip_entity_whitespace(validation)
            else:
                corpus.train, corpus.validation = _split_holdout(corpus.train, recipe, source)
    documents = [document for corpus in corpora for document in corpus.train]
    if not any(document.is_annotated for document in documents):
        message = "The training split has no annotated document"
        raise InputError(message, "Annotate more documents, or pass --validation so that none is held out")
    check_partial_support(documents, recipe.architecture)
    texts = {document.text for document in documents}
    if duplicate_count := sum(document.text in texts for corpus in corpora for document in corpus.validation):
        warnings.warn(f"{duplicate_count} validation documents repeat a training text", InputWarning, stacklevel=1)
    return corpora


def check_partial_support(documents: Sequence[Document], architecture: str) -> None:
    """Raise ``InputError`` if one of ``documents`` is partially annotated, and ``architecture`` cannot train on it."""
    if architecture != "extractor" and (partials := [document for document in documents if document.partial]):
        message = f"{architecture} would train on the unknown annotations of a partial document as negatives"
        raise InputError(message, "Pass --architecture extractor", location=partials[0].location)


def read_split(data: Data, split: str, **options: Any) -> list[Document]:
    """Return ``read_annotated(data, split)`` without whitespace around entities, or raise if ``split`` is missing."""
    if not (documents := read_annotated(source := normalize_source(data), split, **options)):
        raise InputError(f"There is no {split} split", "Pass a file, or another split", location=str(source))
    return _strip_entity_whitespace(documents)


def _strip_entity_whitespace(documents: list[Document]) -> list[Document]:
    """Shrink entities in place to exclude surrounding whitespace, which annotators often select but has no token."""
    for entity in (entity for document in documents for entity in document.entities):
        if text := entity.text.strip():
            entity.start += entity.text.index(text)
            entity.end, entity.text = entity.start + len(text), text
    return documents


def _split_holdout(
    documents: list[Document], recipe: Recipe, source: DataSource
) -> tuple[list[Document], list[Document]]:
    """Return the training and validation documents. Documents with the same text go to the same split."""
    texts = list(dict.fromkeys(document.text for document in documents))
    if len(texts) < MIN_TEXTS_FOR_HOLDOUT or not recipe.validation_share:
        logger.info("%s: training on all %d texts, with none held out for validation", source, len(texts))
        return documents, []
    holdout_size = min(max(int(len(texts) * recipe.validation_share), 1), MAX_HOLDOUT_TEXTS)
    holdout = {texts[index] for index in np.random.default_rng(recipe.seed).permutation(len(texts))[:holdout_size]}
    logger.info("%s: holding out %d of %d texts for validation", source, holdout_size, len(texts))
    train = [document for document in documents if document.text not in holdout]
    return train, [document for document in documents if document.text in holdout]


def compute_data_fingerprint(documents: Iterable[Document]) -> str:
    """Return the SHA-256 hash of ``documents``. Training states store it, so it must be stable across releases."""
    digest = hashlib.sha256()
    for record in map(Document.to_dict, documents):
        for entity in record["entities"]:
            if meta := {key: value for key, value in entity.pop("meta", {}).items() if key not in _UNHASHED_META_KEYS}:
                entity["meta"] = meta
        digest.update(json.dumps(record, default=str).encode())
    return digest.hexdigest()


def warn_unlearnable(noun: str, locations: list[str], reason: str) -> None:
    """Warn about the annotations at ``locations``, if any, which the model cannot represent.

    Args:
        noun: The annotations' plural noun, such as ``"entities"``.
        locations: A description of each annotation.
        reason: A clause that completes "cannot be learnt, since".
    """
    if locations:
        message = f"{len(locations)} {noun} cannot be learnt, since {reason}. They count as false negatives"
        warnings.warn(f"{message}. For example: {'; '.join(locations[:3])}", InputWarning, stacklevel=1)


class DocumentTask(Task):
    """A task that trains on annotated documents, and validates with the architecture's inference pipeline.

    Attributes:
        STATIC_DEFAULTS: The recipe defaults for a model that has static embeddings instead of an encoder.
        lengths: The token count of each training example.
    """

    STATIC_DEFAULTS: ClassVar[Mapping[str, float]] = {}
    lengths: list[int]

    def __init__(
        self, recipe: Recipe, architecture: Architecture, initial_pipeline: Any = None, normalize: bool = True
    ) -> None:
        """``normalize`` is False to resume a run whose vocabulary and examples came from the original texts."""
        self.architecture, self.corpora = architecture, load_corpora(recipe)
        self.validation = [document for corpus in self.corpora for document in corpus.validation]
        # The fingerprint covers the documents as they were read. The pipeline normalizes validation documents itself.
        all_documents = (document for corpus in self.corpora for document in corpus.train + corpus.validation)
        fingerprint = compute_data_fingerprint(all_documents)
        convert_width_and_case = normalize and can_normalize_width_and_case(initial_pipeline)
        for corpus in self.corpora if normalize else ():
            corpus.train = [
                NormalizedDocument(item, convert_width_and_case=convert_width_and_case).document
                for item in corpus.train
            ]
        documents = [document for corpus in self.corpora for document in corpus.train]
        recipe, model, tokenizer = self.prepare_run(recipe, documents, initial_pipeline)
        model.config.spaced_punctuation = has_spaced_punctuation(documents)
        model.config.normalize_width_and_case = convert_width_and_case
        recipe = prepare_for_training(recipe, model, self.lengths, **self.STATIC_DEFAULTS)
        super().__init__(recipe, model, tokenizer, fingerprint=fingerprint)

    @classmethod
    @abstractmethod
    def create_model(
        cls, recipe: Recipe, architecture: Architecture, documents: list[Document], initial_pipeline: Any
    ) -> NewModel:
        """Create a model with the labels of ``documents``. See ``prepare_run`` for the arguments."""

    @classmethod
    @abstractmethod
    def encode_documents(cls, config: Any, tokenizer: Any, documents: Sequence[Document]) -> list[dict[str, Any]]:
        """Return the training examples of ``documents``, each as the arguments of the model's ``forward``."""

    @classmethod
    @abstractmethod
    def score_outputs(cls, model: Any, outputs: Any, labels: Any) -> dict[str, float]:
        """Return the metrics of the outputs and labels that ``transformers.Trainer`` gathers in an evaluation."""

    @abstractmethod
    def prepare_run(self, recipe: Recipe, documents: list[Document], initial_pipeline: Any) -> tuple[Recipe, Any, Any]:
        """Build the model and its training examples, and set ``lengths``.

        Args:
            recipe: The user's settings.
            documents: The training documents of all ``corpora``.
            initial_pipeline: The pipeline of the ``init`` model, or None.

        Returns:
            ``recipe`` with the selected ``encoder``, the model and its tokenizer.
        """

    def make_batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return make_training_batches(self.lengths, self.recipe.batch_size, rng)

    @classmethod
    def compute_metrics(cls, gold: Sequence[Document], predicted: Sequence[Document], **options: Any) -> dict[str, Any]:
        """Return the metrics of ``predicted`` against ``gold``. ``options`` are those of ``score_documents``."""
        return dict(score_documents(gold, predicted, **options))

    def create_pipeline(self) -> Any:
        """Return an inference pipeline for the model that is being trained."""
        return self.architecture.pipeline(self.model, self.tokenizer, device=self.model.device)

    def predict_validation(self) -> list[Document]:
        """Return the predictions for the validation documents, computed across all processes."""
        return distributed_map(partial(self.create_pipeline().annotate, exact=self.recipe.exact), self.validation)

    def validate(self) -> dict[str, Any]:
        return self.compute_metrics(self.validation, self.predict_validation()) if self.validation else {}


class AnnotationTask(DocumentTask):
    """A task that predicts spans. Validation ignores predicted labels that the document's corpus does not annotate."""

    def predict_validation(self) -> list[Document]:
        corpus_labels = [labels for corpus in self.corpora for labels in [corpus.labels] * len(corpus.validation)]
        return list(map(filter_supervised, self.validation, super().predict_validation(), corpus_labels, strict=True))


class ExtractionTask(AnnotationTask):
    """A task that selects the epoch with the highest mean F1 over the annotation kinds in the validation data."""

    task_type = "extraction"
    metric = "mean_f1"

    def validate(self) -> dict[str, Any]:
        if not (metrics := super().validate()):
            return metrics
        f1_scores = [metrics[f"{name}_f1"] for name in _ANNOTATION_KINDS if metrics["support"].get(name)]
        return metrics | {"mean_f1": sum(f1_scores) / max(len(f1_scores), 1)}
