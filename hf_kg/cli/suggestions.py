"""The commands that predict missing edges and look up a link predictor's embeddings."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hf_kg.cli import options
from hf_kg.cli.formatting import format_link_prediction, format_suggestion, print_result
from hf_kg.common.progress import logger
from hf_kg.errors import InputError
lazy from hf_kg.graph import Graph
lazy from hf_kg.graph.storage.database import DATABASE_FILE
lazy from hf_kg.inference import pipeline
lazy from hf_kg.models.link_prediction.pipeline import LinkPredictor, SimilarName

commands = Typer()

_HELD_OUT_SUMMARY = (
    "Suggestions, not facts. On {edges:,} held-out edges, MRR is {combined_mrr:.3f}. The frequency baseline has "
    "{frequency_mrr:.3f}, embeddings alone {embeddings_mrr:.3f} and rules alone {rules_mrr:.3f}."
)


@commands.command()
def suggest(
    source: Annotated[str, Argument(metavar="GRAPH|MODEL", help="A graph, or a link prediction model.")],
    head: options.EntityName = None,
    relation: options.RelationName = None,
    tail: options.EntityName = None,
    top_k: Annotated[int, Option(min=1, help="The maximum number of edges to list.")] = 20,
    verbose: Annotated[bool, Option("--verbose", help="Print the training log of a graph's model.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Predict missing edges. A graph's suggestions become edges only through `review GRAPH accept`."""
    if verbose:
        logger.setLevel(logging.DEBUG)
    if not _is_graph(source):
        predictions = _load_link_predictor(source)(head=head, relation=relation, tail=tail, top_k=top_k)
        return print_result(predictions, as_json, format_link_prediction)
    if suggestions := Graph(source).suggest(head, relation, tail, top_k):
        (logger.info if as_json else print)(_HELD_OUT_SUMMARY.format_map(suggestions[0]["held_out"]))
    else:
        logger.info("Nothing to suggest")
    return print_result(suggestions, as_json, format_suggestion)


@commands.command()
def similar(
    model: Annotated[str, Argument(help="A link prediction model.")],
    name: Annotated[str, Argument(help="An entity's or a relation's name.")],
    kind: Annotated[Literal["entity", "relation"], Option(help="What NAME is.")] = "entity",
    top_k: Annotated[int, Option(min=1, help="The maximum number of names to list.")] = 10,
    as_json: options.AsJson = False,
) -> None:
    """List the names whose embeddings have the highest cosine similarity to that of NAME."""
    if _is_graph(model):
        hint = "Export its triples, and train a model on them with --architecture complex"
        raise InputError("This is a graph, not a link prediction model", hint, location=model)
    results = _load_link_predictor(model).find_similar(name, top_k, kind)
    print_result(results, as_json, _format_similar_name)


def _format_similar_name(result: SimilarName) -> list[str]:
    return [f"{result['name']}  {result['score']:.3f}"]


def _is_graph(source: str) -> bool:
    return Path(source).is_file() or Path(source, DATABASE_FILE).is_file()


def _load_link_predictor(source: str) -> LinkPredictor:
    if Path(source).is_dir() and not Path(source, "config.json").is_file():
        hint = "Create one with `hf-kg build` or `hf-kg train`"
        raise InputError("The directory contains neither a graph nor a model", hint, location=source)
    if not isinstance(predictor := pipeline(source), LinkPredictor):
        raise InputError("The model is not a link predictor", "Pass a graph that was built with it", location=source)
    return predictor
