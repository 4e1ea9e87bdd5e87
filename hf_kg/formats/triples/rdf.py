"""Triples as N-Triples and Turtle. A name is the full IRI of a resource or the text of a literal."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

lazy import pyoxigraph as rdf

from hf_kg.errors import InputError
from hf_kg.formats.io.source import Source
from hf_kg.formats.io.text import read_text, split_lines
from hf_kg.formats.triples.table import TripleTuple

# Writing adds this prefix to names that are not IRIs, and reading removes it.
BASE_IRI = "https://hf-kg.invalid/"
_DIRECTIVE = re.compile(r"\s*(?:@?prefix\s+\S*:\s*<|@?base\s+<)", re.IGNORECASE)
_STATEMENT = re.compile(r"\s*(?:<[^>\s]*>|_:\S+)\s*(?:<[^>\s]*>|a\s).*[.;,]\s*(?:#.*)?")
_RANDOM_BLANK_NODE_ID = re.compile("[0-9a-f]{24,32}")


def detect_syntax(source: Source) -> str | None:
    """Return ``turtle``, ``ntriples`` or None, based on the suffix and the first statement."""
    first_line = next((line for line in split_lines(source.sample_text) if line.strip()[:1] not in ("", "#")), "")
    if source.suffix == ".ttl" or _DIRECTIVE.match(first_line):
        return "turtle"
    return "ntriples" if source.suffix == ".nt" or _STATEMENT.fullmatch(first_line[:2000]) else None


def read(source: Source) -> Iterator[TripleTuple]:
    """Yield the triples of a Turtle or N-Triples file."""
    blank_node_names: dict[str, str] = {}

    @cache
    def get_name(term: object) -> str:
        if isinstance(term, rdf.NamedNode) and term.value.startswith(BASE_IRI):
            return unquote(term.value.removeprefix(BASE_IRI))
        if isinstance(term, rdf.BlankNode) and _RANDOM_BLANK_NODE_ID.fullmatch(term.value):
            # The parser assigns a random id to `[]`, which would make the result nondeterministic.
            return blank_node_names.setdefault(term.value, f"_:{source.path.stem}-{len(blank_node_names)}")
        return term.value if isinstance(term, rdf.NamedNode | rdf.Literal) else str(term)

    try:
        # N-Triples is a subset of Turtle.
        for quad in rdf.parse(read_text(source.path, source.encoding), rdf.RdfFormat.TURTLE, base_iri=BASE_IRI):
            yield get_name(quad.subject), get_name(quad.predicate), get_name(quad.object)
    except SyntaxError as error:
        location = source.get_location(error.lineno or None)
        raise InputError(f"is not valid RDF ({error.msg})", "Correct that statement.", location=location) from None


def write(triples: Iterable[TripleTuple], path: Path, syntax: str) -> None:
    """Write ``triples`` in the ``syntax`` ``turtle`` or ``ntriples``."""

    @cache
    def get_node(name: str) -> rdf.NamedNode:
        with suppress(ValueError):
            if not name.startswith(BASE_IRI):
                return rdf.NamedNode(name)
        return rdf.NamedNode(BASE_IRI + re.sub(r"\W", lambda match: quote(match[0], safe=""), name))

    statements = (rdf.Triple(get_node(head), get_node(relation), get_node(tail)) for head, relation, tail in triples)
    format = rdf.RdfFormat.TURTLE if syntax == "turtle" else rdf.RdfFormat.N_TRIPLES
    rdf.serialize(statements, path, format, prefixes={"": BASE_IRI})
