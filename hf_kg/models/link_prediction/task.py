"""The link prediction task of the training loop."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch

from hf_kg.errors import InputError
from hf_kg.formats.io.memory import DataSource
from hf_kg.formats.triples import Columns, Triple, read_triple_splits
from hf_kg.models.link_prediction.evaluation.calibration import fit_calibration
from hf_kg.models.link_prediction.evaluation.ranking import Scorer
from hf_kg.models.link_prediction.evaluation.report import evaluate_model, summarize_ranks
from hf_kg.models.link_prediction.losses import Objective
from hf_kg.models.link_prediction.modeling import EmbeddingModel
from hf_kg.models.link_prediction.pipeline import LinkPredictor
from hf_kg.models.link_prediction.queries import FilterIndex, NamedTriples, make_queries
from hf_kg.models.link_prediction.training import defaults, sampling
from hf_kg.models.link_prediction.training.dataset import TripleDataset
from hf_kg.models.link_prediction.training.optimizer import RowAdagrad
from hf_kg.training.distributed import select_device
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Architecture, Task

MIN_VALIDATION_TRIPLES = 20
MIN_CALIBRATION_TRIPLES = 5
MAX_VALIDATION_OPERATIONS = 10**11


class LinkPredictionTask(Task):
    """Trains an embedding model. An epoch has a tail and a head query per triple, and ``batch_size`` counts queries.

    Args:
        recipe: The training settings.
        architecture: The registry entry of the model.
        initial_pipeline: A trained pipeline to continue from.
        named_splits: Triples by split name, used instead of the recipe's files.
    """

    task_type = "link_prediction"
    metric = "mrr"

    def __init__(
        self,
        recipe: Recipe,
        architecture: Architecture,
        initial_pipeline: LinkPredictor | None = None,
        named_splits: Mapping[str, NamedTriples] | None = None,
    ) -> None:
        initial_model = initial_pipeline.model if initial_pipeline else None
        recipe = replace(recipe, architecture=architecture.config.get_architecture_name())
        recipe = _inherit_structure(recipe, initial_model) if initial_model else recipe
        dataset = _load_dataset(recipe, initial_model, named_splits)
        self.train_triples, entity_count = dataset.splits["train"], len(dataset.vocabulary.entities)
        self.options = defaults.resolve_model_options(recipe, entity_count, len(self.train_triples))
        recipe = defaults.apply_model_defaults(recipe)
        model = _build_model(architecture, dataset, self.options | {"dim": recipe.dim}, initial_model)
        candidate_count = entity_count if self.options["loss"] == "1-vs-all" else self.options["negatives"]
        floats_per_query = candidate_count * model.estimate_floats_per_score()
        recipe = defaults.apply_schedule_defaults(recipe, len(self.train_triples), floats_per_query)
        super().__init__(recipe, model, fingerprint=_compute_fingerprint(model))

        self.objective = Objective(**{field.name: self.options[field.name] for field in fields(Objective)})
        self.sampler = sampling.SharedNegativeSampler(self.train_triples, entity_count, self.options["negatives"])
        # Gradient clipping, optimizers other than Adagrad, and NCCL all require dense gradients.
        self.uses_row_adagrad = recipe.optimizer == "adagrad" and select_device(recipe.device).type == "cpu"
        sparse = self.uses_row_adagrad and not recipe.max_grad_norm
        model.entities.sparse, model.relations.sparse = sparse and self.objective.loss != "1-vs-all", sparse

        true_triples = np.concatenate([*dataset.splits.values(), dataset.external_test])
        self.scorer = Scorer.from_model(model, FilterIndex(true_triples, entity_count, len(model.config.relations)))
        validation_triples = np.random.default_rng(recipe.seed).permutation(dataset.splits["validation"])
        max_triples = MAX_VALIDATION_OPERATIONS // (2 * self.scorer.operations_per_query)
        self.validation_queries = make_queries(validation_triples[: max(max_triples, 5 * MIN_VALIDATION_TRIPLES)])

    def make_batches(self, rng: np.random.Generator) -> Sequence[np.ndarray]:
        order = rng.permutation(2 * len(self.train_triples))
        return np.array_split(order, -(-len(order) // self.recipe.batch_size))

    def collate_batch(self, batch: np.ndarray) -> dict[str, Any]:
        anchors, relations, answers = torch.from_numpy(make_queries(self.train_triples, batch).T.copy())
        entity_count = self.model.entities.num_embeddings
        if self.options["smoothing"]:
            anchors = sampling.corrupt_anchors(anchors, entity_count, self.options["smoothing"])
        if self.objective.loss == "1-vs-all":
            targets = {"labels": answers}
        elif self.options["shared_negatives"]:
            targets = self.sampler(anchors, answers)
        else:
            targets = sampling.sample_uniform_negatives(answers, entity_count, self.options["negatives"])
        return {"anchors": anchors, "relations": relations, "objective": self.objective, **targets}

    def get_example_arguments(self) -> str:
        return "head=model.entities[0], relation=model.relations[0]"

    def create_optimizer(self) -> torch.optim.Optimizer:
        if not self.uses_row_adagrad:
            return super().create_optimizer()
        return RowAdagrad(self.model.parameters(), self.recipe.learning_rate, self.recipe.weight_decay)

    def validate(self) -> dict[str, Any]:
        """Return the metrics, or ``{}`` if there are too few validation triples to select weights reliably."""
        return self._compute_metrics() if len(self.validation_queries) >= 2 * MIN_VALIDATION_TRIPLES else {}

    def finalize_model(self) -> dict[str, Any]:
        if len(self.validation_queries) >= 2 * MIN_CALIBRATION_TRIPLES:
            self.model.config.calibration = fit_calibration(self.scorer, self.validation_queries)
        return self._compute_metrics() if len(self.validation_queries) else {}

    @classmethod
    def evaluate(cls, pipeline: LinkPredictor, data: DataSource, split: str, **options: Any) -> dict[str, Any]:
        """Return a ``LinkPredictionReport``. ``options`` are the flags of ``hf-kg evaluate``."""
        read_options = {name: options.pop(name) for name in ("format", "columns", "encoding") if name in options}
        options.pop("exact", None)  # Ranking always runs in fp32.
        if unsupported := options.keys() - {"raw", "typed", "rerank", "bootstrap"}:
            raise InputError(f"--{min(unsupported)} does not apply to a link prediction model", "Remove the option")
        if retriever := options.pop("rerank", None):
            if not isinstance(retriever.model, EmbeddingModel):
                raise InputError("--rerank requires a link prediction model", "Train one with --architecture complex")
            options["retriever"] = retriever.model.eval()
        return dict(evaluate_model(pipeline.model.eval(), read_triple_splits(data, **read_options), split, **options))

    def _compute_metrics(self) -> dict[str, Any]:
        ranks = self.scorer.compute_ranks(self.validation_queries).reshape(-1, 2, 2)
        return dict(summarize_ranks(ranks, f"filtered ranks of the heads and tails of {len(ranks)} validation triples"))


def _inherit_structure(recipe: Recipe, initial_model: EmbeddingModel) -> Recipe:
    """Return ``recipe`` with the ``dim`` and structural options of ``initial_model``. Raise on a conflict."""
    config = initial_model.config
    if (architecture_name := config.get_architecture_name()) != recipe.architecture:
        raise InputError(f"--init is a {architecture_name} model", f"Pass --architecture {architecture_name}")
    structure = {name: getattr(config, name) for name in defaults.STRUCTURAL_OPTIONS if hasattr(config, name)}
    requested = recipe.options | {"dim": recipe.dim}
    for name, value in (structure | {"dim": config.dim}).items():
        if requested.get(name) not in (None, value):
            raise InputError(f"{name}={requested[name]} differs from the --init model's {value}", f"Omit {name}")
    return replace(recipe, dim=config.dim, options=recipe.options | structure)


def _load_dataset(
    recipe: Recipe, initial_model: EmbeddingModel | None, named_splits: Mapping[str, NamedTriples] | None
) -> TripleDataset:
    """Return the dataset, holding out a validation split if there is none, and a test split if the data is unsplit."""
    options = defaults.resolve_data_options(recipe)
    named_splits = named_splits or _read_splits(recipe, options["columns"])
    fractions = {"validation": recipe.validation_share} if "validation" not in named_splits else {}
    if named_splits.keys() == {"train"}:
        fractions["test"] = options["test_share"]
    dataset, target = TripleDataset(initial_model), options["target"]
    dataset.add_splits(named_splits, fractions, recipe.seed, None if target is None else str(target))
    return dataset


def _read_splits(recipe: Recipe, columns: Columns) -> dict[str, list[Triple]]:
    """Read and merge the splits of ``recipe.train``. ``recipe.validation``, if set, replaces the validation split."""

    def read_source(source: DataSource, split: str) -> dict[str, list[Triple]]:
        splits = read_triple_splits(source, format=recipe.format, columns=columns, encoding=recipe.encoding)
        splits = {split: splits["train"]} if splits.keys() == {"train"} else splits
        if split not in splits:
            raise InputError(f"Found no {split} split", "Pass a file of triples", location=str(source))
        return splits

    named_splits: dict[str, list[Triple]] = {"train": []}
    for source in recipe.train:
        for split, triples in read_source(source, "train").items():
            named_splits.setdefault(split, []).extend(triples)
    if recipe.validation:
        sources = (read_source(source, "validation") for source in recipe.validation)
        named_splits["validation"] = [triple for splits in sources for triple in splits["validation"]]
    return named_splits


def _build_model(
    architecture: Architecture, dataset: TripleDataset, options: dict[str, Any], initial_model: EmbeddingModel | None
) -> EmbeddingModel:
    """Return a new model for ``dataset``. The leading rows of each parameter are copied from ``initial_model``."""
    config_fields = (*defaults.STRUCTURAL_OPTIONS, "dim", "dropout", "initializer_range")
    config = architecture.config(
        entities=list(dataset.vocabulary.entities),
        relations=list(dataset.vocabulary.relations),
        split_sizes=[len(triples) for triples in dataset.splits.values()],
        **{name: options[name] for name in config_fields if name in options},
    )
    model = architecture.model(config)
    model.known.copy_(torch.from_numpy(dataset.concatenate_splits()))
    if initial_model is not None:
        for parameter, initial_parameter in zip(model.parameters(), initial_model.parameters(), strict=True):
            parameter.detach()[: len(initial_parameter)] = initial_parameter.detach()
    return model


def _compute_fingerprint(model: EmbeddingModel) -> str:
    digest = hashlib.sha256(model.known.numpy())
    digest.update(repr((model.config.entities, model.config.relations, model.config.split_sizes)).encode())
    return digest.hexdigest()
