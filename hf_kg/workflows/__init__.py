"""Training, evaluation and distillation for any architecture."""

from hf_kg.workflows.distillation import distill
from hf_kg.workflows.evaluation import evaluate
from hf_kg.workflows.training import compare_link_predictors, train

__all__ = ["compare_link_predictors", "distill", "evaluate", "train"]
