import json
import random
import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from hf_kg.graph import viewer
from hf_kg.graph.viewer import records as page_records
from hf_kg.graph.viewer import write_page
from hf_kg.graph.viewer.citations import describe_citation
from tests.graph.helpers import build_graph, make_birth_document, make_residents, parse_markup

HTML_INJECTION = '</script><img src=x onerror="document.title=`owned`"> {{data}}'
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def read_records(path):
    data = re.search(r'type="application/jsonl">\n(.*?)\n</script>', path.read_text(encoding="utf-8"), re.DOTALL)[1]
    return [json.loads(line) for line in data.split("\n")]


def test_limit_truncates_page_and_export_is_complete(tmp_path):
    documents = [make_birth_document(f"Orla Venn{number}", "Lowmoor") for number in range(9)]
    graph = build_graph(tmp_path, *documents, parse_markup("[Highfen|LOC]."))
    write_page(graph, partial_path := tmp_path / "partial.html", limit=4)
    graph.export("html", full_path := tmp_path / "full.html")
    for path, edge_count, entity_count in ((partial_path, 4, 6), (full_path, 9, 11)):
        counts, *records = read_records(path)
        assert counts["edges"] == 9
        assert sum("relation" in record for record in records) == edge_count
        assert sum("name" in record for record in records) == entity_count
        assert str(tmp_path) not in path.read_text(encoding="utf-8")


def test_mentions_are_limited_and_isolated_entities_have_priority(tmp_path, monkeypatch):
    graph = build_graph(tmp_path, *make_residents(6), parse_markup("[Highfen|LOC] is quiet."))
    assert read_records(graph.directory / "index.html")[-1] == {"hasAllMentions": True}
    monkeypatch.setattr(page_records, "CHARACTERS_PER_EDGE", page_records.MIN_TEXT_COST // 5)
    write_page(graph, path := tmp_path / "partial.html", limit=10)
    *records, summary = read_records(path)
    quotes = [record["text"] for record in records if "mentions" in record]
    assert summary == {"hasAllMentions": False} and quotes == ["Highfen is quiet."]


@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:text/html,x", "//example.org", "https:// example.org"])
def test_url_that_is_not_http_is_a_plain_field(url):
    fields = describe_citation({"source": "a.csv", "document": 1, "meta": {"url": url}})
    assert (fields["url"], fields["title"], fields["fields"]) == (None, None, [("url", url)])


def test_citation_formats_and_truncates_metadata():
    meta = {"标题": "长" * 301, "tags": ["a", 2], "rank": 0, "empty": None}
    fields = describe_citation({"source": "news/a.txt", "document": "a.txt", "meta": meta})
    assert fields["title"] == "长" * 300 + "…" and fields["document"] is None
    assert fields["fields"] == [("tags", "a, 2"), ("rank", "0")]


def test_notebook_frame_is_bounded(tmp_path, monkeypatch):
    graph = build_graph(tmp_path, *make_residents(100))
    monkeypatch.setattr(viewer, "MAX_NOTEBOOK_CHARACTERS", max_length := len(graph._repr_html_()) - 25_000)
    frame = graph._repr_html_()
    assert len(frame) <= max_length and 0 < frame.count("&quot;quoteCount&quot;:") < 100


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(locale="en-US", offline=True), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: request.url.startswith("file:") or errors.append(request.url))
    yield page
    page.close()
    assert not errors


def open_page(page, graph):
    page.goto((graph.directory / "index.html").as_uri())


def select_entity(page, name):
    page.fill("#search", name)
    page.locator("#list .row:has(.swatch)", has_text=name).first.click()


def test_page_supports_filters_search_and_selection(tmp_path, page):
    english_markup = f"🙂 Yes. 𠮷🙂 [Orla Venn|PER] joined [{HTML_INJECTION}|ORG]."
    chinese_markup = "[青禾堂制药有限公司|ORG]（以下简称[青禾堂|ORG]）位于[雾岭市|LOC]。"
    graph = build_graph(
        tmp_path,
        parse_markup(english_markup, (0, "<b>joined</b>", 1), score=0.9, id=1),
        parse_markup(chinese_markup, (0, "位于", 2), score=0.4, id=2),
        parse_markup("It rained. Nobody saw 🙂 [Hanne Roake|PER] that day. It froze.", id=3),
    )
    [joined], [located] = graph.query("Orla Venn"), graph.query(relation="位于")
    triple = {"head": joined["head"], "relation": "lives_in", "tail": located["tail"]}
    graph.store_suggestions([triple | {"probability": 0.25, "path": []}])
    open_page(page, graph)
    rows, detail = page.locator("#list .row"), page.locator("#detail")
    expect(rows).to_have_count(3)
    page.click("#list .row.suggested")
    expect(detail).to_contain_text("not a fact")
    page.uncheck("#suggested")
    page.fill("#score", "0.5")
    expect(rows).to_have_count(1)

    # A single edge is drawn horizontally, 21 pixels above the center of the canvas.
    box = page.locator("canvas").bounding_box()
    page.evaluate("new Promise(requestAnimationFrame)")
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 - 21)
    expect(detail.locator("mark")).to_have_text(["Orla Venn", HTML_INJECTION])
    assert page.title() == "Knowledge graph" and page.locator("img, b").count() == 0

    page.fill("#score", "0")
    page.fill("#search", "roake")
    expect(page.locator("#list blockquote")).to_have_text("Nobody saw 🙂 Hanne Roake that day.")
    expect(page.locator("#list mark")).to_have_text("Hanne Roake")
    expect(page.locator("#empty-message")).to_be_hidden()
    page.fill("#search", "青禾堂")
    expect(rows).to_have_text([re.compile("ORG"), re.compile("位于")])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(detail).to_contain_text("Also written: 青禾堂")
    page.click("#types button:has-text('LOC')")
    expect(rows).to_have_count(0)

    write_page(graph, partial_path := tmp_path / "partial.html", limit=1)
    page.goto(partial_path.as_uri())
    expect(page.locator("#truncation-note")).to_contain_text("holds 1 of the graph's 2 edges")

    graph.remove(1, 2)
    page.goto((graph.directory / "index.html").as_uri())
    page.click("#language")
    expect(page.locator("#empty-message")).to_contain_text("图谱中还没有边")


def test_quotes_show_metadata_as_text_and_link_only_http(tmp_path, page):
    meta = {"title": HTML_INJECTION, "url": "https://example.org/a?b=1", "date": "2019-03-04", "desk": "<b>City</b>"}
    documents = [
        replace(make_birth_document("Orla Venn", "Lowmoor", id=1), meta=meta | {"page_starts": [0, 0]}),
        replace(parse_markup("It rained. [Orla Venn|PER] left.", id=2), meta={"url": "javascript:alert(1)"}),
    ]
    open_page(page, build_graph(tmp_path, *documents))
    page.click("#list .row")
    expected = f"{HTML_INJECTION}2019-03-04 · news.jsonl · document 1 · page 2desk: <b>City</b>"
    expect(page.locator("#detail figcaption")).to_have_text(expected)
    page.click("#detail .name.head")
    expect(page.locator("#list blockquote")).to_have_text(["Orla Venn was born in Lowmoor.", "Orla Venn left."])
    expect(page.locator("#list figcaption").last).to_contain_text("url: javascript:alert(1)")
    expect(page.locator("a")).to_have_attribute("href", meta["url"])
    assert page.locator("img, b").count() == 0


def test_paths_equal_those_of_find_paths(tmp_path, page):
    rng, documents = random.Random(0), []
    for index in range(70):
        first, second = rng.sample(range(rng.choice([6, 30])), 2)
        first_markup = f"[Member{first}x|PER|negated]" if index % 9 == 0 else f"[Member{first}x|PER]"
        second_markup = "[1990|DATE]" if index % 7 == 0 else f"[Member{second}x|PER]"
        markup = f"On day {index}, {first_markup} met {second_markup}."
        documents.append(parse_markup(markup, (0, rng.choice(["met", "paid"]), 1), score=rng.uniform(0.3, 0.99)))
    graph = build_graph(tmp_path, *documents)
    pairs = [rng.sample([entity["id"] for entity in graph.entities()], 2) for _ in range(60)]
    expected = [[[edge["id"] for edge in path] for path in graph.find_paths(*pair)] for pair in pairs]
    # The page's module has no exports, so the function is called from an appended script.
    script = """window.findPathIds = (pair) => {
      const [start, end] = pair.map((id) => graph.entities.find((entity) => entity.id === id));
      return findPaths(start, end, () => true).map((path) => path.map((edge) => edge.id));
    };"""
    (path := tmp_path / "paths.html").write_text("".join(viewer.iter_page_chunks(graph, script=script)), "utf-8")
    page.goto(path.as_uri())
    assert page.evaluate("(pairs) => pairs.map(findPathIds)", pairs) == expected
    assert {len(path) for paths in expected for path in paths} == {1, 2, 3, 4}


def test_path_is_selected_by_search_and_follows_filters(tmp_path, page):
    documents = [make_birth_document(name, "Lowmoor", score=score) for name, score in (("Orla", 0.9), ("Newt", 0.4))]
    open_page(page, build_graph(tmp_path, *documents))
    select_entity(page, "Orla")
    page.get_by_role("button", name="Path to…").click()
    select_entity(page, "Newt")
    expect(page.locator("#detail h2")).to_have_text("From Orla to Newt")
    expect(page.locator("#list .row")).to_contain_text(["Orla born_in", "Newt born_in"])
    page.fill("#score", "0.5")
    page.click("#language")
    expect(page.locator("#detail")).to_contain_text("没有 4 条边以内的路径")
    page.keyboard.press("Escape")
    expect(page.locator("#detail h2")).to_have_text("Orla")


def test_event_is_shown_as_card(tmp_path, page):
    document = parse_markup("[雾岭|LOC]发生[5级|震级][地震|地震触发词]。", (2, "地点", 0), (2, "震级", 1), score=0.9)
    open_page(page, build_graph(tmp_path, document))
    page.locator("#list .row:has(.swatch)", has_text="雾岭").click()
    assert sorted(page.locator(".card dt, .card dd").all_text_contents()) == sorted(["地点", "雾岭", "震级", "5级"])
    expect(page.locator("#list mark")).to_have_text(["雾岭", "5级", "地震"])
    page.click(".card button:has-text('雾岭')")
    expect(page.locator("#detail mark")).to_have_text(["雾岭", "地震"])


def test_first_view_has_high_scores_and_no_dominant_hub(tmp_path, page):
    documents = make_residents(60, score=0.99)
    for index in range(200):
        markup = f"[Clerk No{index}|PER] joined [Firm{index // 2}x|ORG]."
        documents.append(parse_markup(markup, (0, "joined", 1), score=0.95 if index < 80 else 0.3))
    open_page(page, build_graph(tmp_path, *documents))
    expect(page.locator("#draw-status")).to_contain_text("Drawing 50 of 260 edges")
    rows = page.locator("#list .row").all_text_contents()[:50]
    assert all(float(row[-4:]) >= 0.95 for row in rows)
    assert max(Counter(row[:-4].partition("→")[2] for row in rows).values()) <= 12


def test_notebook_frame_is_sandboxed_and_draws_the_graph(tmp_path, page):
    page.set_content(build_graph(tmp_path, make_birth_document(HTML_INJECTION, "Lowmoor"))._repr_html_())
    page.frame_locator("iframe").locator("#list .row").click()
    expect(page.frame_locator("iframe").locator("blockquote")).to_contain_text(HTML_INJECTION)
    assert page.locator("img").count() == 0 and page.frames[1].evaluate("origin") == "null"
