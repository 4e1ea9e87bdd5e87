"""Grouping of entities by coreference cluster, and expansion of relations between clusters to their mentions."""

from collections.abc import Iterator

from hf_kg.document import Document, Relation


def group_by_cluster(document: Document) -> dict[int | str | None, list[int]]:
    """Return the entity indices of each cluster. Entities without a cluster are omitted."""
    clusters: dict[int | str | None, list[int]] = {}
    for index, entity in enumerate(document.entities):
        if entity.cluster is not None:
            clusters.setdefault(entity.cluster, []).append(index)
    return clusters


def expand_cluster_relations(document: Document) -> Iterator[tuple[Relation, list[int], list[int]]]:
    """Yield each relation with the entity indices of its candidate heads and of its candidate tails.

    For a relation between clusters these are all mentions of each cluster, in entity order. For a relation between
    mentions, and for an entity without a cluster, the list holds only the annotated entity.
    """
    clusters = group_by_cluster(document)
    for relation in document.relations:
        members = clusters if relation.between == "clusters" else {}
        heads, tails = (members.get(document.entities[end].cluster, [end]) for end in (relation.head, relation.tail))
        yield relation, heads, tails
