"""Files of format version 1 still open and give the same results. `fixtures/write_v1.py` wrote them."""

import json
import shutil
from pathlib import Path
from unittest.mock import create_autospec

import pytest
import transformers
from transformers.dynamic_module_utils import get_class_from_dynamic_module

import hf_kg
from hf_kg.inference import DocumentAnnotator
from hf_kg.models.extractor.task import ExtractorTask

FIXTURES = Path(__file__).with_name("fixtures") / "v1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text(encoding="utf-8"))


def assert_same_annotations(documents, expected_records, tolerance=1e-4):
    for document, expected in zip(documents, expected_records, strict=True):
        actual = document.to_dict()
        assert expected["entities"]
        for key in ("entities", "relations"):
            assert actual[key] == [pytest.approx(item, abs=tolerance) for item in expected[key]]


def annotate_texts(models, records):
    return DocumentAnnotator(models, exact=True).annotate(hf_kg.Document(record["text"]) for record in records)


def test_document_file_round_trips():
    path = FIXTURES / "documents.jsonl"
    documents = hf_kg.read(path)
    assert [entity.text for entity in documents[0].entities] == ["Orla Venn", "Lowmoor", "Venn"]
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert json.loads(json.dumps([document.to_dict() for document in documents])) == records
    assert list(map(hf_kg.Document.from_dict, records)) == documents


@pytest.mark.parametrize("model_names", ["extractor", "uie", "tagger", "tagger relation_classifier"])
def test_text_checkpoint_gives_same_annotations(model_names):
    expected = EXPECTED["checkpoints"][model_names]
    assert_same_annotations(annotate_texts([FIXTURES / name for name in model_names.split()], expected), expected)


def test_link_predictor_gives_same_scores():
    predictions = hf_kg.pipeline(FIXTURES / "link_predictor")(head="Fenby", relation="near")
    assert predictions == [pytest.approx(item, abs=1e-4) for item in EXPECTED["checkpoints"]["link_predictor"]]


@pytest.mark.parametrize("name", ["extractor", "uie", "tagger", "relation_classifier", "link_predictor"])
def test_checkpoint_stub_loads_through_transformers(name):
    weights = transformers.pipeline(model=str(FIXTURES / name), trust_remote_code=True).model.state_dict()
    expected = hf_kg.pipeline(FIXTURES / name).model.state_dict()
    assert weights.keys() == expected.keys() and all(weights[key].equal(expected[key]) for key in expected)


@pytest.mark.parametrize(
    ("name", "auto_class"),
    [("tagger", "AutoModelForTokenClassification"), ("relation_classifier", "AutoModelForSequenceClassification")],
)
def test_checkpoint_loads_through_task_auto_class(name, auto_class, tmp_path):
    directory, load = str(FIXTURES / name), getattr(transformers, auto_class).from_pretrained
    model_class = type(hf_kg.pipeline(directory).model)
    assert type(load(directory, trust_remote_code=False)) is model_class
    # A process that has not imported hf_kg gets its config class from the stub.
    config = get_class_from_dynamic_module("modeling_hf_kg.Config", directory).from_pretrained(directory)
    model = load(directory, config=config, trust_remote_code=True)
    assert type(model).__base__ is model_class
    model.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_bytes())["auto_map"][auto_class] == "modeling_hf_kg.Model"


def test_stopped_run_resumes(tmp_path, monkeypatch):
    # The run records its data and its encoder by relative path.
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "v1"))
    collate_batch = create_autospec(ExtractorTask.collate_batch, side_effect=ExtractorTask.collate_batch)
    monkeypatch.setattr(ExtractorTask, "collate_batch", collate_batch)
    hf_kg.train(output="stopped_run", resume=True, **EXPECTED["stopped_run"]["settings"])
    assert collate_batch.call_count == 10
    expected = EXPECTED["stopped_run"]["documents"]
    assert_same_annotations(annotate_texts(["stopped_run"], expected), expected, tolerance=1e-2)
