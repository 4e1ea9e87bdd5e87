"""The worker of ``link_prediction.py``: it measures one library in that library's environment, and prints JSON."""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import cycle
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

DIM, FILTER_COUNT, LEARNING_RATE = 128, 32, 0.1
SPLITS = "train", "validation", "test"
WARMUP_STEPS = 2
VALIDATION_TRIPLE_COUNT = 2_000


class StopTraining(Exception):
    """Raised from a callback to end a training loop."""


def measure_training_rate(train: Callable[[Callable[[], None]], None], config: Any) -> float:
    """Return triples per second. ``train`` calls ``on_step``, which stops training after ``config.min_seconds``."""
    step_times: list[float] = []

    def on_step() -> None:
        step_times.append(perf_counter())
        if len(step_times) > WARMUP_STEPS + 2 and step_times[-1] - step_times[WARMUP_STEPS] > config.min_seconds:
            raise StopTraining

    with suppress(StopTraining):
        train(on_step)
    return config.batch_size * (len(step_times) - 1 - WARMUP_STEPS) / (step_times[-1] - step_times[WARMUP_STEPS])


def measure_ranking_rate(rank_triples: Callable[[np.ndarray], Any], config: Any, triple_count: int) -> float:
    """Return queries per second. ``triple_count`` grows until one call takes more than ``config.min_seconds``."""
    rank_triples(config.test[:1])
    while True:
        triples, start_time = config.test[:triple_count], perf_counter()
        rank_triples(triples)
        if (seconds := perf_counter() - start_time) > config.min_seconds or triple_count >= len(config.test):
            return 2 * len(triples) / seconds
        triple_count *= max(int(1.5 * config.min_seconds / seconds), 2)


def measure_best_ranking_rate(rank_triples: Callable[[int, np.ndarray], Any], config: Any, model: str) -> float:
    """Return the maximum queries per second over the batch sizes, for PyKEEN or TorchKGE."""
    # Both libraries allocate several [batch, entities, dim] tensors, which ConvKB multiplies by FILTER_COUNT.
    batch_sizes = (1,) if model == "convkb" else (2, 32)
    return max(measure_ranking_rate(partial(rank_triples, size), config, size) for size in batch_sizes)


class HfKgBenchmark:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.named_splits = {split: getattr(config, split).astype(str).tolist() for split in SPLITS}

    def make_task(self, name: str, options: dict[str, Any], **settings: Any) -> Any:
        from hf_kg.auto import ARCHITECTURES
        from hf_kg.training.recipe import Recipe

        recipe = Recipe(name, optimizer="adagrad", schedule="constant", options=options | {"smoothing": 0}, **settings)
        return ARCHITECTURES[name].task(recipe, ARCHITECTURES[name], named_splits=self.named_splits)

    def measure_throughput(self, model: str) -> dict[str, float]:
        from hf_kg.models.link_prediction.evaluation.ranking import Scorer
        from hf_kg.models.link_prediction.queries import FilterIndex, Vocabulary, make_queries
        from hf_kg.training.loop import fit

        config, name = self.config, model.removesuffix("-l1")
        options = {"loss": "margin", "negatives": config.negatives, "reciprocal": False, "n3": 0, "l2": 0}
        options |= {"transe-l1": {"norm": 1}, "transe": {"norm": 2}, "convkb": {"filters": FILTER_COUNT}}.get(model, {})
        settings = {"dim": DIM, "batch_size": config.batch_size, "learning_rate": LEARNING_RATE, "epochs": 999}
        task = self.make_task(name, options, validate_every=999, **settings)

        def train(on_step: Callable[[], None]) -> None:
            collate_batch = task.collate_batch
            task.collate_batch = lambda batch: on_step() or collate_batch(batch)
            fit(task)

        training_rate = measure_training_rate(train, config)
        entities, relations = task.model.eval().config.entities, task.model.config.relations
        test = Vocabulary(entities, relations).encode(self.named_splits["test"])
        known_triples = np.concatenate([task.model.get_triples(), test])

        def rank_triples(triples: np.ndarray) -> np.ndarray:
            filter_index = FilterIndex(known_triples, len(entities), len(relations))
            return Scorer.from_model(task.model, filter_index).compute_ranks(make_queries(test[: len(triples)]))

        for query, ranks in zip(make_queries(test[:4]), rank_triples(test[:4]), strict=True):
            assert_brute_force_rank(task.model, query, ranks, make_queries(known_triples))
        ranking_rate = measure_ranking_rate(rank_triples, config, 64 if name == "convkb" else len(test))
        return {"training_triples_per_second": training_rate, "ranking_queries_per_second": ranking_rate}

    def measure_convergence(self) -> dict[str, float]:
        from hf_kg.training.loop import fit

        settings = {"dim": DIM // 2, "batch_size": 512, "learning_rate": 0.2, "epochs": 100, "warmup": 0.003}
        options = {"negatives": 256, "n3": 0.02}
        task = self.make_task("complex", options, validate_every=1, patience=100, **settings)
        task.validation_queries = task.validation_queries[: 2 * VALIDATION_TRIPLE_COUNT]
        validate, timer = task.validate, ConvergenceTimer(self.config)
        task.validate = lambda: timer.record_validation(lambda: validate()["mrr"]) or {}
        with suppress(StopTraining):
            fit(task)
        return timer.result


def assert_brute_force_rank(model: Any, query: np.ndarray, ranks: np.ndarray, known_queries: np.ndarray) -> None:
    """Assert that ``ranks`` matches scoring each candidate as a separate triple, up to rounding errors."""
    entities = np.arange(len(model.config.entities))
    scores = model.score_answers(np.column_stack([np.tile(query[:2], (len(entities), 1)), entities]))
    score_gaps = np.delete(scores, known_queries[(known_queries[:, :2] == query[:2]).all(1), 2]) - scores[query[2]]
    tolerance = 1e-5 * np.abs(scores).max()
    assert 1 + (score_gaps > tolerance).sum() <= ranks[0] <= ranks[1] <= 1 + (score_gaps >= -tolerance).sum()


class ConvergenceTimer:
    """Accumulates training time, excluding validation, and stops at ``config.target_mrr`` or ``config.timeout``."""

    def __init__(self, config: Any) -> None:
        self.config, self.start_time, self.result = config, perf_counter(), {}

    def is_timed_out(self) -> bool:
        return perf_counter() - self.start_time > self.config.timeout

    def record_validation(self, compute_mrr: Callable[[], float]) -> None:
        seconds = perf_counter() - self.start_time
        self.result = {"seconds": seconds, "mrr": compute_mrr()}
        self.start_time = perf_counter() - seconds
        if self.result["mrr"] >= self.config.target_mrr or self.is_timed_out():
            raise StopTraining


class PyKeenBenchmark:
    def __init__(self, config: Any) -> None:
        self.config = config

    def make_factory(self, **options: Any) -> Any:
        from pykeen.triples import CoreTriplesFactory

        return CoreTriplesFactory.create(torch.from_numpy(self.config.train), **options)

    def rank_triples(self, model: Any, batch_size: int, triples: np.ndarray) -> float:
        from pykeen.evaluation import RankBasedEvaluator

        known_triples = [torch.from_numpy(getattr(self.config, split)) for split in SPLITS]
        options = {"additional_filter_triples": known_triples, "do_time_consuming_checks": False, "use_tqdm": False}
        evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False)
        return evaluator.evaluate(model, torch.from_numpy(triples), batch_size, **options).get_metric("mrr")

    def run_training(self, loop: Any, factory: Any, batch_size: int, **hooks: Callable[..., None]) -> None:
        from pykeen.training.callbacks import TrainingCallback

        callback = type("Hooks", (TrainingCallback,), hooks)()
        loop.train(factory, 999, batch_size, callbacks=callback, use_tqdm=False, pin_memory=False)

    def measure_throughput(self, model: str) -> dict[str, float]:
        from pykeen.models import model_resolver
        from pykeen.training import SLCWATrainingLoop

        if model == "analogy":
            return {}
        config, factory = self.config, self.make_factory()
        options = {
            "transe": {"scoring_fct_norm": 2},
            "transr": {"relation_dim": DIM, "scoring_fct_norm": 2},
            "convkb": {"num_filters": FILTER_COUNT},
            "distmult": {"regularizer": None},
            "complex": {"regularizer": None},
        }.get(model, {})
        peer_model = model_resolver.make(
            model.removesuffix("-l1"), triples_factory=factory, embedding_dim=DIM, loss="marginranking", **options
        )
        loop = SLCWATrainingLoop(
            model=peer_model,
            triples_factory=factory,
            optimizer=torch.optim.Adagrad(peer_model.parameters(), LEARNING_RATE),
            negative_sampler_kwargs={"num_negs_per_pos": config.negatives},
            automatic_memory_optimization=False,
        )

        def train(on_step: Callable[[], None]) -> None:
            self.run_training(loop, factory, config.batch_size, post_batch=lambda *_, **__: on_step())

        training_rate = measure_training_rate(train, config)
        ranking_rate = measure_best_ranking_rate(partial(self.rank_triples, peer_model), config, model)
        return {"training_triples_per_second": training_rate, "ranking_queries_per_second": ranking_rate}

    def measure_convergence(self) -> dict[str, float]:
        """Train PyKEEN's closest equivalent: ComplEx with inverse relations and cross-entropy over all entities."""
        from pykeen.models import ComplEx
        from pykeen.training import LCWATrainingLoop

        factory = self.make_factory(create_inverse_triples=True)

        def initialize_weights(weights: torch.Tensor) -> torch.Tensor:
            return torch.nn.init.normal_(weights, std=1e-3)

        inits = {"entity_initializer": initialize_weights, "relation_initializer": initialize_weights}
        model = ComplEx(triples_factory=factory, embedding_dim=DIM // 2, loss="crossentropy", regularizer=None, **inits)
        optimizer = torch.optim.Adagrad(model.parameters(), LEARNING_RATE)
        loop = LCWATrainingLoop(
            model=model, triples_factory=factory, optimizer=optimizer, automatic_memory_optimization=False
        )
        timer, validation_triples = ConvergenceTimer(self.config), self.config.validation[:VALIDATION_TRIPLE_COUNT]

        def validate(*_: Any, **__: Any) -> None:
            timer.record_validation(lambda: self.rank_triples(model, 32, validation_triples))

        hooks = {"post_epoch": validate, "post_batch": lambda *_, **__: timer.is_timed_out() and validate()}
        with suppress(StopTraining):
            self.run_training(loop, factory, 512, **hooks)
        return timer.result


class TorchKgeBenchmark:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.vocabulary_sizes = int(config.train[:, ::2].max()) + 1, int(config.train[:, 1].max()) + 1
        full_graph = self.make_graph(np.concatenate([config.train, config.validation, config.test]))
        self.filters = {name: getattr(full_graph, name) for name in ("dict_of_heads", "dict_of_tails", "dict_of_rels")}

    def make_graph(self, triples: np.ndarray, **filters: Any) -> Any:
        from torchkge import KnowledgeGraph

        columns = dict(zip(("heads", "relations", "tails"), torch.from_numpy(triples.T.copy()), strict=True))
        entities, relations = ({index: index for index in range(id_count)} for id_count in self.vocabulary_sizes)
        return KnowledgeGraph(kg=columns, ent2ix=entities, rel2ix=relations, **filters)

    def measure_throughput(self, model: str) -> dict[str, float]:
        from torchkge import evaluation, models, sampling, utils

        if model == "rotate":
            return {}
        config, graph = self.config, self.make_graph(self.config.train, **self.filters)
        model_class = {name.lower(): value for name, value in vars(models).items()}[f"{model.removesuffix('-l1')}model"]
        dims = {"transr": [DIM, DIM], "transd": [DIM, DIM], "convkb": [DIM, FILTER_COUNT]}.get(model, [DIM])
        peer_model = model_class(*dims, *self.vocabulary_sizes, *(["L1"] if model == "transe-l1" else []))

        def train(on_step: Callable[[], None]) -> None:
            optimizer, loss = torch.optim.Adagrad(peer_model.parameters(), LEARNING_RATE), utils.MarginLoss(1.0)
            sampler = sampling.UniformNegativeSampler(graph, n_neg=config.negatives)
            for heads, tails, relations in cycle(utils.DataLoader(graph, config.batch_size)):
                optimizer.zero_grad()
                loss(*peer_model(heads, tails, relations, *sampler.corrupt_batch(heads, tails, relations))).backward()
                optimizer.step()
                on_step()

        training_rate = measure_training_rate(train, config)
        test = self.make_graph(config.test, **self.filters)
        full_columns = {name: getattr(test, name) for name in ("head_idx", "tail_idx", "relations")}

        @torch.no_grad()
        def rank_triples(batch_size: int, triples: np.ndarray) -> None:
            # Truncating the graph in place keeps graph construction out of the measurement.
            vars(test).update({name: ids[: len(triples)] for name, ids in full_columns.items()}, n_facts=len(triples))
            evaluation.LinkPredictionEvaluator(peer_model, test).evaluate(batch_size, verbose=False)

        return {
            "training_triples_per_second": training_rate,
            "ranking_queries_per_second": measure_best_ranking_rate(rank_triples, config, model),
        }


def main() -> None:
    settings = json.loads(sys.argv[2])
    config = SimpleNamespace(**settings, **np.load(settings["ids_path"]))
    benchmark = {"hf_kg": HfKgBenchmark, "pykeen": PyKeenBenchmark, "torchkge": TorchKgeBenchmark}[sys.argv[1]](config)
    if config.timeout is None:
        print(json.dumps({model: benchmark.measure_throughput(model) for model in config.models}))
    else:
        print(json.dumps(benchmark.measure_convergence()))


if __name__ == "__main__":
    main()
