"""A linear-chain conditional random field over entity tags."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
import torchcrf
from torch import Tensor
from torch.nn import functional as F

from hf_kg.errors import InputError
from hf_kg.text.tagging import detect_scheme, split_tag
lazy from hf_kg.nn.cpu.crf_kernels import compute_marginals, decode_spans, viterbi_decode

IGNORE_INDEX = -100


class ScoredSpan(NamedTuple):
    """An entity in a tag sequence. ``start`` and the exclusive ``end`` count only unmasked positions."""

    start: int
    end: int
    label: str
    probability: float


class CRF(torchcrf.CRF):
    """A linear-chain CRF (Lafferty et al. 2001) restricted to the tag sequences that the tagging scheme allows.

    A path ``y`` of length ``n`` has the score ``start_transitions[y[0]] + sum(emissions[t, y[t]]) +
    sum(transitions[y[t], y[t + 1]]) + end_transitions[y[n - 1]]``, and its probability is the softmax of that score
    over all allowed paths. The parameters and the interface are those of pytorch-crf with ``batch_first=True``.

    A mask may have any dtype and may be zero inside a sequence; transitions then connect the remaining positions. The
    dynamic programming runs on the CPU, regardless of the module's device.

    Args:
        tags: The name of each tag, such as ``O`` or ``B-PER``, in the BIO, BIOES, BMES or BILOU scheme.
    """

    def __init__(self, tags: Sequence[str]) -> None:
        super().__init__(len(tags), batch_first=True)
        self.tags = list(tags)
        # The start and end states have the constraints of O, and are appended as one more tag.
        prefixes, labels = np.array([("O", "") if tag == "O" else split_tag(tag) for tag in [*tags, "O"]]).T
        can_extend, is_continuation = np.isin(prefixes, [*"BIM"]), np.isin(prefixes, [*"IMEL"])
        can_end = ~can_extend | (detect_scheme(tags) == "BIO")
        self.extends_span = np.outer(can_extend, is_continuation) & (labels[:, None] == labels)
        self.is_allowed = self.extends_span | np.outer(can_end, ~is_continuation)

    def forward(self, emissions: Tensor, tags: Any, mask: Any = None, reduction: str = "sum") -> Tensor:
        """Return the log likelihood of ``tags``.

        Args:
            emissions: The tag scores, ``[batch, length, tags]``.
            tags: The gold tag indices, ``[batch, length]``. A position with the value -100 is skipped.
            mask: ``[batch, length]``, zero at the positions to skip.
            reduction: ``"none"``, ``"sum"``, ``"mean"`` over the sequences, or ``"token_mean"``.

        Returns:
            A scalar, or a tensor of shape ``[batch]`` if ``reduction`` is ``"none"``.

        Raises:
            InputError: If ``tags`` contains a transition that the scheme forbids.
        """
        mask = (tags != IGNORE_INDEX) if mask is None else (tags != IGNORE_INDEX) & mask.bool()
        emissions, transitions, offsets = self._pack_batch(emissions, mask)
        gold_tags, lengths = tags[mask].cpu().numpy(), np.diff(offsets)
        token_rows, nonempty_rows = np.repeat(np.arange(len(lengths)), lengths), np.flatnonzero(lengths)
        # Each gold transition, including those from the start state and to the end state, and its row in the batch.
        sources = np.insert(gold_tags, offsets[nonempty_rows], self.num_tags)
        targets = np.insert(gold_tags, offsets[nonempty_rows + 1], self.num_tags)
        transition_rows = np.insert(token_rows, offsets[nonempty_rows], nonempty_rows)
        if not (is_allowed := self.is_allowed[sources, targets]).all():
            index, names = is_allowed.argmin(), [*self.tags, "the sequence boundary"]
            row = transition_rows[index]
            location = f"sequence {row}, tag {index - np.searchsorted(transition_rows, row)}"
            message = f"{names[targets[index]]} cannot follow {names[sources[index]]}"
            raise InputError(message, "Pass tags that are valid in their tagging scheme", location=location)
        gold_emissions = emissions.gather(1, torch.from_numpy(gold_tags)[:, None])[:, 0]
        log_z = _LogPartition.apply(emissions, transitions, offsets)
        log_probs = log_z.neg().index_add(0, torch.from_numpy(token_rows), gold_emissions)
        log_probs = log_probs.index_add(0, torch.from_numpy(transition_rows), transitions[sources, targets])
        log_likelihoods = log_probs.to(self.transitions)
        if reduction == "none":
            return log_likelihoods
        return log_likelihoods.sum() / {"sum": 1, "mean": len(lengths), "token_mean": max(len(gold_tags), 1)}[reduction]

    def decode(self, emissions: Tensor, mask: Any = None) -> list[list[int]]:
        """Return the highest-scoring allowed path of each sequence.

        Args:
            emissions: The tag scores, ``[batch, length, tags]``.
            mask: ``[batch, length]``, zero at the positions to skip.

        Returns:
            For each sequence, the tag index at each unmasked position.
        """
        packed, transitions, offsets = self._pack_arrays(emissions, mask)
        paths = viterbi_decode(packed, transitions, offsets)
        return [paths[start:end].tolist() for start, end in pairwise(offsets)]

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> list[np.ndarray]:
        """Return the marginal probability of each tag at each position.

        Args:
            emissions: The tag scores, ``[batch, length, tags]``.
            mask: ``[batch, length]``, zero at the positions to skip.

        Returns:
            For each sequence, an array of shape ``[unmasked positions, tags]``.
        """
        packed, transitions, offsets = self._pack_arrays(emissions, mask)
        return np.split(compute_marginals(packed, transitions, offsets)[1], offsets[1:-1])

    def spans(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[ScoredSpan]]:
        """Return the entities on the highest-scoring allowed path of each sequence.

        Args:
            emissions: The tag scores, ``[batch, length, tags]``.
            mask: ``[batch, length]``, zero at the positions to skip.

        Returns:
            For each sequence, its entities, each with the marginal probability of exactly that span and label.
        """
        arrays = self._pack_arrays(emissions, mask)
        spans: list[list[ScoredSpan]] = [[] for _ in range(len(emissions))]
        for row, start, end, tag, probability in decode_spans(*arrays, self.extends_span, self.tags.index("O")):
            spans[row].append(ScoredSpan(start, end, split_tag(self.tags[tag])[1], probability))
        return spans

    def _pack_batch(self, emissions: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, np.ndarray]:
        """Return ``emissions``, ``transitions`` and ``offsets`` in the form that ``crf_kernels`` documents."""
        mask = emissions.new_ones(emissions.shape[:2], dtype=torch.bool) if mask is None else mask.bool()
        packed = emissions.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0])
        from_tags = torch.cat([self.transitions, self.end_transitions[:, None]], 1)
        transitions = torch.cat([from_tags, F.pad(self.start_transitions, (0, 1))[None]]).cpu().double()
        offsets = F.pad(mask.sum(1).cumsum(0), (1, 0)).cpu().numpy()
        return packed.cpu().double(), transitions.masked_fill(torch.from_numpy(~self.is_allowed), -torch.inf), offsets

    @torch.no_grad()
    def _pack_arrays(self, emissions: Tensor, mask: Tensor | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        packed, transitions, offsets = self._pack_batch(emissions, mask)
        return packed.numpy(), transitions.numpy(), offsets


class _LogPartition(torch.autograd.Function):
    """The log partition function of each sequence. Its gradients are the marginals and expected transition counts."""

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor, offsets: np.ndarray) -> Tensor:
        arrays = compute_marginals(emissions.detach().numpy(), transitions.detach().numpy(), offsets)
        log_z, marginals, counts = map(torch.from_numpy, arrays)
        ctx.save_for_backward(marginals, counts, torch.from_numpy(np.diff(offsets)))
        return log_z

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        marginals, counts, lengths = ctx.saved_tensors
        return marginals * gradient.repeat_interleave(lengths)[:, None], torch.tensordot(gradient, counts, 1), None
