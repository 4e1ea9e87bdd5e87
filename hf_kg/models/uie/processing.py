"""Tokenization of prompts with the windows of their texts, and batch collation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from tokenizers import Encoding
from transformers import PreTrainedTokenizerBase

from hf_kg.errors import InputError
from hf_kg.formats.uie_prompts import build_class_answer
from hf_kg.models.features import Features
from hf_kg.models.uie.configuration import UieConfig
from hf_kg.nn.encoders import get_max_window_size
from hf_kg.nn.tokenization.windows import Window, get_text_tokenizer, split_windows
from hf_kg.schema import Schema

MIN_TEXT_TOKENS = 16


@dataclass(slots=True)
class PromptedWindow(Window):
    """A window prefixed with a prompt. ``options`` maps each class in the prompt to its first and last token."""

    token_type_ids: np.ndarray
    options: dict[str, tuple[int, int]]

    def to_features(self) -> Features:
        """Return the model's inference arguments."""
        return {"input_ids": self.input_ids, "token_type_ids": self.token_type_ids}


def build_prompted_windows(
    tokenizer: PreTrainedTokenizerBase, config: UieConfig, queries: Sequence[tuple[str, str]]
) -> list[list[PromptedWindow]]:
    """Return the windows of each ``(prompt, text)``. Prompts that allow the same window size share a tokenization.

    Raises:
        InputError: If a prompt leaves fewer than ``MIN_TEXT_TOKENS`` tokens for the text.
    """
    text_tokenizer, max_length = get_text_tokenizer(tokenizer), get_max_window_size(config.encoder_config)
    get_windows = cache(lambda text, window_size: split_windows(tokenizer, [text], window_size)[0])
    # The encoded prompt includes the leading special tokens, so they are removed from each window.
    text_start = get_windows("a", max_length)[0].starts.argmax()

    def iter_windows(prompt: str, text: str) -> Iterator[PromptedWindow]:
        encoding = text_tokenizer.encode(prompt, "a")
        length = encoding.sequence_ids.index(1)
        if length > (max_tokens := max_length - MIN_TEXT_TOKENS):
            raise InputError(f"The prompt {prompt[:30]!r}… has {length} tokens", f"The maximum is {max_tokens}")
        options, no_offsets = _find_option_tokens(prompt, encoding), np.full(length, -1)
        for window in get_windows(text, min(config.window, max_length - length)):
            input_ids = np.concatenate([encoding.ids[:length], window.input_ids[text_start:]])
            starts, ends = (np.append(no_offsets, offsets[text_start:]) for offsets in (window.starts, window.ends))
            type_ids = np.array(encoding.type_ids[:length] + [encoding.type_ids[length]] * (len(input_ids) - length))
            yield PromptedWindow(input_ids, starts, ends, window.assigned_range, type_ids, options)

    return [list(iter_windows(prompt, text)) for prompt, text in queries]


def pair_boundaries(is_start: np.ndarray, is_end: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the first and last token of each answer. An end takes the nearest preceding start that is still unused."""
    start_token = None
    for token in np.flatnonzero(is_start | is_end).tolist():
        start_token = token if is_start[token] else start_token
        if is_end[token] and start_token is not None:
            yield start_token, token
            start_token = None


def _find_option_tokens(prompt: str, encoding: Encoding) -> dict[str, tuple[int, int]]:
    names, token_spans = Schema(prompt).options, {}
    for name in names:
        # A class answer has negative offsets, relative to the separator that follows the prompt.
        answer = build_class_answer(name, names)
        offsets = range(len(prompt) + 1 + answer["start"], len(prompt) + 1 + answer["end"])
        if tokens := [token for offset in offsets if (token := encoding.char_to_token(offset, 0)) is not None]:
            token_spans[name] = tokens[0], tokens[-1]
    return token_spans
