"""The training task of the relation classifiers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F
from transformers import AutoModel, PreTrainedConfig, PreTrainedTokenizerBase

from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.formats.documents.marked import get_pair_label
from hf_kg.metrics.classes import score_classes
from hf_kg.metrics.counts import compute_f1_scores
from hf_kg.metrics.documents import score_documents
from hf_kg.models.backbones import load_backbone, resolve_model_options
from hf_kg.models.features import Features, warn_unknown_labels
from hf_kg.models.relation_classification.class_names import is_marked_pair, reverse_class
from hf_kg.models.relation_classification.configuration import RelationConfig
from hf_kg.models.relation_classification.examples import get_labelled_mask, label_pairs
from hf_kg.models.relation_classification.pipeline import RelationPipeline
from hf_kg.models.relation_classification.processing import MARKERS, MAX_MARKER_TOKENS, PairProcessor
from hf_kg.models.relation_classification.schema_inference import infer_schema
from hf_kg.nn.encoders import load_checkpoint_tokenizer, load_model
from hf_kg.training.defaults import select_default_encoder
from hf_kg.training.documents import DocumentTask
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Architecture, NewModel

# A teacher's probabilities are nearly one-hot on its own training pairs, so a temperature softens them.
TEACHER_TEMPERATURE = 2.0
TEACHER_WEIGHT = 0.5


class RelationTask(DocumentTask):
    """Trains on marked pairs, or on the related and unrelated candidate pairs of annotated documents."""

    task_type = "relation_classification"
    metric = "micro_f1"
    STATIC_DEFAULTS = {"learning_rate": 2e-3, "weight_decay": 0.1}  # noqa: RUF012

    @classmethod
    def create_model(
        cls, recipe: Recipe, architecture: Architecture, documents: list[Document], initial_pipeline: Any
    ) -> NewModel:
        config_class = architecture.config
        documents = list(compress(documents, get_labelled_mask(documents)))
        fields = {"reach": 0, "typed_markers": False} | infer_schema(documents)
        if initial_pipeline:
            fields = _merge_schemas(initial_pipeline.model.config, fields)
        defaults = {name: fields[name] for name in ("reach", "typed_markers")}
        options = resolve_model_options(recipe, config_class, initial_pipeline, teacher="", **defaults)
        run_options = {"teacher": options.pop("teacher")}
        if options["swap"] and fields.get("signatures"):
            raise InputError("swap is for marked pairs; a document's pairs are classified in both orders", "Omit swap")
        entity_labels = sorted({entity.label for document in documents for entity in document.entities})
        texts = [*(document.text for document in documents), *MARKERS, *entity_labels]
        default_encoder = select_default_encoder(documents)
        backbone = load_backbone(recipe, config_class, initial_pipeline, options, texts, default_encoder)
        options["window"] = backbone.clamp_window_size(options["window"], MAX_MARKER_TOKENS)
        fields["both_orders"] &= not options["swap"]
        config = config_class(**backbone.config_fields | fields | options)
        model = architecture.model(config)
        backbone.initialize_weights(model)
        return NewModel(replace(recipe, encoder=backbone.name), model, backbone.tokenizer, run_options)

    @classmethod
    def encode_documents(
        cls, config: RelationConfig, tokenizer: PreTrainedTokenizerBase, documents: Sequence[Document]
    ) -> list[Features]:
        processor = PairProcessor(config, tokenizer)
        rows = [(pair, name) for _, pair, name in label_pairs(documents, processor.build_pairs(documents))]
        warn_unknown_labels({name for _, name in rows}.difference(config.classes))
        rows = [(pair, name) for pair, name in rows if name in config.label2id]
        if config.swap:
            rows += [(pair.swap_entities(), reverse_class(name)) for pair, name in rows]
        return [processor.encode_pair(pair) | {"labels": config.label2id[name]} for pair, name in rows]

    @classmethod
    def score_outputs(cls, model: Any, outputs: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        config = model.config
        gold, predicted = (np.array(config.classes)[indices] for indices in (labels, outputs.argmax(-1)))
        if not config.signatures:
            report = score_classes(gold.tolist(), predicted.tolist())
            return {name: value for name, value in report.items() if isinstance(value, float)}
        is_gold, is_predicted = (~np.isin(names, config.unrelated) for names in (gold, predicted))
        scores = compute_f1_scores(*np.sum([is_gold & (gold == predicted), is_predicted, is_gold], axis=1))
        return {f"micro_{name}": value for name, value in scores.items()}

    def prepare_run(self, recipe: Recipe, documents: list[Document], initial_pipeline: Any) -> tuple[Recipe, Any, Any]:
        recipe, model, tokenizer, options = self.create_model(recipe, self.architecture, documents, initial_pipeline)
        config, self.processor = model.config, PairProcessor(model.config, tokenizer)
        examples = label_pairs(documents, self.processor.build_pairs(documents))
        document_indices, self.pairs, names = zip(*examples, strict=True)
        self.targets = F.one_hot(torch.tensor([config.label2id[name] for name in names]), len(config.classes)).float()
        self.reversed_ids = [config.label2id.get(reverse_class(name)) for name in config.classes]
        if teacher := options["teacher"]:
            self._soften_targets(_load_teacher(teacher, config.classes), documents, document_indices)
        self.lengths = list(map(len, self.pairs))
        return recipe, model, tokenizer

    def collate_batch(self, batch: np.ndarray) -> dict[str, Any]:
        pairs, targets = [self.pairs[index] for index in batch], self.targets[batch]
        if self.model.config.swap:
            swap_mask = torch.rand(len(pairs)) < 0.5
            pairs = [pair.swap_entities() if swap else pair for pair, swap in zip(pairs, swap_mask, strict=True)]
            targets = torch.where(swap_mask[:, None], targets[:, self.reversed_ids], targets)
        return self.processor.collate_batch(pairs) | {"labels": targets}

    @classmethod
    def compute_metrics(cls, gold: Sequence[Document], predicted: Sequence[Document], **options: Any) -> dict[str, Any]:
        if not any(document.relations for document in gold):
            return {"protocol": "There are no relations to score", "micro_f1": 0.0, "macro_f1": 0.0, "weighted_f1": 0.0}
        if not all(map(is_marked_pair, gold)):
            return _score_relations(gold, predicted, **options)
        if options.pop("symmetric", None):
            raise InputError("--symmetric does not apply to marked pairs", "Remove --symmetric")
        mask = get_labelled_mask(gold)
        gold_classes, predicted_classes = (map(get_pair_label, compress(side, mask)) for side in (gold, predicted))
        return dict(score_classes(list(gold_classes), [name or None for name in predicted_classes], **options))

    def get_example_arguments(self) -> str:
        return repr("<e1>Orla Venn</e1> founded <e2>Quillmark</e2> in Leeds.")

    def _soften_targets(self, teacher: RelationPipeline, documents: list[Document], indices: Sequence[int]) -> None:
        """Mix the teacher's probabilities into ``targets`` (Hinton et al. 2015, arXiv:1503.02531).

        ``indices`` gives the index in ``documents`` of each of ``pairs``.
        """
        logger.info("Computing teacher probabilities for %d pairs", len(self.pairs))
        teacher_pairs = {
            (index, pair.e1.entity_index, pair.e2.entity_index): pair
            for index, pairs in enumerate(teacher.preprocess(documents))
            for pair in pairs
        }
        predictions = dict(zip(teacher_pairs, teacher.predict_examples(list(teacher_pairs.values())), strict=True))
        for target, index, pair in zip(self.targets, indices, self.pairs, strict=True):
            if (probabilities := predictions.get((index, pair.e1.entity_index, pair.e2.entity_index))) is not None:
                softened = torch.from_numpy(probabilities) ** (1 / TEACHER_TEMPERATURE)
                target.lerp_(softened / softened.sum(), TEACHER_WEIGHT)


def _score_relations(gold: Sequence[Document], predicted: Sequence[Document], **options: Any) -> dict[str, Any]:
    """Score the relations of documents. Unrelated pairs are excluded: as the majority, they would hide errors."""
    report = score_documents(gold, predicted, **options)
    per_label = report["per_label"]["relation"]
    f1_scores, supports = zip(*((metrics["f1"], metrics["support"]) for metrics in per_label.values()), strict=True)
    return {
        "protocol": "micro, macro and support-weighted F1 of the relations between the gold entities",
        "micro_f1": report["relation_f1"],
        "macro_f1": float(np.mean(f1_scores)),
        "weighted_f1": float(np.average(f1_scores, weights=supports)),
        **{key: value for key, value in report.items() if key.startswith("relation_") and "boundary" not in key},
        "support": report["support"]["relation"],
        "per_label": per_label,
    }


def _merge_schemas(config: PreTrainedConfig, fields: dict[str, Any]) -> dict[str, Any]:
    """Return ``fields`` with the classes and signatures of a trained ``config``, whose classes keep their indices."""
    merged = {name: list(dict.fromkeys(getattr(config, name) + fields[name])) for name in ("classes", "unrelated")}
    signatures = fields.get("signatures", [])
    inherited = [signature for signature in config.signatures if signatures and signature not in signatures]
    return fields | merged | {"signatures": signatures + inherited}


def _load_teacher(name: str, classes: list[str]) -> RelationPipeline:
    model, tokenizer = load_model(AutoModel, name), load_checkpoint_tokenizer(name)
    if getattr(model.config, "classes", None) != classes:
        message = "The teacher's classes differ from those of the training data"
        raise InputError(message, "Train the teacher on the same data", location=name)
    return RelationPipeline(model, tokenizer)
