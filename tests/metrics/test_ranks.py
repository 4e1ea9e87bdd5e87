import pytest

from hf_kg.errors import InputError
from hf_kg.metrics.ranks import score_ranks


def test_scores_are_means_over_all_ranks():
    report = score_ranks([1, 4])
    assert [report[name] for name in ("mr", "mrr", "hits_at_1", "hits_at_3", "hits_at_10")] == [2.5, 0.625, 0.5, 0.5, 1]


def test_tied_first_rank_is_not_a_hit_at_1():
    assert score_ranks([1.5])["hits_at_1"] == 0


def test_bootstrap_resamples_whole_triples():
    assert score_ranks([[1, 4], [4, 1]], bootstrap=20)["intervals"]["mrr"] == [0.625, 0.625]


@pytest.mark.parametrize("ranks", [[], [0, 1], [1, float("nan")], [float("inf")]])
def test_invalid_ranks_are_rejected(ranks):
    with pytest.raises(InputError, match="rank"):
        score_ranks(ranks)
