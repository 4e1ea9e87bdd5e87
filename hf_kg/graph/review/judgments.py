"""The review status of each relation mention of a stored text."""

from typing import Literal

from hf_kg.graph.queries.reader import GraphReader
from hf_kg.graph.quotes import Span
from hf_kg.graph.storage.annotations import RelationMention, TextAnnotations

type Status = Literal["accepted", "rejected", "pending"]


def group_quotes_by_status(
    reader: GraphReader, text_id: int, annotations: TextAnnotations
) -> dict[Status, dict[RelationMention, Span]]:
    """Return the quote bounds of each relation mention. Evidence added after its edge was accepted is ``pending``."""
    quotes: dict[Status, dict[RelationMention, Span]] = {"accepted": {}, "rejected": {}, "pending": {}}
    mentions = list(annotations.relations)
    for position, status, decision_kind, start, end in reader.db.execute(
        "SELECT position, status, kind, quote_start, quote_end FROM evidence JOIN edges ON edges.id = edge "
        "LEFT JOIN decisions ON decisions.id = decision WHERE text = ? AND status != 'loop' ORDER BY position",
        [text_id],
    ):
        is_decided = status == "rejected" or (status == "accepted" and decision_kind not in (None, "reject"))
        quotes[status if is_decided else "pending"][mentions[position]] = start, end
    return quotes


def is_within_span(span: Span, start: int, end: int) -> bool:
    return start <= span[0] and span[1] <= end
