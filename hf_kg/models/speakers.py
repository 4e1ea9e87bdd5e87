"""Removal of the relations in which a model took a speaker's name for the subject of an utterance."""

from bisect import bisect_right
from dataclasses import replace

from hf_kg.document import Document, Entity, Relation
from hf_kg.text import normalize_layout
from hf_kg.text.dialogue import Turn, find_turns


def remove_speaker_relations(document: Document) -> Document:
    """Return ``document`` without relations between a speaker and an entity of an utterance in the third person.

    The relation of a marked pair is kept, since it is the class that the caller asked for.
    """
    view = normalize_layout(document.text)
    if not document.relations or document.meta.get("pair") or not (turns := find_turns(view.text)):
        return document

    def find_turn(entity: Entity) -> tuple[Turn, str]:
        """Return the turn at ``entity``, and the name of the span that contains it, which is empty if none does."""
        start, _ = view.to_normalized(entity.start, entity.end)
        turn = turns[max(bisect_right(turns, start, key=lambda turn: turn.speaker[0]) - 1, 0)]
        spans = {"speaker": turn.speaker, "utterance": turn.utterance}
        return turn, next((name for name, span in spans.items() if span[0] <= start < span[1]), "")

    def is_stated(relation: Relation) -> bool:
        (head_turn, head_part), (tail_turn, tail_part) = (
            find_turn(document.entities[index]) for index in (relation.head, relation.tail)
        )
        has_speaker = head_part and tail_part and "speaker" in (head_part, tail_part)
        return not has_speaker or head_turn.is_personal or tail_turn.is_personal

    return replace(document, relations=list(filter(is_stated, document.relations)))
