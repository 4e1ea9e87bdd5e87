import hf_kg
from hf_kg.graph.quotes import locate_in_quote
from tests import toy


def build_graph(tmp_path, document):
    return hf_kg.build(toy.save_documents([document], tmp_path / "input.jsonl"), tmp_path / "graph", annotated=True)


def test_annotated_names_that_differ_only_in_markup_characters_are_distinct_nodes(tmp_path):
    entities = [("init", "method"), ("__init__", "method"), ("_init_", "method"), ("`init`", "method")]
    text = "init calls _init_ and __init__ and `init`."
    document = toy.make_document(text, entities, [(0, "calls", i) for i in (1, 2, 3)])
    tails = {edge["tail"]["name"] for edge in build_graph(tmp_path, document).query()}
    assert tails == {"__init__", "_init_", "`init`"}


def test_quote_of_a_markdown_row_starts_with_the_column_headings(tmp_path):
    text = "| Name | Born |\r\n|---|:-:|\r\n| Aldous | Riga |\r\n| Tobias Wren | Oslo |\r\n"
    graph = build_graph(
        tmp_path, toy.make_document(text, [("Tobias Wren", "person"), ("Oslo", "city")], [(0, "born in", 1)])
    )
    [edge] = graph.query()
    [evidence] = edge["evidence"]
    assert evidence["quote"] == "Name | Born … Tobias Wren | Oslo"
    assert evidence["quote"][slice(*locate_in_quote(evidence, "tail"))] == "Oslo"
    assert evidence["quote"] in graph.build_context("Where was Tobias Wren born?")
