"""The mentions of entities, which are derived on demand from the annotations of each text that names the entity."""

from collections.abc import Collection, Container, Iterator
from functools import cache, partial
from itertools import islice

from hf_kg.graph.fusion.within_text import fuse_mentions
from hf_kg.graph.queries.reader import IS_FORM_OF_ENTITY, GraphReader
from hf_kg.graph.quotes import QuoteLocator
from hf_kg.graph.storage.annotations import TextAnnotations
from hf_kg.graph.storage.decisions import resolve_entities
from hf_kg.graph.types import EntityMention


def list_mentions(reader: GraphReader, entity_keys: Collection[int], limit: int | None) -> list[EntityMention]:
    """Implement ``Graph.find_mentions``. Texts are read in order of their first document, until ``limit`` is met."""
    query = "SELECT DISTINCT source, numeric, documents.name, text FROM namings CROSS JOIN documents USING (text)"
    rows = {row for key in entity_keys for row in reader.db.execute(f"{query} WHERE {IS_FORM_OF_ENTITY}", [key])}

    @cache
    def group_mentions(text_id: int) -> dict[tuple[str, str], list[EntityMention]]:
        groups: dict[tuple[str, str], list[EntityMention]] = {}
        for mention in iter_text_mentions(reader, text_id, entity_keys):
            groups.setdefault((mention["source"], str(mention["document"])), []).append(mention)
        return groups

    documents = sorted(rows, key=lambda row: (row[0], row[1], int(row[2]) if row[1] else row[2]))
    mentions = (
        mention
        for path, _, name, text_id in documents
        for mention in group_mentions(text_id).get((reader.source_names[path], name), [])
    )
    return list(islice(mentions, limit))


def iter_text_mentions(reader: GraphReader, text_id: int, entity_keys: Container[int]) -> Iterator[EntityMention]:
    """Yield the mentions of ``entity_keys`` in a text, in order of offset, once for each document with that text."""
    annotations = TextAnnotations(reader.db, text_id, reader.rules)
    document = annotations.to_document(annotations.relations, annotations.entities)
    forms = fuse_mentions(document, annotations.digest, reader.rules, reader.decisions.separated_pairs).forms
    keys = resolve_entities(reader.db, set(forms))
    spans = {(entity.start, entity.end, keys[form]) for entity, form in zip(document.entities, forms, strict=True)}
    text, get_locator = annotations.text, cache(partial(QuoteLocator, annotations.text))
    for start, end, key in sorted(span for span in spans if span[2] in entity_keys):
        entity = reader.load_reference(key)
        quote_start, quote_end = get_locator().find_bounds(start, end)
        for citation in reader.list_citations(text_id, start):
            yield {
                **citation,
                "start": start,
                "end": end,
                "text": text[start:end],
                "quote": text[quote_start:quote_end],
                "quote_start": quote_start,
                "entity": entity,
            }
