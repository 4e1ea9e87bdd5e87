"""Countries, job titles, symmetric relations and loops."""

import pytest

from hf_kg.errors import InputError
from hf_kg.graph.fusion.countries import find_country
from hf_kg.graph.fusion.rules import Rules
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    list_entity_names,
    list_triples,
    make_birth_document,
    parse_markup,
)
from tests.toy import make_document


@pytest.mark.parametrize(
    ("country", "spellings"),
    [
        ("Iraq", ["Iraqi", "Iraqis", "IRAQI", "the Iraqis"]),
        ("United States", ["US", "U.S.", "the US", "the U.S.", "USA", "American", "Americans", "the United States"]),
        ("United Kingdom", ["UK", "U.K.", "Britain", "British", "Britons"]),
        ("China", ["Chinese"]),
        ("France", ["French"]),
        ("India", ["Indian"]),
        ("Myanmar", ["Burmese", "Burma"]),
        ("Saudi Arabia", ["Saudi", "Saudis"]),
        ("Niger", ["Nigerien"]),
        ("Dominican Republic", ["Dominican"]),
    ],
)
def test_spellings_refer_to_their_country(country, spellings):
    assert {find_country(spelling).name for spelling in spellings} == {country}


@pytest.mark.parametrize(
    "name", ["Congolese", "Korean", "South America", "CA", "IN", "Island", "Indiana", "Kurdish", ""]
)
def test_ambiguous_and_other_names_refer_to_no_country(name):
    assert find_country(name) is None


def test_demonym_belongs_to_the_country_and_keeps_its_offsets(tmp_path):
    document = parse_markup("[Ann Lee|PER] is [Iraqi|LOC] and reads [Iraqi|MISC].", (0, "citizen_of", 1))
    graph = build_graph(tmp_path, document)
    [edge] = graph.query(tail="Iraq")
    assert (edge["tail"]["name"], edge["evidence"][0]["tail"]) == ("Iraq", {"start": 11, "end": 16, "text": "Iraqi"})
    assert list_entity_names(graph) == ["Ann Lee", "Iraq", "Iraqi"]
    graph = build_graph(tmp_path, make_birth_document("Bo Ng", "Iraq"), file_name="other.jsonl")
    assert len(graph.query(tail=edge["tail"]["id"])) == 2
    assert graph.query(tail="Iraqis") == graph.query(tail="Iraq")


def test_country_is_not_the_acronym_of_another_location_unless_defined(tmp_path):
    documents = map(
        parse_markup, ["[Union Square|LOC] is in the [US|LOC].", "[Upper Kent|LOC] (“UK”). [UK|LOC] is wet."]
    )
    assert list_entity_names(build_graph(tmp_path, *documents)) == ["Union Square", "United States", "Upper Kent"]


def test_alias_table_and_separation_override_a_country(tmp_path):
    documents = make_birth_document("Ann Lee", "American"), make_birth_document("Bo Ng", "Georgian")
    graph = build_graph(tmp_path, *documents, rules="aliases: {USA: [United States]}")
    graph.separate("Georgia", "Georgian")
    assert list_triples(graph) == [("Ann Lee", "born_in", "USA"), ("Bo Ng", "born_in", "Georgian")]


def test_predicted_self_loop_is_hidden(tmp_path):
    loop = parse_markup("[Iraqi|LOC] troops left [Iraq|LOC].", (0, "country", 1), score=0.9)
    graph = build_graph(tmp_path, loop, parse_markup("[Fenby|LOC] is in [Harth|LOC].", (0, "in", 1), score=0.9))
    decision = graph.merge("Fenby", "Harth")
    assert (graph.query(), graph.triples(), graph.queue(), graph.get_overview_edges(5)) == ([], [], [], [])
    assert (graph.get_counts()["edges"], graph.get_counts()["evidence"], graph.get_rejected_triples()) == (0, 0, set())
    assert_equals_rebuild(graph)
    graph.undo(decision)
    assert list_triples(graph) == [("Fenby", "in", "Harth")]


def test_annotated_self_loop_is_kept(tmp_path):
    graph = build_graph(tmp_path, parse_markup("[Ann Lee|PER] cites [Ann Lee|PER].", (0, "cites", 1)))
    assert list_triples(graph) == [("Ann Lee", "cites", "Ann Lee")]


@pytest.mark.parametrize("label", ["TITLE", "职位"])
def test_job_titles_are_fused_by_equal_text_only(tmp_path, label):
    markup = "[chief executive officer|T] (CEO), [CEO|T], [ceo|T], [chief executive|T], "
    markup += "[副董事长|T]（简称董事长）, [董事长|T]"
    graph = build_graph(tmp_path, parse_markup(markup.replace("|T]", f"|{label}]")))
    assert list_entity_names(graph) == ["CEO", "chief executive", "chief executive officer", "副董事长", "董事长"]
    assert all(entity["value"] for entity in graph.entities()) and graph.queue() == []


def test_job_title_stated_in_two_documents_is_one_edge(tmp_path):
    entities, relations = [("Ann Lee", "PER"), ("mayor", "TITLE")], [(0, "position held", 1)]
    documents = [make_document(text, entities, relations) for text in ("Ann Lee is mayor.", "Ann Lee, mayor, left.")]
    (edge,) = build_graph(tmp_path, *documents).query()
    assert len(edge["evidence"]) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("relation", "rules", "edge_count"),
    [("met with", "{}", 1), ("会见", None, 1), ("spouse", "directed: [spouse]", 2), ("employer", None, 2)],
)
def test_default_symmetric_relations_produce_one_edge(tmp_path, relation, rules, edge_count):
    pairs = [("Ann Lee", "Bo Ng"), ("Bo Ng", "Ann Lee")]
    documents = [parse_markup(f"[{head}|PER] and [{tail}|PER].", (0, relation, 1)) for head, tail in pairs]
    graph = build_graph(tmp_path, *documents, rules=rules)
    assert graph.get_counts()["edges"] == edge_count
    assert [list_triples(graph.query(head)) for head, _ in pairs] == [[(head, relation, tail)] for head, tail in pairs]


def test_inverse_overrides_default_symmetry_and_contradictions_raise():
    assert not Rules({"inverse": {"spouse": "spouse of"}}).is_symmetric("spouse")
    with pytest.raises(InputError, match="both symmetric and directed"):
        Rules({"symmetric": ["knows"], "directed": ["knows"]})
