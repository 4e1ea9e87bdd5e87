"""The tagger models: a CRF on a BiLSTM or on a Hub encoder."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization
from transformers.modeling_outputs import TokenClassifierOutput

from hf_kg.models.base import Model
from hf_kg.models.ner.configuration import BiLSTMCRFConfig, EncoderCRFConfig, TaggerConfig
from hf_kg.models.static import BiLSTM, WordVectors
from hf_kg.nn.cpu.fused_encoder import run_encoder
from hf_kg.nn.cpu.layers import Dropout
from hf_kg.nn.crf import CRF
from hf_kg.nn.encoders import build_encoder

# This imports numba, which takes 0.3 seconds that the other architectures do not need.
lazy from hf_kg.models.ner.lookup_lstm import run_lookup_lstm

BIGRAM_DROPOUT = 0.2


class Tagger(Model):
    """A linear layer and a CRF on the hidden states of a subclass: ``logits = classifier(dropout(hidden_states))``.

    ``crf.spans(logits, mask)`` decodes the entities.

    Args:
        config: The model's configuration.
        hidden_size: The size of the vectors that ``compute_hidden_states`` returns.
    """

    def __init__(self, config: TaggerConfig, hidden_size: int) -> None:
        super().__init__(config)
        self.dropout = Dropout(config.dropout)
        self.classifier = nn.Linear(hidden_size, config.num_labels)
        self.crf = CRF(list(config.id2label.values()))

    def compute_hidden_states(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return the hidden states, ``[batch, length, hidden_size]``."""
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        tag_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> TokenClassifierOutput:
        """Compute the emission scores, and the loss if ``labels`` is passed.

        Args:
            input_ids: The token ids, ``[batch, length]``.
            attention_mask: ``[batch, length]``, zero at padding.
            labels: The gold tag indices, ``[batch, length]``, with -100 at the positions to skip.
            tag_mask: ``[batch, tags]``, true for the tags that each example's corpus annotates.
            token_type_ids: Ignored. It is accepted because tokenizers return it.

        Returns:
            ``logits`` of shape ``[batch, length, tags]``, and as ``loss`` the mean negative log likelihood.
        """
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        logits = self.classifier(self.dropout(self.compute_hidden_states(input_ids, attention_mask))).float()
        if labels is None:
            return TokenClassifierOutput(logits=logits)
        emissions = logits if tag_mask is None else logits.masked_fill(~tag_mask[:, None], -1e4)
        return TokenClassifierOutput(-self.crf(emissions, labels, attention_mask, reduction="mean"), logits)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self.crf:
            for transitions in module.parameters():
                initialization.zeros_(transitions)


class BigramEmbedding(nn.Module):
    """Embeddings of token bigrams, looked up in the sorted ``keys``. An unknown bigram gets a zero vector."""

    keys: Tensor

    def __init__(self, bigram_count: int, embedding_size: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(bigram_count, embedding_size)
        self.register_buffer("keys", torch.zeros(bigram_count, dtype=torch.int64))

    def forward(self, keys: Tensor) -> Tensor:
        indices = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        is_known = self.keys[indices] == keys
        if self.training:
            is_known &= torch.rand(is_known.shape, device=is_known.device) >= BIGRAM_DROPOUT
        return self.vectors(indices) * is_known[..., None]


def find_frequent_bigrams(sequences: Sequence[np.ndarray], max_count: int) -> Tensor:
    """Return the sorted keys of the ``max_count`` most frequent bigrams that occur at least twice in ``sequences``."""
    input_ids = torch.from_numpy(np.concatenate([part for sequence in sequences for part in (sequence, [-1])]))
    keys, counts = np.unique(_compute_bigram_keys(input_ids, input_ids >= 0)[input_ids >= 0], return_counts=True)
    most_frequent = np.argsort(-counts, kind="stable")[:max_count]
    return torch.from_numpy(np.sort(keys[most_frequent[counts[most_frequent] > 1]]))


def _compute_bigram_keys(input_ids: Tensor, mask: Tensor) -> Tensor:
    """Return ``id << 32 | next_id + 1`` for each token. The low bits are 0 for the last token of a sequence."""
    return input_ids << 32 | F.pad(((input_ids + 1) * mask)[..., 1:], (0, 1))


class BiLSTMCRF(Tagger):
    """A CRF on a BiLSTM (Huang et al. 2015, arXiv:1508.01991).

    The input at position ``t`` is ``concat(words[x[t]], bigrams[x[t], x[t + 1]])``, of size ``embedding_size +
    bigram_size``. The hidden states are ``[batch, length, hidden_size]``.
    """

    config_class = BiLSTMCRFConfig

    def __init__(self, config: BiLSTMCRFConfig) -> None:
        direction_size = config.hidden_size // 2
        super().__init__(config, 2 * direction_size)
        self.words = WordVectors(config)
        self.bigrams = BigramEmbedding(config.bigrams, config.bigram_size) if config.bigrams else None
        self.lstm = BiLSTM(config.embedding_size + config.bigram_size * bool(config.bigrams), direction_size)
        self.post_init()

    def compute_hidden_states(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        lookups: list[tuple[nn.Module, Tensor]] = [(self.words, input_ids)]
        if self.bigrams is not None:
            lookups.append((self.bigrams, _compute_bigram_keys(input_ids, attention_mask)))
        lengths = attention_mask.sum(1)
        is_fp32_cpu = input_ids.is_cpu and self.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if self.training or torch.is_grad_enabled() or not is_fp32_cpu:
            return self.lstm(self.dropout(torch.cat([embedding(keys) for embedding, keys in lookups], -1)), lengths)
        unique_keys, indices = zip(*(keys.unique(return_inverse=True) for _, keys in lookups), strict=True)
        tables = [embedding(keys) for (embedding, _), keys in zip(lookups, unique_keys, strict=True)]
        return run_lookup_lstm(self.lstm, tables, indices, lengths)


class EncoderCRF(Tagger):
    """A CRF on the last hidden states of a Hub encoder (Souza et al. 2019, arXiv:1909.10649)."""

    config_class = EncoderCRFConfig

    def __init__(self, config: EncoderCRFConfig) -> None:
        super().__init__(config, config.encoder_config.hidden_size)
        self.encoder = build_encoder(config.encoder_config)
        self.post_init()

    def compute_hidden_states(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return run_encoder(self.encoder, input_ids, attention_mask)
