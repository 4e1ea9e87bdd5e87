import json

import pytest

from hf_kg.errors import InputError, InputWarning
from tests.graph.helpers import build_graph, list_triples, make_residents, parse_markup


def list_linked_names(graph, question):
    return [entity["name"] for entity in graph.retrieve_context(question)["entities"]]


def test_context_has_facts_negations_and_distinct_cited_quotes(graph, cli):
    question = "Which company did Orla Venn found?"
    citation = "news.jsonl:press, page {}, A new press, https://news.example/press"
    assert graph.build_context(question).splitlines() == [
        "Facts:",
        "- Orla Venn —founded→ Quillmark Press (score 0.90) [1]",
        "Negated, not facts:",
        "- Orla Venn —met [negated]→ Newt Farrow (score 0.90) [2]",
        "Quotes:",
        f"[1] Orla Venn founded Quillmark Press in 1998. ({citation.format(1)})",
        "[2] Orla Venn never met Newt Farrow. (news.jsonl:4)",
        f"[3] Venn collects old maps. ({citation.format(2)})",
    ]
    context = json.loads(cli("context", graph.directory, question, "--json").out)
    assert context == graph.retrieve_context(question) and not context["truncated"]
    assert [len(context[key]) for key in ("facts", "negations", "quotes")] == [1, 1, 3]
    assert cli("context", graph.directory, question).out == context["text"] + "\n"


def test_chinese_question_gets_chinese_headings(graph):
    assert graph.build_context("岑澜在哪里任职？").splitlines() == [
        "事实：",
        "- 岑澜 —任职于→ 青禾堂 (置信度 0.90) [1]",
        "引文：",
        "[1] 岑澜任职于青禾堂。 (news.jsonl:8)",
        "[2] 岑澜喜欢下棋。 (news.jsonl:8)",
    ]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("who is tamsin roake's editor?", ["Tamsin Roake"]),
        ("Who joined WHO?", ["WHO"]),
        ("Is Quillmark in Leeds since 1998?", ["Quillmark Press", "Leeds"]),
        ("What began in 1998?", ["1998"]),
        ("请问Orla Venn和岑澜认识吗", ["Orla Venn", "岑澜"]),
    ],
)
def test_entity_linking(graph, question, expected):
    assert list_linked_names(graph, question) == expected


@pytest.mark.filterwarnings("ignore:The context is empty")
@pytest.mark.parametrize("question", ["Orla Venn and Tamsin Roake", "岑澜和Leeds有什么关系？"])
def test_context_never_exceeds_the_budget(graph, question):
    complete_context = graph.retrieve_context(question)
    for max_characters in range(1, len(complete_context["text"]) + 40, 7):
        context = graph.retrieve_context(question, max_characters)
        assert len(context["text"]) < max_characters
        assert context["truncated"] or context == complete_context
        numbers = [quote["number"] for quote in context["quotes"]]
        assert numbers == list(range(1, len(numbers) + 1))
        assert all(fact["quotes"] and set(fact["quotes"]) <= set(numbers) for fact in context["facts"])


def test_context_has_the_path_between_named_entities(graph):
    facts = graph.retrieve_context("How is Orla Venn related to Tamsin Roake?")["facts"]
    assert {fact["relation"] for fact in facts} == {"founded", "based_in", "born_in"}


def test_relation_in_the_question_selects_a_second_hop(graph):
    assert "—based_in→ Leeds" in graph.build_context("Where is Orla Venn's company based?")
    assert "Leeds" not in graph.build_context("Where is Orla Venn's company based?", min_score=0.7)


def test_rare_relation_of_a_hub_ranks_first_when_asked(tmp_path):
    mayor = parse_markup("[Ilse Maranth|PER] governs [Fenby|LOC].", (0, "governs", 1), score=0.6)
    context = build_graph(tmp_path, *make_residents(110, score=0.99), mayor).retrieve_context("Who governs Fenby?", 130)
    assert list_triples(context["facts"]) == [("Ilse Maranth", "governs", "Fenby")]
    assert context["truncated"] and context["text"].endswith("\n(More omitted.)")


def test_event_is_selected_by_the_rest_of_the_question_and_has_one_line(tmp_path):
    documents = [
        parse_markup(
            f"[云州{name}县|地点]发生[地震|地震触发词]。[地震|地震触发词]造成[{index}人|人数]遇难。",
            (1, "地点", 0),
            (2, "死亡人数", 3),
        )
        for index, name in enumerate(["雾岭", "青禾", "白沙", "石门", "松溪", "柳川"])
    ]
    lines = build_graph(tmp_path, *documents).build_context("白沙地震死了多少人？").splitlines()
    assert lines[:3] == ["事实：", "- 地震 —死亡人数→ 2人 [1]; —地点→ 云州白沙县 [2]", "引文："]


def test_country_matches_in_either_language(tmp_path):
    graph = build_graph(tmp_path, parse_markup("[Orla Venn|PER] left [Iraq|LOC].", (0, "left", 1)))
    assert list_linked_names(graph, "Orla Venn去过伊拉克吗？") == ["Orla Venn", "Iraq"]
    assert graph.build_context("Orla Venn是谁").startswith("事实：")


def test_line_break_in_a_document_does_not_start_a_line(tmp_path):
    document = parse_markup("[Orla\nVenn|PER] left\n[Fenby|LOC].", (0, "left", 1))
    document.meta = {"title": "Two\nlines"}
    assert len(build_graph(tmp_path, document).build_context("Fenby").splitlines()) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Who is Tamzin Roak?"], "names no entity of the graph. Did you mean 'Tamsin Roake'"),
        ([""], "names no entity"),
        (["Leeds", 30], "No quote fits in max_characters=30"),
        (["Highfen"], "rejected"),
    ],
)
def test_empty_context_warns_with_its_cause(graph, arguments, message):
    with pytest.warns(InputWarning, match=message):
        assert graph.build_context(*arguments) == ""


def test_invalid_budget_raises_error(graph):
    with pytest.raises(InputError, match="max_characters=0"):
        graph.build_context("Leeds", 0)
