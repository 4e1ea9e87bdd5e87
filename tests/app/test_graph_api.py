"""Tests of the endpoints that build, query and review a graph."""

import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from gradio_client.exceptions import AppError

import hf_kg
from hf_kg.app import examples
from hf_kg.app.models import STARTER
from hf_kg.app.sessions import SESSION_GRAPH, SHARED_GRAPH
from hf_kg.app.tabs.graph import EXPORTS
from hf_kg.graph.exports import WRITERS
from tests import toy
from tests.app.helpers import EXAMPLE_GRAPH, TEXT, export_triples, find_buttons, get_session, make_uploads, strip_html
from tests.graph.helpers import make_birth_document, parse_markup, write_documents


def test_decisions_persist_across_incremental_builds(call_endpoint, text_files):
    _, review_html, *_ = call_endpoint("build", make_uploads(text_files[0]), STARTER, "", False)
    [(edge_id, _)] = find_buttons(review_html, "reject")
    call_endpoint("decide", SESSION_GRAPH, "reject", edge_id, "")
    call_endpoint("build", make_uploads(*text_files), STARTER, "", False)
    assert export_triples(call_endpoint) == {("岑澜", "居住", "雾岭"), ("青禾堂", "位于", "石港")}
    _, review_html = call_endpoint("decide", SESSION_GRAPH, "merge", "雾岭", "石港")
    assert "石港 is merged into 雾岭" in strip_html(review_html)
    call_endpoint("decide", SESSION_GRAPH, "undo", *find_buttons(review_html, "undo")[-1])
    assert export_triples(call_endpoint) == {
        ("岑澜", "居住", "雾岭"),
        ("青禾堂", "位于", "雾岭"),
        ("岑澜", "任职", "青禾堂"),
    }
    call_endpoint("decide", SESSION_GRAPH, "separate", *find_buttons(review_html, "separate")[-1])
    assert ("青禾堂", "位于", "石港") in export_triples(call_endpoint)


def test_edges_and_entities_can_be_corrected(call_endpoint, text_files):
    _, review_html, *_ = call_endpoint("build", make_uploads(text_files[0]), STARTER, "", False)
    [(edge_id, _)] = find_buttons(review_html, "reject")
    call_endpoint("decide", SESSION_GRAPH, "relabel", edge_id, "经营")
    call_endpoint("add_edge", SESSION_GRAPH, "青禾堂", "雇用", "岑澜", "", "", "")
    call_endpoint("decide", SESSION_GRAPH, "retype", "青禾堂", "商号")
    _, review_html = call_endpoint("decide", SESSION_GRAPH, "rename", "青禾堂", "青禾堂药局")
    assert export_triples(call_endpoint) == {("岑澜", "经营", "青禾堂药局"), ("青禾堂药局", "雇用", "岑澜")}
    assert len(find_buttons(review_html, "undo")) == 4


def test_exports_contain_no_server_paths(call_endpoint, toy_file):
    assert set(EXPORTS) == set(WRITERS)
    call_endpoint("build", make_uploads(toy_file), STARTER, "", True)
    for name in EXPORTS:
        content = Path(call_endpoint("export", SESSION_GRAPH, name)).read_bytes()
        if name == "neo4j":
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        expected_name = {"doccano": json.dumps("青禾堂"), "events": "trigger"}.get(name, "青禾堂")
        assert expected_name.strip('"').encode() in content and not re.search(rb"hf-kg-\w+/|uploads/", content), name


def test_suggestion_shows_supporting_path_and_can_be_accepted(call_endpoint):
    initial_triples = export_triples(call_endpoint, EXAMPLE_GRAPH)
    page = call_endpoint("suggest", *examples.LINK_QUERIES["Who else lives in Leeds?"])
    assert re.search("lives in → Leeds .* Because .* Quillmark Press based in → Leeds", strip_html(page))
    call_endpoint("decide", EXAMPLE_GRAPH, "accept", *find_buttons(page, "accept")[0])
    [(_, *added_edge)] = export_triples(call_endpoint, EXAMPLE_GRAPH) - initial_triples
    assert added_edge == ["lives in", "Leeds"]


def test_existing_edge_is_reported_as_known(call_endpoint, toasts):
    page = strip_html(call_endpoint("suggest", EXAMPLE_GRAPH, "Quillmark Press", "based in", "Leeds"))
    assert page.startswith("Already known") and "has its head office in" in page and not toasts
    head, relation, tail = min(toy.get_triples(toy.make_documents()[0]))
    assert strip_html(call_endpoint("suggest", "model:distmult", head, relation, tail)).startswith("Already known")


def test_review_queue_cites_documents_and_has_no_duplicate_buttons(call_endpoint, tmp_path):
    (rules_path := tmp_path / "rules.yaml").write_text("single_valued: [born_in]", encoding="utf-8")
    files = [
        write_documents(tmp_path / "first.jsonl", make_birth_document("Maeve Oakhurst", "Lowmoor", score=0.8, id=1)),
        write_documents(tmp_path / "second.jsonl", make_birth_document("Maeve Oakhurst", "Highfen", score=0.7, id=2)),
        write_documents(tmp_path / "third.jsonl", make_birth_document("Maeve Oakhurts", "Highfen", score=0.7, id=3)),
    ]
    call_endpoint("build", make_uploads(*files), STARTER, "PER, born_in", True)
    hf_kg.build([], get_session(call_endpoint).get_graph_directory(SESSION_GRAPH), fusion=rules_path)
    _, review_html = call_endpoint("show", SESSION_GRAPH)
    assert "Conflict" in review_html and "Maeve Oakhurts (PER, in third.jsonl:3)" in strip_html(review_html)
    buttons = find_buttons(review_html, "accept")
    assert len(buttons) == len(set(buttons)) == 3
    _, review_html = call_endpoint("decide", SESSION_GRAPH, "accept", *buttons[0])
    assert set(find_buttons(review_html, "accept")) == set(buttons[1:])
    assert buttons[0] in find_buttons(review_html, "reject")


def test_shared_graph_persists_decisions_across_sessions(serve_app, open_session, toy_file, tmp_path):
    graph = hf_kg.build(toy_file, tmp_path / "graph", annotated=True)
    [edge] = graph.query("岑澜", "任职", "青禾堂")
    with serve_app(graph.directory) as app:
        assert app.local_url.startswith("http://127.0.0.1:") and not app.analytics_enabled
        open_session(app)("decide", SHARED_GRAPH, "reject", edge["id"], "")
        assert len(export_triples(open_session(app), SHARED_GRAPH)) == len(toy.make_documents()) - 1
    assert not graph.query("岑澜", "任职", "青禾堂")


def test_suggestion_can_be_accepted_after_query_in_another_session(serve_app, open_session, tmp_path):
    graph = hf_kg.build(examples.write_graph_documents("en", tmp_path), tmp_path / "graph", annotated=True)
    edge_count = graph.get_counts()["edges"]
    with serve_app(graph.directory) as app:
        call_first_session, call_second_session = open_session(app), open_session(app)
        [edge_id, _] = find_buttons(call_first_session("suggest", SHARED_GRAPH, "", "lives in", "Leeds"), "accept")[0]
        assert edge_id not in call_second_session("suggest", SHARED_GRAPH, "", "lives in", "Cork")
        page = "".join(call_first_session("decide", SHARED_GRAPH, "accept", edge_id, ""))
        assert graph.get_counts()["edges"] == edge_count + 1 and str(tmp_path) not in page

        (graph.directory / "graph.db").write_bytes(b"")
        with pytest.raises(AppError, match=SHARED_GRAPH) as error_info:
            call_second_session("show", SHARED_GRAPH)
        assert str(tmp_path) not in str(error_info.value)


def test_graph_queries_cite_documents_with_metadata(call_endpoint, tmp_path):
    documents = [
        make_birth_document("Orla Venn", "Lowmoor", id=1),
        make_birth_document("Newt Farrow", "Lowmoor", id=2),
        parse_markup("[Orla Venn|PER] saw the [flood|flood trigger] in [Cork|LOC].", (1, "site", 2), id=3),
    ]
    documents[0].meta = {"title": "<i>Births</i>", "url": "https://example.org/1", "date": "2019-03-04"}
    documents[1].meta = {"url": "javascript:alert(1)", "page_starts": [0]}
    call_endpoint("build", make_uploads(write_documents(tmp_path / "news.jsonl", *documents)), STARTER, "", True)
    page = call_endpoint("path", SESSION_GRAPH, "Orla Venn", "Newt Farrow")
    assert re.findall('href="(.*?)"', page) == ["https://example.org/1"] and "<i>Births" not in page
    expected = r"<i>Births</i> · 2019-03-04 · news.jsonl · document 1 Newt Farrow .* page 1 · url: javascript"
    assert re.search(expected, strip_html(page))
    assert "No path" in call_endpoint("path", SESSION_GRAPH, "Orla Venn", "Newt Farrow", 1)
    assert re.search(
        "Mentions · 2 .* born in .* saw the flood", strip_html(call_endpoint("mentions", SESSION_GRAPH, "Orla Venn"))
    )
    assert "flood Event · flood trigger site Cork" in strip_html(call_endpoint("mentions", SESSION_GRAPH, "flood"))
    context = strip_html(call_endpoint("context", SESSION_GRAPH, "Where was Orla Venn born?"))
    assert "Orla Venn born_in → Lowmoor [1]" in context and "[1] Orla Venn was born in Lowmoor." in context
    assert "No context" in call_endpoint("context", SESSION_GRAPH, "Who is it?")


def test_html_and_table_with_named_text_column_are_read(call_endpoint, tmp_path):
    (page := tmp_path / "page.html").write_text(f"<script>var x</script><p>{TEXT}</p>", encoding="utf-8")
    assert json.loads(call_endpoint("extract", "", make_uploads(page), STARTER, "")[1])[0]["text"].strip() == TEXT
    (table := tmp_path / "table.csv").write_text(f"栏目,甲,乙,丙\n人事,{TEXT},1,2\n", encoding="utf-8")
    with pytest.raises(AppError, match="Text column"):
        call_endpoint("build", make_uploads(table), STARTER, "", False)
    assert "栏目: 人事" in strip_html(call_endpoint("build", make_uploads(table), STARTER, "", False, "甲")[1])
