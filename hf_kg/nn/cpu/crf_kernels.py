"""The CRF's dynamic programming algorithms, compiled because torch would need a dozen calls per token.

All functions take a batch in this form:

- ``emissions``: ``[tokens, tags]`` in float64, with the sequences concatenated.
- ``offsets``: ``[sequences + 1]``. Sequence ``i`` is ``emissions[offsets[i] : offsets[i + 1]]``.
- ``transitions``: ``[tags + 1, tags + 1]``. Element ``[a, b]`` scores tag ``b`` after tag ``a``, and is ``-inf`` if
  the scheme forbids that. The last row is the start state and the last column is the end state.

In the loops, ``t`` is a token index, ``a`` a tag and ``b`` the tag that follows it.
"""

import numpy as np

from hf_kg.nn.cpu.jit import compile_kernel

# Emissions are clamped to this distance below a token's maximum, so that the allowed paths cannot all underflow.
_MIN_RELATIVE_EMISSION = -200.0


@compile_kernel
def _run_forward_backward(
    emissions: np.ndarray, potentials: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Run the scaled forward-backward algorithm (Rabiner 1989) on one sequence. ``potentials = exp(transitions)``.

    Returns:
        ``log_z, alpha, beta, weighted_beta``. The last is ``beta`` times the scaled emission potential, with one more
        row for the end state. Tag ``a`` has the marginal probability ``alpha[t, a] * beta[t, a]``, and the transition
        from it to ``b`` has ``alpha[t, a] * potentials[a, b] * weighted_beta[t + 1, b]``.
    """
    length, tag_count = emissions.shape
    alpha, beta = np.zeros((length, tag_count)), np.zeros((length, tag_count))
    weighted_beta = np.zeros((length + 1, tag_count + 1))
    log_z, incoming = 0.0, potentials[tag_count].copy()
    for t in range(length):
        max_emission, normalizer = emissions[t].max(), 0.0
        for b in range(tag_count):
            weighted_beta[t, b] = np.exp(max(emissions[t, b] - max_emission, _MIN_RELATIVE_EMISSION))
            alpha[t, b] = incoming[b] * weighted_beta[t, b]
            normalizer += alpha[t, b]
        log_z += max_emission + np.log(normalizer)
        incoming[:] = 0.0
        for a in range(tag_count):
            weighted_beta[t, a] /= normalizer
            weight = alpha[t, a] = alpha[t, a] / normalizer
            for b in range(tag_count + 1):
                incoming[b] += weight * potentials[a, b]
    weighted_beta[length, tag_count] = 1 / incoming[tag_count]
    transposed_potentials = potentials.T.copy()
    for t in range(length - 1, -1, -1):
        for b in range(tag_count + 1):
            weight = weighted_beta[t + 1, b]
            for a in range(tag_count):
                beta[t, a] += weight * transposed_potentials[b, a]
        for a in range(tag_count):
            weighted_beta[t, a] *= beta[t, a]
    return log_z + np.log(incoming[tag_count]), alpha, beta, weighted_beta


@compile_kernel
def compute_marginals(emissions: np.ndarray, transitions: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the log partition function of each sequence, and its gradients.

    Returns:
        ``log_z`` ``[sequences]``, the tags' marginal probabilities ``[tokens, tags]``, and the expected transition
        counts ``[sequences, tags + 1, tags + 1]``.
    """
    sequence_count, tag_count, potentials = len(offsets) - 1, emissions.shape[1], np.exp(transitions)
    log_z, marginals = np.zeros(sequence_count), np.zeros(emissions.shape)
    counts = np.zeros((sequence_count, tag_count + 1, tag_count + 1))
    for row in range(sequence_count):
        start, end = offsets[row], offsets[row + 1]
        if start == end:
            continue
        log_z[row], alpha, beta, weighted_beta = _run_forward_backward(emissions[start:end], potentials)
        for t in range(end - start):
            for a in range(tag_count):
                weight = alpha[t, a]
                marginals[start + t, a] = weight * beta[t, a]
                for b in range(tag_count + 1):
                    counts[row, a, b] += weight * weighted_beta[t + 1, b]
        for a in range(tag_count + 1):
            for b in range(tag_count + 1):
                counts[row, a, b] = potentials[a, b] * (weighted_beta[0, b] if a == tag_count else counts[row, a, b])
    return log_z, marginals, counts


@compile_kernel
def viterbi_decode(emissions: np.ndarray, transitions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return each token's tag ``[tokens]`` on the highest-scoring allowed path of its sequence."""
    tag_count = emissions.shape[1]
    path, scores = np.zeros(len(emissions), np.int64), emissions.copy()
    for row in range(len(offsets) - 1):
        incoming = transitions[tag_count].copy()
        for t in range(offsets[row], offsets[row + 1]):
            for b in range(tag_count):
                scores[t, b] += incoming[b]
                incoming[b] = -np.inf
            for a in range(tag_count):
                score = scores[t, a]
                for b in range(tag_count):
                    incoming[b] = max(incoming[b], score + transitions[a, b])
        next_tag = tag_count
        for t in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            for a in range(tag_count):
                if scores[t, a] + transitions[a, next_tag] > scores[t, path[t]] + transitions[path[t], next_tag]:
                    path[t] = a
            next_tag = path[t]
    return path


@compile_kernel
def decode_spans(
    emissions: np.ndarray, transitions: np.ndarray, offsets: np.ndarray, extends_span: np.ndarray, outside_tag: int
) -> list[tuple[int, int, int, int, float]]:
    """Return the spans of the Viterbi paths as ``(sequence index, start, end, last tag, probability)``.

    ``start`` and ``end`` are token indices within the sequence. ``extends_span[a, b]`` is whether tag ``b`` continues
    the span of tag ``a``. A span's probability is the sum over all paths that have its tags and do not continue it.
    """
    paths, potentials = viterbi_decode(emissions, transitions, offsets), np.exp(transitions)
    spans = []
    for row in range(len(offsets) - 1):
        path = paths[offsets[row] : offsets[row + 1]]
        if (path == outside_tag).all():
            continue
        _, alpha, beta, weighted_beta = _run_forward_backward(emissions[offsets[row] : offsets[row + 1]], potentials)
        start, prefix_weight = 0, 0.0
        for t, tag in enumerate(path):
            if tag == outside_tag:
                continue
            if t and extends_span[path[t - 1], tag]:
                prefix_weight *= potentials[path[t - 1], tag] * weighted_beta[t, tag] / beta[t, tag]
            else:
                start, prefix_weight = t, alpha[t, tag]
            if t + 1 == len(path) or not extends_span[tag, path[t + 1]]:
                suffix_weight = 0.0
                for b in range(len(potentials)):
                    suffix_weight += 0.0 if extends_span[tag, b] else potentials[tag, b] * weighted_beta[t + 1, b]
                spans.append((row, start, t + 1, tag, min(prefix_weight * suffix_weight, 1.0)))
    return spans
