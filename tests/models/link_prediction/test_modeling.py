"""Each model compared with a naive implementation of its paper's formula, and the checks common to all models."""

from itertools import product

import numpy as np
import pytest
import torch
from torch import nn
from transformers import AutoModel

import hf_kg.auto  # noqa: F401
from hf_kg.models.link_prediction import modeling
from hf_kg.models.link_prediction.losses import LOSSES
from hf_kg.models.link_prediction.queries import make_queries
from hf_kg.training.loop import fit

DIM = 8


def to_complex(embedding):
    return torch.complex(embedding[0::2], embedding[1::2])


def negate_norm(model, difference):
    norm = getattr(model.config, "norm", 2)
    return -((difference.abs() ** norm).sum() ** (1 / norm))


def score_transh(model, h, r, t):
    w = r[DIM:] / r[DIM:].norm()
    return negate_norm(model, (h - (w @ h) * w) + r[:DIM] - (t - (w @ t) * w))


def score_transr(model, h, r, t):
    matrix = torch.eye(DIM) + r[DIM:].view(DIM, DIM) / DIM**0.5
    return negate_norm(model, h @ matrix + r[:DIM] - t @ matrix)


def score_transd(model, h, r, t):
    h, t = ((torch.outer(r[DIM:], e[DIM:]) + torch.eye(DIM)) @ e[:DIM] for e in (h, t))
    return negate_norm(model, h + r[:DIM] - t)


def score_analogy(model, h, r, t):
    blocks = [torch.tensor([[a, b], [-b, a]]) for a, b in r[: DIM // 2].view(-1, 2)]
    return h @ torch.block_diag(*blocks, torch.diag(r[DIM // 2 :])) @ t


def score_convkb(model, h, r, t):
    image = torch.stack([h, r, t])[None, None]
    features = nn.functional.conv2d(image, model.filters.weight[:, None, :, None], model.filters.bias)
    return model.output(features.relu().flatten())[0]


def score_transformerkb(model, h, r, t):
    hidden = torch.stack([h, r, t]) + model.positions.weight
    assert len(model.blocks) == 3
    for block in model.blocks:
        layer = nn.TransformerEncoderLayer(DIM, 4, 2 * DIM, dropout=0.0, norm_first=True)
        layer.norm1, layer.norm2 = block.attention_norm, block.feed_norm
        layer.linear1, _, layer.linear2 = block.feed
        layer.self_attn.in_proj_weight, layer.self_attn.in_proj_bias = block.attention_in.parameters()
        layer.self_attn.out_proj = block.attention_out
        hidden = layer(hidden)
    return model.output(hidden.flatten())[0]


FORMULAS = {
    "transe": lambda model, h, r, t: negate_norm(model, h + r - t),
    "transh": score_transh,
    "transr": score_transr,
    "transd": score_transd,
    "rescal": lambda model, h, r, t: h @ r.view(DIM, DIM) @ t,
    "distmult": lambda model, h, r, t: h @ torch.diag(r) @ t,
    "complex": lambda model, h, r, t: (to_complex(h) * to_complex(r) * to_complex(t).conj()).sum().real,
    "hole": lambda model, h, r, t: sum(r[k] * h[i] * t[(i + k) % DIM] for k, i in product(range(DIM), repeat=2)),
    "analogy": score_analogy,
    "rotate": lambda model, h, r, t: negate_norm(model, to_complex(h) * torch.exp(1j * r) - to_complex(t)),
    "convkb": score_convkb,
    "transformerkb": score_transformerkb,
}
TRIPLES = np.array(list(product(range(4), range(2), range(4))))


@pytest.mark.parametrize("reciprocal", [False, True])
@torch.no_grad()
def test_triple_tail_and_head_scores_match_formula(architecture_name, reciprocal, make_model):
    formula = FORMULAS[architecture_name]
    for settings in [{"norm": 1}, {"norm": 2}] if hasattr(make_model(architecture_name).config, "norm") else [{}]:
        model = make_model(architecture_name, 4, 2, reciprocal=reciprocal, **settings)
        entities, relations, queries = model.entities.weight, model.relations.weight, make_queries(TRIPLES)
        rows = queries if reciprocal else TRIPLES.repeat(2, 0)
        expected = [formula(model, entities[h], relations[r], entities[t]).item() for h, r, t in rows]
        assert model.score_answers(queries) == pytest.approx(expected, abs=1e-4)
        assert model.score_entities(queries)[range(len(rows)), queries[:, 2]] == pytest.approx(expected, abs=1e-4)
        assert model.score_entities(queries[-1:])[0, 3] == pytest.approx(expected[-1], abs=1e-4)


@pytest.mark.parametrize("reciprocal", [False, True])
def test_relation_scores_match_triple_scores(architecture_name, reciprocal, make_model):
    model = make_model(architecture_name, reciprocal=reciprocal)
    relations = model._embed_relations(torch.arange(6), include_all=True)
    scores = model.score_relations(model.entities.weight[1:2], relations, model.entities.weight[5:6])
    expected = model.score_answers(np.array([[1, relation, 5] for relation in range(6)]))
    assert scores[0, relations.indices].tolist() == pytest.approx(expected, abs=1e-4)


def test_scores_are_independent_of_block_size(architecture_name, make_model, monkeypatch):
    model = make_model(architecture_name)
    expected = model.score_entities(make_queries(TRIPLES))
    monkeypatch.setattr(modeling, "MAX_FLOATS_PER_BLOCK", 1)
    assert model.score_entities(make_queries(TRIPLES)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("loss", "shared"), [*product(LOSSES[1:], [False, True]), ("1-vs-all", False)])
def test_every_loss_gives_every_parameter_a_gradient(architecture_name, loss, shared, make_task, toy_triples):
    options = {"loss": loss, "shared_negatives": shared, "reciprocal": shared, "n3": 0.01, "relation_weight": 0.1}
    options["dropout"] = 0.1
    task = make_task(architecture_name, {"train": toy_triples, "validation": []}, dim=8, options=options)
    task.model(**task.collate_batch(np.arange(16))).loss.backward()
    for parameter in task.model.parameters():
        assert parameter.grad.to_dense().isfinite().all()
        assert parameter.grad.to_dense().any()


def test_model_fits_toy_graph_and_reloads_with_equal_scores(architecture_name, make_task, toy_triples, tmp_path):
    settings = {"dim": 16, "epochs": 30, "batch_size": 80, "options": {"smoothing": 0}}
    task = make_task(architecture_name, {"train": toy_triples, "validation": []}, **settings)
    fit(task)
    queries = make_queries(task.train_triples)
    assert (task.scorer.compute_ranks(queries)[:, 1] <= 3).mean() > 0.9

    task.model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert loaded.config.entities == task.model.config.entities
    assert np.array_equal(loaded.get_triples("train"), task.train_triples)
    assert loaded.score_entities(queries) == pytest.approx(task.model.score_entities(queries), abs=1e-5)
