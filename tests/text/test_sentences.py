import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_kg.text import detect_language, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["岑澜来了。", "他说：“好！”", "走吧"],
        ["Gen. Orla J. Venn left the U.S. Army in Jan. 1999. ", "She was 41."],
        ['"Go," she said. ', '"Now!" ', "He went."],
        ["It cost 3.5 million, e.g. for tools."],
        ["He walked out. ' '"],
        ["# A title\n", "A line\n\n", "- one\n", "- two"],
        ["标题\r\n", "正文。"],
    ],
)
def test_text_splits_into_expected_sentences(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == [sentence.strip() for sentence in sentences]


@given(st.text("aB.!。”' \n\r岑-", max_size=60))
def test_sentences_cover_each_non_whitespace_character_once(text):
    assert "".join("".join(text[start:end] for start, end in split_sentences(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("岑澜在QuillLab工作", "zh"),
        ("岑澜（1901～1966）Lan，Cen Q", "zh"),
        ("详情见 https://example.org/news/today", "zh"),
        ("Cen Lan (岑澜) works here", "en"),
        ("Cen Lan（岑澜）works here", "en"),
        ("Привет, мир", None),
        ("12:30", "en"),
        ("東京都知事選挙は七月七日投開票。", None),
        ("日本銀行総裁の記者会見", None),
        ("山田太郎は京都大学法学部を卒業後、外務省に入省。", None),
        ("山田太郎（やまだ たろう）是日本导演。", "zh"),
        ("雾岭の茶开业", "zh"),
        ("他在東京讀書，畢業於早稻田大學（わせだ）。", "zh"),
    ],
)
def test_language_is_detected_by_script(text, expected):
    assert detect_language(text) == expected
