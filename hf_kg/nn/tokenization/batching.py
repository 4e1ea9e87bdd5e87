"""Batching by length, which minimizes padding.

Batch sizes and lengths are rounded, because a CPU compiles and caches kernels for each new input shape.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

# A rounded length has this many significant bits, which gives eight lengths between two powers of two.
_LENGTH_BITS = 4


def make_training_batches(lengths: Sequence[int], batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return shuffled batches of example indices. Noise on ``lengths`` varies the batches between epochs."""
    order = np.argsort(np.asarray(lengths) * rng.uniform(0.92, 1.08, len(lengths)), kind="stable")
    batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def make_inference_batches(lengths: Sequence[int], max_tokens: int, max_size: int | None = None) -> Iterator[list[int]]:
    """Yield example indices, longest first, in batches of up to ``max_tokens`` tokens and ``max_size`` rows."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        width = get_padded_length(lengths[order[start]])
        candidates = order[start : start + min(max(max_tokens // width, 1), max_size or max_tokens)]
        # From 256 tokens a batch runs at full throughput, so padding a shorter example costs more than a new batch.
        batch_size = sum(lengths[index] >= 0.85 * width or row * width < 256 for row, index in enumerate(candidates))
        batch_size = round_down(batch_size, bits=3)
        yield candidates[:batch_size]
        start += batch_size


def get_padded_length(length: int) -> int:
    """Return ``length`` rounded up to an even number with four significant bits, or 1 if it is 0."""
    return length + -length % max(_get_rounding_unit(length, _LENGTH_BITS), 2) or 1


def round_down(number: int, bits: int = _LENGTH_BITS) -> int:
    """Return ``number`` rounded down to ``bits`` significant bits."""
    return number - number % _get_rounding_unit(number, bits)


def _get_rounding_unit(number: int, bits: int) -> int:
    return 1 << max(number.bit_length() - bits, 0)


def pad_sequences(sequences: Sequence[np.ndarray], value: int = 0) -> Tensor:
    """Stack arrays that differ only in their first dimension, padding each on the right with ``value``."""
    length = get_padded_length(max(map(len, sequences)))
    padded = np.full((len(sequences), length, *sequences[0].shape[1:]), value, dtype=sequences[0].dtype)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(padded)


def collate_encoder_inputs(input_ids: Sequence[np.ndarray], pad_token_id: int | None) -> dict[str, Tensor]:
    """Return the padded ``input_ids`` and their ``attention_mask``, each of shape ``[batch, length]``."""
    masks = [np.ones(len(ids), dtype=np.int64) for ids in input_ids]
    return {"input_ids": pad_sequences(input_ids, pad_token_id or 0), "attention_mask": pad_sequences(masks)}
