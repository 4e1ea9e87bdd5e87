"""``score_ranks`` as an ``evaluate`` module."""

from typing import Any

import datasets
import evaluate

from hf_kg.metrics.ranks import score_ranks


class Ranks(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(predictions=datasets.Value("float64"))
        description = "MR, MRR and Hits@k. The predictions are the ranks of the true answers."
        return evaluate.MetricInfo(description, "", features, score_ranks.__doc__)

    def _compute(self, predictions: list[float], **options: Any) -> Any:
        return score_ranks(predictions, **options)
