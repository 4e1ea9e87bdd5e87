"""Uncertainty sampling with a diversity penalty, to choose the documents to annotate next."""

import heapq
import math
from collections.abc import Iterable

from hf_kg.document import Document

CANDIDATES_PER_SELECTION = 20


def select_uncertain_documents(documents: Iterable[Document], max_count: int) -> list[Document]:
    """Greedily select documents by uncertainty times novelty.

    A document's novelty is the smallest fraction of its character trigrams that a selected document lacks.

    Args:
        documents: Documents with a model's predictions.
        max_count: The maximum number of documents to select.

    Returns:
        The selected documents, in descending order of uncertainty times novelty.
    """
    candidates = heapq.nlargest(CANDIDATES_PER_SELECTION * max_count, documents, key=_compute_uncertainty)
    trigrams = [{document.text[start : start + 3] for start in range(len(document.text))} for document in candidates]
    uncertainties, novelties = list(map(_compute_uncertainty, candidates)), dict.fromkeys(range(len(candidates)), 1.0)
    selected: list[Document] = []
    while novelties and len(selected) < max_count:
        best_index = max(novelties, key=lambda index: uncertainties[index] * novelties[index])
        selected.append(candidates[best_index])
        del novelties[best_index]
        for index, novelty in novelties.items():
            novelties[index] = min(novelty, len(trigrams[index] - trigrams[best_index]) / max(len(trigrams[index]), 1))
    return selected


def _compute_uncertainty(document: Document) -> float:
    """Return the summed Bernoulli variance of the predictions, discounted by length, which costs annotation time.

    The offset 0.02 keeps the result positive for a text without predictions, which may be out of distribution.
    """
    probabilities = [entity.score or 0.0 for entity in document.entities]
    probabilities += [*(relation.score or 0.0 for relation in document.relations), *document.class_scores.values()]
    variance = sum(probability * (1 - probability) for probability in probabilities)
    return (variance + 0.02) / math.sqrt(len(document.text) + 50) if document.text.strip() else 0.0
