"""The UIE model: a span pointer network over a prompt and a text."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from hf_kg.models.base import Model
from hf_kg.models.uie.configuration import UieConfig
from hf_kg.nn.cpu.fused_encoder import run_encoder
from hf_kg.nn.encoders import build_encoder


class UieModel(Model):
    """Scores each token of ``[CLS] prompt [SEP] text [SEP]`` as an answer boundary (Lu et al. 2022, arXiv:2203.12277).

    ``P(start at i) = sigmoid(linear_start(h_i))`` and ``P(end at i) = sigmoid(linear_end(h_i))``
    """

    config_class = UieConfig

    def __init__(self, config: UieConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(config.encoder_config)
        self.linear_start = nn.Linear(config.encoder_config.hidden_size, 1)
        self.linear_end = nn.Linear(config.encoder_config.hidden_size, 1)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> QuestionAnsweringModelOutput:
        """Score the answer boundaries of a batch.

        Args:
            input_ids: ``[batch, length]`` token ids.
            attention_mask: ``[batch, length]``, 0 for padding.
            token_type_ids: ``[batch, length]`` segment ids. Ignored if the encoder has fewer than two token types.
            labels: ``[batch, length, 2]`` binary targets for an answer's start and end, with -100 at padding.

        Returns:
            ``[batch, length]`` start and end logits and, with ``labels``, the binary cross-entropy per sequence.
        """
        has_segments = token_type_ids is not None and getattr(self.config.encoder_config, "type_vocab_size", 0) > 1
        segment_inputs = {"token_type_ids": token_type_ids} if has_segments else {}
        states = run_encoder(self.encoder, input_ids, attention_mask, **segment_inputs)
        logits = torch.cat([self.linear_start(states), self.linear_end(states)], -1).float()
        if labels is None:
            return QuestionAnsweringModelOutput(None, *logits.unbind(-1))
        loss = F.binary_cross_entropy_with_logits(logits, labels.float(), labels >= 0, reduction="sum")
        return QuestionAnsweringModelOutput(loss / len(input_ids), *logits.unbind(-1))
