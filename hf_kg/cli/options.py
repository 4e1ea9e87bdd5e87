"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

GraphDirectory = Annotated[Path, Argument(metavar="GRAPH", help="A graph directory that `build` created.")]
EntityName = Annotated[str | None, Option(help="An entity's name or, in a graph, its alias or id.")]
RelationName = Annotated[str | None, Option(help="A relation's name.")]
Format = Annotated[str | None, Option(help="The input format. Detected by default.")]
Encoding = Annotated[str | None, Option(help="The input's text encoding. Detected by default.")]
Unit = Annotated[str | None, Option(help="The unit of offsets: codepoint, utf16, crlf, utf16+crlf or utf8.")]
Columns = Annotated[str | None, Option(help="The column order of a triple file, such as head,tail,relation.")]
TextColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column or field that has the text. The others become metadata.")
]
Models = Annotated[
    list[str] | None,
    Option(
        help="A directory, Hub name, bundled model (en or zh, the default), llm:NAME or gliner:NAME. "
        "Pass twice to chain a tagger and a relation classifier."
    ),
]
SchemaJson = Annotated[
    str | None,
    Option(metavar="JSON|FILE", help="The labels to extract: UIE's schema notation as JSON, or a YAML file."),
]
Examples = Annotated[Path | None, Option(metavar="FILE", help="Annotated documents to show to an llm: model.")]
Precision = Annotated[
    float | None, Option(min=0, max=1, help="The target precision of the thresholds. A lower value raises recall.")
]
Exact = Annotated[bool, Option("--exact", help="Compute in fp32, not in bf16 or int8.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:N or mps. Defaults to a GPU, if there is one.")]
AsJson = Annotated[bool, Option("--json", help="Print the complete result as one JSON value.")]
