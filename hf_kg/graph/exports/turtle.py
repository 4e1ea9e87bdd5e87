"""RDF Turtle export. Each edge is a plain triple, and also an ``rdf:Statement`` that PROV links to its evidence."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from hf_kg.graph.exports.tables import format_cell
from hf_kg.graph.keys import compute_key
from hf_kg.graph.queries.citations import find_url, list_all_citations
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.queries.view import GraphView
from hf_kg.graph.types import ROLES, Citation, Edge

PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "prov": "http://www.w3.org/ns/prov#",
    "kg": "urn:hf-kg:schema:",
    **{prefix: f"urn:hf-kg:{prefix}:" for prefix in ("entity", "type", "relation", "edge", "evidence", "meta")},
}


def write_turtle(graph: GraphView, path: Path) -> None:
    """Write ``graph`` as RDF Turtle."""
    with path.open("wb") as file:
        serialize(_iter_triples(graph), file, RdfFormat.TURTLE, prefixes=PREFIXES)


def _iter_triples(graph: GraphView) -> Iterator[Triple]:
    labels: dict[NamedNode, str] = {}
    for entity in graph.entities():
        labels[type_iri := _create_iri("type", entity["type"])] = entity["type"]
        properties = {"rdf:type": type_iri, "rdfs:label": entity["name"], "skos:altLabel": entity["aliases"]}
        yield from _describe_resource(_create_iri("entity", entity["id"]), properties)
    for edge in graph.edges():
        labels[predicate := _create_iri("relation", format_predicate(edge))] = format_predicate(edge)
        yield from _describe_edge(edge, predicate)
    for iri, label in labels.items():
        yield from _describe_resource(iri, {"rdfs:label": label})


def _describe_edge(edge: Edge, predicate: NamedNode) -> Iterator[Triple]:
    head, tail = (_create_iri("entity", edge[role]["id"]) for role in ROLES)
    evidence_by_iri = {}
    for evidence in edge["evidence"]:
        properties: dict[str, Any] = {"rdf:type": _expand_curie("prov:Entity")}
        properties |= {"kg:quote": evidence["quote"], "kg:score": evidence["score"]}
        for role in ROLES:
            properties |= {f"kg:{role}Start": evidence[role]["start"], f"kg:{role}End": evidence[role]["end"]}
        properties["kg:quoteStart"] = evidence["quote_start"]
        for citation in list_all_citations(evidence):
            key = compute_key(edge["id"], citation["source"], citation["document"], evidence["head"], evidence["tail"])
            evidence_by_iri[_create_iri("evidence", f"q{key:016x}")] = properties | _build_citation_properties(citation)
    yield Triple(head, predicate, tail)
    statement = {
        "rdf:type": _expand_curie("rdf:Statement"),
        "rdf:subject": head,
        "rdf:predicate": predicate,
        "rdf:object": tail,
        "kg:score": edge["score"],
        "kg:status": edge["status"],
        "kg:qualifier": edge["qualifiers"],
        "prov:wasDerivedFrom": list(evidence_by_iri),
    }
    for iri, properties in ({_create_iri("edge", edge["id"]): statement} | evidence_by_iri).items():
        yield from _describe_resource(iri, properties)


def _build_citation_properties(citation: Citation) -> dict[str, object]:
    """Return metadata as literals, and an http or https URL also as the IRI of the primary source."""
    properties: dict[str, object] = {f"kg:{key}": value for key, value in citation.items() if key != "meta"}
    for key, value in citation["meta"].items():
        if value is not None:
            properties[f"meta:{key}"] = value if isinstance(value, int | float) else format_cell(value)
    if url := find_url(citation["meta"]):
        # A URL that is no valid IRI even when it is percent-encoded remains a literal.
        with suppress(ValueError):
            properties["prov:hadPrimarySource"] = NamedNode(quote(url, safe="%/:?#[]@!$&'()*+,;="))
    return properties


def _describe_resource(subject: NamedNode, properties: dict[str, Any]) -> Iterator[Triple]:
    for name, values in properties.items():
        for value in values if isinstance(values, list) else [values]:
            yield Triple(subject, _expand_curie(name), value if isinstance(value, NamedNode) else Literal(value))


@cache
def _expand_curie(prefixed_name: str) -> NamedNode:
    """Return the IRI of a compact URI such as ``rdf:type``."""
    return _create_iri(*prefixed_name.split(":", 1))


def _create_iri(prefix: str, name: str) -> NamedNode:
    """Percent-encode ``name``, except for word characters of any script. rdflib rejects an unencoded final period."""
    local_name = re.sub(r"\W", lambda match: quote(match[0], safe=""), name)
    return NamedNode(PREFIXES[prefix] + re.sub(r"\.$", "%2E", local_name))
