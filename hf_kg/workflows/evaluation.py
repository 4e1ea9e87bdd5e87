"""End-to-end evaluation of a saved model."""

import warnings
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

import torch

from hf_kg.auto import get_task_class
from hf_kg.common.reporting import is_rank_zero
from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.entity_labels import match_entity_labels, rename_entity_labels
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.inputs import list_dataset_paths
from hf_kg.formats.io.memory import Data, DataSource, normalize_source
from hf_kg.hub.checkpoints import load_pipeline
from hf_kg.hub.locations import list_model_names, pin_model_revision
from hf_kg.inference import DocumentAnnotator
from hf_kg.inference.annotator import AnnotationError, skip_failures
from hf_kg.inference.zero_shot import is_zero_shot_model
from hf_kg.metrics.disagreements import analyze_errors
from hf_kg.metrics.error_report import check_error_report_path, write_error_report
from hf_kg.models.base import strip_directories
from hf_kg.models.uie.pipeline import UiePipeline
from hf_kg.schema import Labels, Schema, SchemaLike
from hf_kg.training.distributed import distributed_map, select_device
from hf_kg.training.documents import READ_OPTIONS, DocumentTask, read_split
from hf_kg.training.supervision import filter_supervised

_METRIC_OPTIONS = ("bootstrap", "symmetric")
_TEXT_MODEL_OPTIONS = {*READ_OPTIONS, *_METRIC_OPTIONS, "exact", "schema", "examples", "errors"}


class EvaluationOptions(TypedDict, total=False):
    """The options of ``evaluate``.

    Attributes:
        bootstrap: The number of resamples for 95% confidence intervals.
        format: The data's format. By default it is detected.
        encoding: The data's text encoding. By default it is detected.
        exact: Compute in fp32, not in bf16 or int8.
        unit: Text models: the unit in which the data counts offsets.
        text_column: Text models: the column or field that has the text.
        symmetric: Text models: the relation labels that match in either direction.
        schema: Text models: the labels to predict. A model without labels of its own defaults to those of the data.
        examples: Text models: a file of annotated documents, to show to an ``llm:`` model.
        errors: Text models: a ``.html`` or ``.jsonl`` file to write each false and missed annotation to.
        columns: Link predictors: the order of the columns in a triple file.
        raw: Link predictors: rank without filtering out known triples.
        typed: Link predictors: rank only entities that have occurred at that end of the relation.
        rerank: Link predictors: a faster model that selects the candidates to rank.
    """

    bootstrap: int
    format: str | None
    encoding: str | None
    exact: bool
    unit: str | None
    text_column: str | None
    symmetric: Collection[str]
    schema: SchemaLike | None
    examples: StrPath | None
    errors: StrPath | None
    columns: str | None
    raw: bool
    typed: bool
    rerank: StrPath | None


def evaluate(
    model: StrPath | Sequence[StrPath],
    data: Data,
    split: str = "test",
    *,
    device: str | None = None,
    **options: Unpack[EvaluationOptions],
) -> dict[str, Any]:
    """Score a model end to end on annotated data.

    Args:
        model: A model directory, a Hub name, ``en``, ``zh``, ``llm:NAME`` or ``gliner:NAME``, or a list of a tagger
            and a relation classifier.
        data: A file, a directory of splits, a dataset name, or data in memory as ``read`` takes it.
        split: The split of ``data`` to score.
        device: Such as ``"cpu"`` or ``"cuda:1"``. By default a GPU, if there is one.
        **options: See ``EvaluationOptions``.

    Returns:
        The metrics of the model's task, such as ``entity_f1`` or ``mrr``, and the ``protocol`` that defines them.

    Raises:
        InputError: The model or data cannot be loaded, or an option does not apply to the model's task.
    """
    models = list_model_names(model)
    source, selected_device = normalize_source(data), select_device(device)
    title, pipeline = " + ".join(map(strip_directories, models)), None
    if len(models) == 1 and not is_zero_shot_model(models[0]):
        models = [pin_model_revision(models[0])]
        pipeline = load_pipeline(models[0], selected_device)
    task_class = get_task_class(pipeline.model) if pipeline else DocumentTask
    task_options: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if issubclass(task_class, DocumentTask):
        return _evaluate_text_model(models, pipeline, source, split, str(selected_device), task_options, title)
    if candidate_model := options.get("rerank"):
        task_options["rerank"] = load_pipeline(str(candidate_model), selected_device)
    with torch.no_grad():
        return task_class.evaluate(pipeline, source, split, **task_options)


def _evaluate_text_model(
    models: list[str], pipeline: Any, source: DataSource, split: str, device: str, options: dict[str, Any], title: str
) -> dict[str, Any]:
    """Score ``pipeline``, which is None for a zero-shot model or a chain. ``DocumentAnnotator`` loads those.

    ``title`` is the heading of the error report.
    """
    if flag := min(options.keys() - _TEXT_MODEL_OPTIONS, default=""):
        raise InputError(f"--{flag} does not apply to a text model", f"Remove --{flag}")
    if pipeline and "examples" in options:
        raise InputError("--examples needs a chat model", "Pass llm:NAME as the model, or remove --examples")
    gold = read_split(source, split, **{name: options[name] for name in READ_OPTIONS if name in options})
    schema, exact, errors_path = options.get("schema"), options.get("exact", False), options.get("errors")
    has_no_labels = isinstance(pipeline, UiePipeline) and not pipeline.model.config.schema
    if schema is None and (has_no_labels or any(map(is_zero_shot_model, models))):
        schema = Schema.from_documents(gold)
    annotator = DocumentAnnotator(models, schema=schema, exact=exact, examples=options.get("examples"), device=device)
    if errors_path:
        check_error_report_path(errors_path, [*list_dataset_paths([source]), *annotator.input_paths])

    annotate = partial(pipeline.annotate, schema=annotator.schema, exact=exact) if pipeline else annotator.annotate
    gold, predicted, notes = _align_predictions(gold, distributed_map(annotate, gold))
    task_class = get_task_class(pipeline.model) if pipeline else DocumentTask
    metric_options = {name: options[name] for name in _METRIC_OPTIONS if name in options}
    report = task_class.compute_metrics(gold, predicted, **metric_options)
    if errors_path and is_rank_zero():
        analysis = analyze_errors(gold, predicted, symmetric=options.get("symmetric", ()))
        write_error_report(analysis, errors_path, title)
    return report | {"protocol": "; ".join([report["protocol"], *notes])}


def _align_predictions(
    gold: list[Document], results: list[Document | AnnotationError]
) -> tuple[list[Document], list[Document], list[str]]:
    """Return the gold and predicted documents to compare, and a description of each adjustment for the protocol."""
    labels, predicted, notes = Labels.from_documents(gold), list(skip_failures(results)), []
    if len(predicted) < len(gold):
        notes.append(f"{len(gold) - len(predicted)} of {len(gold)} documents failed, and are not scored")
        gold = [document for document, result in zip(gold, results, strict=True) if isinstance(result, Document)]
    predicted_labels = Labels.from_documents(predicted).entities
    if synonyms := match_entity_labels(predicted_labels, labels.entities):
        notes.append(f"the model's labels count as follows: {', '.join(map(' as '.join, synonyms.items()))}")
        predicted = [rename_entity_labels(document, synonyms) for document in predicted]
    elif predicted_labels and labels.entities and set(predicted_labels).isdisjoint(labels.entities):
        message = f"No predicted entity label ({', '.join(predicted_labels)}) occurs in the gold data"
        warnings.warn(f"{message} ({', '.join(labels.entities)})", InputWarning, stacklevel=1)
    predicted = [
        filter_supervised(expected, actual, labels) if expected.partial else actual
        for expected, actual in zip(gold, predicted, strict=True)
    ]
    return gold, predicted, notes
