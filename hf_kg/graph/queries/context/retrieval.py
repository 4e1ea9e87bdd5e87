"""Retrieval and ranking of the edges and sentences that may answer a question. Every lookup is bounded."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from typing import NamedTuple

from hf_kg.graph.keys import format_entity_id, parse_edge_id, parse_entity_id
from hf_kg.graph.queries.adjacency import load_nodes, read_best_links
from hf_kg.graph.queries.context.linking import ParsedQuestion, list_text_ids, load_folded_text
from hf_kg.graph.queries.context.terms import compute_coverage, count_matches, fold_text
from hf_kg.graph.queries.mentions import iter_text_mentions
from hf_kg.graph.queries.paths import DEFAULT_MAX_HOPS, find_path_keys
from hf_kg.graph.queries.reader import IS_ACTIVE_EDGE, GraphReader
from hf_kg.graph.queries.synonyms import has_answer_type, match_relation
from hf_kg.graph.quotes import QuoteLocator, extract_quote
from hf_kg.graph.storage.database import IN_KEYS, encode_keys
from hf_kg.graph.types import ROLES, Edge

# The limits on retrieval for a context of up to BASE_CHARACTERS. They grow in proportion to a larger budget.
BASE_CHARACTERS = 4000
MAX_LINKS, MAX_CANDIDATE_TEXTS, MAX_PASSAGE_TEXTS, MAX_EXPANDED_NEIGHBORS = 60, 100, 8, 8
MAX_NEIGHBOR_LINKS, MAX_CONNECTED_PAIRS, MAX_QUOTES_PER_EDGE = 20, 6, 3

# The prior relevance of a candidate, by how it was found.
PATH_WEIGHT, DIRECT_WEIGHT, NEIGHBOR_WEIGHT, PASSAGE_WEIGHT = 2.5, 1.0, 0.8, 0.6
BASE_COVERAGE, TOPIC_MATCH_BOOST = 0.3, 1.0
REPETITION_DECAY = 0.85
"""The factor for each better candidate with the same relation, so that one relation does not fill the context."""


class Sentence(NamedTuple):
    """A span of a stored text, and its content on one line."""

    text_id: int
    start: int
    end: int
    text: str


@dataclass(eq=False, slots=True)
class Candidate:
    """An edge with the sentences that state it, or a sentence that mentions the entities ``entity_keys``.

    Attributes:
        content: The folded text to match against the question.
        event_id: The id of the event of which ``edge`` is an argument.
    """

    edge: Edge | None
    sentences: list[Sentence]
    entity_keys: set[int]
    weight: float
    content: str
    event_id: str | None = None


class Retriever:
    """Collects the candidates for one question. ``is_truncated`` records whether a limit excluded any."""

    def __init__(self, reader: GraphReader, question: ParsedQuestion, max_characters: int, min_score: float) -> None:
        self.reader, self.db, self.min_score = reader, reader.db, min_score
        self.names, self.terms, self.topic_terms = question.names, question.terms, question.topic_terms
        self.topic = question.topic
        self.scale = -(-max_characters // BASE_CHARACTERS)
        self.is_truncated = any(name.is_truncated for name in self.names)
        self.names_by_key = {node.key: fold_text(name.name) for name in self.names for node in name.nodes}

    def retrieve_candidates(self) -> list[Candidate]:
        """Return the candidates, most relevant first."""
        text_ids = self._select_texts()
        weights = dict.fromkeys(self._iter_direct_edges(text_ids), DIRECT_WEIGHT)
        weights |= dict.fromkeys(self._iter_path_edges(), PATH_WEIGHT)
        facts = self._rank_candidates(self._load_facts(weights))
        neighbor_weights = {key: NEIGHBOR_WEIGHT for key in self._iter_neighbor_edges(facts) if key not in weights}
        facts += self._load_facts(neighbor_weights, first_hops=facts)
        _share_event_content(facts)
        return self._rank_candidates([*facts, *(item for text_id in text_ids for item in self._load_passages(text_id))])

    def _limit_items[Item](self, items: list[Item], limit: int) -> list[Item]:
        self.is_truncated |= len(items) > limit * self.scale
        return items[: limit * self.scale]

    def _select_texts(self) -> list[int]:
        """Return the texts that mention the named entities and best match the question."""
        names_by_text = defaultdict(list)
        for key, name in self.names_by_key.items():
            for text_id in list_text_ids(self.db, key, MAX_CANDIDATE_TEXTS * self.scale):
                names_by_text[text_id].append(name)
        texts = {key: " ".join([load_folded_text(self.db, key), *names]) for key, names in names_by_text.items()}
        coverage = compute_coverage(self.terms, texts)
        return self._limit_items(sorted(texts, key=lambda key: (-coverage[key], texts[key])), MAX_PASSAGE_TEXTS)

    def _iter_direct_edges(self, text_ids: list[int]) -> Iterator[int]:
        """Yield the best edges of the named entities, and their edges in ``text_ids``."""
        for key in self.names_by_key:
            links = read_best_links(self.db, key, MAX_LINKS * self.scale + 1, self.min_score)
            yield from (link.edge for link in self._limit_items(links, MAX_LINKS))
        query = (
            f"SELECT DISTINCT edge FROM evidence CROSS JOIN edges ON id = edge WHERE text {IN_KEYS} "
            f"AND {IS_ACTIVE_EDGE} AND edges.score >= ? AND (+edges.head {IN_KEYS} OR +edges.tail {IN_KEYS})"
        )
        keys = encode_keys(self.names_by_key)
        edge_keys = self.db.fetch_column(query, encode_keys(text_ids), self.min_score, keys, keys)
        yield from self._limit_items(sorted(edge_keys), MAX_LINKS)

    def _iter_path_edges(self) -> Iterator[int]:
        """Yield the edges of the best path between each two names."""
        key_sets = dict.fromkeys(frozenset(node.key for node in name.nodes) for name in self.names)
        for first, second in islice(combinations(key_sets, 2), MAX_CONNECTED_PAIRS):
            paths, _ = find_path_keys(self.db, first, second, DEFAULT_MAX_HOPS, 1, self.min_score)
            yield from (key for path in paths for key in path)

    def _iter_neighbor_edges(self, facts: list[Candidate]) -> Iterator[int]:
        """Yield the best edges of the other ends of the first ``facts``."""
        keys = dict.fromkeys(key for fact in facts for key in sorted(fact.entity_keys) if key not in self.names_by_key)
        for node in load_nodes(self.db, islice(keys, MAX_EXPANDED_NEIGHBORS * self.scale)):
            if node.scope != "value":
                yield from (
                    link.edge for link in read_best_links(self.db, node.key, MAX_NEIGHBOR_LINKS, self.min_score)
                )

    def _load_facts(self, weights: dict[int, float], first_hops: list[Candidate] | None = None) -> list[Candidate]:
        """If the edges continue ``first_hops``, keep only the arguments of events, and those that match the topic."""
        edges = self.reader.load_edges(weights, max_quotes=0)
        heads = load_nodes(self.db, {parse_entity_id(edge["head"]["id"]) for edge in edges})
        event_ids = {format_entity_id(node.key) for node in heads if node.scope == "event"}
        facts = []
        for edge in edges:
            key, keys = parse_edge_id(edge["id"]), {parse_entity_id(edge[role]["id"]) for role in ROLES}
            synonyms = self._match_synonyms(edge, keys, first_hops)
            labels = edge["head"]["name"], edge["relation"], edge["tail"]["name"], *synonyms
            event_id = edge["head"]["id"] if edge["head"]["id"] in event_ids else None
            match_count = count_matches(self.topic_terms, " ".join(labels[1:3])) + len(synonyms)
            if match_count or event_id or first_hops is None:
                if parse_entity_id(edge["tail"]["id"]) not in self.names_by_key:
                    match_count += has_answer_type(self.topic, edge["relation"])
                sentences = min(self._iter_quotes(key), key=self._rank_quote, default=[])
                weight = weights[key] * edge["score"] * (1 + TOPIC_MATCH_BOOST * match_count)
                content = self._build_content(sentences, keys, labels)
                facts.append(Candidate(edge, sentences, keys, weight, content, event_id))
        return facts

    def _match_synonyms(self, edge: Edge, keys: set[int], first_hops: list[Candidate] | None) -> list[str]:
        """Return the question's words for the relation of ``edge``, whose ends are ``keys``.

        A second hop matches only if another word matches the first hop, as in "Where was Venn's wife born?".
        """
        words = match_relation(self.topic, edge["relation"])
        if first_hops is None or not words:
            return words
        relations = {hop.edge["relation"] for hop in first_hops if hop.edge and hop.entity_keys & keys}
        used_words = {word for relation in relations for word in match_relation(self.topic, relation)}
        return [word for word in words if used_words and word not in used_words]

    def _iter_quotes(self, edge_key: int) -> Iterator[list[Sentence]]:
        """Yield, for the best evidence of an edge, the one or two sentences that contain its mentions."""
        for text_id, start, end, *offsets in self.db.execute(
            "SELECT text, quote_start, quote_end, head_start, head_end, tail_start, tail_end FROM evidence "
            "WHERE edge = ? ORDER BY score DESC, digest DESC LIMIT ?",
            [edge_key, MAX_QUOTES_PER_EDGE],
        ):
            locator = QuoteLocator(self.reader.load_text(text_id)[start:end])
            mentions = zip(offsets[::2], offsets[1::2], strict=True)
            first, second = sorted(locator.find_bounds(left - start, right - start) for left, right in mentions)
            spans = [first, second] if first[1] <= second[0] else [(first[0], max(first[1], second[1]))]
            yield [self._read_sentence(text_id, start + left, start + right) for left, right in spans]

    def _rank_quote(self, sentences: list[Sentence]) -> tuple[int, int]:
        content = self._build_content(sentences, ())
        return -sum(term in content for term in self.topic_terms), len(sentences)

    def _load_passages(self, text_id: int) -> list[Candidate]:
        """Return the sentences that mention the named entities, except the evidence of rejected or filtered edges."""
        excluded_spans = self.db.execute(
            "SELECT quote_start, quote_end FROM evidence CROSS JOIN edges ON id = edge "
            "WHERE text = ? AND (status = 'rejected' OR edges.score < ?)",
            [text_id, self.min_score],
        ).fetchall()
        keys_by_span = defaultdict(set)
        for mention in iter_text_mentions(self.reader, text_id, self.names_by_key):
            start, end = mention["quote_start"], mention["quote_start"] + len(mention["quote"])
            if all(end <= left or right <= start for left, right in excluded_spans):
                keys_by_span[start, end].add(parse_entity_id(mention["entity"]["id"]))
        passages = []
        for span, keys in keys_by_span.items():
            sentences = [self._read_sentence(text_id, *span)]
            passages.append(Candidate(None, sentences, keys, PASSAGE_WEIGHT, self._build_content(sentences, keys)))
        return passages

    def _read_sentence(self, text_id: int, start: int, end: int) -> Sentence:
        span = start, end
        quote, _, _ = extract_quote(self.reader.load_text(text_id), span, span, span)
        return Sentence(text_id, start, end, " ".join(quote.split()))

    def _build_content(self, sentences: list[Sentence], keys: Iterable[int], labels: Iterable[str] = ()) -> str:
        """A candidate about a named entity contains the question's name for it, whichever alias its text uses."""
        names = (self.names_by_key.get(key, "") for key in keys)
        return fold_text(" ".join([*(sentence.text for sentence in sentences), *labels, *names]))

    def _rank_candidates(self, candidates: list[Candidate]) -> list[Candidate]:
        coverage = compute_coverage(self.terms, {candidate: candidate.content for candidate in candidates})
        relevance = {item: item.weight * (BASE_COVERAGE + coverage[item]) ** 2 for item in candidates}
        relation_counts = Counter[str | None]()
        for candidate in sorted(candidates, key=relevance.__getitem__, reverse=True):
            relation = candidate.edge["relation"] if candidate.edge else None
            relevance[candidate] *= REPETITION_DECAY ** relation_counts[relation]
            relation_counts[relation] += 1
        return sorted(candidates, key=relevance.__getitem__, reverse=True)


def _share_event_content(facts: list[Candidate]) -> None:
    """Give each argument of an event the content of all: the sentence with the death toll may not name the location."""
    contents = defaultdict(list)
    for fact in facts:
        contents[fact.event_id].append(fact.content)
    for fact in facts:
        if fact.event_id:
            fact.content = " ".join(contents[fact.event_id])
