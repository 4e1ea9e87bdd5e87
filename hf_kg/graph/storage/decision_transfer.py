"""Transfer of review decisions to an edited text. Pins and local names are keyed by the digest of the exact text."""

from collections import Counter
from dataclasses import replace

from hf_kg.document import Document, Entity
from hf_kg.graph.fusion.within_text import compute_local_key, compute_shared_key, derive_event_key
from hf_kg.graph.quotes import QuoteLocator
from hf_kg.graph.storage.annotations import decode_annotations, encode_annotations
from hf_kg.graph.storage.database import Database
from hf_kg.text import normalize_layout


def transfer_decisions(db: Database, old_text_id: int, digest: int, text: str) -> None:
    """Copy the decisions that still apply from the text ``old_text_id`` to ``text``, which replaces it."""
    old_digest, old_text = db.execute("SELECT digest, text FROM texts WHERE id = ?", [old_text_id]).fetchone()
    pins = db.execute("SELECT decision, annotations FROM pins WHERE digest = ?", [old_digest]).fetchall()
    locators = (QuoteLocator(old_text), QuoteLocator(text)) if pins else ()
    for decision, annotations in pins:
        if (pin := _relocate_pin(decode_annotations(old_text, annotations), text, *locators)).entities:
            db.execute("INSERT OR IGNORE INTO pins VALUES (?, ?, ?)", [digest, decision, encode_annotations(pin)])
    names = db.execute("SELECT type, name FROM namings WHERE text = ?", [old_text_id])
    key_counts = Counter(compute_shared_key(label, name) for label, name in names)
    keys = [derive_event_key(key, ordinal) for key, count in key_counts.items() for ordinal in range(count)]
    new_keys = {compute_local_key(key, old_digest): compute_local_key(key, digest) for key in keys}
    pairings = [row for row in db.execute("SELECT * FROM pairings") if row[1] in new_keys or row[2] in new_keys]
    if pairings and _is_revision(old_text, text):
        copies = [(decision, *(new_keys.get(form, form) for form in forms)) for decision, *forms in pairings]
        db.executemany("INSERT OR IGNORE INTO pairings VALUES (?, ?, ?)", copies)


def _relocate_pin(pin: Document, text: str, old_locator: QuoteLocator, new_locator: QuoteLocator) -> Document:
    """Return the relations of ``pin`` whose sentences occur unchanged and exactly once in ``text``, at new offsets.

    If ``pin`` has no relations, the same applies to its entities.
    """

    def relocate_entities(*entities: Entity) -> list[Entity]:
        start, end = min(entity.start for entity in entities), max(entity.end for entity in entities)
        quote_start, quote_end = old_locator.find_bounds(start, end)
        offset = text.find(quote := pin.text[quote_start:quote_end])
        is_unique, shift = 0 <= offset == text.rfind(quote), offset - quote_start
        # As part of a longer sentence, the quote may now state the opposite.
        if is_unique and new_locator.find_bounds(start + shift, end + shift) == (offset, offset + len(quote)):
            return [replace(entity, start=entity.start + shift, end=entity.end + shift) for entity in entities]
        return []

    if not pin.relations:
        return Document(text, [moved for entity in pin.entities for moved in relocate_entities(entity)])
    relocated = Document(text)
    for relation in pin.relations:
        if ends := relocate_entities(pin.entities[relation.head], pin.entities[relation.tail]):
            index = len(relocated.entities)
            relocated.relations.append(replace(relation, head=index, tail=index + 1))
            relocated.entities += ends
    return relocated


def _is_revision(old_text: str, new_text: str) -> bool:
    """Return whether the unchanged sentences make up more than half of ``old_text``.

    A positional document id can be reassigned to an unrelated text, where a local name such as 张某 is another person.
    """
    new_sentences = {new_text[start:end] for start, end in normalize_layout(new_text).split_sentences()}
    old_sentences = (old_text[start:end] for start, end in normalize_layout(old_text).split_sentences())
    return 2 * sum(len(sentence) for sentence in old_sentences if sentence in new_sentences) > len(old_text)
