"""Training, continued training and prediction through the public interfaces."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import hf_kg
from hf_kg.errors import InputError, InputWarning
from hf_kg.models.link_prediction.in_memory import train_link_predictor
from hf_kg.models.link_prediction.pipeline import LinkPredictor
from hf_kg.models.link_prediction.training.splitting import split_triples
from hf_kg.training.loop import fit
from hf_kg.training.recipe import Recipe

MISSING_EDGE = "person00", "works_at", "office0"


def get_triples(predictions):
    return [(prediction["head"], prediction["relation"], prediction["tail"]) for prediction in predictions]


@pytest.fixture(scope="module")
def predictor(toy_triples, make_task):
    train, validation = split_triples([triple for triple in toy_triples if triple != MISSING_EDGE], [9, 1])
    task = make_task("complex", {"train": train, "validation": validation}, dim=16, options={"smoothing": 0.1})
    fit(task)
    return LinkPredictor(task.model)


@pytest.mark.parametrize(
    "names",
    [
        {"head": "person00", "relation": "works_at"},
        {"relation": "works_at", "tail": "office0"},
        {"head": "person00", "tail": "office0"},
        {"head": "person00"},
        {"tail": "office0"},
        {"relation": "works_at"},
        {},
    ],
)
def test_predictions_include_missing_edge_and_exclude_known_edges(predictor, toy_triples, names):
    predictions = predictor(**names, top_k=5000)
    assert MISSING_EDGE in get_triples(predictions)[:3]
    assert set(get_triples(predictions)) & set(toy_triples) == {MISSING_EDGE}
    for prediction in predictions:
        assert prediction.items() >= names.items() and prediction["head"] != prediction["tail"]
    assert get_triples(predictor(**names, top_k=2)) == get_triples(predictions)[:2]


def test_complete_triple_is_scored_even_if_known(predictor, toy_triples):
    assert get_triples(predictor(*toy_triples[0])) == toy_triples[:1]


def test_typed_predictions_are_limited_to_relation_range(predictor):
    tails = [prediction["tail"] for prediction in predictor("person00", "works_at", typed=True)]
    assert sorted(tails) == [f"office{team}" for team in range(4)]


def test_probabilities_follow_score_order_and_include_base_rate(predictor):
    predictions, rebased = predictor("person00", "works_at"), predictor("person00", "works_at", base_rate=0.5)
    probabilities = [prediction["probability"] for prediction in predictions]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 < probabilities[-1] < probabilities[0] < rebased[0]["probability"] <= 1
    assert 0 < predictions[0]["base_rate"] < rebased[0]["base_rate"] == 0.5


def test_unknown_name_raises_with_nearest_match(predictor):
    with pytest.raises(InputError, match=r"Unknown relation 'Works at'\. Did you mean 'works_at'"):
        predictor("person00", "Works at")


def test_in_memory_training_is_deterministic_and_uncalibrated(toy_triples):
    rng_state = torch.get_rng_state()
    model, repeat = train_link_predictor(toy_triples[:20]), train_link_predictor(toy_triples[:20])
    assert torch.equal(torch.get_rng_state(), rng_state)
    assert np.array_equal(model.score_heads(["town0"], ["lives_in"]), repeat.score_heads(["town0"], ["lives_in"]))
    best = model("person00", "knows")[0]
    assert best.keys() == {"head", "relation", "tail", "score"}
    assert model.score_tails(["person00"], ["knows"])[0, model.entities.index(best["tail"])] == best["score"]


def test_evaluation_of_unsplit_file_reuses_stored_splits(cli, write_tsv, toy_triples, tmp_path):
    triples_path, model = write_tsv("graph.tsv", toy_triples), tmp_path / "model"
    assert cli("train", "--architecture", "distmult", "--train", triples_path, "--epochs", 2, "-o", model).code == 0
    reversed_data = write_tsv("reversed.tsv", toy_triples[::-1])
    for split, triple_count in ("train", 64), ("validation", 8), ("test", 8):
        report = json.loads(cli("evaluate", model, reversed_data, "--split", split, "--json").out)
        assert report["triples"] == triple_count
        assert report.keys() >= {"mr", "mrr", "hits_at_1", "hits_at_3", "hits_at_10", "frequency_baseline"}


def test_target_option_selects_held_out_relation(make_task, toy_triples):
    model = make_task("complex", {"train": toy_triples}, options={"target": "works_at"}).model
    assert [model.config.relations[relation] for relation in model.get_triples("test")[:, 1]] == ["works_at"] * 2


def test_validation_triples_in_train_or_with_unknown_names_are_skipped(make_task, toy_triples):
    validation = [*toy_triples[:2], ("nobody", "knows", "person00")]
    with pytest.warns(InputWarning, match="2 of 3 validation triples are skipped"):
        task = make_task("complex", {"train": toy_triples[1:], "validation": validation})
    assert task.model.config.split_sizes == [len(toy_triples) - 1, 1, 0]


def test_checkpoint_predicts_in_new_process_without_data(write_tsv, tmp_path):
    triples = [("岑澜", "任职", "青禾堂"), ("邵屿", "任职", "青禾堂"), ("邵屿", "任职", "沙湾行")]
    triples_path, model = write_tsv("graph.tsv", triples), tmp_path / "model"
    hf_kg.train(architecture="complex", train=triples_path, output=model, validation_share=0, options={"test_share": 0})
    Path(triples_path).unlink()
    code = (
        "import json, sys, transformers\n"
        "print(json.dumps(transformers.pipeline('hf-kg', sys.argv[1], trust_remote_code=True)('岑澜', '任职')))"
    )
    predictions = json.loads(subprocess.check_output([sys.executable, "-c", code, model]))
    assert [prediction["tail"] for prediction in predictions] == ["沙湾行", "邵屿"]
    assert predictions == hf_kg.pipeline(model=str(model))("岑澜", "任职")


def test_continued_training_preserves_ids_and_adds_new_names(write_tsv, toy_triples, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    hf_kg.train(architecture="complex", train=write_tsv("old.tsv", toy_triples), output=old, dim=8, epochs=5)
    before = hf_kg.pipeline(model=str(old))
    with pytest.raises(InputError, match="Unknown entity 'Newt Farrow'"):
        before("Newt Farrow", "knows")
    extended_data = write_tsv("new.tsv", [("Newt Farrow", "works_at", "office0"), *toy_triples])
    with pytest.warns(InputWarning, match="Nothing can be held out"):
        hf_kg.train(architecture="complex", train=extended_data, init=old, output=new, epochs=5)
    after = hf_kg.pipeline(model=str(new))
    assert after.entities == [*before.entities, "Newt Farrow"]
    assert len(after("Newt Farrow", "knows")) == 10
    assert np.array_equal(after.model.get_triples("test"), before.model.get_triples("test"))


def test_vocabulary_extension_preserves_existing_scores(architecture_name, make_task, toy_triples):
    old = make_task(architecture_name, {"train": toy_triples, "validation": []}, dim=8).model.eval()
    new_splits = {"train": [("Aaron", "admires", "Abel")], "validation": []}
    task = make_task(architecture_name, new_splits, LinkPredictor(old), epochs=0)
    fit(task)
    assert np.array_equal(task.model.score_triples(old.get_triples()), old.score_triples(old.get_triples()))
    assert len(task.train_triples) == len(toy_triples) + 1


def test_openke_ids_are_remapped(make_task, tmp_path):
    (tmp_path / "entity2id.txt").write_text("3\nOrla Venn\t7\nQuillmark\t19\nTarn\t42\n")
    (tmp_path / "relation2id.txt").write_text("1\nworks_at\t5\n")
    (tmp_path / "train2id.txt").write_text("2\n7 19 5\n42 19 5\n")
    model = make_task("transe", train=[str(tmp_path)], validation_share=0, options={"test_share": 0}).model
    assert model.config.entities == ["Orla Venn", "Quillmark", "Tarn"]
    assert model.get_triples().tolist() == [[0, 0, 1], [2, 0, 1]]


@pytest.mark.parametrize("options", [{"loss": "margin"}, {"loss": "softmax", "dropout": 0.2}])
def test_resumed_run_matches_uninterrupted_weights(make_task, toy_triples, tmp_path, options):
    settings = {"options": options, "dim": 8, "epochs": 3, "checkpoint_seconds": 0}
    uninterrupted, stopped, resumed = (make_task("transe", {"train": toy_triples}, **settings) for _ in range(3))
    fit(uninterrupted)
    collators = iter([stopped.collate_batch] * 6)
    stopped.collate_batch = lambda batch: next(collators)(batch)
    with pytest.raises(StopIteration):
        fit(stopped, tmp_path / "state")
    fit(resumed, tmp_path / "state")
    assert torch.equal(resumed.model.entities.weight, uninterrupted.model.entities.weight)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"loss": "hinge"}}, "Unknown loss 'hinge'"),
        ({"options": {"negative": 3}}, "Did you mean negatives"),
        ({"options": {"negatives": 0}}, "at least 1"),
        ({"options": {"dropout": 1}}, "below 1"),
        ({"options": {"test_share": 0.95}}, "test_share"),
        ({"options": {"target": "owns"}}, "target relation 'owns'"),
        ({"dim": 10}, "multiple of 4"),
    ],
)
def test_invalid_settings_raise(make_task, toy_triples, settings, message):
    with pytest.raises(InputError, match=message):
        make_task("transformerkb", {"train": toy_triples}, **settings)


def test_dim_that_differs_from_initial_model_raises(make_task, predictor, toy_triples):
    with pytest.raises(InputError, match="dim=32 differs from the --init model's 16"):
        make_task("complex", {"train": toy_triples}, predictor, dim=32)


def test_published_recipes_configure_a_trainable_task(architecture_name, make_task, toy_triples, pytestconfig):
    recipes = map(Recipe.load, pytestconfig.rootpath.glob("model_cards/*-kg-*/*.yaml"))
    recipes = [recipe for recipe in recipes if recipe.architecture in ("all", architecture_name)]
    assert recipes
    for recipe in recipes:
        settings = {key: value for key, value in recipe.to_dict().items() if key != "architecture"}
        task = make_task(architecture_name, {"train": toy_triples}, **settings)
        assert task.recipe.to_dict().items() >= settings.items()
        assert task.options.items() >= recipe.options.items()
        assert task.model(**task.collate_batch(np.arange(4))).loss.isfinite()


def test_complex_reaches_expected_mrr_on_umls(corpora, tmp_path):
    hf_kg.train(architecture="complex", train=corpora / "kg-umls", output=tmp_path)
    report = hf_kg.evaluate(tmp_path, corpora / "kg-umls")
    assert report["mrr"] > 0.94 > 0.7 > report["frequency_baseline"]["mrr"]
