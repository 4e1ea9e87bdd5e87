"""``score_documents`` as an ``evaluate`` module."""

import json
from typing import Any

import datasets
import evaluate

from hf_kg.document import Document
from hf_kg.metrics.documents import score_documents

_USED_KEYS = ("text", "entities", "relations", "classes", "start", "end", "label", "cluster", "head", "tail", "between")


class RelationF1(evaluate.Metric):
    """Accepts ``Document`` objects or their dictionaries. Most keys are optional, so inputs are stored as JSON text."""

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string"))
        description = "Entity F1, and strict and boundary relation F1."
        return evaluate.MetricInfo(description, "", features, score_documents.__doc__)

    def add(self, *, prediction: Any, reference: Any) -> None:
        """Add one predicted document and its gold document."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add predicted documents and their gold documents."""
        super().add_batch(predictions=list(map(_dump_json, predictions)), references=list(map(_dump_json, references)))

    def _compute(self, predictions: list[str], references: list[str], **options: Any) -> dict[str, Any]:
        return dict(score_documents([*map(_load_json, references)], [*map(_load_json, predictions)], **options))


def _dump_json(document: Document | dict[str, Any]) -> str:
    return json.dumps(document.to_dict() if isinstance(document, Document) else document, default=str)


def _load_json(serialized: str) -> Document:
    def select_keys(record: dict[str, Any]) -> dict[str, Any]:
        # Rows of a dataset have null in place of an absent key.
        return {key: value for key, value in record.items() if key in _USED_KEYS and value is not None}

    return Document.from_dict({"text": ""} | json.loads(serialized, object_hook=select_keys))
