"""End-to-end tests of the app in Chromium."""

import csv
import shutil

import pytest

from hf_kg.app.models import STARTER
from tests.graph.helpers import make_birth_document, write_documents
from tests.graph.viewer.test_viewer import CHROMIUM_FLAGS

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

HTML_INJECTION = '</script><img src=x onerror="document.title=`owned`"> {{value}} ${1 + 1} @children'


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, app):
    page, errors = browser.new_page(locale="en-US", viewport={"width": 1280, "height": 1000}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: request.url.startswith((app.local_url, "data:")) or errors.append(request.url))
    page.goto(app.local_url)
    yield page
    assert page.title() == "hf_kg"
    page.close()
    assert not errors


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).filter(visible=True).first.click()


def open_tab(page, name):
    expect(page.get_by_role("tab").first).to_be_visible()
    if page.get_by_role("tab", name=name).is_visible():
        page.get_by_role("tab", name=name).click()
    else:
        page.locator(".overflow-menu > button").first.click()
        page.locator(".overflow-dropdown").get_by_role("button", name=name).click()


def select_option(page, label, option):
    page.get_by_label(label, exact=True).filter(visible=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def locate_cards(page):
    return page.locator(".kg .card").filter(visible=True)


def locate_schema_editor(page):
    return page.locator(".schema .cm-content").filter(visible=True)


def export_relations(page):
    with page.expect_download() as download:
        click_button(page, "Export")
    assert download.value.suggested_filename == "triples.csv"
    with download.value.path().open(encoding="utf-8-sig") as file:
        return {row["relation"] for row in csv.DictReader(file)}


def upload_files(page, element_id, files):
    with page.expect_response("**/upload?*"):
        page.locator(f"#{element_id} input[type=file]").set_input_files(files)
    expect(page.locator(f"#{element_id} a[download]")).to_have_count(len(files))


def test_edge_rejected_in_viewer_is_excluded_from_export(page, text_files):
    open_tab(page, "Graph")
    upload_files(page, "graph-files", text_files)
    select_option(page, "Model", STARTER)
    click_button(page, "Build")
    viewer = page.frame_locator("iframe.viewer")
    edge_rows = viewer.locator("#list .row", has_text="→")
    expect(edge_rows).to_have_count(3)
    assert export_relations(page) == {"任职", "居住", "位于"}

    viewer.locator("#search").fill("岑澜")
    expect(edge_rows).to_have_count(2)
    edge_rows.filter(has_text="任职").click()
    expect(viewer.locator("#detail blockquote")).to_have_text("岑澜任职于青禾堂。")
    expect(viewer.locator("#detail mark")).to_have_text(["岑澜", "青禾堂"])
    viewer.get_by_role("button", name="Reject").click()
    expect(page.locator("#decisions")).to_contain_text("岑澜 · 任职 · 青禾堂")
    expect(viewer.locator("#search")).to_have_value("岑澜")
    expect(edge_rows).to_have_count(1)
    assert export_relations(page) == {"居住", "位于"}

    click_button(page, "Undo")
    expect(edge_rows).to_have_count(3)

    # The second click fires while the first request is pending.
    page.locator("#queue button.accept").evaluate_all("(nodes) => nodes.slice(0, 2).forEach((node) => node.click())")
    expect(page.locator("#decisions .line")).to_have_count(2)

    open_tab(page, "Links")
    expect(page.get_by_label("Graph or model")).to_have_value("Your graph")
    with page.expect_event("dialog") as dialog:
        page.evaluate("setTimeout(() => location.reload())")
    assert dialog.value.type == "beforeunload"
    dialog.value.dismiss()


def test_user_text_is_escaped_and_unchanged(page):
    text = f"岑澜任职于青禾堂。\n{HTML_INJECTION}"
    page.get_by_label("Text", exact=True).fill(text)
    click_button(page, "Extract")
    expect(locate_cards(page).locator("mark").first).to_be_visible()
    strip_labels = "(node) => (node.querySelectorAll('small').forEach((label) => label.remove()), node.textContent)"
    assert locate_cards(page).locator(".text").evaluate(strip_labels) == text

    locate_schema_editor(page).fill('["<img src=x>"]')
    click_button(page, "Extract")
    expect(page.locator(".toast-wrap")).to_contain_text("<img src=x>")
    assert page.locator("img[src=x]").count() == 0


def test_tabs_work_in_mobile_viewport(page, text_files):
    page.set_viewport_size({"width": 390, "height": 640})
    page.get_by_role("button", name="Or upload files").click()
    upload_files(page, "extract-files", text_files[1:2])
    select_option(page, "Model", STARTER)
    click_button(page, "Choose labels")
    page.get_by_role("checkbox", name="任职").uncheck()
    expect(locate_schema_editor(page)).to_have_text("人物, 地点, 机构, 居住, 位于")
    click_button(page, "人物")
    expect(locate_cards(page)).to_contain_text(["杭州"])
    expect(page.locator("#extract-result .counts")).to_be_in_viewport(ratio=1)
    assert locate_cards(page).count() == 1 and page.locator("#extract-files a[download]").count() == 0

    open_tab(page, "Relations")
    select_option(page, "Model", "cnn")
    (sentence := page.locator("#sentence textarea")).fill("岑澜任职于青禾堂。")
    for name, ordinal, expected in (("岑澜", "first", "<e1>岑澜</e1>任职于青禾堂。"), ("青禾堂", "second", None)):
        start = sentence.input_value().index(name)
        sentence.evaluate("(box, span) => box.setSelectionRange(...span)", [start, start + len(name)])
        click_button(page, f"Mark {ordinal} entity")
        expect(sentence).to_have_value(expected or "<e1>岑澜</e1>任职于<e2>青禾堂</e2>。")
    click_button(page, "Score")
    expect(locate_cards(page).first).to_be_in_viewport()
    expect(locate_cards(page).locator(".line").first).to_contain_text("岑澜 任职")

    open_tab(page, "Links")
    select_option(page, "Graph or model", "Example graph")
    expect(page.locator("#entity-names option[value=Leeds]")).to_have_count(1)
    page.fill("#link-relation input", "lives in")
    page.fill("#link-tail input", "Leed")
    page.press("#link-tail input", "Enter")
    expect(page.locator(".toast-wrap")).to_contain_text("Did you mean 'Leeds'")
    page.fill("#link-tail input", "Leeds")
    page.press("#link-tail input", "Enter")
    expect((edge_rows := locate_cards(page).locator(".line .triple")).first).to_contain_text("Leeds")
    initial_rows = edge_rows.all_text_contents()
    click_button(page, "Reject")
    expect(locate_cards(page).locator(".line").first).to_contain_text("Rejected")
    assert edge_rows.all_text_contents() == initial_rows

    open_tab(page, "Annotations")
    click_button(page, "员工名录")
    expect(locate_cards(page).last).to_contain_text("Rare label")
    click_button(page, "Convert")
    expect(page.locator("#convert-result .card")).to_be_in_viewport(ratio=1)
    with page.expect_download() as download:
        page.click("a[download='train.txt']")
    assert "的任职于" in download.value.path().read_text(encoding="utf-8")


def test_chinese_browser_gets_chinese_interface(browser, app):
    with browser.new_context(locale="zh-CN") as context:
        (page := context.new_page()).goto(app.local_url)
        page.get_by_role("tab", name="提问").click()
        click_button(page, "青禾堂的总部在哪里？")
        expect(locate_cards(page)).to_contain_text(["青禾堂 总部位于", "原文", "可用于提示词的文本"])


def test_part_of_a_proposed_group_is_merged(page, tmp_path):
    names = ["Maeve Oakhurst", "Maeve Oakhurts", "Maeve Oakhursst"]
    documents = [make_birth_document(name, "Lowmoor", score=0.8, id=index) for index, name in enumerate(names)]
    open_tab(page, "Graph")
    upload_files(page, "graph-files", [write_documents(tmp_path / "people.jsonl", *documents)])
    page.get_by_label("Use the files' own annotations").check()
    click_button(page, "Build")
    expect(page.locator(".proposal input")).to_have_count(3)
    page.locator(".proposal label", has_text=names[1]).locator("input").uncheck()
    click_button(page, "Merge")
    expect(decision := page.locator("#decisions .line")).to_contain_text(names[2])
    assert names[0] in decision.inner_text() and names[1] not in decision.inner_text()
