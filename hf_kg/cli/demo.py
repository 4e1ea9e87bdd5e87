"""The command that starts the web app."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

lazy from hf_kg.app import create_app, launch

commands = Typer()


@commands.command()
def demo(
    graph: Annotated[Path | None, Argument(metavar="GRAPH", help="A graph to open and save decisions in.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="Defaults to the first free port from 7860.")] = None,
    model: Annotated[
        list[str] | None, Option(help="A model directory, a Hub name, llm:NAME or gliner:NAME. Repeatable.")
    ] = None,
) -> None:
    """Start a web app on localhost for extraction, graph building, review and conversion."""
    app = create_app(graph, model or ())
    print(f"Open {launch(app, port)} in a browser. Ctrl+C stops the app.", flush=True)
    app.block_thread()
