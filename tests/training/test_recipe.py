import pytest

from hf_kg import InputError
from hf_kg.training.recipe import Recipe, parse_settings


def test_overrides_take_precedence_over_file(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text("train: 数据.jsonl\nepochs: 3\nlearning_rate: 5e-4\noptions: {window: 64, dropout: 0.2}", "utf-16")
    recipe = Recipe.load(path, epochs=5, seed=None, **parse_settings(["window=32", "patience=2"]))
    options = {"window": 32, "dropout": 0.2}
    assert recipe == Recipe(train=["数据.jsonl"], epochs=5, learning_rate=5e-4, patience=2, options=options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epocs: 3", "Did you mean epochs"),
        ("epochs: many", "epochs is 'many'"),
        ("batch_size: 0", "at least 1"),
        ("learning_rate: .nan", "learning_rate is nan"),
        ("precision: 90", "fraction below 1"),
        ("- a list", "key: value"),
        ("a: [", "Invalid YAML"),
    ],
)
def test_invalid_recipe_raises(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        Recipe.load(tmp_path / "recipe.yaml")


def test_options_are_validated_against_architecture_defaults():
    assert Recipe(options={"rate": "1e-3"}).resolve_options({"rate": 0.1, "size": 2}) == {"rate": 0.001, "size": 2}
    with pytest.raises(InputError, match="Did you mean window"):
        Recipe(options={"windw": 3}).resolve_options({"window": 64})
