import warnings
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_kg.errors import InputError, InputWarning
from hf_kg.models.link_prediction.training.splitting import split_triples

STAR = [("hub", "links", f"leaf{i}") for i in range(6)]
CLIQUE = [(head, "links", tail) for head, tail in combinations(["hub", "a", "b", "c"], 2)]


def test_star_graph_stays_in_train_with_warning():
    with pytest.warns(InputWarning, match="Nothing can be held out"):
        assert split_triples(STAR, [0.8, 0.1, 0.1]) == [STAR, [], []]


@pytest.mark.parametrize("seed", range(5))
def test_only_clique_triples_are_held_out(seed):
    train, validation, test = split_triples(STAR + CLIQUE, [0.8, 0.1, 0.1], seed)
    assert (len(train), len(validation), len(test)) == (10, 1, 1)
    assert set(validation + test) <= set(CLIQUE)


def test_unachievable_ratios_warn_with_achieved_ratios():
    with pytest.warns(InputWarning, match=r"The split is 0\.\d+/0\.17/0\.17: only 4 of 12"):
        split_triples(STAR + CLIQUE, [1, 1, 1], 0)


def test_only_target_relation_is_held_out():
    pairs = list(combinations("abcdefghijklmno", 2))[:100]
    triples = [(head, "other" if i % 10 else "supplies", tail) for i, (head, tail) in enumerate(pairs)]
    _, validation, test = split_triples(triples, [3, 1, 1], relation="supplies")
    assert [relation for _, relation, _ in validation + test] == ["supplies"] * 4


def test_negative_ratio_raises():
    with pytest.raises(InputError, match="ratio"):
        split_triples(STAR, [1, -1])


@given(st.lists(st.tuples(*map(st.sampled_from, ("abcdef", "rs", "abcdefg")))), st.integers(0, 9))
def test_splits_partition_triples_and_train_contains_all_names(triples, seed):
    with warnings.catch_warnings(action="ignore"):
        splits = split_triples(triples, [2, 1, 1], seed)
        assert splits == split_triples(triples, [2, 1, 1], seed)
    assert sorted(triple for split in splits for triple in split) == sorted(set(triples))
    assert {name for triple in splits[0] for name in triple} == {name for triple in triples for name in triple}
