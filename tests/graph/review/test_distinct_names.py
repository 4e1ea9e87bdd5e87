"""Similar names that are, and are not, proposed for merging."""

import pytest

from tests.graph.helpers import build_graph, parse_markup


def list_proposals(directory, label, names):
    documents = [parse_markup(f"[{name}|{label}] has [Fenby|LOC].", (0, "has", 1)) for name in names.split("; ")]
    graph = build_graph(directory, *documents)
    assert len(list(graph.entities())) == len(documents) + 1
    return sorted(sorted(entity["name"] for entity in item["entities"]) for item in graph.queue())


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("PER", "Hillary Clinton; Bill Clinton"),
        ("PER", "Henry VII; Henry VIII"),
        ("PER", "Martin Luther King Jr.; Martin Luther King, Sr."),
        ("PER", "Mr. Lee Park; Ms. Lee Park"),
        ("LOC", "Niger; Nigeria"),
        ("LOC", "Dominica; Dominican Republic"),
        ("LOC", "长沙市; 长沙县"),
        ("LOC", "朝阳区; 朝阳市"),
        ("LOC", "墨西哥城; 墨西哥城机场"),
        ("ORG", "雾岭市第一中学; 雾岭市第二中学"),
        ("ORG", "雾岭初级中学; 雾岭初级中学办公室"),
    ],
)
def test_distinct_entities_are_not_proposed(tmp_path, label, names):
    assert list_proposals(tmp_path, label, names) == []


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("PER", "Mohammed Venn; Muhammad Venn"),
        ("PER", "Tobias Roake; Tobias Roake Jr."),
        ("LOC", "Afganistan; Afghanistan"),
        ("LOC", "青禾岭; 青禾岭镇"),
        ("ORG", "青禾堂; 青禾堂制药"),
    ],
)
def test_possible_variants_are_proposed(tmp_path, label, names):
    assert list_proposals(tmp_path, label, names) == [names.split("; ")]


def test_us_state_is_not_proposed_for_the_country(tmp_path):
    texts = "[Georgia|LOC] borders Florida.", "[Georgia|LOC] borders Armenia."
    graph = build_graph(tmp_path, *map(parse_markup, texts))
    assert len(list(graph.entities())) == 2 and graph.queue() == []
