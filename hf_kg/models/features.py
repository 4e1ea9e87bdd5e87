"""Training examples as dictionaries of a model's ``forward`` arguments, and their collation."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from hf_kg.document import Document
from hf_kg.errors import InputWarning
from hf_kg.nn.crf import IGNORE_INDEX
from hf_kg.nn.tokenization.batching import collate_encoder_inputs, pad_sequences

type Features = dict[str, Any]
"""One example's arguments of ``forward``, without the batch dimension."""

# The arguments other than `input_ids` that have one element per token.
_TOKEN_PADDING_VALUES = {"token_type_ids": 0, "can_start": 0, "can_end": 0, "labels": IGNORE_INDEX}


def collate_features(examples: Sequence[Mapping[str, Any]], pad_token_id: int | None) -> dict[str, Any]:
    """Return the arguments of ``forward`` for a batch. The first dimension of every tensor is the batch."""
    batch: dict[str, Any] = collate_encoder_inputs([np.asarray(row["input_ids"]) for row in examples], pad_token_id)
    for name in [name for name in examples[0] if name not in batch]:
        values = [example[name] for example in examples]
        if isinstance(values[0], Mapping):
            columns = {key: [torch.as_tensor(value[key]) for value in values] for key in values[0]}
            batch[name] = {key: pad_sequence(column, True, IGNORE_INDEX) for key, column in columns.items()}
        elif name in _TOKEN_PADDING_VALUES and np.ndim(values[0]):
            batch[name] = pad_sequences(list(map(np.asarray, values)), _TOKEN_PADDING_VALUES[name])
        else:
            batch[name] = torch.from_numpy(np.stack(values))
    return batch


def remove_unknown_labels(
    documents: Sequence[Document], entity_labels: Collection[str], relation_labels: Collection[str] | None = None
) -> list[Document]:
    """Return ``documents`` without the entities and relations whose labels a model lacks, and warn about them.

    With ``relation_labels=None``, the labels of relations are not checked.
    """
    results, unknown_labels = [], set()
    for document in documents:
        unknown_entities = {entity.label for entity in document.entities}.difference(entity_labels)
        labels = {relation.label for relation in document.relations}
        unknown_relations = set() if relation_labels is None else labels.difference(relation_labels)
        relations = [relation for relation in document.relations if relation.label not in unknown_relations]
        entities = [None if entity.label in unknown_entities else entity for entity in document.entities]
        results.append(replace(document, relations=relations).replace_entities(entities))
        unknown_labels |= unknown_entities | unknown_relations
    warn_unknown_labels(unknown_labels)
    return results


def warn_unknown_labels(labels: Collection[str]) -> None:
    """Warn that the annotations with ``labels``, if any, are skipped."""
    if labels:
        message = f"Skipped the annotations with labels that the model lacks: {', '.join(sorted(labels))}"
        warnings.warn(f"{message}. To learn them, pass this data to create_model", InputWarning, stacklevel=1)
