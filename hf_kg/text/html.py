"""Edits that remove HTML fragments from a text, such as a Markdown file or a dataset's column."""

import html.entities
import re
from collections.abc import Iterator

from hf_kg.text.offsets import Edit

BLOCK_TAGS = frozenset(
    "address article aside blockquote body caption center dd details div dl dt figcaption figure footer form h1 h2 h3 "  # noqa: SIM905
    "h4 h5 h6 head header hr html li main ol p pre section summary table tbody tfoot thead title tr ul".split()
)
INVISIBLE_TAGS = frozenset({"nav", "noscript", "rp", "rt", "script", "style", "svg", "template"})
SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
"""A translation table for the text of a ``sup`` element. Without it, the sixth power of 10 would read as 106."""
_SUPERSCRIPT_NUMBER = re.compile(r"(?<=<sup>)[0-9]+(?=</sup>)")
_INLINE_TAGS = "a|abbr|b|big|cite|code|del|em|font|i|img|ins|kbd|link|mark|meta|ruby|s|small|span|strong|sub|sup|time|u"
_SEPARATORS = dict.fromkeys(BLOCK_TAGS, "\n\n") | {"br": "\n", "td": " ", "th": " "}
# Only known tags match, and only with well-formed attributes, so that `<e1>` and `a<b and c>d` remain text.
_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+))*\s*/?"""
_UNCLOSED_TAGS = frozenset({"br", "hr", "p", "li", "dd", "dt", "td", "th", "tr"})
_END_TAG = re.compile(r"</(\w+)\s*>")
_MARKUP = re.compile(
    rf"<(?:!--.{{0,10000}}?-->|!doctype[^<>]*>|({'|'.join(INVISIBLE_TAGS)})\b[^<>]*>(?:(?!<\1\b).)*?</\1>"
    rf"|/?(?P<tag>{'|'.join(_SEPARATORS)}|{_INLINE_TAGS}){_ATTRIBUTES}>)|(?P<reference>&#?\w{{1,8}};)",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


def find_html_edits(text: str) -> Iterator[Edit]:
    """Delete tags, comments and invisible elements, and decode character references."""
    if "<" not in text and "&" not in text:
        return
    yield from (
        Edit(*item.span(), item[0].translate(SUPERSCRIPT_DIGITS)) for item in _SUPERSCRIPT_NUMBER.finditer(text)
    )
    closed_tags = {tag.lower() for tag in _END_TAG.findall(text)}
    for match in _MARKUP.finditer(text):
        start, end = match.span()
        # A start tag without attributes or an end tag is text, as in `List<U>` and `a <b> c`.
        if match[0][1:-1] == match["tag"] and match["tag"].lower() not in closed_tags | _UNCLOSED_TAGS:
            continue
        if not match["reference"]:
            yield from (Edit(start, end), Edit(end, end, _SEPARATORS.get((match["tag"] or "").lower(), "")))
        elif match[0].startswith("&#") or match[0][1:] in html.entities.html5:
            yield Edit(start, end, html.unescape(match[0]).replace("\u00a0", " "))
