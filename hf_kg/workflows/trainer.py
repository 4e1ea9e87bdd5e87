"""Training and evaluating the text models with ``transformers.Trainer``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from datasets import Dataset, DatasetDict, IterableDatasetDict
from transformers import EvalPrediction, PreTrainedModel, PreTrainedTokenizerBase

from hf_kg.auto import get_architecture
from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.io.memory import Data
from hf_kg.models.base import TextConfig
from hf_kg.models.features import collate_features
from hf_kg.nn.tokenization.normalized_document import (
    NormalizedDocument,
    can_normalize_width_and_case,
    has_spaced_punctuation,
)
from hf_kg.training.documents import check_partial_support, read_split
from hf_kg.training.recipe import Recipe
from hf_kg.workflows.training import load_initial_pipeline


def create_model(
    data: Data,
    architecture: str = "extractor",
    *,
    encoder: StrPath | None = None,
    init: StrPath | None = None,
    dim: int | None = None,
    **options: Any,
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Create a text model with the labels of annotated data, and with the same defaults as ``train``.

    Args:
        data: A dataset, documents or a path. If it has splits, only ``train`` is read.
        architecture: The name of a text architecture.
        encoder: The Hub name or directory of the pretrained encoder. By default it depends on the data's language.
        init: A trained model, or a bundled one (``en`` or ``zh``), to initialize from.
        dim: The size of static word embeddings.
        **options: The architecture's options, such as ``window``.

    Returns:
        The model, which has no LoRA adapter, and its tokenizer.

    Raises:
        InputError: The data, the architecture or an option is invalid.
    """
    recipe = Recipe.load(architecture=architecture, encoder=encoder, init=init, dim=dim, options=options)
    classes = get_architecture(architecture)
    task_class = _get_text_task(classes.config)
    recipe.check_applicable(classes.config)
    documents = _read_documents(data, "train", architecture)
    initial_pipeline = load_initial_pipeline(recipe) if init else None
    convert_width_and_case = can_normalize_width_and_case(initial_pipeline)
    documents = [
        NormalizedDocument(document, convert_width_and_case=convert_width_and_case).document for document in documents
    ]
    _, model, tokenizer, run_options = task_class.create_model(recipe, classes, documents, initial_pipeline)
    if name := min(options.keys() & run_options.keys(), default=None):
        raise InputError(f"{name} applies only to hf_kg.train", f"Remove {name}")
    model.config.spaced_punctuation = has_spaced_punctuation(documents)
    model.config.normalize_width_and_case = convert_width_and_case
    return model, tokenizer


def preprocess_dataset(
    data: Data, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, split: str = "train"
) -> Dataset | DatasetDict:
    """Convert annotated data to a model's inputs and labels, with a row for each window, entity pair or prompt.

    Args:
        data: A dataset, documents or a path, in any supported format.
        model: A text model, from ``create_model`` or ``from_pretrained``.
        tokenizer: The model's tokenizer.
        split: The split to read if ``data`` is a path with splits.

    Returns:
        A ``DatasetDict`` with the same splits for a ``DatasetDict``, and otherwise a ``Dataset``.

    Raises:
        InputError: The data is invalid, or ``model`` is not a text model of hf_kg.
    """
    if isinstance(data, DatasetDict | IterableDatasetDict):
        return DatasetDict({name: preprocess_dataset(rows, model, tokenizer) for name, rows in data.items()})
    config = model.config
    task_class = _get_text_task(type(config))
    documents = _read_documents(data, split, config.get_architecture_name())
    documents = [config.normalize_document(document).document for document in documents]
    return Dataset.from_list(task_class.encode_documents(config, tokenizer, documents))


@dataclass
class DataCollator:
    """Pads rows of ``preprocess_dataset`` into a batch, for any text architecture.

    Attributes:
        tokenizer: The model's tokenizer. ``Trainer`` saves it with the model.
    """

    tokenizer: PreTrainedTokenizerBase

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Return the keyword arguments of the model's ``forward`` for ``rows``."""
        return collate_features(rows, self.tokenizer.pad_token_id)


def make_compute_metrics(model: PreTrainedModel) -> Callable[[EvalPrediction], dict[str, float]]:
    """Create the ``compute_metrics`` argument of ``Trainer``. It scores rows, whereas ``evaluate`` scores documents.

    Args:
        model: The model that the ``Trainer`` trains.

    Returns:
        A function from the predictions of an evaluation to scores such as ``entity_f1``.

    Raises:
        InputError: ``model`` is not a text model of hf_kg.
    """
    score_outputs = partial(_get_text_task(type(model.config)).score_outputs, model)
    return lambda prediction: score_outputs(prediction.predictions, prediction.label_ids)


def _get_text_task(config_class: type[Any]) -> Any:
    if not issubclass(config_class, TextConfig):
        hint = "Use an extractor, uie, a tagger or a relation classifier"
        raise InputError(f"{config_class.model_type} is not a text model of hf_kg", hint)
    return get_architecture(config_class.get_architecture_name()).task


def _read_documents(data: Data, split: str, architecture: str) -> list[Document]:
    check_partial_support(documents := read_split(data, split), architecture)
    return documents
