from importlib import import_module
from pathlib import Path

import pytest

from hf_kg.document import Entity
from hf_kg.graph.fusion.names import infer_coarse_type, normalize_name, normalize_type
from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.fusion.within_text import fuse_mentions
from tests.graph.helpers import build_graph, list_entity_names, list_triples, make_birth_document, parse_markup

ALIAS_DEFINITION = "[青禾堂制药有限公司|机构]（以下简称青禾堂）位于[雾岭市|地点]。"


def assign_clusters(markup, *relations):
    forms = fuse_mentions(parse_markup(markup, *relations), 0, Rules()).forms
    return [forms.index(form) for form in forms]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Zoe\u0308 Marlin", "Zoë Marlin"),
        ("ＱｕｉｌｌＬａｂ", "quilllab"),
        ("Orla\n  Venn", "ORLA VENN"),
        ("岑 澜", "岑澜"),
        ("《雾岭日报》", "雾岭日报"),
        ("the U.S.", "US"),
        ("O’Vane Ltd.", "O'Vane Ltd"),
    ],
)
def test_spelling_variants_normalize_equally(first, second):
    assert normalize_name(first) == normalize_name(second)


@pytest.mark.parametrize(("first", "second"), [("1.5", "15"), ("C++", "C"), ("The Who", "WHO"), ("Le Roy", "Leroy")])
def test_different_names_normalize_differently(first, second):
    assert normalize_name(first) != normalize_name(second)


@pytest.mark.parametrize(
    ("coarse_type", "labels"),
    [
        ("person", "Peop PER person 人物 歌手 自然人主体"),
        ("organisation", "Org ORG Organization 机构 企业 非自然人主体"),
        ("place", "Loc GPE 地点 城市"),
        ("value", "Other TIME NUM DATE birth_date Money 日期 数字 出生日期 金额"),
        ("person", "type::person schema:Person /person/artist https://schema.org/Person politician"),
        ("organisation", "type::organization organization-company politicalparty"),
        ("place", "type::location location-GPE dbo:City"),
        ("thing", "type::other type::event other-award event-sportsevent time-series"),
        ("thing", "MISC 其他 图书 影视作品 歌曲 音乐专辑 生物 机动车 药物 人身损害赔偿项目"),
    ],
)
def test_coarse_type_is_inferred_from_common_type_names(coarse_type, labels):
    assert {infer_coarse_type(normalize_type(label)) for label in labels.split()} == {coarse_type}


@pytest.mark.parametrize(
    "markup",
    [
        "[Orla Venn|PER] spoke. [Venn|PER] left.",
        "[Venn|PER] spoke, and by that I mean [Orla Venn|PER].",
        "[Orla Venn|PER] spoke. [Dr. Venn|PER] left.",
        "[President Orla Venn|Peop] spoke. [Orla Venn|PER] left.",
        "[Orla Mae Venn|PER] spoke. [O. M. Venn|PER] left.",
        "[Quillmark Research Institute|ORG] grew. [QRI|ORG] hired.",
        "[Bank of Upper Lowmoor|ORG] grew. [B.U.L.|ORG] hired.",
        "[Quillmark Ltd.|ORG] grew. [Quillmark|ORG] hired.",
        '[Quillmark Labs|ORG] (the "Company") grew. [the Company|ORG] hired.',
        "[QRI|ORG] ([Quillmark Research Institute|ORG]) hired.",
        "[Lowmoor|LOC], formerly known as [Fenby|LOC], flooded.",
        "[雾岭卫生组织|机构]（[WHB|机构]）成立。",
        "[雾岭科学院|机构]（雾科院）成立。[雾科院|机构]招人。",
        "[岑澜|人物]，笔名[青禾|人物]。",
        "[岑澜|人物]来了。[岑女士|人物]说。",
        "[被告岑澜|人物]到庭。[岑澜|人物]说。",
        "[奥拉·文恩|人物]来了。[文恩|人物]说。",
    ],
)
def test_short_form_is_linked_to_its_full_name(markup):
    assert assign_clusters(markup) == [0, 0]


@pytest.mark.parametrize(
    "markup",
    [
        "[Orla Venn|PER] met [Tom Venn|PER]. [Venn|PER] left.",
        "[Tom Venn|PER] spoke. [Mrs Venn|PER] left.",
        "[Tom Venn Jr.|PER] spoke. [Tom Venn|PER] left.",
        "[Orla Venn|PER] lives in [Venn|LOC].",
        "[Quillmark Research Institute|ORG] and [Quiet River Inn|ORG] met. [QRI|ORG] hired.",
        "[Quillmark Europe|ORG] grew. [Quillmark|ORG] hired.",
        "[University of Lowmoor|ORG] beat [Lowmoor|ORG].",
        "[Lowmoor|LOC] ([USA|LOC]) flooded.",
        "[岑澜|人物]起诉[岑某|人物]。[岑先生|人物]说。",
        "[雾岭大学|机构]（[雾岭|地点]）成立。",
        "[青禾堂|机构]收购[青禾堂第二制药有限公司|机构]。",
        "[Quillmark Labs|ORG] and [Lowmoor Labs|ORG], formerly of [Fenby Labs|ORG].",
    ],
)
def test_ambiguous_short_form_is_not_linked(markup):
    assert assign_clusters(markup) == list(range(markup.count("[")))


def test_definition_applies_to_the_outermost_mention():
    document = parse_markup('[Bank of Lowmoor|ORG] ("BOL") lends.')
    document.entities.append(Entity(8, 15, "LOC", "Lowmoor"))
    surface_forms = fuse_mentions(document, 0, Rules()).surface_forms
    assert [surface_form.type for surface_form in surface_forms if surface_form.name == "BOL"] == ["ORG"]


def test_relation_between_two_names_prevents_linking():
    assert assign_clusters("[Quillmark Group|ORG] owns [Quillmark|ORG].", (0, "owns", 1)) == [0, 1]


def test_defined_alias_merges_across_documents_unless_separated(tmp_path):
    graph = build_graph(
        tmp_path,
        parse_markup("[岑澜|人物]任职于[青禾堂|机构]。", (0, "任职", 1)),
        parse_markup(ALIAS_DEFINITION, (0, "位于", 1)),
        parse_markup("[邵屿|人物]任职于[青禾堂第二制药有限公司|机构]。", (0, "任职", 1)),
    )
    [company] = graph.find_entities("青禾堂")
    assert company["name"] == "青禾堂制药有限公司"
    assert company["merges"] == [{"name": "青禾堂", "reason": "defined by: 青禾堂制药有限公司（以下简称青禾堂）"}]
    assert list_triples(graph.query(tail=company["id"])) == [("岑澜", "任职", "青禾堂制药有限公司")]
    proposed = [{entity["name"] for entity in item["entities"]} for item in graph.queue()]
    assert proposed == [{"青禾堂制药有限公司", "青禾堂第二制药有限公司"}]

    decision = graph.separate("青禾堂制药有限公司", "青禾堂")
    assert list_triples(graph.query(head="岑澜")) == [("岑澜", "任职", "青禾堂")]
    graph.undo(decision)
    assert graph.find_entities("青禾堂") == [company]


def test_two_expansions_of_an_acronym_are_not_merged(tmp_path):
    def add_location(markup, location):
        document = parse_markup(f"{markup} is in [{location}|LOC].", (markup.count("[") - 1, "in", markup.count("[")))
        return build_graph(tmp_path, document, file_name=f"{location}.jsonl")

    add_location("[Quillmark Research Institute|ORG] (QRI) grew. [QRI|ORG]", "Lowmoor")
    graph = add_location("[QRI|ORG]", "Fenby")
    assert {head for head, _, _ in list_triples(graph)} == {"Quillmark Research Institute"}
    add_location("[Quiet River Inn|ORG] (QRI) opened. [QRI|ORG]", "Harth")
    assert list_triples(graph) == [
        ("QRI", "in", "Fenby"),
        ("Quiet River Inn", "in", "Harth"),
        ("Quillmark Research Institute", "in", "Lowmoor"),
    ]


@pytest.mark.parametrize(
    "mention",
    [
        *("张某|人物", "张某某|人物", "王X|人物", "李**|人物", "被告|人物", "被告人|人物", "张先生|人物", "老张|人物"),
        *("张|人物", "欧阳|人物", "某公司|机构", "本院|机构", "市公安局|机构", "该车|机动车", "当日|日期"),
        *("Venn|PER", "Mr. Venn|Peop", "the defendant|PER", "John Doe|PER", "the Company|ORG", "The Company|Party"),
        *("the coalition|ORG", "yesterday|TIME"),
    ],
)
def test_anonymous_names_are_local_to_their_document(mention):
    forms = [fuse_mentions(parse_markup(f"[{mention}] and [{mention}]"), digest, Rules()).forms for digest in (1, 2)]
    assert len(set(forms[0])) == 1 and forms[0] != forms[1]


@pytest.mark.parametrize("mention", ["Orla Venn|PER", "岑澜|人物", "김서연|PER", "Quillmark|ORG", "Police|Band"])
def test_proper_names_are_shared(mention):
    assert len({fuse_mentions(parse_markup(f"[{mention}]"), digest, Rules()).forms[0] for digest in (1, 2)}) == 1


@pytest.mark.parametrize(
    ("name", "definition", "term", "is_shared"),
    [
        ("Quillmark Labs", ' (the "Company")', "The Company", False),
        ("Quillmark Labs", ' (hereinafter "Licensor")', "Licensor", False),
        ("青禾堂制药有限公司", "（以下简称“目标公司”）", "目标公司", False),
        ("雾岭出版社", "（《雾岭》）", "雾岭", False),
        ("Quillmark Labs", ' ("Quill" or the "Company")', "Quill", True),
        ("雾岭市青禾堂制药有限公司", "(下称青禾公司)", "青禾公司", True),
        ("雾岭卫生组织", "，简称WHB，", "WHB", True),
    ],
)
def test_defined_term_is_shared_only_if_derived_from_the_name(tmp_path, name, definition, term, is_shared):
    graph = build_graph(tmp_path, parse_markup(f"[{name}|ORG]{definition} grew."), parse_markup(f"[{term}|ORG] hired."))
    assert list_entity_names(graph) == sorted({name, name if is_shared else term})


def test_equal_names_merge_only_within_a_type(tmp_path):
    other_labels = parse_markup("[ORLA VENN|Peop] founded [Lowmoor|Org].", (0, "founded", 1))
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Lowmoor"), other_labels)
    assert list_entity_names(graph) == ["Lowmoor", "Lowmoor", "Orla Venn"]


def test_values_are_not_proposed_for_merging(tmp_path):
    document = parse_markup("[Orla Venn|PER] paid [1,200 euros|NUM], not [1,200 euro|NUM].", (0, "paid", 1))
    graph = build_graph(tmp_path, document)
    assert {entity["name"] for entity in graph.entities() if entity["value"]} == {"1,200 euros", "1,200 euro"}
    assert graph.queue() == []


def test_cluster_relation_quotes_the_closest_mentions(tmp_path):
    document = parse_markup("[Orla Venn|PER] sings. It rained. [She|PER] lives in [Lowmoor|LOC].", (0, "lives_in", 2))
    document.entities[0].cluster = document.entities[1].cluster = 0
    document.relations[0].between = "clusters"
    [edge] = build_graph(tmp_path, document).query()
    assert (edge["head"]["name"], edge["evidence"][0]["quote"]) == ("Orla Venn", "She lives in Lowmoor.")


def test_quality_on_redocred(corpora, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    fusion_quality = import_module("fusion_quality")
    documents = fusion_quality.read_redocred(corpora / "redocred/dev_revised.json.gz")
    clusters = [fuse_mentions(document, 0, Rules()).forms for document, _ in documents]
    # The corpus annotates a demonym and its country as two entities, which the country rule joins by design.
    precision, _, f1 = fusion_quality.score_pairs(documents, clusters, skip_adjectives=True)
    assert f1 >= 0.87 and precision >= 0.97
