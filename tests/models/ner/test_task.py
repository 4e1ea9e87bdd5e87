from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel

import hf_kg
from hf_kg.auto import ARCHITECTURES
from hf_kg.errors import InputError, InputWarning
from hf_kg.training.recipe import Recipe
from tests import toy

SETTINGS = {"dim": 16, "epochs": 12, "batch_size": 4, "learning_rate": 0.02, "validation_share": 0}
OPTIONS = {"vectors": "random", "hidden_size": 32, "dropout": 0.1}


def make_task(name, train_files, initial_pipeline=None, **settings):
    torch.manual_seed(0)
    recipe = Recipe.load(architecture=name, train=train_files, **settings)
    return ARCHITECTURES[name].task(recipe, ARCHITECTURES[name], initial_pipeline)


def save_label_subset(label, path):
    documents = [
        replace(document, entities=[entity for entity in document.entities if entity.label == label], relations=[])
        for document in toy.make_documents()
    ]
    return toy.save_documents(documents, path)


@pytest.fixture(scope="module")
def tagger_directory(tmp_path_factory, toy_file):
    directory = tmp_path_factory.mktemp("tagger")
    hf_kg.train(architecture="bilstm-crf", train=toy_file, output=directory, options=OPTIONS, **SETTINGS)
    return directory


def test_bilstm_crf_fits_training_data_and_reloads(tagger_directory, toy_file):
    report = hf_kg.evaluate(tagger_directory, toy_file)
    assert (report["entity_f1"], report["relation_f1"]) == (1, 0)
    prediction = hf_kg.pipeline(tagger_directory)("岑澜任职于沙湾行。如今白露住在石港。", schema=["人物"])
    assert [(entity.text, entity.score > 0.5) for entity in prediction.entities] == [("岑澜", True), ("白露", True)]


def test_encoder_crf_fits_training_data(tmp_path, tiny_encoder, toy_file):
    settings = {"encoder": tiny_encoder, "epochs": 12, "validation_share": 0, **toy.FAST_SETTINGS}
    hf_kg.train(architecture="encoder-crf", train=toy_file, output=tmp_path, **settings)
    assert hf_kg.evaluate(tmp_path, toy_file)["entity_f1"] == 1


def test_encoder_is_pretrained_and_output_layer_is_seeded(tiny_encoder, toy_file):
    model, repeat = (make_task("encoder-crf", toy_file, encoder=tiny_encoder, lora_rank=0).model for _ in range(2))
    source = AutoModel.from_pretrained(tiny_encoder).state_dict()
    assert all(torch.equal(weight, source[name]) for name, weight in model.encoder.state_dict().items())
    torch.testing.assert_close(model.state_dict(), repeat.state_dict(), rtol=0, atol=0)
    assert all(weight.abs().max() < 10 for weight in model.parameters())


@pytest.mark.filterwarnings("ignore:.*has vectors for")
def test_vector_file_initializes_embeddings(tmp_path, toy_file):
    (path := tmp_path / "vectors.txt").write_text("岑 0.25 -2\n澜 3 4\n", encoding="utf-8")
    task = make_task("bilstm-crf", toy_file, options={"vectors": str(path)})
    ids = torch.tensor(task.tokenizer("岑澜").input_ids)
    assert task.model.eval().words(ids).tolist() == [[0.25, -2], [3, 4]]


def test_init_keeps_existing_labels_and_appends_new_ones(tagger_directory, tmp_path):
    train_files = toy.save_documents(
        [toy.make_document("如今林远住在云溪。", [("如今", "time")])], tmp_path / "more.jsonl"
    )
    initial_pipeline = hf_kg.pipeline(tagger_directory)
    model, ids = make_task("bilstm-crf", train_files, initial_pipeline).model.eval(), torch.tensor([[2, 3, 4]])
    assert model.config.entity_labels == [*initial_pipeline.model.config.entity_labels, "time"]
    torch.testing.assert_close(model(ids).logits[..., :-4], initial_pipeline.model(ids).logits)
    with pytest.raises(InputError, match="hidden_size is 32"):
        make_task("bilstm-crf", train_files, initial_pipeline, options={"hidden_size": 64})


def test_each_corpus_supervises_only_its_labels(tmp_path):
    train_files = [
        save_label_subset("人物", tmp_path / "people.jsonl"),
        save_label_subset("地点", tmp_path / "towns.jsonl"),
    ]
    hf_kg.train(architecture="bilstm-crf", train=train_files, output=tmp_path / "model", options=OPTIONS, **SETTINGS)
    prediction = hf_kg.pipeline(tmp_path / "model")("如今岑澜住在雾岭。")
    assert prediction.entities_by_type() == {"人物": ["岑澜"], "地点": ["雾岭"]}


def test_unlearnable_entities_warn(tmp_path):
    document = toy.make_document("雾岭大学医院", [("雾岭大学", "机构"), ("雾岭大学医院", "机构")])
    train_files = toy.save_documents([document], tmp_path / "nested.jsonl")
    with pytest.warns(InputWarning, match="1 entities cannot be learnt.*'雾岭大学'"):
        make_task("bilstm-crf", train_files, options=OPTIONS)


def test_missing_default_encoder_falls_back_to_random_vectors(toy_file, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_kg.models.ner.task.select_default_encoder", lambda documents: str(tmp_path))
    with pytest.warns(InputWarning, match="random vectors"):
        assert make_task("bilstm-crf", toy_file).recipe.encoder is None
    with pytest.raises(InputError, match="Cannot load"):
        make_task("bilstm-crf", toy_file, encoder=str(tmp_path))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"dropout": 1.5}}, "dropout is 1.5"),
        ({"options": {"window": 1}}, "window is 1"),
        ({"options": {"hiden_size": 8}}, "Did you mean hidden_size"),
        ({"options": {"vectors": "missing.txt"}}, "missing.txt"),
        ({"options": {"vectors": "random"}, "encoder": "some/encoder"}, "Remove either encoder"),
    ],
)
def test_invalid_setting_raises(toy_file, settings, message):
    with pytest.raises(InputError, match=message):
        make_task("bilstm-crf", toy_file, **settings)


def test_windows_per_epoch_limits_batch_count(toy_file):
    task = make_task("bilstm-crf", toy_file, batch_size=4, options=OPTIONS | {"windows_per_epoch": 10})
    assert len(task.make_batches(np.random.default_rng(0))) == 3
