"""Entity linking: finding the entities that a question names, by longest match against the stored names."""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from hf_kg.graph.fusion.names import HAN, CoarseType
from hf_kg.graph.queries.adjacency import Node, load_nodes
from hf_kg.graph.queries.context.terms import TOKEN, compute_coverage, extract_terms, fold_text, remove_stop_words
from hf_kg.graph.queries.reader import IS_FORM_OF_ENTITY, GraphReader, compile_name_pattern
from hf_kg.graph.queries.synonyms import is_relation_word
from hf_kg.graph.storage.database import Database
from hf_kg.text import detect_language

MAX_NAME_TOKENS = 24
MAX_CANDIDATES, MAX_ENTITIES_PER_NAME = 200, 4
MIN_RELATIVE_COVERAGE = 0.8
"""An entity of an ambiguous name is kept if its text covers this fraction of what the best entity's text covers."""
MAX_PARTIAL_MATCH_ENTITIES = 5000
MAX_RANKED_CHARACTERS = 20_000

_CLOSING_CHARACTERS = ("", ")", "）", "+", "++", "#", "!", "%")
_DETERMINER = re.compile(r"\b(?:the|an?|this|that|which|what|any|each|every|some)\s+$", re.IGNORECASE)
_ARTICLE = re.compile(r"\bthe\s+", re.IGNORECASE)
_HAN_CHARACTER = re.compile(f"[{HAN}]")


class NameMatch(NamedTuple):
    """A name in a question, and its entities. ``is_truncated`` is true if equally good entities were dropped."""

    name: str
    nodes: list[Node]
    is_truncated: bool = False


class KnownName(NamedTuple):
    """An entity's key, its folded name, and its coarse type."""

    key: int
    name: str
    kind: CoarseType


class ParsedQuestion(NamedTuple):
    """The ``names`` in a question. ``topic`` is the rest of it, which has ``topic_terms`` and a ``language``."""

    names: list[NameMatch]
    topic: str
    topic_terms: set[str]
    language: str | None

    @property
    def terms(self) -> set[str]:
        return self.topic_terms.union(*(extract_terms(match.name) for match in self.names))


def parse_question(reader: GraphReader, question: str) -> ParsedQuestion:
    """Link the names in ``question`` to entities. A value counts as a name only if there is no other."""
    matches = _match_names(reader, question)
    matches = {
        span: match for span, match in matches.items() if any(node.scope != "value" for node in match.nodes)
    } or matches
    topic = "".join(" " if any(i in span for span in matches) else character for i, character in enumerate(question))
    language = detect_language(topic if TOKEN.search(topic) else question)
    names = [matches[span] for span in sorted(matches, key=min)]
    parsed = ParsedQuestion(names, topic, extract_terms(topic), language)
    return parsed._replace(names=[_disambiguate_name(reader.db, match, parsed) for match in parsed.names])


def _match_names(reader: GraphReader, question: str) -> dict[range, NameMatch]:
    """Return non-overlapping matches by span: the longest exact matches, then countries and parts of names."""
    tokens = [match.span() for match in TOKEN.finditer(question)]
    spans = [(start, end) for i, (start, _) in enumerate(tokens) for _, end in tokens[i : i + MAX_NAME_TOKENS]]
    spans = [
        (start, end + len(suffix))
        for start, end in spans
        for suffix in _CLOSING_CHARACTERS
        if question.startswith(suffix, end)
    ]
    spans.sort(key=lambda span: (span[0] - span[1], span[0]))
    matches: dict[range, NameMatch] = {}

    def add_matches(find_keys: Callable[[str, str], Iterable[int]]) -> None:
        for start, end in spans:
            is_free = all(end <= span.start or span.stop <= start for span in matches)
            name, prefix = question[start:end], question[:start]
            if is_free and _can_be_name(name, prefix, question) and (keys := find_keys(name, prefix)):
                matches[range(start, end)] = NameMatch(name, load_nodes(reader.db, keys))

    add_matches(lambda name, _: reader.find_entity_keys(name, MAX_CANDIDATES, match_countries=False))
    is_fallback = not matches
    load_names = cache(partial(_load_central_names, reader, is_fallback))

    def find_inexact_keys(name: str, prefix: str) -> Iterable[int]:
        """The table of countries is loaded only for a capitalized or Chinese name, or if nothing else matched."""
        is_content = remove_stop_words(name) == name
        is_capitalized = name.isupper() or (name[0].isupper() and bool(prefix.strip()))
        is_proper = is_capitalized or name[0].isupper() or _HAN_CHARACTER.match(name)
        may_be_country = is_fallback or name.isupper() or name.lower() == "us" or (is_proper and is_content)
        if may_be_country and (keys := reader.find_entity_keys(name, MAX_CANDIDATES)):
            return keys
        if not is_content or is_relation_word(name):
            return []
        if not is_capitalized and " " not in name and _DETERMINER.search(prefix):
            return []
        return _find_partial_matches(load_names(), name, is_capitalized)

    add_matches(find_inexact_keys)
    return matches


def list_text_ids(db: Database, key: int, limit: int) -> list[int]:
    """Return the ids of at most ``limit`` texts that mention an entity."""
    return db.fetch_column(f"SELECT DISTINCT text FROM namings WHERE {IS_FORM_OF_ENTITY} LIMIT ?2", key, limit)


def load_folded_text(db: Database, text_id: int) -> str:
    """Return the start of a text, folded for term matching."""
    return fold_text(
        db.fetch_value("SELECT substr(text, 1, ?) FROM texts WHERE id = ?", MAX_RANKED_CHARACTERS, text_id)
    )


def _can_be_name(name: str, prefix: str, question: str) -> bool:
    """Return whether ``name``, which follows ``prefix`` in ``question``, is worth looking up.

    A stop word qualifies only in capitals or after "the", as in WHO and "the us". One character qualifies only alone.
    """
    if len(name) == 1:
        return name == question.strip()
    is_capitalized = name.isupper() or (name.istitle() and bool(prefix.strip()))
    has_article = _ARTICLE.match(name) or _ARTICLE.fullmatch(prefix, max(len(prefix) - len("the "), 0))
    return is_capitalized or bool(has_article) or bool(TOKEN.search(remove_stop_words(name)))


def _load_central_names(reader: GraphReader, include_things: bool) -> list[KnownName]:
    """Return the entities of highest degree. A ``thing``, such as 车辆维修费, is often named with ordinary words."""
    query = "SELECT id, name, type FROM entities WHERE scope != 'value' ORDER BY degree DESC, id DESC LIMIT ?"
    rows = reader.db.execute(query, [MAX_PARTIAL_MATCH_ENTITIES])
    get_rule = reader.rules.get_type_rule
    names = (KnownName(key, fold_text(name), get_rule(label).kind) for key, name, label in rows)
    return [known for known in names if include_things or known.kind != "thing"]


def _find_partial_matches(names: list[KnownName], name: str, is_capitalized: bool) -> list[int]:
    """Return the keys of the ``names`` that ``name`` is a part of, such as 四川汶川县 for 汶川."""
    folded = fold_text(name)
    if not (candidates := [known for known in names if folded in known.name]):
        return []
    pattern = compile_name_pattern(name)
    candidates = [known for known in candidates if pattern.search(known.name)]
    # A longer Chinese word is a name, unless it is part of many names, as 出版社 is.
    is_rare_word = len(name) > 2 and _HAN_CHARACTER.match(name) and len(candidates) <= MAX_ENTITIES_PER_NAME
    keys = [known.key for known in candidates if is_capitalized or is_rare_word or _is_short_form(folded, known)]
    return keys[:MAX_CANDIDATES]


def _is_short_form(part: str, known: KnownName) -> bool:
    """Return whether ``part``, which has no capital to mark it as a name, is likely to stand for ``known``.

    That is a word of a person's name, a Chinese administrative division, or a long enough prefix of another name.
    """
    if _HAN_CHARACTER.match(part):
        is_division = re.search(f"{re.escape(part)}(?:[省市县区州镇乡村]|(?<=[省市县区州镇乡村]))", known.name)
        is_given_name = known.kind == "person" and known.name[1:] == part
        return bool(is_division) or is_given_name or (known.name.startswith(part) and 4 * len(part) >= len(known.name))
    is_long_prefix = known.name.startswith(part) and 2 * len(part.split()) >= len(known.name.split())
    return known.kind == "person" or is_long_prefix


def _disambiguate_name(db: Database, match: NameMatch, question: ParsedQuestion) -> NameMatch:
    """Of many entities with one name, such as every 地震, keep those whose texts best match the question.

    The other names count before the topic. An entity that texts share is not judged by one text, but by its degree.
    """
    if len(match.nodes) == 1:
        return match
    texts = {node: load_folded_text(db, text_id) for node in match.nodes for text_id in list_text_ids(db, node.key, 1)}
    name_coverage = compute_coverage({fold_text(other.name) for other in question.names if other is not match}, texts)
    min_coverage = MIN_RELATIVE_COVERAGE * max(name_coverage.values())
    is_few = len(match.nodes) <= MAX_ENTITIES_PER_NAME
    shared_nodes = [node for node in match.nodes[: None if is_few else 1] if node.scope == "shared"]
    topic_coverage = compute_coverage(question.topic_terms, texts)
    nodes = [node for node in texts if name_coverage[node] >= min_coverage and node not in shared_nodes]
    nodes = shared_nodes + sorted(nodes, key=lambda node: -topic_coverage[node])
    return NameMatch(match.name, nodes[:MAX_ENTITIES_PER_NAME], len(nodes) > MAX_ENTITIES_PER_NAME)
