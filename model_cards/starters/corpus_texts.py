"""The texts of the public corpora into which the stand-off labels point."""

import gzip
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_ATTACHES_LEFT = re.compile(r"[,.;:!?%)\]”’]+|\.\.\.|['’](?:s|re|ve|ll|d|m)?|n['’]t|[-/]")
_ATTACHES_RIGHT = re.compile(r"[(\[“‘$£€/-]")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}


def read_file(path: Path) -> str:
    """Return the text of a UTF-8 file, which may be compressed with gzip."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        return file.read()


def read_records(*paths: Path) -> list[Any]:
    """Return the records of JSON arrays and JSON-lines files."""
    records = []
    for content in map(read_file, paths):
        records += json.loads(content) if content.startswith("[") else map(json.loads, re.findall(".+", content))
    return records


def detokenize(tokens: Iterable[str]) -> tuple[str, list[tuple[int, int]]]:
    """Join English tokens with the spacing of ordinary prose, and return the text and each token's offsets."""
    text, offsets, needs_space, in_quotation = "", [], False, False
    for token in (_BRACKETS.get(token, token) for token in tokens):
        if token.isspace():
            token, in_quotation = ("\n" if "\n" in token else ""), False
            attaches_left, attaches_right = True, token == "\n" or not needs_space
        elif token == '"':
            attaches_left, attaches_right, in_quotation = in_quotation, not in_quotation, not in_quotation
        else:
            attaches_left, attaches_right = _ATTACHES_LEFT.fullmatch(token), _ATTACHES_RIGHT.fullmatch(token)
        text += " " * (needs_space and not attaches_left)
        offsets.append((len(text), len(text) + len(token)))
        text, needs_space = text + token, not attaches_right
    return text, offsets


def list_cec_stories(data_directory: Path, held_out: bool) -> list[Path]:
    """Return every fifth story in the order of file names if ``held_out``, and otherwise the other stories."""
    paths = sorted((data_directory / "cec-raw-news").glob("*.txt"))
    return [path for index, path in enumerate(paths) if (index % 5 == 0) == held_out]


def load_texts(data_directory: Path, corpus: str) -> Sequence[str]:
    """Return the documents of ``corpus``. A stand-off label names one by its index in this list."""

    def read(pattern: str) -> list[Any]:
        return read_records(*sorted(data_directory.glob(pattern)))

    def flatten(record: dict[str, Any]) -> list[str]:
        return [token for sentence in record["sents"] for token in sentence]

    match corpus:
        case "dwie":
            return [detokenize(flatten(record))[0] for record in read("dwie/[dt]e*.json.gz")]
        case "mixred-en":
            return [detokenize(flatten(record))[0] for record in read("mixred/EN/*")]
        case "docred":
            return [detokenize(flatten(record))[0] for record in read("docred-train/*")]
        case "conll04":
            return [detokenize(record["tokens"])[0] for record in read("conll04/conll04_train.json")]
        case "mixred-zh":
            return ["".join(flatten(record)) for record in read("mixred/ZH/*")]
        case "cec":
            return [read_file(path) for path in list_cec_stories(data_directory, held_out=False)]
        case "peoples-daily":
            return [record["text"] for record in read("peoples-daily-sample/*")]
        case "fewfc":
            return [record["content"] for record in read("fewfc/train_*")]
        case "iflytek":
            return [record["text"] for record in read("iflytek-events/preliminary/raw_data/stack.json*")]
    raise ValueError(f"Unknown corpus {corpus!r}")
