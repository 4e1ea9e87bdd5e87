"""Distillation: training a fast student on a teacher's annotations of raw documents."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, Unpack

from transformers import AutoConfig

from hf_kg.auto import get_architecture
from hf_kg.common.files import atomic_write, check_output
from hf_kg.common.progress import logger, track_progress
from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats import read, stream, write
from hf_kg.formats.inputs import list_dataset_paths, list_input_paths
from hf_kg.formats.io.memory import Data, normalize_data
from hf_kg.hub.locations import resolve_model_directory
from hf_kg.inference import Annotator, DocumentAnnotator
from hf_kg.inference.annotator import skip_failures
from hf_kg.inference.zero_shot import CHAT_PREFIX, is_zero_shot_model
from hf_kg.metrics.documents import score_documents
from hf_kg.schema import SchemaLike
from hf_kg.training.defaults import detect_corpus_language
from hf_kg.training.documents import load_corpora
from hf_kg.training.recipe import Recipe
from hf_kg.workflows.sampling import select_varied_documents
from hf_kg.workflows.settings import TrainingSettings
from hf_kg.workflows.training import check_model_output, train

LABELS_FILE = "teacher_labels.jsonl"
ZERO_SHOT_MAX_DOCUMENTS = 300
_OUTPUT_KIND = "teacher-labels"
_WINDOW_OPTIONS = ("window", "by_sentence", "by_paragraph")


class ModelBenchmark(TypedDict):
    """The size, throughput and F1 of a teacher or a student.

    Attributes:
        layers: The number of encoder layers. Present only for a model that hf_kg trained.
        documents_per_second: A chat model's is that of the annotation step, so it is absent if the run was resumed.
        entity_f1: The F1 on the validation documents.
        relation_f1: The F1 on the validation documents.
    """

    layers: NotRequired[int]
    documents_per_second: NotRequired[float]
    entity_f1: float
    relation_f1: float


def distill(
    model: StrPath | Annotator,
    paths: Data,
    output: StrPath,
    *,
    schema: SchemaLike | None = None,
    examples: StrPath | None = None,
    max_documents: int | None = None,
    annotate_only: bool = False,
    layers: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    text_column: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Unpack[TrainingSettings],
) -> dict[Literal["teacher", "student"], ModelBenchmark]:
    """Annotate documents with a teacher, and train a student on those annotations.

    The student of an encoder model that hf_kg trained is a copy of it with fewer layers. The student of any other
    teacher is an extractor that is initialized from the bundled model (``en`` or ``zh``) for the documents' language.

    Args:
        model: The teacher: a model directory, a Hub name, ``en``, ``zh``, ``llm:NAME``, ``gliner:NAME`` or an
            ``Annotator``.
        paths: Files or directories of unannotated documents, or data in memory.
        output: The directory for the student and ``teacher_labels.jsonl``.
        schema: The labels to annotate. A zero-shot teacher needs it.
        examples: A file of annotated documents, to show to an ``llm:`` teacher.
        max_documents: The size of the varied sample to annotate. By default 300 for a zero-shot teacher, and otherwise
            every document.
        annotate_only: Write the teacher's annotations in doccano's format, for correction, and do not train.
        layers: The number of encoder layers to keep. By default a third of the layers if the student is a copy of the
            teacher, and all of them if it is initialized from a bundled model.
        format: The input format. By default it is detected.
        encoding: The input's text encoding. By default it is detected.
        text_column: The column or field that has the text.
        resume: Train on the ``teacher_labels.jsonl`` in ``output``, and continue any interrupted run.
        overwrite: Replace an existing model in ``output``.
        **settings: Recipe keys. Without ``validation``, F1 is agreement with the labels of held-out documents.

    Returns:
        The benchmarks of ``"teacher"`` and ``"student"`` on the validation data. Empty with ``annotate_only``.

    Raises:
        InputError: The teacher cannot be loaded or finds nothing, ``layers`` is too large, or ``train`` raises it.
    """
    if max_documents is not None and max_documents < 1:
        raise InputError(f"max_documents={max_documents} must be at least 1")
    device, labels_path, teacher_name = settings.get("device"), Path(output, LABELS_FILE), ""
    if isinstance(model, str | PathLike):
        teacher_name, model = str(model), DocumentAnnotator([model], schema=schema, examples=examples, device=device)
    elif schema is not None or examples is not None:
        raise InputError("schema and examples do not apply to an Annotator", "Pass them to its constructor")
    teacher_config = _read_encoder_model_config(teacher_name)
    recipe = Recipe.load(None, train=labels_path, output=output, layers=layers, **settings)
    if teacher_config and not (recipe.init or recipe.encoder):
        recipe = _configure_smaller_copy(recipe, teacher_name, teacher_config)

    annotation_speed = None
    if not (resume and labels_path.exists()):
        sources = normalize_data(paths)
        inputs: list[StrPath] = [*list_input_paths(sources), *list_dataset_paths(recipe.validation)]
        inputs += model.input_paths if isinstance(model, DocumentAnnotator) else []
        check_model_output(Path(output), inputs, resume=resume, overwrite=overwrite)
        check_output(output, [LABELS_FILE], inputs=inputs, kind=_OUTPUT_KIND, overwrite=overwrite)
        documents: Iterable[Document] = stream(sources, format=format, encoding=encoding, text_column=text_column)
        if max_documents or is_zero_shot_model(teacher_name):
            documents = select_varied_documents(documents, max_documents or ZERO_SHOT_MAX_DOCUMENTS)
        annotated_documents, annotation_speed = _annotate_training_documents(model, documents)
        with atomic_write(output, inputs=inputs, kind=_OUTPUT_KIND, overwrite=overwrite) as directory:
            write(annotated_documents, directory / LABELS_FILE, "doccano" if annotate_only else "documents")
    if annotate_only:
        logger.info("Correct %s in doccano, replace it with the export, and run again with --resume", labels_path)
        return {}

    if not (recipe.init or recipe.encoder):
        recipe = replace(recipe, init=detect_corpus_language(read(labels_path)))
    train(recipe, resume=resume, overwrite=overwrite)
    (corpus,) = load_corpora(recipe)
    gold = corpus.validation or corpus.train
    teacher = _benchmark_model(model, gold, teacher_config)
    student = _benchmark_model(DocumentAnnotator([output], device=device), gold, _read_encoder_model_config(output))
    if teacher_name.startswith(CHAT_PREFIX):
        # A chat model's answers for held-out documents come from the cache, so timing them would not measure the model.
        del teacher["documents_per_second"]
        if annotation_speed:
            teacher["documents_per_second"] = annotation_speed
    return {"teacher": teacher, "student": student}


def _read_encoder_model_config(name: StrPath) -> dict[str, Any]:
    """Return the ``config.json`` of the model ``name`` if hf_kg trained it on an encoder, and otherwise ``{}``."""
    if not name or is_zero_shot_model(name):
        return {}
    config = json.loads((resolve_model_directory(str(name)) / "config.json").read_bytes())
    return config if config.get("model_type", "").startswith("hf_kg_") and config.get("encoder_config") else {}


def _configure_smaller_copy(recipe: Recipe, teacher_name: str, teacher_config: dict[str, Any]) -> Recipe:
    """Return ``recipe`` for a student that starts from the teacher's heads and lowest encoder layers."""
    depth = _count_layers(teacher_config)
    if (layers := recipe.layers or max(depth // 3, 1)) >= depth:
        message = f"layers={layers} must be less than the teacher's num_hidden_layers={depth}"
        raise InputError(message, location=teacher_name)
    options = {name: value for name, value in teacher_config.items() if name in _WINDOW_OPTIONS}
    architecture = teacher_config["model_type"].removeprefix("hf_kg_")
    recipe = replace(recipe, architecture=architecture, init=teacher_name, layers=layers, options=options)
    recipe.check_applicable(get_architecture(architecture).config)
    return recipe.with_defaults(lora_rank=0, learning_rate=1e-4)


def _count_layers(config: dict[str, Any]) -> int:
    return AutoConfig.for_model(**config["encoder_config"]).num_hidden_layers


def _annotate_training_documents(teacher: Annotator, documents: Iterable[Document]) -> tuple[list[Document], float]:
    """Return the teacher's annotations of ``documents``, and the number of documents per second."""
    annotated_documents, start_time = [], time.perf_counter()
    with track_progress("Documents annotated", len(documents) if isinstance(documents, list) else None) as advance:
        for document in skip_failures(teacher.annotate(documents)):
            annotated_documents.append(document)
            advance(1)
    if not any(document.is_annotated for document in annotated_documents):
        message = f"The teacher found no entity or class in {len(annotated_documents):,} documents"
        raise InputError(message, "Check the teacher and its --schema with `hf-kg extract`")
    return annotated_documents, len(annotated_documents) / (time.perf_counter() - start_time)


def _benchmark_model(annotator: Annotator, gold: list[Document], config: dict[str, Any]) -> ModelBenchmark:
    """Time and score ``annotator``. A document that it fails on counts as one without annotations."""
    list(annotator.annotate(gold[:2]))  # Loads the model, which the timing excludes.
    start_time = time.perf_counter()
    predictions = [
        result if isinstance(result, Document) else Document(document.text)
        for document, result in zip(gold, annotator.annotate(gold), strict=True)
    ]
    elapsed_seconds, scores = time.perf_counter() - start_time, score_documents(gold, predictions)
    benchmark = ModelBenchmark(
        documents_per_second=len(gold) / elapsed_seconds,
        entity_f1=scores["entity_f1"],
        relation_f1=scores["relation_f1"],
    )
    if config:
        benchmark["layers"] = _count_layers(config)
    return benchmark
