"""``score_classes`` as an ``evaluate`` module."""

from typing import Any

import datasets
import evaluate

from hf_kg.metrics.classes import score_classes


class ClassF1(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string"))
        description = "Micro, macro and weighted F1, with the official score of SemEval-2010 Task 8."
        return evaluate.MetricInfo(description, "", features, score_classes.__doc__)

    def _compute(self, predictions: list[str | None], references: list[str], **options: Any) -> Any:
        return score_classes(references, predictions, **options)
