"""``score_tags`` as an ``evaluate`` module."""

from typing import Any

import datasets
import evaluate

from hf_kg.metrics.sequences import score_tags


class SpanF1(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        tags = datasets.List(datasets.Value("string"))
        features = datasets.Features(predictions=tags, references=tags)
        return evaluate.MetricInfo("Span F1 of tag sequences.", "", features, score_tags.__doc__)

    def _compute(self, predictions: list[list[str]], references: list[list[str]], **options: Any) -> Any:
        return score_tags(references, predictions, **options)
