"""An ``ErrorAnalysis`` as a self-contained HTML page, or as JSON lines."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from importlib.resources import read_text
from itertools import pairwise
from pathlib import Path

import jinja2

from hf_kg.common.files import atomic_write, check_output
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, Location
from hf_kg.metrics.disagreements import ErrorAnalysis
from hf_kg.metrics.reports import Disagreement


def check_error_report_path(path: StrPath, inputs: Collection[StrPath]) -> None:
    """Raise ``InputError`` if ``path`` names no report format, or is protected, as the files in ``inputs`` are."""
    if Path(path).suffix.lower() not in (".html", ".jsonl"):
        raise InputError("Unknown format for --errors", "Pass a file name that ends in .html or .jsonl", location=path)
    check_output(path, inputs=inputs)


def write_error_report(analysis: ErrorAnalysis, path: StrPath, title: str) -> None:
    """Write ``analysis`` as a page with the heading ``title`` if ``path`` ends in ``.html``, and else as JSON lines."""
    if Path(path).suffix.lower() == ".html":
        chunks = _render_page(analysis, title)
    else:
        chunks = (json.dumps(record, ensure_ascii=False) + "\n" for record in analysis.disagreements)
    # A text may contain a lone surrogate, which UTF-8 cannot encode.
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(chunks)


def _render_page(analysis: ErrorAnalysis, title: str) -> Iterator[str]:
    groups = defaultdict(list)
    for disagreement in analysis.disagreements:
        groups[disagreement["kind"], disagreement["cause"]].append(disagreement)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(read_text(__name__, "page.html")).generate(
        title=title,
        disagreements=analysis.disagreements,
        groups=sorted(groups.items(), key=lambda group: -len(group[1])),
        matrices=[
            (kind, sorted({label for cell in matrix for label in cell if label is not None}), matrix)
            for kind, matrix in analysis.confusion.items()
        ],
        split_quote=_split_quote,
        get_location=lambda record: Location(record["source"], record["line"], document_id=record["document"]),
    )


def _split_quote(disagreement: Disagreement) -> Iterator[tuple[str, list[str]]]:
    """Yield each segment of the quote with the sides, of ``gold`` and ``predicted``, whose spans cover it."""
    quote, offset = disagreement["quote"], disagreement["quote_start"]
    spans = [
        (span["start"] - offset, span["end"] - offset, side)
        for side, annotation in (("gold", disagreement["gold"]), ("predicted", disagreement["predicted"]))
        for span in (annotation["spans"] if annotation else [])
    ]
    for start, end in pairwise(sorted({0, len(quote), *(bound for span in spans for bound in span[:2])})):
        yield quote[start:end], sorted({side for first, last, side in spans if first <= start < last})
