"""The contract that every architecture must satisfy, tested on tiny random weights."""

import json
import subprocess
import sys

import numpy as np
import pytest

import hf_kg
from hf_kg.auto import ARCHITECTURES
from hf_kg.models.link_prediction.pipeline import LinkPredictor
from hf_kg.models.static import StaticConfig
from hf_kg.training.recipe import Recipe
from tests import toy

STATIC_MODEL_SETTINGS = {"dim": 16, "epochs": 12, "batch_size": 4, "learning_rate": 0.02}
MIN_SCORES = {
    "extraction": {"entity_f1": 0.95, "relation_f1": 0.95},
    "tagging": {"entity_f1": 0.95},
    "relation_classification": {"micro_f1": 0.95},
    "link_prediction": {"mrr": 0.7},
}

# Plain transformers in a fresh process: hf_kg is first imported by the checkpoint's stub.
RELOAD_SCRIPT = """
import json, sys, transformers

def reload_and_score(directory):
    pipeline = transformers.pipeline(model=directory, trust_remote_code=True)
    model = transformers.AutoModel.from_pretrained(directory, trust_remote_code=True)
    assert all(map(lambda a, b: a.equal(b.cpu()), model.state_dict().values(), pipeline.model.state_dict().values()))
    from tests.test_contract import collect_scores
    return collect_scores(pipeline)

print(json.dumps([reload_and_score(directory) for directory in sys.argv[1:]]))
"""


def collect_scores(pipeline, batch_size=None):
    """Return the score of each prediction, keyed by its index and label."""
    if isinstance(pipeline, LinkPredictor):
        heads = pipeline.entities[:4]
        batches = [heads] if batch_size is None else [[name] for name in heads]
        scores = np.concatenate([pipeline.score_tails(batch, ["任职"] * len(batch)) for batch in batches])
        return dict(zip(map(str, np.ndindex(scores.shape)), scores.ravel().tolist(), strict=True))
    return {
        f"{document_index} {index} {prediction.label}": prediction.score
        for document_index, document in enumerate(pipeline(toy.make_documents()[:8], exact=True, batch_size=batch_size))
        for index, prediction in enumerate(document.entities + document.relations)
        if prediction.score is not None
    }


@pytest.fixture(scope="module")
def recipes(tmp_path_factory, tiny_encoder, toy_file):
    directory = tmp_path_factory.mktemp("contract")
    graph = directory / "graph"
    graph.mkdir()
    triples = sorted(set().union(*map(toy.get_triples, toy.make_documents()[:20])))
    (graph / "train.tsv").write_text("".join("\t".join(triple) + "\n" for triple in triples), encoding="utf-8")
    (graph / "valid.tsv").write_text("\t".join(min(toy.get_triples(toy.make_documents()[20]))), encoding="utf-8")

    def make_recipe(name):
        if ARCHITECTURES[name].task_type == "link_prediction":
            settings = {"train": graph, "dim": 16, "epochs": 60, "options": {"smoothing": 0.0}}
        elif issubclass(ARCHITECTURES[name].config, StaticConfig):
            settings = STATIC_MODEL_SETTINGS | {"options": {"vectors": "random", "hidden_size": 32, "dropout": 0.1}}
        else:
            settings = toy.FAST_SETTINGS | {"encoder": tiny_encoder, "epochs": 25}
        settings = {"train": toy_file, "validation_share": 0, "output": directory / name} | settings
        return Recipe.load(architecture=name, **settings)

    return {name: make_recipe(name) for name in ARCHITECTURES}


@pytest.fixture(scope="module")
def trained(recipes):
    for recipe in recipes.values():
        hf_kg.train(recipe)
    return {name: recipe.output for name, recipe in recipes.items()}


def test_registry_lists_all_architectures():
    assert len(ARCHITECTURES) == 20


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_model_fits_toy_corpus(name, recipes, trained):
    report = hf_kg.evaluate(trained[name], recipes[name].train[0], "train")
    for metric, minimum in MIN_SCORES[ARCHITECTURES[name].task_type].items():
        assert report[metric] > minimum


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_scores_are_independent_of_batch_size(name, trained):
    pipeline = hf_kg.pipeline(model=trained[name])
    scores = collect_scores(pipeline)
    assert scores and scores == pytest.approx(collect_scores(pipeline, batch_size=1), abs=1e-4)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_trainable_parameter_gets_a_gradient(name, recipes):
    task = ARCHITECTURES[name].task(recipes[name], ARCHITECTURES[name], None)
    task.model.train()
    task.model(**task.collate_batch(task.make_batches(np.random.default_rng(0))[0])).loss.backward()
    assert [key for key, tensor in task.model.named_parameters() if tensor.requires_grad and tensor.grad is None] == []


def test_checkpoints_give_same_scores_through_plain_transformers(trained, pytestconfig):
    command = [sys.executable, "-c", RELOAD_SCRIPT, *trained.values()]
    process = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert process.returncode == 0, process.stderr
    for directory, reloaded in zip(trained.values(), json.loads(process.stdout), strict=True):
        assert reloaded == pytest.approx(collect_scores(hf_kg.pipeline(model=directory)), abs=1e-6)
