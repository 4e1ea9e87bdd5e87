import itertools
import math

import pytest
import torch

from hf_kg.models.extractor.heads import NEGATIVE_BIAS_INIT, SpanScorer, _RangeMaxPool
from hf_kg.models.extractor.modeling import compute_multilabel_loss


@torch.no_grad()
def test_span_logits_match_reference_formula():
    torch.manual_seed(0)
    scorer, states, mask = SpanScorer(6, 2, 4, 3), torch.randn(1, 5, 6), torch.ones(1, 5, dtype=torch.bool)
    logits = scorer(states, mask, mask)[0]
    query, key = (torch.complex(*half.chunk(2, -1)) for half in scorer.query_key(states[0]).chunk(2, -1))
    start_logits, end_logits = scorer.first_last(states[0]).chunk(2, -1)
    for start, width in itertools.product(range(5), range(3)):
        if (end := start + width) >= 5:
            assert logits[start, width].max() < -1000
            continue
        rotation = torch.polar(torch.ones(2), -width * torch.tensor([1, 0.01]))
        product = (query[start] * key[end].conj() * rotation).real.sum() / 2
        assert torch.allclose(
            logits[start, width], product + start_logits[start] + end_logits[end] + 2 * NEGATIVE_BIAS_INIT, atol=1e-5
        )


@pytest.mark.parametrize("length", [1, 8, 11])
def test_range_max_pool_matches_naive_maximum(length):
    values = torch.randn(2, length, 3)
    ranges = torch.cartesian_prod(torch.arange(2), torch.arange(length + 1), torch.arange(length + 1))
    expected = [values[row, start:stop].amax(0) if stop > start else torch.zeros(3) for row, start, stop in ranges]
    assert torch.equal(_RangeMaxPool(values)(*ranges.unbind(1)), torch.stack(expected))


def test_loss_ignores_unknown_targets():
    loss = compute_multilabel_loss(torch.tensor([[2.0, -1.0, 0.5, 9.0]]), torch.tensor([[1, 0, 0, -1]]))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(-2)) + math.log(1 + math.exp(-1) + math.exp(0.5)))
