"""Graphs of format versions 1 and 2, with every kind of decision. The scripts in `tests/fixtures` wrote them."""

import gzip
import json
import os
from pathlib import Path
from unittest.mock import Mock

import pytest

from hf_kg.graph import Graph, build
from hf_kg.graph.storage import migration
from hf_kg.graph.storage.database import FORMAT_VERSION, connect
from tests.graph.helpers import (
    assert_equals_rebuild,
    build_graph,
    dump_graph,
    list_triples,
    make_birth_document,
    parse_markup,
)

FIXTURES = Path(__file__).parents[2] / "fixtures"
each_version = pytest.mark.parametrize("version", ["v1", "v2"])


@pytest.fixture
def version():
    return "v1"


@pytest.fixture
def expected_graph(version):
    return json.loads((FIXTURES / version / "expected.json").read_text(encoding="utf-8"))["graph"]


@pytest.fixture
def database(tmp_path, version):
    (path := tmp_path / "graph/graph.db").parent.mkdir()
    path.write_bytes(gzip.decompress((FIXTURES / version / "graph.db.gz").read_bytes()))
    return path


@pytest.fixture
def graph(database):
    return Graph(database.parent)


def execute_sql(path, statement, *parameters):
    with connect(path) as db:
        return db.execute(statement, parameters).fetchall()


def list_statuses(edges):
    return sorted((edge["head"]["name"], edge["tail"]["name"], edge["status"]) for edge in edges)


@each_version
def test_documents_decisions_and_suggestions_are_preserved(graph, database, expected_graph):
    def summarize_decisions(decisions):
        return [(decision["id"], decision["kind"], decision["made"]) for decision in decisions]

    assert execute_sql(database, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert graph.get_counts()["documents"] == expected_graph["counts"]["documents"]
    assert summarize_decisions(graph.decisions()) == summarize_decisions(expected_graph["decisions"])
    assert "Lowmoor" in (graph.directory / "index.html").read_text(encoding="utf-8")
    assert list_triples(graph.get_suggestions()) == [("Bo Ng", "visits", "Harth")]
    assert_equals_rebuild(graph)


@pytest.mark.parametrize("version", ["v2"])
def test_edges_keep_their_status_and_evidence(graph, expected_graph):
    edges = [[*list_triples([edge])[0], edge["status"], len(edge["evidence"])] for edge in graph.query()]
    assert sorted(edges) == expected_graph["edges"]
    assert graph.find_entities("Mesopotamia") == graph.find_entities("Iraq")
    assert graph.find_entities("Chadian") != graph.find_entities("Chad")
    assert [len(graph.find_entities(name)) for name in ("Tom Roake", "Venn")] == [2, 1]


def test_edges_that_no_new_rule_affects_are_unchanged(graph, expected_graph):
    unaffected = [edge for edge in expected_graph["edges"] if edge["relation"] in ("born_in", "left", "has")]
    expected = json.loads(json.dumps(unaffected).replace("/corpus/", ""))
    for edge in expected:
        edge["evidence"] = [evidence | {"meta": {}} for evidence in edge["evidence"]]
    edges = {edge["id"]: edge for edge in graph.edges()}
    assert len(expected) == 5 and [edges[edge["id"]] for edge in expected] == expected
    assert [len(graph.find_entities(name)) for name in ("Tom Roake", "Venn")] == [2, 1]
    assert graph.find_entities("Orla Fenn")[0]["name"] == "Orla Venn"


def test_decisions_on_demonyms_are_remapped_to_their_country(graph, tmp_path):
    build_graph(tmp_path, parse_markup("[Bo Ng|PER] is of [Iraq|LOC].", (0, "citizen_of", 1), score=0.9))
    expected = [("Ann Lee", "Iraq", "accepted"), ("Cy Orr", "Iraq", "predicted"), ("Di Park", "Iraq", "accepted")]
    assert list_statuses(graph.query(tail="Iraq")) == expected
    assert graph.find_entities("Mesopotamia") == graph.find_entities("Iraq")
    assert graph.find_entities("Chadian") != graph.find_entities("Chad")
    assert graph.find_entities("Peruvian") != graph.find_entities("Peruvians")
    assert graph.query("Cy Orr", "visits") == [] and len(graph.query("Ann Lee", "visits", "Harth")) == 1


def test_decisions_apply_to_both_directions_of_a_symmetric_relation(graph):
    [edge] = graph.query(relation="spouse")
    assert (edge["status"], len(edge["evidence"]), graph.query(relation="sibling")) == ("accepted", 2, [])


def test_events_are_split_with_their_decisions(graph):
    assert [len(graph.find_entities(name)) for name in ("地震", "质押", "火灾")] == [2, 3, 2]
    expected = [("地震", "3.1级", "annotated"), ("地震", "5.2级", "accepted"), ("地震", "雾岭", "annotated")]
    assert list_statuses(graph.query("地震")) == expected
    [edge] = [edge for edge in graph.query("质押") if edge["status"] == "accepted"]
    assert (edge["tail"]["name"], len(edge["evidence"])) == ("长风社", 1)
    assert list_triples(graph.query("大火")) == [("火灾", "地点", "雾岭")]


@each_version
def test_graph_without_decisions_equals_a_fresh_build(graph, database, tmp_path):
    for decision in graph.decisions():
        graph.undo(decision["id"])
    (rules := tmp_path / "rules.yaml").write_text(json.dumps(graph.rules.settings))
    new_graph = build(FIXTURES / "v1/corpus", tmp_path / "new", annotated=True, fusion=rules)
    assert dump_graph(graph) == dump_graph(new_graph)


@each_version
def test_schema_equals_that_of_a_new_graph(graph, database, tmp_path):
    new_database = build_graph(tmp_path / "new", make_birth_document("Ann Lee", "Harth")).directory / "graph.db"
    query = "SELECT m.name, iif(m.type = 'index', m.sql, ''), c.cid, c.name, c.type FROM sqlite_master m "
    query += "LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, 3"
    assert execute_sql(database, query) == execute_sql(new_database, query)


@each_version
def test_interrupted_migration_is_rolled_back(database, monkeypatch):
    def dump_database():
        with connect(database) as db:
            return list(db.iterdump()), db.get_format_version()

    before = dump_database()
    monkeypatch.setattr(migration, "_remap_verdicts", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        Graph(database.parent)
    assert dump_database() == before


@each_version
def test_read_only_graph_is_migrated_in_memory(database, monkeypatch):
    before = database.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert len(Graph(database.parent).find_entities("地震")) == 2
    assert database.read_bytes() == before and list(database.parent.iterdir()) == [database]


def test_non_finite_scores_become_finite_predictions(database):
    for name, constant in [("roake-1", "NaN"), ("roake-2", "Infinity")]:
        statement = "UPDATE documents SET annotations = replace(annotations, '0.75', ?) WHERE name = ?"
        execute_sql(database, statement, constant, name)
    edges = Graph(database.parent).query("Tom Roake")
    assert [(edge["score"], edge["status"]) for edge in edges] == [(1.0, "predicted"), (0.0, "predicted")]


@pytest.mark.parametrize(("record", "document_count"), [({}, 22), ({"id": 0}, 23)])
def test_unflagged_rows_are_positional_only_in_a_file_without_ids(database, tmp_path, record, document_count):
    (source := tmp_path / "positions.jsonl").write_text(json.dumps(record | {"text": "Nothing happened."}))
    execute_sql(database, "UPDATE documents SET source = ? WHERE source GLOB '*/positions.jsonl'", str(source))
    with pytest.warns(UserWarning):
        assert build(source, database.parent, annotated=True).get_counts()["documents"] == document_count
