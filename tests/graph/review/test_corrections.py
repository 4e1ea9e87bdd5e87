import pytest

from hf_kg.errors import InputError, InputWarning
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    dump_graph,
    list_entity_names,
    list_triples,
    make_birth_document,
    parse_markup,
    read_stored_bytes,
)

MARKUP = "[Orla Venn|PER] left [Lowmoor|LOC]. [Venn|PER] joined Quillmark in [Fenby|LOC]. [Venn|PER] likes [Fenby|LOC]."


def build_story(tmp_path, markup=MARKUP, score=0.8):
    return build_graph(tmp_path, parse_markup(markup, (0, "left", 1), id="story", score=score))


def get_type(graph, name):
    [entity] = graph.find_entities(name)
    return entity["type"]


CORRECTIONS = {
    "add": lambda graph: graph.add_edge("Orla Venn", "works_for", "Quillmark", tail_type="ORG"),
    "relabel": lambda graph: graph.relabel_edge(graph.query()[0]["id"], "lost", reverse=True),
    "retype": lambda graph: graph.retype_entity("Lowmoor", "ORG"),
    "rename": lambda graph: graph.rename_entity("Venn", "Orla Quenby Venn"),
}
each_correction = pytest.mark.parametrize("kind", CORRECTIONS)


@each_correction
def test_correction_is_one_decision_that_can_be_undone(tmp_path, kind):
    before = dump_graph(graph := build_story(tmp_path))
    decision = CORRECTIONS[kind](graph)
    assert [(item["id"], item["kind"]) for item in graph.decisions()] == [(decision, kind)]
    assert dump_graph(graph) != before
    assert_equals_rebuild(graph)
    graph.undo(decision)
    assert (dump_graph(graph), graph.decisions()) == (before, [])
    assert b"Quenby" not in read_stored_bytes(graph)
    assert_equals_rebuild(graph)


@each_correction
def test_correction_survives_reextraction_and_an_edit(tmp_path, kind):
    def list_typed_edges():
        return sorted((edge["id"], edge["head"], edge["tail"], edge["status"]) for edge in graph.query())

    CORRECTIONS[kind](graph := build_story(tmp_path))
    expected = list_typed_edges()
    for markup in (MARKUP, f"Update. {MARKUP}"):
        build_story(tmp_path, markup, score=0.6)
        assert list_typed_edges() == expected
        assert_equals_rebuild(graph)


@each_correction
@pytest.mark.filterwarnings("ignore:These rename decisions")
def test_removed_document_leaves_no_text_in_a_correction(tmp_path, kind):
    CORRECTIONS[kind](graph := build_story(tmp_path))
    build_graph(tmp_path, make_birth_document("Ann Lee", "Harth"), file_name="other.jsonl")
    graph.remove("story")
    stored_bytes = read_stored_bytes(graph)
    assert [name for name in (b"Venn", b"Quillmark", b"Lowmoor", b"Quenby") if name in stored_bytes] == []
    assert list_entity_names(graph) == ["Ann Lee", "Harth"] and len(graph.decisions()) == (kind != "rename")
    assert_equals_rebuild(graph)


def test_added_edge_cites_its_sentence_without_any_prediction(tmp_path):
    CORRECTIONS["add"](graph := build_story(tmp_path))
    document = parse_markup(MARKUP, id="story", score=0.8)
    build_graph(tmp_path, document.with_annotations(document.entities[1:2], []))
    [edge] = graph.query()
    assert (list_triples([edge]), edge["status"]) == ([("Orla Venn", "works_for", "Quillmark")], "accepted")
    assert [item["quote"] for item in edge["evidence"]] == ["Venn joined Quillmark in Fenby."]
    assert graph.decisions()[0]["about"] == ["Orla Venn", "works_for", "Quillmark"]


def test_quote_selects_the_sentence_and_may_span_several(tmp_path):
    graph = build_story(tmp_path)
    with pytest.raises(InputError, match=r"Several passages.*Venn likes Fenby"):
        graph.add_edge("Orla Venn", "likes", "Fenby")
    graph.add_edge("Orla Venn", "likes", "Fenby", document="story", quote="Venn likes Fenby")
    graph.add_edge("Lowmoor", "near", "Fenby", quote="Lowmoor. Venn joined Quillmark in Fenby")
    assert graph.query(relation="likes")[0]["evidence"][0]["quote"] == "Venn likes Fenby."
    assert list_triples(graph.query(relation="near")) == [("Lowmoor", "near", "Fenby")]


def test_added_edge_overrides_a_rejection_and_takes_types_from_the_graph(tmp_path):
    graph = build_graph(tmp_path, make_birth_document("岑澜", "雾岭", score=0.7), parse_markup("岑澜如今住在雾岭。"))
    graph.reject(graph.query()[0]["id"])
    graph.add_edge("岑澜", "BORN_IN", "雾岭", document=1)
    [edge] = graph.query()
    assert (edge["relation"], edge["status"], edge["tail"]["type"]) == ("born_in", "accepted", "LOC")


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("names", [("Ann Lee", "Bo Ng"), ("Bo Ng", "Ann Lee")])
def test_relabelled_symmetric_edge_has_the_displayed_direction(tmp_path, names, reverse):
    graph = build_graph(tmp_path, parse_markup("[{}|PER] and [{}|PER].".format(*names), (0, "spouse", 1), score=0.6))
    [(head, _, tail)] = list_triples(graph)
    graph.relabel_edge(graph.query()[0]["id"], "parent_of", reverse=reverse)
    assert list_triples(graph) == [(tail, "parent_of", head) if reverse else (head, "parent_of", tail)]
    assert graph.decisions()[0]["about"][-1] == "was spouse"


def test_suggestion_can_be_relabelled(tmp_path):
    graph = build_story(tmp_path)
    suggestion = {"head": graph.find_entities("Fenby")[0], "relation": "in", "tail": graph.find_entities("Lowmoor")[0]}
    graph.store_suggestions([suggestion := suggestion | {"probability": 0.6, "path": []}])
    graph.relabel_edge(suggestion["id"], "near")
    assert list_triples(graph.query(head="Fenby")) == [("Fenby", "near", "Lowmoor")]


def test_retyped_entity_joins_its_namesake_and_keeps_its_decisions(tmp_path):
    def make_document(person, label):
        return parse_markup(f"[{person}|PER] joined [Harth Mills|{label}].", (0, "joined", 1), score=0.7)

    graph = build_graph(tmp_path, make_document("Ann Lee", "LOC"), make_document("Bo Ng", "LOC"))
    graph.reject(graph.query("Bo Ng")[0]["id"])
    [entity] = graph.find_entities("Harth Mills")
    build_graph(tmp_path, make_document("Cy Orr", "ORG"), file_name="second.jsonl")
    graph.retype_entity(entity["id"], "organization")
    build_graph(tmp_path, make_document("Di Wu", "LOC"), file_name="third.jsonl")
    assert [head for head, *_ in list_triples(graph)] == ["Ann Lee", "Cy Orr", "Di Wu"]
    build_graph(tmp_path, make_document("Ann Lee", "PER"), make_document("Bo Ng", "ORG"))
    assert get_type(graph, "Harth Mills") == "ORG" and len(graph.query()) == 3
    graph.remove("news.jsonl", "second.jsonl")
    assert get_type(graph, "Harth Mills") == "ORG"
    assert_equals_rebuild(graph)


def test_retype_can_be_undone_after_a_later_acceptance(tmp_path):
    decision = CORRECTIONS["retype"](graph := build_story(tmp_path))
    graph.accept(graph.query()[0]["id"])
    graph.undo(decision)
    assert [(edge["tail"]["type"], edge["status"]) for edge in graph.query()] == [("LOC", "accepted")]


def test_renamed_entity_is_found_by_both_names_and_joins_later_mentions(tmp_path):
    graph = build_story(tmp_path)
    graph.rename_entity("Lowmoor", "Greyhaven")
    assert graph.find_entities("greyhaven") == graph.find_entities("Lowmoor") != []
    assert "Orla Venn left Lowmoor." in graph.build_context("Who left Greyhaven?")
    build_graph(tmp_path, make_birth_document("Ann Lee", "Greyhaven"), file_name="other.jsonl")
    assert [tail for *_, tail in list_triples(graph.query(tail="Lowmoor"))] == ["Greyhaven"] * 2
    graph.merge("Fenby", "Greyhaven")
    assert graph.find_entities("Lowmoor")[0]["name"] == "Fenby"
    assert_equals_rebuild(graph)


def test_rename_is_deleted_with_the_only_text_that_contains_its_name(tmp_path):
    build_graph(tmp_path, parse_markup("[Harth|LOC] was once called Greyhaven."), file_name="history.jsonl")
    (graph := build_story(tmp_path)).rename_entity("Lowmoor", "Greyhaven")
    graph.rename_entity("Fenby", "Fenby-on-Sea")
    with pytest.warns(InputWarning, match="rename decisions were deleted.*: 1$"):
        graph.remove("history.jsonl")
    assert b"Greyhaven" not in read_stored_bytes(graph)
    assert list_entity_names(graph) == ["Fenby-on-Sea", "Lowmoor", "Orla Venn"]


def test_command_records_each_correction(tmp_path, cli):
    directory = (graph := build_story(tmp_path)).directory
    commands = {
        ("relabel", graph.query()[0]["id"], "lost", "--reverse"): "1: relabel Lowmoor | lost | Orla Venn | was left",
        ("add", "Venn", "joined", "Quillmark", "--tail-type", "ORG"): "3: add Orla Venn | joined | Quillmark",
        ("retype", "Lowmoor", "ORG"): "4: retype Lowmoor | ORG",
        ("rename", "Fenby", "Fenby Town"): "5: rename Fenby | Fenby Town",
    }
    for arguments, expected in commands.items():
        assert cli("review", directory, *arguments).out == f"Decision {expected}\n"
    assert "no decision 2" in cli("review", directory, "undo", 2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "Venn", "joined", "Quillmark"], "type of 'Quillmark' is unknown"),
        (["add", "Venn", "joined", "Quill", "--tail-type", "ORG"], "No sentence contains both"),
        (["add", "Lowmoor", "near", "Fenby"], "No sentence contains both"),
        (["add", "Orla Venn", "owns", "Lowmoor", "--tail-type", "ORG"], "Use `retype` first"),
        (["add", "Venn", " ", "Lowmoor"], "is empty"),
        (["relabel", "e0", "left"], "no edge"),
        (["retype", "Lowmoor", "location"], "already has the type"),
        (["retype", "Lowmoor@story", "ORG"], "2 texts mention"),
        (["rename", "Lowmoor", "a\x1b"], "control character"),
        (["rename", "Lowmoor", "Harth", "--quote", "x"], "apply only to add"),
    ],
)
def test_invalid_correction_records_nothing(tmp_path, cli, arguments, message):
    build_graph(tmp_path, make_birth_document("Ann Lee", "Lowmoor"), file_name="other.jsonl")
    result = cli("review", (graph := build_story(tmp_path)).directory, *arguments)
    assert result.code == 1 and message in result.err and graph.decisions() == []
