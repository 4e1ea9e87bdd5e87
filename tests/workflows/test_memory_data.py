"""Training, evaluation and extraction on data in memory."""

import datasets
import pandas as pd
import pytest

import hf_kg
from tests import toy

TRIPLES = [(f"town {index}", "near", f"town {index + step}") for index in range(12) for step in (1, 2)]


def test_dataset_splits_train_the_same_model_as_files(tmp_path, tiny_encoder):
    documents = toy.make_documents()
    splits = {"train": documents[:16], "validation": documents[16:20], "test": documents[20:24]}
    (directory := tmp_path / "data").mkdir()
    for split, items in splits.items():
        toy.save_documents(items, directory / f"{split}.jsonl")
    dataset = datasets.IterableDatasetDict(
        (split, datasets.Dataset.from_list([item.to_dict() for item in items]).to_iterable_dataset())
        for split, items in splits.items()
    )
    results = []
    for data, output in [(dataset, tmp_path / "a"), (directory, tmp_path / "b")]:
        scores = hf_kg.train(train=data, output=output, encoder=tiny_encoder, epochs=1, **toy.FAST_SETTINGS)
        results.append((scores, hf_kg.evaluate(output, data), (output / "model.safetensors").read_bytes()))
    assert results[0] == results[1] and results[0][1]["support"]["entity"] == 8
    with pytest.raises(hf_kg.InputError, match="saved by a run on data in memory"):
        hf_kg.train(tmp_path / "a/recipe.yaml", output=tmp_path / "c")


def test_link_predictor_trains_on_an_iterator_and_evaluates_on_a_data_frame(tmp_path):
    hf_kg.train(architecture="transe", train=iter(TRIPLES[1:]), output=tmp_path, dim=8, epochs=1)
    assert hf_kg.train(architecture="transe", train=TRIPLES[1:], output=tmp_path, dim=8, epochs=1, resume=True) == {}
    test_split = pd.DataFrame([("town 3", "near", "town 9")], columns=["subject", "predicate", "object"])
    assert 0 < hf_kg.evaluate(tmp_path, {"test": test_split})["mrr"] <= 1


def test_extracted_rows_keep_their_columns_in_a_graph(tmp_path, toy_extractor):
    frame = pd.DataFrame({"story": ["岑澜任职于青禾堂。"], "label": ["任命"], "date": pd.to_datetime(["2024-01-02"])})
    documents = hf_kg.extract(frame, toy_extractor, text_column="story", device="cpu")
    [edge] = hf_kg.build(documents, tmp_path, annotated=True).query("岑澜")
    assert edge["evidence"][0]["meta"] == {"label": "任命", "date": "2024-01-02T00:00:00"}


@pytest.mark.parametrize("command", ["build", "extract"])
def test_commands_take_a_text_column_and_a_device(cli, tmp_path, toy_extractor, command):
    (path := tmp_path / "news.csv").write_text("Headline,Story,Desk\n任命,岑澜任职于青禾堂。,财经\n", encoding="utf-8")
    arguments = [command, path, "--model", toy_extractor, "--text-column", "Story", "-o", tmp_path / "output"]
    assert "abacus" in cli(*arguments, "--device", "abacus").err
    assert cli(*arguments, "--device", "cpu").code == 0
    output = tmp_path / ("output/index.html" if command == "build" else "output")
    assert "财经" in output.read_text(encoding="utf-8")
