import json
import shutil
from itertools import product

import pytest
import yaml

import hf_kg
from hf_kg.document import PartialSupervision
from hf_kg.errors import InputError
from tests import toy

DOCUMENTS = toy.make_documents()
# The toy model has only seen 住在, so it also predicts 居住 for these texts.
FALSE_TEXTS = [f"如今{person}不在{town}。" for person, town in product(toy.PEOPLE, toy.TOWNS)]
SETTINGS = {"lora_rank": 0, "learning_rate": 2e-3, "batch_size": 4, "average": 0}


@pytest.fixture
def graph(tmp_path, toy_extractor):
    texts = [document.text for document in DOCUMENTS[::2]] + FALSE_TEXTS[::2]
    return hf_kg.build([{"text": text} for text in texts], tmp_path / "graph", model=toy_extractor)


def count_retained(pipeline):
    """Return the number of toy documents whose entities and relations `pipeline` predicts exactly."""
    pairs = zip(DOCUMENTS, pipeline([document.text for document in DOCUMENTS]), strict=True)
    return sum((toy.get_spans(a), toy.get_triples(a)) == (toy.get_spans(b), toy.get_triples(b)) for a, b in pairs)


def read_config(directory):
    return json.loads((directory / "config.json").read_bytes())


def test_rejections_alone_remove_false_edges_without_forgetting(tmp_path, toy_extractor):
    stated = {(document.entities[0].text, document.entities[1].text) for document in DOCUMENTS[::2]}
    reviewed = [text for text in FALSE_TEXTS if (text[2:4], text[6:8]) not in stated]
    unseen = [text for text in FALSE_TEXTS if text not in reviewed]
    records = [{"text": text} for text in [*(document.text for document in DOCUMENTS[::2]), *reviewed]]
    graph = hf_kg.build(records, tmp_path / "graph", model=toy_extractor)
    graph.review_edges([edge["id"] for edge in graph.query() if "不在" in edge["evidence"][0]["quote"]], accepted=False)
    hf_kg.train(train=graph, init=toy_extractor, output=tmp_path / "model", epochs=20, **SETTINGS)
    before, after = hf_kg.pipeline(toy_extractor), hf_kg.pipeline(tmp_path / "model")
    false_counts = [sum(len(document.relations) for document in model(unseen)) for model in (before, after)]
    assert false_counts[1] < false_counts[0] / 2
    assert count_retained(after) >= count_retained(before) - 1


def test_schema_and_thresholds_are_kept_and_extended(tmp_path, graph, toy_extractor, cli):
    initial = shutil.copytree(toy_extractor, tmp_path / "initial")
    fitted = {"thresholds": {"entity": 0.4, "relation": 0.3}, "label_thresholds": {"位于": 0.6}, "window": 48}
    fitted |= {"calibration": {"relation": [1.1, 0.2]}, "spaced_punctuation": True}
    (initial / "config.json").write_text(json.dumps(expected := read_config(initial) | fitted))
    edge = graph.query(relation="任职")[0]
    graph.retype_entity(edge["tail"]["id"], "商号")
    graph.relabel_edge(graph.query(edge["head"]["id"], "任职", edge["tail"]["name"])[0]["id"], "经营")
    command = "train", "--train", graph.directory, "--init", initial, "-o", tmp_path / "model", "--epochs", 1
    assert cli(*command).code == 0
    actual = read_config(tmp_path / "model")
    assert {name for name in expected if actual[name] != expected[name]} == {
        "entity_labels",
        "relation_labels",
        "signatures",
    }
    assert actual["entity_labels"] == [*expected["entity_labels"], "商号"]
    assert actual["signatures"] == sorted([*expected["signatures"], ["人物", "经营", "商号"]])
    recipe = yaml.safe_load((tmp_path / "model/recipe.yaml").read_bytes())
    assert (recipe["train"], recipe["options"]) == ([str(graph.directory)], {"incremental": True})
    assert cli(*command, "--resume").code == 0


def test_added_edges_teach_a_new_relation_and_a_retype_replaces_the_old_type(tmp_path, graph, toy_extractor):
    for text in FALSE_TEXTS[::2]:
        graph.add_edge(text[2:4], "离开", text[6:8], quote=text, head_type="人物", tail_type="地点")
    graph.retype_entity("长风社", "地点")
    hf_kg.train(train=graph, init=toy_extractor, output=tmp_path / "model", epochs=20, **SETTINGS)
    left, lives, works = hf_kg.pipeline(tmp_path / "model")(
        [FALSE_TEXTS[1], "如今岑澜住在石港。", "岑澜任职于长风社。"]
    )
    assert ("岑澜", "离开", "石港") in toy.get_triples(left) and toy.get_triples(lives) == {("岑澜", "居住", "石港")}
    assert works.entities_by_type() == {"人物": ["岑澜"], "地点": ["长风社"]}


def test_graph_trains_a_new_model_only_with_complete_annotations(tmp_path, graph, tiny_encoder, toy_file):
    settings = {"output": tmp_path / "model", "encoder": tiny_encoder, "epochs": 1}
    with pytest.raises(InputError, match="no decision"):
        hf_kg.train(train=graph, **settings)
    graph.reject(graph.query()[0]["id"])
    with pytest.raises(InputError, match="Pass --init"):
        hf_kg.train(train=graph, **settings)
    with pytest.warns(hf_kg.InputWarning, match="repeat a training text"):
        assert "entity_f1" in hf_kg.train(train=[graph, toy_file], validation=toy_file, **settings)
    annotated_graph = hf_kg.build(toy_file, tmp_path / "annotated", annotated=True)
    assert "entity_f1" in hf_kg.train(train=annotated_graph, architecture="encoder-crf", overwrite=True, **settings)


def test_partial_documents_alone_train_incrementally_under_the_model_labels(tmp_path, toy_extractor):
    document = toy.make_document("岑澜任职于青禾堂。", [("青禾堂", "ORG")], partial=PartialSupervision())
    hf_kg.train(train=[document], init=toy_extractor, output=tmp_path / "model")
    pipeline = hf_kg.pipeline(tmp_path / "model")
    assert pipeline.labels.entities == ["人物", "地点", "机构"]
    assert count_retained(pipeline) >= count_retained(hf_kg.pipeline(toy_extractor)) - 1
