import json
import shutil

import pytest

import hf_kg
from hf_kg import InputError
from hf_kg.inference.zero_shot.gliner import convert_output
from hf_kg.inference.zero_shot.labels import FlatSchema
from hf_kg.schema import Schema

gliner2 = pytest.importorskip("gliner2")

TEXTS = ["Ida joined Acme", "", "岑澜加入雾岭公司。" * 12]
SCHEMA = [
    {"person": {"$description": "A name", "employer": [], "tone[kind,rude]": []}, "company": []},
    "topic[job,sport]",
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory, tiny_encoder):
    """Return the directory of a GLiNER2 model with random weights."""
    import torch

    torch.manual_seed(0)
    model = gliner2.GLiNER2(gliner2.ExtractorConfig(model_name=tiny_encoder, max_width=2))
    with torch.no_grad():
        model.count_pred[-1].bias[2] = 100  # Two instances of each relation.
    model.save_pretrained(directory := tmp_path_factory.mktemp("gliner"))
    return directory


def test_extract_writes_only_json_with_offsets_in_every_window(checkpoint, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_kg.inference.zero_shot.gliner.MAX_WINDOW_BYTES", 100)
    hf_kg.write([hf_kg.Document(text) for text in TEXTS], path := tmp_path / "in.jsonl")
    result = cli("extract", path, "--model", f"gliner:{checkpoint}", "--schema", json.dumps(SCHEMA))
    english, empty, chinese = (hf_kg.Document.from_dict(json.loads(line)) for line in result.out.splitlines())
    assert not empty.is_annotated and english.entities
    assert max(entity.start for entity in chinese.entities) > 90
    assert max(len(entity.text) for entity in chinese.entities) <= 2
    for document in (english, chinese):
        assert document.classes in (["job"], ["sport"])
        for entity in document.entities:
            assert entity.text == document.text[entity.start : entity.end] and entity.end <= len(document.text)
            assert entity.classes in ([["kind"], ["rude"], []] if entity.label == "person" else [[]])
    assert any(entity.classes for entity in chinese.entities)


def test_relations_come_from_the_model(checkpoint):
    documents = hf_kg.pipeline(f"gliner:{checkpoint}", device="cpu")(TEXTS, schema={"person": ["employer", "friend"]})
    relations = [(document, relation) for document in documents for relation in document.relations]
    assert relations and {document.entities[relation.head].label for document, relation in relations} == {"person"}


def test_relation_ends_take_the_labels_of_entities_or_of_the_schema():
    def make_span(start, end):
        return {"start": start, "end": end, "confidence": 0.5}

    pairs = [{"head": make_span(0, 3), "tail": make_span(*tail)} for tail in [(11, 15), (20, 26)]]
    output = {"entities": {"company": [make_span(11, 15)]}, "relation_extraction": {"employer": pairs}}
    document = convert_output("Ida joined Acme and Quill", output, FlatSchema(Schema.parse(SCHEMA[0])))
    assert document.entities_by_type() == {"company": ["Acme"], "person": ["Ida"], "employer": ["Quill"]}
    assert [(relation.head, relation.tail, relation.score) for relation in document.relations] == [
        (1, 0, 0.25),
        (1, 2, 0.25),
    ]


def test_pickled_weights_and_custom_code_are_rejected(checkpoint, tmp_path):
    directory = shutil.copytree(checkpoint, tmp_path / "model")
    config_path = directory / "encoder_config" / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"auto_map": {"AutoModel": "code.Model"}}))
    with pytest.raises(InputError, match="custom code"):
        hf_kg.pipeline(f"gliner:{directory}")
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"model\.safetensors was not found"):
        hf_kg.pipeline(f"gliner:{directory}")
