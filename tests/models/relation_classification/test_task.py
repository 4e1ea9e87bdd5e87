import itertools
from dataclasses import replace

import pytest
import torch

import hf_kg
from hf_kg import Document, Entity, Relation
from hf_kg.auto import ARCHITECTURES
from hf_kg.errors import InputError, InputWarning
from hf_kg.inference import DocumentAnnotator
from hf_kg.training.recipe import Recipe
from tests import toy

SETTINGS = {"dim": 16, "epochs": 10, "batch_size": 6, "learning_rate": 0.02, "validation_share": 0}
OPTIONS = {"vectors": "random", "hidden_size": 12, "dropout": 0.1}
VERBS = {"caused": "Cause-Effect(e1,e2)", "came from": "Cause-Effect(e2,e1)", "lay near": "Other"}


def make_task(train_path, initial_pipeline=None, **options):
    recipe = Recipe.load(architecture="cnn", train=train_path, dim=16, validation_share=0, options=OPTIONS | options)
    return ARCHITECTURES["cnn"].task(recipe, ARCHITECTURES["cnn"], initial_pipeline)


def get_pair_classes(task):
    names = [task.model.config.classes[index] for index in task.targets.argmax(1)]
    return [(pair.e1.entity_index, pair.e2.entity_index, name) for pair, name in zip(task.pairs, names, strict=True)]


@pytest.fixture(scope="module")
def pairs_file(tmp_path_factory):
    path, nouns = (
        tmp_path_factory.mktemp("pairs") / "pairs.tsv",
        itertools.permutations(["fog", "rain", "mud", "ice"], 2),
    )
    lines = [f"{label}\tThe <e1>{a}</e1> {verb} <e2>{b}</e2>.\n" for a, b in nouns for verb, label in VERBS.items()]
    path.write_text("".join(lines), encoding="utf-8")
    return str(path)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory, pairs_file, tiny_encoder):
    directory = tmp_path_factory.mktemp("rbert")
    settings = {"encoder": tiny_encoder, "epochs": 15, "validation_share": 0, **toy.FAST_SETTINGS}
    hf_kg.train(architecture="rbert", train=pairs_file, output=directory, **settings)
    return str(directory)


@pytest.mark.parametrize(
    ("name", "options"),
    [("cnn", {"swap": True}), ("bilstm-attention", {}), ("bilstm-maxpool", {"entity_features": False})],
)
def test_static_vector_models_learn_directed_pairs(tmp_path, pairs_file, name, options):
    hf_kg.train(architecture=name, train=pairs_file, output=tmp_path, options=OPTIONS | options, **SETTINGS)
    report = hf_kg.evaluate(tmp_path, pairs_file)
    assert [report[f"{average}_f1"] for average in ("micro", "macro", "weighted")] == [1, 1, 1]
    assert report["protocol"].startswith("SemEval")


def test_model_trained_on_pairs_annotates_documents(teacher):
    entities = [(name, "thing") for name in ("mud", "rain", "fog", "ice")]
    document = toy.make_document("The mud came from rain. The fog lay near ice.", entities)
    predicted = hf_kg.pipeline(teacher)(document)
    assert (predicted.entities, toy.get_triples(predicted)) == (document.entities, {("rain", "Cause-Effect", "mud")})


def test_teacher_softens_targets(pairs_file, teacher, toy_file):
    hard_targets, soft_targets = make_task(pairs_file).targets, make_task(pairs_file, teacher=teacher).targets
    assert torch.equal(hard_targets.argmax(1), soft_targets.argmax(1))
    assert (soft_targets > 0).all()
    torch.testing.assert_close(soft_targets.sum(1), hard_targets.sum(1))
    with pytest.raises(InputError, match="classes differ"):
        make_task(toy_file, teacher=teacher)


def test_tagger_and_classifier_together_extract_relations(tmp_path):
    def iter_documents(people, companies):
        for (a, b), (c, d) in itertools.product(
            itertools.permutations(people, 2), itertools.permutations(companies, 2)
        ):
            entities = [(a, "人物"), (c, "机构"), (b, "人物"), (d, "机构")]
            yield toy.make_document(f"{a}任职于{c}，{b}任职于{d}。", entities, [(0, "任职", 1), (2, "任职", 3)])

    train_path = toy.save_documents(list(iter_documents(toy.PEOPLE[:3], toy.COMPANIES)), tmp_path / "train.jsonl")
    models = [tmp_path / "bilstm-crf", tmp_path / "cnn"]
    for directory in models:
        hf_kg.train(
            architecture=directory.name, train=train_path, output=directory, options=OPTIONS, **SETTINGS | {"epochs": 8}
        )
    assert hf_kg.evaluate(models[1], train_path)["micro_f1"] == 1
    [predicted] = DocumentAnnotator(models).annotate([Document("岑澜任职于青禾堂，邵屿任职于沙湾行。")])
    assert toy.get_triples(predicted) == {("岑澜", "任职", "青禾堂"), ("邵屿", "任职", "沙湾行")}
    classify = hf_kg.pipeline(models[1])
    predicted = classify(toy.make_document("岑澜任职于青禾堂。", [("岑澜", "PER"), ("青禾堂", "ORG")]))
    assert toy.get_triples(predicted) == {("岑澜", "任职", "青禾堂")} and predicted.entities[0].label == "PER"
    with pytest.warns(InputWarning, match="relates 人物, 机构"):
        classify(toy.make_document("岑澜任职于青禾堂", [("岑澜", "DRUG"), ("青禾堂", "DISEASE")]))


def test_cluster_relations_label_all_mention_pairs_and_others_get_no_relation(tmp_path):
    entities = [Entity(0, 2, "人", cluster=0), Entity(3, 5, "地"), Entity(7, 9, "人", cluster=0), Entity(10, 12, "地")]
    document = Document("岑澜在雾岭，而岑澜爱石港", entities, [Relation(0, 1, "住", between="clusters")])
    task = make_task(toy.save_documents([document], tmp_path / "train.jsonl"))
    assert sorted(get_pair_classes(task)) == [(0, 1, "住"), (0, 3, "no_relation"), (2, 1, "住"), (2, 3, "no_relation")]


def test_relation_exceeding_window_warns_and_reduces_recall(tmp_path):
    entities, relations = [("岑澜", "人"), ("青禾堂", "厂")], [(0, "任职", 1)]
    documents = [toy.make_document("岑澜" + "的" * gap + "青禾堂", entities, relations) for gap in (10, 500)]
    with pytest.warns(InputWarning, match="1 relations cannot be learnt"):
        task = make_task(toy.save_documents(documents, tmp_path / "train.jsonl"), window=32)
    task.model.classifier.bias.data[task.model.config.label2id["任职"]] = 99
    assert task.compute_metrics(documents, task.create_pipeline()(documents))["relation_recall"] == 0.5


def test_init_keeps_existing_classes_and_weights(tmp_path, pairs_file):
    initial_pipeline = make_task(pairs_file).create_pipeline()
    (path := tmp_path / "more.tsv").write_text("Agent(e2,e1)\t<e1>fog</e1> by <e2>ice</e2>\n", encoding="utf-8")
    task = make_task(str(path), initial_pipeline)
    assert task.model.config.classes == [*initial_pipeline.model.config.classes, "Agent(e1,e2)", "Agent(e2,e1)"]
    assert torch.equal(task.model.classifier.weight[:3], initial_pipeline.model.classifier.weight)


def test_invalid_training_data_is_rejected(tmp_path, pairs_file, toy_file):
    with pytest.raises(InputError, match="mixes marked pairs"):
        make_task([pairs_file, toy_file])
    with pytest.raises(InputError, match="swap is for marked pairs"):
        make_task(toy_file, swap=True)
    documents = [replace(document, relations=[]) for document in toy.make_documents()]
    with pytest.raises(InputError, match="No training document has a relation"):
        make_task(toy.save_documents(documents, tmp_path / "entities.jsonl"))
