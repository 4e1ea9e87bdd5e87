"""Token-classification models of transformers, run as taggers."""

import json
import shutil
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers

import hf_kg
from hf_kg import InputError
from hf_kg.hub.checkpoints import load_trainable_pipeline
from hf_kg.models.ner.pretrained import normalize_tag
from tests import toy
from tests.hub_tagger import BIO_TAGS, save_tagger

TEXT = "Orla Venn left 雾岭 in 1987 with 岑澜."
EXPECTED = [("Orla Venn", "PER"), ("雾岭", "LOC"), ("1987", "DATE"), ("岑澜", "PER")]


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return save_tagger(tmp_path_factory.mktemp("tagger"))


def get_entities(document):
    return [(document.text[entity.start : entity.end], entity.label) for entity in document.entities]


def update_config(directory, **values):
    path = Path(directory, "config.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values))


@pytest.mark.parametrize(
    "tags",
    [
        BIO_TAGS,
        ["B-PER", "E-PER", "B-PER", "E-PER", "B-LOC", "E-LOC", "S-DATE", "S-LOC", "S-LOC"],
        [f"I-{tag[2:]}" for tag in BIO_TAGS],
        [tag[2:] for tag in BIO_TAGS],
    ],
    ids=["BIO", "BIOES", "IO", "plain"],
)
def test_each_scheme_gives_whole_words(tmp_path, tags):
    assert get_entities(hf_kg.pipeline(save_tagger(tmp_path, tags))(TEXT)) == EXPECTED


def test_distilbert_scores_match_transformers(tmp_path):
    directory = save_tagger(tmp_path, model_type="distilbert")
    [expected] = transformers.pipeline("token-classification", str(directory), aggregation_strategy="first")(
        "Orla Venn"
    )
    [entity] = hf_kg.pipeline(directory)("Orla Venn", exact=True).entities
    assert (entity.start, entity.end, entity.score) == (0, 9, pytest.approx(expected["score"], abs=1e-5))


@pytest.mark.parametrize("separator", [" ", "\n\n", " and "])
def test_long_text_keeps_every_entity(tagger, separator):
    text = separator.join([TEXT.removesuffix(".") if separator == " and " else TEXT] * 200)
    assert get_entities(hf_kg.pipeline(tagger)(text)) == EXPECTED * 200


@pytest.mark.parametrize("model_type", ["albert", "deberta-v2", "gpt2", "modernbert", "xlm-roberta"])
def test_other_architectures_tag_a_word_by_its_space_token(tmp_path, model_type):
    backend = tokenizers.Tokenizer(
        tokenizers.models.Unigram([(piece, -1) for piece in ("<unk>", "▁", "▁in", "Leeds")], 0)
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    tags = {0: "B-LOC", 1: "B-PER"}
    config = transformers.AutoConfig.for_model(model_type, id2label=tags, vocab_size=4, pad_token_id=0, **sizes)
    model = transformers.AutoModelForTokenClassification.from_config(config).eval()
    model.save_pretrained(tmp_path)
    with torch.no_grad():
        scores, tag_ids = model(torch.tensor([[2, 1, 3]])).logits[0].softmax(-1).max(-1)
    entity = hf_kg.pipeline(tmp_path)("in Leeds", exact=True).entities[1]
    assert (entity.text, f"B-{entity.label}") == ("Leeds", tags[tag_ids[1].item()])
    assert entity.score == pytest.approx(scores[1].item(), abs=1e-6)


def test_blank_text_has_no_entity(tagger):
    assert [document.entities for document in hf_kg.pipeline(tagger)(["", " \n"])] == [[], []]


def test_tag_spellings_are_normalized():
    tags = ["b-per", "PER-B", "ORG_I", "B-GRADE-B", "0", "[PAD]", "<s>", "EMAIL"]
    assert list(map(normalize_tag, tags)) == ["B-per", "B-PER", "I-ORG", "B-GRADE-B", "O", "O", "O", "EMAIL"]


def test_chain_matches_synonymous_labels_in_build_and_evaluate(tagger, tiny_encoder, tmp_path, cli):
    entities = [("岑澜", "人物"), ("雾岭", "地点")]
    documents = [toy.make_document(text, entities, [(0, "居住", 1)]) for text in ("岑澜住在雾岭。", "雾岭是岑澜的家。")]
    data, classifier = toy.save_documents(documents, tmp_path / "gold.jsonl"), tmp_path / "classifier"
    settings = {"epochs": 5, "learning_rate": 0.02, "dim": 8, "options": {"vectors": "random", "hidden_size": 8}}
    hf_kg.train(architecture="cnn", train=data, output=classifier, **settings)

    graph = hf_kg.build(data, tmp_path / "graph", model=[tagger, classifier])
    assert [(edge["head"]["name"], edge["relation"], edge["tail"]["name"]) for edge in graph.edges()] == [
        ("岑澜", "居住", "雾岭")
    ]
    assert hf_kg.evaluate(tagger, data)["entity_f1"] == 1
    report = json.loads(cli("evaluate", classifier, tagger, data, "--json").out)
    assert report["relation_f1"] == 1 and "LOC as 地点, PER as 人物" in report["protocol"]


def test_unusable_checkpoints_are_rejected(tagger, tmp_path):
    directory = shutil.copytree(tagger, tmp_path / "copy")
    with pytest.raises(InputError, match="--encoder"):
        load_trainable_pipeline(directory)
    update_config(directory, id2label={index: f"LABEL_{index}" for index in range(6)})
    with pytest.raises(InputError, match="Set id2label"):
        hf_kg.pipeline(directory)
    update_config(directory, num_hidden_layers=2)
    with pytest.raises(InputError, match="Missing weight"):
        hf_kg.pipeline(directory)
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(InputError, match="no safetensors"):
        hf_kg.pipeline(directory)


def test_loading_uses_no_hub_kernel(tagger, toy_extractor, tmp_path, monkeypatch):
    def fail(*arguments, **options):
        pytest.fail("A kernel was requested")

    monkeypatch.setattr("transformers.modeling_utils.kernelize", fail)
    monkeypatch.setattr("transformers.modeling_utils.lazy_import_flash_attention", fail)
    for source in (tagger, Path(toy_extractor)):
        directory = shutil.copytree(source, tmp_path / source.name)
        update_config(directory, attn_implementation="kernels-community/flash-attn2")
        assert hf_kg.pipeline(directory)("岑澜任职于青禾堂。").entities
