"""The training task of UIE."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_kg.document import Document
from hf_kg.formats.uie_prompts import Prompter, PromptTemplate
from hf_kg.metrics.counts import MatchCounts
from hf_kg.models.features import Features, collate_features
from hf_kg.models.uie.configuration import UieConfig
from hf_kg.models.uie.pretrained import load_pretrained_uie
from hf_kg.models.uie.processing import PromptedWindow, build_prompted_windows, pair_boundaries
from hf_kg.nn.encoders import load_tokenizer
from hf_kg.schema import Labels, Schema, format_class_prompt
from hf_kg.text import detect_language
from hf_kg.training.defaults import select_default_encoder
from hf_kg.training.documents import ExtractionTask, warn_unlearnable
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Architecture, NewModel

NEGATIVE_RATIO = 3


class UieTask(ExtractionTask):
    """Trains on every prompt that has an answer, and on ``negative_ratio`` times as many prompts without one."""

    @classmethod
    def create_model(
        cls, recipe: Recipe, architecture: Architecture, documents: list[Document], initial_pipeline: Any
    ) -> NewModel:
        text_sample = " ".join(document.text[:200] for document in documents[:500])
        language = "en" if detect_language(text_sample) == "en" else "ch"
        defaults = {"window": 384, "language": language, "class_prefix": "情感倾向", "negative_ratio": NEGATIVE_RATIO}
        options = recipe.resolve_options(defaults)
        if initial_pipeline:
            model, tokenizer = initial_pipeline.model, initial_pipeline.tokenizer
        else:
            name = recipe.encoder or select_default_encoder(documents)
            recipe, model, tokenizer = replace(recipe, encoder=name), load_pretrained_uie(name), load_tokenizer(name)
        labels = Labels.from_documents(documents)
        classes = sorted({*labels.text_classes, *labels.span_classes})
        template = PromptTemplate(options["language"], options["class_prefix"], classes)
        model.config.update({"window": options["window"], "language": template.language})
        model.config.update(_infer_schema(documents, format_class_prompt(template.options, template.prefix)))
        return NewModel(recipe, model, tokenizer, {"negative_ratio": options["negative_ratio"]})

    @classmethod
    def encode_documents(
        cls,
        config: UieConfig,
        tokenizer: PreTrainedTokenizerBase,
        documents: Sequence[Document],
        negative_ratio: int = NEGATIVE_RATIO,
        seed: int = 0,
    ) -> list[Features]:
        queries = Prompter(documents, _get_template(config)).sampled(range(len(documents)), negative_ratio, seed)
        windows_by_query = build_prompted_windows(tokenizer, config, [(item.prompt, item.content) for item in queries])
        examples, skipped_answers = [], []
        for query, windows in zip(queries, windows_by_query, strict=True):
            targets = [np.zeros((len(window), 2), dtype=np.int8) for window in windows]
            for answer in query.answers:
                token_spans = [_find_answer_tokens(window, answer) for window in windows]
                if not any(token_spans):
                    skipped_answers.append(f"{answer['text'][:30]!r} for {query.prompt!r}")
                for target, token_span in zip(targets, token_spans, strict=True):
                    if token_span:
                        target[token_span, (0, 1)] = 1
            examples += [window.to_features() | {"labels": row} for window, row in zip(windows, targets, strict=True)]
        reason = "a boundary is inside a token or a word, or no window contains them"
        warn_unlearnable("answers", skipped_answers, reason)
        return examples

    @classmethod
    def score_outputs(cls, model: Any, outputs: tuple[np.ndarray, ...], labels: np.ndarray) -> dict[str, float]:
        is_predicted = (np.stack(outputs, -1) > 0) & (labels >= 0)
        gold, predicted = ([set(pair_boundaries(*row.T)) for row in masks] for masks in (labels == 1, is_predicted))
        scores = MatchCounts(zip(gold, predicted, strict=True)).compute_micro_scores(np.arange(len(labels)))
        return {f"answer_{name}": value for name, value in scores.items()}

    def prepare_run(self, recipe: Recipe, documents: list[Document], initial_pipeline: Any) -> tuple[Recipe, Any, Any]:
        recipe, model, tokenizer, options = self.create_model(recipe, self.architecture, documents, initial_pipeline)
        self.examples: list[Features] = []
        for corpus in self.corpora:
            self.examples += self.encode_documents(model.config, tokenizer, corpus.train, seed=recipe.seed, **options)
        self.lengths = [len(example["input_ids"]) for example in self.examples]
        return recipe, model, tokenizer

    def collate_batch(self, batch: np.ndarray) -> dict[str, Any]:
        return collate_features([self.examples[index] for index in batch], self.tokenizer.pad_token_id)


def _get_template(config: UieConfig) -> PromptTemplate:
    """Return the template of the prompts in ``config.schema``, which has at most one distinct class prompt."""
    names = [*config.schema, *(name for children in config.schema.values() for name in children)]
    if class_prompt := next((name for name in names if Schema(name).options), None):
        return PromptTemplate(config.language, class_prompt.rpartition("[")[0], Schema(class_prompt).options)
    return PromptTemplate(config.language)


def _find_answer_tokens(example: PromptedWindow, answer: Mapping[str, Any]) -> tuple[int, int] | None:
    """Return the first and last token of ``answer``. A negative start marks a class option in the prompt."""
    if answer["start"] < 0:
        return example.options.get(answer["text"])
    return example.find_token_span(answer["start"], answer["end"])


def _infer_schema(documents: Sequence[Document], class_prompt: str) -> dict[str, Any]:
    """Return the ``schema`` and ``tail_labels`` fields of ``UieConfig``."""
    schema: dict[str, set[str]] = defaultdict(set)
    tail_label_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for document in documents:
        if document.classes:
            schema[class_prompt] = set()
        for entity in document.entities:
            schema[entity.label].update([class_prompt] if entity.classes else [])
        for relation in document.relations:
            schema[document.entities[relation.head].label].add(relation.label)
            tail_label_counts[relation.label][document.entities[relation.tail].label] += 1
    return {
        "schema": {label: sorted(children) for label, children in sorted(schema.items())},
        "tail_labels": {name: counts.most_common(1)[0][0] for name, counts in sorted(tail_label_counts.items())},
    }
