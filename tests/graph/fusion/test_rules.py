from pathlib import Path

import pytest

from hf_kg.errors import InputError, InputWarning
from hf_kg.graph import build
from hf_kg.graph.fusion.rules import Rules
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    list_entity_names,
    list_triples,
    make_birth_document,
    parse_markup,
)

EXAMPLE = Path(__file__).parents[3] / "examples" / "traffic"


def test_aliases_set_the_entity_name_and_persist(tmp_path):
    build_graph(tmp_path, make_birth_document("Orla Venn", "LWM"), rules="aliases: {Lowmoor: [LWM, NO]}")
    graph = build_graph(tmp_path, make_birth_document("Tom Roake", "no"), file_name="later.jsonl")
    expected = [("Orla Venn", "born_in", "Lowmoor"), ("Tom Roake", "born_in", "Lowmoor")]
    assert list_triples(graph.query(tail="lwm")) == expected
    assert {merge["reason"] for merge in graph.find_entities("Lowmoor")[0]["merges"]} == {"alias table"}


@pytest.mark.parametrize(
    "table",
    [
        "name,alias\nLowmoor,LWM\nLowmoor,低沼",
        "Places\n\nAlias;Canonical name\nLWM;Lowmoor\n 低沼 ;Lowmoor\n;\n",
        "名称,别名\nLowmoor,LWM、低沼",
        "name\talias 1\talias 2\nLowmoor\tLWM\t低沼\nFenby",
    ],
)
@pytest.mark.parametrize("rules", ["aliases: places.csv", "types: {LOC: {aliases: places.csv}}"])
def test_alias_table_is_stored_in_the_graph(tmp_path, table, rules):
    (tmp_path / "places.csv").write_text(table, encoding="gbk")
    build_graph(tmp_path, make_birth_document("Orla Venn", "LWM"), rules=rules)
    (tmp_path / "places.csv").unlink()
    graph = build_graph(tmp_path, make_birth_document("Tom Roake", "低沼"), file_name="later.jsonl")
    assert list_entity_names(graph) == ["Lowmoor", "Orla Venn", "Tom Roake"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Lowmoor,LWM", ": The alias table has no header"),
        ("name,alias\n,LWM", ":2: The alias 'LWM' has no name"),
        ("name,alias\nQuillmark, Inc.,Quill", ":2: The row has more cells"),
    ],
)
def test_invalid_alias_table_reports_its_line(tmp_path, table, message):
    (tmp_path / "places.csv").write_text(table)
    with pytest.raises(InputError, match=f"places.csv{message}"):
        build_graph(tmp_path, make_birth_document("Orla Venn", "LWM"), rules="aliases: places.csv")


def test_quoted_name_may_contain_a_comma(tmp_path):
    document = make_birth_document("Orla Venn", "Lowmoor, Fen")
    graph = build_graph(tmp_path, document, rules='aliases: {Lowmoor: "Lowmoor, Fen"}')
    assert list_entity_names(graph) == ["Lowmoor", "Orla Venn"]


@pytest.mark.parametrize(
    ("rule", "expected_names"),
    [("name", ["Fenby", "Lowmoor"]), ("document", ["Fenby", "Lowmoor", "Lowmoor"]), ("type", ["LOC"])],
)
def test_new_rules_apply_to_stored_documents(tmp_path, rule, expected_names):
    build_graph(tmp_path, make_birth_document("A Venn", "Lowmoor"), make_birth_document("B Venn", "Lowmoor"))
    document = make_birth_document("C Venn", "Fenby")
    graph = build_graph(tmp_path, document, file_name="later.jsonl", rules=f"types: {{LOC: {rule}}}")
    assert sorted(entity["name"] for entity in graph.entities() if entity["type"] == "LOC") == expected_names


def test_kind_rule_overrides_the_inferred_kind(tmp_path):
    documents = [parse_markup(f"[Venn|Guest] came on day {day}.") for day in (1, 2)]
    assert list_entity_names(build_graph(tmp_path, *documents)) == ["Venn"]
    graph = build_graph(tmp_path, *documents, rules="types: {Guest: {kind: person}}")
    assert list_entity_names(graph) == ["Venn", "Venn"]


def test_judgments_pool_by_role(tmp_path):
    graph = build(EXAMPLE / "judgments.jsonl", tmp_path / "graph", annotated=True, fusion=EXAMPLE / "rules.yaml")
    [edge] = graph.query("被告_1", "驾驶", "被告_1/机动车")
    assert len({item["document"] for item in edge["evidence"]}) == graph.get_counts()["documents"]
    assert ("被告_2", "所有", "被告_1/机动车") in list_triples(graph)
    expected = [("被告_1/机动车", "投保", "交强险"), ("被告_1/机动车", "投保", "商业三者险")]
    assert list_triples(graph.query("被告_1/机动车", "投保")) == expected
    assert not [name for name in list_entity_names(graph) if "某" in name or "该车" in name]
    assert graph.query(relation="指代") == []


def test_roles_are_numbered_by_first_mention_and_propagate_via_relations(tmp_path):
    text = "Plaintiff [Orla Venn|PER] sued defendant [Tom Roake|PER]. "
    text += "[The defendant|PER] drove [a van|CAR] at [Ann Lee|PER]."
    rules = "types: {PER: role, CAR: {via: drove}}"
    graph = build_graph(tmp_path, parse_markup(text, (0, "sued", 1), (2, "drove", 3), (3, "hit", 4)), rules=rules)
    assert list_triples(graph) == [
        ("defendant_1", "drove", "defendant_1/CAR"),
        ("defendant_1/CAR", "hit", "PER_1"),
        ("plaintiff_1", "sued", "defendant_1"),
    ]


def test_role_applies_to_every_name_in_a_list(tmp_path):
    document = parse_markup("被告[张某|人物]、[王某|人物]与[李某|人物]相撞。")
    graph = build_graph(tmp_path, document, rules="types: {人物: role}")
    assert list_entity_names(graph) == ["人物_1", "被告_1", "被告_2"]


def test_symmetric_relation_is_one_edge_that_matches_both_directions(tmp_path):
    bidirectional = parse_markup("[岑澜|人物]与[邵屿|人物]结婚。", (0, "配偶", 1), (1, "配偶", 0))
    unidirectional = parse_markup("[邵屿|人物]娶了[岑澜|人物]。", (0, "配偶", 1))
    graph = build_graph(tmp_path, bidirectional, unidirectional, rules="symmetric: [配偶]")
    assert graph.get_counts()["edges"] == 1
    for name in ("岑澜", "邵屿"):
        [edge] = graph.query(head=name)
        assert [item["head"]["text"] for item in edge["evidence"]] == [name, name]


@pytest.mark.parametrize("rule", ["{parent_of: child_of}", "{parent_of: child_of, child_of: parent_of}"])
def test_inverse_relations_are_one_edge(tmp_path, rule):
    text = "[Orla Venn|PER] raised [Tom Roake|PER]."
    documents = parse_markup(text, (0, "parent_of", 1)), parse_markup(text + " Yes.", (1, "child_of", 0))
    graph = build_graph(tmp_path, *documents, rules=f"inverse: {rule}")
    assert list_triples(graph) == [("Orla Venn", "parent_of", "Tom Roake")]
    [edge] = graph.query(head="Tom Roake", relation="child_of")
    assert (edge["tail"]["name"], len(edge["evidence"])) == ("Orla Venn", 2)
    assert_equals_rebuild(graph)


def test_rule_for_an_unknown_label_warns(tmp_path):
    rules = "types: {PRE: document}\nsingle_valued: bron_in"
    with pytest.warns(InputWarning, match="the graph lacks: PRE, bron_in"):
        build_graph(tmp_path, make_birth_document("Orla Venn", "Lowmoor"), rules=rules)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("symetric: [a]", "'symetric'. Use one of: types"),
        ("types: {PER: {identity: nmae}}", "types: PER: identity is 'nmae'"),
        ("types: [PER]", "types must be a mapping"),
        ("symmetric: {a: b}", "symmetric must be a list"),
        ("aliases: {A: [x], B: [X]}", "listed for both 'A' and 'B'"),
        ("inverse: {a: b, c: a}", "two pairs"),
        ("types: {PER: role, Peop: document}", "'PER' and 'Peop' are one type"),
        ("aliases:\n  A: [x]\n  A: [y]", "3: 'A' is a duplicate key"),
        ("symmetric: spouse, sibling", "1: 'spouse, sibling' may be one name or several"),
        ("aliases:\n  交强险: [强制保险，强制险]", "2: .* may be one name or several"),
        ("aliases:\n  交强险：强制保险", "ASCII punctuation"),
        ("types:\n\tPER: role", "2: .*indent with spaces"),
        ("types: {PER: [", "not valid YAML"),
        ("- " * 2000, "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_rules_report_the_file_and_the_error(tmp_path, rules, message):
    (tmp_path / "rules.yaml").write_text(rules, encoding="utf-8")
    with pytest.raises(InputError, match=f"rules.yaml:.*{message}"):
        Rules.read(tmp_path / "rules.yaml")
