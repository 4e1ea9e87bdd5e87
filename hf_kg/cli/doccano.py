"""``hf-kg doccano``: a replacement for PaddleNLP's ``doccano.py`` that accepts the same flags."""

import argparse
from pathlib import Path
from typing import Any

import typer

lazy from hf_kg.formats import read, sound
lazy from hf_kg.formats.uie_prompts import PromptTemplate
lazy from hf_kg.formats.uie_splits import select_task_annotations, summarize_examples, write_splits

commands = typer.Typer()


# argparse parses the flags, because typer does not support variable-length options such as `--splits 0.8 0.1 0.1`.
@commands.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)
def doccano(context: typer.Context) -> None:
    """Convert a doccano export to UIE's train, dev and test files."""
    flags, unknown_arguments = (parser := _build_parser()).parse_known_args(context.args)
    if unknown_arguments:
        # argparse would print unknown_arguments unescaped, and a shell glob can expand to arbitrary file names.
        parser.error(f"unrecognized arguments: {' '.join(map(repr, unknown_arguments))}")

    documents = sound(read(flags.doccano_file, encoding=flags.encoding, unit=flags.unit))
    examples_by_split = write_splits(
        select_task_annotations(documents, flags.task_type, flags.separator),
        flags.save_dir,
        PromptTemplate(flags.schema_lang, flags.prompt_prefix, flags.options),
        fractions=flags.splits,
        negative_ratio=flags.negative_ratio,
        shuffle=flags.is_shuffle,
        seed=flags.seed,
    )
    for split_name, examples in examples_by_split.items():
        print(f"{flags.save_dir / split_name}.txt: {summarize_examples(examples)}")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("hf-kg doccano", description=doccano.__doc__, color=False)

    def add_flag(name: str, default: Any, help: str, **settings: Any) -> None:
        default_text = " ".join(map(str, default)) if isinstance(default, list) else default
        aliases = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
        parser.add_argument(*aliases, default=default, help=f"{help} [{default_text}]" if default else help, **settings)

    add_flag("doccano_file", "./data/doccano.json", "the doccano export", metavar="FILE")
    add_flag("save_dir", "./data", "the output directory", type=Path, metavar="DIR")
    add_flag("task_type", "ext", "extraction or text classification", choices=["ext", "cls"], type=str.lower)
    add_flag("negative_ratio", 5, "maximum negatives per training positive, or -1", type=int, metavar="N")
    add_flag("splits", [0.8, 0.1, 0.1], "train, dev and test fractions", type=float, nargs="*", metavar="FRACTION")
    add_flag("options", ["正向", "负向"], "the class labels", nargs="+", metavar="CLASS")
    add_flag("prompt_prefix", "情感倾向", "the prefix of classification prompts", metavar="TEXT")
    add_flag("is_shuffle", True, "shuffle the records", type=_parse_bool, nargs="?", const=True, metavar="True|False")
    add_flag("seed", 1000, "the random seed for splitting and negative sampling", type=int, metavar="N")
    add_flag("separator", "##", "the separator between a span's label and its class", metavar="TEXT")
    add_flag("schema_lang", "ch", "the language of the prompts", choices=["ch", "en"], type=str.lower)
    add_flag("encoding", None, "the export's text encoding; detected by default", metavar="NAME")
    add_flag("unit", None, "the unit of offsets, as in `hf-kg inspect`", metavar="UNIT")
    return parser


def _parse_bool(value: str) -> bool:
    if value.lower() not in ("true", "yes", "1", "false", "no", "0", ""):
        raise argparse.ArgumentTypeError(f"{value!r} is neither True nor False")
    return value.lower() in ("true", "yes", "1")
