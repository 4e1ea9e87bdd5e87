import evaluate
import pytest

from hf_kg import metrics
from hf_kg.document import Document, Entity, Relation
from hf_kg.errors import InputError


@pytest.fixture(autouse=True)
def enable_offline_mode(monkeypatch):
    monkeypatch.setattr(evaluate.config, "HF_EVALUATE_OFFLINE", True)


def test_span_f1_accepts_mode():
    metric, tags = metrics.load("span_f1"), {"references": [["B-药", "I-药"]], "predictions": [["I-药", "I-药"]]}
    assert (metric.compute(**tags)["f1"], metric.compute(**tags, mode="strict")["f1"]) == (1, 0)


def test_class_f1_accepts_bootstrap():
    gold = ["Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)", "Other"]
    report = metrics.load("class_f1").compute(references=gold, predictions=[gold[0], gold[0], "Other"], bootstrap=10)
    assert (report["macro_f1"], report["accuracy"]) == (0.5, 2 / 3)
    assert "macro_f1" in report["intervals"]


def test_ranks_loads_by_path():
    assert evaluate.load(str(metrics.MODULES["ranks"])).compute(predictions=[1, 4])["mrr"] == 0.625


def test_relation_f1_takes_documents_and_records():
    gold = Document("岑澜生于雾岭", [Entity(0, 2, "人物"), Entity(4, 6, "地点")], [Relation(0, 1, "出生地")])
    mistyped = gold.to_dict()
    mistyped["entities"][1] |= {"label": "机构", "score": 0.6}
    mistyped["entities"][0] |= {"id": 7, "classes": None}
    metric = metrics.load("relation_f1")
    metric.add(prediction=gold, reference=gold)
    report = metric.compute(predictions=[mistyped], references=[gold])
    assert (report["entity_f1"], report["relation_f1"], report["relation_boundary_f1"]) == (0.75, 0.5, 1)


def test_unknown_name_error_lists_metrics():
    with pytest.raises(InputError, match="class_f1, ranks, relation_f1, span_f1"):
        metrics.load("bleu")
