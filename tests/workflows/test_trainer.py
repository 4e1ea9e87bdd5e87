"""The text models in a stock ``transformers.Trainer``."""

import pytest
import torch
import transformers
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

import hf_kg
from hf_kg import (
    DataCollator,
    Document,
    InputError,
    InputWarning,
    create_model,
    make_compute_metrics,
    preprocess_dataset,
)
from hf_kg.auto import ARCHITECTURES
from tests import toy

TEXT_ARCHITECTURES = [name for name, classes in ARCHITECTURES.items() if classes.task_type != "link_prediction"]
STATIC_SETTINGS = {"dim": 16, "vectors": "random", "hidden_size": 32, "dropout": 0.1}


def make_dataset(documents):
    return Dataset.from_list([document.to_dict() for document in documents])


def make_trainer(model, tokenizer, rows, directory, **arguments):
    arguments = transformers.TrainingArguments(directory, disable_tqdm=True, use_cpu=True, **arguments)
    options = {"data_collator": DataCollator(tokenizer), "compute_metrics": make_compute_metrics(model)}
    return transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows, **options)


@pytest.mark.parametrize("name", TEXT_ARCHITECTURES)
def test_trainer_fits_evaluates_and_saves(name, tiny_encoder, tmp_path):
    has_encoder, dataset = ARCHITECTURES[name].config.HAS_ENCODER, make_dataset(toy.make_documents()[:2])
    transformers.set_seed(0)
    model, tokenizer = create_model(dataset, name, **{"encoder": tiny_encoder} if has_encoder else STATIC_SETTINGS)
    arguments = {"max_steps": 200 if name == "uie" else 40, "learning_rate": 3e-3 if has_encoder else 0.02}
    trainer = make_trainer(model, tokenizer, preprocess_dataset(dataset, model, tokenizer), tmp_path, **arguments)
    untrained_loss = trainer.evaluate()["eval_loss"]
    trainer.train()
    scores = trainer.evaluate()
    f1_scores = [value for key, value in scores.items() if key.endswith("_f1")]
    assert f1_scores and min(f1_scores) > 0.7 and scores["eval_loss"] < untrained_loss / 2

    trainer.save_model(tmp_path / "model")
    report = hf_kg.evaluate(tmp_path / "model", dataset)
    assert report["micro_f1" if "micro_f1" in report else "entity_f1"] > 0.7


def test_extractor_batch_is_separable_by_row(tiny_encoder):
    """DataParallel and distributed evaluation split and gather every tensor along its first dimension."""
    documents = [*toy.make_documents()[:3], Document("没有。", classes=["空"])]
    documents[0].entities[0].classes = ["正向"]
    model, tokenizer = create_model(documents, encoder=tiny_encoder)
    rows, collate = preprocess_dataset(documents, model, tokenizer), DataCollator(tokenizer)
    with torch.no_grad():
        output, *row_outputs = (model.eval()(**collate(batch)) for batch in [list(rows), *([row] for row in rows)])
    assert {len(tensor) for tensor in collate(list(rows))["labels"].values()} == {4}
    assert output.loss.item() == pytest.approx(sum(row.loss.item() for row in row_outputs) / 4, rel=1e-4)
    assert output.match_counts.equal(torch.cat([row.match_counts for row in row_outputs]))
    assert output.match_counts[..., 2].sum(0).tolist() == [6, 3, 1, 1]


def test_tag_columns_and_splits_are_preserved(tiny_encoder):
    features = Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=["O", "B-PER", "B-LOC"])))
    splits = {"train": [1, 0], "validation": [1, 2]}
    dataset = DatasetDict(
        {
            name: Dataset.from_dict({"tokens": [["A", "B"]], "ner_tags": [tags]}, features)
            for name, tags in splits.items()
        }
    )
    model, tokenizer = create_model(dataset, "encoder-crf", encoder=tiny_encoder)
    with pytest.warns(InputWarning, match="the model lacks: LOC"):
        rows = preprocess_dataset(dataset, model, tokenizer)
    assert list(rows) == list(splits)
    assert rows["train"][0]["labels"] == [-100, model.config.label2id["S-PER"], 0, -100]


def test_marked_pairs_give_the_official_score(tmp_path):
    sentences = ["The <e1>smoke</e1> of a <e2>fire</e2>.", "A <e1>cup</e1> by a <e2>door</e2>."]
    dataset = Dataset.from_dict({"sentence": sentences, "relation": ["Cause-Effect(e2,e1)", "Other"]})
    model, tokenizer = create_model(dataset, "cnn", swap=True, **STATIC_SETTINGS)
    rows = preprocess_dataset(dataset, model, tokenizer)
    names = [model.config.id2label[index] for index in rows["labels"]]
    assert names == ["Cause-Effect(e2,e1)", "Other", "Cause-Effect(e1,e2)", "Other"]
    trainer = make_trainer(model, tokenizer, rows, tmp_path, max_steps=20, learning_rate=0.02)
    trainer.train()
    assert trainer.evaluate()["eval_macro_f1"] == 1
    with pytest.raises(InputError, match="preprocess_dataset"):
        model(**tokenizer(sentences[0], return_tensors="pt"))


def test_init_keeps_the_weights(toy_extractor, toy_file):
    model, _ = create_model(toy_file, init=toy_extractor)
    expected = hf_kg.pipeline(toy_extractor).model.state_dict()
    assert all(weight.equal(expected[name]) for name, weight in model.state_dict().items())


@pytest.mark.parametrize(
    ("architecture", "options", "message"),
    [("complex", {}, "not a text model"), ("bilstm-crf", STATIC_SETTINGS | {"windows_per_epoch": 3}, "only to hf_kg")],
)
def test_inapplicable_settings_are_rejected(toy_file, architecture, options, message):
    with pytest.raises(InputError, match=message):
        create_model(toy_file, architecture, **options)
