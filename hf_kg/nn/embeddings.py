"""Static word embeddings with their tokenizer: from a file, from a Hub encoder, or random."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Regex, Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Split
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from hf_kg.common.progress import logger
from hf_kg.errors import InputError, InputWarning, Location
from hf_kg.formats.io.text import read_lines
from hf_kg.nn.encoders import load_encoder, load_tokenizer
from hf_kg.nn.tokenization.words import get_lookup_keys

PAD_TOKEN, UNKNOWN_TOKEN = "[PAD]", "[UNK]"
# The standard deviation of generated embeddings, which is about that of GloVe.
EMBEDDING_STD = 0.5
# Vector files are sorted by frequency. This many leading words are kept even if the training data lacks them.
FREQUENT_WORD_COUNT = 50_000

# A word is a sequence of letters, a sequence of digits, one Chinese character or one other non-space character.
_PRE_TOKENIZER = Split(Regex(r"[\p{L}\p{M}&&[^\p{Han}]]+|\p{N}+|\S"), "removed", invert=True)
_WORD2VEC_HEADER = re.compile(r"\d+\s+\d+")


class Vocabulary(NamedTuple):
    """A tokenizer with its embeddings.

    Attributes:
        tokenizer: The tokenizer whose ids index ``embeddings``.
        embeddings: ``[vocabulary size, dim]``, with zeros for the unknown token.
        training_ids: The ids that occur in the training texts, except that of the unknown token.
    """

    tokenizer: PreTrainedTokenizerBase
    embeddings: Tensor
    training_ids: Tensor


def build_random_vocabulary(texts: Sequence[str], dim: int) -> Vocabulary:
    """Return the words of ``texts`` with random embeddings of size ``dim``."""
    words = list(_count_words(texts))
    return _build_word_vocabulary(words, torch.randn(len(words), dim) * EMBEDDING_STD, len(words))


def build_file_vocabulary(texts: Sequence[str], path: str, dim: int | None = None) -> Vocabulary:
    """Return the words of ``texts`` and the most frequent words of the vector file ``path``.

    A word that the file lacks gets a random embedding. The coverage of ``texts`` is logged, with a warning below 50%.

    Raises:
        InputError: If the file is malformed, contains no word of ``texts``, or has a dimension other than ``dim``.
    """
    counts = _count_words(texts)
    vectors = read_vectors(path, {key for word in counts for key in get_lookup_keys(word)})
    file_words = [word for word in vectors if len(_PRE_TOKENIZER.pre_tokenize_str(word)) == 1]
    words = list(dict.fromkeys([*counts, *file_words]))
    keys = {word: key for word in words if (key := next(filter(vectors.__contains__, get_lookup_keys(word)), ""))}
    if not (covered_counts := [count for word, count in counts.items() if word in keys]):
        hint = "Use vectors for the language of the data"
        raise InputError("No word of the training data has a vector in this file", hint, location=path)
    coverage = sum(covered_counts) / counts.total()
    message = f"{path}: has vectors for {len(covered_counts)} of {len(counts)} words ({coverage:.1%} of the tokens)"
    if coverage < 0.5:
        warnings.warn(message, InputWarning, stacklevel=1)
    else:
        logger.info("%s", message)
    file_vectors = torch.from_numpy(np.stack([vectors[key] for key in keys.values()]))
    file_dim = file_vectors.shape[1]
    if dim and dim != file_dim:
        raise InputError(f"dim is {dim}, but the vectors have size {file_dim}", "Remove dim", location=path)
    embeddings = torch.randn(len(words), file_dim) * file_vectors.std(correction=0) / 2
    embeddings[[index for index, word in enumerate(words) if word in keys]] = file_vectors
    return _build_word_vocabulary(words, embeddings, len(counts))


def build_encoder_vocabulary(texts: Sequence[str], name: str, dim: int) -> Vocabulary:
    """Return the tokenizer of the encoder ``name``, with its input embeddings reduced to ``dim`` dimensions by PCA.

    The subword vocabulary leaves almost no word unknown. The PCA weights tokens by their log frequency in ``texts``.
    """
    tokenizer = load_tokenizer(name)
    embeddings = load_encoder(name).get_input_embeddings().weight.detach()
    input_ids = tokenizer(list(map(_replace_surrogates, texts)), verbose=False)["input_ids"]
    counts = torch.from_numpy(np.bincount(np.fromiter(chain(*input_ids), np.int64), minlength=len(embeddings)))
    weights = counts.log1p() + 0.01
    embeddings = embeddings - weights @ embeddings / weights.sum()
    components = torch.linalg.eigh(embeddings.T * weights @ embeddings).eigenvectors[:, -dim:]
    embeddings = F.normalize(embeddings @ components) * EMBEDDING_STD * components.shape[1] ** 0.5
    if tokenizer.unk_token_id is not None:
        embeddings[tokenizer.unk_token_id] = counts[tokenizer.unk_token_id] = 0
    return Vocabulary(tokenizer, embeddings, counts.nonzero()[:, 0])


def read_vectors(path: str, requested_words: Collection[str]) -> dict[str, np.ndarray]:
    """Read ``requested_words`` and the first ``FREQUENT_WORD_COUNT`` words of a GloVe or word2vec text file.

    The file may be gzip-compressed.

    Raises:
        InputError: If a selected line is not a word followed by finite values, or the dimensions differ.
    """
    vectors: dict[str, np.ndarray] = {}
    dim = 0
    for rank, (line_number, line) in enumerate(_iter_vector_lines(path)):
        word, _, remainder = line.partition(" ")
        if word in vectors or (rank >= FREQUENT_WORD_COUNT and word not in requested_words):
            continue
        values = remainder.split()
        dim, vector = dim or len(values), _parse_vector(values)
        # A few GloVe entries contain spaces. The tokenizer never produces such a word.
        if len(values) > dim and not vector.size:
            continue
        if not dim or len(vector) != dim:
            message, location = f"Expected a word and {dim or 'its'} finite numbers", Location(path, line_number)
            raise InputError(message, "Pass a GloVe or word2vec file in text format", location=location)
        vectors[word] = vector
    return vectors


def _iter_vector_lines(path: str) -> Iterator[tuple[int, str]]:
    """Yield the line number and the text of each line, except for blank lines and a word2vec header."""
    lines = ((line_number, line) for line_number, line in enumerate(read_lines(path), 1) if line.strip())
    for index, (line_number, line) in enumerate(lines):
        if index or not _WORD2VEC_HEADER.fullmatch(line.strip()):
            yield line_number, line.replace("\t", " ")


def _parse_vector(values: list[str]) -> np.ndarray:
    """Return ``values`` as float32, or an empty array if any of them is not a finite number."""
    try:
        return np.asarray_chkfinite(values, np.float32)
    except ValueError:
        return np.empty(0)


def _count_words(texts: Sequence[str]) -> Counter[str]:
    return Counter(word for text in texts for word, _ in _PRE_TOKENIZER.pre_tokenize_str(_replace_surrogates(text)))


def _replace_surrogates(text: str) -> str:
    return text.encode(errors="replace").decode()


def _build_word_vocabulary(words: list[str], embeddings: Tensor, training_word_count: int) -> Vocabulary:
    """Return a word-level vocabulary. The first ``training_word_count`` of ``words`` occur in the training texts."""
    token_ids = {word: index for index, word in enumerate([PAD_TOKEN, UNKNOWN_TOKEN, *words])}
    backend = Tokenizer(WordLevel(token_ids, UNKNOWN_TOKEN))
    backend.pre_tokenizer = _PRE_TOKENIZER
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token=PAD_TOKEN, unk_token=UNKNOWN_TOKEN)
    return Vocabulary(tokenizer, F.pad(embeddings, (0, 0, 2, 0)), torch.arange(2, 2 + training_word_count))
