"""The extractor's span and pair scorers. Their attribute names are state-dict keys of saved checkpoints."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_kg.nn.cpu.layers import Dropout

DISTANCE_BUCKET_COUNT = 12
# Nearly all candidates are negative. This logit offset saves about 100 training steps, which matters on small data.
NEGATIVE_BIAS_INIT = -4.0
MASKED_LOGIT = -1e4
PAIR_BATCH_SIZE = 8192


class SpanScorer(nn.Module):
    """Efficient GlobalPointer (Su et al. 2022, arXiv:2208.03054), limited to spans of ``max_span`` tokens.

    ``score(i, j, label) = rotary(q_i) · rotary(k_j) / sqrt(head_size) + start_i[label] + end_j[label]``
    """

    def __init__(self, hidden_size: int, label_count: int, head_size: int, max_span: int) -> None:
        super().__init__()
        self.max_span = max_span
        self.query_key = nn.Linear(hidden_size, 2 * head_size)
        self.first_last = nn.Linear(hidden_size, 2 * label_count)

    def forward(self, states: Tensor, can_start: Tensor, can_end: Tensor) -> Tensor:
        """Score every span for every label.

        Args:
            states: ``[windows, length, hidden_size]`` encoder states.
            can_start: ``[windows, length]`` mask of the tokens that can start a span.
            can_end: ``[windows, length]`` mask of the tokens that can end a span.

        Returns:
            ``[windows, length, width, labels]`` logits. Element ``[:, i, w]`` is for tokens ``i`` to ``i + w``.
        """
        width = min(self.max_span, states.shape[1])
        query, key = map(_apply_rotary_embedding, self.query_key(states).float().chunk(2, -1))
        start_logits, end_logits = self.first_last(states).float().chunk(2, -1)
        start_logits = start_logits.masked_fill(~can_start[..., None], MASKED_LOGIT) + 2 * NEGATIVE_BIAS_INIT
        end_logits = end_logits.masked_fill(~can_end[..., None], MASKED_LOGIT)
        end_logits = F.pad(end_logits, (0, 0, 0, width - 1), value=MASKED_LOGIT)
        with torch.autocast(states.device.type, enabled=False):
            products = F.pad(query @ key.mT / math.sqrt(query.shape[-1]), (0, width - 1))
        band = products.unfold(2, width, 1).diagonal(dim1=1, dim2=2).mT
        return band[..., None] + start_logits[:, :, None] + end_logits.unfold(1, width, 1).mT


class PairScorer(nn.Module):
    """An MLP over two spans, their labels, their distance and the max-pooled states of the tokens between them."""

    def __init__(self, hidden_size: int, label_count: int, relation_count: int, pair_size: int, dropout: float) -> None:
        super().__init__()
        self.roles = nn.Linear(2 * hidden_size, 2 * pair_size)
        self.labels = nn.Embedding(label_count, 2 * pair_size)
        self.context = nn.Linear(hidden_size, pair_size)
        # Embeddings of the distance between the spans, measured in tokens and in spans.
        self.tokens_apart = nn.Embedding(2 * DISTANCE_BUCKET_COUNT, pair_size)
        self.spans_apart = nn.Embedding(2 * DISTANCE_BUCKET_COUNT, pair_size)
        self.norm = nn.LayerNorm(2 * pair_size)
        self.mix = nn.Linear(4 * pair_size, pair_size)
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(pair_size, relation_count)

    def forward(self, states: Tensor, spans: Tensor, span_states: Tensor, pairs: Tensor) -> Tensor:
        """Score ordered pairs of spans for every relation.

        Args:
            states: ``[windows, length, hidden_size]`` encoder states.
            spans: ``[spans, 4]`` sorted rows of window index, first token, last token and label.
            span_states: ``[spans, 2 * hidden_size]`` span representations.
            pairs: ``[pairs, 2]`` head and tail indices into ``spans``.

        Returns:
            ``[pairs, relations]`` logits.
        """
        window_ids, starts, ends, label_ids = spans.unbind(1)
        head_states, tail_states = F.gelu(self.norm(self.roles(span_states) + self.labels(label_ids))).chunk(2, -1)
        pool_context = _RangeMaxPool(F.gelu(self.context(states)))
        logits = []
        for batch in pairs.split(PAIR_BATCH_SIZE):
            head, tail = batch.unbind(1)
            start, stop = torch.minimum(ends[head], ends[tail]) + 1, torch.maximum(starts[head], starts[tail])
            heads, tails = head_states.index_select(0, head), tail_states.index_select(0, tail)
            features = torch.cat([heads, tails, heads * tails, pool_context(window_ids[head], start, stop)], -1)
            distance = self.tokens_apart(_bucketize_distance(stop - start + 1, head > tail))
            distance = distance + self.spans_apart(_bucketize_distance((head - tail).abs(), head > tail))
            hidden = F.gelu(self.mix(self.dropout(features)) + 10 * distance)
            logits.append(self.output(self.dropout(hidden)).float() + NEGATIVE_BIAS_INIT)
        return torch.cat(logits)


class _RangeMaxPool:
    """A sparse table over ``[windows, length, size]`` values, which gives any range's maximum in two lookups."""

    def __init__(self, values: Tensor) -> None:
        self.window_count, self.length = values.shape[:2]
        levels = [values]
        while (stride := 2 ** (len(levels) - 1)) * 2 <= self.length:
            levels.append(torch.maximum(levels[-1], levels[-1].roll(-stride, 1)))
        self.maxima = torch.stack(levels).flatten(0, 2)

    def __call__(self, window_ids: Tensor, start: Tensor, stop: Tensor) -> Tensor:
        """Return the ``[ranges, size]`` maxima of ``values[window_ids, start:stop]``, with zeros for an empty range."""
        is_nonempty = stop > start
        level = _floor_log2(stop - start)
        row = (level * self.window_count + window_ids) * self.length
        left, right = (self.maxima.index_select(0, (row + token) * is_nonempty) for token in (start, stop - 2**level))
        return torch.maximum(left, right) * is_nonempty[:, None]


def _floor_log2(values: Tensor) -> Tensor:
    return torch.frexp(values.clamp(min=1).float()).exponent.long() - 1


def _bucketize_distance(distance: Tensor, is_reversed: Tensor) -> Tensor:
    """Return bucket indices: exact up to distance 4, then logarithmic. Reversed pairs use a second set of buckets."""
    bucket = torch.where(distance <= 4, distance.clamp(min=0), _floor_log2(distance - 1) + 3)
    return bucket.clamp(max=DISTANCE_BUCKET_COUNT - 1) + is_reversed * DISTANCE_BUCKET_COUNT


def _apply_rotary_embedding(vectors: Tensor) -> Tensor:
    """Rotate ``[windows, length, size]`` vectors by position, so that dot products depend on relative position."""
    length, half_size = vectors.shape[1], vectors.shape[2] // 2
    frequencies = 10_000 ** (-torch.arange(half_size, device=vectors.device) / half_size)
    angles = torch.arange(length, device=vectors.device)[:, None] * frequencies
    real, imaginary = vectors.chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], -1)
