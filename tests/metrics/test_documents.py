import json

import pytest

from hf_kg.document import Document, Entity, Relation
from hf_kg.metrics.documents import score_documents


def make_document(*relations, head_type="人物"):
    return Document("岑澜与邵屿结婚", [Entity(0, 2, head_type), Entity(3, 5, "人物")], list(relations))


def test_wrong_entity_type_fails_strict_and_passes_boundary_match():
    report = score_documents(
        [make_document(Relation(0, 1, "配偶"))], [make_document(Relation(0, 1, "配偶"), head_type="地点")]
    )
    assert (report["entity_f1"], report["relation_f1"], report["relation_boundary_f1"]) == (0.5, 0, 1)
    assert report["per_label"]["entity"]["人物"] == {"f1": 2 / 3, "precision": 1, "recall": 0.5, "support": 2}
    assert "class_f1" not in report


def test_symmetric_relation_matches_in_reverse_and_counts_once():
    gold, reverse = [make_document(Relation(0, 1, "配偶"))], [make_document(Relation(1, 0, "配偶"))]
    bidirectional = [make_document(Relation(0, 1, "配偶"), Relation(1, 0, "配偶"))]
    assert score_documents(gold, reverse)["relation_f1"] == 0
    assert score_documents(gold, reverse, symmetric=["配偶"])["relation_f1"] == 1
    assert score_documents(gold, bidirectional, symmetric=["配偶"])["relation_f1"] == 1


def test_cluster_relations_are_scored_as_triples():
    text = "岑澜来了，岑澜生于雾岭"
    mentions = [Entity(0, 2, "人物", cluster=0), Entity(5, 7, "人物", cluster=0), Entity(9, 11, "地点", cluster=1)]
    gold = Document(text, mentions, [Relation(0, 2, "生于", between="clusters")])
    entities = [Entity(entity.start, entity.end, entity.label) for entity in mentions] + [Entity(9, 10, "地点")]
    relations = [Relation(1, 2, "生于"), Relation(0, 2, "生于"), Relation(0, 3, "生于"), Relation(1, 3, "生于")]
    assert score_documents([gold], [Document(text, entities, relations[:1])])["relation_f1"] == 1
    report = score_documents([gold], [Document(text, entities, relations)])
    assert (report["relation_precision"], report["relation_recall"]) == (0.5, 1)


def test_document_and_entity_classes_are_scored():
    gold = Document("汤很咸", [Entity(0, 1, "评价维度", classes=["负向"])], classes=["餐饮", "投诉"])
    predicted = Document("汤很咸", [Entity(0, 1, "评价维度", classes=["正向"])], classes=["餐饮"])
    report = score_documents([gold], [predicted])
    assert (report["entity_f1"], report["class_f1"], report["entity_class_f1"]) == (1, pytest.approx(2 / 3), 0)


def test_bootstrap_report_is_serializable_and_deterministic():
    gold, predicted = [make_document()] * 40, [make_document(), make_document(head_type="地点")] * 20
    report = json.loads(json.dumps(score_documents(gold, predicted, bootstrap=100)))
    low, high = report["intervals"]["entity_f1"]
    assert 0.6 < low < report["entity_f1"] == 0.75 < high < 0.9
    assert report == score_documents(gold, predicted, bootstrap=100)
