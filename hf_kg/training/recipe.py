"""The settings of a training run."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeInt, PlainValidator

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError
from hf_kg.formats.io.memory import Data, MemoryDataset, normalize_data
from hf_kg.formats.io.text import read_text
from hf_kg.training.options import (
    Fraction,
    NonNegativeNumber,
    PathString,
    PositiveInt,
    StringList,
    check_known_names,
    validate_option,
    validate_value,
)


def _normalize_datasets(data: Data) -> list[str | MemoryDataset]:
    """Return ``normalize_data(data)``, in a form that can be read repeatedly."""
    for source in (sources := normalize_data(data)):
        if isinstance(source, MemoryDataset):
            source.materialize_iterators()
    return sources


DatasetList = Annotated[list[str | MemoryDataset], PlainValidator(_normalize_datasets)]


@dataclass(frozen=True)
class Recipe:
    """The settings of a training run, which are the keys of a ``recipe.yaml``.

    A setting that is None takes the architecture's default, which may depend on the data.

    Attributes:
        architecture: The name of the architecture, a key of ``hf_kg.auto.ARCHITECTURES``.
        train: The training data: paths, Hub names, or data in memory as ``read`` takes it.
        validation: The validation data, in the same forms.
        output: The output directory.
        format: The format of the data, detected if None.
        encoding: The text encoding of the data, detected if None.
        unit: The unit in which the data's offsets are counted, detected if None.
        validation_share: The fraction of the training data to hold out if there is no validation data.
        init: A trained model to initialize from.
        encoder: The Hub name or directory of the pretrained encoder.
        dim: The size of static word embeddings or graph embeddings.
        lora_rank: The rank of the LoRA adapters, or 0 to fine-tune the encoder's weights.
        frozen_layers: The number of lower encoder layers to freeze.
        epochs: The maximum number of epochs.
        batch_size: The number of examples per step and process.
        optimizer: The name of the optimizer.
        learning_rate: The peak learning rate.
        head_learning_rate: The peak learning rate of the parameters outside the encoder.
        weight_decay: The weight decay of parameters with at least two dimensions.
        schedule: The learning rate schedule after the warmup.
        warmup: The fraction of the steps in which the learning rate increases linearly.
        max_grad_norm: The norm to clip gradients to, or 0 for no clipping.
        average: The decay of the exponential moving average of the weights, or 0 for no averaging.
        patience: The number of validations without improvement after which training stops.
        validate_every: The number of epochs between validations.
        precision: The target precision of the extractor's decision thresholds.
        seed: The random seed.
        exact: Whether to compute in fp32 instead of bf16 or int8.
        keep_adapter: Whether to also save the model as an adapter, continuing that of ``init``.
        checkpoint_seconds: The minimum interval between two saves of the training state.
        log_with: The names of accelerate's experiment trackers to log to.
        options: The architecture-specific options.
        layers: The number of encoder layers of ``init`` to keep.
        device: The device, such as ``cpu`` or ``cuda:1``.
        text_column: The column or field of the data that has the text, detected if None.
    """

    architecture: str = "extractor"
    train: DatasetList = field(default_factory=list)
    validation: DatasetList = field(default_factory=list)
    output: PathString | None = None
    format: str | None = None
    encoding: str | None = None
    unit: str | None = None
    validation_share: Fraction = 0.1
    init: PathString | None = None
    encoder: PathString | None = None
    dim: PositiveInt | None = None
    lora_rank: NonNegativeInt | None = None
    frozen_layers: NonNegativeInt | None = None
    epochs: NonNegativeInt | None = None
    batch_size: PositiveInt | None = None
    optimizer: Literal["adamw", "adam", "adagrad", "adadelta", "sgd"] | None = None
    learning_rate: NonNegativeNumber | None = None
    head_learning_rate: NonNegativeNumber | None = None
    weight_decay: NonNegativeNumber | None = None
    schedule: Literal["linear", "constant"] | None = None
    warmup: Fraction | None = None
    max_grad_norm: NonNegativeNumber | None = None
    average: Fraction | None = None
    patience: PositiveInt | None = None
    validate_every: PositiveInt | None = None
    precision: Fraction | None = None
    seed: Annotated[int, Field(ge=0, le=2**32 - 1)] = 0
    exact: bool = False
    keep_adapter: bool = False
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60
    log_with: StringList = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    layers: PositiveInt | None = None
    device: str | None = None
    text_column: str | None = None

    @classmethod
    def load(cls, source: Recipe | StrPath | None = None, **overrides: Any) -> Recipe:
        """Return a recipe from ``source`` and ``overrides``.

        Args:
            source: A recipe, the path of a YAML file, or None for the defaults.
            **overrides: Settings that take precedence unless they are None. ``options`` is merged key by key.

        Returns:
            The validated recipe.

        Raises:
            InputError: If the file is not a YAML mapping, or a setting is unknown or invalid.
        """
        if isinstance(source, Recipe):
            base = dict(vars(source))
        else:
            base = (_parse_yaml(read_text(source), source) or {}) if source else {}
            if not isinstance(base, dict) or not isinstance(base.get("options", {}), dict):
                raise InputError("A recipe and its options must be `key: value` mappings", location=source or "")
        values = base | {name: value for name, value in overrides.items() if value is not None}
        values["options"] = base.get("options", {}) | validate_value("options", values.get("options", {}), dict)
        check_known_names(values, cls.__dataclass_fields__, "setting")
        return cls(**values)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = validate_value(setting.name, getattr(self, setting.name), setting.type)
            object.__setattr__(self, setting.name, value)
        # Options are stored as YAML and JSON, which have no type for paths.
        self.options.update({name: str(value) for name, value in self.options.items() if isinstance(value, PathLike)})

    def check_applicable(self, config_class: Any) -> None:
        """Raise ``InputError`` for a setting that a model configured by ``config_class`` would ignore."""
        architecture = config_class.get_architecture_name()
        for name in (() if architecture == "extractor" else ("precision",)) + config_class.UNUSED_RECIPE_SETTINGS:
            if getattr(self, name):
                raise InputError(f"{name} does not apply to {architecture}", f"Remove {name}")
        if self.layers and not self.init:
            raise InputError("layers truncates the init model, but init is not set", "Pass --init, or remove layers")

    def with_defaults(self, **defaults: Any) -> Any:
        """Return a copy in which each setting that is None has its value from ``defaults``."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def resolve_options(self, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """Return the architecture's ``defaults`` updated with ``options``, or raise ``InputError`` for invalid ones."""
        check_known_names(self.options, defaults, f"option of {self.architecture}")
        options = {name: validate_option(name, value, defaults[name]) for name, value in self.options.items()}
        return {**defaults, **options}

    def to_dict(self) -> dict[str, Any]:
        """Return ``architecture`` and the settings that differ from ``Recipe()``. Data in memory is only named."""
        default = vars(Recipe())
        settings = vars(self) | {"train": list(map(str, self.train)), "validation": list(map(str, self.validation))}
        changed_names = [name for name in settings if settings[name] != default[name] or name == "architecture"]
        return {name: deepcopy(settings[name]) for name in changed_names}


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse ``KEY=VALUE`` strings with YAML values. A key that is not a ``Recipe`` field goes into ``options``."""
    settings: dict[str, Any] = {"options": {}}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator or name == "options":
            raise InputError(f"Cannot parse the setting {assignment!r}", "Write it as KEY=VALUE")
        target = settings if name in Recipe.__dataclass_fields__ else settings["options"]
        target[name] = _parse_yaml(value, assignment)
    return settings


def _parse_yaml(text: str, location: StrPath) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"Invalid YAML: {error}", location=location) from None
