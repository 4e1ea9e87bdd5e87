from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_kg.nn.encoders import load_tokenizer
from hf_kg.nn.tokenization.windows import split_windows


@pytest.fixture(scope="module")
def make_windows(tiny_encoder):
    tokenizer = load_tokenizer(tiny_encoder)
    return lambda text, size=32, **options: split_windows(tokenizer, [text], size, **options)[0]


def get_window_text(text, window):
    return text[window.starts[1] : window.ends[-2]]


def test_span_at_any_offset_is_complete_in_its_assigned_window(make_windows):
    for offset in range(101):
        text = "的" * offset + "青禾堂制药厂" + "的" * (100 - offset)
        (assigned_window,) = [window for window in make_windows(text) if window.is_assigned(offset, offset + 6)]
        assert assigned_window.find_token_span(offset, offset + 6)


def test_nearby_spans_share_a_window_at_any_offset(make_windows):
    for offset in range(60):
        text = "的" * offset + "岑澜" + "的" * 10 + "青禾堂" + "的" * 60
        spans = (offset, offset + 2), (offset + 12, offset + 15)
        assert any(all(window.find_token_span(*span) for span in spans) for window in make_windows(text))


def test_windows_overlap_and_split_at_sentence_boundaries(make_windows):
    text = "岑澜住在雾岭市。" * 20
    windows = make_windows(text)
    assert all(
        get_window_text(text, window).startswith("岑") and get_window_text(text, window).endswith("。")
        for window in windows
    )
    assert all(after.starts[1] < before.ends[-2] for before, after in pairwise(windows))


def test_by_sentence_gives_one_window_per_sentence(make_windows):
    text = "Orla left. She came back."
    assert [get_window_text(text, window) for window in make_windows(text, by_sentence=True)] == [
        "Orla left.",
        "She came back.",
    ]


@pytest.mark.parametrize("separator", ["\n\n", "\r\n\r\n", " \n\t\n\n  "])
def test_by_paragraph_gives_one_window_per_paragraph(make_windows, separator):
    paragraphs = ["Orla left. She\ncame back.", "Tom left."]
    text = separator + separator.join(paragraphs) + separator
    assert [get_window_text(text, window) for window in make_windows(text, 64, by_paragraph=True)] == paragraphs


@given(st.text("岑a1 。\n🙂\u200b", max_size=120), st.integers(4, 20), st.booleans(), st.booleans())
def test_each_token_is_assigned_to_exactly_one_window_that_contains_it(
    make_windows, text, size, by_sentence, by_paragraph
):
    windows = make_windows(text, size, by_sentence=by_sentence, by_paragraph=by_paragraph)
    assert all(len(window) <= size + 2 for window in windows)
    for start in {start for window in make_windows(text, 500) for start in window.starts.tolist() if start >= 0}:
        (assigned_window,) = [window for window in windows if window.is_assigned(start, start + 1)]
        assert start in assigned_window.starts


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("岑澜  在 \u3000雾岭", 7, 9),
        ("含ϗϡ的岚舒片Ⅲ型", 4, 9),
        ("服岚舒20mg每日", 3, 5),
        ("服岚舒20mg每日", 5, 7),
        ("岑澜在QuillLab工作", 3, 11),
        ("\ud83d 岑澜", 2, 4),
        ("[SEP]", 1, 4),
    ],
    ids=range(7),
)
def test_character_span_maps_to_tokens(make_windows, text, start, end):
    assert make_windows(text)[0].find_token_span(start, end)


def test_span_cannot_end_inside_latin_word(make_windows):
    assert make_windows("Quillmark")[0].find_token_span(0, 5) is None


def test_tokenizer_is_not_modified_and_its_padding_and_truncation_are_ignored(make_windows, tiny_encoder):
    tokenizer, text = load_tokenizer(tiny_encoder), "[SEP] 岑澜住在雾岭"
    tokenizer.backend_tokenizer.enable_truncation(4)
    tokenizer.backend_tokenizer.enable_padding(length=20)
    expected = tokenizer.backend_tokenizer.encode(text).tokens
    assert split_windows(tokenizer, [text], 32)[0][0].input_ids.tolist() == make_windows(text)[0].input_ids.tolist()
    assert tokenizer.backend_tokenizer.encode(text).tokens == expected
