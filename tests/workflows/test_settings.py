from hf_kg.training.recipe import Recipe
from hf_kg.workflows.settings import RecipeSettings


def test_recipe_settings_keys_match_recipe_fields():
    assert RecipeSettings.__optional_keys__ == Recipe.__dataclass_fields__.keys()
