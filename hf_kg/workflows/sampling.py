"""Selection of a varied, representative sample of documents."""

import hashlib
import heapq
import warnings
from collections.abc import Iterable

import numpy as np
from scipy.cluster.vq import kmeans2

from hf_kg.document import Document

MAX_CANDIDATES = 5_000
FEATURE_COUNT = 1021  # A prime, so that every character of a bigram affects its hash bucket.


def select_varied_documents(documents: Iterable[Document], max_count: int) -> list[Document]:
    """Return at most ``max_count`` documents with distinct, non-blank texts.

    A random subset of the corpus is clustered by its character bigrams, and the most central document of each cluster
    is selected. The result depends only on the set of texts, so a repeated run finds a teacher's answers in the cache.
    """
    candidates = _sample_distinct_texts(documents, max(MAX_CANDIDATES, max_count))
    if len(candidates) <= max_count:
        return candidates
    vectors = _compute_tfidf_vectors([document.text for document in candidates])
    # kmeans2 warns about empty clusters. Other candidates fill the sample in that case.
    with warnings.catch_warnings(action="ignore"):
        centroids, clusters = kmeans2(vectors, max_count, minit="points", rng=0)
    by_distance = np.argsort(np.linalg.norm(vectors - centroids[clusters], axis=1), kind="stable")
    central_indices = by_distance[np.unique(clusters[by_distance], return_index=True)[1]].tolist()
    indices = list(dict.fromkeys([*central_indices, *range(len(candidates))]))[:max_count]
    return [candidates[index] for index in sorted(indices)]


def _sample_distinct_texts(documents: Iterable[Document], max_count: int) -> list[Document]:
    """Return the documents whose texts have the smallest hashes. At most twice ``max_count`` are held in memory."""
    by_hash: dict[bytes, Document] = {}
    for document in documents:
        if document.text.strip():
            by_hash.setdefault(hashlib.sha256(document.text.encode(errors="surrogatepass")).digest(), document)
        if len(by_hash) >= 2 * max_count:
            by_hash = {key: by_hash[key] for key in heapq.nsmallest(max_count, by_hash)}
    return [by_hash[key] for key in heapq.nsmallest(max_count, by_hash)]


def _compute_tfidf_vectors(texts: list[str]) -> np.ndarray:
    """Return ``[texts, FEATURE_COUNT]`` unit vectors of hashed character bigrams."""
    counts = np.zeros((len(texts), FEATURE_COUNT), dtype=np.float32)
    for row, text in zip(counts, texts, strict=True):
        code_points = np.frombuffer(f" {text.casefold()}".encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
        row += np.bincount((code_points[:-1] * 131 + code_points[1:]) % FEATURE_COUNT, minlength=FEATURE_COUNT)
    vectors = np.log1p(counts) * np.log1p(len(texts) / (1 + np.count_nonzero(counts, axis=0)), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
