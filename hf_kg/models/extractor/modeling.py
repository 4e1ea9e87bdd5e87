"""The extractor model: entities, relations and classes from one encoder pass."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput

from hf_kg.models.base import Model
from hf_kg.models.extractor.configuration import ExtractorConfig
from hf_kg.models.extractor.heads import MASKED_LOGIT, PairScorer, SpanScorer
from hf_kg.nn.cpu.fused_encoder import run_encoder
from hf_kg.nn.cpu.layers import Dropout
from hf_kg.nn.encoders import build_encoder
from hf_kg.nn.precision import disable_cpu_autocast

TARGET_KINDS = ("entity", "relation", "entity_class", "class")


@dataclass
class ExtractorOutput(ModelOutput):
    """Output of ``ExtractorModel``.

    Attributes:
        loss: The loss per window, if ``labels`` were passed.
        last_hidden_state: ``[windows, length, hidden_size]`` encoder states.
        entity_logits: ``[windows, length, width, labels]``. Element ``[:, i, w]`` is for tokens ``i`` to ``i + w``.
        text_class_logits: ``[windows, text classes]``.
        match_counts: ``[windows, 4, 3]`` counts of correct, predicted and gold items for each of ``TARGET_KINDS``, if
            ``labels`` were passed in evaluation mode.
    """

    loss: Tensor | None = None
    last_hidden_state: Tensor | None = None
    entity_logits: Tensor | None = None
    text_class_logits: Tensor | None = None
    match_counts: Tensor | None = None


class ExtractorModel(Model):
    """Scores all spans, then the relations and classes of selected spans, from the same encoder states.

    A span is a row of window index, first token, last token and entity label index, which is -1 for an unknown type.
    A target is 1 (positive), 0 (negative) or less than 0 (unknown or padding, ignored by the loss).
    """

    config_class = ExtractorConfig

    def __init__(self, config: ExtractorConfig) -> None:
        super().__init__(config)
        hidden_size, label_count = config.encoder_config.hidden_size, len(config.entity_labels)
        self.encoder = build_encoder(config.encoder_config)
        self.dropout = Dropout(config.dropout)
        if label_count:
            self.span_scorer = SpanScorer(hidden_size, label_count, config.span_size, config.max_span)
        if relation_count := len(config.relation_labels):
            self.pair_scorer = PairScorer(hidden_size, label_count, relation_count, config.pair_size, config.dropout)
        if config.span_classes:
            self.span_classifier = nn.Linear(2 * hidden_size, len(config.span_class_labels))
        if config.text_classes:
            self.text_classifier = nn.Linear(hidden_size, len(config.text_classes))
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        can_start: Tensor | None = None,
        can_end: Tensor | None = None,
        labels: dict[str, Tensor] | None = None,
        token_type_ids: Tensor | None = None,
        teacher_logits: dict[str, Tensor] | None = None,
    ) -> ExtractorOutput:
        """Encode a batch of windows, and score their spans and text classes.

        Args:
            input_ids: ``[windows, length]`` token ids.
            attention_mask: ``[windows, length]``, 0 for padding.
            can_start: ``[windows, length]`` mask of the tokens that can start a span. Defaults to ``attention_mask``.
            can_end: ``[windows, length]`` mask of the tokens that can end a span. Defaults to ``attention_mask``.
            labels: The fields of ``processing.Example``, each with a batch dimension and padded with -100.
            token_type_ids: Ignored; accepted so that a tokenizer's output can be passed unchanged.
            teacher_logits: The ``compute_target_logits`` of a model to imitate wherever a target is -1.

        Returns:
            The encoder states, the logits of the configured output layers and, with ``labels``, the loss.
        """
        states, entity_logits, text_class_logits = self._encode(input_ids, attention_mask, can_start, can_end)
        loss = match_counts = None
        if labels is not None:
            # A teacher may prefer another type at an annotated span, so that type must be a negative.
            has_unique_types = teacher_logits is not None and "same" not in self.config.overlaps
            outputs = self._match_targets(states, entity_logits, text_class_logits, labels, has_unique_types)
            losses = [compute_multilabel_loss(*pair) for pair in outputs.values()]
            losses += [
                compute_distillation_loss(*outputs[kind], logits) for kind, logits in (teacher_logits or {}).items()
            ]
            loss = torch.stack(losses).sum() / len(input_ids)
            match_counts = None if self.training else _count_matches(outputs, states)
        return ExtractorOutput(loss, states, entity_logits, text_class_logits, match_counts)

    @torch.no_grad()
    def compute_target_logits(
        self,
        input_ids: Tensor,
        can_start: Tensor,
        can_end: Tensor,
        labels: dict[str, Tensor],
        attention_mask: Tensor | None = None,
    ) -> dict[str, Tensor]:
        """Return the logit of every target, by kind, as the ``teacher_logits`` of ``forward`` for the same batch."""
        outputs = self._match_targets(*self._encode(input_ids, attention_mask, can_start, can_end), labels)
        return {kind: logits for kind, (logits, _) in outputs.items()}

    def _encode(
        self, input_ids: Tensor, attention_mask: Tensor | None, can_start: Tensor | None, can_end: Tensor | None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Return the encoder states, the entity logits and the text class logits."""
        token_mask = torch.ones_like(input_ids).bool() if attention_mask is None else attention_mask.bool()
        states = self.dropout(run_encoder(self.encoder, input_ids, attention_mask))
        entity_logits = text_class_logits = None
        if self.config.entity_labels:
            boundary_masks = [token_mask if mask is None else mask for mask in (can_start, can_end)]
            entity_logits = self.span_scorer(states, *boundary_masks)
        if self.config.text_classes:
            mean_states = (states * token_mask[..., None]).sum(1) / token_mask.sum(1, keepdim=True)
            text_class_logits = self.text_classifier(mean_states).float()
        return states, entity_logits, text_class_logits

    def compute_relation_logits(self, states: Tensor, spans: Tensor, pairs: Tensor) -> Tensor:
        """Return ``[pairs, relations]`` logits. ``pairs`` holds rows of head and tail indices into ``spans``."""
        with disable_cpu_autocast():
            return self.pair_scorer(states.float(), spans, _gather_span_states(states, spans), pairs)

    def compute_span_class_logits(self, states: Tensor, spans: Tensor) -> Tensor:
        """Return ``[spans, span classes]`` logits."""
        with disable_cpu_autocast():
            return self.span_classifier(_gather_span_states(states, spans)).float()

    def _match_targets(
        self,
        states: Tensor,
        entity_logits: Tensor | None,
        text_class_logits: Tensor | None,
        labels: dict[str, Tensor],
        has_unique_types: bool = False,
    ) -> dict[str, tuple[Tensor, Tensor]]:
        """Return the logits and targets for each configured kind of ``TARGET_KINDS``, with a row for each window."""
        is_span, outputs = labels["spans"][..., 0] >= 0, {}
        spans = torch.cat([is_span.nonzero()[:, :1], labels["spans"][is_span]], 1)
        if entity_logits is not None:
            window_ids, starts, ends, label_ids = spans.unbind(1)
            # A span of unknown type trains as the type with the highest logit.
            predicted_ids = entity_logits[window_ids, starts, ends - starts].argmax(-1)
            label_ids = torch.where(label_ids < 0, predicted_ids, label_ids)
            spans = torch.stack([window_ids, starts, ends, label_ids], 1)
            targets = labels["entities"][:, None, None].expand_as(entity_logits).clone()
            window_ids, starts, ends, label_ids = spans[labels["span_targets"][is_span] == 1].unbind(1)
            if has_unique_types:
                targets[window_ids, starts, ends - starts] = 0
            targets[window_ids, starts, ends - starts, label_ids] = 1
            outputs["entity"] = entity_logits.flatten(1, 2).mT, targets.flatten(1, 2).mT
        if self.config.relation_labels:
            is_pair, targets = labels["groups"] >= 0, labels["relations"]
            rows, span_offsets = is_pair.nonzero()[:, :1], is_span.sum(1).cumsum(0) - is_span.sum(1)
            logits = self.compute_relation_logits(states, spans, labels["pairs"][is_pair] + span_offsets[rows])
            # Multi-instance learning: the logit of a cluster pair is the maximum over its mention pairs.
            groups = (rows * targets.shape[1] + labels["groups"][is_pair][:, None]).expand_as(logits)
            group_logits = logits.new_full(targets.shape, MASKED_LOGIT).flatten(0, 1)
            outputs["relation"] = group_logits.scatter_reduce(0, groups, logits, "amax").view_as(targets), targets
        if self.config.span_classes:
            logits, targets = self.compute_span_class_logits(states, spans), labels["span_classes"]
            outputs["entity_class"] = logits.new_zeros(targets.shape).index_put((is_span,), logits), targets
        if text_class_logits is not None:
            outputs["class"] = text_class_logits, labels["text_classes"]
        return outputs


def compute_multilabel_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the ZLPR loss (Su et al. 2022, arXiv:2208.02955), which balances few positives against many negatives.

    It is ``log(1 + sum(exp(negatives))) + log(1 + sum(exp(-positives)))`` over the last dimension, summed over the
    leading dimensions. Targets below 0 are ignored.
    """
    negatives = logits.masked_fill(targets != 0, MASKED_LOGIT)
    positives = (-logits).masked_fill(targets != 1, MASKED_LOGIT)
    return F.softplus(negatives.logsumexp(-1)).sum() + F.softplus(positives.logsumexp(-1)).sum()


def compute_distillation_loss(logits: Tensor, targets: Tensor, teacher_logits: Tensor) -> Tensor:
    """Return the sum of the Bernoulli KL divergences from the teacher, over the elements whose target is -1."""
    probabilities = teacher_logits.sigmoid()
    cross_entropy, entropy = (
        F.binary_cross_entropy_with_logits(values, probabilities, reduction="none")
        for values in (logits, teacher_logits)
    )
    return (cross_entropy - entropy).masked_fill(targets != -1, 0).sum()


def _count_matches(outputs: dict[str, tuple[Tensor, Tensor]], states: Tensor) -> Tensor:
    """Return ``ExtractorOutput.match_counts`` for the logits and targets of each kind."""
    counts = states.new_zeros((len(states), len(TARGET_KINDS), 3), dtype=torch.int64)
    for kind, (logits, targets) in outputs.items():
        is_predicted, is_gold = (logits > 0) & (targets >= 0), targets == 1
        masks = is_predicted & is_gold, is_predicted, is_gold
        counts[:, TARGET_KINDS.index(kind)] = torch.stack([mask.flatten(1).sum(1) for mask in masks], 1)
    return counts


def _gather_span_states(states: Tensor, spans: Tensor) -> Tensor:
    """Return the concatenated states of each span's first and last token, as ``[spans, 2 * hidden_size]``."""
    token_indices = spans[:, :1] * states.shape[1] + spans[:, 1:3]
    return F.embedding(token_indices, states.flatten(0, 1)).flatten(1).float()
