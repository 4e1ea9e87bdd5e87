"""The turns of a chat or transcript, in which each line starts with its speaker's name."""

import re
from itertools import groupby
from typing import NamedTuple

from hf_kg.text.offsets import Span

_TURN = re.compile(
    r"^(?:[\[(]?\d[\d:/., APM-]{3,25}[\])]?\s)?(?P<speaker>[^\W\d_][\w.'’· -]{0,39})(?: ?[(（][^()（）\n]{1,25}[)）])?"
    r"(?::[ \t]|：|\t|:(?=[一-鿿]))[ \t]*(?P<utterance>\S.*)",
    re.MULTILINE,
)
_THIRD_PERSON_SUBJECT = re.compile(r"(?i:he|she|it|they|his|her|its|their)\b|[他她它]")
_FIRST_OR_SECOND_PERSON = re.compile(r"\b(?:I|[Ww]e|me|us|[Mm]y|[Oo]ur|[Yy]our?)\b|[我你您咱]|本人")


class Turn(NamedTuple):
    """The spans of a speaker and an utterance. ``is_personal`` is True for the first or second person."""

    speaker: Span
    utterance: Span
    is_personal: bool


def find_turns(text: str) -> list[Turn]:
    """Return the turns of ``text``, or none if its names may be the subjects of records, as in ``Wren: born in Oslo``.

    In a dialogue, a speaker returns after another one, or a pronoun refers to an earlier speaker's utterance.
    """
    matches = list(_TURN.finditer(text))
    speakers = [speaker for speaker, _ in groupby(match["speaker"] for match in matches)]
    if len(speakers) < 2:
        return []
    starts_with_pronoun = [bool(_THIRD_PERSON_SUBJECT.match(match["utterance"])) for match in matches]
    if len(set(speakers)) == len(speakers) and (starts_with_pronoun[0] or not any(starts_with_pronoun)):
        return []
    # Records also repeat a name, but their English values start in lowercase.
    return [
        Turn(match.span("speaker"), match.span("utterance"), bool(_FIRST_OR_SECOND_PERSON.search(match["utterance"])))
        for match in matches
        if not match["utterance"][0].islower() or _THIRD_PERSON_SUBJECT.match(match["utterance"])
    ]
