"""Questions and names as people type them: synonyms, lowercase names, parts of names and ordinary words."""

import pytest

from hf_kg.errors import InputError, InputWarning
from hf_kg.graph.queries.citations import format_citation
from tests.graph.helpers import build_graph, parse_markup

TRIPLES = [
    ("Orla Venn|PER", "spouse", "Dario Quell|PER", 0.6),
    ("Orla Venn|PER", "educatedAt", "Brindle Institute|ORG", 0.7),
    ("Orla Venn|PER", "place_of_birth", "Leeds|LOC", 0.8),
    ("Orla Venn|PER", "date_of_birth", "1961|DATE", 0.8),
    ("Orla Venn|PER", "owns", "Quillmark Press|ORG", 0.99),
    ("Dario Quell|PER", "employer", "Corvane Shipping|ORG", 0.9),
    ("World Tide Fund|ORG", "country", "US|LOC", 0.9),
    ("State Archive|ORG", "country", "US|LOC", 0.9),
    ("岑文澜|人物", "妻子", "陆青禾|人物", 0.6),
    ("岑文澜|人物", "任职于", "首都雾岭出版社|机构", 0.99),
]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """Return a graph whose quotes contain no word for their relation."""
    documents = [parse_markup(f"[{head}], [{tail}].", (0, label, 1, score)) for head, label, tail, score in TRIPLES]
    return build_graph(tmp_path_factory.mktemp("wording"), *documents)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("who is orla's husband", "spouse"),
        ("Orla Venn的老公是谁", "spouse"),
        ("where did venn study?", "educatedAt"),
        ("where was orla venn born", "place_of_birth"),
        ("when was orla venn born", "date_of_birth"),
        ("岑文澜的老婆是谁", "妻子"),
        ("Who is 岑文澜 married to?", "妻子"),
    ],
)
def test_synonym_of_a_relation_ranks_its_edge_first(graph, question, expected):
    assert graph.retrieve_context(question)["facts"][0]["relation"] == expected


@pytest.mark.parametrize(
    ("question", "expected"), [("who does venn's husband work for", True), ("who does venn work for", False)]
)
def test_synonym_selects_a_second_hop_only_if_the_question_names_the_first(graph, question, expected):
    assert ("—employer→ Corvane Shipping" in graph.build_context(question)) == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("which funds are in the us", ["United States"]),
        ("tell us about leeds", ["Leeds"]),
        ("has dario been to leeds", ["Dario Quell", "Leeds"]),
        ("is quillmark in leeds", ["Quillmark Press", "Leeds"]),
        ("美国的首都在哪里", ["United States"]),
        ("文澜是谁", ["岑文澜"]),
    ],
)
def test_lowercase_and_partial_names_are_linked(graph, question, expected):
    assert [entity["name"] for entity in graph.retrieve_context(question)["entities"]] == expected


@pytest.mark.parametrize("question", ["tell me about the state of the world", "when is high tide", "哪家出版社最好"])
def test_ordinary_word_does_not_match_part_of_a_name(graph, question):
    with pytest.warns(InputWarning, match="names no entity"):
        assert graph.build_context(question) == ""


def test_unknown_relation_suggests_its_synonyms(graph):
    with pytest.raises(InputError, match="Did you mean 'spouse' or '妻子'"):
        graph.check_names(relation="wife")


@pytest.mark.parametrize(("name", "expected"), [("", ""), ("lends", "'Leeds'"), ("loads", ""), ("岑文兰", "'岑文澜'")])
def test_unknown_name_suggests_only_near_names(graph, name, expected):
    with pytest.raises(InputError) as error:
        graph.find_mentions(name)
    assert error.value.hint == (expected and f"Did you mean {expected}?")


def test_query_in_the_wrong_direction_suggests_the_reverse(graph, cli):
    assert "Swap --head and --tail" in cli("query", graph.directory, "--head", "Leeds").err


def test_number_too_large_for_the_database_raises_error(graph):
    with pytest.raises(InputError, match=r"top_k=\d+ is out of range"):
        graph.get_statistics(10**20)


@pytest.mark.parametrize(
    ("meta", "expected"),
    [
        ({"publisher": "Quillmark", "published_at": "2024-02-02"}, "a.jsonl:1, 2024-02-02"),
        ({"title": ["Tides", "Gezeiten"], "date": 2024}, "a.jsonl:1, Tides, 2024"),
        ({"title": {"en": "Tides"}, "published": True}, "a.jsonl:1"),
    ],
)
def test_citation_shows_only_a_scalar_title_and_date(meta, expected):
    assert format_citation({"source": "a.jsonl", "document": 1, "meta": meta}) == expected
