import json
import shutil

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoTokenizer, BertConfig, BertForQuestionAnswering, ErnieConfig, ErnieModel

import hf_kg
from hf_kg import InputError
from hf_kg.models.uie.configuration import UieConfig
from hf_kg.models.uie.pretrained import load_pretrained_uie
from hf_kg.models.uie.processing import build_prompted_windows
from hf_kg.nn.encoders import load_tokenizer
from hf_kg.schema import Schema
from tests import toy

TEXT = "岑澜任职于青禾堂。"


@pytest.fixture(scope="module")
def pipeline_and_gold(tmp_path_factory, tiny_encoder):
    directory = tmp_path_factory.mktemp("uie")
    text = "岑澜任职于雾岭的青禾堂，很好"
    entities = [("岑澜", "人物"), ("青禾堂", "机构"), ("雾岭", "地点")]
    gold = toy.make_document(text, entities, [(0, "任职", 1), (1, "位于", 2)], classes=["正向"])
    gold.entities[1].classes = ["负向"]
    train_path = toy.save_documents([gold], directory / "data.jsonl")
    hf_kg.train(
        architecture="uie",
        train=train_path,
        output=directory / "model",
        encoder=tiny_encoder,
        epochs=150,
        **toy.FAST_SETTINGS,
    )
    return hf_kg.pipeline(model=directory / "model"), gold


def test_default_schema_is_the_training_schema(pipeline_and_gold):
    pipeline, gold = pipeline_and_gold
    predicted = pipeline(gold)
    assert (toy.get_spans(predicted), toy.get_triples(predicted), predicted.classes) == (
        toy.get_spans(gold),
        toy.get_triples(gold),
        ["正向"],
    )
    assert {entity.text: entity.classes for entity in predicted.entities if entity.classes} == {"青禾堂": ["负向"]}


def test_each_schema_level_is_one_batch_for_all_texts(pipeline_and_gold):
    (pipeline, gold), schema, calls = pipeline_and_gold, {"人物": {"任职": ["位于", "情感倾向[正向，负向]"]}}, []
    hook = pipeline.model.encoder.register_forward_hook(lambda *_: calls.append(1))
    predicted = pipeline([gold.text, "", gold.text], schema=schema)
    hook.remove()
    (person,) = Schema.parse(schema).to_uie(predicted[2])["人物"]
    children = person["relations"]["任职"][0]["relations"]
    assert {name: items[0]["text"] for name, items in children.items()} == {
        "位于": "雾岭",
        "情感倾向[正向，负向]": "负向",
    }
    assert (len(predicted[2].entities), predicted[1].entities, len(calls)) == (3, [], 3)


def test_windows_cover_end_of_text_for_any_prompt_length(tiny_encoder):
    config = UieConfig(encoder_config=BertConfig(max_position_embeddings=64))
    text = "的" * 50 + "雾岭"
    queries = [(f"{subject}的地点", text) for subject in ("阿岑", "上沙湾青禾堂制药有限公司")]
    for examples in build_prompted_windows(load_tokenizer(tiny_encoder), config, queries):
        assert max(map(len, examples)) <= 64
        assert examples[-1].find_token_span(50, 52)


def test_option_that_is_a_substring_of_another_has_its_own_tokens(tiny_encoder):
    config = UieConfig(encoder_config=BertConfig())
    ((example,),) = build_prompted_windows(load_tokenizer(tiny_encoder), config, [("类[不相关,相关]", "好")])
    assert example.options == {"不相关": (3, 5), "相关": (7, 8)}


@pytest.mark.parametrize("prefix", ["encoder", "ernie"])
def test_port_loads_without_remote_code(tmp_path, tiny_encoder, prefix):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    dimensions = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = ErnieConfig(
        vocab_size=len(tokenizer), use_task_id=True, auto_map={"AutoModel": "absent.UIE"}, **dimensions
    )
    heads = {name: torch.nn.Linear(16, 1) for name in ("linear_start", "linear_end")}
    port = torch.nn.ModuleDict({prefix: ErnieModel(config), **heads}).eval()
    config.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    save_file(port.state_dict(), tmp_path / "model.safetensors")

    pipeline, inputs = hf_kg.pipeline(model=tmp_path), tokenizer("人物", TEXT, return_tensors="pt")
    ((example,),) = build_prompted_windows(pipeline.tokenizer, pipeline.model.config, [("人物", TEXT)])
    assert example.input_ids.tolist() == inputs["input_ids"][0].tolist()
    assert example.token_type_ids.tolist() == inputs["token_type_ids"][0].tolist()
    expected = port.linear_end(port[prefix](**inputs).last_hidden_state)[..., 0]
    assert torch.allclose(pipeline.model(**inputs).end_logits, expected, atol=1e-5)
    with pytest.raises(InputError, match="no schema"):
        pipeline(TEXT)


@pytest.mark.parametrize("use_task_id", [True, False])
def test_uie_pytorch_checkpoint_loads(tmp_path, tiny_encoder, use_task_id):
    """uie_pytorch writes no model_type, only a vocab.txt, and layer norm parameters named gamma and beta."""
    vocabulary = AutoTokenizer.from_pretrained(tiny_encoder).get_vocab()
    settings = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    settings |= {"vocab_size": len(vocabulary), "type_vocab_size": 4} | ({"use_task_id": True} if use_task_id else {})
    heads = {name: torch.nn.Linear(16, 1) for name in ("linear_start", "linear_end")}
    port = torch.nn.ModuleDict({"encoder": ErnieModel(ErnieConfig(**settings)), **heads}).eval()
    weights = {
        key.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): tensor.normal_()
        for key, tensor in port.state_dict().items()
    }
    save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(settings | {"architectures": ["UIE"]}))
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": true, "tokenizer_class": "BertTokenizer"}')
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)), "utf-8")

    pipeline = hf_kg.pipeline(model=tmp_path)
    inputs = pipeline.tokenizer("人物", TEXT, return_tensors="pt")
    assert inputs["input_ids"][0, 1] == vocabulary["人"]
    expected = port.linear_end(port.encoder(**inputs).last_hidden_state)[..., 0]
    assert torch.allclose(pipeline.model(**inputs).end_logits, expected, atol=1e-3)


def test_pickled_weights_are_rejected(tmp_path, tiny_encoder):
    shutil.copy(f"{tiny_encoder}/config.json", tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(InputError, match="never unpickles"):
        hf_kg.pipeline(model=tmp_path)


def test_question_answering_output_layers_are_copied(tmp_path, tiny_encoder):
    qa_model = BertForQuestionAnswering.from_pretrained(tiny_encoder)
    qa_model.save_pretrained(tmp_path)
    assert torch.equal(load_pretrained_uie(str(tmp_path)).linear_end.weight[0], qa_model.qa_outputs.weight[1])
