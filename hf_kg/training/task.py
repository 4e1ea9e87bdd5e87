"""The interface between an architecture and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from torch.optim import SGD, Adadelta, Adagrad, Adam, AdamW
from transformers import Pipeline, PreTrainedConfig, PreTrainedModel

from hf_kg.formats.io.memory import DataSource
from hf_kg.training.recipe import Recipe

TaskType = Literal["extraction", "tagging", "relation_classification", "link_prediction"]

_OPTIMIZER_CLASSES = {"adamw": AdamW, "adam": Adam, "adagrad": Adagrad, "adadelta": Adadelta, "sgd": SGD}


class Task(ABC):
    """The data, model and metric of one training run.

    A subclass's ``__init__`` takes ``(recipe, architecture, initial_pipeline)``, where ``initial_pipeline`` holds the
    trained model that ``recipe.init`` names, or is None. It reads the data, builds the model and calls ``super()``.

    Args:
        recipe: The run's settings, with at least ``epochs`` and ``learning_rate`` set.
        model: The model to train.
        tokenizer: The model's tokenizer, if it reads text.
        fingerprint: A hash of the training data, which prevents resuming the run on different data.

    Attributes:
        task_type: The type of prediction that the task's models make.
        metric: The key in the result of ``validate`` that selects the best weights. Higher values are better.
    """

    task_type: ClassVar[TaskType]
    metric: str

    def __init__(self, recipe: Recipe, model: Any, tokenizer: Any = None, *, fingerprint: str = "") -> None:
        recipe = recipe.with_defaults(optimizer="adamw", weight_decay=0.0, schedule="constant", warmup=0.0)
        self.recipe = recipe.with_defaults(max_grad_norm=0.0, average=0.0, patience=5, validate_every=1)
        self.model, self.tokenizer, self.fingerprint = model, tokenizer, fingerprint

    @abstractmethod
    def make_batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """Return the batches of one epoch, typically arrays of example indices, shuffled with ``rng``.

        Every epoch must have the same number of batches.
        """

    @abstractmethod
    def collate_batch(self, batch: Any) -> dict[str, Any]:
        """Return the keyword arguments with which the model's ``forward`` computes the loss of ``batch``.

        Random numbers must come from torch's generator, which the loop seeds at each step.
        """

    @abstractmethod
    def validate(self) -> dict[str, Any]:
        """Return the validation metrics, identical on every process, or ``{}`` without validation data."""

    @classmethod
    def evaluate(cls, pipeline: Any, data: DataSource, split: str, **options: Any) -> dict[str, Any]:
        """Return the report of ``hf-kg evaluate``. A ``DocumentTask`` provides ``compute_metrics`` instead.

        Args:
            pipeline: The trained model's pipeline.
            data: The gold data: a path, a Hub name or a dataset in memory.
            split: The split of ``data`` to evaluate on.
            **options: The flags that the user passed.
        """
        raise NotImplementedError

    def finalize_model(self) -> dict[str, Any]:
        """Fit thresholds and calibration for the best weights, and return the final validation metrics."""
        return self.validate()

    def get_example_arguments(self) -> str:
        """Return the arguments of the model card's example call, as Python source that contains no training text."""
        return repr("Orla Venn founded Quillmark in Leeds. 岑澜住在雾岭市。")

    def create_optimizer(self) -> torch.optim.Optimizer:
        """Create the recipe's optimizer.

        Encoder parameters use ``learning_rate``, and the others ``head_learning_rate`` if it is set. ``weight_decay``
        applies only to parameters with at least two dimensions.
        """
        recipe = self.recipe
        groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                head_rate = None if name.startswith("encoder.") else recipe.head_learning_rate
                decay = recipe.weight_decay if parameter.dim() > 1 else 0.0
                groups.setdefault((head_rate or recipe.learning_rate, decay), []).append(parameter)
        return _OPTIMIZER_CLASSES[recipe.optimizer](
            [{"params": parameters, "lr": rate, "weight_decay": decay} for (rate, decay), parameters in groups.items()],
            **({"fused": True} if recipe.optimizer.startswith("adam") else {}),
        )


class NewModel(NamedTuple):
    """A model that was created for training data.

    Attributes:
        recipe: The user's settings, with the selected ``encoder``.
        model: The model, with its pretrained weights.
        tokenizer: The model's tokenizer.
        run_options: The validated options that belong to the training run, and are not stored in the configuration.
    """

    recipe: Recipe
    model: Any
    tokenizer: Any
    run_options: dict[str, Any]


class Architecture(NamedTuple):
    """The classes that implement one architecture: an entry of ``hf_kg.auto.ARCHITECTURES``.

    Attributes:
        config: The configuration class.
        model: The model class.
        pipeline: The inference pipeline class.
        task: The ``Task`` subclass that trains and evaluates the model.
    """

    config: type[PreTrainedConfig]
    model: type[PreTrainedModel]
    pipeline: type[Pipeline]
    task: Any

    @property
    def task_type(self) -> TaskType:
        """The type of prediction that the architecture makes."""
        return self.task.task_type
