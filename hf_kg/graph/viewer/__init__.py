"""The graph as a self-contained HTML page: ``page.html`` with its stylesheet, scripts and data inlined."""

import json
from collections.abc import Iterator
from html import escape
from importlib.resources import read_text

from hf_kg.common.files import atomic_write
from hf_kg.common.types import StrPath
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.viewer.records import iter_records

MAX_INDEX_PAGE_EDGES = 2000
MAX_NOTEBOOK_EDGES, MAX_NOTEBOOK_CHARACTERS, NOTEBOOK_FRAME_HEIGHT = 400, 1_000_000, 620
FRAME_SANDBOX = "allow-scripts allow-popups allow-popups-to-escape-sandbox"
"""The page runs its script and opens cited URLs in new tabs, without access to the embedding page."""
# Concatenated in this order into one module, so the scripts share one top-level scope.
_SCRIPTS = ("strings", "model", "overview", "paths", "layout", "rendering", "viewport", "quotes", "panel", "main")


def write_page(graph: GraphView, path: StrPath, limit: int | None = MAX_INDEX_PAGE_EDGES) -> None:
    """Write a graph as an HTML page that works offline.

    Args:
        graph: The graph, or a snapshot of it.
        path: The output file.
        limit: The maximum number of edges, which ``get_overview_edges`` selects. It also limits the suggestions, the
            isolated entities and the mentions. ``None`` writes the whole graph.
    """
    with atomic_write(path, kind="graph") as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
        file.writelines(iter_page_chunks(graph, limit))


def render_notebook_frame(graph: GraphView) -> str:
    """Return the page in a sandboxed iframe, with as many edges as fit in ``MAX_NOTEBOOK_CHARACTERS``."""
    limit = MAX_NOTEBOOK_EDGES
    while len(page := escape("".join(iter_page_chunks(graph, limit)))) > MAX_NOTEBOOK_CHARACTERS and limit:
        limit //= 2
    style = f"width: 100%; height: {NOTEBOOK_FRAME_HEIGHT}px; border: 1px solid #8884; box-sizing: border-box"
    return f'<iframe title="Knowledge graph" sandbox="{FRAME_SANDBOX}" style="{style}" srcdoc="{page}"></iframe>'


def iter_page_chunks(graph: GraphView, limit: int | None = MAX_INDEX_PAGE_EDGES, script: str = "") -> Iterator[str]:
    """Yield the text of the page. ``script`` is appended to the page's module, and may use its top-level names."""
    template, style = (read_text(__name__, name) for name in ("page.html", "page.css"))
    module = "\n".join([*(read_text(__name__, f"{name}.js") for name in _SCRIPTS), script])
    prefix, suffix = template.replace("{{style}}", style).replace("{{script}}", module).split("{{data}}")
    yield prefix
    for record in iter_records(graph, limit):
        # With "<" escaped, no text can close the script element that contains the data.
        yield json.dumps(record, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c") + "\n"
    yield suffix
