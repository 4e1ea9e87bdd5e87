"""Models that extract any schema without training: ``llm:NAME``, a chat model, and ``gliner:NAME``."""

from typing import Any

from hf_kg.common.types import StrPath
from hf_kg.errors import InputError
from hf_kg.inference.zero_shot.base import ZeroShotPipeline
from hf_kg.schema import SchemaLike
lazy from hf_kg.inference.zero_shot.chat.pipeline import ChatPipeline
lazy from hf_kg.inference.zero_shot.gliner import GlinerPipeline

__all__ = ["CHAT_PREFIX", "ZeroShotPipeline", "is_zero_shot_model", "load_zero_shot_pipeline"]

CHAT_PREFIX, GLINER_PREFIX = "llm:", "gliner:"


def is_zero_shot_model(model: StrPath) -> bool:
    """Return whether ``model`` has the form ``llm:NAME`` or ``gliner:NAME``."""
    return str(model).startswith((CHAT_PREFIX, GLINER_PREFIX))


def load_zero_shot_pipeline(
    model: str, schema: SchemaLike | None, examples: StrPath | None, device: Any
) -> ZeroShotPipeline:
    """Return the pipeline for ``llm:NAME`` or ``gliner:NAME``. See ``hf_kg.pipeline`` for the arguments."""
    if not (name := model.partition(":")[2]):
        raise InputError(f"The model {model!r} has no name", f"Pass {model}NAME")
    if model.startswith(CHAT_PREFIX):
        return ChatPipeline(name, schema, examples)
    return GlinerPipeline(name, schema, device)
