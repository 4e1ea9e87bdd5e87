from hf_kg.entity_labels import match_entity_labels


def test_only_unambiguous_synonyms_match():
    matches = match_entity_labels(["PER", "LOC", "DRUG", "MISC"], ["Peop", "地点", "Drug", "Other"])
    assert matches == {"PER": "Peop", "LOC": "地点", "DRUG": "Drug"}
    assert match_entity_labels(["PER"], ["人物", "人名"]) == {}
    assert match_entity_labels(["人物", "人名"], ["人名"]) == {}
