"""The base inference pipeline of the text models."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from typing import Any

import torch
from transformers import Pipeline

from hf_kg.document import Document, batch_documents
from hf_kg.models.base import PrivatePushMixin
from hf_kg.models.speakers import remove_speaker_relations
from hf_kg.nn.cpu.fused_encoder import can_fuse
from hf_kg.nn.cpu.threads import parallel_map
from hf_kg.nn.precision import use_compute_precision
from hf_kg.nn.tokenization.batching import make_inference_batches
from hf_kg.schema import Labels, Schema

GPU_TOKENS_PER_BATCH = 16_384


class DocumentPipeline(PrivatePushMixin, Pipeline):
    """A pipeline that takes texts or documents, and returns documents with the model's annotations.

    A subclass converts documents to examples, such as windows (``preprocess``), runs the model on a batch of examples
    (``_forward``), and merges one document's predictions (``postprocess``). Examples are batched by length across
    documents.

    Attributes:
        tokens_per_batch: The maximum number of padded tokens in a batch on a CPU.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False
    tokens_per_batch = 512

    @property
    @abstractmethod
    def labels(self) -> Labels:
        """The labels that the model can predict, against which a schema is validated."""

    @abstractmethod
    def preprocess(self, documents: list[Document]) -> Sequence[Sequence[Sized]]:
        """Return the examples of each document. The ``len`` of an example is its token count."""

    @abstractmethod
    def _forward(self, examples: list[Any], /) -> Sequence[Any]:
        """Return one prediction for each example of a batch."""

    @abstractmethod
    def postprocess(self, document: Document, examples: Sequence[Any], predictions: Sequence[Any], /) -> Document:
        """Return a copy of ``document`` that is annotated with the predictions for its examples."""

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, {name: options[name] for name in ("schema", "exact") if name in options}, {}

    def __call__(self, inputs: Any, **options: Any) -> Any:
        """Annotate one input or several.

        Args:
            inputs: A string, a ``Document``, or an iterable of them.
            **options: ``schema``, ``exact`` and ``batch_size``, as in ``annotate``. They default to the values with
                which the pipeline was created.

        Returns:
            A ``Document`` for a single input, and otherwise a list of them.

        Raises:
            InputError: As in ``annotate``.
        """
        options = {"batch_size": self._batch_size} | self._forward_params | options
        if isinstance(inputs, str | Document):
            return next(self.annotate([inputs], **options))
        return list(self.annotate(inputs, **options))

    def annotate(
        self, inputs: Iterable[str | Document], schema: Any = None, exact: bool = False, batch_size: int | None = None
    ) -> Iterator[Document]:
        """Annotate ``inputs`` lazily.

        Args:
            inputs: The strings or documents to annotate.
            schema: The labels to return, in any form that ``Schema.parse`` accepts. None uses the model's default.
            exact: Whether to compute in fp32 instead of bf16 or int8.
            batch_size: The maximum number of examples in a batch.

        Yields:
            One annotated document for each input, in input order.

        Raises:
            InputError: If ``schema`` has a label that the model lacks, or an input has the wrong type.
        """
        parsed_schema = None if schema is None else Schema.parse(schema).validate(self.labels)
        for documents in batch_documents(inputs):
            normalized_documents = [self.model.config.normalize_document(document) for document in documents]
            results = self._annotate_batch([item.document for item in normalized_documents], exact, batch_size)
            for normalized, result in zip(normalized_documents, results, strict=True):
                # In a transcript, a speaker label is not an argument of the third-person statements that follow it.
                yield remove_speaker_relations(normalized.restore(self.select_annotations(result, parsed_schema)))

    def select_annotations(self, document: Document, schema: Schema | None) -> Document:
        """Return ``document`` with only the labels in ``schema``. For None, keep all unless a subclass overrides it."""
        return schema.select(document) if schema else document

    def _annotate_batch(self, documents: list[Document], exact: bool, batch_size: int | None) -> Iterator[Document]:
        examples_by_document = self.preprocess(documents)
        predictions = iter(self.predict_examples(list(chain.from_iterable(examples_by_document)), exact, batch_size))
        for document, examples in zip(documents, examples_by_document, strict=True):
            yield self.postprocess(document, examples, list(islice(predictions, len(examples))))

    def predict_examples(
        self, examples: Sequence[Sized], exact: bool = False, batch_size: int | None = None
    ) -> list[Any]:
        """Return the prediction of ``_forward`` for each example, in input order. See ``annotate`` for the options."""
        self.model.eval()
        is_cpu = self.device.type == "cpu"
        is_fusable = self.model.config.HAS_ENCODER and can_fuse(self.model.encoder)
        max_tokens = self.tokens_per_batch if is_cpu else GPU_TOKENS_PER_BATCH
        batches = list(make_inference_batches(list(map(len, examples)), max_tokens, batch_size))

        def predict_batch(batch: list[int]) -> Sequence[Any]:
            with torch.no_grad(), use_compute_precision(self.device, exact, is_fusable):
                return self._forward([examples[index] for index in batch])

        outputs = parallel_map(predict_batch, batches) if is_cpu else map(predict_batch, batches)
        predictions = dict(zip(chain.from_iterable(batches), chain.from_iterable(outputs), strict=True))
        return [predictions[index] for index in range(len(examples))]
