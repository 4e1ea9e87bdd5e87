"""The vocabulary and the splits of a training run."""

import warnings
from collections.abc import Mapping

import numpy as np

from hf_kg.common.progress import logger
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.splits import SPLITS
from hf_kg.models.link_prediction.modeling import EmbeddingModel
from hf_kg.models.link_prediction.queries import NamedTriples, Vocabulary, is_member
from hf_kg.models.link_prediction.training.splitting import assign_splits

MAX_HELD_OUT_TRIPLES = 5_000


class TripleDataset:
    """Encoded triples, initially those that ``model`` stores, if there is one.

    Attributes:
        vocabulary: The names, all of which occur in the train split.
        splits: The ids of the disjoint train, validation and test splits.
        external_test: The test split of the input data. It filters validation ranks, and is not stored.
    """

    def __init__(self, model: EmbeddingModel | None = None) -> None:
        self.external_test = empty = np.empty((0, 3), np.int64)
        self.vocabulary = Vocabulary(model.config.entities, model.config.relations) if model else Vocabulary()
        self.splits = {split: model.get_triples(split) if model else empty for split in SPLITS}

    def add_splits(
        self, named_splits: Mapping[str, NamedTriples], fractions: Mapping[str, float], seed: int, target: str | None
    ) -> None:
        """Add ``named_splits``, and hold out ``fractions`` of the new training triples.

        With ``target``, only triples of that relation are held out.
        """
        splits, provided = self.splits, self.vocabulary.encode(named_splits["train"])
        if not any(fractions.values()):
            splits |= {split: splits[split][~is_member(splits[split], provided)] for split in SPLITS[1:]}
        train = np.concatenate([splits["train"], provided[~is_member(provided, self.concatenate_splits())]])
        if not len(train):
            raise InputError("The train split has no triples")
        eligible = np.arange(len(train)) >= len(splits["train"])
        if target is not None:
            if target not in self.vocabulary.relations:
                raise InputError(f"No triple has the target relation {target!r}", "Set target to a relation in train")
            eligible &= train[:, 1] == self.vocabulary.relations[target]
        max_fraction = MAX_HELD_OUT_TRIPLES / max(int(eligible.sum()), 1)
        capped_fractions = [min(fractions.get(split, 0), max_fraction) for split in SPLITS[1:]]
        split_ids = assign_splits(train, eligible, capped_fractions, seed)
        splits["train"] = train[split_ids == 0]
        for split_id, split in enumerate(SPLITS[1:], 1):
            splits[split] = np.concatenate([splits[split], train[split_ids == split_id]])
        self._add_validation(named_splits.get("validation", ()))
        self.external_test = self.vocabulary.encode(self._drop_unknown_names(named_splits.get("test", ())))
        logger.info("Triples: %s", ", ".join(f"{len(triples)} {split}" for split, triples in splits.items()))

    def concatenate_splits(self) -> np.ndarray:
        """Return the train, validation and test triples, in that order."""
        return np.concatenate(list(self.splits.values()))

    def _drop_unknown_names(self, triples: NamedTriples) -> NamedTriples:
        entities, relations = self.vocabulary.entities, self.vocabulary.relations
        return [(h, r, t) for h, r, t in triples if h in entities and r in relations and t in entities]

    def _add_validation(self, named_triples: NamedTriples) -> None:
        encodable = self._drop_unknown_names(named_triples)
        triples = self.vocabulary.encode(encodable)
        if skipped_count := len(named_triples) - len(encodable) + is_member(triples, self.splits["train"]).sum():
            message = f"{skipped_count} of {len(named_triples)} validation triples are skipped"
            warnings.warn(f"{message}: they are in train, or have an unknown name", InputWarning, stacklevel=1)
        new_triples = triples[~is_member(triples, self.concatenate_splits())]
        self.splits["validation"] = np.concatenate([self.splits["validation"], new_triples])
