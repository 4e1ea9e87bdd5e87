"""The base classes of all configurations and models."""

import shutil
from pathlib import Path
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig, PreTrainedModel
from transformers.configuration_utils import SubConfigSpec

from hf_kg.common.types import StrPath
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.nn.tokenization.normalized_document import NormalizedDocument

FORMAT_VERSION = 1
_ENCODER_SETTINGS = ("lora_rank", "frozen_layers", "keep_adapter", "layers")

# transformers copies the file that defines a remote class into each checkpoint. With empty subclasses, a checkpoint
# contains none of the package's source, and runs on the installed release.
_REMOTE_CODE = '''"""Lets transformers load this checkpoint with the installed hf_kg package."""

from hf_kg.auto import ARCHITECTURES

architecture = ARCHITECTURES["{name}"]


class Config(architecture.config):
    pass


class Model(architecture.model):
    config_class = Config


class Pipeline(architecture.pipeline):
    pass
'''


class Config(PreTrainedConfig):
    """The base configuration. A subclass sets ``model_type`` to ``"hf_kg_<architecture>"`` and declares its fields.

    Attributes:
        AUTO_CLASSES: The names of the Auto classes of transformers that load the model.
        UNUSED_RECIPE_SETTINGS: The ``Recipe`` settings that do not apply to the architecture and are rejected.
        format_version: The version of the checkpoint format. A version newer than the package's raises ``InputError``.
    """

    AUTO_CLASSES: ClassVar[tuple[str, ...]] = ("AutoModel",)
    UNUSED_RECIPE_SETTINGS: ClassVar[tuple[str, ...]] = (*_ENCODER_SETTINGS, "encoder", "unit", "head_learning_rate")

    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(f"The checkpoint has format version {self.format_version}", "Upgrade hf_kg to load it")
        super().__post_init__(**kwargs)
        # The auto_map of an older checkpoint lists only AutoModel.
        if "auto_map" in kwargs:
            self.auto_map = self.get_auto_map()

    @classmethod
    def get_auto_map(cls) -> dict[str, str]:
        """Return the class in a checkpoint's stub module for each Auto class."""
        return {"AutoConfig": "modeling_hf_kg.Config"} | dict.fromkeys(cls.AUTO_CLASSES, "modeling_hf_kg.Model")

    @classmethod
    def get_architecture_name(cls) -> str:
        """Return the name of the architecture, such as ``"bilstm-crf"``."""
        return cls.model_type.removeprefix("hf_kg_")


class TextConfig(Config):
    """The base configuration of models that read text.

    Attributes:
        HAS_ENCODER: Whether the model has a pretrained ``encoder`` instead of static word embeddings.
        spaced_punctuation: Whether the training texts had spaces around punctuation, as pre-tokenized corpora do. The
            pipeline then inserts such spaces into its input.
        normalize_width_and_case: Whether the model reads full-width letters and digits as ASCII, and truecases text in
            capitals. A checkpoint without this field was trained on those characters as they are stored.
    """

    UNUSED_RECIPE_SETTINGS: ClassVar[tuple[str, ...]] = _ENCODER_SETTINGS
    HAS_ENCODER: ClassVar[bool] = False

    spaced_punctuation: bool = False
    normalize_width_and_case: bool = False

    def normalize_document(self, document: Document) -> NormalizedDocument:
        """Return ``document`` in the view that the model was trained on."""
        return NormalizedDocument(document, self.spaced_punctuation, self.normalize_width_and_case)


class EncoderConfig(TextConfig):
    """The base configuration of models with a pretrained encoder.

    Attributes:
        encoder_config: The encoder's configuration.
        encoder_name: The Hub name or directory of the pretrained encoder.
        encoder_revision: For a model that is stored as an adapter, the Hub commit of the encoder that it applies to.
    """

    UNUSED_RECIPE_SETTINGS = ("dim",)
    HAS_ENCODER = True

    sub_configs_defaults = {"encoder_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}  # noqa: RUF012
    encoder_config: Any = None
    encoder_name: str = ""
    encoder_revision: str | None = None


class PrivatePushMixin:
    """Makes new Hub repositories private by default, because weights can leak their training data."""

    def push_to_hub(self, repo_id: str, *, private: bool = True, **options: Any) -> Any:
        """Upload to ``repo_id`` with the method of transformers. ``private`` applies to a new repository."""
        return super().push_to_hub(repo_id, private=private, **options)  # type: ignore[misc]


class Model(PrivatePushMixin, PreTrainedModel):
    """The base model. The output of a subclass's ``forward`` has a ``loss`` if labels are passed."""

    _supports_sdpa = True

    def save_pretrained(self, save_directory: StrPath, *args: Any, **kwargs: Any) -> None:
        """Save a checkpoint that transformers' Auto classes and ``pipeline`` load with ``trust_remote_code=True``."""
        self.config.auto_map = self.config.get_auto_map()
        self.config.custom_pipelines = {"hf-kg": {"impl": "modeling_hf_kg.Pipeline", "pt": ["AutoModel"]}}
        # The checkpoint holds the encoder's weights, so it needs only the encoder's name and not its local path.
        encoder_name = getattr(self.config, "encoder_name", "")
        try:
            self.config.update({"encoder_name": strip_directories(encoder_name)} if encoder_name else {})
            super().save_pretrained(save_directory, *args, **kwargs)
        finally:
            self.config.update({"encoder_name": encoder_name} if encoder_name else {})
        copy_config_permissions(Path(save_directory))
        code = _REMOTE_CODE.format(name=self.config.get_architecture_name())
        Path(save_directory, "modeling_hf_kg.py").write_text(code, encoding="utf-8")


def strip_directories(name: str) -> str:
    """Return the last component of a local path, and any other ``name``, such as a Hub name, unchanged."""
    path = Path(name)
    return path.resolve().name if name and (path.is_absolute() or path.exists()) else name


def copy_config_permissions(directory: Path) -> None:
    """Copy the mode of ``config.json`` to the weight files. safetensors ignores the umask and uses mode 0600."""
    for weights_path in directory.glob("*.safetensors"):
        shutil.copymode(directory / "config.json", weights_path)
