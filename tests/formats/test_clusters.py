from hf_kg import Document, Entity, Relation
from hf_kg.formats.clusters import expand_cluster_relations


def test_only_cluster_relations_expand_to_all_mentions():
    entities = [Entity(index, index + 1, "X", cluster=cluster) for index, cluster in enumerate([0, None, 0, None])]
    relations = [Relation(2, 1, "r", between="clusters"), Relation(2, 1, "r")]
    expected = [(relations[0], [0, 2], [1]), (relations[1], [2], [1])]
    assert list(expand_cluster_relations(Document("abcd", entities, relations))) == expected
