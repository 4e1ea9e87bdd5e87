"""Loading models and annotating documents. torch is imported only when a model is loaded."""

from hf_kg.inference.annotator import Annotator
from hf_kg.inference.extraction import extract
from hf_kg.inference.loading import pipeline
from hf_kg.inference.routing import DocumentAnnotator, select_models

__all__ = ["Annotator", "DocumentAnnotator", "extract", "pipeline", "select_models"]
