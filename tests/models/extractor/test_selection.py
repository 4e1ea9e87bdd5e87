import pytest
import torch

import hf_kg
from hf_kg import Document, Entity, InputError, Relation
from hf_kg.models.extractor.calibration import apply_precision_target, fit_calibration
from hf_kg.models.extractor.configuration import ExtractorConfig
from hf_kg.models.extractor.pipeline import remove_equivalent_relations
from hf_kg.schema import Schema
from tests import toy

TEXT = "岑澜任职于青禾堂。如今邵屿住在石港。"


def test_each_label_gets_its_own_threshold_or_is_disabled():
    """`precise` is always correct, `graded` only at high scores, and `noisy` in 50% of cases at any score."""
    entities, gold, predicted = [Entity(0, 1, "X"), Entity(1, 2, "X")], [], []
    for index in range(200):
        score = 0.5 + index / 401
        correct = {"precise": True, "graded": score > 0.8, "noisy": index % 2 == 0}
        gold.append(Document("ab", entities, [Relation(0, 1, label) for label in correct if correct[label]]))
        predicted.append(Document("ab", entities, [Relation(0, 1, label, score) for label in correct]))
    config = ExtractorConfig(relation_labels=["graded", "noisy", "precise", "unseen"])
    fit_calibration(config, "relation", gold, predicted)
    apply_precision_target(config, "relation", 0.9)
    thresholds = config.label_thresholds
    assert (thresholds["noisy"], thresholds["unseen"]) == (None, None)
    assert thresholds["precise"] < 0.5 <= thresholds["graded"]


def test_disabled_label_is_reported_only_if_a_schema_selects_it(toy_extractor):
    pipeline = hf_kg.pipeline(toy_extractor)
    pipeline.model.config.label_thresholds = {"任职": None, "居住": 0.5}
    assert toy.get_triples(pipeline(TEXT)) == {("邵屿", "居住", "石港")}
    assert toy.get_triples(pipeline(TEXT, schema={"人物": ["任职"]})) == {("岑澜", "任职", "青禾堂")}


def test_equivalent_relations_give_one_edge():
    document = toy.make_document("Leeds, England; Ada, Bo", [(name, "X") for name in ("Leeds", "England", "Ada", "Bo")])
    rows = [(0, 1, "country", 0.9), (0, 1, "located in", 0.8), (1, 0, "contains", 0.9), (0, 1, "other", 0.6)]
    document.relations = [Relation(*row) for row in [*rows, (2, 3, "spouse", 0.7), (3, 2, "spouse", 0.8)]]
    reduced = remove_equivalent_relations(document, [["located in", "country", "contains"], ["spouse"]])
    assert toy.get_triples(reduced) == {
        ("Leeds", "located in", "England"),
        ("Leeds", "other", "England"),
        ("Bo", "spouse", "Ada"),
    }


def test_self_relation_is_removed_if_training_had_none(toy_extractor):
    self_relation = Document("岑澜岑澜", [Entity(0, 2, "人物"), Entity(2, 4, "人物")], [Relation(0, 1, "任职", 0.9)])
    pipeline = hf_kg.pipeline(toy_extractor)
    assert pipeline.select_annotations(self_relation, Schema.parse({"人物": ["任职"]})).relations == []


def test_predicted_event_triggers_have_event_meta(tmp_path, tiny_encoder):
    gold = toy.make_document("雾岭发生地震", [("雾岭", "地点"), ("地震", "地震")], [(1, "地点", 0)])
    gold.entities[1].meta["event"] = True
    path = toy.save_documents([gold], tmp_path / "events.jsonl")
    hf_kg.train(train=path, output=tmp_path / "model", encoder=tiny_encoder, epochs=80, **toy.FAST_SETTINGS)
    assert [entity.meta for entity in hf_kg.pipeline(tmp_path / "model")(gold.text).entities] == [{}, {"event": True}]


def test_training_continues_a_stored_adapter(tmp_path, tiny_encoder, toy_file):
    settings = toy.FAST_SETTINGS | {"train": toy_file, "lora_rank": 2, "keep_adapter": True, "exact": True}
    hf_kg.train(output=tmp_path / "first", encoder=tiny_encoder, epochs=2, **settings)
    hf_kg.train(output=tmp_path / "second", init=tmp_path / "first/adapter", epochs=0, frozen_layers=1, **settings)
    initial, continued = (
        hf_kg.pipeline(tmp_path / name / "adapter").model.state_dict() for name in ("first", "second")
    )
    torch.testing.assert_close(continued, initial)
    with pytest.raises(InputError, match="stored as an adapter"):
        hf_kg.train(output=tmp_path / "third", init=tmp_path / "first", epochs=0, **settings)


def test_pipeline_rejects_dictionary_input(toy_extractor):
    with pytest.raises(InputError, match="dictionary"):
        hf_kg.pipeline(toy_extractor)({"text": TEXT})


def test_precision_is_rejected_for_a_tagger(tmp_path, toy_file):
    hf_kg.train(train=toy_file, output=tmp_path / "tagger", architecture="bilstm-crf", epochs=0)
    with pytest.raises(InputError, match="needs an extractor"):
        hf_kg.pipeline(tmp_path / "tagger", precision=0.9)
