import json

import pytest

from hf_kg.graph import build
from tests.graph.helpers import assert_equals_rebuild, build_graph, list_entity_names, list_triples, parse_markup


def mark_events(markup, *relations, **options):
    document = parse_markup(markup, *relations, **options)
    for entity in document.entities:
        if entity.label in ("地震", "事故"):
            entity.meta["event"] = True
    return document


def list_events(graph):
    """Return the name and the sorted argument names of each event that has an edge."""
    events = {}
    for edge in graph.query():
        events.setdefault(edge["head"]["id"], [edge["head"]["name"], []])[1].append(edge["tail"]["name"])
    return sorted((name, sorted(arguments)) for name, arguments in events.values())


def create_earthquakes(label):
    markups = [f"发生[{magnitude}|震级][地震|{label}]。" for magnitude in ("3级", "5级")]
    return [mark_events(markup, (1, "震级", 0), score=0.9) for markup in markups]


@pytest.mark.parametrize("label", ["地震", "地震触发词", "灾害/意外-地震", "earthquake trigger"])
def test_events_are_local_to_their_document(tmp_path, label):
    graph = build_graph(tmp_path, *create_earthquakes(label))
    assert list_events(graph) == [("地震", ["3级"]), ("地震", ["5级"])]
    assert [item for item in graph.queue() if item["kind"] == "match"] == []


@pytest.mark.parametrize(
    ("label", "rules", "event_count"),
    [
        ("Quake", "types: {Quake: {kind: event}}", 2),
        ("地震", "types: {地震: name}", 1),
        ("地震触发词", "types: {地震触发词: {kind: thing}}", 1),
        ("地震", "aliases: {雾岭大地震: [地震]}", 1),
    ],
)
def test_rules_override_the_default(tmp_path, label, rules, event_count):
    assert len(list_events(build_graph(tmp_path, *create_earthquakes(label), rules=rules))) == event_count


def test_predicted_triggers_with_equal_text_or_a_suffix_are_one_event(tmp_path):
    markup = "[8日|时间]发生[交通事故|事故]。[凌晨|时间]的[事故|事故]致[3人|人数]死亡，[事故|事故]在调查。"
    graph = build_graph(tmp_path, mark_events(markup, (1, "时间", 0), (3, "时间", 2), (5, "死亡人数", 4), score=0.9))
    assert list_events(graph) == [("交通事故", ["3人", "8日", "凌晨"])]
    assert graph.find_entities("事故")[0]["merges"] == [{"name": "事故", "reason": "suffix of the trigger"}]
    graph.separate("交通事故", "事故")
    assert list_events(graph) == [("事故", ["3人", "凌晨"]), ("交通事故", ["8日"])]
    assert_equals_rebuild(graph)


def test_ambiguous_suffix_joins_neither_event(tmp_path):
    graph = build_graph(tmp_path, mark_events("[交通事故|事故]和[坠楼事故|事故]。[事故|事故]在调查。", score=0.9))
    assert list_entity_names(graph) == ["事故", "交通事故", "坠楼事故"]


def test_annotated_triggers_are_one_event_unless_their_arguments_differ(tmp_path):
    markup = "发生[3级|震级][地震|地震]，[地震|地震]在[雾岭|地点]。又发生[5级|震级][地震|地震]。"
    graph = build_graph(tmp_path, mark_events(markup, (1, "震级", 0), (2, "地点", 3), (5, "震级", 4)))
    assert list_events(graph) == [("地震", ["3级", "雾岭"]), ("地震", ["5级"])]


def test_duee_events_stay_distinct_even_with_one_trigger_span(tmp_path):
    events = [
        {"event_type": "质押", "trigger": "质押", "arguments": [{"role": role, "argument": argument}]}
        for role, argument in [("质押方", "青禾堂"), ("质权方", "长风社")]
    ]
    (source := tmp_path / "a.jsonl").write_text(json.dumps({"text": "青禾堂和长风社各有质押。", "event_list": events}))
    graph = build(source, tmp_path / "graph", annotated=True)
    graph.accept(graph.query(tail="长风社")[0]["id"])
    assert list_events(graph) == [("质押", ["长风社"]), ("质押", ["青禾堂"])]
    assert_equals_rebuild(graph)


def test_accepted_event_is_kept_when_a_new_model_does_not_predict_it(tmp_path):
    documents = create_earthquakes("地震")
    graph = build_graph(tmp_path, *documents)
    graph.review_edges([edge["id"] for edge in graph.query()], accepted=True)
    build_graph(tmp_path, *(document.with_annotations(document.entities[:1], []) for document in documents))
    assert list_events(graph) == [("地震", ["3级"]), ("地震", ["5级"])]


def test_query_prints_the_ids_of_events_with_one_name(tmp_path, cli):
    graph = build_graph(tmp_path, *create_earthquakes("地震"))
    output = cli("query", graph.directory, "--head", "地震").out
    for edge in graph.query():
        assert f"地震 (地震, {edge['head']['id']}) —震级→ {edge['tail']['name']} (震级)" in output
        assert list_triples(graph.query(edge["head"]["id"])) == list_triples([edge])
