import json

import pytest

import hf_kg
from hf_kg import InputError, InputWarning
from hf_kg.inference import DocumentAnnotator
from hf_kg.inference.annotator import AnnotationError
from hf_kg.schema import Schema
from tests import toy


def test_errors_file_exposes_a_wrong_annotation(toy_extractor, tmp_path, cli):
    gold = toy.make_document("岑澜任职于青禾堂。", [("岑澜", "人物"), ("青禾堂", "机构")], [(1, "任职", 0)])
    data, errors_path = toy.save_documents([gold], tmp_path / "gold.jsonl"), tmp_path / "errors.jsonl"
    assert cli("evaluate", toy_extractor, data, "--errors", errors_path).code == 0
    [record] = map(json.loads, errors_path.read_text("utf-8").splitlines())
    assert (record["cause"], record["quote"], record["line"]) == ("direction", gold.text, 1)
    assert [span["text"] for span in record["predicted"]["spans"]] == ["岑澜", "青禾堂"]


def test_perfect_model_empties_an_earlier_errors_file(toy_extractor, tmp_path):
    (errors_path := tmp_path / "errors.jsonl").write_text("{}\n")
    gold = toy.make_document("岑澜任职于青禾堂。", [("岑澜", "人物"), ("青禾堂", "机构")], [(0, "任职", 1)])
    hf_kg.evaluate(toy_extractor, [gold], errors=errors_path)
    assert errors_path.read_text() == ""


def test_errors_file_is_never_the_gold_data(toy_extractor, tmp_path):
    toy.save_documents(toy.make_documents()[:2], data := tmp_path / "gold.jsonl")
    content = data.read_bytes()
    for errors_path in (data, tmp_path / "errors.csv"):
        with pytest.raises(InputError, match=errors_path.name):
            hf_kg.evaluate(toy_extractor, data, errors=errors_path)
    assert data.read_bytes() == content


def test_disjoint_labels_give_a_warning(toy_extractor):
    with pytest.warns(InputWarning, match="No predicted entity label"):
        hf_kg.evaluate(toy_extractor, [toy.make_document("岑澜任职于青禾堂。", [("岑澜", "药物")])])


@pytest.mark.parametrize("schema", [None, ["人物"]])
def test_zero_shot_model_gets_a_schema_and_failures_are_not_scored(monkeypatch, schema):
    gold = toy.make_documents()[:3]

    def annotate(annotator, documents):
        assert annotator.schema == (Schema.parse(schema) if schema else Schema.from_documents(gold))
        return [AnnotationError("The model refused"), *documents[1:]]

    monkeypatch.setattr(DocumentAnnotator, "annotate", annotate)
    with pytest.warns(InputWarning):
        report = hf_kg.evaluate("llm:test", gold, schema=schema)
    assert (report["relation_f1"], report["support"]["relation"]) == (1, 2)
    assert "1 of 3 documents failed" in report["protocol"]
