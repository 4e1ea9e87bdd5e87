from itertools import permutations

import pytest
import torch

from hf_kg.auto import ARCHITECTURES
from hf_kg.training.recipe import Recipe

REGISTRY = {name: entry for name, entry in ARCHITECTURES.items() if entry.task_type == "link_prediction"}


@pytest.fixture(params=REGISTRY)
def architecture_name(request):
    return request.param


@pytest.fixture(scope="session")
def toy_triples():
    """Four teams of four people. The members of a team know each other, and have the same office and town."""
    triples = []
    for team in range(4):
        people = [f"person{team}{member}" for member in range(4)]
        triples += [(head, "knows", tail) for head, tail in permutations(people, 2)]
        triples += [(person, "works_at", f"office{team}") for person in people]
        triples += [(person, "lives_in", f"town{team}") for person in people]
    return triples


@pytest.fixture
def write_tsv(tmp_path):
    def write_file(file_name, triples):
        path = tmp_path / file_name
        path.write_text("".join("\t".join(triple) + "\n" for triple in triples), encoding="utf-8")
        return str(path)

    return write_file


@pytest.fixture
def make_model():
    """Return a factory of models with random weights."""

    def build_model(name="complex", entity_count=7, relation_count=3, dim=8, **settings):
        torch.manual_seed(0)
        settings["entities"] = [f"e{index}" for index in range(entity_count)]
        settings["relations"] = [f"r{index}" for index in range(relation_count)]
        return REGISTRY[name].model(REGISTRY[name].config(dim=dim, initializer_range=0.5, **settings)).eval()

    return build_model


@pytest.fixture(scope="session")
def make_task():
    def build_task(name, named_splits=None, initial_pipeline=None, **settings):
        torch.manual_seed(0)
        return REGISTRY[name].task(Recipe(name, **settings), REGISTRY[name], initial_pipeline, named_splits)

    return build_task
