import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

import hf_kg
from hf_kg import InputError
from hf_kg.hub.locations import compute_model_fingerprint
from hf_kg.hub.uploading import push_checkpoint
from hf_kg.training.recipe import Recipe
from tests import toy


@pytest.fixture(scope="module")
def trained_model(tmp_path_factory, tiny_encoder, toy_file):
    directory = tmp_path_factory.mktemp("output") / "my-extractor"
    settings = toy.FAST_SETTINGS | {"lora_rank": 8, "keep_adapter": True, "epochs": 30, "patience": 30}
    return directory, hf_kg.train(train=toy_file, output=directory, encoder=tiny_encoder, **settings)


def test_adapter_matches_merged_checkpoint(trained_model):
    merged, adapter = (
        hf_kg.pipeline(model=directory)("岑澜任职于青禾堂。", exact=True)
        for directory in (trained_model[0], trained_model[0] / "adapter")
    )
    assert toy.get_triples(merged) == toy.get_triples(adapter) == {("岑澜", "任职", "青禾堂")}
    assert adapter.relations[0].score == pytest.approx(merged.relations[0].score, abs=0.01)


def test_model_card_has_results_runnable_snippet_and_no_local_path(trained_model, monkeypatch, capsys):
    directory, scores = trained_model
    card = ModelCard.load(directory / "README.md")
    results = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert results["entity_f1"] == round(scores["entity_f1"], 4)
    assert str(directory.parents[1]) not in card.content
    monkeypatch.chdir(directory.parent)
    exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("Document(")
    assert Recipe.load(directory / "recipe.yaml").warmup == 0.06


def test_fingerprint_depends_on_weights_not_directory(trained_model, toy_extractor, tmp_path):
    copy = shutil.copytree(trained_model[0], tmp_path / "copy")
    copied, original, other = map(compute_model_fingerprint, (copy, trained_model[0], toy_extractor))
    assert copied == original != other


def test_newer_or_corrupt_checkpoint_is_rejected(toy_extractor, tmp_path):
    directory = shutil.copytree(toy_extractor, tmp_path / "copy")
    (directory / "model.safetensors").write_bytes(b"truncated")
    with pytest.raises(InputError, match="damaged"):
        hf_kg.pipeline(model=directory)
    config = directory / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        hf_kg.pipeline(model=directory)


def test_no_code_from_a_checkpoint_is_executed(toy_extractor, tmp_path):
    directory = shutil.copytree(toy_extractor, tmp_path / "copy")
    (directory / "modeling_hf_kg.py").write_text("raise SystemExit")
    assert hf_kg.pipeline(model=directory)("岑澜任职于青禾堂。").relations


def test_weights_have_same_permissions_as_other_files(toy_extractor):
    assert len({path.stat().st_mode for path in Path(toy_extractor).iterdir()}) == 1


def get_uploaded_files(hub):
    create_request = json.loads(hub.request_bodies["/api/repos/create"])
    assert create_request.get("private") is True or create_request.get("visibility") == "private"
    _, *changes = map(json.loads, hub.request_bodies["/api/models/me/toy/commit/main"].splitlines())
    return {change["value"]["path"] for change in changes}


EXPECTED_FILES = {
    "README.md",
    "config.json",
    "model.safetensors",
    "modeling_hf_kg.py",
    "tokenizer.json",
    "tokenizer_config.json",
}


def test_push_is_private_and_uploads_only_model_files(hub, tmp_path, tiny_encoder, toy_file):
    (tmp_path / "notes.txt").write_text("user data")
    hf_kg.train(train=toy_file, output=tmp_path, encoder=tiny_encoder, epochs=0, push="me/toy")
    assert get_uploaded_files(hub) == EXPECTED_FILES


@pytest.mark.parametrize("architecture", ["extractor", "uie", "bilstm-crf"])
def test_uploaded_files_contain_no_local_path(tmp_path, tiny_encoder, toy_file, architecture):
    (vectors := tmp_path / "vectors.txt").write_text("岑 0.1 0.2\n澜 0.3 0.4\n", "utf-8")
    settings = {"options": {"vectors": vectors}} if architecture == "bilstm-crf" else {"encoder": tiny_encoder}
    hf_kg.train(architecture=architecture, train=toy_file, output=tmp_path / "first", epochs=0, **settings)
    hf_kg.train(
        architecture=architecture, train=toy_file, output=tmp_path / "second", epochs=0, init=tmp_path / "first"
    )
    for directory, name in product(("first", "second"), EXPECTED_FILES):
        assert tmp_path.parent.name.encode() not in (tmp_path / directory / name).read_bytes(), name


def test_push_without_access_fails_before_training(hub, tmp_path, tiny_encoder, toy_file):
    del hub.routes["/api/repos/create"]
    with pytest.raises(InputError, match="hf auth login"):
        hf_kg.train(train=toy_file, output=tmp_path / "model", encoder=tiny_encoder, push="me/toy")
    assert not (tmp_path / "model").exists()


def test_resume_retries_a_failed_upload(hub, tmp_path, tiny_encoder, toy_file):
    settings = {"train": toy_file, "output": tmp_path, "encoder": tiny_encoder, "epochs": 0, "push": "me/toy"}
    commit_handler = hub.routes.pop("/api/models/me/toy/commit/main")
    with pytest.raises(InputError, match="--resume") as exc_info:
        hf_kg.train(**settings)
    assert "hf upload" not in str(exc_info.value)
    hub.routes["/api/models/me/toy/commit/main"] = commit_handler
    hub.request_bodies.clear()
    hf_kg.train(**settings, resume=True)
    assert get_uploaded_files(hub) == EXPECTED_FILES


def test_push_to_hub_is_private(hub, toy_extractor, monkeypatch):
    monkeypatch.setattr("transformers.utils.hub.create_and_tag_model_card", lambda *_, **__: ModelCard("---\n{}\n---"))
    hf_kg.pipeline(model=toy_extractor).push_to_hub("me/toy")
    assert get_uploaded_files(hub) == EXPECTED_FILES


def test_push_to_public_repository_is_rejected(hub, toy_extractor):
    hub.repository["private"] = False
    with pytest.raises(InputError, match="is public"):
        push_checkpoint(toy_extractor, "me/toy")
    assert not any("commit" in path for path in hub.request_bodies)


def test_adapter_requests_pinned_encoder_revision(trained_model, tmp_path, monkeypatch):
    directory = shutil.copytree(trained_model[0] / "adapter", tmp_path / "adapter")
    settings = json.loads((directory / "config.json").read_bytes())
    assert settings["encoder_revision"] is None
    (directory / "config.json").write_text(json.dumps(settings | {"encoder_revision": "a" * 40}))

    def raise_not_found(name, revision, **options):
        raise OSError(f"no {revision[:3]}")

    monkeypatch.setattr("transformers.AutoModel.from_pretrained", raise_not_found)
    with pytest.raises(InputError, match=r"no aaa.*hf download .* --revision a{40}"):
        hf_kg.pipeline(model=directory)
