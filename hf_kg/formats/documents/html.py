"""Web pages: the visible text without scripts and navigation, and the title, URL and date that the page declares."""

import re
from collections.abc import Iterator
from typing import Any

lazy from lxml import etree
lazy from lxml import html as lxml_html

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.prose_tables import Cell, format_table, parse_span
from hf_kg.formats.documents.raw import build_file_document
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.text import read_text
from hf_kg.text.html import BLOCK_TAGS, INVISIBLE_TAGS, SUPERSCRIPT_DIGITS

MAX_LINK_DENSITY = 0.5
"""An element that is named like navigation is removed if more than this fraction of its text is in links."""
MIN_MENU_LINK_COUNT = 3
MIN_ARTICLE_LENGTH = 300
"""An element with this many letters and digits outside links may be the article, regardless of its name or style."""

_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)[\s>]", re.IGNORECASE)
_REMOVED_TAGS = INVISIBLE_TAGS | {"head", "title", "button", "select", "textarea", "iframe", "video", "audio", "dialog"}
_REMOVED_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "toolbar"})
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDDEN_CLASSES = frozenset({"sr-only", "visually-hidden", "screen-reader-text", "mw-editsection", "headerlink"})
_NAVIGATION_NAME = re.compile(
    r"nav|menu|crumb|sidebar|footer|header|share|social|related|recommend|pagination|toolbar|\btoc\b", re.IGNORECASE
)
_META_XPATHS = {
    "title": ["//meta[@property='og:title']/@content", "/html/head/title"],
    "url": ["//link[@rel='canonical']/@href", "//meta[@property='og:url']/@content"],
    "date": ["//meta[@property='article:published_time' or @itemprop='datePublished' or @name='date']/@content"],
}
_CONTENT_XPATH = "ancestor-or-self::*[self::main or self::article or self::table or self::p or @role='main'] | .//p"
_COLLAPSIBLE_WHITESPACE = re.compile(r"[ \t\r\n\f]+")
# Browsers render a line break in the source between Chinese characters as nothing.
_CHINESE_LINE_BREAK = re.compile(r"(?<=[、-鿿！-～])[ \t\r]*\n\s*(?=[、-鿿！-～])")
_BLANK_LINES = re.compile(r"\n\s*\n")
_PARAGRAPH_BREAK = "\n\n"


def matches_file(source: Source) -> bool:
    is_unnamed_page = source.suffix != ".txt" and bool(_HTML_START.match(source.magic_bytes))
    return source.suffix in (".html", ".htm", ".xhtml") or is_unnamed_page


def read(source: Source) -> Iterator[Document]:
    """Yield the page as one document, with a blank line between its blocks."""
    parser = lxml_html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(read_text(source.path, source.encoding).encode(), parser)
    if errors := parser.error_log.filter_from_fatals():
        message = f"is not readable HTML ({errors[0].message.strip()})"
        raise InputError(message, "Save it again from a browser.", location=source.get_location(errors[0].line))
    meta, paragraphs = ({}, []) if root is None else (_read_meta(root), _read_paragraphs(_select_content(root)))
    if not paragraphs:
        source.report_problem("page without text", "has no visible text, and may need a browser to render it")
    yield build_file_document(_PARAGRAPH_BREAK.join(paragraphs), source, meta)


def _read_meta(root: Any) -> dict[str, str]:
    meta: dict[str, str] = {}
    for key, xpaths in _META_XPATHS.items():
        for xpath in xpaths:
            if value := root.xpath(f"normalize-space({xpath})"):
                meta.setdefault(key, str(value))
    return meta


def _select_content(root: Any) -> Any:
    """Remove what is invisible or is navigation, and return the page's only ``main`` element or else ``root``."""
    etree.strip_elements(root, *_REMOVED_TAGS, with_tail=False)
    for is_removed in (_is_hidden, _is_navigation):
        for element in [element for element in root.iterdescendants() if element.tag != "body" and is_removed(element)]:
            element.drop_tree()
    main_elements = root.xpath("//main | //*[@role='main'][not(.//main or ancestor::main)]")
    return main_elements[0] if len(main_elements) == 1 and _count_characters(main_elements[0]) else root


def _is_hidden(element: Any) -> bool:
    if element.get("hidden") in ("", "hidden", "true"):
        return True
    if _HIDDEN_STYLE.search(element.get("style", "")):
        # Some sites hide the article until a script has run.
        length = _count_characters(element)
        return length < MIN_ARTICLE_LENGTH or 2 * length < _count_characters(element.getroottree().getroot())
    return not _HIDDEN_CLASSES.isdisjoint(element.get("class", "").split())


def _is_navigation(element: Any) -> bool:
    if element.get("role") in _REMOVED_ROLES:
        return not element.xpath(".//main | .//article")
    if element.tag == "sup":
        return bool(element.xpath("a[starts-with(@href, '#')] | parent::a[starts-with(@href, '#')]"))
    if element.tag == "footer" and not element.xpath("ancestor::*[self::article or self::blockquote or self::section]"):
        return True
    if element.tag not in BLOCK_TAGS or not (links := element.findall(".//a[@href]")):
        return False
    link_length, length = sum(map(_count_characters, links)), _count_characters(element)
    name = f"{element.tag} {element.get('id', '')} {element.get('class', '')}"
    if element.tag == "aside" or _NAVIGATION_NAME.search(name):
        has_article = length - link_length >= MIN_ARTICLE_LENGTH or element.xpath(".//main | .//h1[not(a)]")
        return link_length > MAX_LINK_DENSITY * length and not has_article
    is_menu = len(links) >= MIN_MENU_LINK_COUNT and link_length == length
    return is_menu and not element.xpath(_CONTENT_XPATH)


def _count_characters(element: Any) -> int:
    return sum(map(str.isalnum, element.text_content()))


def _read_paragraphs(element: Any) -> list[str]:
    blocks = _BLANK_LINES.split("".join(_iter_content(element, is_preformatted=False)))
    paragraphs = ("\n".join(" ".join(line.split()) for line in block.strip().split("\n")) for block in blocks)
    return list(filter(None, paragraphs))


def _iter_content(element: Any, is_preformatted: bool) -> Iterator[str]:
    """Yield the text within ``element``, with line breaks where a browser renders them."""

    def render_whitespace(text: str | None) -> str:
        text = text or ""
        return text if is_preformatted else _COLLAPSIBLE_WHITESPACE.sub(" ", _CHINESE_LINE_BREAK.sub("", text))

    yield render_whitespace(element.text).translate(SUPERSCRIPT_DIGITS if element.tag == "sup" else {})
    for child in element:
        separator = _PARAGRAPH_BREAK if child.tag in BLOCK_TAGS or child.tag in ("td", "th") else ""
        yield "\n" if child.tag == "br" else separator
        if child.tag == "table" and not _is_layout_table(child):
            captions = [[Cell(_read_paragraphs(caption))] for caption in child.findall("caption")]
            yield _PARAGRAPH_BREAK.join(format_table(captions + _read_rows(child)))
        else:
            yield from _iter_content(child, is_preformatted or child.tag == "pre")
        yield separator + render_whitespace(child.tail)


def _is_layout_table(table: Any) -> bool:
    """Return whether ``table`` has another table, or text outside its cells, or declares that it is not data."""
    stray_text = "text()[normalize-space()][not(ancestor::*[parent::tr and (self::td or self::th) or self::caption])]"
    return table.get("role") == "presentation" or bool(table.xpath(f".//table | .//{stray_text}"))


def _read_rows(table: Any) -> list[list[Cell]]:
    row_elements = list(table.iter("tr"))
    grid: list[dict[int, Cell]] = [{} for _ in row_elements]
    for row_index, row_element in enumerate(row_elements):
        column = 0
        for element in row_element.iterchildren("td", "th"):
            while column in grid[row_index]:
                column += 1
            cell = Cell(_read_paragraphs(element), element.tag == "th" or row_element.getparent().tag == "thead")
            columns = range(column, column + parse_span(element.get("colspan")))
            for row in grid[row_index : row_index + parse_span(element.get("rowspan"))]:
                row.update(dict.fromkeys(columns, cell))
    return [[row.get(column, Cell([])) for column in range(max(row, default=-1) + 1)] for row in grid]
