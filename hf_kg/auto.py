"""The registry of architectures. Importing this module registers them with transformers' Auto classes."""

from typing import Any

import transformers

from hf_kg.errors import InputError
from hf_kg.models.extractor.modeling import ExtractorModel
from hf_kg.models.extractor.pipeline import ExtractorPipeline
from hf_kg.models.extractor.task import ExtractorTask
from hf_kg.models.link_prediction.interactions.bilinear import Analogy, ComplEx, DistMult, HolE, Rescal
from hf_kg.models.link_prediction.interactions.distance import RotatE, TransD, TransE, TransH, TransR
from hf_kg.models.link_prediction.interactions.neural import ConvKB, TransformerKB
from hf_kg.models.link_prediction.pipeline import LinkPredictor
from hf_kg.models.link_prediction.task import LinkPredictionTask
from hf_kg.models.ner.modeling import BiLSTMCRF, EncoderCRF
from hf_kg.models.ner.pipeline import TaggerPipeline
from hf_kg.models.ner.pretrained import PretrainedTagger
from hf_kg.models.ner.task import TaggerTask
from hf_kg.models.relation_classification.modeling import CNN, BiLSTMAttention, BiLSTMMaxPool, RBert
from hf_kg.models.relation_classification.pipeline import RelationPipeline
from hf_kg.models.relation_classification.task import RelationTask
from hf_kg.models.uie.modeling import UieModel
from hf_kg.models.uie.pipeline import UiePipeline
from hf_kg.models.uie.task import UieTask
from hf_kg.training.task import Architecture

ARCHITECTURES: dict[str, Architecture] = {}


def _register_models(pipeline: Any, task: Any, models: list[Any]) -> None:
    """Register one architecture for each of ``models``, which share the classes ``pipeline`` and ``task``."""
    for model in models:
        config = model.config_class
        ARCHITECTURES[config.get_architecture_name()] = Architecture(config, model, pipeline, task)
        transformers.AutoConfig.register(config.model_type, config, exist_ok=True)
        for name in config.AUTO_CLASSES:
            getattr(transformers, name).register(config, model, exist_ok=True)


_LINK_MODELS = [TransE, TransH, TransR, TransD, Rescal, DistMult, ComplEx, HolE, Analogy, RotatE, ConvKB, TransformerKB]

_register_models(ExtractorPipeline, ExtractorTask, [ExtractorModel])
_register_models(UiePipeline, UieTask, [UieModel])
_register_models(TaggerPipeline, TaggerTask, [BiLSTMCRF, EncoderCRF])
_register_models(RelationPipeline, RelationTask, [CNN, BiLSTMAttention, BiLSTMMaxPool, RBert])
_register_models(LinkPredictor, LinkPredictionTask, _LINK_MODELS)


def get_architecture(name: str) -> Architecture:
    """Return the architecture registered as ``name``, or raise ``InputError``."""
    if name not in ARCHITECTURES:
        raise InputError(f"Unknown architecture {name!r}", f"Choose from: {', '.join(ARCHITECTURES)}")
    return ARCHITECTURES[name]


def get_task_class(model: Any) -> Any:
    """Return the ``Task`` subclass that evaluates a loaded model."""
    if isinstance(model, PretrainedTagger):
        return TaggerTask
    return get_architecture(model.config.get_architecture_name()).task
