import pytest
import torch
from transformers.modeling_outputs import TokenClassifierOutput

from hf_kg import Document, Entity
from hf_kg.models.ner.configuration import BiLSTMCRFConfig
from hf_kg.models.ner.modeling import BiLSTMCRF, find_frequent_bigrams
from hf_kg.models.ner.pipeline import TaggerPipeline
from hf_kg.models.ner.processing import tag_windows
from hf_kg.nn.encoders import load_tokenizer
from hf_kg.nn.tokenization.words import split_word_windows
from hf_kg.text.tagging import encode_spans


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return load_tokenizer(tiny_encoder)


def make_tagger(tokenizer, **fields):
    config_fields = {"embedding_size": 8, "hidden_size": 8, "bigrams": 0, "bigram_size": 4} | fields
    torch.manual_seed(0)
    model = BiLSTMCRF(BiLSTMCRFConfig(entity_labels=["x"], vocab_size=len(tokenizer), **config_fields))
    for parameter in model.parameters():
        parameter.data.normal_()
    return TaggerPipeline(model, tokenizer, device="cpu")


def make_oracle_tagger(tokenizer, names, window=32):
    """Return a pipeline whose logits tag each complete occurrence of `names` in a window."""
    pipeline = make_tagger(tokenizer, window=window)
    patterns = [tokenizer(name, add_special_tokens=False).input_ids for name in names]

    def forward(input_ids, attention_mask):
        rows = []
        for row in input_ids.tolist():
            spans = [
                (i, i + len(ids), "x") for ids in patterns for i in range(len(row)) if row[i : i + len(ids)] == ids
            ]
            rows.append([pipeline.model.config.label2id[tag] for tag in encode_spans(spans, len(row), "BIOES")])
        logits = 20.0 * torch.nn.functional.one_hot(torch.tensor(rows), 5)
        # A name of several tokens may be a single word.
        logits[..., 4] += logits[..., 1] / 2
        return TokenClassifierOutput(logits=logits)

    pipeline.model.forward = forward
    return pipeline


def get_spans(document):
    return [(entity.start, entity.end, entity.text) for entity in document.entities]


def get_tags(tokenizer, text, spans, window=32):
    """Return each window's tag prefixes, with a dot for an ignored token, and the skipped spans."""
    config = BiLSTMCRFConfig(entity_labels=["x"])
    document = Document(text, [Entity(start, end, "x") for start, end in spans])
    rows, skipped = tag_windows(document, split_word_windows(tokenizer, [text], window)[0], config.label2id)
    tags = ["".join(config.id2label.get(tag, ".")[0] for tag in row[1:-1]) for row in rows]
    return tags, [span[:2] for span in skipped]


def test_entity_is_predicted_once_at_every_offset(tokenizer):
    texts = ["的" * offset + "青禾堂制药厂" + "的" * (100 - offset) for offset in range(101)]
    predictions = make_oracle_tagger(tokenizer, ["青禾堂制药厂"])(texts)
    assert list(map(get_spans, predictions)) == [[(offset, offset + 6, "青禾堂制药厂")] for offset in range(101)]


@pytest.mark.parametrize(
    ("text", "name", "start"),
    [
        ("岑澜  在 \u3000雾岭", "雾岭", 7),
        ("含ϗϡ的岚舒片Ⅲ型", "岚舒片Ⅲ型", 4),
        ("岑澜在QuillLab工作", "QuillLab", 3),
        ("so " * 2000 + "Orla Venn", "Orla Venn", 6000),
    ],
    ids=["spaces", "unknown characters", "mixed scripts", "end of a long text"],
)
def test_offsets_index_original_text(tokenizer, text, name, start):
    assert get_spans(make_oracle_tagger(tokenizer, [name])(text)) == [(start, start + len(name), name)]


def test_entities_by_type_groups_predictions(tokenizer):
    assert make_oracle_tagger(tokenizer, ["岑澜", "雾岭"])("岑澜住在雾岭").entities_by_type() == {"x": ["岑澜", "雾岭"]}


def test_predictions_are_independent_of_batch_size_and_do_not_overlap(tokenizer):
    texts = ["岑澜住在雾岭市，Orla 来了。" * 75, "", "岑澜来了", " \u200b", "来"]
    pipeline, rows = make_tagger(tokenizer, window=24, bigrams=5), [tokenizer(texts[2]).input_ids] * 2
    pipeline.model.bigrams.keys.copy_(find_frequent_bigrams(rows, 5))
    unbatched, *others = (pipeline(texts, batch_size=size, exact=True) for size in (1, 2, 7))
    assert len(unbatched[0].entities) > 20
    assert [unbatched[1].entities, unbatched[3].entities] == [[], []]
    assert all(a.end <= b.start for a, b in zip(unbatched[0].entities, unbatched[0].entities[1:], strict=False))
    for other in others:
        assert list(map(get_spans, other)) == list(map(get_spans, unbatched))
        scores = [[entity.score for document in run for entity in document.entities] for run in (unbatched, other)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_batch_token_count_is_bounded_for_long_text(tokenizer):
    pipeline, token_counts = make_tagger(tokenizer), []
    pipeline.model.classifier.register_forward_hook(lambda _, __, logits: token_counts.append(logits[..., 0].numel()))
    pipeline("岑澜住在雾岭市。" * 25_000)
    assert max(token_counts) <= pipeline.tokens_per_batch < 200_000 <= sum(token_counts)


@pytest.mark.parametrize(
    ("text", "spans", "tags", "skipped"),
    [
        ("岑澜见了岑澜之", [(0, 2)], "BEOOOOO", []),
        ("服岚舒20mg每日", [(3, 5), (5, 7)], "OOOBES.OO", []),
        ("Orla is", [(0, 4), (0, 4)], "S...O.", []),
        ("雾岭大学医院", [(0, 4), (0, 6)], "BIIIIE", [(0, 4)]),
        ("在Quill里", [(1, 4)], "O.....O", [(1, 4)]),
    ],
)
def test_tags_are_aligned_by_character_offsets(tokenizer, text, spans, tags, skipped):
    assert get_tags(tokenizer, text, spans) == ([tags], skipped)


def test_all_entities_of_long_text_are_labelled(tokenizer):
    tags, skipped = get_tags(tokenizer, "  " + "的" * 60 + "岑澜" + "的" * 60 + "邵屿", [(124, 126), (62, 64)], 48)
    assert skipped == []
    assert tags[-1].endswith("OBE")


def test_span_longer_than_window_is_skipped_and_not_labelled_outside(tokenizer):
    tags, skipped = get_tags(tokenizer, "款" * 80, [(0, 80)])
    assert (set("".join(tags)), skipped) == ({"."}, [(0, 80)])


@pytest.mark.parametrize("bigrams", [0, 6])
def test_lookup_lstm_matches_torch_lstm(tokenizer, bigrams):
    model = make_tagger(tokenizer, bigrams=bigrams, hidden_size=22).model.eval()
    inputs = tokenizer(["岑澜来了，岑澜又来了", "来", "岑澜来了"], padding=True, return_tensors="pt")
    if bigrams:
        model.bigrams.keys.copy_(find_frequent_bigrams([inputs.input_ids[0].numpy()] * 2, bigrams))
    expected, mask = model(**inputs).logits, inputs.attention_mask.bool()
    with torch.no_grad():
        torch.testing.assert_close(model(**inputs).logits[mask], expected[mask], atol=1e-4, rtol=1e-4)
