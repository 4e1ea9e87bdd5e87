"""The models that the app offers. Requests select a model by title, so they cannot load an arbitrary name or path."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from hf_kg.app import limits
from hf_kg.app.progress import ProgressAnnotator, show_status
from hf_kg.common.progress import logger
from hf_kg.document import Document
from hf_kg.errors import InputError
from hf_kg.hub.locations import pin_model_revision
from hf_kg.inference import pipeline, select_models
from hf_kg.inference.labels import LabelTree, get_model_labels, parse_schema
from hf_kg.inference.zero_shot import CHAT_PREFIX, is_zero_shot_model
from hf_kg.schema import Schema
lazy from hf_kg.auto import get_task_class

STARTER = "Starter for the text's language"

ModelChain = tuple[str, ...]
"""One model name, or a tagger followed by a relation classifier. The empty chain selects the starters."""


class ModelRegistry:
    """Caches pipelines. It loads ``names`` eagerly, to group them by task type, and each starter lazily.

    Attributes:
        names: The directory, starter name or zero-shot name of each model, by title.
        annotators: The model chains that annotate raw text, by title.
        pair_scorers: The model chains that score a marked entity pair, by title.
        link_predictors: The directory of each link prediction model, by title.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.load_pipeline = cache(_load_pipeline)
        self.names = {
            title: name if is_zero_shot_model(name) else pin_model_revision(name)
            for title, name in _assign_titles(names).items()
        }
        self._quota = limits.ZeroShotQuota()
        self.annotators: dict[str, ModelChain] = {}
        self.pair_scorers: dict[str, ModelChain] = {}
        self.link_predictors: dict[str, str] = {}
        tagger_titles, classifier_titles = [], []
        for title, name in self.names.items():
            logger.info("Loading %s", name)
            model_pipeline = self.load_pipeline(name)
            if is_zero_shot_model(name):
                self.annotators[title] = (name,)
                continue
            if (task_type := get_task_type(model_pipeline)) == "link_prediction":
                self.link_predictors[title] = name
                continue
            if task_type == "relation_classification":
                classifier_titles.append(title)
            else:
                self.annotators[title] = (name,)
            if (labels := model_pipeline.labels).relations:
                self.pair_scorers[title] = (name,)
            elif labels.entities:
                tagger_titles.append(title)
        for tagger, classifier in product(tagger_titles, classifier_titles):
            self.annotators[f"{tagger} + {classifier}"] = self.names[tagger], self.names[classifier]
        self.annotators[STARTER] = self.pair_scorers[STARTER] = ()

    def create_annotator(self, chain: ModelChain, schema_text: str, documents: Sequence[Document]) -> ProgressAnnotator:
        """Return an annotator that reports its progress through ``documents``."""
        schema = parse_schema_field(schema_text, lambda: get_model_labels(self.load_pipelines(chain, documents)))
        if any(map(is_zero_shot_model, chain)):
            if schema is None:
                raise InputError("This model has no labels of its own", "Enter labels in Schema, or click an example")
            self._quota.consume(document.text for document in documents)
        return ProgressAnnotator(self.load_pipeline, chain, schema, sum(len(document.text) for document in documents))

    def load_pipelines(self, chain: ModelChain, documents: Sequence[Document]) -> list[Any]:
        """Return the pipelines of ``chain``. An empty chain selects the starter for the language of ``documents``."""
        chains = {chain} if chain else {select_models(chain, document) for document in documents} - {()}
        if not chains:
            raise InputError("The starter depends on the language of the text", "Enter or upload some text first")
        if len(chains) > 1:
            message = "The documents are in English and Chinese, and the two starters have different labels"
            raise InputError(message, "Submit one language per request, or leave Schema empty")
        return list(map(self.load_pipeline, chains.pop()))


def get_model_chain(chains_by_title: dict[str, ModelChain], title: str | None) -> ModelChain:
    """Return the chain for the value ``title`` of a Model dropdown."""
    if title not in chains_by_title:
        raise InputError("No model is selected", "Select one under Model")
    return chains_by_title[title]


def parse_schema_field(text: str | None, get_labels: Callable[[], LabelTree]) -> Schema | None:
    """Parse the value of a Schema editor. Only the result may be passed on: ``Schema.parse`` reads a path as a file."""
    limits.check_field_length(text or "", "Schema", limits.MAX_SCHEMA_LENGTH)
    if schema := parse_schema(text, get_labels):
        limits.check_descriptions(schema)
    return schema


def get_task_type(model_pipeline: Any) -> str:
    return get_task_class(model_pipeline.model).task_type


def _load_pipeline(name: str) -> Any:
    show_status("Loading the model, and downloading it if it is not cached")
    model_pipeline: Any = pipeline(name)
    if name.startswith(CHAT_PREFIX):
        # Cached answers quote a user's text, and would outlast the session.
        model_pipeline.cache_path = None
    return model_pipeline


def _assign_titles(names: Sequence[str]) -> dict[str, str]:
    """Return ``names`` by title. A title is the last path component, so that the page shows no server path."""
    names_by_title: dict[str, str] = {}
    for number, name in enumerate(dict.fromkeys(map(str, names)), 1):
        prefix, separator, path = name.partition(":") if is_zero_shot_model(name) else ("", "", name)
        title = prefix + separator + Path(path).resolve().name
        names_by_title[f"{title} ({number})" if title in names_by_title else title] = name
    return names_by_title
