import itertools
import math

import numpy as np
import pytest
import torch
import torchcrf
from hypothesis import given
from hypothesis import strategies as st

from hf_kg.errors import InputError
from hf_kg.nn.crf import CRF
from hf_kg.text.tagging import decode_tags, encode_spans

BIO = ["O", "B-药", "I-药"]
SCHEMES = {
    "BIO": [*BIO, "B-x", "I-x"],
    "BIOES": ["O", "B-x", "I-x", "E-x", "S-x"],
    "BMES": ["B-x", "M-x", "E-x", "S-x", "O"],
    "BILOU": ["O", "B-x", "I-x", "L-x", "U-x"],
}


def make_crf(tags, scale=0.0, seed=0):
    torch.manual_seed(seed)
    crf = CRF(tags).double()
    with torch.no_grad():
        for parameter in crf.parameters():
            parameter.copy_(torch.randn_like(parameter) * scale)
    return crf


def enumerate_paths(crf, emissions, scheme):
    """Return the score of each path that is valid in `scheme`, computed from the definition."""
    scores = {}
    for path in itertools.product(range(crf.num_tags), repeat=len(emissions)):
        names = [crf.tags[tag] for tag in path]
        if encode_spans(decode_tags(names), len(path), scheme) == names:
            transition_score = sum(crf.transitions[a, b] for a, b in itertools.pairwise(path))
            boundary_score = crf.start_transitions[path[0]] + crf.end_transitions[path[-1]]
            scores[path] = emissions[range(len(path)), path].sum() + transition_score + boundary_score
    return scores


def assert_matches_enumeration(tags, scheme, length, seed):
    crf = make_crf(tags, 1.0, seed)
    emissions = (2 * torch.randn(1, length, len(tags), dtype=torch.float64)).requires_grad_()
    scores = enumerate_paths(crf, emissions[0], scheme)
    likelihoods = dict(zip(scores, torch.stack(list(scores.values())).log_softmax(0), strict=True))
    probabilities = {path: value.exp().item() for path, value in likelihoods.items()}

    best_path, gold_path = max(probabilities, key=probabilities.get), list(probabilities)[seed % len(probabilities)]
    assert crf.decode(emissions) == [list(best_path)]
    likelihood, inputs = crf(emissions, torch.tensor([gold_path])), [emissions, *crf.parameters()]
    assert likelihood.item() == pytest.approx(likelihoods[gold_path].item())
    expected = torch.autograd.grad(likelihoods[gold_path], inputs, materialize_grads=True)
    torch.testing.assert_close(torch.autograd.grad(likelihood, inputs), expected)

    marginals = np.zeros((length, len(tags)))
    for path, probability in probabilities.items():
        marginals[range(length), path] += probability
    assert crf.marginals(emissions)[0] == pytest.approx(marginals)

    spans = {path: decode_tags([tags[tag] for tag in path]) for path in probabilities}
    [decoded_spans] = crf.spans(emissions)
    assert [span[:3] for span in decoded_spans] == spans[best_path]
    for span in decoded_spans:
        assert span.probability == pytest.approx(sum(probabilities[path] for path in spans if span[:3] in spans[path]))


@pytest.mark.parametrize("seed", range(5))
def test_bio_crf_matches_path_enumeration(seed):
    assert_matches_enumeration(BIO, "BIO", 4, seed)


@given(st.sampled_from(list(SCHEMES)), st.integers(1, 4), st.integers(0, 10_000))
def test_every_scheme_matches_path_enumeration(scheme, length, seed):
    assert_matches_enumeration(SCHEMES[scheme], scheme, length, seed)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean", "token_mean"])
def test_crf_matches_pytorch_crf_when_all_paths_are_allowed(reduction):
    crf, reference = make_crf(["O", "B-x", "B-y"], 1.0), torchcrf.CRF(3, batch_first=True).double()
    reference.load_state_dict(crf.state_dict())
    emissions, tags = torch.randn(4, 9, 3, dtype=torch.float64), torch.randint(3, (4, 9))
    mask = torch.arange(9) < torch.tensor([[9], [1], [4], [7]])
    results = [model(emissions, tags, mask, reduction) for model in (crf, reference)]
    torch.testing.assert_close(*results)
    for result in results:
        (result * torch.arange(1, result.numel() + 1)).sum().backward()
    torch.testing.assert_close(crf.transitions.grad, reference.transitions.grad)
    assert crf.decode(emissions, mask) == reference.decode(emissions, mask)


@pytest.mark.parametrize("row", [[0, 1, 1, 0], [0, 1, 0, 1, 0]])
@pytest.mark.parametrize("dtype", [torch.bool, torch.int64, torch.float32])
def test_masked_sequence_equals_compacted_sequence(row, dtype):
    crf, empty = make_crf(BIO, 1.0), [0] * len(row)
    mask, emissions = torch.tensor([empty, row, empty]), torch.randn(3, len(row), 3)
    tags = mask.cumsum(1)
    compacted = emissions[1:2, mask[1].bool()]
    likelihood = crf(compacted, torch.tensor([[1, 2]])).item()
    assert crf(emissions, tags, mask.to(dtype), "none").tolist() == pytest.approx([0, likelihood, 0])
    assert crf.decode(emissions, mask.to(dtype)) == [[], *crf.decode(compacted), []]
    assert crf.spans(emissions, mask.to(dtype)) == [[], *crf.spans(compacted), []]


def test_ignore_index_is_skipped_and_tags_are_not_modified():
    crf, emissions, tags = make_crf(BIO, 1.0), torch.randn(1, 4, 3), torch.tensor([[-100, 1, 2, -100]])
    assert crf(emissions, tags).item() == pytest.approx(crf(emissions[:, 1:3], tags[:, 1:3]).item())
    assert tags.tolist() == [[-100, 1, 2, -100]]
    assert crf(emissions, torch.full((1, 4), -100)).item() == 0


def test_constraints_apply_after_load_state_dict():
    crf = CRF(BIO)
    crf.load_state_dict(make_crf(BIO).state_dict())
    assert crf.decode(torch.tensor([[[0.0, 1, 5], [0, 0, 5]]])) == [[1, 2]]


def test_forbidden_gold_transition_raises_with_location():
    with pytest.raises(InputError, match="sequence 1, tag 1: I-药 cannot follow O"):
        make_crf(BIO)(torch.zeros(2, 2, 3), torch.tensor([[1, 2], [0, 2]]))


def test_zero_scores_give_uniform_distribution_over_allowed_paths():
    crf, emissions = make_crf(BIO), torch.zeros(1, 2, 3)
    assert -crf(emissions, torch.tensor([[0, 0]])).item() == pytest.approx(math.log(5))
    [marginals] = crf.marginals(emissions)
    assert (marginals[0, 1], marginals[1, 2]) == pytest.approx((0.6, 0.2))


def test_large_emissions_on_long_sequence_do_not_overflow():
    crf = make_crf(SCHEMES["BIOES"], 5.0)
    emissions = (1e4 * torch.randn(1, 2000, 5)).requires_grad_()
    likelihood = crf(emissions, torch.zeros(1, 2000, dtype=torch.int64))
    likelihood.backward()
    assert likelihood.isfinite()
    assert emissions.grad.isfinite().all()
    assert all(0 <= span.probability <= 1 for span in crf.spans(emissions)[0])
