"""Loading a model as a pipeline."""

from typing import TypedDict, Unpack

lazy import torch

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError
from hf_kg.inference.zero_shot import CHAT_PREFIX, ZeroShotPipeline, is_zero_shot_model, load_zero_shot_pipeline
from hf_kg.schema import SchemaLike
lazy from hf_kg.hub.checkpoints import load_pipeline
lazy from hf_kg.models.extractor.calibration import apply_precision_target
lazy from hf_kg.models.link_prediction.pipeline import LinkPredictor
lazy from hf_kg.models.pipeline import DocumentPipeline


class PipelineOptions(TypedDict, total=False):
    """The device of a pipeline, and the defaults for its calls.

    Attributes:
        device: Such as ``"cpu"`` or ``"cuda:1"``. By default a GPU, if there is one.
        schema: Text models: the labels to report, in UIE's notation.
        exact: Text models: compute in fp32, not in bf16 or int8.
        batch_size: Text models: the number of windows in a batch. By default batches have a token limit.
        top_k: Link predictors: the number of triples to return.
        typed: Link predictors: rank only entities that have occurred at that end of the relation.
        base_rate: Link predictors: the prior probability that a candidate is true.
    """

    # Quoted, since TypedDict evaluates its annotations, which would import torch.
    device: "str | int | torch.device | None"  # noqa: UP037
    schema: SchemaLike | None
    exact: bool
    batch_size: int | None
    top_k: int
    typed: bool
    base_rate: float


def pipeline(
    model: StrPath = "en",
    *,
    precision: float | None = None,
    examples: StrPath | None = None,
    **options: Unpack[PipelineOptions],
) -> DocumentPipeline | ZeroShotPipeline | LinkPredictor:
    """Load a model for inference. Its configuration determines the task.

    Args:
        model: A model directory, a Hub name, a bundled model (``"en"`` or ``"zh"``), ``"llm:NAME"`` or
            ``"gliner:NAME"``.
        precision: Use the thresholds at which an extractor reached this precision on its validation data.
        examples: A file of annotated documents, to show to an ``llm:`` model.
        **options: See ``PipelineOptions``.

    Returns:
        A ``DocumentPipeline`` or a ``ZeroShotPipeline``, which map texts to documents, or a ``LinkPredictor``, which
        completes triples.

    Raises:
        InputError: The model cannot be loaded, ``precision`` is out of range, or the model does not support
            ``precision`` or ``examples``.
    """
    if precision is not None and not 0 < precision <= 1:
        raise InputError(f"precision={precision} is out of range", "Pass a fraction between 0 and 1, such as 0.9")
    if examples is not None and not str(model).startswith(CHAT_PREFIX):
        raise InputError("--examples needs a chat model", "Pass --model llm:NAME, or train on the examples")
    if is_zero_shot_model(model):
        if precision is not None:
            raise InputError("--precision needs a trained extractor", "Remove --precision", location=model)
        return load_zero_shot_pipeline(str(model), options.get("schema"), examples, options.get("device"))
    model_pipeline = load_pipeline(str(model), **options)
    if precision is not None:
        config = model_pipeline.model.config
        if (architecture := config.get_architecture_name()) != "extractor":
            message = f"--precision needs an extractor, but the model's architecture is {architecture}"
            raise InputError(message, "Remove --precision", location=model)
        for annotation_type in config.curves or ["entity"]:
            apply_precision_target(config, annotation_type, precision)
    return model_pipeline
