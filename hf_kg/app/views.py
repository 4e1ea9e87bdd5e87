"""HTML rendering with the macros in ``views.html``. Jinja escapes every value, so user text is never markup."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import read_text
from pathlib import PurePath

from jinja2 import Environment, StrictUndefined
from jinja2.environment import TemplateModule

from hf_kg.app.translation import translate
from hf_kg.common.highlighting import iter_text_segments
from hf_kg.document import Document, Entity
from hf_kg.graph.queries.reader import format_predicate
from hf_kg.graph.quotes import locate_in_quote
from hf_kg.graph.types import ROLES, EntityMention, Evidence
from hf_kg.graph.viewer.citations import describe_citation


def read_asset(name: str) -> str:
    return read_text("hf_kg.app", name)


def render_macro(name: str, *arguments: object) -> str:
    return str(getattr(_load_macros(), name)(*arguments))


def assign_hues(documents: Sequence[Document]) -> dict[str, int]:
    """Return a hue for each entity label. Steps of the golden angle keep any number of hues distinct."""
    labels = sorted({entity.label for document in documents for entity in document.entities})
    return {label: (215 + 137 * index) % 360 for index, label in enumerate(labels)}


def group_triples(document: Document) -> list[tuple[str, str, str, float, int]]:
    """Return the head, relation, tail, maximum score and mention pair count of each triple, by descending score."""
    scores_by_triple = defaultdict(list)
    for relation in document.relations:
        head, tail = document.entities[relation.head], document.entities[relation.tail]
        scores_by_triple[head.text, relation.label, tail.text].append(relation.score or 0)
    triple_rows = [(*triple, max(scores), len(scores)) for triple, scores in scores_by_triple.items()]
    return sorted(triple_rows, key=lambda row: -row[3])


def get_quote_spans(evidence: Evidence) -> list[Entity]:
    """Return the head and the tail, with offsets in ``evidence["quote"]``."""
    return [Entity(*locate_in_quote(evidence, role), role) for role in ROLES]


def group_mentions(mentions: Sequence[EntityMention]) -> list[tuple[EntityMention, list[Entity]]]:
    """Return the first mention of each quote, with the spans of all of ``mentions`` in that quote."""
    quotes: dict[tuple[object, ...], tuple[EntityMention, list[Entity]]] = {}
    for mention in mentions:
        offset = mention["quote_start"]
        _, spans = quotes.setdefault((mention["source"], mention["document"], offset, mention["quote"]), (mention, []))
        spans.append(Entity(mention["start"] - offset, mention["end"] - offset, "head"))
    return list(quotes.values())


@cache
def _load_macros() -> TemplateModule:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    environment.filters.update(number="{:,}".format, file_name=lambda path: PurePath(path).name)
    environment.filters.update(describe_citation=describe_citation, format_predicate=format_predicate)
    functions = iter_text_segments, assign_hues, group_triples, get_quote_spans, group_mentions
    environment.globals.update({function.__name__: function for function in functions}, _=translate)
    return environment.from_string(read_asset("views.html")).module
