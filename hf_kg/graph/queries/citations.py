"""Citations: the source, id, metadata and page of the document that contains a passage."""

import json
import re
from bisect import bisect_right
from typing import Any, NamedTuple

from hf_kg.graph.storage.database import Database
from hf_kg.graph.storage.document_store import parse_document_id
from hf_kg.graph.storage.sources import SourceNames, format_document_reference
from hf_kg.graph.types import Citation, Evidence

MAX_FIELD_LENGTH = 120
"""The length at which ``format_citation`` shortens a title or a date."""

TITLE_KEYS = re.compile("title|headline|subject|标题", re.IGNORECASE)
DATE_KEYS = re.compile(
    "(?:.*[ _-])?date|publish.*(?:date|time)|published(?:[ _-]?(?:at|on))?|.*日期|发布时间", re.IGNORECASE
)
_URL_KEYS = re.compile("(?:(?:source|article|page|web)[ _-]?)?(?:url|link)|链接|网址", re.IGNORECASE)
_HTTP_URL = re.compile(r"https?://[^\s/?#\x00-\x1f\x7f][^\s\x00-\x1f\x7f]*", re.IGNORECASE)

# The expression of the index documents_by_file_name.
_FILE_NAME = r"substr({0}, length(rtrim({0}, replace(replace({0}, '/', ''), '\', ''))) + 1)"
_SELECT_NEXT_SOURCE = (
    f"SELECT source FROM documents WHERE {_FILE_NAME.format('source')} = {_FILE_NAME.format('?1')} AND source > ?2 "
    "ORDER BY source LIMIT 1"
)


class SourceNameIndex(dict[str, str]):
    """Maps a stored path to its shortest unique suffix. A lookup reads only the paths with the same file name."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __missing__(self, path: str) -> str:
        paths, previous_path = [], ""
        while previous_path := self._db.fetch_value(_SELECT_NEXT_SOURCE, path, previous_path):
            paths.append(previous_path)
        names = SourceNames(paths := paths or [path])
        self.update({other: names[other] for other in paths})
        return names[path]


class CitedDocument(NamedTuple):
    """A stored document. ``page_starts`` holds the offset of each page, and is empty if it has no pages."""

    row_id: int
    citation: Citation
    page_starts: list[int]

    def cite_offset(self, offset: int) -> Citation:
        citation = self.citation | {"meta": dict(self.citation["meta"])}
        return citation | {"page": max(bisect_right(self.page_starts, offset), 1)} if self.page_starts else citation


def load_cited_documents(db: Database, source_names: SourceNameIndex, text_id: int) -> list[CitedDocument]:
    """Return the documents that have the text ``text_id``, ordered by source and id."""
    # The unary plus stops SQLite from scanning the index of all sources to satisfy ORDER BY.
    query = "SELECT id, source, name, numeric, meta FROM documents WHERE text = ? ORDER BY +source, name"
    documents = []
    for row_id, path, name, is_numeric, encoded_meta in db.execute(query, [text_id]).fetchall():
        meta, document_id = json.loads(encoded_meta), parse_document_id(name, is_numeric)
        # A user's column with this name may hold anything, and then remains ordinary metadata.
        is_paginated = isinstance(starts := meta.get("page_starts"), list) and all(type(i) is int for i in starts)
        page_starts = meta.pop("page_starts") if is_paginated else []
        citation: Citation = {"source": source_names[path], "document": document_id, "meta": meta}
        documents.append(CitedDocument(row_id, citation, page_starts))
    return documents


def copy_citation(item: Citation) -> Citation:
    """Return only the keys of ``Citation``, from evidence or a mention."""
    citation: Citation = {"source": item["source"], "document": item["document"], "meta": item["meta"]}
    return citation | {"page": item["page"]} if "page" in item else citation


def list_all_citations(evidence: Evidence) -> list[Citation]:
    """Return the citation of ``evidence``, then those of its ``copies``."""
    return [copy_citation(evidence), *evidence.get("copies", [])]


def find_url(meta: dict[str, Any]) -> str | None:
    """Return the URL in a document's metadata, if its scheme is http or https. No other value may become a link."""
    return next(filter(_HTTP_URL.fullmatch, list_values(meta, _URL_KEYS)), None)


def format_citation(citation: Citation) -> str:
    """Return one line with the document's reference, and its page, title, date and URL if it has them."""
    meta = citation["meta"]
    fields = [value for keys in (TITLE_KEYS, DATE_KEYS) for value in list_values(meta, keys)[:1]]
    parts = [
        format_document_reference(citation["source"], citation["document"]),
        f"page {citation['page']}" if "page" in citation else None,
        *(field if len(field) <= MAX_FIELD_LENGTH else f"{field[:MAX_FIELD_LENGTH]}…" for field in fields),
        find_url(meta),
    ]
    return " ".join(", ".join(filter(None, parts)).split())


def list_values(meta: dict[str, Any], keys: re.Pattern[str]) -> list[str]:
    """Return the strings and numbers under the matching ``keys``, including the items of a list."""
    values = (value for key, value in meta.items() if keys.fullmatch(key))
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [text for item in items if type(item) in (str, int, float) and (text := str(item).strip())]
