import pytest

from hf_kg.errors import InputError, InputWarning
from hf_kg.inference.labels import LabelTree, parse_schema
from hf_kg.schema import Labels, Schema

LABEL_WITH_COMMA = "dissolved, abolished or demolished"
TREE = LabelTree(Schema.parse({"PER": ["employer", "spouse"], "ORG": [LABEL_WITH_COMMA], "class[good,bad]": []}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PER, ORG", ["PER", "ORG"]),
        ("PER\r\n\nORG\n", ["PER", "ORG"]),
        ('"PER"，"ORG"', ["PER", "ORG"]),
        ("PER, spouse", {"PER": ["spouse"]}),
        (f"spouse, {LABEL_WITH_COMMA}", {"PER": ["spouse"], "ORG": [LABEL_WITH_COMMA]}),
        ("class[good,bad], PER", ["PER", "class[good,bad]"]),
        ("class[good,bad], spouse", {"PER": ["spouse"], "class[good,bad]": []}),
        ('{"PER": ["employer"]}', {"PER": ["employer"]}),
    ],
)
def test_parse_schema_accepts_label_lists_and_json(text, expected):
    assert parse_schema(text, lambda: TREE) == Schema.parse(expected)


def test_open_label_tree_accepts_unknown_labels():
    tree = TREE._replace(is_open=True)
    assert parse_schema("PER, mood[calm,angry]", lambda: tree) == Schema.parse(["PER", "mood[calm,angry]"])


def test_relation_without_head_label_warns():
    with pytest.warns(InputWarning, match="omitted: spouse"):
        assert parse_schema("ORG, spouse", lambda: TREE) == Schema.parse("ORG")


def test_unknown_label_error_suggests_nearest_labels():
    with pytest.raises(InputError, match=r"Did you mean 'employer'\?$"):
        parse_schema("PER, employee", lambda: TREE)
    labels = Labels(["PER"], ["spouse", *(f"P{number}" for number in range(90))])
    with pytest.raises(InputError, match=r"Did you mean 'spouse'\? To extract"):
        Schema.parse({"PER": ["Spouce"]}).validate(labels)
    with pytest.raises(InputError, match=r"P10 and 79 more\. To extract"):
        Schema.parse({"PER": ["wingwidth"]}).validate(labels)


def test_text_is_parsed_as_yaml_but_never_as_a_path(tmp_path):
    (path := tmp_path / "schema.yaml").write_text("person: [employer]")
    open_tree = LabelTree(Schema(), is_open=True)
    assert parse_schema(path.read_text(), lambda: open_tree) == Schema.parse({"person": ["employer"]})
    assert parse_schema(str(path), lambda: open_tree).children == (Schema(str(path)),)
