from html.parser import HTMLParser

from hf_kg import Document, Entity, Relation
from hf_kg.common.highlighting import MAX_CHARACTERS


def parse_html(document):
    """Return the set of tags and the text nodes of the document's notebook view."""
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(document._repr_html_())
    return tags, texts


def test_notebook_view_shows_nested_entities_relations_and_classes():
    entities = [Entity(0, 15, "ORG"), Entity(8, 15, "LOC", classes=["negated"])]
    document = Document("Bank of Lowmoor closed.", entities, [Relation(0, 1, "based_in", 0.875)], classes=["news"])
    assert "|".join(parse_html(document)[1]) == (
        "Bank of |Lowmoor|ORG|LOC · negated| closed.|head|relation|tail|score|Bank of Lowmoor|based_in|Lowmoor|0.88|"
        "class|score|news"
    )


def test_notebook_view_escapes_text_and_labels():
    markup = '"><img src=x>'
    entities = [Entity(0, len(markup), markup, classes=[markup])]
    tags, texts = parse_html(Document(markup * 2, entities, [Relation(0, 0, markup)], classes=[markup]))
    assert tags == {"div", "mark", "small", "table", "tr", "th", "td"} and "".join(texts).count(markup) == 8


def test_notebook_view_reports_truncation():
    assert parse_html(Document("a" * (MAX_CHARACTERS + 5)))[1][-1] == "… and 5 more characters"
