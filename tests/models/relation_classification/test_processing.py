import pytest
import torch

from hf_kg import Document, Entity
from hf_kg.auto import ARCHITECTURES
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.documents.marked import get_pair_label, parse_marked
from hf_kg.models.relation_classification.configuration import RBertConfig
from hf_kg.models.relation_classification.pipeline import RelationPipeline
from hf_kg.models.relation_classification.processing import PairProcessor
from hf_kg.nn.encoders import load_encoder_config, load_tokenizer
from tests import toy

CLASSES = ["Other", "founded(e1,e2)", "founded(e2,e1)"]


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return load_tokenizer(tiny_encoder)


def decode_pairs(tokenizer, document, **fields):
    """Return, for each pair, the decoded model input without special tokens, and its e1 and e2 spans."""
    processor, rows = PairProcessor(RBertConfig(**fields), tokenizer), []
    for pair in processor.build_pairs([parse_marked(document) if isinstance(document, str) else document])[0]:
        inputs = processor.collate_batch([pair])
        tokens = [token.removeprefix("##") for token in tokenizer.convert_ids_to_tokens(inputs["input_ids"][0])]
        ranges = [(1, inputs["attention_mask"].sum() - 1), *inputs["spans"][0]]
        rows.append(["".join(tokens[start:stop]) for start, stop in ranges])
    return rows


def make_pipeline(architecture, tokenizer, encoder, **fields):
    if architecture.config is RBertConfig:
        fields["encoder_config"] = load_encoder_config(encoder)
    else:
        fields |= {"vocab_size": len(tokenizer), "embedding_size": 8, "hidden_size": 6}
    torch.manual_seed(0)
    model = architecture.model(
        architecture.config(classes=CLASSES, unrelated=["Other"], directed=True, window=64, **fields)
    )
    for parameter in model.parameters():
        parameter.data.normal_(std=0.3)
    return RelationPipeline(model, tokenizer, device="cpu")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<e1>岑澜</e1>生在<e2>雾岭</e2>", ["$岑澜$生在#雾岭#", "$岑澜$", "#雾岭#"]),
        ("<e2>岑澜</e2><e1>雾岭</e1>", ["#岑澜#$雾岭$", "$雾岭$", "#岑澜#"]),
        ("<e2><e1>雾岭</e1>大学</e2>", ["#$雾岭$大学#", "$雾岭$", "#$雾岭$大学#"]),
        ("<e1>雾<e2>岭</e1>大</e2>学", ["$雾#岭$大#学", "$雾#岭$", "#岭$大#"]),
        ("$5 [SEP] <e1>cup</e1>s of <e2>tea</e2>", ["$5[SEP]$cups$of#tea#", "$cups$", "#tea#"]),
        ("<e1>\u200b</e1>生在<e2>雾岭</e2>", ["$$生在#雾岭#", "$$", "#雾岭#"]),
    ],
    ids=["plain", "tail first", "nested", "crossing", "inside a word", "no token"],
)
def test_markers_are_inserted_for_any_order_and_nesting(tokenizer, text, expected):
    assert decode_pairs(tokenizer, text) == [expected]


def test_window_is_centred_on_the_pair(tokenizer):
    pair = "<e1>Orla Venn</e1> founded <e2>Quillmark</e2>"
    marked = "$OrlaVenn$founded#Quillmark#"
    assert decode_pairs(tokenizer, "a " * 600 + pair, window=64)[0][0] == "a" * 40 + marked
    assert decode_pairs(tokenizer, "a " * 600 + pair + " b" * 600, window=64)[0][0] == "a" * 20 + marked + "b" * 20


@pytest.mark.parametrize(
    "text", ["<e1>岑澜</e1>{}<e2>雾岭</e2>", "<e2>雾岭</e2>{}<e1>岑澜</e1>", "<e2>雾{0}<e1>岑澜</e1>{0}岭</e2>"]
)
def test_truncation_keeps_both_entities_and_warns(tokenizer, tiny_encoder, text):
    text = text.format("的" * 300)
    [[decoded, e1, e2]] = decode_pairs(tokenizer, text, window=64)
    assert (len(decoded), e1, e2[:2], e2[-2:]) == (68, "$岑澜$", "#雾", "岭#")
    with pytest.warns(InputWarning, match="the middle was truncated"):
        assert len(make_pipeline(ARCHITECTURES["rbert"], tokenizer, tiny_encoder)(text).relations) == 1


def test_candidate_pairs_respect_reach_and_signatures(tokenizer):
    entities = [("岑澜", "人"), ("雾岭", "地"), ("石港", "地"), ("云溪", "地"), ("岑澜", "人")]
    document = toy.make_document("岑澜生在雾岭。他去过石港。还有云溪。", entities)
    fields = {"signatures": [["人", "住", "地"]], "both_orders": True, "typed_markers": True}
    assert [row[0] for row in decode_pairs(tokenizer, document, reach=1, **fields)] == [
        "$*人*岑澜$生在#*地*雾岭#。",
        "$*人*岑澜$生在雾岭。他去过#*地*石港#。",
    ]


@pytest.mark.parametrize(("gap", "pair_count"), [(10, 1), (500, 0)])
def test_candidate_pairs_depend_on_distance_not_offset(tokenizer, gap, pair_count):
    for offset in range(0, 70, 7):
        document = toy.make_document("的" * offset + "岑澜" + "的" * gap + "青禾堂", [("岑澜", "人"), ("青禾堂", "厂")])
        assert len(decode_pairs(tokenizer, document, window=32)) == pair_count


@pytest.mark.parametrize(
    "architecture",
    [entry for entry in ARCHITECTURES.values() if entry.task_type == "relation_classification"],
    ids=lambda architecture: architecture.config.get_architecture_name(),
)
def test_padding_does_not_change_scores(architecture, tokenizer, tiny_encoder):
    pipeline = make_pipeline(architecture, tokenizer, tiny_encoder)
    texts = ["<e1>阿岑</e1><e2>岭</e2>", "<e1>上沙湾青禾堂制药有限公司</e1>" + "的" * 50 + "<e2>雾岭</e2>"]
    batched, unbatched = (
        [document.relations[0].score for document in pipeline(texts, batch_size=size, exact=True)] for size in (2, 1)
    )
    assert batched == pytest.approx(unbatched, abs=1e-5)


@pytest.mark.parametrize("swap", [False, True])
def test_directed_relation_is_invariant_to_marker_order(tokenizer, tiny_encoder, swap):
    pipeline = make_pipeline(ARCHITECTURES["cnn"], tokenizer, tiny_encoder, swap=swap)
    pipeline.model.classifier.bias.data[0] = -99
    marked, spans = pipeline("<e1>岑澜</e1>办了<e2>青禾堂</e2>"), pipeline("岑澜办了青禾堂", head=(4, 7), tail=(0, 2))
    assert toy.get_triples(marked) == toy.get_triples(spans)
    assert {get_pair_label(marked), get_pair_label(spans)} == set(CLASSES[1:])


def test_input_without_a_valid_pair_is_unchanged_or_rejected(tokenizer, tiny_encoder):
    pipeline = make_pipeline(ARCHITECTURES["cnn"], tokenizer, tiny_encoder)
    documents = [Document(""), Document("岑澜", [Entity(0, 2, "人")])]
    assert pipeline(documents) == documents
    with pytest.raises(InputError, match="does not mark one pair"):
        pipeline("岑澜办了青禾堂")
    with pytest.raises(InputError, match="not within the 7 characters"):
        pipeline("岑澜办了青禾堂", head=(0, 2), tail=(4, 70))
    with pytest.raises(InputError, match="two spans of one text"):
        pipeline("岑澜办了青禾堂", head=(0, 2))
