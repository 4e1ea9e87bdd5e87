import csv
import json
import re
import socket
from unittest.mock import MagicMock

import pytest

import hf_kg
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.io.tables import read_rows, write_rows
from hf_kg.graph.exports import WRITERS, neo4j, turtle
from tests.graph.helpers import build_graph, make_birth_document, parse_markup

COMPANY = 'O\'Vane "Q", Ltd'
FORMULA = "=SUM(1;2) </script> <1> &x; \\"
RELATION = "works `at` }]->(x) DETACH DELETE x //"
SENTENCE = f"🙂 Orla Venn joined\n{COMPANY} in May."
EXPECTED_TRIPLES = {
    ("Orla Venn", RELATION, COMPANY),
    (FORMULA, "位于", "雾岭市"),
    ("Orla Venn", "born_in [negated]", "Lowmoor"),
}


@pytest.fixture
def graph(tmp_path):
    """Return a graph with names that need escaping, a negated edge, a rejected edge and an isolated entity."""
    graph = build_graph(
        tmp_path,
        parse_markup(f"🙂 [Orla Venn|PER] joined\n[{COMPANY}|ORG] in [May|DATE].", (0, RELATION, 1), id=7),
        parse_markup(f"[{FORMULA}|机构]位于[雾岭市|地 点]。", (0, "位于", 1), id="zh"),
        parse_markup("[Orla Venn|PER] was not born in [Lowmoor|LOC|negated].", (0, "born_in", 1), id=9),
        make_birth_document("Tamsin Roake", "Highfen", id=10),
    )
    graph.reject(graph.query("Tamsin Roake")[0]["id"])
    return graph


def export_to_path(graph, to, name):
    graph.export(to, path := graph.directory.parent / "out" / name)
    return path


def list_files(path):
    return [file for file in sorted([path, *path.rglob("*")]) if file.is_file()]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("ignore:The graph has no events")
@pytest.mark.parametrize("to", WRITERS)
def test_export_is_deterministic(graph, to):
    first, second = ([file.read_bytes() for file in list_files(export_to_path(graph, to, "twice"))] for _ in range(2))
    assert all(first) and first == second


def test_turtle_supports_sparql_and_loads_idempotently(graph):
    from pyoxigraph import RdfFormat, Store

    store, path = Store(), export_to_path(graph, "turtle", "graph.ttl")
    store.load(path=path, format=RdfFormat.TURTLE)
    triple_count = len(store)
    store.load(path=path, format=RdfFormat.TURTLE)
    assert len(store) == triple_count

    def select_rows(query):
        return {tuple(term.value for term in row) for row in store.query(query, prefixes=turtle.PREFIXES)}

    label_patterns = "?h rdfs:label ?head . ?r rdfs:label ?relation . ?t rdfs:label ?tail"
    assert select_rows(f"SELECT ?head ?relation ?tail {{ ?h ?r ?t . {label_patterns} }}") == EXPECTED_TRIPLES
    assert select_rows("SELECT ?h { ?h relation:born_in ?t }") == set()
    provenance = """SELECT ?quote (SUBSTR(?quote, (?start - ?shift) + 1, ?end - ?start) AS ?name) {
        ?edge rdf:object/a type:ORG ; prov:wasDerivedFrom ?evidence .
        ?evidence kg:quote ?quote ; kg:document 7 ; kg:quoteStart ?shift ; kg:tailStart ?start ; kg:tailEnd ?end }"""
    assert select_rows(provenance) == {(SENTENCE, COMPANY)}


def test_turtle_with_labels_that_end_in_a_period_loads_in_rdflib(tmp_path):
    import rdflib

    graph = build_graph(tmp_path, parse_markup("[Quillmark|Corp.] left [Lowmoor|LOC].", (0, "dept. of..", 1)))
    loaded = rdflib.Graph().parse(export_to_path(graph, "turtle", "graph.ttl"))
    assert {"Corp.", "dept. of.."} <= set(map(str, loaded.objects(None, rdflib.RDFS.label)))


@pytest.mark.parametrize(
    ("to", "name"),
    [
        *((to, to) for to in WRITERS if to != "events"),
        *(("triples", f"a.{suffix}") for suffix in ("csv", "jsonl", "parquet")),
    ],
)
def test_no_export_contains_an_absolute_path(graph, tmp_path, to, name):
    import pyarrow.parquet

    content = "".join(
        str(pyarrow.parquet.read_table(file).to_pylist()) if file.suffix == ".parquet" else file.read_text("utf-8")
        for file in list_files(export_to_path(graph, to, name))
    )
    assert "Orla Venn" in content and tmp_path.name not in content


@pytest.mark.parametrize("prefix", ["\n", "＝", "＋", "－", "＠"])
def test_csv_escapes_line_feeds_and_full_width_formula_signs(tmp_path, prefix):
    write_rows([[cell := f"{prefix}SUM(A1)", "-1.5"]], path := tmp_path / "table.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [[f"'{cell}", "-1.5"]]
    assert [cells for _, cells in read_rows(path, delimiter=",")] == [[cell, "-1.5"]]


def test_graphml_loads_in_networkx(graph):
    import networkx

    loaded = networkx.read_graphml(export_to_path(graph, "graphml", "graph.graphml"), force_multigraph=True)
    names = dict(loaded.nodes(data="name"))
    assert names == {entity["id"]: entity["name"] for entity in graph.entities()}
    assert {(names[head], label, names[tail]) for head, tail, label in loaded.edges(data="label")} == EXPECTED_TRIPLES
    evidence = {key: json.loads(text) for *_, key, text in loaded.edges(keys=True, data="evidence")}
    assert evidence == {edge["id"]: edge["evidence"] for edge in graph.edges()}


def test_graphml_preserves_carriage_returns_and_warns_of_invalid_characters(tmp_path):
    import networkx

    graph = build_graph(tmp_path, parse_markup("[Orla Venn|PER] left\r\n[Low\x01moor|LOC].", (0, "left", 1)))
    with pytest.warns(InputWarning, match="control characters"):
        loaded = networkx.read_graphml(export_to_path(graph, "graphml", "graph.graphml"))
    [(_, _, edge)] = loaded.edges(data=True)
    assert edge["quote"] == "Orla Venn left\r\nLow\ufffdmoor."
    assert json.loads(edge["evidence"])[0]["tail"]["text"] == "Low\x01moor"


@pytest.mark.parametrize(("name", "builder"), [("set", None), ("a.parquet", "parquet"), ("a.jsonl", "json")])
def test_triples_load_with_datasets(graph, tmp_path, name, builder):
    from datasets import load_dataset

    path, options = str(export_to_path(graph, "triples", name)), {"split": "train", "cache_dir": tmp_path / "cache"}
    rows = load_dataset(builder, data_files=path, **options) if builder else load_dataset(path, **options)
    assert {(row["head"], row["relation"], row["tail"]) for row in rows} == EXPECTED_TRIPLES
    assert SENTENCE in [item["quote"] for row in rows for item in row["evidence"]]


def test_reexported_dataset_loads_its_new_rows(graph, tmp_path):
    from datasets import load_dataset

    def count_rows():
        path = export_to_path(graph, "triples", "set")
        return len(load_dataset(str(path), split="train", cache_dir=tmp_path / "cache"))

    assert count_rows() == 3
    graph.remove(7)
    assert count_rows() == 2
    assert len(list((tmp_path / "out").rglob("*.parquet"))) == 1


@pytest.mark.filterwarnings("ignore:.*these columns are not read")
@pytest.mark.parametrize("name", ["a.tsv", "a.csv"])
def test_tables_round_trip_and_contain_no_formula(graph, name):
    path = export_to_path(graph, "triples", name)
    assert set(hf_kg.read_triples(path)) == EXPECTED_TRIPLES
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter="\t" if name == "a.tsv" else ",")
        assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_entities_with_equal_names_get_distinct_names_in_triples(tmp_path):
    graph = build_graph(tmp_path, parse_markup("[Lowmoor|ORG] is in [Lowmoor|LOC].", (0, "in", 1)))
    [edge], [triple] = graph.query(), hf_kg.read_triples(export_to_path(graph, "triples", "a.tsv"))
    assert triple == (f"Lowmoor #{edge['head']['id']}", "in", f"Lowmoor #{edge['tail']['id']}")


def test_neo4j_files_follow_the_import_format(graph):
    directory = export_to_path(graph, "neo4j", "import")
    nodes = {row["id:ID"]: row for row in read_csv(directory / "nodes.csv")}
    edges = read_csv(directory / "relationships.csv")
    triples = {(nodes[row[":START_ID"]]["name"], row[":TYPE"], nodes[row[":END_ID"]]["name"]) for row in edges}
    assert triples == EXPECTED_TRIPLES
    evidence = {row["id"]: json.loads(row["evidence"]) for row in edges}
    assert evidence == {edge["id"]: edge["evidence"] for edge in graph.edges()}
    assert [row[":LABEL"] for row in nodes.values() if row["value:boolean"] == "true"] == ["Entity;DATE"]


def test_cypher_labels_are_escaped(tmp_path):
    graph = build_graph(tmp_path, parse_markup("[Orla Venn|A;B] left [Lowmoor|LOC].", (0, "x`y\\u0060z", 1)))
    *node_statements, (statement, parameters), _, _ = neo4j.iter_statements(graph)
    [row] = parameters["rows"]
    assert "[edge:`x``y_u0060z` {id: row.id}]" in statement
    assert row["properties"]["relation"] == "x`y\\u0060z"
    assert any("node:`A_B`" in text for text, _ in node_statements)
    assert not any("Orla" in text for text, _ in node_statements)


@pytest.fixture
def run_cypher():
    """Return a function that runs a Cypher statement in an in-memory GraphQLite database."""
    # Python's own sqlite3 is often built without extensions.
    import apsw
    import graphqlite

    database = apsw.Connection(":memory:")
    database.enable_load_extension(True)
    database.load_extension(graphqlite.loadable_path())

    def run_statement(statement, **parameters):
        # GraphQLite reads a quoted label in a pattern but not after SET, so move the label into the pattern.
        statement = re.sub(r"( \{id: row.id\}\) SET )node(:`.*`), ", r"\2\1", statement)
        return database.execute("SELECT cypher(?, ?)", [statement, json.dumps(parameters, ensure_ascii=False)]).get

    return run_statement


def send_graph(graph, run_cypher):
    for statement, parameters in neo4j.iter_statements(graph):
        run_cypher(statement, **parameters)


def test_second_export_deletes_rejected_and_removed_edges_of_that_graph_only(tmp_path, run_cypher):
    people = [("Orla Venn", "Lowmoor"), ("Tamsin Roake", "Highfen"), ("Ida Marsh", "Colby"), ("Ned Pryor", "Aldwick")]
    documents = [make_birth_document(*pair, id=index) for index, pair in enumerate(people)]
    graph = build_graph(tmp_path / "first", *documents)
    send_graph(graph, run_cypher)
    send_graph(build_graph(tmp_path / "second", make_birth_document("Bram Oakes", "Selby")), run_cypher)
    run_cypher("MATCH (n:Entity {name: 'Aldwick'}) CREATE (n)-[:NOTE]->(:Note {name: 'mine'})")
    graph.reject(graph.query("Tamsin Roake")[0]["id"])
    graph.remove(2, 3)
    send_graph(graph, run_cypher)
    edges = json.loads(run_cypher("MATCH (a)-[r]->(b) RETURN a.name AS head"))
    assert sorted(edge["head"] for edge in edges) == ["Aldwick", "Bram Oakes", "Orla Venn"]
    names = {node["name"] for node in json.loads(run_cypher("MATCH (n) RETURN n.name AS name"))}
    assert not names & {"Ida Marsh", "Colby", "Ned Pryor"}


def test_cypher_runs_idempotently_in_graphqlite(graph, run_cypher):
    def select_rows(query):
        return [tuple(row.values()) for row in json.loads(run_cypher(query))]

    for _ in range(2):
        send_graph(graph, run_cypher)
    rows = select_rows("MATCH (a)-[r]->(b) RETURN a.name, type(r), b.name, r.quote")
    assert sorted(row[:3] for row in rows) == sorted(EXPECTED_TRIPLES)
    assert SENTENCE in [row[3] for row in rows]
    assert sorted(select_rows("MATCH (n:Entity) RETURN n.id")) == sorted((entity["id"],) for entity in graph.entities())
    assert select_rows("MATCH (n:`地 点`) RETURN n.name") == [("雾岭市",)]


def test_neo4j_export_uses_parameters_and_environment_credentials(graph, monkeypatch):
    monkeypatch.setattr("neo4j.GraphDatabase.driver", connect := MagicMock())
    for name, value in {"USERNAME": "orla", "PASSWORD": "invented", "DATABASE": "facts"}.items():
        monkeypatch.setenv(f"NEO4J_{name}", value)
    graph.export("neo4j", "neo4j://graph.invalid")
    assert connect.call_args.kwargs["auth"] == ("orla", "invented")
    calls = connect.return_value.__enter__.return_value.execute_query.call_args_list
    assert [call.args for call in calls] == [(neo4j.CREATE_CONSTRAINT,), *neo4j.iter_statements(graph)]
    assert {call.kwargs["database_"] for call in calls} == {"facts"}


def test_unreachable_server_raises_input_error(graph):
    with socket.socket() as reserved_socket, pytest.raises(InputError, match="The export failed"):
        reserved_socket.bind(("127.0.0.1", 0))
        graph.export("neo4j", f"bolt://127.0.0.1:{reserved_socket.getsockname()[1]}")


def test_credentials_in_the_uri_are_rejected_and_not_printed(graph):
    with pytest.raises(InputError, match="NEO4J_PASSWORD") as error_info:
        graph.export("neo4j", "neo4j://orla:invented@graph.invalid")
    assert "invented" not in str(error_info.value)


def test_doccano_export_contains_only_reviewed_labels(tmp_path):
    births = [("Orla Venn", "Lowmoor"), ("Tamsin Roake", "Highfen")]
    graph = build_graph(tmp_path, *(make_birth_document(*pair, score=0.7) for pair in births))
    with pytest.warns(InputWarning, match="export is empty"):
        assert export_to_path(graph, "doccano", "a.jsonl").read_text() == ""
    (gold := tmp_path / "gold.jsonl").write_text("annotations")
    with pytest.warns(InputWarning), pytest.raises(InputError, match="nothing to write"):
        graph.export("doccano", gold)
    assert gold.read_text() == "annotations"
    graph.accept(graph.query("Orla Venn")[0]["id"])
    [document] = hf_kg.read(export_to_path(graph, "doccano", "a.jsonl"))
    assert [entity.text for entity in document.entities] == ["Orla Venn", "Lowmoor"]
    assert [relation.label for relation in document.relations] == ["born_in"]


@pytest.mark.parametrize("to", ["turtle", "graphml", "neo4j", "triples", "html"])
def test_empty_graph_can_be_exported(tmp_path, to):
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Lowmoor", id=1))
    graph.remove(1)
    assert export_to_path(graph, to, "empty").exists()


@pytest.mark.parametrize(
    ("to", "target", "message"),
    [
        ("gexf", "a.gexf", "Choose from"),
        ("turtle", "graph/graph.db", "the graph itself"),
        ("html", "graph", "is a directory"),
        ("neo4j", "README.md", "is a file"),
        ("triples", "a.docx", "cannot be written as .docx"),
        ("triples", ".", "would replace"),
    ],
)
def test_invalid_output_raises_an_error_and_modifies_nothing(cli, graph, tmp_path, to, target, message):
    (tmp_path / "README.md").write_text("Mine")
    result = cli("export", graph.directory, "--to", to, "-o", tmp_path / target)
    assert result.code == 1 and message in result.err
    assert (tmp_path / "README.md").read_text() == "Mine" and len(graph.query()) == 3
