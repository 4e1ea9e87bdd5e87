"""ASTE: ``sentence####[([aspect tokens], [opinion tokens], 'POS')]``. The polarity is the relation's label."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from hf_kg.document import Document, Relation
from hf_kg.errors import InputError
from hf_kg.formats.io.fields import parse_integer, parse_label
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.tokens import build_token_entity, tokenize_document
from hf_kg.formats.problems import Problem, ProblemHandler

_SEPARATOR = "####"
_TRIPLETS_START = re.compile(_SEPARATOR + r"\s*\[\s*[\[(\]]")


def matches_file(source: Source) -> bool:
    return source.matches_most_lines(_TRIPLETS_START.search)


def read(source: Source) -> Iterator[Document]:
    return source.iter_documents(source.iter_lines(), _parse_line)


def _parse_line(line: str, context: RecordContext) -> Document:
    text, _, literal = line.rpartition(_SEPARATOR)
    offsets = [match.span() for match in re.finditer(r"\S+", text)]
    indices: dict[tuple[int, int, str], int] = {}

    def add_entity(tokens: list[int], label: str) -> int:
        return indices.setdefault((parse_integer(tokens[0]), parse_integer(tokens[-1]) + 1, label), len(indices))

    try:
        relations = [
            Relation(add_entity(aspect, "aspect"), add_entity(opinion, "opinion"), parse_label(polarity))
            for aspect, opinion, polarity in ast.literal_eval(literal.strip())
        ]
    except ValueError, SyntaxError, TypeError, LookupError, RecursionError, MemoryError:
        hint = "Expected sentence####[([1], [3, 4], 'POS')]."
        raise InputError(f"{literal!r:.60} is not a list of triplets", hint) from None
    return Document(text, [build_token_entity(offsets, *span) for span in indices], relations, tokens=offsets)


def write(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    for document in documents:
        tokens, token_ranges = tokenize_document(document, on_problem)
        text = " ".join(word for token in tokens for word in token.split())
        if text != document.text:
            on_problem(Problem("spacing changed", document.location, "ASTE separates tokens with one space"))
        word_starts = list(accumulate((len(token.split()) for token in tokens), initial=0))
        indices = [list(range(word_starts[start], word_starts[stop])) for start, stop in token_ranges]
        entity_roles = {(relation.head, "aspect") for relation in document.relations}
        entity_roles |= {(relation.tail, "opinion") for relation in document.relations}
        for index, entity in enumerate(document.entities):
            if (index, entity.label) not in entity_roles:
                message = f"{entity.label} {entity.text!r}: ASTE has only aspects that are linked to opinions"
                on_problem(Problem("label not written", document.location, message))
        triplets = [(indices[relation.head], indices[relation.tail], relation.label) for relation in document.relations]
        yield f"{text}{_SEPARATOR}{triplets}\n"
