import pytest

from hf_kg import Document, Entity, InputError, Relation
from hf_kg.document import PartialSupervision
from hf_kg.schema import Labels, Schema
from tests import toy


@pytest.fixture
def document():
    entities = [("岑澜", "人物"), ("青禾堂", "机构"), ("雾岭市", "地点"), ("服务", "评价维度")]
    relations = [(0, "任职", 1), (1, "位于", 2)]
    document = toy.make_document("岑澜任职于雾岭市的青禾堂，服务很好", entities, relations, classes=["正向"])
    document.entities[3].classes = ["正向"]
    return document


def test_dictionary_and_json_list_notation_parse_equal():
    assert Schema.parse({"患者": {"检查": ["数值"]}}) == Schema.parse('{"患者": [{"检查": ["数值"]}]}')


def test_to_uie_nests_three_levels(document):
    city = {"text": "雾岭市", "start": 5, "end": 8, "probability": 1.0}
    company = {"text": "青禾堂", "start": 9, "end": 12, "probability": 1.0, "relations": {"位于": [city]}}
    person = {"text": "岑澜", "start": 0, "end": 2, "probability": 1.0, "relations": {"任职": [company]}}
    assert Schema.parse([{"人物": [{"任职": "位于"}, "居住"]}, "日期"]).to_uie(document) == {"人物": [person]}


@pytest.mark.parametrize("prompt", ["情感倾向[正向，负向]", "情感倾向[正向, 负向]"])
def test_to_uie_gives_classes_without_offsets(document, prompt):
    expected = {prompt: [{"text": "正向", "probability": 1.0}]}
    assert Schema.parse(prompt).to_uie(document) == expected
    assert Schema.parse({"评价维度": prompt}).to_uie(document)["评价维度"][0]["relations"] == expected


def test_select_keeps_requested_labels_and_relation_tails(document):
    selected = Schema.parse({"机构": "位于"}).select(document)
    assert [entity.text for entity in selected.entities] == ["青禾堂", "雾岭市"]
    assert toy.get_triples(selected) == {("青禾堂", "位于", "雾岭市")}
    assert selected.classes == []


def test_select_renumbers_negatives(document):
    document.partial = PartialSupervision([Relation(2, 1, "位于"), Relation(0, 2, "居住")])
    assert Schema.parse({"机构": "位于"}).select(document).partial.negatives == [Relation(1, 0, "位于")]


def test_schema_from_document_selects_all_annotations(document):
    assert Schema.from_documents([document]).select(document) == document


def test_unknown_label_error_lists_known_labels():
    with pytest.raises(InputError, match=r"no relation label '歌手'.*任职, 位于"):
        Schema.parse({"人物": ["歌手"]}).validate(Labels(["人物"], ["任职", "位于"]))


@pytest.mark.parametrize(
    "schema", ["[人物]", [], [3], {"a": [["b"]]}, '{"a":' * 20 + '"b"' + "}" * 20, "[" * 100_000], ids=range(6)
)
def test_malformed_schema_raises(schema):
    with pytest.raises(InputError, match="schema"):
        Schema.parse(schema)


YAML_SCHEMA = """\
person:
  $description: A name, without titles
  works for: {$tail: company}
  tone[kind, rude]:
NO: null
事故:
  - 时间
  - 程度[轻，重]
"""


def test_yaml_file_has_descriptions_and_tails(tmp_path):
    (path := tmp_path / "schema.yaml").write_text(YAML_SCHEMA, encoding="utf-8-sig")
    person, country, accident = Schema.parse(str(path)).children
    children = Schema("works for", tails=("company",)), Schema("tone[kind, rude]")
    assert person == Schema("person", children, "A name, without titles")
    assert (country, accident.children[1].options) == (Schema("NO"), ["轻", "重"])
    assert Schema.parse(path) == Schema.parse_yaml(YAML_SCHEMA)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        (b"", "is empty"),
        (b"a: [b\nc: d", ":2: .*not valid YAML"),
        ("事故: 时间".encode("gbk"), "Use UTF-8"),
        (b"a: b\na: c", ":2: 'a' is a duplicate key"),
        ("事故: [时间，地点]".encode(), "one name or several"),
        (b"a: {$descripton: b}", "unknown or misplaced key"),
        (b"a: {$tail: b}", "is not a relation"),
        (b"a: {b: {$tail: {c: d}}}", "is invalid"),
        (b"a: {$description: [b]}", "not a string"),
    ],
)
def test_invalid_schema_file_is_named(tmp_path, content, message):
    path = tmp_path / "schema.yml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"schema\.yml.*{message}"):
        Schema.parse(path)


def test_yaml_aliases_cannot_expand_without_limit():
    lines = [
        f"n{level + 1}: &n{level + 1} {{{', '.join(f'{key}: *n{level}' for key in 'abcdef')}}}" for level in range(12)
    ]
    with pytest.raises(InputError, match="more than 100,000 items"):
        Schema.parse_yaml("\n".join(["n0: &n0 [a]", *lines]))


def test_tail_labels_filter_relations():
    entities = [Entity(0, 1, "person"), Entity(2, 3, "company"), Entity(4, 5, "city")]
    document = Document("a b c", entities, [Relation(0, 1, "in"), Relation(0, 2, "in")])
    selected = Schema.parse({"person": {"in": {"$tail": "city"}}}).select(document)
    assert selected.entities_by_type() == {"person": ["a"], "city": ["c"]}


def test_unknown_label_error_names_the_zero_shot_models():
    with pytest.raises(InputError, match=r"Known labels: PER\. .*llm:NAME.*gliner:NAME.*distill"):
        Schema.parse(["事故"]).validate(Labels(["PER"]))


def test_repr_of_a_schema_without_descriptions_is_stable():
    assert repr(Schema.parse("a")) == "Schema(name='', children=(Schema(name='a', children=()),))"


@pytest.mark.parametrize(("tail_label", "expected"), [("机构", True), ("地点", False)])
def test_to_uie_applies_tail_constraint(document, tail_label, expected):
    result = Schema.parse({"人物": {"任职": {"$tail": tail_label}}}).to_uie(document)
    assert ("relations" in result["人物"][0]) is expected
