import pytest

from hf_kg.errors import InputError
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    dump_graph,
    list_entity_names,
    list_triples,
    make_birth_document,
    parse_markup,
)

MARKUP = "[Orla Venn|PER] left [Lowmoor|LOC]. It rained. [Tom Roake|PER] left [Fenby|LOC] and [Harth|LOC]."
SIMILAR_NAMES = make_birth_document("Orla Venn", "Lowmoor"), make_birth_document("Orla Fenn", "Lowmoor")


def find_edge_id(graph, tail):
    [edge] = graph.query(tail=tail)
    return edge["id"]


def make_suggestion(graph, head, relation, tail):
    entities = {"head": graph.find_entities(head)[0], "tail": graph.find_entities(tail)[0]}
    return entities | {"relation": relation, "probability": 0.6, "path": []}


def test_conflict_lists_both_quotes_and_its_rejection_survives_a_rebuild(tmp_path):
    def rebuild_graph(score):
        documents = (make_birth_document("Orla Venn", town, score=score) for town in ("Lowmoor", "Fenby"))
        return build_graph(tmp_path, *documents, rules="single_valued: [born_in]")

    graph = rebuild_graph(0.9)
    conflict = graph.queue()[0]
    quotes = {edge["evidence"][0]["quote"] for edge in conflict["edges"]}
    assert conflict["kind"] == "conflict"
    assert quotes == {"Orla Venn was born in Lowmoor.", "Orla Venn was born in Fenby."}
    decision = graph.reject(find_edge_id(graph, "Fenby"))
    assert list_triples(rebuild_graph(0.8)) == [("Orla Venn", "born_in", "Lowmoor")]
    assert graph.conflicts() == [] and len(graph.get_rejected_triples()) == 1
    page_lines = (graph.directory / "index.html").read_text(encoding="utf-8").splitlines()
    assert ["born in Lowmoor" in line for line in page_lines if '"relation":"born_in"' in line] == [True]
    graph.undo(decision)
    assert len(graph.conflicts()) == 1


def test_rejection_applies_to_later_documents_and_other_entity_types(tmp_path):
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Fenby", score=0.9))
    graph.reject(find_edge_id(graph, "Fenby"))
    retyped = parse_markup("[Orla Venn|Peop] was born in [Fenby|GPE].", (0, "born_in", 1), score=0.9)
    build_graph(tmp_path, retyped, parse_markup("[Orla Venn|PER], of [Fenby|LOC].", (0, "born_in", 1), score=0.9))
    assert graph.query() == [] and graph.triples() == []


def test_accepted_edge_persists_until_its_sentence_changes(tmp_path):
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Fenby", score=0.4))
    graph.accept(find_edge_id(graph, "Fenby"))
    [accepted] = graph.query()
    assert (accepted["status"], accepted["score"], graph.queue()) == ("accepted", 1.0, [])
    assert build_graph(tmp_path, parse_markup("[Orla|ORG] Venn was born in Fenby.", score=0.9)).query() == [accepted]
    [moved] = build_graph(tmp_path, parse_markup("[News|ORG]! Orla Venn was born in Fenby.", score=0.9)).query()
    assert (moved["id"], moved["evidence"][0]["quote_start"]) == (accepted["id"], 6)
    build_graph(tmp_path, parse_markup("[Nobody|ORG] says Orla Venn was born in Fenby.", score=0.9))
    assert graph.query() == []


def test_accepted_surname_stays_linked_to_its_full_name(tmp_path):
    document = parse_markup("[Orla Venn|PER] sang. [Venn|PER] left [Fenby|LOC].", (1, "left", 2), score=0.5)
    graph = build_graph(tmp_path, document)
    graph.accept(find_edge_id(graph, "Fenby"))
    build_graph(tmp_path, document.with_annotations(document.entities[2:], []))
    assert list_triples(graph) == [("Orla Venn", "left", "Fenby")]


def test_decisions_about_local_names_transfer_to_a_revision_but_not_to_an_unrelated_text(tmp_path):
    text = "[张某|人物]住在[雾岭市|地点]，已有多年。[张某|人物]任职于[青禾堂|机构]。"
    relations = (0, "住在", 1), (2, "任职", 3)
    build_graph(tmp_path, make_birth_document("岑澜", "沙湾"), file_name="other.jsonl")
    graph = build_graph(tmp_path, parse_markup(text, *relations, score=0.9))
    graph.reject(find_edge_id(graph, "雾岭市"))
    assert graph.query(relation="住在") == []
    build_graph(tmp_path, parse_markup("更正。" + text, *relations, score=0.9))
    assert graph.query(relation="住在") == []
    graph.merge("岑澜", "张某")
    build_graph(tmp_path, parse_markup("再更正。" + text, *relations, score=0.9))
    assert list_triples(graph.query(relation="任职")) == [("岑澜", "任职", "青禾堂")]
    assert_equals_rebuild(graph)
    build_graph(tmp_path, parse_markup("[张某|人物]在[青禾堂|机构]上班。", (0, "任职", 1), score=0.9))
    assert list_triples(graph.query(relation="任职")) == [("张某", "任职", "青禾堂")]


def test_merge_keeps_the_first_id_and_undo_restores_the_graph(tmp_path):
    graph = build_graph(tmp_path, *SIMILAR_NAMES)
    before, [venn], [fenn] = dump_graph(graph), graph.find_entities("Orla Venn"), graph.find_entities("Orla Fenn")
    decision = graph.merge(venn["id"], "orla fenn")
    [edge] = graph.query(head=fenn["id"])
    assert (edge["head"]["id"], len(edge["evidence"])) == (venn["id"], 2)
    assert graph.find_entities("Orla Fenn")[0]["merges"] == [{"name": "Orla Fenn", "reason": f"decision {decision}"}]
    graph.undo(decision)
    assert dump_graph(graph) == before


def test_later_decision_overrides_an_earlier_decision(tmp_path):
    graph = build_graph(tmp_path, *SIMILAR_NAMES)
    for record_decision, expected_edge_count in [(graph.merge, 1), (graph.separate, 2), (graph.merge, 1)]:
        record_decision("Orla Venn", "Orla Fenn")
        assert graph.get_counts()["edges"] == expected_edge_count
    edge_id = find_edge_id(graph, "Lowmoor")
    for record_decision, expected_edge_count in [(graph.accept, 1), (graph.reject, 0), (graph.accept, 1)]:
        record_decision(edge_id)
        assert graph.get_counts()["edges"] == expected_edge_count


def test_surname_can_be_separated_from_its_full_name(tmp_path):
    graph = build_graph(tmp_path, parse_markup("[Orla Venn|PER] sang. [Venn|PER] left [Fenby|LOC].", (1, "left", 2)))
    graph.separate("Orla Venn", "Venn")
    assert list_triples(graph) == [("Venn", "left", "Fenby")]


def test_equal_names_can_be_separated_by_document(tmp_path):
    documents = [make_birth_document("Orla Venn", town, id=town) for town in ("Lowmoor", "Fenby", "Harth")]
    graph = build_graph(tmp_path, *documents)
    with pytest.raises(InputError, match="NAME@DOCUMENT"):
        graph.separate("Orla Venn", "Orla Venn")
    decision = graph.separate("Orla Venn@Fenby", "Orla Venn")
    heads = {edge["tail"]["name"]: edge["head"]["id"] for edge in graph.query()}
    assert heads["Lowmoor"] == heads["Harth"] != heads["Fenby"]
    with pytest.raises(InputError, match=f"matches 2 entities.*{heads['Fenby']}"):
        graph.merge("Orla Venn", "Harth")
    graph.undo(decision)
    assert list_entity_names(graph).count("Orla Venn") == 1


def test_queue_ranks_uncertain_high_degree_edges_first(tmp_path):
    confident = [make_birth_document(name, "Fenby", score=0.99) for name in ("Ann Lee", "Bo Ng", "Cy Orr")]
    uncertain = [make_birth_document(*pair, score=0.5) for pair in [("Orla Venn", "Harth"), ("Orla Fenn", "Fenby")]]
    graph = build_graph(tmp_path, *confident, *uncertain)
    first, second, match = graph.queue(limit=2)
    assert [item["edges"][0]["head"]["name"] for item in (first, second)] == ["Orla Fenn", "Orla Venn"]
    graph.separate(*(entity["id"] for entity in match["entities"]))
    assert len(graph.queue(limit=2)) == 2


def test_span_class_becomes_an_edge_qualifier(tmp_path):
    negated = parse_markup("[岑澜|人物]无[发热|症状|negated]。", (0, "has", 1))
    graph = build_graph(tmp_path, negated)
    assert (graph.query()[0]["qualifiers"], graph.triples()) == (["negated"], [])
    [conflict] = build_graph(tmp_path, negated, parse_markup("[岑澜|人物][发热|症状]。", (0, "has", 1))).conflicts()
    assert sorted(edge["qualifiers"] for edge in conflict["edges"]) == [[], ["negated"]]


def test_suggestions_become_edges_only_when_accepted(tmp_path):
    documents = make_birth_document("Orla Venn", "Lowmoor", id="orla"), make_birth_document("Tom Roake", "Fenby")
    graph = build_graph(tmp_path, *documents)
    suggestions = [make_suggestion(graph, "Orla Venn", "visits", town) for town in ("Fenby", "Lowmoor")]
    graph.store_suggestions(suggestions)
    assert graph.get_suggestions() == suggestions and len(graph.triples()) == 2
    graph.accept(suggestions[0]["id"])
    graph.reject(suggestions[1]["id"])
    [edge] = graph.query(relation="visits")
    assert (edge["id"], edge["status"], edge["evidence"]) == (suggestions[0]["id"], "accepted", [])
    graph.store_suggestions(suggestions)
    assert graph.get_suggestions() == [] and len(graph.get_rejected_triples()) == 1
    graph.remove("orla")
    assert list_triples(graph) == [("Tom Roake", "born_in", "Fenby")]


def test_training_data_contains_only_accepted_relations(tmp_path):
    document = parse_markup(MARKUP, (0, "left", 1), (2, "left", 3), (2, "left", 4), id="a", score=0.8)
    graph = build_graph(tmp_path, document)
    assert list(graph.reviewed_documents()) == []
    graph.accept(find_edge_id(graph, "Fenby"))
    unreviewed = parse_markup("[Tom Roake|PER] quit [Fenby|LOC].", (0, "left", 1), score=0.8)
    build_graph(tmp_path, unreviewed, file_name="unreviewed.jsonl")
    [passage] = graph.reviewed_documents()
    assert passage.text == "Tom Roake left Fenby and Harth."
    assert [(entity.text, entity.score) for entity in passage.entities] == [("Tom Roake", None), ("Fenby", None)]
    assert (len(passage.relations), passage.meta["review"], passage.meta["unreviewed_relations"]) == (1, "partial", 1)
    graph.accept(find_edge_id(graph, "Harth"))
    assert [document.meta["review"] for document in graph.reviewed_documents()] == ["complete"]


def test_annotated_training_data_excludes_rejected_relations(tmp_path):
    graph = build_graph(tmp_path, parse_markup(MARKUP, (0, "left", 1), (2, "left", 3)))
    graph.reject(find_edge_id(graph, "Lowmoor"))
    [document] = graph.reviewed_documents()
    assert (len(document.entities), [relation.head for relation in document.relations]) == (5, [2])


def test_queue_lists_an_edge_in_conflict_once(tmp_path):
    documents = [make_birth_document("Orla Venn", town, score=0.5) for town in ("Lowmoor", "Fenby")]
    documents.append(make_birth_document("Ann Lee", "Harth", score=0.9))
    graph = build_graph(tmp_path, *documents, rules="single_valued: [born_in]")
    assert [(item["kind"], len(item["edges"])) for item in graph.queue(limit=1)] == [("conflict", 2), ("edge", 1)]
    assert graph.queue(limit=1)[1]["edges"][0]["head"]["name"] == "Ann Lee"


def test_merge_candidates_list_their_reason_and_documents(tmp_path):
    markups = [
        "[Quiet River Inn|ORG] (QRI)",
        "[Quill Research Institute|ORG] (QRI)",
        "[Harth|LOC], [Harth Old Town|LOC]",
    ]
    graph = build_graph(tmp_path, *map(parse_markup, markups))
    assert {
        item["reason"]: sorted(document for entity in item["entities"] for document in entity["documents"])
        for item in graph.queue()
    } == {
        "both are called QRI": ["news.jsonl:0", "news.jsonl:1"],
        "Harth Old Town begins with Harth": ["news.jsonl:2"] * 2,
    }


def test_merges_list_each_alias_once_with_the_documents_of_its_entity(tmp_path):
    markups = [
        "[Quiet River Inn|ORG] (QRI)",
        "[Quiet River Inn|ORG] is [QRI|ORG]",
        "[张某|PER]姓[张|PER]",
        "[张某|PER]，[张|PER]",
    ]
    graph = build_graph(tmp_path, *map(parse_markup, markups))
    merges = sorted((item["documents"], [merge["name"] for merge in item["merges"]]) for item in graph.list_merges())
    assert merges == [
        (["news.jsonl:0", "news.jsonl:1"], ["QRI"]),
        (["news.jsonl:2"], ["张"]),
        (["news.jsonl:3"], ["张"]),
    ]
