import gzip
import logging

import pytest
import torch
from torch import nn
from transformers import AutoModel

from hf_kg.errors import InputError, InputWarning
from hf_kg.models.static import BiLSTM
from hf_kg.nn import embeddings
from hf_kg.nn.embeddings import build_encoder_vocabulary, build_file_vocabulary, build_random_vocabulary
from hf_kg.nn.tokenization.words import split_word_windows

GLOVE = "Venn 1 1\nvenn 2 2\norla 3 3\n0000 4 4\n. . . 9 9\nleeds 5 5\n岑 6 6\n00 7 7\n"


def get_first_components(vocabulary, text):
    [[window]] = split_word_windows(vocabulary.tokenizer, [text], 64)
    return vocabulary.embeddings[window.input_ids, 0].tolist()


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        ("8 2\n" + GLOVE.replace("\n", " \n")).encode(),
        gzip.compress(GLOVE.encode()),
        ("\n" + GLOVE.replace(" ", "\t").replace("\n", "\r\n")).encode("utf-16"),
    ],
    ids=["glove", "word2vec", "gzip", "tabs"],
)
def test_lookup_falls_back_to_lowercase_and_zeroed_digits(tmp_path, caplog, content):
    (path := tmp_path / "vectors.txt").write_bytes(content)
    with caplog.at_level(logging.INFO, "hf_kg"):
        logging.getLogger("hf_kg").addHandler(caplog.handler)
        vocabulary = build_file_vocabulary(["Orla Venn VENN 1987岑 zzz"], str(path))
        logging.getLogger("hf_kg").removeHandler(caplog.handler)
    assert get_first_components(vocabulary, "Orla Venn VENN 1987岑") == [3, 1, 2, 4, 6]
    assert "5 of 6 words (83.3% of the tokens)" in caplog.text
    assert get_first_components(vocabulary, "Leeds 42 nowhere") == [5, 7, 0]


def test_infrequent_words_are_kept_only_if_in_training_data(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "FREQUENT_WORD_COUNT", 2)
    (path := tmp_path / "vectors.txt").write_text(GLOVE, encoding="utf-8")
    assert get_first_components(build_file_vocabulary(["Leeds"], str(path)), "venn orla Leeds") == [2, 0, 5]


@pytest.mark.parametrize(
    ("text", "dim", "message"),
    [
        ("orla 1 2\nvenn 1\n", None, r"vectors.txt:2: Expected a word and 2"),
        ("orla 1 2\nvenn 1 2 3\n", None, r"vectors.txt:2: Expected a word and 2"),
        ("orla 1 nan\n", None, "vectors.txt:1"),
        ("Not vectors at all\n", None, "GloVe or word2vec"),
        ("岑 1 2\n", None, "No word of the training data"),
        ("orla 1 2\n", 50, "have size 2"),
    ],
)
def test_invalid_vector_file_raises(tmp_path, text, dim, message):
    (path := tmp_path / "vectors.txt").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        build_file_vocabulary(["orla"], str(path), dim)


def test_low_coverage_warns(tmp_path):
    (path := tmp_path / "vectors.txt").write_text(GLOVE, encoding="utf-8")
    with pytest.warns(InputWarning, match="1 of 4 words"):
        build_file_vocabulary(["Orla went home early"], str(path))


def test_pre_tokenizer_splits_at_scripts_digits_and_symbols():
    text = "岑澜在QuillLab服20mg, Zoe\u0308 [UNK]\ud800"
    [[window]] = split_word_windows(build_random_vocabulary([text], 4).tokenizer, [text], 64)
    words = [text[start:end] for start, end in zip(window.starts, window.ends, strict=True)]
    assert words == [*"岑澜在", "QuillLab", "服", "20", "mg", ",", "Zoe\u0308", "[", "UNK", "]", "\ud800"]


def test_encoder_vocabulary_covers_tokens_absent_from_training(tiny_encoder):
    tokenizer, embedding_matrix, training_ids = build_encoder_vocabulary(["岑澜来了"], tiny_encoder, 16)
    assert embedding_matrix.shape == (len(tokenizer), 16)
    assert set(tokenizer.convert_ids_to_tokens(training_ids.tolist())) == {*"岑澜来了", "[CLS]", "[SEP]"}
    assert embedding_matrix.norm(dim=1).eq(0).nonzero().tolist() == [[tokenizer.unk_token_id]]


def test_full_dimension_pca_preserves_cosine_similarities(tiny_encoder):
    embedding_matrix = build_encoder_vocabulary(["岑澜来了"], tiny_encoder, 300).embeddings[5:200]
    source = AutoModel.from_pretrained(tiny_encoder).get_input_embeddings().weight[5:200]
    cosines = [(rows := nn.functional.normalize(matrix)) @ rows.T for matrix in (embedding_matrix, source)]
    torch.testing.assert_close(*cosines, atol=0.08, rtol=0)


def test_bilstm_matches_packed_lstm():
    bilstm, packed = BiLSTM(5, 4), nn.LSTM(5, 4, batch_first=True, bidirectional=True)
    reverse_weights = {f"{name}_reverse": weight for name, weight in bilstm.leftwards.state_dict().items()}
    packed.load_state_dict(bilstm.rightwards.state_dict() | reverse_weights)
    inputs, lengths = torch.randn(3, 7, 5), torch.tensor([7, 1, 4])
    expected = packed(nn.utils.rnn.pack_padded_sequence(inputs, lengths, True, False))[0]
    states = nn.utils.rnn.pack_padded_sequence(bilstm(inputs, lengths), lengths, True, False)
    torch.testing.assert_close(states.data, expected.data)


def test_glove_file_is_read(corpora):
    path = corpora / "glove-50d-subset" / "glove.6B.50d-relativized.txt.gz"
    assert get_first_components(build_file_vocabulary(["The"], str(path)), "The") == pytest.approx([0.418])
