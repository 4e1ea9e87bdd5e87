"""Loading and building Hub encoders and their tokenizers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.file_download import repo_folder_name
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase
from transformers.utils import logging

from hf_kg.errors import InputError
from hf_kg.nn.cpu.layers import replace_with_cpu_layers
from hf_kg.nn.tokenization.batching import round_down

# By default, from_pretrained may download kernels from the Hub and run them: for layers on a GPU, and for an
# `attn_implementation` that config.json names.
SAFE_LOAD_OPTIONS = {"use_safetensors": True, "use_kernels": False, "attn_implementation": None}
_TOKENIZER_FILE_PATTERNS = ("tokenizer.json", "vocab.txt", "merges.txt", "*.model")


@contextmanager
def wrap_load_errors(name: str, revision: str | None = None) -> Iterator[None]:
    """Convert any failure to load the model ``name`` to an ``InputError`` that gives the download command."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The errors of the Hub's HTTP client share no base class with those of transformers.
        arguments = f"{name} --revision {revision}" if revision else name
        hint = f"Pass a directory or a Hub model name. To work offline, first run `hf download {arguments}`"
        raise InputError(f"Cannot load the model ({summarize_error(error)})", hint, location=name) from error


def summarize_error(error: Exception) -> str:
    """Return the first line of the message of ``error``, or its class name if the message is empty."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def find_cached_snapshot(name: str, revision: str | None = None) -> Path | None:
    """Return the cache directory of the Hub model ``name``, without a request; None if it is local or not cached.

    A download by commit hash, as for a bundled model, records no ``main`` reference. The newest snapshot is then used.
    """
    if Path(name).exists():
        return None
    if isinstance(config_path := try_to_load_from_cache(name, "config.json", revision=revision), str):
        return Path(config_path).parent
    repository = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))
    config_paths = [] if revision else list(repository.glob("snapshots/*/config.json"))
    return max(config_paths, key=lambda path: path.lstat().st_mtime).parent if config_paths else None


def get_cached_revision(name: str) -> str | None:
    """Return the commit hash from which the Hub model ``name`` is loaded, or None if it is local or not cached."""
    return snapshot.name if (snapshot := find_cached_snapshot(name)) else None


def load_cache_first(
    loader: Callable[..., Any], name: str, revision: str | None, patterns: Iterable[str], **options: Any
) -> Any:
    """Call ``loader`` on the cached snapshot if a file there matches one of ``patterns``, and else on the Hub name.

    For a Hub name, transformers sends requests even if the model is cached, and retries failed requests for minutes.
    """
    with wrap_load_errors(name, revision):
        snapshot = find_cached_snapshot(name, revision)
        if snapshot and any(any(snapshot.glob(pattern)) for pattern in patterns):
            # An interrupted download may have left the snapshot incomplete.
            with suppress(OSError):
                return loader(str(snapshot), **options)
        return loader(name, revision=revision, **options)


def load_checkpoint_tokenizer(name: str) -> PreTrainedTokenizerBase:
    """Load the tokenizer of an hf_kg checkpoint, without loading its config, whose class is custom code."""
    with wrap_load_errors(name):
        return AutoTokenizer.from_pretrained(name, config=PreTrainedConfig(), trust_remote_code=False)


def load_tokenizer(name: str, revision: str | None = None) -> PreTrainedTokenizerBase:
    """Load the tokenizer of the Hub model or directory ``name``.

    Raises:
        InputError: If it cannot be loaded, or is not a fast tokenizer.
    """
    load = partial(load_cache_first, AutoTokenizer.from_pretrained, name, revision, _TOKENIZER_FILE_PATTERNS)
    tokenizer = load(trust_remote_code=False)
    if not tokenizer.is_fast:
        message = "The tokenizer does not provide character offsets"
        raise InputError(message, "Choose an encoder that has a tokenizer.json", location=name)
    if tokenizer.tokenize("A") == [tokenizer.unk_token] != tokenizer.tokenize("a"):
        # bert-base-chinese has no uppercase letters in its vocabulary, but its tokenizer does not lowercase.
        return load(trust_remote_code=False, do_lower_case=True, strip_accents=False)
    return tokenizer


def load_encoder_config(name: str) -> PreTrainedConfig:
    """Load the configuration of the Hub model or directory ``name``, and apply ``prepare_encoder_config``."""
    config = load_cache_first(AutoConfig.from_pretrained, name, None, ["config.json"], trust_remote_code=False)
    return prepare_encoder_config(config)


def prepare_encoder_config(config: PreTrainedConfig) -> PreTrainedConfig:
    """Modify ``config`` in place for use in a checkpoint, and return it."""
    # from_pretrained records the local directory, which a published checkpoint must not reveal.
    config.name_or_path = ""
    # The fused CPU attention kernel does not support attention dropout.
    config.update({key: 0.0 for key in ("attention_probs_dropout_prob", "attention_dropout") if hasattr(config, key)})
    config.dtype, config._attn_implementation = torch.float32, None
    return config


def build_encoder(config: PreTrainedConfig) -> Any:
    """Return an encoder with random weights and CPU-optimized layers. It has no pooler, which no task head uses."""
    encoder = AutoModel.from_config(config)
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    replace_with_cpu_layers(encoder)
    return encoder


def load_encoder(name: str, revision: str | None = None) -> Any:
    """Load the Hub model or directory ``name`` without its task heads."""
    return load_model(AutoModel, name, revision)


def load_model(auto_class: Any, name: str, revision: str | None = None, **options: Any) -> Any:
    """Call ``auto_class.from_pretrained`` for fp32 weights, without unpickling a file or running code from the Hub."""
    options |= {"trust_remote_code": False, "dtype": torch.float32, **SAFE_LOAD_OPTIONS}
    # transformers would warn about the checkpoint's unused heads, and about a missing pooler.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        return load_cache_first(auto_class.from_pretrained, name, revision, ["model*.safetensors"], **options)
    finally:
        logging.set_verbosity(verbosity)


def load_pretrained_weights(encoder: nn.Module, name: str, revision: str | None = None) -> None:
    """Load the weights of the Hub model or directory ``name`` into ``encoder``."""
    state_dict = load_encoder(name, revision).state_dict()
    encoder.load_state_dict({key: state_dict[key] for key in encoder.state_dict()})


def find_layer_list_name(encoder: Any) -> str:
    """Return the name of the ``nn.ModuleList`` that holds the layers of ``encoder``, or raise ``InputError``."""
    for name, module in encoder.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return name
    raise InputError("The encoder has no separate layers to freeze or remove", "Choose another encoder")


def truncate_layers(encoder: Any, layer_count: int) -> None:
    """Keep only the first ``layer_count`` layers of ``encoder``."""
    if layer_count > (depth := encoder.config.num_hidden_layers):
        raise InputError(f"layers is {layer_count}, but the encoder has {depth} layers", f"Use at most {depth}")
    name = find_layer_list_name(encoder)
    encoder.set_submodule(name, encoder.get_submodule(name)[:layer_count])
    encoder.config.num_hidden_layers = layer_count


def get_max_window_size(config: PreTrainedConfig) -> int:
    """Return the maximum number of text tokens, allowing for padding, two special tokens and two reserved positions.

    RoBERTa reserves the first two position embeddings.
    """
    return round_down(min(getattr(config, "max_position_embeddings", 512), 512)) - 4
