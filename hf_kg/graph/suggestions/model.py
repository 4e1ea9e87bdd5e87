"""The trained parameters of ``suggest``, and their safetensors file.

The file holds only numbers. They are indexed by the entities and relations of the graph that the fingerprint
identifies, so no name, id or text is stored.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hf_kg.common.files import atomic_write
from hf_kg.graph.suggestions.calibration import Calibration
from hf_kg.graph.suggestions.embeddings import Embeddings

# Increment it when the tensors, the features or the rule mining change: a file of another version is retrained.
FORMAT_VERSION = "1"


class SuggestionModel(NamedTuple):
    """Everything that is learned from a graph, except the rules, which are mined again in a fraction of the time.

    Attributes:
        embeddings: The embeddings, trained on all edges.
        weights: The ranking weight of each of ``FEATURE_NAMES``.
        calibration: The mapping from a candidate to its probability.
        top_keys: The keys of the most probable missing edges of the whole graph, by descending logit.
        top_logits: The calibrated logits of ``top_keys``.
        test_metrics: The ranking metrics of each method on held-out edges.
        test_edge_count: The number of those edges.
    """

    embeddings: Embeddings
    weights: np.ndarray
    calibration: Calibration
    top_keys: np.ndarray
    top_logits: np.ndarray
    test_metrics: dict[str, dict[str, float]]
    test_edge_count: int


def save_model(model: SuggestionModel, path: Path, fingerprint: str) -> None:
    """Replace ``path`` atomically, so that a concurrent reader gets the previous model or this one."""
    tensors = {"weights": model.weights, "top_keys": model.top_keys, "top_logits": model.top_logits}
    tensors |= {name: np.asarray(value) for name, value in model.calibration._asdict().items()}
    summary = json.dumps([model.test_metrics, model.test_edge_count])
    metadata = {"format_version": FORMAT_VERSION, "fingerprint": fingerprint, "summary": summary}
    with atomic_write(path, kind="graph") as temporary_path:
        temporary_path.write_bytes(save(tensors | model.embeddings._asdict(), metadata))


def load_model(path: Path, fingerprint: str) -> SuggestionModel | None:
    """Return ``None`` if ``path`` is missing, unreadable or corrupt, or has another version or ``fingerprint``."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if (metadata.get("format_version"), metadata.get("fingerprint")) != (FORMAT_VERSION, fingerprint):
                return None
            coefficients, relation_offsets, max_probability = map(file.get_tensor, Calibration._fields)
            return SuggestionModel(
                Embeddings(*map(file.get_tensor, Embeddings._fields)),
                file.get_tensor("weights"),
                Calibration(coefficients, relation_offsets, max_probability.item()),
                file.get_tensor("top_keys"),
                file.get_tensor("top_logits"),
                *json.loads(metadata["summary"]),
            )
    except OSError, SafetensorError:
        return None
