"""The commands that train, evaluate and run models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from hf_kg.cli import options
from hf_kg.cli.formatting import format_report, print_result
from hf_kg.common.reporting import is_rank_zero
from hf_kg.errors import InputError
lazy from hf_kg import workflows
lazy from hf_kg.inference import DocumentAnnotator
lazy from hf_kg.inference.output import extract_to_file
lazy from hf_kg.training.recipe import Recipe, parse_settings

commands = Typer()

Epochs = Annotated[int | None, Option(help="The number of training epochs.")]
Resume = Annotated[bool, Option("--resume", help="Continue an interrupted run.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing model in the output directory.")]


@commands.command()
def train(
    recipe: Annotated[Path | None, Argument(help="A YAML file of settings. Flags override it.")] = None,
    architecture: Annotated[str | None, Option(help="Defaults to extractor. `all` compares link predictors.")] = None,
    train: Annotated[list[str] | None, Option(help="A file, split directory, dataset or graph. Repeatable.")] = None,
    validation: Annotated[list[str] | None, Option(help="Defaults to the validation split, or 10% of --train.")] = None,
    output: Annotated[str | None, Option("--output", "-o", help="The directory to save the model in.")] = None,
    encoder: Annotated[str | None, Option(help="A Hub encoder or directory. Defaults by language.")] = None,
    init: Annotated[str | None, Option(help="A trained model, or a bundled one (en, zh), to fine-tune.")] = None,
    epochs: Epochs = None,
    batch_size: Annotated[int | None, Option(help="The number of examples per batch.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    lora_rank: Annotated[int | None, Option(help="Defaults to 16. With 0, the whole encoder is trained.")] = None,
    dim: Annotated[int | None, Option(help="The embedding dimension.")] = None,
    precision: Annotated[float | None, Option(help="Fit thresholds for this precision on validation data.")] = None,
    seed: Annotated[int | None, Option(help="The random seed.")] = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting.")] = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    text_column: options.TextColumn = None,
    columns: options.Columns = None,
    exact: options.Exact = False,
    device: options.Device = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    push: Annotated[str | None, Option(metavar="REPO", help="Upload the model to this private Hub repository.")] = None,
) -> None:
    """Train a model, and print its validation metrics."""
    # A setting that is None keeps the recipe's value.
    settings: dict[str, Any] = {"train": train, "validation": validation, "output": output, "device": device}
    settings |= {"architecture": architecture, "encoder": encoder, "init": init, "lora_rank": lora_rank, "dim": dim}
    settings |= {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "seed": seed}
    settings |= {"precision": precision, "exact": exact or None, "format": format, "encoding": encoding, "unit": unit}
    settings |= {"text_column": text_column} | parse_settings(assignments or [])
    settings["options"] |= {"columns": columns} if columns else {}
    if (loaded_recipe := Recipe.load(recipe, **settings)).architecture != "all":
        _print_report(workflows.train(recipe, resume=resume, overwrite=overwrite, push=push, **settings))
    elif push:
        raise InputError("--push uploads one model, but --architecture all trains several", "Pass one architecture")
    else:
        _print_report({"test": workflows.compare_link_predictors(loaded_recipe, resume=resume, overwrite=overwrite)})


@commands.command()
def evaluate(
    model: Annotated[list[str], Argument(help="Any value of --model, or a tagger and a relation classifier.")],
    data: Annotated[str, Argument(help="A file, a directory of splits or a dataset.")],
    split: Annotated[str, Option(help="The split to evaluate on.")] = "test",
    bootstrap: Annotated[int | None, Option(min=1, help="Report 95% intervals from this many resamples.")] = None,
    symmetric: Annotated[list[str] | None, Option(help="A relation that matches in either direction.")] = None,
    errors: Annotated[Path | None, Option(metavar="FILE", help="Write each error, as .html or .jsonl.")] = None,
    schema: options.SchemaJson = None,
    examples: options.Examples = None,
    raw: Annotated[bool, Option("--raw", help="Link prediction: do not filter out known triples.")] = False,
    typed: Annotated[bool, Option("--typed", help="Link prediction: rank only type-compatible entities.")] = False,
    rerank: Annotated[str | None, Option(help="Link prediction: rerank this faster model's top candidates.")] = None,
    columns: options.Columns = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    text_column: options.TextColumn = None,
    exact: options.Exact = False,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Evaluate a model end to end, and print its metrics with the evaluation protocol."""
    flags: dict[str, Any] = {"split": split, "bootstrap": bootstrap, "symmetric": symmetric, "device": device}
    flags |= {"errors": errors, "schema": schema, "examples": examples}
    flags |= {"raw": raw, "typed": typed, "rerank": rerank, "columns": columns}
    flags |= {"format": format, "encoding": encoding, "unit": unit, "text_column": text_column, "exact": exact}
    # A task rejects the options of other tasks, so flags with a falsy value are omitted.
    _print_report(workflows.evaluate(model, data, **{name: value for name, value in flags.items() if value}), as_json)


@commands.command()
def extract(
    paths: Annotated[list[Path], Argument(help="Files or directories of documents.")],
    model: options.Models = None,
    schema: options.SchemaJson = None,
    to: Annotated[Literal["documents", "uie", "doccano"], Option(help="The output format.")] = "documents",
    output: Annotated[Path | None, Option("--output", "-o", help="Defaults to standard output.")] = None,
    precision: options.Precision = None,
    uncertain: Annotated[int | None, Option(min=1, help="Select N documents by uncertainty sampling.")] = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    examples: options.Examples = None,
    exact: options.Exact = False,
    device: options.Device = None,
) -> None:
    """Annotate documents, and write one JSON line each, in input order. With -o, an interrupted run resumes."""
    annotator = DocumentAnnotator(
        model or (), schema=schema, exact=exact, precision=precision, examples=examples, device=device
    )
    extract_to_file(
        annotator, paths, output, to=to, uncertain=uncertain, format=format, encoding=encoding, text_column=text_column
    )


@commands.command()
def distill(
    model: Annotated[str, Argument(help="The teacher: a directory, a Hub name, en, zh, llm:NAME or gliner:NAME.")],
    paths: Annotated[list[Path], Argument(help="Files or directories of unannotated documents.")],
    output: Annotated[Path, Option("--output", "-o", help="The directory to save the student in.")],
    schema: options.SchemaJson = None,
    examples: options.Examples = None,
    max_documents: Annotated[
        int | None, Option(min=1, help="The size of the sample to annotate. Defaults to 300 for a zero-shot teacher.")
    ] = None,
    annotate_only: Annotated[
        bool, Option("--annotate-only", help="Stop before training, so that the labels can be corrected in doccano.")
    ] = False,
    init: Annotated[str | None, Option(help="The initial student: a trained extractor, en or zh.")] = None,
    layers: Annotated[int | None, Option(min=1, help="The number of encoder layers of the student.")] = None,
    validation: Annotated[str | None, Option(help="Annotated data to evaluate teacher and student on.")] = None,
    epochs: Epochs = None,
    seed: Annotated[int, Option(help="The random seed.")] = 0,
    format: options.Format = None,
    encoding: options.Encoding = None,
    text_column: options.TextColumn = None,
    device: options.Device = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a fast student on a teacher's annotations, and print each model's throughput and F1."""
    settings: dict[str, Any] = {"schema": schema, "examples": examples, "max_documents": max_documents}
    settings |= {"init": init, "layers": layers, "validation": validation, "epochs": epochs, "seed": seed}
    settings |= {"format": format, "encoding": encoding, "text_column": text_column, "device": device}
    settings |= {"annotate_only": annotate_only, "resume": resume, "overwrite": overwrite}
    if benchmarks := workflows.distill(model, paths, output, **settings):
        _print_report({"model": benchmarks})


def _print_report(report: Mapping[str, Any], as_json: bool = False) -> None:
    if is_rank_zero():
        print_result(report, as_json, format_report)
