import json

import pytest
import torch
from safetensors.torch import load_file

import hf_kg
from hf_kg import Document, Entity, InputError
from hf_kg.models.extractor.task import ExtractorTask
from hf_kg.training.documents import compute_data_fingerprint, load_corpora
from hf_kg.training.recipe import Recipe
from tests import toy


@pytest.fixture
def train_model(tmp_path, tiny_encoder, toy_file):
    settings = {"train": toy_file, "encoder": tiny_encoder, "epochs": 3, "batch_size": 8, "checkpoint_seconds": 0}
    return lambda name, **overrides: hf_kg.train(output=tmp_path / name, **settings | overrides)


def interrupt_at_step(monkeypatch, step):
    collate_batch, steps = ExtractorTask.collate_batch, iter(range(step))

    def collate_or_interrupt(task, batch):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return collate_batch(task, batch)

    monkeypatch.setattr(ExtractorTask, "collate_batch", collate_or_interrupt)


def have_equal_weights(first, second):
    first, second = (load_file(directory / "model.safetensors") for directory in (first, second))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(("step", "lora_rank"), [(4, 0), (6, 4)])
def test_interrupted_run_resumes_exactly(train_model, tmp_path, monkeypatch, step, lora_rank):
    train_model("uninterrupted", lora_rank=lora_rank)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at_step(patch, step)
        train_model("interrupted", lora_rank=lora_rank)
    assert hf_kg.pipeline(model=tmp_path / "interrupted").labels.relations
    with pytest.raises(InputError, match="--resume"):
        train_model("interrupted", lora_rank=lora_rank)
    with pytest.raises(InputError, match="differs in: data, seed"):
        train_model("interrupted", lora_rank=lora_rank, resume=True, seed=1)
    interrupt_at_step(monkeypatch, 12 - step)
    train_model("interrupted", lora_rank=lora_rank, resume=True)
    assert have_equal_weights(tmp_path / "uninterrupted", tmp_path / "interrupted")


def test_early_stopping_restores_best_weights(train_model, tmp_path, monkeypatch):
    scores, snapshots = [0.2, 0.6, 0.5, 0.4, 0.9], []

    def validate(task):
        snapshots.append(task.model.span_scorer.first_last.weight.clone())
        return {"mean_f1": scores[len(snapshots) - 1]}

    monkeypatch.setattr(ExtractorTask, "validate", validate)
    monkeypatch.setattr(ExtractorTask, "finalize_model", lambda task: {})
    train_model("model", epochs=9, patience=2)
    assert len(snapshots) == 4
    assert load_file(tmp_path / "model/model.safetensors")["span_scorer.first_last.weight"].equal(snapshots[1])


def test_completed_run_is_replaced_only_with_overwrite(train_model):
    train_model("model", epochs=1)
    with pytest.raises(InputError, match="--overwrite"):
        train_model("model", epochs=1)
    with pytest.raises(InputError, match="--init"):
        train_model("model", epochs=2, resume=True)
    assert train_model("model", epochs=1, resume=True) == {}
    assert "mean_f1" in train_model("model", epochs=1, overwrite=True)


def test_non_finite_loss_raises(train_model):
    with pytest.raises(InputError, match="learning rate"):
        train_model("model", head_learning_rate=1e30)


def test_holdout_shares_no_text_with_training(tmp_path):
    (corpus,) = load_corpora(Recipe(train=[toy.save_documents(toy.make_documents() * 2, tmp_path / "twice.jsonl")]))
    assert (len(corpus.train), len(corpus.validation)) == (60, 6)
    assert not {document.text for document in corpus.train} & {document.text for document in corpus.validation}


def test_data_fingerprint_ignores_only_event_metadata():
    metas = {}, {"event": True, "event_index": 1}, {"note": "x"}
    documents = [Document("岑澜", [Entity(0, 2, "人物", meta=meta)]) for meta in metas]
    without_meta, with_event, with_note = (compute_data_fingerprint([document]) for document in documents)
    assert without_meta == with_event != with_note


def test_two_process_run_reports_same_metric_as_single_process_evaluation(launch, tmp_path, tiny_encoder, toy_file):
    flags = ["--train", toy_file, "--validation", toy_file, "--encoder", tiny_encoder, "-o", tmp_path, "--epochs", "25"]
    flags += [f"--set={name}={value}" for name, value in toy.FAST_SETTINGS.items()]
    run = launch("train.py", *flags, "--exact")
    assert "on 2 × " in (tmp_path / "README.md").read_text(encoding="utf-8")
    f1_rows = [line.split() for line in run.out.splitlines() if line.startswith("relation_f1")]
    expected_f1 = hf_kg.evaluate(tmp_path, toy_file, exact=True)["relation_f1"]
    assert f1_rows == [["relation_f1", f"{expected_f1:.4f}"]] and expected_f1 > 0.8
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1


def test_bf16_predictions_are_close_to_fp32(train_model, tmp_path, monkeypatch, toy_extractor):
    # torch emulates bf16 on any CPU. The packed bf16 layers are used only where the CPU supports them.
    monkeypatch.setattr("hf_kg.nn.precision.has_bf16", lambda device: True)
    assert "mean_f1" in train_model("model", epochs=1)
    extract = hf_kg.pipeline(model=toy_extractor)
    bf16_score, fp32_score = (extract("岑澜任职于青禾堂。", exact=exact).relations[0].score for exact in (False, True))
    assert bf16_score != fp32_score and bf16_score == pytest.approx(fp32_score, abs=0.02)
