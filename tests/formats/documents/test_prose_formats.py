import zipfile

import docx
import pytest
from docx.oxml import parse_xml

import hf_kg
from hf_kg.text import normalize_layout

WORD_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def write_pdf(path, pages, transform="1 0 0 1 0 0"):
    """Write a PDF whose pages are lists of ``(baseline, font size, text)``, under the matrix ``transform``.

    A tab in a text advances to the next column.
    """
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    page_references = ""
    for lines in pages:
        content = "\n".join(
            f"BT /F {size} Tf {72 + 150 * column} {baseline} Td ({cell}) Tj ET"
            for baseline, size, text in lines
            for column, cell in enumerate(text.split("\t"))
        )
        content = f"{transform} cm\n{content}"
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects)} 0 R>>")
        page_references += f"{len(objects)} 0 R "
    objects[1] = f"<</Type/Pages/Kids[{page_references}]/Count {len(pages)}/MediaBox[0 0 792 792]>>"
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    path.write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF")
    return path


def read_html(tmp_path, markup):
    (path := tmp_path / "page.html").write_text(markup, encoding="utf-8")
    return hf_kg.read(path)[0]


@pytest.mark.parametrize("transform", ["1 0 0 1 0 0", "0 1 -1 0 792 0", "0 -1 1 0 0 792"])
def test_pdf_drops_running_text_and_records_page_starts(tmp_path, transform):
    bodies = ["Mirren Aldous was born in", "Carlisle in 1961.", "She left in 1990."]
    pages = [
        [(30, 9, f"Tolland Mills, page {number}"), (760, 9, "Annual Report 2020"), (700, 11, body)]
        for number, body in enumerate(bodies, 7)
    ]
    [document] = hf_kg.read(write_pdf(tmp_path / "report.pdf", pages, transform))
    assert document.text == "\n".join(bodies)
    assert document.meta["page_starts"] == [document.text.index(body) for body in bodies]
    assert normalize_layout(document.text).text.startswith("Mirren Aldous was born in Carlisle")


def test_pdf_keeps_body_lines_that_differ_only_in_a_number(tmp_path):
    pages = [[(720, 11, f"Wren joined in {year}."), (400, 11, "He left."), (40, 9, "- 3 -")] for year in (1961, 1975)]
    [document] = hf_kg.read(write_pdf(tmp_path / "forms.pdf", pages))
    assert document.text == "Wren joined in 1961.\nHe left.\nWren joined in 1975.\nHe left."


def test_pdf_sentence_continues_past_a_footnote_and_keeps_real_hyphens(tmp_path):
    body = ["It is a manu-", "facturer led by Aldous-", "Wren.", "She was born in"]
    first_page = [(740, 18, "History"), *((700 - 13 * i, 11, line) for i, line in enumerate(body)), (90, 8, "A note.")]
    [document] = hf_kg.read(write_pdf(tmp_path / "paper.pdf", [first_page, [(700, 11, "Carlisle.")]]))
    paragraphs = ["History", "It is a manufacturer led by Aldous-Wren.", "A note.", "She was born in Carlisle."]
    assert normalize_layout(document.text).text.split("\n\n") == paragraphs


@pytest.mark.parametrize("transform", ["1 0 0 1 0 0", "0 1 -1 0 792 0"])
def test_pdf_table_row_stays_with_its_headings(tmp_path, transform):
    lines = [
        "Our staff:",
        "Name\tPlace of birth\tEmployer",
        "Tobias Wren\tOslo\tTolland",
        "\t\tMills",
        "Aldous\t\tFenwick",
        "They left.",
    ]
    page = [(600 - 13 * index, 11, line) for index, line in enumerate(lines)]
    [document] = hf_kg.read(write_pdf(tmp_path / "table.pdf", [page], transform))
    assert document.text.split("\n\n") == [
        "Our staff:",
        "Name, Place of birth, Employer.",
        "Name: Tobias Wren, Place of birth: Oslo, Employer: Tolland Mills.",
        "Name: Aldous, Employer: Fenwick.",
        "They left.",
    ]


def test_pdf_form_is_not_a_table(tmp_path):
    lines = ["Category\tFilm maker", "Name\tTobias Wren", "Place of birth\tOslo"]
    [document] = hf_kg.read(
        write_pdf(tmp_path / "form.pdf", [[(600 - 13 * i, 11, line) for i, line in enumerate(lines)]])
    )
    assert document.text == "\n".join(lines).replace("\t", " ")


def test_html_superscript_digits_stay_apart_from_their_base(tmp_path):
    assert read_html(tmp_path, "<p>10<sup>6</sup> on the 3<sup>rd</sup></p>").text == "10⁶ on the 3rd"


def test_docx_reads_footnotes_and_skips_pronunciation_guides_and_hidden_text(tmp_path):
    package = docx.Document()
    runs = (
        "<w:r><w:ruby><w:rt><w:r><w:t>lù</w:t></w:r></w:rt><w:rubyBase><w:r><w:t>陆</w:t></w:r></w:rubyBase></w:ruby></w:r>"
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>草稿</w:t></w:r>"
        '<w:r><w:t>青禾来了。</w:t><w:footnoteReference w:id="2"/></w:r>'
    )
    package.element.body.insert(0, parse_xml(f"<w:p {WORD_NAMESPACE}>{runs}</w:p>"))
    package.add_paragraph("完。")
    notes = (
        f'<w:footnotes {WORD_NAMESPACE}><w:footnote w:id="2"><w:p><w:r><w:t>生于长沙。</w:t></w:r></w:p></w:footnote>'
    )
    part = docx.opc.part.Part(
        docx.opc.packuri.PackURI("/word/notes.xml"), "text/xml", f"{notes}</w:footnotes>".encode()
    )
    package.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    package.save(tmp_path / "notes.docx")
    assert hf_kg.read(tmp_path / "notes.docx")[0].text == "陆青禾来了。\n\n生于长沙。\n\n完。"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [["Name", "Employer"], ["Wren", "Tolland"], ["Aldous", None]],
            "Name, Employer.\n\nName: Wren, Employer: Tolland.\n\nName: Aldous, Employer: Tolland.",
        ),
        ([["姓名", "陆青禾"], ["出生地", "长沙市"]], "姓名: 陆青禾.\n出生地: 长沙市."),
        ([["Aldous", "Oslo"], ["Tolland", "Riga"]], "Aldous, Oslo.\n\nTolland, Riga."),
    ],
)
def test_docx_table_row_stays_with_its_headings(tmp_path, rows, expected):
    package = docx.Document()
    table = package.add_table(len(rows), 2)
    for row_index, row in enumerate(rows):
        for column, text in enumerate(row):
            if text is None:
                table.cell(row_index - 1, column).merge(table.cell(row_index, column))
            else:
                table.cell(row_index, column).text = text
    package.save(tmp_path / "table.docx")
    assert hf_kg.read(tmp_path / "table.docx")[0].text == expected


def test_zip_that_is_not_a_word_file_is_an_error(tmp_path):
    zipfile.ZipFile(tmp_path / "empty.docx", "w").close()
    with pytest.raises(hf_kg.InputError, match="not a readable DOCX"):
        hf_kg.read(tmp_path / "empty.docx")


def test_html_gives_visible_text_and_declared_metadata(tmp_path):
    document = read_html(
        tmp_path,
        """<!DOCTYPE html><title>People</title><link rel="canonical" href="https://example.org/p">
        <meta property="article:published_time" content="2020-05-01"><script>var a = "<p>x</p>";</script>
        <nav>Home</nav><div class="top-menu">Go: <a href="/news">Newsroom</a></div>
        <ul><li><a href="/a">Arts</a><li><a href="/b">Books</a><li><a href="/c">Cars</a></ul>
        <h1>Wren</h1><p>Tobias <b>Wr</b>en was
          born in <a href="/oslo">Oslo</a>.<sup><a href="#note">[1]</a></sup><span hidden>Draft</span>
        <p><ruby>陆<rt>lù</rt></ruby>青
        禾<br>Aldous &amp; Co<div style="display: none">Cookies</div><footer>Copyright</footer>""",
    )
    assert document.text == "Wren\n\nTobias Wren was born in Oslo.\n\n陆青禾\nAldous & Co"
    assert document.meta == {"title": "People", "url": "https://example.org/p", "date": "2020-05-01"}


def test_html_article_survives_a_wrapper_that_looks_like_navigation_or_is_hidden(tmp_path):
    article = "Wren left Oslo. " * 30
    markup = f'<div class="has-sidebar"><a href="/">{"Link " * 80}</a><p style="visibility:hidden">{article}</div>'
    assert read_html(tmp_path, markup).text.endswith(article.strip())


def test_html_table_repeats_headings_and_merged_cells(tmp_path):
    rows = "<tr><th>Who<th>Firm<tr><td>Wren<td rowspan=2>Tolland<tr><td>Aldous"
    expected = "Staff\n\nWho, Firm.\n\nWho: Wren, Firm: Tolland.\n\nWho: Aldous, Firm: Tolland."
    assert read_html(tmp_path, f"<table><caption>Staff</caption>{rows}</table>").text == expected


@pytest.mark.parametrize("markup", ["", "<script>render()</script>"])
def test_html_without_visible_text_gives_a_warning(tmp_path, markup):
    with pytest.warns(hf_kg.InputWarning, match="no visible text"):
        assert read_html(tmp_path, markup).text == ""


def test_html_that_the_parser_truncates_is_an_error(tmp_path):
    with pytest.raises(hf_kg.InputError, match="not readable HTML"):
        read_html(tmp_path, "<div>" * 5000 + "Wren")
