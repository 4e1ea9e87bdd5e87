"""Entity resolution across documents: spellings, short forms, types and countries."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_kg.graph import build
from hf_kg.graph.fusion import inference
from tests.graph.helpers import assert_equals_rebuild, build_graph, dump_graph, list_entity_names, parse_markup

pytestmark = pytest.mark.usefixtures("_disable_page")


@pytest.fixture
def _disable_page(monkeypatch):
    monkeypatch.setattr("hf_kg.graph.graph.write_page", lambda *_: None)


def make_documents(*texts):
    """Return a distinct document for each text, which lists its mentions as `name|label, name|label`."""
    markups = (" and ".join(f"[{mention}]" for mention in text.split(", ")) for text in texts)
    return [parse_markup(f"Report {index}: {markup}.") for index, markup in enumerate(markups)]


def build_texts(directory, *texts):
    return build_graph(directory, *make_documents(*texts))


def get_merge_reasons(graph, name):
    [entity] = graph.find_entities(name)
    return {merge["name"]: merge["reason"] for merge in entity["merges"]}


@pytest.mark.parametrize(
    "mentions",
    [
        "the UN|ORG; UN|ORG; The UN|ORG",
        "Department of the Tides|ORG; Department of Tides|ORG",
        "U.S. Tide Office|ORG; US Tide Office|ORG",
        "Da’rin Front|ORG; Darin Front|ORG",
        "Quill-Mark|ORG; Quill Mark|ORG; Quillmark|ORG",
        "Venn & Roake|ORG; Venn and Roake|ORG",
        "Samir al-Harth|PER; Samir Harth|PER; Samir Al Harth|PER",
        "Jörn Köhl|PER; Joern Koehl|PER; Jorn Kohl|PER",
        "Quillmark Ltd.|ORG; Quillmark Limited|ORG; Quillmark|ORG",
        "青禾堂股份有限公司|机构; 青禾堂公司|机构; 青禾堂|机构",
        "雾岭市|地点; 雾岭|地点",
        "青禾省雾岭县|地点; 青禾雾岭县|地点",
        "奥拉·文恩|人物; 奥拉文恩|人物",
        "岑文澜先生|人物; 岑文澜|人物",
        "Iraq|LOC; 伊拉克|地点; Iraqi|NORP; 伊拉克人|国籍; Iraq|GPE",
        "美国|地点; 美|地点; 美國|地点; U.S.|?",
        "US|?; United States|?",
        "Orla Venn|PER; orla venn|?",
        "Germany|type::location; German|type::location",
        "Fenby Games|EVENT; Fenby Games|EVENT",
    ],
)
def test_variants_of_a_name_are_one_entity(tmp_path, mentions):
    assert len(list_entity_names(build_texts(tmp_path, *mentions.split("; ")))) == 1


@pytest.mark.parametrize(
    "mentions",
    [
        "The Who|ORG; WHO|ORG",
        "Al Venn|PER; Venn|PER",
        "C++|Language; C|Language",
        "Model 1.5|MISC; Model 15|MISC; Model 1-5|MISC",
        "吉林省|地点; 吉林市|地点; 吉林|地点",
        "Brindlewood|ORG; Brindlewood|MISC; Brindlewood|?",
        "大货车|其他; 大货车|其他",
        "flood|EVENT; flood|EVENT",
        "吉林市|地点; 吉林|地点",
        "朝阳市|地点; 朝阳区|地点; 朝阳|地点",
        "消防队员|人物; 消防队员|人物",
        "卫生局|机构; 卫生局|机构",
    ],
)
def test_different_and_generic_names_stay_apart(tmp_path, mentions):
    assert len(list_entity_names(build_texts(tmp_path, *mentions.split("; ")))) == mentions.count("|")


def test_chinese_corpus_keeps_the_chinese_name_of_a_country(tmp_path):
    assert list_entity_names(build_texts(tmp_path, "俄罗斯联邦|地点", "俄|地点", "Russian|LOC")) == ["俄罗斯"]


def test_legal_forms_distinguish_companies_that_one_text_mentions(tmp_path):
    graph = build_texts(tmp_path, "Quillmark plc|ORG, Quillmark Ltd|ORG", "Quillmark Ltd|ORG")
    assert list_entity_names(graph) == ["Quillmark Ltd", "Quillmark plc"]


@pytest.mark.parametrize(
    ("full", "short", "reason"),
    [
        ("Orla Venn|PER", "Venn|PER", "surname"),
        ("Orla Venn|PER", "Dr. Venn|PER", "surname"),
        ("Kim Ha-rin|PER", "Kim|PER", "surname"),
        ("Orla M. Venn|PER", "Orla Venn|PER", "name without a middle name"),
        ("奥拉·文恩|人物", "文恩|人物", "surname"),
        ("Quiet River Inn|ORG", "QRI|ORG", "acronym"),
        ("Eastern Union|ORG", "EU|ORG", "acronym"),
    ],
)
def test_short_form_joins_its_full_name_only_if_the_contexts_agree(tmp_path, full, short, reason):
    full_name, short_name = full.partition("|")[0], short.partition("|")[0]
    graph = build_texts(tmp_path, f"{full}, Fenby|LOC, Peru|LOC", f"{short}, Harth|LOC, Peru|LOC")
    assert get_merge_reasons(graph, full_name) == {}
    build_texts(tmp_path, f"{full}, Fenby|LOC, Peru|LOC", f"{short}, Fenby|LOC")
    assert get_merge_reasons(graph, full_name) == {short_name: f"{reason}, in texts that share Fenby"}
    merged = dump_graph(graph)
    decision = graph.separate(full_name, short_name)
    assert get_merge_reasons(graph, full_name) == {}
    graph.undo(decision)
    assert dump_graph(graph) == merged


def test_context_selects_among_people_with_one_surname(tmp_path):
    texts = (
        "Orla Venn|PER, Fenby|LOC",
        "Tom Venn|PER, Harth|LOC",
        "Venn|PER, Harth|LOC",
        "Venn|PER, Fenby|LOC, Harth|LOC",
    )
    graph = build_texts(tmp_path, *texts)
    assert list_entity_names(graph) == ["Fenby", "Harth", "Orla Venn", "Tom Venn", "Venn"]
    assert (list(get_merge_reasons(graph, "Tom Venn")), get_merge_reasons(graph, "Orla Venn")) == (["Venn"], {})


def test_decision_on_a_surname_does_not_merge_its_inferred_full_name(tmp_path):
    graph = build_texts(tmp_path, "Tom Roake|PER", "Venn|PER, Fenby|LOC")
    graph.merge("Tom Roake", "Venn")
    build_graph(tmp_path, *make_documents("Orla Venn|PER, Fenby|LOC"), file_name="later.jsonl")
    assert list_entity_names(graph) == ["Fenby", "Orla Venn", "Tom Roake"]


def test_recurring_surname_without_a_full_name_is_one_entity_if_its_contexts_agree(tmp_path):
    texts = ["Venn|PER, Peru|LOC, Fenby|LOC"] * inference.MIN_RECURRING_SURNAME_TEXTS + ["Venn|PER, Peru|LOC"]
    assert list_entity_names(build_texts(tmp_path, *texts)).count("Venn") == 2


def test_rare_second_meaning_does_not_split_an_acronym(tmp_path):
    texts = ["Quiet River Inn|ORG, QRI|ORG"] * inference.MIN_DOMINANCE + ["Quill Research Inc|ORG, QRI|ORG", "QRI|ORG"]
    assert list_entity_names(build_texts(tmp_path, *texts)) == ["Quiet River Inn", "Quill Research Inc"]


def test_word_of_a_name_joins_it_if_texts_regularly_use_both(tmp_path):
    texts = ["Rovers Fenby|ORG, Fenby|ORG", "Quillmark Cloud|ORG, Quillmark|ORG"] * 2
    assert list_entity_names(build_texts(tmp_path, *texts)) == ["Quillmark", "Quillmark Cloud", "Rovers Fenby"]


@pytest.mark.parametrize(
    ("usual", "rare", "entity_count"),
    [
        ("Brindlewood|ORG", "Brindlewood|MISC", 1),
        ("Brindlewood|ORG", "Brindlewood|LOC", 1),
        ("Peru|LOC", "Peru|ORG", 2),
        ("Fenby Ltd|ORG", "Fenby|LOC", 2),
        ("雾岭传|图书", "雾岭传|影视作品", 2),
    ],
)
def test_rare_type_joins_the_usual_type_if_taggers_confuse_them(tmp_path, usual, rare, entity_count):
    graph = build_texts(tmp_path, rare, *[usual] * inference.MIN_DOMINANCE)
    types = [entity["type"] for entity in graph.entities()]
    assert len(types) == entity_count and usual.partition("|")[2] in types
    assert [merge["reason"] for entity in graph.list_merges() for merge in entity["merges"]] == [
        f"equal name, typed {rare.partition('|')[2]} in only 1 of 5 texts"
    ] * (2 - entity_count)


def test_untyped_name_joins_the_entity_that_has_it_as_an_alias(tmp_path):
    [entity] = build_texts(tmp_path, "QRI|?", "Quiet River Inn|ORG, QRI|ORG").entities()
    assert (entity["name"], entity["type"]) == ("Quiet River Inn", "ORG")


@pytest.mark.parametrize(
    "texts",
    [
        ["岑文澜|人物, 岑先生|人物, 岑女士|人物"],
        ["Ash Venn|PER, Mr. Venn|PER, Ms. Venn|PER"],
        ["Mr. Ash Venn|PER, Fenby|LOC", "Ms. Venn|PER, Fenby|LOC", "Tom Roake|PER"],
        ["Ash Venn|PER, Fenby|LOC", "Mr. Venn|PER, Fenby|LOC", "Ms. Venn|PER, Fenby|LOC"],
    ],
)
def test_man_and_woman_are_never_one_person(tmp_path, texts):
    assert len(set(list_entity_names(build_texts(tmp_path, *texts))) - {"Fenby"}) == 3


@pytest.mark.parametrize(
    ("texts", "short_name", "expected"),
    [
        (["雾岭县|地点, 云州|地点", "雾岭|地点, 云州|地点"], "雾岭", "雾岭县"),
        (["长沙县|地点, 湖南|地点", "长沙|地点, 湖南|地点"], "长沙", "长沙"),
        (["长沙县|地点, 湖南|地点", "长沙市|地点", "长沙|地点, 湖南|地点"], "长沙", "长沙市"),
        (["朝阳市|地点, 辽宁|地点", "朝阳区|地点, 北京|地点", "朝阳|地点, 北京|地点"], "朝阳", "朝阳区"),
    ],
)
def test_name_without_its_suffix_joins_the_right_division(tmp_path, texts, short_name, expected):
    assert [entity["name"] for entity in build_texts(tmp_path, *texts).find_entities(short_name)] == [expected]


def test_miscellaneous_demonym_joins_its_country_unless_it_is_a_language(tmp_path):
    markups = (
        "A [German|MISC] minister spoke [German|MISC] in [Fenby|LOC].",
        "The [Germans|MISC] left.",
        "[Germany|LOC] funds [Fenby|LOC].",
        "[Fenby|LOC] teaches the [German|MISC] language.",
    )
    graph = build_graph(tmp_path, *map(parse_markup, markups))
    types = [mention["entity"]["type"] for mention in graph.find_mentions("German")]
    assert types == ["LOC", "MISC", "LOC", "LOC", "MISC"]
    assert list_entity_names(graph) == ["Fenby", "German", "Germany"]
    assert_equals_rebuild(graph)


@pytest.mark.parametrize("label", ["LOC", "MISC"])
def test_tail_of_a_language_relation_is_not_a_country(tmp_path, label):
    document = parse_markup(f"[Fenby|LOC] has [Spanish|{label}] signs.", (0, "official language", 1))
    assert list_entity_names(build_graph(tmp_path, document)) == ["Fenby", "Spanish"]


def test_us_state_is_not_the_country_with_its_name(tmp_path):
    graph = build_texts(tmp_path, "Atlanta|LOC, Georgia|LOC", "Tbilisi|LOC, Florida|LOC, Georgia|LOC", "格鲁吉亚|地点")
    names = {mention["document"]: mention["entity"]["name"] for mention in graph.find_mentions("Georgia")}
    assert names[0] == "Georgia (US state)" != names[1] == names[2]


@pytest.mark.parametrize(("first", "second", "path_count"), [("Quillmark", "Corvane", 0), ("17", "18", 1)])
def test_untyped_year_is_a_value_except_among_numeric_ids(tmp_path, first, second, path_count):
    graph = build([(first, "founded in", "1999"), (second, "founded in", "1999")], tmp_path / "graph", annotated=True)
    assert len(graph.find_paths(first, second)) == path_count


def test_name_excludes_wraps_and_markup(tmp_path):
    markups = "They met [Orla\nVenn|PER] there.", "# News\n\nThey met **[Orla** Venn|PER] there."
    [entity] = build_graph(tmp_path, *map(parse_markup, markups)).entities()
    assert (entity["name"], entity["aliases"]) == ("Orla Venn", [])


MENTIONS = [
    *("Orla Venn|PER", "Tom Venn|PER", "Venn|PER", "Ms. Venn|PER", "Orla Venn|?", "Fenby|LOC", "Fenby|ORG"),
    *("Quiet River Inn|ORG", "Quiet-River Inn Ltd|ORG", "Quill Research Inc|ORG", "QRI|ORG", "the QRI|ORG", "QRI|MISC"),
    *("Rovers Fenby|ORG", "Iraqi|LOC", "伊拉克|地点"),
]


@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(MENTIONS), min_size=2, max_size=3), min_size=4, max_size=9), st.randoms())
def test_graph_is_independent_of_the_order_of_arrival(mention_lists, rng):
    documents = [
        parse_markup(f"{index}: [{'], ['.join(items)}].", (0, "saw", 1)) for index, items in enumerate(mention_lists)
    ]
    dumps = []
    with tempfile.TemporaryDirectory() as directory:
        for name in ("first", "second"):
            for index in rng.sample(range(len(documents)), len(documents)):
                graph = build_graph(Path(directory, name), documents[index], file_name=f"{index}.jsonl")
            dumps.append(dump_graph(graph))
        assert dumps[0] == dumps[1]
        assert_equals_rebuild(graph)
        graph.remove("0.jsonl")
        assert_equals_rebuild(graph)
