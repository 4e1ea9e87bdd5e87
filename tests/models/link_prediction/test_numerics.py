"""Kernels, losses, samplers and the optimizer, compared with reference implementations in torch.

The anchor of a query is its known entity: the head of (h, r, ?), or the tail of (?, r, t).
"""

import copy

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, logsigmoid
from torch.testing import assert_close

from hf_kg.models.link_prediction import kernels
from hf_kg.models.link_prediction.losses import Objective
from hf_kg.models.link_prediction.similarity import Similarity, broadcast_sums, compute_similarity
from hf_kg.models.link_prediction.training import sampling
from hf_kg.models.link_prediction.training.optimizer import RowAdagrad


@pytest.fixture(autouse=True)
def set_seed():
    torch.manual_seed(0)


def assert_values_and_gradients_close(actual, expected, inputs, **tolerances):
    weights = torch.linspace(-1, 2, actual.numel()).view(actual.shape)
    assert_close(actual, expected, **tolerances)
    assert_close(*(torch.autograd.grad(output, inputs, weights) for output in (actual, expected)), **tolerances)


@pytest.mark.parametrize("metric", Similarity)
@pytest.mark.parametrize("per_query", [False, True])
def test_similarity_values_and_gradients_match_broadcasting(metric, per_query, monkeypatch):
    monkeypatch.setattr(kernels, "MIN_OPERATIONS_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    queries = torch.randn(11, 3 * 45 if metric is Similarity.CONVOLUTION else 22, requires_grad=True)
    candidates = torch.randn(301, 22, requires_grad=True)
    index = torch.randint(301, (11, 9)) if per_query else None
    expected = broadcast_sums(metric, queries[:, None], candidates[index] if per_query else candidates[None])
    expected = -expected.sqrt() if metric is Similarity.L2 else expected
    actual = compute_similarity(metric, queries, candidates, index)
    assert_values_and_gradients_close(actual, expected, (queries, candidates), atol=1e-3, rtol=1e-4)


REFERENCE_LOSSES = {
    "softmax": lambda p, n: cross_entropy(torch.cat([p, n], 1), torch.zeros(len(p), dtype=torch.long)),
    "margin": lambda p, n: (2 - p + n).clamp(min=0).mean(),
    "softplus": lambda p, n: -logsigmoid(2 + p).mean() - logsigmoid(-2 - n).mean(),
    "self-adversarial": lambda p, n: (
        -logsigmoid(2 + p).mean() - ((0.5 * n).softmax(1).detach() * logsigmoid(-2 - n)).sum(1).mean()
    ),
}


@pytest.mark.parametrize("loss", REFERENCE_LOSSES)
def test_loss_values_and_gradients_match_reference(loss):
    scores = torch.randn(6, 5, requires_grad=True)
    actual = Objective(loss, margin=2, temperature=0.5).compute_loss(scores, torch.full([6], 4))
    assert_values_and_gradients_close(actual, REFERENCE_LOSSES[loss](scores[:, 4:], scores[:, :4]), scores)


def test_n3_penalty_is_sum_of_cubed_moduli(make_model):
    model, (anchors, relations, labels) = make_model("complex"), torch.tensor([[0, 1], [2, 2], [3, 3]])
    unregularized, regularized = (model(anchors, relations, labels, objective=Objective(n3=n3)).loss for n3 in (0, 0.1))
    embeddings = torch.cat([model.entities(anchors), model.relations(relations), model.entities(labels)])
    moduli = torch.complex(embeddings[:, ::2], embeddings[:, 1::2]).abs()
    assert_close(regularized - unregularized, 0.1 * moduli.pow(3).sum() / 2)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.filterwarnings("ignore:Sparse invariant")
def test_row_adagrad_matches_torch_adagrad(sparse):
    embedding = torch.nn.Embedding(6, 3, sparse=sparse)
    reference_embedding = copy.deepcopy(embedding)
    for module, optimizer_class in (embedding, RowAdagrad), (reference_embedding, torch.optim.Adagrad):
        optimizer = optimizer_class(module.parameters(), 0.1)
        for rows in [0, 2, 4], [4, 1, 4]:
            module(torch.tensor(rows)).pow(3).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    assert_close(embedding.weight, reference_embedding.weight)


def test_uniform_negatives_exclude_the_answer():
    candidates = sampling.sample_uniform_negatives(torch.arange(3), 3, 50)["candidates"]
    assert [(row[0], set(row[1:])) for row in candidates.tolist()] == [(0, {1, 2}), (1, {0, 2}), (2, {0, 1})]


def test_anchors_are_corrupted_with_requested_probability():
    anchors = sampling.corrupt_anchors(torch.zeros(5000, dtype=torch.long), 10**6, 0.3)
    assert (anchors > 0).float().mean() == pytest.approx(0.3, abs=0.02)


def test_weighted_shared_negatives_estimate_sum_over_all_entities():
    rng = np.random.default_rng(0)
    triples = (200 * rng.random((2000, 3)) ** 3).astype(np.int64)
    sampler, values, estimates = sampling.SharedNegativeSampler(triples, 200, 30), torch.linspace(5, 1, 200), []
    for _ in range(300):
        anchors, _, answers = torch.from_numpy(rng.choice(triples, 20)).T
        sample = sampler(anchors, answers)
        assert torch.equal(sample["candidates"][sample["labels"]], answers)
        estimates.append(sample["log_weights"][0].exp() @ values[sample["candidates"]])
    assert np.mean(estimates) == pytest.approx(values.sum().item(), rel=0.03)
