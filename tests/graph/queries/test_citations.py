import json

import pytest

from hf_kg.graph.queries.citations import find_url
from tests.graph.helpers import build_graph, make_birth_document, parse_markup

META = {"title": "A new press", "url": "https://news.example/press"}


def test_evidence_has_meta_and_page(graph, cli):
    [evidence], [other] = (graph.query(relation=name)[0]["evidence"] for name in ("founded", "based_in"))
    assert (evidence["meta"], evidence["page"]) == (META, 1)
    assert other["meta"] == {} and "page" not in other and "copies" not in other
    output = cli("query", graph.directory, "--relation", "founded").out
    assert "(news.jsonl:press, page 1, A new press, https://news.example/press)" in output


def test_mentions_include_aliases_and_sentences_without_an_edge(graph, cli):
    mentions = graph.find_mentions("Orla Venn")
    assert [(item["document"], item["text"], item.get("page")) for item in mentions] == [
        ("press", "Orla Venn", 1),
        ("press", "Venn", 2),
        (4, "Orla Venn", None),
        (6, "Orla Venn", None),
    ]
    expected = {"start": 43, "end": 47, "quote": "Venn collects old maps.", "quote_start": 43, "meta": META}
    assert mentions[1].items() >= expected.items()
    assert graph.find_mentions("Ilse Maranth")[0]["quote"] == "Ilse Maranth declined to comment."
    result = cli("mentions", graph.directory, "Orla Venn", "--limit", 3, "--json")
    assert json.loads(result.out) == mentions[:3] and "more mentions" in result.err
    assert "Orla Venn (PER)  mentions: 4, documents: 3" in cli("mentions", graph.directory, "Orla Venn").out


def test_mentions_distinguish_entities_with_one_name_in_one_text(tmp_path):
    document = parse_markup("[Orla Venn|PER] met [Tom Roake|PER]. [The author|PER] left. [The author|PER] stayed.")
    for entity, cluster in zip(document.entities, "abab", strict=True):
        entity.cluster = cluster
    mentions = build_graph(tmp_path, document).find_mentions("Tom Roake")
    assert [item["quote"] for item in mentions] == ["Orla Venn met Tom Roake.", "The author stayed."]


def test_each_copy_of_a_text_keeps_its_citation(tmp_path):
    for name in ("b", "a"):
        document = make_birth_document("Orla Venn", "Fenby", id=1)
        document.meta = {"url": f"https://{name}.example"}
        graph = build_graph(tmp_path, document, file_name=f"{name}/news.jsonl")
    first, second = (
        {"source": f"{x}/news.jsonl", "document": 1, "meta": {"url": f"https://{x}.example"}} for x in "ab"
    )
    [evidence] = graph.query()[0]["evidence"]
    assert evidence.items() >= first.items() and evidence["copies"] == [second]
    [evidence] = graph.query(document="b/news.jsonl")[0]["evidence"]
    assert evidence.items() >= second.items() and evidence["copies"] == [first]
    assert [item["meta"] for item in graph.find_mentions("Fenby")] == [first["meta"], second["meta"]]
    assert [quote["citations"] for quote in graph.retrieve_context("Fenby")["quotes"]] == [[first, second]]


@pytest.mark.parametrize("url", ["javascript:void(0)", "file:///notes", "//news.example", "http://", "http://a b", 7])
def test_only_http_urls_are_links(url):
    assert find_url({"url": url}) is None
    assert find_url({"url": url, "Link": "HTTP://news.example/一"}) == "HTTP://news.example/一"
