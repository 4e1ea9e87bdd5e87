"""Models that classify the relation between two marked entities, e1 and e2."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization
from transformers.modeling_outputs import SequenceClassifierOutput

from hf_kg.errors import InputError
from hf_kg.models.base import Model
from hf_kg.models.relation_classification import configuration
from hf_kg.models.static import BiLSTM, WordVectors
from hf_kg.nn.cpu.fused_encoder import run_encoder
from hf_kg.nn.cpu.layers import Dropout
from hf_kg.nn.embeddings import EMBEDDING_STD
from hf_kg.nn.encoders import build_encoder


class RelationClassifier(Model):
    """A linear classifier over the ``feature_size`` features that a subclass computes for each pair."""

    def __init__(self, config: configuration.RelationConfig, feature_size: int) -> None:
        super().__init__(config)
        self.dropout = Dropout(config.dropout)
        self.classifier = nn.Linear(feature_size, len(config.classes))

    def compute_features(self, input_ids: Tensor, attention_mask: Tensor, offsets: Tensor) -> Tensor:
        """Return ``[batch, feature_size]`` features.

        ``offsets`` is ``[batch, 2, length]``: each token's signed distance to e1 and to e2, which is 0 inside them.
        """
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        spans: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """Classify a batch of pairs.

        Args:
            input_ids: ``[batch, length]`` token ids, including the entity markers.
            attention_mask: ``[batch, length]``, 0 for padding.
            spans: ``[batch, 2, 2]`` token ranges of e1 and e2, end exclusive.
            labels: ``[batch]`` class indices, or ``[batch, classes]`` probabilities.
            token_type_ids: Ignored. It is accepted because tokenizers return it.

        Returns:
            ``[batch, classes]`` logits and, with ``labels``, the cross-entropy.

        Raises:
            InputError: If ``spans`` is None, as in a tokenizer's output.
        """
        if spans is None:
            hint = "Pass marked text to hf_kg.pipeline, or build the inputs with hf_kg.preprocess_dataset"
            raise InputError("A relation classifier needs spans, the token ranges of the two entities", hint)
        positions = torch.arange(input_ids.shape[1], device=input_ids.device)
        offsets = positions - positions.clamp(spans[..., :1], spans[..., 1:] - 1)
        logits = self.classifier(self.dropout(self.compute_features(input_ids, attention_mask, offsets))).float()
        return SequenceClassifierOutput(None if labels is None else F.cross_entropy(logits, labels), logits)


class StaticRelationClassifier(RelationClassifier):
    """Embeds words and positions, encodes them to states of ``state_size``, and pools the states."""

    def __init__(self, config: configuration.StaticRelationConfig, state_size: int) -> None:
        super().__init__(config, 4 * state_size if config.entity_features else state_size)
        self.words, self.input_dropout = WordVectors(config), Dropout(config.input_dropout)
        position_count = 2 * config.max_distance + 1
        self.positions = nn.ModuleList(nn.Embedding(position_count, config.position_size) for _ in range(2))
        self.input_size = config.embedding_size + 2 * config.position_size

    def encode_tokens(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        """Map ``[batch, length, input_size]`` embeddings to ``[batch, length, state_size]`` states."""
        raise NotImplementedError

    def pool_states(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return ``[batch, state_size]`` features of the tokens in ``mask``. The default is max pooling."""
        return (states + torch.where(mask, 0, -1e4)[..., None]).max(1).values

    def compute_features(self, input_ids: Tensor, attention_mask: Tensor, offsets: Tensor) -> Tensor:
        mask, limit = attention_mask.bool(), self.config.max_distance
        position_ids = (offsets.clamp(-limit, limit) + limit).unbind(1)
        positions = [embedding(ids) for embedding, ids in zip(self.positions, position_ids, strict=True)]
        states = self.encode_tokens(torch.cat([self.input_dropout(self.words(input_ids)), *positions], -1), mask)
        features = self.pool_states(states, mask)
        if not self.config.entity_features:
            return features
        between_features = self.pool_states(states, offsets.prod(1) <= 0)
        return torch.cat([features, between_features, _mean_pool_entities(states, offsets).flatten(1)], 1)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module in self.positions:
            initialization.normal_(module.weight, std=EMBEDDING_STD)


class CNN(StaticRelationClassifier):
    """Convolutions of several widths with max pooling (Zeng et al. 2014; Nguyen and Grishman 2015)."""

    config_class = configuration.CNNConfig

    def __init__(self, config: configuration.CNNConfig) -> None:
        widths = range(2, config.widest_filter + 1)
        super().__init__(config, len(widths) * config.hidden_size)
        self.filters = nn.ModuleList(
            nn.Conv1d(self.input_size, config.hidden_size, width, padding=width // 2) for width in widths
        )
        self.post_init()

    def encode_tokens(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        channels = (embeddings * mask[..., None]).mT.contiguous()
        return torch.cat([layer(channels).mT[:, : mask.shape[1]] for layer in self.filters], -1).relu()


class BiLSTMMaxPool(StaticRelationClassifier):
    """A BiLSTM with max pooling (Zhang and Wang 2015, arXiv:1508.01006)."""

    config_class = configuration.BiLSTMMaxPoolConfig

    def __init__(self, config: configuration.StaticRelationConfig) -> None:
        super().__init__(config, 2 * config.hidden_size)
        self.lstm = BiLSTM(self.input_size, config.hidden_size)
        self.post_init()

    def encode_tokens(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        return self.lstm(embeddings, mask.sum(1))


class BiLSTMAttention(StaticRelationClassifier):
    """A BiLSTM whose states ``H`` are averaged with the weights ``softmax(w · tanh(H))`` (Zhou et al. 2016)."""

    config_class = configuration.BiLSTMAttentionConfig

    def __init__(self, config: configuration.StaticRelationConfig) -> None:
        super().__init__(config, 2 * config.hidden_size)
        self.lstm = BiLSTM(self.input_size, config.hidden_size)
        self.attention = nn.Linear(2 * config.hidden_size, 1, bias=False)
        self.post_init()

    def encode_tokens(self, embeddings: Tensor, mask: Tensor) -> Tensor:
        return self.lstm(embeddings, mask.sum(1))

    def pool_states(self, states: Tensor, mask: Tensor) -> Tensor:
        weights = self.attention(states.tanh()).masked_fill(~mask[..., None], -1e4).softmax(1)
        return (weights * states).sum(1).tanh()


class RBert(RelationClassifier):
    """R-BERT (Wu and He 2019, arXiv:1905.08284).

    The features are ``dense(tanh(h))`` for the first token's state and for the mean state of each entity.
    """

    config_class = configuration.RBertConfig

    def __init__(self, config: configuration.RBertConfig) -> None:
        hidden_size = config.encoder_config.hidden_size
        super().__init__(config, 3 * hidden_size)
        self.encoder = build_encoder(config.encoder_config)
        self.text_dense, self.entity_dense = nn.Linear(hidden_size, hidden_size), nn.Linear(hidden_size, hidden_size)
        self.post_init()

    def compute_features(self, input_ids: Tensor, attention_mask: Tensor, offsets: Tensor) -> Tensor:
        states = run_encoder(self.encoder, input_ids, attention_mask)
        text_state = self.dropout(states[:, 0]).tanh()
        entity_states = self.dropout(_mean_pool_entities(states, offsets)).tanh()
        return torch.cat([self.text_dense(text_state), self.entity_dense(entity_states).flatten(1)], 1)


def _mean_pool_entities(states: Tensor, offsets: Tensor) -> Tensor:
    """Return the mean state of e1 and of e2, as ``[batch, 2, state size]``."""
    entity_mask = (offsets == 0).to(states.dtype)
    return entity_mask / entity_mask.sum(-1, keepdim=True) @ states
