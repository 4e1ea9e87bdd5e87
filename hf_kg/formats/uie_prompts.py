"""Conversion of documents to the prompts and answers of UIE (Lu et al. 2022), with PaddleNLP's templates."""

import random
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypedDict

from hf_kg.document import Document, Entity
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.clusters import expand_cluster_relations
from hf_kg.schema import format_class_prompt, quote_option

_Candidate = tuple[str, str]
"""The prompt and the kind of a potential negative example."""


class Answer(TypedDict):
    """An item of ``result_list``. A class answer has negative offsets, which point into the prompt."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class PromptTemplate:
    """The phrasing of prompts.

    Attributes:
        language: ``ch`` or ``en``.
        prefix: The text of a class prompt before its options.
        options: The class names. By default they are all classes in the data.
    """

    language: str = "ch"
    prefix: str = "情感倾向"
    options: Sequence[str] = ()


def build_relation_prompt(subject: str, predicate: str, language: str = "ch") -> str:
    """Return the prompt for the objects of ``subject`` and ``predicate``."""
    return f"{predicate} of {subject}" if language == "en" else f"{subject}的{predicate}"


def build_class_answer(option: str, options: Sequence[str]) -> Answer:
    """Return the span of ``option`` in its prompt. Offsets count back from the text, over one separator token."""
    start = -len(",".join(map(quote_option, options[options.index(option) :]))) - len("]") - 1
    start += quote_option(option) != option
    return {"text": option, "start": start, "end": start + len(option)}


class Example(NamedTuple):
    """A prompt about a text.

    Attributes:
        content: The text.
        prompt: The prompt.
        answers: The correct spans; empty for a negative example.
        kind: ``entity``, ``relation`` or ``class``. For a negative example, the strategy that generated it.
    """

    content: str
    prompt: str
    answers: list[Answer]
    kind: str

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that is one line of a UIE file."""
        return {"content": self.content, "result_list": self.answers, "prompt": self.prompt}


@dataclass
class _DocumentExamples:
    """The positive examples of a document by prompt, and the triples that its negatives are derived from."""

    document: Document
    positives: dict[str, Example] = field(default_factory=dict)
    triples: list[tuple[str, str, str]] = field(default_factory=list)

    def add_answer(self, kind: str, prompt: str, answer: Answer) -> None:
        self.positives.setdefault(prompt, Example(self.document.text, prompt, [], kind)).answers.append(answer)

    def count_positives(self, kind: str) -> int:
        return sum(example.kind == kind for example in self.positives.values())


class Prompter:
    """Generates the examples of a corpus. The label set is collected from all of ``documents``.

    Args:
        documents: The corpus.
        template: The phrasing of the prompts. The default is ``PromptTemplate()``.

    Raises:
        InputError: If a class in ``documents`` is not among ``template.options``.
    """

    def __init__(self, documents: Sequence[Document], template: PromptTemplate | None = None) -> None:
        self._template = template or PromptTemplate()
        entities = [entity for document in documents for entity in document.entities]
        self._labels = sorted({entity.label for entity in entities})
        self._predicates = sorted({relation.label for document in documents for relation in document.relations})
        classes = {name for document in documents for name in document.classes}
        classes.update(name for entity in entities for name in entity.classes)
        self._options = list(self._template.options) or sorted(classes)
        self._has_text_classes = any(document.classes for document in documents)
        self._document_examples = [self._collect_positives(document) for document in documents]
        # Keyed by text, so that a prompt with an answer in one document is not a negative in a duplicate of it.
        self._positive_prompts: dict[str, set[str]] = defaultdict(set)
        for item in self._document_examples:
            self._positive_prompts[item.document.text].update(item.positives)
        _warn_about_collisions(documents)

    def sampled(self, indices: Sequence[int], negative_ratio: int, seed: int) -> list[Example]:
        """Generate training examples, with sampled negatives.

        Relation negatives use the document's entities first, and then subjects from the other selected documents.

        Args:
            indices: The indices of the documents in the corpus.
            negative_ratio: The maximum number of negatives per positive. -1 means no limit.
            seed: The random seed.

        Returns:
            The examples in document order, followed by the negatives of unannotated documents.
        """
        rng = random.Random(seed)
        items = [self._document_examples[index] for index in indices]
        names = sorted({entity.text for item in items for entity in item.document.entities})

        def get_limit(positive_count: int) -> int | None:
            return None if negative_ratio < 0 else negative_ratio * positive_count

        examples: list[Example] = []
        unannotated_negatives: list[Example] = []
        for item in items:
            entity_negatives = self._build_negatives(item, _shuffle_copy(self._iter_top_level_prompts(), rng))
            if not item.positives:
                unannotated_negatives += entity_negatives[: get_limit(1)]
                continue
            limit = get_limit(item.count_positives("relation"))
            prompts = chain(self._list_hard_negatives(item, rng), self._sample_subjects(item, names, limit or 0, rng))
            examples += item.positives.values()
            examples += entity_negatives[: get_limit(item.count_positives("entity"))]
            examples += self._build_negatives(item, prompts)[:limit]
        positive_count = sum(len(item.positives) for item in items)
        remaining_count = None if negative_ratio < 0 else (negative_ratio + 1) * positive_count - len(examples)
        return examples + unannotated_negatives[:remaining_count]

    def generate_all(self, indices: Sequence[int]) -> list[Example]:
        """Generate evaluation examples: every entity type, and every predicate for each true subject.

        Args:
            indices: The indices of the documents in the corpus.

        Returns:
            The examples in document order.
        """
        examples: list[Example] = []
        for item in (self._document_examples[index] for index in indices):
            examples += item.positives.values()
            examples += self._build_negatives(item, chain(self._iter_top_level_prompts(), self._iter_predicates(item)))
        return examples

    def _collect_positives(self, document: Document) -> _DocumentExamples:
        item = _DocumentExamples(document)
        for entity in document.entities:
            item.add_answer("entity", entity.label, _build_answer(entity))
        for head, predicate, tail in _iter_mention_triples(document):
            item.triples.append((head.text, predicate, tail.text))
            item.add_answer("relation", self._build_prompt(head.text, predicate), _build_answer(tail))
        prefix, options = self._template.prefix, self._options
        prefixes = [(self._build_prompt(entity.text, prefix), entity.classes) for entity in document.entities]
        for class_prefix, classes in [*prefixes, (prefix, document.classes)]:
            for name in classes:
                if name not in options:
                    message = f"the class {name!r} is not among the options {', '.join(options)}"
                    raise InputError(message, "List every class in --options.", location=document.location)
                item.add_answer("class", format_class_prompt(options, class_prefix), build_class_answer(name, options))
        return item

    def _build_prompt(self, subject: str, predicate: str) -> str:
        return build_relation_prompt(subject, predicate, self._template.language)

    def _build_negatives(self, item: _DocumentExamples, candidates: Iterable[_Candidate]) -> list[Example]:
        """Return one example for each distinct prompt that has no answer in the text."""
        text = item.document.text
        negatives: dict[str, Example] = {}
        for prompt, kind in candidates:
            if prompt not in self._positive_prompts[text]:
                negatives.setdefault(prompt, Example(text, prompt, [], kind))
        return list(negatives.values())

    def _iter_top_level_prompts(self) -> Iterator[_Candidate]:
        """Yield the prompts that have no subject."""
        yield from ((label, "absent type") for label in self._labels)
        if self._has_text_classes:
            yield format_class_prompt(self._options, self._template.prefix), "no class"

    def _iter_predicates(self, item: _DocumentExamples) -> Iterator[_Candidate]:
        """Yield every predicate's prompt for each true subject."""
        for subject in dict.fromkeys(head for head, _, _ in item.triples):
            yield from ((self._build_prompt(subject, predicate), "other predicate") for predicate in self._predicates)

    def _list_hard_negatives(self, item: _DocumentExamples, rng: random.Random) -> list[_Candidate]:
        """Return relation prompts about the document's entities, interleaving the three sampling strategies."""
        positives = self._positive_prompts[item.document.text]
        reversals = {self._build_prompt(tail, predicate): "reversed" for _, predicate, tail in item.triples}
        predicates = dict.fromkeys(predicate for _, predicate, _ in item.triples)
        prompts = (self._build_prompt(entity.text, name) for entity in item.document.entities for name in predicates)
        other_subjects = {prompt: "other subject" for prompt in prompts if prompt not in reversals}
        groups = reversals.items(), other_subjects.items(), self._iter_predicates(item)
        shuffled = [_shuffle_copy((pair for pair in group if pair[0] not in positives), rng) for group in groups]
        return list(filter(None, chain.from_iterable(zip_longest(*shuffled))))

    def _sample_subjects(
        self, item: _DocumentExamples, names: list[str], max_count: int, rng: random.Random
    ) -> Iterator[_Candidate]:
        """Yield at most ``max_count`` relation prompts about ``names`` that do not occur in the text."""
        for name in rng.sample(names, min(max_count, len(names))):
            if name not in item.document.text:
                yield self._build_prompt(name, rng.choice(item.triples)[1]), "absent subject"


def _build_answer(entity: Entity) -> Answer:
    return {"text": entity.text, "start": entity.start, "end": entity.end}


def _shuffle_copy(candidates: Iterable[_Candidate], rng: random.Random) -> list[_Candidate]:
    rng.shuffle(shuffled := list(candidates))
    return shuffled


def _iter_mention_triples(document: Document) -> Iterator[tuple[Entity, str, Entity]]:
    """Yield ``(head, label, tail)``. A relation between clusters links each distinct head text to each tail."""
    entities = document.entities
    for relation, heads, tails in expand_cluster_relations(document):
        for head in {entities[index].text: entities[index] for index in heads}.values():
            yield from ((head, relation.label, entities[index]) for index in tails)


def _warn_about_collisions(documents: Sequence[Document]) -> None:
    """Warn of entities with equal text and different answers. A prompt identifies its subject by text only."""
    collisions = []
    for document in documents:
        answers: dict[tuple[str, str], dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for head, predicate, tail in _iter_mention_triples(document):
            answers[head.text, predicate][head.start].add(tail.text)
        for entity in document.entities:
            if entity.classes:
                answers[entity.text, "class"][entity.start].update(entity.classes)
        for (subject, predicate), answers_by_offset in answers.items():
            if len(set(map(frozenset, answers_by_offset.values()))) > 1:
                collisions.append(f"{document.location} ({subject}, {predicate})")
    if collisions:
        message = f"prompt collisions: {len(collisions)}. The answers of entities with the same text are merged"
        warnings.warn(f"{message}: {'; '.join(collisions[:5])}", InputWarning, stacklevel=2)
