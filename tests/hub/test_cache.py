"""A cached encoder loads without a request to the Hub."""

import json
import shutil

import pytest
from huggingface_hub import constants

import hf_kg
from hf_kg import InputError
from hf_kg.nn.encoders import get_cached_revision, load_encoder_config

COMMIT = "a" * 40


@pytest.fixture
def snapshot(hub, tmp_path, monkeypatch, tiny_encoder):
    """The cache after a starter's download: a snapshot of me/encoder, requested by commit, without refs/main."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(tiny_encoder, tmp_path / "cache/models--me--encoder/snapshots" / COMMIT)


@pytest.mark.parametrize("offline", [False, True])
def test_train_and_extract_make_no_request(hub, snapshot, cli, tmp_path, toy_file, monkeypatch, offline):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    hf_kg.train(train=toy_file, output=tmp_path / "model", encoder="me/encoder", epochs=0, keep_adapter=True)
    assert json.loads((tmp_path / "model/adapter/config.json").read_bytes())["encoder_revision"] == COMMIT
    assert cli("extract", toy_file, "--model", tmp_path / "model/adapter").code == 0
    assert not hub.request_bodies


@pytest.mark.parametrize("architecture", ["uie", "encoder-crf", "bilstm-crf"])
def test_other_architectures_train_without_a_request(hub, snapshot, tmp_path, toy_file, architecture):
    hf_kg.train(architecture=architecture, train=toy_file, output=tmp_path / "model", encoder="me/encoder", epochs=0)
    assert not hub.request_bodies
    assert str(snapshot) not in (tmp_path / "model/config.json").read_text("utf-8")


def test_main_takes_precedence_over_a_newer_snapshot(snapshot):
    shutil.copytree(snapshot, snapshot.with_name("b" * 40), copy_function=shutil.copyfile)
    assert get_cached_revision("me/encoder") == "b" * 40
    (refs := snapshot.parents[1] / "refs").mkdir()
    (refs / "main").write_text(COMMIT)
    assert get_cached_revision("me/encoder") == COMMIT


def test_missing_encoder_is_requested_and_reported(hub, snapshot):
    with pytest.raises(InputError, match="hf download me/other"):
        load_encoder_config("me/other")
    assert hub.request_bodies
