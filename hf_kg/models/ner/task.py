"""The training task of the taggers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.metrics.sequences import score_tags
from hf_kg.models.backbones import load_backbone, resolve_model_options
from hf_kg.models.features import Features, collate_features, remove_unknown_labels
from hf_kg.models.ner.configuration import TaggerConfig
from hf_kg.models.ner.modeling import find_frequent_bigrams
from hf_kg.models.ner.processing import IGNORE_INDEX, tag_windows
from hf_kg.nn.tokenization.words import split_word_windows
from hf_kg.schema import Labels
from hf_kg.training.defaults import are_single_sentences, select_default_encoder
from hf_kg.training.documents import AnnotationTask, warn_unlearnable
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Architecture, NewModel


class TaggerTask(AnnotationTask):
    """Trains ``bilstm-crf`` or ``encoder-crf`` on the entities of annotated documents."""

    task_type = "tagging"
    metric = "entity_f1"
    STATIC_DEFAULTS = {"learning_rate": 5e-3, "weight_decay": 0.05}  # noqa: RUF012

    @classmethod
    def create_model(
        cls, recipe: Recipe, architecture: Architecture, documents: list[Document], initial_pipeline: Any
    ) -> NewModel:
        config_class = architecture.config
        if not (labels := Labels.from_documents(documents).entities):
            raise InputError("No training document has an entity", "Annotate more documents, or pass --validation")
        defaults = {"by_sentence": are_single_sentences(documents), "windows_per_epoch": 0}
        options = resolve_model_options(recipe, config_class, initial_pipeline, **defaults)
        run_options = {"windows_per_epoch": options.pop("windows_per_epoch")}
        texts, default_encoder = [document.text for document in documents], select_default_encoder(documents)
        backbone = load_backbone(recipe, config_class, initial_pipeline, options, texts, default_encoder)
        options["window"] = backbone.clamp_window_size(options["window"])
        options["entity_labels"] = list(dict.fromkeys([*backbone.config_fields.get("entity_labels", []), *labels]))
        config, tokenizer = config_class(**backbone.config_fields | options), backbone.tokenizer
        if has_new_bigrams := not initial_pipeline and options.get("bigrams"):
            windows = chain.from_iterable(split_word_windows(tokenizer, texts, config.window, config.by_sentence))
            bigram_keys = find_frequent_bigrams([window.input_ids for window in windows], config.bigrams)
            config.bigrams = len(bigram_keys)
        model = architecture.model(config)
        backbone.initialize_weights(model)
        if has_new_bigrams and config.bigrams:
            model.bigrams.keys.copy_(bigram_keys)
        return NewModel(replace(recipe, encoder=backbone.name), model, tokenizer, run_options)

    @classmethod
    def encode_documents(
        cls, config: TaggerConfig, tokenizer: PreTrainedTokenizerBase, documents: Sequence[Document]
    ) -> list[Features]:
        texts = [document.text for document in documents]
        windows_by_document = split_word_windows(tokenizer, texts, config.window, config.by_sentence)
        examples, unlearnable = [], []
        documents = remove_unknown_labels(documents, config.entity_labels)
        for document, windows in zip(documents, windows_by_document, strict=True):
            rows, skipped = tag_windows(document, windows, config.label2id)
            for window, labels in zip(windows, rows, strict=True):
                examples.append({"input_ids": window.input_ids, "labels": labels})
            unlearnable += [f"{document.location} {document.text[start:end][:40]!r}" for start, end, _ in skipped]
        reason = "they overlap a longer entity, have a boundary inside a token or word, or fit in no window"
        warn_unlearnable("entities", unlearnable, reason)
        return examples

    @classmethod
    def score_outputs(cls, model: Any, outputs: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        mask, tags = labels != IGNORE_INDEX, np.array(model.crf.tags)
        paths = model.crf.decode(torch.from_numpy(outputs), torch.from_numpy(mask))
        gold = [tags[row[row != IGNORE_INDEX]].tolist() for row in labels]
        report = score_tags(gold, [tags[path].tolist() for path in paths])
        return {"entity_f1": report["f1"], "entity_precision": report["precision"], "entity_recall": report["recall"]}

    def prepare_run(self, recipe: Recipe, documents: list[Document], initial_pipeline: Any) -> tuple[Recipe, Any, Any]:
        recipe, model, tokenizer, options = self.create_model(recipe, self.architecture, documents, initial_pipeline)
        self.windows_per_epoch, config = options["windows_per_epoch"], model.config
        self.examples: list[Features] = []
        for corpus in self.corpora:
            entity_labels = corpus.labels.entities
            mask = {"tag_mask": np.array([tag == "O" or tag[2:] in entity_labels for tag in config.label2id])}
            self.examples += [example | mask for example in self.encode_documents(config, tokenizer, corpus.train)]
        self.lengths = [len(example["input_ids"]) for example in self.examples]
        return recipe, model, tokenizer

    def make_batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        return super().make_batches(rng)[: math.ceil(self.windows_per_epoch / self.recipe.batch_size) or None]

    def collate_batch(self, batch: np.ndarray) -> dict[str, Any]:
        return collate_features([self.examples[index] for index in batch], self.tokenizer.pad_token_id)
