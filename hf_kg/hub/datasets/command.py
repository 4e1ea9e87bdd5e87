"""The command-line interface of the scripts in ``dataset_scripts``."""

import argparse
import logging
import re
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from datasets import disable_progress_bars
from huggingface_hub import DatasetCardData

from hf_kg.common.progress import logger
from hf_kg.common.reporting import report_warnings_and_errors
from hf_kg.common.terminal import EscapingHandler
from hf_kg.errors import InputError
from hf_kg.formats.inputs import list_dataset_paths
from hf_kg.hub.datasets.builders import BaseBuilder, TriplesBuilder
from hf_kg.hub.datasets.corpora import DEFAULT_MIRROR_URL, Corpus, download_corpus, identify_corpus
from hf_kg.hub.datasets.publishing import check_dataset_output, push_dataset, save_dataset


def main(builder_class: type[BaseBuilder], corpora: Mapping[str, Corpus], argv: list[str] | None = None) -> None:
    """Build a dataset from a public corpus or from local files, and optionally upload it.

    Args:
        builder_class: The builder, which determines the dataset's columns.
        corpora: The choices of ``--corpus``.
        argv: The command-line arguments. Defaults to ``sys.argv[1:]``.

    Raises:
        SystemExit: For invalid arguments or input, with the error message.
    """
    args = _build_parser(builder_class, corpora).parse_args(argv)
    logger.handlers = [EscapingHandler()]
    logger.setLevel(logging.INFO)
    if not sys.stderr.isatty():
        disable_progress_bars()
    with report_warnings_and_errors(), tempfile.TemporaryDirectory() as directory:
        _build_and_publish(builder_class, corpora, args, Path(directory))


def _build_and_publish(
    builder_class: type[BaseBuilder], corpora: Mapping[str, Corpus], args: argparse.Namespace, temporary_directory: Path
) -> None:
    inputs = list_dataset_paths([args.source] if args.source else [])
    check_dataset_output(args.output, inputs)
    corpus = corpora.get(args.corpus)
    default_corpus = next(iter(corpora.values())) if len(corpora) == 1 else None
    if args.source:
        corpus = corpus or identify_corpus(args.source, corpora.values())
    elif corpus := corpus or default_corpus:
        download_corpus(corpus, temporary_directory, args.mirror)
    else:
        raise InputError("No data was specified", f"Pass --corpus ({', '.join(corpora)}), or local files with --source")
    options = {name: value for name in ("format", "encoding", "unit", "columns") if (value := vars(args).get(name))}
    builder = builder_class(args.source or temporary_directory, temporary_directory / ".cache", **options)
    metadata = DatasetCardData(
        pretty_name=corpus.title if corpus else args.output.resolve().name,
        license=args.license or (corpus.license if corpus else "unknown"),
        language=[corpus.language] if corpus else None,
    )
    save_dataset(builder, args.output, metadata, _format_attribution(corpus, default_corpus, args), inputs)
    print(f"{args.output}: {', '.join(f'{split} {len(rows)}' for split, rows in builder.splits.items())}")
    if args.push:
        print(push_dataset(args.output, args.push, private=not args.public))


def _format_attribution(corpus: Corpus | None, default_corpus: Corpus | None, args: argparse.Namespace) -> str:
    """Return the card's credit and licence paragraphs. A card may be published, so they contain no local path."""
    license_text = f"Licence: {args.license}." if args.license else ""
    if corpus:
        provenance = "Built from a local copy of" if args.source else "Built from"
        parts = [f"Made by {corpus.credit}. {provenance} <{corpus.url}>.", args.credit, license_text or corpus.terms]
    else:
        parts = [args.credit or "Built from local files.", license_text or "No licence was specified."]
        if corpus := default_corpus:
            parts.append(f"If they come from {corpus.title}, credit {corpus.credit}. Its terms apply: {corpus.terms}")
    return "\n\n".join(filter(None, parts))


def _build_parser(builder_class: type[BaseBuilder], corpora: Mapping[str, Corpus]) -> argparse.ArgumentParser:
    def resolve_corpus_name(name: str) -> str:
        return next((key for key in corpora if _normalize_name(key) == _normalize_name(name)), name)

    parser = argparse.ArgumentParser(description=builder_class.__doc__)
    add = parser.add_argument
    add("--output", "-o", type=Path, required=True, metavar="DIR", help="the output directory")
    add("--corpus", type=resolve_corpus_name, choices=list(corpora), help="the public corpus to build")
    add("--source", metavar="DIR", help="a file or a directory of splits to read instead of downloading")
    add("--mirror", default=DEFAULT_MIRROR_URL, metavar="URL", help="the base URL for downloads [%(default)s]")
    add("--push", metavar="REPO", help="upload to this Hub repository, which is private without --public")
    add("--public", action="store_true", help="allow --push to a public repository")
    add("--credit", metavar="TEXT", help="the authors of the data, for the dataset card")
    add("--license", type=str.lower, metavar="ID", help="the Hub's id of the data's licence, such as cc-by-4.0")
    add("--format", help="the format of --source (default: detected)")
    add("--encoding", help="the text encoding of --source (default: detected)")
    if issubclass(builder_class, TriplesBuilder):
        add("--columns", help="the order of the source's columns, such as head,tail,relation")
    else:
        add("--unit", help="the unit of the source's offsets, as in `hf-kg inspect`")
    return parser


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
