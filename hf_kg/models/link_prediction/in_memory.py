"""Training on triples that are already in memory."""

from typing import Any

import torch

from hf_kg.models.link_prediction.interactions.bilinear import ComplEx, ComplExConfig
from hf_kg.models.link_prediction.pipeline import LinkPredictor
from hf_kg.models.link_prediction.queries import NamedTriples
from hf_kg.models.link_prediction.task import LinkPredictionTask
from hf_kg.training.loop import fit
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Architecture


def train_link_predictor(triples: NamedTriples, **settings: Any) -> LinkPredictor:
    """Train a ComplEx model without writing files or changing torch's global random state.

    Args:
        triples: The training triples, as names and not ids. No triple is held out, so scores are not calibrated.
        **settings: Fields of ``Recipe``, such as ``seed`` and ``epochs``.

    Returns:
        The pipeline of the trained model.

    Raises:
        InputError: A setting is invalid, or ``triples`` is empty.
    """
    recipe = Recipe("complex", **settings)
    architecture = Architecture(ComplExConfig, ComplEx, LinkPredictor, LinkPredictionTask)
    recipe.check_applicable(ComplExConfig)
    with torch.random.fork_rng():
        torch.manual_seed(recipe.seed)
        task = LinkPredictionTask(recipe, architecture, named_splits={"train": triples, "validation": ()})
        fit(task)
    return LinkPredictor(task.model, device=task.model.device)
