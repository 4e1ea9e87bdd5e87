"""Routing each document to the models that annotate it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, cast

from hf_kg.common.progress import logger
from hf_kg.common.types import StrPath
from hf_kg.document import Document, batch_documents
from hf_kg.errors import InputError
from hf_kg.hub import locations
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.distributed import dispatch_to_workers, get_local_device, get_world_size
from hf_kg.inference.loading import pipeline
from hf_kg.inference.zero_shot import CHAT_PREFIX, ZeroShotPipeline, is_zero_shot_model
from hf_kg.schema import Labels, Schema, SchemaLike, get_schema_path
from hf_kg.text import NORMALIZATION_VERSION, detect_language, normalize_layout
lazy from hf_kg.models.link_prediction.pipeline import LinkPredictor
lazy from hf_kg.models.pipeline import DocumentPipeline
lazy from hf_kg.training.distributed import select_device

_MODEL_COUNT_HINT = "Pass one model, or a tagger and a relation classifier"


def select_models(models: tuple[str, ...], document: Document) -> tuple[str, ...]:
    """Return ``models``, or the bundled starter model for the language of ``document`` if ``models`` is empty.

    A text without letters or digits gets no starter, so that a blank line in a Chinese corpus does not load ``en``.

    Raises:
        InputError: There is no starter for the document's language.
    """
    if models or not any(map(str.isalnum, document.text)):
        return models
    if (language := detect_language(normalize_layout(document.text).text)) not in locations.STARTERS:
        message = f"No starter model reads {'Chinese' if language == 'zh' else "this document's script"}"
        raise InputError(message, "Train a model and pass it with --model", location=document.location)
    return (str(language),)


class DocumentAnnotator:
    """An ``Annotator`` that runs any text model. Each model is loaded on first use.

    Args:
        models: One model, or a tagger and a relation classifier in either order. By default each document goes to the
            bundled model for its language. ``llm:NAME`` and ``gliner:NAME`` are zero-shot models, which need a schema.
        schema: The labels to report, in any form that ``Schema.parse`` accepts. By default all.
        exact: Compute in fp32, not in bf16 or int8.
        precision: Use the thresholds at which an extractor reached this precision on its validation data.
        examples: A file of annotated documents, to show to an ``llm:`` model.
        device: Such as ``"cpu"`` or ``"cuda:1"``. By default a GPU, if there is one.

    Attributes:
        input_paths: The models, the schema file and the examples file, which an output must not replace.

    Raises:
        InputError: There are more than two models, a model does not exist, or the schema is malformed.
    """

    def __init__(
        self,
        models: Sequence[StrPath] = (),
        *,
        schema: SchemaLike | None = None,
        exact: bool = False,
        precision: float | None = None,
        examples: StrPath | None = None,
        device: str | None = None,
    ) -> None:
        if len(models) > 2:
            raise InputError(f"Expected at most 2 models, got {len(models)}", _MODEL_COUNT_HINT)
        self.models, self.exact, self.precision = tuple(map(str, models)), exact, precision
        self.schema = None if schema is None else Schema.parse(schema)
        self.examples, self.device = examples, device
        self.input_paths = [*self.models, *(str(path) for path in (get_schema_path(schema), examples) if path)]
        self._is_zero_shot = any(map(is_zero_shot_model, self.models))
        if self._is_zero_shot and len(models) > 1:
            raise InputError("A zero-shot model cannot be chained with another model", "Pass --model once")
        checkpoint_names = () if self._is_zero_shot else self.models
        self._pinned_names = {name: locations.pin_model_revision(name) for name in checkpoint_names}
        self._get_digest, self._get_stages = cache(self._compute_digest), cache(self._load_stages)
        self._get_zero_shot_pipeline = cache(self._load_zero_shot_pipeline)

    def __reduce__(self) -> tuple[Callable[[], DocumentAnnotator], tuple[()]]:
        """Pickle only the settings. A worker process caches annotators by settings, to load each model once."""
        settings = {"schema": self.schema, "exact": self.exact, "precision": self.precision, "device": self.device}
        return partial(_get_worker_annotator, self.models, **settings), ()

    def compute_fingerprint(self, document: Document) -> str:
        """Return a digest of the weights and settings that would annotate ``document``."""
        return self._get_digest(select_models(self.models, document))

    def annotate(self, documents: Iterable[Document]) -> Iterator[Document | AnnotationError]:
        """Yield an annotated copy of each of ``documents``, lazily and in order, or a chat model's error for it."""
        if self._is_zero_shot:
            yield from self._get_zero_shot_pipeline().annotate(documents, self.schema)
            return
        for batch in batch_documents(documents, get_world_size()):
            yield from dispatch_to_workers(self._annotate_batch, batch)

    def load_pipeline(self, name: str) -> DocumentPipeline | ZeroShotPipeline | LinkPredictor:
        """Load the model ``name``. A server overrides this to share pipelines between annotators."""
        device = get_local_device()
        if device is None and self.device is not None and not name.startswith(CHAT_PREFIX):
            device = select_device(str(self.device))
        pinned_name = self._pinned_names.get(name, name)
        return pipeline(pinned_name, precision=self.precision, examples=self.examples, device=device)

    def _load_zero_shot_pipeline(self) -> ZeroShotPipeline:
        return cast(ZeroShotPipeline, self.load_pipeline(self.models[0]))

    def _annotate_batch(self, batch: Sequence[Document]) -> Iterator[Document]:
        document_models = [select_models(self.models, document) for document in batch]
        groups: dict[tuple[str, ...], list[Document]] = {}
        for models, document in zip(document_models, batch, strict=True):
            groups.setdefault(models, []).append(document)
        results = {models: self._run_models(models, documents) for models, documents in groups.items()}
        return (next(results[models]) for models in document_models)

    def _compute_digest(self, models: tuple[str, ...]) -> str:
        settings: list[object]
        if self._is_zero_shot:
            settings = self._get_zero_shot_pipeline().list_fingerprint_settings(self.schema)
        else:
            fingerprints = [locations.compute_model_fingerprint(self._pinned_names.get(name, name)) for name in models]
            settings = [*fingerprints, repr(self.schema), self.exact, self.precision]
        return hashlib.sha256(json.dumps([*settings, NORMALIZATION_VERSION]).encode()).hexdigest()[:16]

    def _load_stages(self, models: tuple[str, ...]) -> list[DocumentPipeline]:
        if not self.models:
            logger.info("Using the starter model %s", models[0])
        stages = []
        for name in models:
            if isinstance(stage := self.load_pipeline(name), LinkPredictor):
                raise InputError("A link prediction model cannot annotate text", "Use `hf-kg suggest`", location=name)
            stages.append(cast(DocumentPipeline, stage))
        if len(stages) == 2:
            stages.sort(key=lambda stage: not stage.labels.entities)
            if not stages[0].labels.entities or stages[1].labels.entities:
                raise InputError("Exactly one of two chained models must predict entities", _MODEL_COUNT_HINT)
            if self.schema:
                self.schema.validate(Labels(stages[0].labels.entities, stages[1].labels.relations))
        return stages

    def _run_models(self, models: tuple[str, ...], documents: list[Document]) -> Iterator[Document]:
        if not models:
            return (document.with_annotations([], []) for document in documents)
        stages = self._get_stages(models)
        if len(stages) == 1:
            return stages[0].annotate(documents, schema=self.schema, exact=self.exact)
        tagger, classifier = stages
        results = classifier.annotate(tagger.annotate(documents, exact=self.exact), exact=self.exact)
        return map(self.schema.select, results) if self.schema else results


@cache
def _get_worker_annotator(models: tuple[str, ...], **settings: Any) -> DocumentAnnotator:
    return DocumentAnnotator(models, **settings)
