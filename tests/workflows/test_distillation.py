import json
from pathlib import Path

import pytest

import hf_kg
from hf_kg.hub.locations import STARTERS, compute_model_fingerprint
from hf_kg.training.recipe import Recipe
from hf_kg.workflows import distillation
from tests import toy
from tests.chat_server import get_passage, serve_chat

SCHEMA = {"人物": {"任职": {"$tail": "机构"}, "居住": {"$tail": "地点"}}, "机构": {"位于": {"$tail": "地点"}}}


@pytest.fixture
def raw_file(tmp_path):
    hf_kg.write([hf_kg.Document(document.text) for document in toy.make_documents()], path := tmp_path / "raw.jsonl")
    return path


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Return a chat endpoint that answers with the toy corpus's annotations."""
    answers = {}
    for document in toy.make_documents():
        entities = [entity.to_dict() | {"id": index} for index, entity in enumerate(document.entities)]
        answers[document.text] = {"entities": entities, "relations": document.to_dict()["relations"]}
    with serve_chat(lambda request: answers[get_passage(request)]) as chat_server:
        monkeypatch.setenv("OPENAI_BASE_URL", chat_server.base_url)
        monkeypatch.setenv("HF_KG_LLM_CACHE", str(tmp_path / "cache" / "answers.sqlite"))
        yield chat_server


def test_student_with_fewer_layers_matches_teacher_f1(tmp_path, toy_extractor, toy_file, raw_file):
    student = tmp_path / "student"
    report = hf_kg.distill(toy_extractor, [raw_file], student, validation=toy_file, epochs=12, **toy.FAST_SETTINGS)
    assert [(row["layers"], row["relation_f1"]) for row in report.values()] == [(2, 1), (1, 1)]
    assert len(hf_kg.pipeline(model=student).model.encoder.encoder.layer) == 1
    hf_kg.train(student / "recipe.yaml", output=tmp_path / "retrained")
    assert compute_model_fingerprint(tmp_path / "retrained") == compute_model_fingerprint(student)


def test_student_needs_fewer_layers_than_teacher(cli, tmp_path, toy_extractor, toy_file):
    assert "num_hidden_layers=2" in cli("distill", toy_extractor, toy_file, "-o", tmp_path, "--layers", 2).err


def test_chat_model_teaches_the_starter_on_a_sample(monkeypatch, tmp_path, server, raw_file, toy_extractor):
    monkeypatch.setitem(STARTERS, "zh", Path(toy_extractor))
    monkeypatch.setattr(distillation, "ZERO_SHOT_MAX_DOCUMENTS", 20)
    report = hf_kg.distill("llm:m", raw_file, tmp_path / "student", schema=SCHEMA, epochs=2, batch_size=8)
    assert len(server.requests) == len(hf_kg.read(tmp_path / "student" / "teacher_labels.jsonl")) == 20
    assert Recipe.load(tmp_path / "student" / "recipe.yaml").init == "zh"
    assert report["student"]["layers"] == 2 and report["student"]["relation_f1"] == 1
    assert "layers" not in report["teacher"] and report["teacher"]["documents_per_second"] > 0


def test_student_trains_on_labels_corrected_in_doccano(cli, tmp_path, server, raw_file, toy_extractor):
    student = tmp_path / "student"
    command = ["distill", "llm:m", raw_file, "-o", student, "--schema", json.dumps(SCHEMA), "--max-documents", 12]
    assert cli(*command, "--annotate-only").code == 0 and not (student / "config.json").exists()
    labels_path = student / "teacher_labels.jsonl"
    assert "from_id" in labels_path.read_text()
    labels_path.write_text(corrected := labels_path.read_text().replace(json.dumps("机构"), '"Company"'))
    assert "was modified since" in cli(*command, "--init", toy_extractor).err
    result = cli(*command, "--init", toy_extractor, "--epochs", 1, "--resume")
    assert result.code == 0 and "documents_per_second" in result.out
    assert "Company" in hf_kg.pipeline(student).labels.entities and labels_path.read_text() == corrected
    assert len(server.requests) == 12


def test_teacher_without_findings_is_an_error(tmp_path, raw_file):
    class EmptyAnnotator:
        def annotate(self, documents):
            return iter(documents)

    with pytest.raises(hf_kg.InputError, match="no entity or class in 33 documents"):
        hf_kg.distill(EmptyAnnotator(), raw_file, tmp_path / "student")
    assert not (tmp_path / "student").exists()
