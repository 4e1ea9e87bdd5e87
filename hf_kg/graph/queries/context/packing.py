"""Greedy selection of ranked candidates within a character budget, and their rendering as text."""

from collections import defaultdict
from typing import NamedTuple

from hf_kg.graph.fusion.names import normalize_name
from hf_kg.graph.queries.citations import format_citation
from hf_kg.graph.queries.context.retrieval import Candidate, Sentence
from hf_kg.graph.queries.reader import GraphReader, format_predicate, has_negation
from hf_kg.graph.types import Citation, ContextFact, ContextQuote, Edge

MAX_PRINTED_CITATIONS = 3


class Labels(NamedTuple):
    """The fixed text of a context in one language."""

    facts: str
    negations: str
    quotes: str
    truncated: str
    score: str
    no_quote: str
    more_documents: str


LABELS = {
    "en": Labels(
        "Facts:", "Negated, not facts:", "Quotes:", "(More omitted.)", "score", "accepted, no quote", "{:,} more"
    ),
    "zh": Labels(
        "事实：", "被否定的陈述（不是事实）：", "引文：", "（其余从略）", "置信度", "已采纳，无引文", "另有{:,}篇"
    ),
}


class Packer:
    """Accumulates facts and quotes. A fact is added with its quotes or not at all, and no quote is added twice."""

    def __init__(self, reader: GraphReader, candidates: list[Candidate], labels: Labels, max_characters: int) -> None:
        self.reader, self.labels = reader, labels
        self.facts: list[ContextFact] = []
        self.negations: list[ContextFact] = []
        self.quotes: list[ContextQuote] = []
        # The lines under each heading, by key. The arguments of one event share a line.
        self._sections: dict[str, dict[object, str]] = {labels.facts: {}, labels.negations: {}, labels.quotes: {}}
        self._statements: set[object] = set()
        self._remaining_length = max_characters
        self._numbers: dict[str, int] = {}
        self._selected: dict[int, list[Sentence]] = defaultdict(list)
        self._occurrences: dict[str, dict[int, Sentence]] = defaultdict(dict)
        for sentence in (sentence for candidate in candidates for sentence in candidate.sentences):
            self._occurrences[normalize_name(sentence.text)].setdefault(sentence.text_id, sentence)

    def add_candidate(self, candidate: Candidate) -> bool:
        """Add ``candidate`` unless it exceeds the budget, and return whether the context now has its content."""
        edge = candidate.edge
        # Edges to equal values of different texts, such as "yesterday", read the same.
        statement = (edge["head"]["id"], format_predicate(edge), edge["tail"]["name"]) if edge else None
        if statement in self._statements:
            return True
        sentences = {normalize_name(item.text): item for item in map(self._resolve_sentence, candidate.sentences)}
        new_sentences = {key: sentence for key, sentence in sentences.items() if key not in self._numbers}
        if sum(len(sentence.text) for sentence in new_sentences.values()) > self._remaining_length:
            return False
        numbers = {key: number for number, key in enumerate(new_sentences, len(self.quotes) + 1)}
        quotes: list[ContextQuote] = [
            {"number": numbers[key], "quote": sentence.text, "citations": self._list_citations(key, sentence)}
            for key, sentence in new_sentences.items()
        ]
        lines: dict[str, dict[object, str]] = {
            self.labels.quotes: {item["number"]: self._format_quote(item) for item in quotes}
        }
        if edge:
            fact = _create_fact(edge, [self._numbers.get(key) or numbers[key] for key in sentences])
            is_negated = has_negation(edge["qualifiers"])
            heading = self.labels.negations if is_negated else self.labels.facts
            event_line = self._sections[heading].get(candidate.event_id)
            lines[heading] = {candidate.event_id or edge["id"]: self._format_fact(fact, event_line)}
        if not self._update_lines(lines):
            return False
        if edge:
            (self.negations if is_negated else self.facts).append(fact)
            self._statements.add(statement)
        self.quotes += quotes
        self._numbers |= numbers
        for sentence in new_sentences.values():
            self._selected[sentence.text_id].append(sentence)
        return True

    def render_text(self) -> str:
        return "\n".join(
            line for heading, lines in self._sections.items() if lines for line in (heading, *lines.values())
        )

    def _update_lines(self, updates: dict[str, dict[object, str]]) -> bool:
        """Add or replace lines, unless the added length, with line breaks and headings, exceeds the budget."""
        length = 0
        for heading, lines in updates.items():
            section = self._sections[heading]
            length += len(heading) + 1 if lines and not section else 0
            length += sum(
                len(line) - len(section[key]) if key in section else len(line) + 1 for key, line in lines.items()
            )
        if length > self._remaining_length:
            return False
        self._remaining_length -= length
        for heading, lines in updates.items():
            self._sections[heading] |= lines
        return True

    def _resolve_sentence(self, sentence: Sentence) -> Sentence:
        """Return the selected sentence that contains ``sentence``, or else ``sentence``."""
        selected = self._selected[sentence.text_id]
        return next((item for item in selected if item.start <= sentence.start and sentence.end <= item.end), sentence)

    def _list_citations(self, key: str, sentence: Sentence) -> list[Citation]:
        occurrences = ({sentence.text_id: sentence} | self._occurrences[key]).values()
        return [citation for item in occurrences for citation in self.reader.list_citations(item.text_id, item.start)]

    def _format_quote(self, quote: ContextQuote) -> str:
        citations = list(map(format_citation, quote["citations"][:MAX_PRINTED_CITATIONS]))
        if omitted_count := len(quote["citations"]) - len(citations):
            citations.append(self.labels.more_documents.format(omitted_count))
        return f"[{quote['number']}] {quote['quote']} ({'; '.join(citations)})"

    def _format_fact(self, fact: ContextFact, event_line: str | None) -> str:
        """Return the line of ``fact``. An argument of an event extends the event's line, if there is one."""
        score = f" ({self.labels.score} {fact['score']:.2f})" if round(fact["score"], 2) < 1 else ""
        numbers = "".join(f"[{number}]" for number in fact["quotes"]) or f"({self.labels.no_quote})"
        start = f"{event_line};" if event_line else f"- {fact['head']['name']}"
        return " ".join(f"{start} —{format_predicate(fact)}→ {fact['tail']['name']}{score} {numbers}".split())


def _create_fact(edge: Edge, quote_numbers: list[int]) -> ContextFact:
    return {
        "id": edge["id"],
        "head": edge["head"],
        "relation": edge["relation"],
        "tail": edge["tail"],
        "score": edge["score"],
        "qualifiers": edge["qualifiers"],
        "quotes": quote_numbers,
    }
