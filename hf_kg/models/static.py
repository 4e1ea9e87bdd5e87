"""The configuration and layers of the small models, which use static word embeddings instead of an encoder."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from hf_kg.models.base import TextConfig


class StaticConfig(TextConfig):
    """The base configuration of models with static word embeddings.

    Attributes:
        DEFAULT_TUNE_VECTORS: The default of the ``tune_vectors`` option.
        vocab_size: The number of token ids.
        embedding_size: The size of a word embedding.
        tuned_words: The number of words whose embeddings are trainable.
        word_dropout: The probability of zeroing a word's embedding in training, which simulates unknown words.
    """

    DEFAULT_TUNE_VECTORS: ClassVar[bool] = True

    vocab_size: int = 2
    embedding_size: int = 150
    tuned_words: int = 0
    word_dropout: float = 0.05


class WordVectors(nn.Module):
    """Frozen embeddings plus trainable offsets for the training words: ``table[id] + changes[rows[id]]``.

    The cost of an optimizer step is therefore independent of the frozen words, which share the zero offset in row 0.
    """

    rows: Tensor

    def __init__(self, config: StaticConfig) -> None:
        super().__init__()
        self.word_dropout = config.word_dropout
        self.table = nn.Embedding(config.vocab_size, config.embedding_size).requires_grad_(False)
        self.changes = nn.Embedding(config.tuned_words + 1, config.embedding_size, 0) if config.tuned_words else None
        self.register_buffer("rows", torch.zeros(config.vocab_size, dtype=torch.int64))

    @torch.no_grad()
    def initialize_weights(self, embeddings: Tensor, trainable_ids: Tensor) -> None:
        """Set the frozen embeddings, and assign each of ``trainable_ids`` an offset that starts at zero."""
        self.table.weight.copy_(embeddings)
        if self.changes is not None:
            self.changes.weight.zero_()
            self.rows[trainable_ids] = torch.arange(1, len(trainable_ids) + 1)

    def forward(self, input_ids: Tensor) -> Tensor:
        """Return the embeddings of ``input_ids``, with the shape ``[*input_ids.shape, embedding_size]``."""
        embeddings = self.table(input_ids)
        if self.changes is not None:
            embeddings = embeddings + self.changes(self.rows[input_ids])
        if self.training and self.word_dropout:
            embeddings = embeddings * (torch.rand(*input_ids.shape, 1, device=embeddings.device) >= self.word_dropout)
        return embeddings


class BiLSTM(nn.Module):
    """A bidirectional LSTM over right-padded sequences, whose states do not depend on the padding.

    torch's fused CPU kernel does not support packed sequences. The backward direction, ``leftwards``, is therefore a
    second LSTM that reads each sequence reversed within its length.

    Args:
        input_size: The size of an input vector.
        hidden_size: The size of the hidden state of one direction.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightwards, self.leftwards = nn.LSTM(input_size, hidden_size), nn.LSTM(input_size, hidden_size)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Map ``[batch, length, input_size]`` to ``[batch, length, 2 * hidden_size]``. ``lengths`` is ``[batch]``."""
        (batch_size, length, _), device = inputs.shape, inputs.device
        time_steps = torch.arange(length, device=device)[:, None]
        batch_indices = torch.arange(batch_size, device=device)
        reversed_indices = ((lengths - 1 - time_steps) % length * batch_size + batch_indices).flatten()

        def reverse_sequences(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, reversed_indices).view_as(states)

        inputs = inputs.transpose(0, 1).contiguous()
        states = [self.rightwards(inputs)[0], reverse_sequences(self.leftwards(reverse_sequences(inputs))[0])]
        return torch.cat(states, -1).transpose(0, 1)
