"""UIE's prompt files, with ``content``, ``prompt`` and ``result_list``. The prompts of one text form one document.

A prompt is a relation prompt if it has a subject: an answer to another prompt about that text, or a substring of
every text that the prompt is used with. ``目的地`` and ``date of birth`` therefore remain entity types.
"""

import re
from collections.abc import Iterable, Iterator

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.io.fields import UNTYPED_LABEL, Record, get_list, get_text, parse_integer, parse_label
from hf_kg.formats.io.records import parse_records, read_records, serialize_json_lines
from hf_kg.formats.io.source import RecordContext, Source
from hf_kg.formats.io.tokens import find_occurrences
from hf_kg.formats.problems import ProblemHandler
from hf_kg.formats.uie_prompts import Prompter

_OPTIONS = re.compile(r"\[[^\[\]]+\]$")
_Query = tuple[str, str]
"""A subject and a predicate."""


def matches_record(record: Record) -> bool:
    return "prompt" in record and "result_list" in record


def read(source: Source) -> Iterator[Document]:
    examples_by_text: dict[str, list[Document]] = {}
    texts_by_prompt: dict[str, set[str]] = {}
    for example in parse_records(source, read_records(source), _parse_example):
        examples_by_text.setdefault(example.text, []).append(example)
        texts_by_prompt.setdefault(example.meta["prompt"], set()).add(example.text)
    queries = {prompt: _infer_query(prompt, texts) for prompt, texts in texts_by_prompt.items()}
    groups = ((examples[0].line, examples) for examples in examples_by_text.values())
    return source.iter_documents(groups, lambda examples, context: _merge_examples(examples, queries, context))


def _parse_example(record: Record, context: RecordContext) -> Document:
    """Return the answers as entities. A class answer has negative offsets, which point into the prompt."""
    answers = [
        Entity(parse_integer(item["start"]), parse_integer(item["end"]), UNTYPED_LABEL, str(item.get("text") or ""))
        for item in get_list(record, "result_list")
    ]
    return Document(get_text(record, "content"), answers, meta={"prompt": parse_label(record["prompt"])})


def _list_queries(prompt: str) -> list[_Query]:
    """Return each way to split ``prompt`` into a subject and a predicate, with the longest subject first."""
    chinese_queries = [(prompt[: match.start()], prompt[match.end() :]) for match in re.finditer("的", prompt)]
    english_queries = [(prompt[match.end() :], prompt[: match.start()]) for match in re.finditer(" of ", prompt)]
    return [query for query in chinese_queries[::-1] + english_queries if all(query)]


def _infer_query(prompt: str, texts: set[str]) -> _Query | None:
    """Return the query whose subject is in all ``texts``. One character or a lowercase word may match by chance."""
    queries = (query for query in _list_queries(prompt) if len(query[0]) > 1 and not query[0].islower())
    return next((query for query in queries if all(query[0] in text for text in texts)), None)


def _merge_examples(examples: list[Document], queries: dict[str, _Query | None], context: RecordContext) -> Document:
    """Merge the examples of one text. ``queries`` applies to prompts whose subject is not an answer."""
    document = Document(examples[0].text)
    positives = [(example.meta["prompt"], example.entities) for example in examples if example.entities]
    names = {answer.text for _, answers in positives for answer in answers if answer.start >= 0}
    subject_answers: list[tuple[str, str, list[Entity]]] = []
    for prompt, answers in positives:
        is_classification = bool(_OPTIONS.search(prompt)) and answers[0].start < 0
        candidates = _list_queries(_OPTIONS.sub("", prompt) if is_classification else prompt)
        if query := next((candidate for candidate in candidates if candidate[0] in names), queries[prompt]):
            subject_answers.append((*query, answers))
        elif is_classification:
            _extend_unique(document.classes, [answer.text for answer in answers])
        else:
            _extend_unique(document.entities, [Entity(item.start, item.end, prompt, item.text) for item in answers])
    indices = {(entity.start, entity.end): index for index, entity in enumerate(document.entities)}
    for answer in (answer for *_, answers in subject_answers for answer in answers if answer.start >= 0):
        if indices.setdefault((answer.start, answer.end), len(document.entities)) == len(document.entities):
            document.entities.append(answer)
    for subject, predicate, answers in subject_answers:
        heads = _resolve_subject(document, subject, context)
        for answer in answers if heads else ():
            if answer.start < 0:
                for head in heads:
                    _extend_unique(document.entities[head].classes, [answer.text])
            else:
                head = min(heads, key=lambda head: _compute_distance(document.entities[head], answer))
                _extend_unique(document.relations, [Relation(head, indices[answer.start, answer.end], predicate)])
    return document


def _resolve_subject(document: Document, subject: str, context: RecordContext) -> list[int]:
    """Return the indices of the entities with the text ``subject``. If none exists, add the first occurrence."""
    indices = [index for index, entity in enumerate(document.entities) if entity.text == subject]
    if len({document.entities[index].start for index in indices}) > 1:
        context.report_problem("name with several places", f"each answer is linked to the nearest {subject!r}")
    for start in [] if indices else find_occurrences(subject, document.text)[:1]:
        indices.append(len(document.entities))
        document.entities.append(Entity(start, start + len(subject), UNTYPED_LABEL, subject))
    return indices


def _compute_distance(head: Entity, tail: Entity) -> int:
    return max(head.start - tail.end, tail.start - head.end)


def _extend_unique[Item](items: list[Item], new_items: list[Item]) -> None:
    items.extend(item for item in new_items if item not in items)


def write(documents: Iterable[Document], on_problem: ProblemHandler) -> Iterator[str]:
    corpus = list(documents)
    return serialize_json_lines(example.to_dict() for example in Prompter(corpus).generate_all(range(len(corpus))))
