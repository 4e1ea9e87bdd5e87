"""The training task of the extractor."""

import warnings
from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from accelerate.utils import send_to_device
from transformers import PreTrainedTokenizerBase

from hf_kg.document import UNKNOWN_TYPE, Document
from hf_kg.entity_labels import match_entity_labels, rename_entity_labels
from hf_kg.errors import InputError, InputWarning
from hf_kg.metrics.counts import compute_f1_scores
from hf_kg.models.extractor.calibration import MIN_SCORE, apply_precision_target, fit_calibration
from hf_kg.models.extractor.configuration import ExtractorConfig
from hf_kg.models.extractor.incremental import (
    RECIPE_DEFAULTS,
    add_predicted_entities,
    extend_schema,
    has_negative_spans,
    is_incremental_run,
)
from hf_kg.models.extractor.modeling import TARGET_KINDS, ExtractorModel
from hf_kg.models.extractor.processing import ExampleBuilder
from hf_kg.models.extractor.schema_inference import infer_schema
from hf_kg.models.features import Features, collate_features, remove_unknown_labels, warn_unknown_labels
from hf_kg.nn.encoders import get_max_window_size, load_encoder_config, load_pretrained_weights, load_tokenizer
from hf_kg.nn.tokenization.windows import split_windows
from hf_kg.schema import Labels
from hf_kg.training.defaults import select_default_encoder
from hf_kg.training.documents import ExtractionTask, warn_unlearnable
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Architecture, NewModel


class ExtractorTask(ExtractionTask):
    """Trains on every annotation kind in the documents, and infers the schema from them.

    Attributes:
        teacher: In incremental training, a frozen copy of the model at the start of the run.
    """

    teacher: ExtractorModel | None = None

    def __init__(
        self, recipe: Recipe, architecture: Architecture, initial_pipeline: Any = None, **options: Any
    ) -> None:
        super().__init__(recipe, architecture, initial_pipeline, **options)
        if self.teacher:
            self.model.config.spaced_punctuation = initial_pipeline.model.config.spaced_punctuation

    @classmethod
    def create_model(
        cls, recipe: Recipe, architecture: Architecture, documents: list[Document], initial_pipeline: Any
    ) -> NewModel:
        if initial_pipeline:
            base_config, tokenizer = initial_pipeline.model.config, initial_pipeline.tokenizer
        else:
            name = recipe.encoder or select_default_encoder(documents)
            recipe, tokenizer = replace(recipe, encoder=name), load_tokenizer(name)
            base_config = ExtractorConfig(encoder_config=load_encoder_config(name), encoder_name=name)
        is_incremental = is_incremental_run(recipe, documents)
        fields = _resolve_config_fields(recipe, documents, tokenizer, base_config, is_incremental)
        config = ExtractorConfig(**fields)
        model = ExtractorModel(config)
        if initial_pipeline:
            transfer_weights(initial_pipeline.model, model)
        else:
            load_pretrained_weights(model.encoder, config.encoder_name)
        return NewModel(recipe, model, tokenizer, {"incremental": is_incremental})

    @classmethod
    def encode_documents(
        cls,
        config: ExtractorConfig,
        tokenizer: PreTrainedTokenizerBase,
        documents: Sequence[Document],
        supervised: Labels | None = None,
        initial_config: ExtractorConfig | None = None,
    ) -> list[Features]:
        labels = Labels(config.entity_labels, config.relation_labels, config.text_classes, config.span_class_labels)
        actual = Labels.from_documents(documents)
        warn_unknown_labels({*actual.text_classes, *actual.span_classes} - {*labels.text_classes, *labels.span_classes})
        documents = remove_unknown_labels(documents, [*labels.entities, UNKNOWN_TYPE], labels.relations)
        builder, examples = ExampleBuilder(config, supervised or labels, initial_config), []
        texts = [document.text for document in documents]
        windows = split_windows(tokenizer, texts, config.window, config.by_sentence, config.by_paragraph)
        for document, document_windows in zip(documents, windows, strict=True):
            examples += [example.to_features() for example in builder.build_examples(document, document_windows)]
        reason = "a boundary is inside a token or a word, or no window contains them"
        warn_unlearnable("entities", builder.skipped_entities, reason)
        warn_unlearnable("relations", builder.skipped_relations, "no window contains both of their entities")
        return examples

    @classmethod
    def score_outputs(cls, model: Any, outputs: np.ndarray, labels: Any) -> dict[str, float]:
        return {
            f"{kind}_{name}": value
            for kind, counts in zip(TARGET_KINDS, outputs.sum(0), strict=True)
            if counts[2]
            for name, value in compute_f1_scores(*counts).items()
        }

    def prepare_run(self, recipe: Recipe, documents: list[Document], initial_pipeline: Any) -> tuple[Recipe, Any, Any]:
        if not initial_pipeline and not has_negative_spans(documents):
            message = "Every training document is partial, so a new model has no span that is known not to be an entity"
            hint = "Pass --init with the model to update (en or zh for a starter), or add fully annotated --train data"
            raise InputError(message, hint)
        initial_config = initial_pipeline.model.config if is_incremental_run(recipe, documents) else None
        if initial_config:
            self._rename_synonyms(Labels.from_documents(documents).entities, initial_config.entity_labels)
            documents = [document for corpus in self.corpora for document in corpus.train]
        recipe, model, tokenizer, _ = self.create_model(recipe, self.architecture, documents, initial_pipeline)
        if initial_config:
            recipe, self.teacher = recipe.with_defaults(**RECIPE_DEFAULTS), deepcopy(model).eval()
        self.equivalent_relations, model.config.equivalent_relations = model.config.equivalent_relations, []
        self.examples: list[Features] = []
        for corpus in self.corpora:
            labels = corpus.labels
            train = add_predicted_entities(initial_pipeline, corpus.train, labels) if self.teacher else corpus.train
            self.examples += self.encode_documents(model.config, tokenizer, train, labels, initial_config)
        self.lengths = [len(example["input_ids"]) for example in self.examples]
        return recipe, model, tokenizer

    def _rename_synonyms(self, labels: Collection[str], model_labels: Collection[str]) -> None:
        """Replace each of ``labels`` with its synonym in ``model_labels``, so that ``ORG`` trains ``organization``."""
        synonyms = match_entity_labels(labels, model_labels)
        for split in (self.validation, *(split for item in self.corpora for split in (item.train, item.validation))):
            split[:] = [rename_entity_labels(document, synonyms) for document in split]

    def collate_batch(self, batch: np.ndarray) -> dict[str, Any]:
        inputs = collate_features([self.examples[index] for index in batch], self.tokenizer.pad_token_id)
        if self.teacher:
            self.teacher.to(device := self.model.device)
            inputs["teacher_logits"] = self.teacher.compute_target_logits(**send_to_device(inputs, device))
        return inputs

    def finalize_model(self) -> dict[str, Any]:
        config = self.model.config
        for kind, labels in (("entity", config.entity_labels), ("relation", config.relation_labels)):
            if labels and self.validation and not self.teacher:
                config.thresholds[kind] = MIN_SCORE
                fit_calibration(config, kind, self.validation, self.predict_validation())
            if labels and self.recipe.precision:
                try:
                    apply_precision_target(config, kind, self.recipe.precision)
                except InputError as error:
                    warnings.warn(f"{error}. Using the default threshold", InputWarning, stacklevel=1)
        metrics = self.validate()
        # Set after validation, since validation data lists a fact under each of its equivalent labels.
        config.equivalent_relations = self.equivalent_relations
        return metrics


def _resolve_config_fields(
    recipe: Recipe,
    documents: Sequence[Document],
    tokenizer: PreTrainedTokenizerBase,
    base_config: ExtractorConfig,
    is_incremental: bool,
) -> dict[str, Any]:
    """Return the config fields. Options default to values inferred from ``documents``, or else to ``base_config``."""
    max_window = get_max_window_size(base_config.encoder_config)

    def count_max_tokens(texts: list[str]) -> int:
        # Only the start of the longest texts is tokenized, which bounds the cost on large corpora.
        prefixes = [text[: 8 * max_window] for text in sorted(texts, key=len)[-200:]] or [""]
        return max(len(ids) for ids in tokenizer(prefixes, add_special_tokens=False, verbose=False)["input_ids"])

    entity_texts = [entity.text for document in documents for entity in document.entities]
    fields = extend_schema(base_config, documents) if is_incremental else infer_schema(documents)
    defaults = {
        "window": min(max(count_max_tokens([document.text for document in documents]), 64), 384, max_window),
        **{name: fields[name] for name in ("by_sentence", "by_paragraph")},
        "equivalent_relations": list(base_config.equivalent_relations),
        "max_span": max(count_max_tokens(entity_texts) + 4, 16),
        **{name: getattr(base_config, name) for name in ("span_size", "pair_size", "dropout")},
    }
    if is_incremental:
        defaults |= {"window": base_config.window, "max_span": base_config.max_span}
    fields |= recipe.resolve_options(defaults | {"incremental": is_incremental})
    del fields["incremental"]
    if not 4 <= fields["window"] <= max_window:
        raise InputError(f"window is {fields['window']}", f"It must be from 4 to {max_window} for this encoder")
    return fields | {"encoder_config": base_config.encoder_config, "encoder_name": base_config.encoder_name}


def transfer_weights(source: ExtractorModel, target: ExtractorModel) -> None:
    """Copy the weights of ``source`` into ``target``, whose labels may differ.

    Label-specific rows are matched by label name. New labels, and weights of another shape, keep their initialization.
    """
    row_label_getters = {
        "span_scorer.first_last": lambda config: list(product(("first", "last"), config.entity_labels)),
        "pair_scorer.labels": lambda config: config.entity_labels,
        "pair_scorer.output": lambda config: config.relation_labels,
        "span_classifier": lambda config: config.span_class_labels,
        "text_classifier": lambda config: config.text_classes,
    }
    source_weights = source.state_dict()
    target.encoder.merged_adapter = getattr(source.encoder, "merged_adapter", None)
    for name, weight in target.state_dict().items():
        source_weight, get_row_labels = source_weights.get(name), row_label_getters.get(name.rpartition(".")[0])
        if source_weight is not None and get_row_labels and source_weight.shape[1:] == weight.shape[1:]:
            source_rows = dict(zip(get_row_labels(source.config), source_weight, strict=True))
            for label, row in zip(get_row_labels(target.config), weight, strict=True):
                row.copy_(source_rows.get(label, row))
        elif source_weight is not None and source_weight.shape == weight.shape:
            weight.copy_(source_weight)
