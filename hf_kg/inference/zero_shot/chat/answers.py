"""The JSON object with which a chat model answers, and its conversion from a reply and from a document."""

import json
import re
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ValidationError

from hf_kg.document import Document
from hf_kg.inference.annotator import AnnotationError
from hf_kg.inference.zero_shot.labels import FlatSchema

CONTEXT_LENGTH = 12
"""The number of characters on each side of a repeated mention in an example's ``context``."""
_REASONING = re.compile(r"\A.*</think>", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*"')


def _coerce_to_list(value: object) -> object:
    return [value] if isinstance(value, str) and value else value or []


type _ClassNames = Annotated[list[str], BeforeValidator(_coerce_to_list)]


class AnswerEntity(BaseModel, coerce_numbers_to_str=True):
    """A mention. ``context`` quotes its surroundings if ``text`` occurs more than once."""

    id: int | str | None = None
    text: str
    context: str | None = ""
    label: str
    classes: _ClassNames = []


class AnswerRelation(BaseModel, coerce_numbers_to_str=True):
    """``head`` and ``tail`` are the ids of mentions. Without structured output, they may be their texts."""

    head: int | str
    label: str
    tail: int | str


class Answer(BaseModel, coerce_numbers_to_str=True):
    entities: list[AnswerEntity] = []
    relations: list[AnswerRelation] = []
    classes: _ClassNames = []


def parse_reply(reply: str, schema: FlatSchema) -> Answer:
    """Return the answer in ``reply``, ignoring any reasoning, prose or code fence around it.

    Raises:
        AnnotationError: No JSON object in ``reply`` has the keys that ``schema`` requires. A missing key is not
            treated as an empty list, unless it is ``relations`` and there are no entities.
    """
    reply = _REASONING.sub("", reply)
    decoder, answers = json.JSONDecoder(strict=False), []
    for match in _OBJECT_START.finditer(reply):
        with suppress(ValueError, ValidationError, RecursionError):
            answer = Answer.model_validate(decoder.raw_decode(reply, match.start())[0])
            needs_relations = schema.relations and answer.entities
            required = {"entities": schema.entities, "relations": needs_relations, "classes": schema.text_classes}
            if all(key in answer.model_fields_set for key, is_required in required.items() if is_required):
                answers.append(answer)
    if not answers:
        message = f"The chat model's reply is not the requested JSON: {reply.strip()[:80]!r}"
        raise AnnotationError(message, "Use a larger model, or a server with structured output")
    # A reply may echo an empty template before its answer.
    return max(answers, key=lambda answer: len(answer.entities) + len(answer.classes))


def build_answer(document: Document) -> Answer:
    """Return the answer that describes the annotations of ``document``."""
    text, entities = document.text, document.entities
    order = sorted(range(len(entities)), key=lambda index: entities[index].start)
    ids = {index: number for number, index in enumerate(order, 1)}
    answer = Answer(classes=document.classes)
    for index in order:
        entity = entities[index]
        is_repeated = text.casefold().count(entity.text.casefold()) > 1
        context = text[max(entity.start - CONTEXT_LENGTH, 0) : entity.end + CONTEXT_LENGTH] if is_repeated else ""
        fields = {"id": ids[index], "text": entity.text, "context": context, "label": entity.label}
        answer.entities.append(AnswerEntity.model_validate(fields | {"classes": entity.classes}))
    for relation in document.relations:
        answer.relations.append(AnswerRelation(head=ids[relation.head], label=relation.label, tail=ids[relation.tail]))
    return answer
