"""The commands that inspect and convert data files."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from hf_kg.cli import options
from hf_kg.common.progress import logger
from hf_kg.errors import InputError
lazy from hf_kg.formats import conversion, inspection

commands = Typer()

DataPath = Annotated[str, Argument(help="A file, directory, archive or dataset with documents or triples.")]

MAX_PRINTED_PROBLEMS = 10
_COUNT_KEYS = ("documents", "triples", "entities", "relations", "classes")


@commands.command()
def inspect(
    path: DataPath,
    format: options.Format = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    columns: options.Columns = None,
    text_column: options.TextColumn = None,
    schema: Annotated[str | None, Option(help="A JSON schema whose labels are checked for examples.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Count the records and labels in PATH, and list each problem with its file and line."""
    report = inspection.inspect(
        path, format=format, encoding=encoding, unit=unit, columns=columns, text_column=text_column, schema=schema
    )
    print(json.dumps(report, ensure_ascii=False) if as_json else "\n".join(_format_inspection(report)))
    for problem in report["problems"]:
        if problem["kind"] == inspection.UNREADABLE:
            raise InputError(problem["message"], location=problem["place"])


@commands.command()
def convert(
    path: DataPath,
    to: Annotated[str, Option(help="Such as documents, doccano, label-studio, brat, bio, spert, uie or triples.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A file, or a directory for split files.")] = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    unit: options.Unit = None,
    columns: options.Columns = None,
    text_column: options.TextColumn = None,
) -> None:
    """Convert data to another format, with a warning for anything that the format cannot represent."""
    record_count = conversion.convert(
        path, to, output, format=format, encoding=encoding, unit=unit, columns=columns, text_column=text_column
    )
    logger.info("Converted %s records to %s", f"{record_count:,}", output or to)


def _format_inspection(report: Mapping[str, Any]) -> Iterator[str]:
    yield f"{report['format']}: {_format_counts(report)}"
    for split_name, counts in report["splits"].items():
        yield f"  {split_name}: {_format_counts(counts)}"
    for annotation_type, label_counts in report["labels"].items():
        if label_counts:
            yield f"\n{annotation_type.capitalize()}"
            yield from (f"{count:>9,}  {label}" for label, count in label_counts.items())
    lines_by_kind = defaultdict(list)
    for problem in report["problems"]:
        lines_by_kind[problem["kind"]].append(f"  {problem['place']}: {problem['message']}")
    for problem_kind, lines in lines_by_kind.items():
        yield f"\nProblem: {problem_kind} ({len(lines):,})"
        yield from lines[:MAX_PRINTED_PROBLEMS]
        if len(lines) > MAX_PRINTED_PROBLEMS:
            yield f"  and {len(lines) - MAX_PRINTED_PROBLEMS:,} more, which --json lists"
    if not lines_by_kind:
        yield "\nNo problems."


def _format_counts(counts: Mapping[str, Any]) -> str:
    return ", ".join(f"{counts[key]:,} {key}" for key in _COUNT_KEYS if counts.get(key)) or "empty"
