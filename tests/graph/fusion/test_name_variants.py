"""Full names with gendered titles, spelling variants, and separations of nationalities."""

from itertools import permutations

import pytest

from hf_kg.graph.fusion.rules import Rules
from hf_kg.graph.fusion.within_text import compute_shared_key, fuse_mentions
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    dump_graph,
    list_entity_names,
    make_birth_document,
    parse_markup,
)

NAMES = "Mr. Lee Park", "Ms. Lee Park", "Lee Park"


def add_people(directory, *names):
    for name in names:
        graph = build_graph(directory, make_birth_document(name, "Fenby", id=name), file_name=f"{name}.jsonl")
    return graph


def get_head_ids(graph):
    return {edge["head"]["id"] for edge in graph.edges()}


@pytest.mark.parametrize("names", list(permutations(NAMES))[::2])
def test_full_name_with_two_genders_is_split_in_any_order(tmp_path, names):
    graph = add_people(tmp_path, *names)
    assert len(get_head_ids(graph)) == 3
    assert_equals_rebuild(graph)
    graph.remove("Ms. Lee Park")
    assert len(get_head_ids(graph)) == 1
    assert_equals_rebuild(graph)


def test_full_name_with_two_genders_is_split_within_a_text(tmp_path):
    document = parse_markup("[Mr. Lee Park|PER] met [Ms. Lee Park|PER].", (0, "met", 1), score=0.9)
    [edge] = build_graph(tmp_path, document).edges()
    assert edge["head"]["id"] != edge["tail"]["id"]


def test_title_does_not_change_the_entity_id(tmp_path):
    expected = get_head_ids(add_people(tmp_path / "untitled", "Lee Park"))
    assert get_head_ids(add_people(tmp_path / "titled", "Ms. Lee Park")) == expected
    assert get_head_ids(add_people(tmp_path / "titled", "Lee Park", "Dr. Lee Park")) == expected


def test_merge_overrides_a_gender_conflict(tmp_path):
    graph = add_people(tmp_path, *NAMES)
    before, [entity] = dump_graph(graph), graph.find_entities("Ms. Lee Park")
    decision = graph.merge("Ms. Lee Park", "Mr. Lee Park")
    assert get_head_ids(graph) == {entity["id"]}
    graph.undo(decision)
    assert dump_graph(graph) == before


@pytest.mark.parametrize("first", ["Mr. Lee Park", "Lee Park@Mr. Lee Park", "Lee Park@Lee Park"])
def test_titled_name_can_be_separated(tmp_path, first):
    graph = add_people(tmp_path, "Mr. Lee Park", "Lee Park")
    graph.separate(first, "Lee Park")
    assert len(get_head_ids(graph)) == 2


@pytest.mark.parametrize("alias", ["Park", "Mr. Lee Park"])
def test_alias_can_be_separated_from_a_name_that_always_has_a_title(tmp_path, alias):
    documents = parse_markup("[Mr. Lee Park|PER] left. [Park|PER] returned."), parse_markup("[Sir Lee Park|PER] and")
    graph = build_graph(tmp_path, *documents)
    graph.separate(alias, "Lee Park")
    assert alias in list_entity_names(graph)
    assert_equals_rebuild(graph)


def test_decisions_and_merges_show_a_name_that_always_has_a_title(tmp_path):
    graph = add_people(tmp_path, "Ms. Lee Park", "Lee Parke")
    assert [merge["name"] for entity in graph.list_merges() for merge in entity["merges"]] == ["Ms. Lee Park"]
    graph.merge("Lee Parke", "Lee Park")
    assert graph.decisions()[0]["about"] == ["Lee Parke", "Lee Park"]


@pytest.mark.parametrize(
    ("first", "second", "entity_count"),
    [
        ("Al Noor Front|ORG", "al-Noor Front|ORG", 1),
        ("Operation: Low Tide|MISC", "Operation Low Tide|MISC", 1),
        ("Al Venn|PER", "al-Venn|PER", 2),
    ],
)
def test_article_and_colon_do_not_split_a_name(tmp_path, first, second, entity_count):
    graph = build_graph(tmp_path, parse_markup(f"[{first}]"), parse_markup(f"[{second}]"))
    assert len(list_entity_names(graph)) == entity_count


def test_stored_separation_of_a_miscellaneous_nationality_applies():
    """A graph of format version 1 or 2 stores the nationality's form under its original type."""
    nationality, country = compute_shared_key("MISC", "French"), compute_shared_key("LOC", "France")
    document = parse_markup("The [French|MISC] minister resigned.")
    assert fuse_mentions(document, 0, Rules()).forms == [country]
    assert fuse_mentions(document, 0, Rules(), {(nationality, country)}).forms == [nationality]
