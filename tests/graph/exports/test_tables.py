import csv
import json

import pandas as pd
import pytest
from openpyxl import load_workbook
from pyoxigraph import NamedNode, RdfFormat, parse

import hf_kg
from hf_kg.errors import InputError, InputWarning
from tests.graph.helpers import build_graph, make_birth_document, parse_markup

OUTPUTS = [
    *(("triples", f"edges{suffix}") for suffix in (".csv", ".jsonl", ".parquet")),
    *(("events", f"events{suffix}") for suffix in (".csv", ".tsv", ".jsonl", ".parquet")),
    ("neo4j", "import"),
    ("turtle", "graph.ttl"),
    ("graphml", "graph.graphml"),
    ("html", "graph.html"),
]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """Return a graph with a fire in two documents, a flood without arguments, and a negated edge."""
    markup = "A [fire|fire trigger] hit [Fenby|LOC] and [=Harth|LOC], says [Orla Venn|PER]."
    relations = (0, "location", 1, 0.9), (0, "location", 2, 0.8), (0, "source", 3, 0.4)
    first, second = (parse_markup(markup, *relations, id=document_id) for document_id in (1, 2))
    first.meta = {"title": "=1+1", "url": "https://first.example/a", "tags": ["x"], "page_starts": [0, 1]}
    second.meta = {"url": "ftp://second.example", "title": "Second report", "tags": 3}
    flood = parse_markup("There was a [flood|flood trigger].", id=3)
    denial = parse_markup("[Orla Venn|PER] is not from [Fenby|LOC|negated].", (0, "born_in", 1, 0.7), id=4)
    return build_graph(tmp_path_factory.mktemp("tables"), first, second, flood, denial)


def read_export(graph, to, path, **options):
    graph.export(to, path, **options)
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_json().replace("\\/", "/")
    return "".join(file.read_text("utf-8") for file in [path, *path.glob("*")] if file.is_file())


@pytest.mark.parametrize(("to", "name"), OUTPUTS)
def test_export_cites_every_copy_and_applies_min_score(graph, tmp_path, to, name):
    content = read_export(graph, to, tmp_path / name)
    assert "https://first.example/a" in content and "Second report" in content and "page" in content
    assert str(graph.directory.parent) not in content
    edge_id = graph.query(relation="source")[0]["id"]
    marker = "source (role)" if to == "events" else edge_id
    assert marker in content and marker not in read_export(graph, to, tmp_path / name, min_score=0.5)


def test_events_have_a_column_for_each_role(graph, tmp_path, cli):
    assert cli("export", graph.directory, "--to", "events", "-o", tmp_path / "events.csv", "--min-score", 0.1).code == 0
    with (tmp_path / "events.csv").open(encoding="utf-8-sig", newline="") as file:
        fire, flood = csv.DictReader(file)
    assert list(fire)[:5] == ["id", "type", "trigger", "location", "source (role)"]
    expected = {"location": "Fenby; =Harth", "source": "news.jsonl", "page": "2", "meta.title": "'=1+1"}
    assert fire.items() >= (expected | {"copies": "news.jsonl:2, Second report", "meta.tags": '["x"]'}).items()
    assert (flood["trigger"], flood["location"], flood["quote"]) == ("flood", "", "There was a flood.")


def test_workbook_has_no_formula(graph, tmp_path):
    graph.export("events", tmp_path / "events.xlsx")
    cells = [cell for row in load_workbook(tmp_path / "events.xlsx").active for cell in row]
    assert any("1+1" in str(cell.value) for cell in cells) and all(cell.data_type != "f" for cell in cells)


@pytest.mark.filterwarnings("ignore:.*these columns are not read")
def test_csv_with_citations_reads_back_as_triples(graph, tmp_path):
    graph.export("triples", tmp_path / "edges.csv")
    assert ("fire", "location", "=Harth") in list(hf_kg.read_triples(tmp_path / "edges.csv"))


def test_graph_without_events_warns(tmp_path):
    graph = build_graph(tmp_path, make_birth_document("Orla Venn", "Fenby"))
    with pytest.warns(InputWarning, match="no events"):
        graph.export("events", tmp_path / "events.parquet")
    assert pd.read_parquet(tmp_path / "events.parquet").empty and graph.to_pandas("events").empty


def test_turtle_links_only_http_urls(graph, tmp_path):
    graph.export("turtle", tmp_path / "graph.ttl")
    objects = {triple.object for triple in parse(path=tmp_path / "graph.ttl", format=RdfFormat.TURTLE)}
    assert {type(term) is NamedNode for term in objects if term.value == "https://first.example/a"} == {True, False}
    assert {type(term) is NamedNode for term in objects if term.value == "ftp://second.example"} == {False}


def test_parquet_stores_meta_as_json(graph, tmp_path):
    graph.export("triples", tmp_path / "edges.parquet")
    [evidence] = pd.read_parquet(tmp_path / "edges.parquet").set_index("relation").loc["source", "evidence"]
    assert json.loads(evidence["meta"])["tags"] == ["x"] and json.loads(evidence["copies"][0]["meta"])["tags"] == 3


def test_to_pandas_returns_each_table(graph):
    edges = graph.to_pandas(min_score=0.5).sort_values("score")
    assert list(edges["relation"]) == ["born_in [negated]", "location", "location"]
    assert list(edges["meta.title"].iloc[1:]) == ["=1+1"] * 2
    evidence = graph.to_pandas("evidence").query("relation == 'source'")
    assert evidence[["document", "tail_text", "tail_start"]].to_numpy().tolist() == [[x, "Orla Venn", 34] for x in "12"]
    assert list(graph.to_pandas("events", min_score=0.85)["location"].dropna()) == ["Fenby"]
    assert len(graph.to_pandas("entities")) == 5
    assert list(graph.to_pandas(min_score=1).columns) == list(edges.columns)


def test_to_networkx_has_attributes_and_isolated_entities(graph):
    network, [edge] = graph.to_networkx(min_score=0.5), graph.query(relation="born_in")
    assert (network.number_of_nodes(), network.number_of_edges()) == (5, 3)
    attributes = network.edges[edge["head"]["id"], edge["tail"]["id"], edge["id"]]
    assert (attributes["relation"], attributes["evidence"]) == ("born_in [negated]", edge["evidence"])
    assert network.nodes[edge["head"]["id"]]["name"] == "Orla Venn"


def test_invalid_arguments_raise_errors(graph, tmp_path):
    with pytest.raises(InputError, match="Unknown table 'nodes'"):
        graph.to_pandas("nodes")
    with pytest.raises(InputError, match="min_score=50"):
        graph.export("turtle", tmp_path / "graph.ttl", min_score=50)
    with pytest.raises(InputError, match=r"cannot be written as \.pdf"):
        graph.export("events", tmp_path / "events.pdf")
    assert not list(tmp_path.iterdir())
