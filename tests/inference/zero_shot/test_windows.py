from hypothesis import given
from hypothesis import strategies as st

from hf_kg import Document, Entity, Relation
from hf_kg.inference.zero_shot.windows import Window, bisect_text, count_bytes, merge_windows, split_windows
from hf_kg.schema import Schema

TEXTS = st.lists(st.sampled_from(["Ida left. ", "岑澜走了。", "word ", "x" * 40, "雾" * 30, "🙂", "\n\n", "，"])).map(
    "".join
)


@given(TEXTS)
def test_cores_partition_the_text_within_the_byte_limit(text):
    windows = list(split_windows(text, 64))
    assert "".join(text[window.core_start : window.core_end] for window in windows) == text
    for start, end, core_start, core_end in windows:
        assert start <= core_start <= core_end <= end
        assert count_bytes(text[start:end]) <= 64


@given(TEXTS)
def test_halves_are_shorter_than_the_text(text):
    halves = bisect_text(text)
    assert "".join(text[half.core_start : half.core_end] for half in halves) == (text if halves else "")
    assert all(0 < half.end - half.start < len(text) for half in halves)


def test_windows_overlap_by_whole_sentences():
    text = "Ida left. " * 30
    first, second, *_ = split_windows(text, 100)
    assert (text[first.start : first.end], second.start) == ("Ida left. " * 8, 60)


def test_merging_keeps_core_entities_their_relations_and_the_majority_class():
    text = "Ida met Bo in New York"
    left = Document(
        text[:17], [Entity(0, 3, "PER"), Entity(8, 10, "PER"), Entity(14, 17, "LOC")], [Relation(0, 1, "met")]
    )
    right = Document(text[8:], [Entity(0, 2, "PER"), Entity(6, 14, "LOC")], class_scores={"good": 1.0})
    left.class_scores = {"bad": 1.0}
    results = [(Window(0, 17, 0, 8), left), (Window(8, 22, 8, 22), right)]
    merged = merge_windows(text, results, [Schema("tone[good,bad]")])
    assert [entity.text for entity in merged.entities] == ["Ida", "Bo", "New York"]
    assert (merged.relations, merged.classes) == ([Relation(0, 1, "met")], ["good"])
