from pathlib import Path

import pytest

from hf_kg.auto import ARCHITECTURES
from hf_kg.models.backbones import resolve_model_options
from hf_kg.training.recipe import Recipe

MODEL_CARDS = Path(__file__).parents[3] / "model_cards"


@pytest.mark.parametrize("name", ["bilstm-crf", "encoder-crf", "cnn", "bilstm-attention", "bilstm-maxpool", "rbert"])
def test_model_card_recipes_have_valid_options(name):
    recipes = [Recipe.load(path) for path in MODEL_CARDS.glob(f"{name}-*/*.yaml")]
    assert {recipe.architecture for recipe in recipes} == {name}
    for recipe in recipes:
        options = resolve_model_options(recipe, ARCHITECTURES[name].config, None, windows_per_epoch=0)
        assert recipe.options.items() <= options.items()
