"""Conversion of offset units, and removal of invalid spans."""

import pytest

from hf_kg import Document, Entity, InputError, InputWarning, Relation, read
from hf_kg.formats import read_annotated, sound

pytestmark = pytest.mark.filterwarnings("error::hf_kg.InputWarning")

EMOJI_RECORD = {"text": "🙂🙂岑澜来了", "label": [[4, 6, "人物"]]}
CRLF_RECORD = {"text": "Memo\r\n\r\nOrla Venn signed", "label": [[0, 4, "DOC"], [6, 15, "PER"]]}


def get_last_span(documents):
    entity = documents[0].entities[-1]
    return entity.start, entity.end, entity.text


def test_utf16_offsets_are_converted_only_when_declared(write_file):
    assert get_last_span(read(write_file([EMOJI_RECORD]), unit="UTF-16")) == (2, 4, "岑澜")
    assert get_last_span(read(write_file([EMOJI_RECORD]), unit="codepoints")) == (4, 6, "来了")
    with pytest.warns(InputWarning, match=r"(?s)possible UTF-16 drift.*data.jsonl:1.*--unit utf16"):
        assert get_last_span(read(write_file([EMOJI_RECORD]))) == (4, 6, "来了")
    with pytest.raises(InputError, match="not a unit"):
        read(write_file([EMOJI_RECORD]), unit="words")


def test_crlf_drift_is_reported_and_excluded_from_training(write_file):
    documents = read(write_file([CRLF_RECORD]), unit="crlf")
    assert (get_last_span(documents), documents[0].text) == ((8, 17, "Orla Venn"), CRLF_RECORD["text"])
    with pytest.warns(InputWarning) as caught_warnings:
        assert [entity.text for entity in read_annotated(write_file([CRLF_RECORD]))[0].entities] == ["Memo"]
    assert [str(warning.message).split(" (")[0] for warning in caught_warnings] == ["likely CRLF drift", "drifted span"]


def test_correct_offsets_after_emoji_and_crlf_do_not_warn(write_file):
    record = {"text": "🙂 Memo\r\nOrla Venn signed", "label": [[8, 17, "PER"]]}
    assert get_last_span(read(write_file([record]))) == (8, 17, "Orla Venn")


@pytest.mark.parametrize(("unit", "start"), [("utf16+crlf", 3), ("utf8", 6)])
def test_combined_and_utf8_units_are_converted(write_file, unit, start):
    assert (
        get_last_span(read(write_file([{"text": "🙂\r\nIda", "label": [[start, start + 3, "PER"]]}]), unit=unit))[2]
        == "Ida"
    )


def test_offset_unit_is_inferred_from_entity_texts(write_file):
    record = {"text": "🙂🙂岑澜岑澜", "entities": [{"start": 6, "end": 8, "label": "人物", "text": "岑澜"}]}
    with pytest.warns(InputWarning, match="count in utf16"):
        assert get_last_span(read(write_file([record]))) == (4, 6, "岑澜")


def test_text_is_not_normalized_before_slicing(write_file):
    record = {"text": "Zoe\u0308 Marlin sang", "label": [[0, 11, "PER"]]}
    assert get_last_span(read(write_file([record]))) == (0, 11, "Zoe\u0308 Marlin")


def test_span_moves_only_to_an_unambiguous_occurrence():
    unique = Document("每袋约三十克", [Entity(0, 2, "量", "每袋约三十克")])
    ambiguous = Document("一二三四五六克和七克", [Entity(0, 1, "单位", "克")])
    with pytest.warns(InputWarning, match=r"(?s)unlike its stated text \(2\).*moved to \[0,6\).*dropped"):
        moved, dropped = sound([unique, ambiguous])
    assert (get_last_span([moved]), dropped.entities, unique.entities[0].end) == ((0, 6, "每袋约三十克"), [], 2)


def test_invalid_spans_are_dropped_and_relations_are_renumbered():
    spans = [(5, 99), (-2, 1), (3, 1), (1, 2), (0, 1), (2, 3)]
    relations = [Relation(0, 4, "a"), Relation(4, 5, "b"), Relation(4, -1, "c")]
    with pytest.warns(InputWarning) as caught_warnings:
        (document,) = sound([Document("a b", [Entity(*span, "X") for span in spans], relations)])
    assert ([entity.text for entity in document.entities], document.relations) == (["a", "b"], [Relation(0, 1, "b")])
    assert [str(warning.message).split("\n")[0] for warning in caught_warnings] == [
        "span outside the text (3)",
        "empty span (1)",
        "relation of a bad span (1)",
        "dangling relation (1)",
    ]
