"""The fields of a citation as the page and the app display them."""

import json
from typing import TypedDict

from hf_kg.graph.queries.citations import DATE_KEYS, TITLE_KEYS, find_url, list_values
from hf_kg.graph.types import Citation

MAX_VALUE_LENGTH = 300


class CitationFields(TypedDict):
    """Plain text, except for ``url``, which is safe to use as the target of a link.

    Attributes:
        document: The document's id, or None if that is the end of ``source``.
        title: The document's title, or else its ``url``.
        url: An http or https URL.
        fields: The key and value of all other metadata.
    """

    source: str
    document: str | None
    title: str | None
    url: str | None
    date: str | None
    fields: list[tuple[str, str]]


def describe_citation(citation: Citation) -> CitationFields:
    """Return the fields of ``citation``. A value longer than ``MAX_VALUE_LENGTH`` is truncated, with an ellipsis."""
    source, document, meta = citation["source"], citation["document"], citation["meta"]
    title, date = (next(iter(list_values(meta, keys)), None) for keys in (TITLE_KEYS, DATE_KEYS))
    url = find_url(meta)
    values = {key: _format_value(value) for key, value in meta.items() if value not in (None, [], {})}
    return {
        "source": source,
        "document": None if isinstance(document, str) and source.endswith(document) else str(document),
        "title": _truncate_text(title or url or "") or None,
        "url": url,
        "date": date and _truncate_text(date),
        "fields": [(key, _truncate_text(text)) for key, text in values.items() if text not in ("", title, date, url)],
    }


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}…"
