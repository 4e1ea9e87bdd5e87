from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from hf_kg.text import NormalizedText, normalize_layout, normalize_text
from hf_kg.text.offsets import Edit

FRAGMENTS = [
    *"\n\n  \t\r-*_`|[]()<>#\\.,，。\u00ad\u200b\u0301ﬁ⽂𝐀🙂\ud800\0岑ßİ",
    *("\r\n", "**", "](url)", "![", "<b>", "</p>", "&amp;", "> ", "```", "|a|b|\n|-|-|\n|", "the ", "WAS BORN IN "),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join)
# No rule rewrites this character, and the generated text has it only where a test inserts it.
MARKER = "ᚠ"


@st.composite
def draw_text_and_edits(draw):
    text = draw(st.text(max_size=20))
    offsets = sorted(draw(st.lists(st.integers(0, len(text)), max_size=8)))
    return text, [Edit(*span, draw(st.text(max_size=3))) for span in zip(offsets[::2], offsets[1::2], strict=False)]


@given(draw_text_and_edits())
def test_unedited_characters_map_to_themselves_in_both_directions(text_and_edits):
    text, edits = text_and_edits
    view = NormalizedText(text, text).apply_edits(edits)
    for offset, character in enumerate(text):
        if not any(edit.start <= offset < edit.end for edit in edits):
            start, end = view.to_normalized(offset, offset + 1)
            assert view.text[start:end] == character
            assert view.to_original(start, end) == (offset, offset + 1)


@settings(max_examples=300, deadline=None)
@given(texts, st.booleans())
def test_offset_map_is_monotonic_and_in_range_on_arbitrary_unicode(text, spaced_punctuation):
    view = normalize_text(text, spaced_punctuation)
    for convert, source, target in ((view.to_original, view.text, text), (view.to_normalized, text, view.text)):
        spans = [convert(offset, offset + 1) for offset in range(len(source))]
        assert all(0 <= start <= end <= len(target) for start, end in spans)
        assert all(first[0] <= second[0] and first[1] <= second[1] for first, second in pairwise(spans))


@settings(max_examples=300, deadline=None)
@given(st.lists(texts, min_size=2, max_size=3), st.booleans())
def test_character_maps_to_its_own_offset_in_arbitrary_unicode(parts, spaced_punctuation):
    text = MARKER.join(part.replace(MARKER, "") for part in parts)
    view = normalize_text(text, spaced_punctuation)
    for offset in (offset for offset, character in enumerate(view.text) if character == MARKER):
        start, end = view.to_original(offset, offset + 1)
        if start < end:  # A repeated column heading has no counterpart.
            assert text[start:end] == MARKER
            assert view.to_normalized(start, end) == (offset, offset + 1)


def test_span_excludes_markup_at_its_edges_and_includes_a_whole_ligature():
    text = "**Orla** [Grifﬁth](https://example.org) left."
    view = normalize_layout(text)
    assert view.text == "Orla Griffith left."
    assert text[slice(*view.to_original(0, 4))] == "Orla"
    assert text[slice(*view.to_original(10, 13))] == "ﬁth"
    assert view.get_mention(0, text.index(" left")) == "Orla Griffith"


def test_mention_in_deleted_markup_keeps_its_stored_form():
    assert normalize_layout("[Orla](example.org)").get_mention(7, 18) == "example.org"


def test_sentences_are_spans_of_the_original_text():
    text = "# People\n\n**Orla Venn** was born in\r\nLeeds. [She](orla.md) left.\n"
    sentences = [text[start:end] for start, end in normalize_layout(text).split_sentences()]
    assert sentences == ["People", "**Orla Venn** was born in\r\nLeeds.", "[She](orla.md) left."]
