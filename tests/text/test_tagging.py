import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_kg.errors import InputError
from hf_kg.text.tagging import SCHEMES, decode_tags, encode_spans


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("BIO", "B-a-b I-a-b I-a-b B-a-b O B-药"),
        ("IOB1", "I-a-b I-a-b I-a-b B-a-b O I-药"),
        ("BIOES", "B-a-b I-a-b E-a-b S-a-b O S-药"),
        ("BMES", "B-a-b M-a-b E-a-b S-a-b O S-药"),
        ("BILOU", "B-a-b I-a-b L-a-b U-a-b O U-药"),
    ],
)
def test_each_scheme_encodes_and_decodes_same_spans(scheme, tags):
    spans = [(0, 3, "a-b"), (3, 4, "a-b"), (5, 6, "药")]
    assert decode_tags(tags.split()) == spans
    assert encode_spans(spans, 6, scheme) == tags.split()


def test_decoding_accepts_underscores_bare_prefixes_and_bare_labels():
    assert decode_tags(["B_PER", "I_PER", "B", "I", "LOC", "LOC"]) == [(0, 2, "PER"), (2, 4, "entity"), (4, 6, "LOC")]


@pytest.mark.parametrize("tags", ["O I-药 I-药", "S-人 B-药 I-药", "S-人 M-药 E-药"])
def test_strict_decoding_drops_ill_formed_span(tags):
    assert (1, 3, "药") in decode_tags(tags.split())
    assert (1, 3, "药") not in decode_tags(tags.split(), strict=True)


@given(st.lists(st.sampled_from(["O", "B-x", "I-x", "B-y", "I-y"])), st.sampled_from(sorted(SCHEMES.keys() - {"IO"})))
def test_spans_round_trip_through_every_scheme(tags, scheme):
    spans = decode_tags(tags)
    assert decode_tags(encode_spans(spans, len(tags), scheme), strict=True, scheme=scheme) == spans


@pytest.mark.parametrize("spans", [[(0, 3, "x"), (1, 2, "y")], [(2, 5, "x")], [(1, 1, "x")]])
def test_overlapping_out_of_range_or_empty_span_raises(spans):
    with pytest.raises(InputError, match="overlaps another or lies outside"):
        encode_spans(spans, 4)
