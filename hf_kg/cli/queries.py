"""The commands that query a graph."""

from functools import cache, partial
from typing import Annotated

from typer import Argument, Option, Typer

from hf_kg.cli import options
from hf_kg.cli.formatting import format_edge, format_mentions, format_path, format_statistics, print_result
from hf_kg.common.progress import logger
from hf_kg.errors import InputError
lazy from hf_kg.graph import Graph

commands = Typer()

MinScore = Annotated[float, Option(min=0, max=1, help="The minimum edge score.")]
Entity = Annotated[str, Argument(help="An entity's name, alias or id.")]


@commands.command()
def query(
    directory: options.GraphDirectory,
    head: options.EntityName = None,
    relation: options.RelationName = None,
    tail: options.EntityName = None,
    entity: Annotated[str | None, Option(help="The name, alias or id of an entity at either end.")] = None,
    hops: Annotated[int, Option(min=1, help="The maximum distance from --entity, in edges.")] = 1,
    document: Annotated[str | None, Option(help="A document id, FILE:ID, a file or a directory.")] = None,
    min_score: MinScore = 0.0,
    complete: Annotated[bool, Option("--complete", help="With --hops, lift the limits on edges and evidence.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Print the matching edges with their evidence."""
    with Graph(directory).snapshot() as graph:
        edges = graph.query(
            head, relation, tail, entity=entity, hops=hops, document=document, min_score=min_score, complete=complete
        )
        if not edges:
            try:
                graph.check_names(head, relation, tail)
                graph.check_names(entity)
                if (
                    (head or tail)
                    and not (entity or document)
                    and graph.query(tail, relation, head, min_score=min_score)
                ):
                    logger.info("No edge matches in this direction. Swap --head and --tail for the reverse edges")
                else:
                    logger.info(
                        "No edge matches%s", ". `hf-kg mentions` lists the entity's sentences" if entity else ""
                    )
            except InputError as error:
                logger.info("%s", error)
        print_result(edges, as_json, partial(format_edge, cache(graph.is_ambiguous)))


@commands.command()
def path(
    directory: options.GraphDirectory,
    first: Entity,
    second: Entity,
    max_hops: Annotated[int, Option(min=1, help="The maximum number of edges in a path.")] = 4,
    top_k: Annotated[int, Option(min=1, help="The maximum number of paths.")] = 3,
    min_score: MinScore = 0.0,
    as_json: options.AsJson = False,
) -> None:
    """Print the best paths between two entities. Short paths with high scores and without hubs come first."""
    with Graph(directory).snapshot() as graph:
        if not (paths := graph.find_paths(first, second, max_hops=max_hops, top_k=top_k, min_score=min_score)):
            logger.info("No path connects %r and %r within --max-hops %d", first, second, max_hops)
        start_ids = {entity["id"] for entity in graph.find_entities(first)}
        print_result(paths, as_json, partial(format_path, cache(graph.is_ambiguous), start_ids))


@commands.command()
def mentions(
    directory: options.GraphDirectory,
    entity: Entity,
    limit: Annotated[int | None, Option(min=1, help="The maximum number of mentions. All by default.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Print the documents and sentences that mention an entity, under any of its names."""
    with Graph(directory).snapshot() as graph:
        results = graph.find_mentions(entity, limit=limit and limit + 1)
        if limit and len(results) > limit:
            logger.info("There are more mentions than --limit %d", limit)
        # The text is grouped by entity and document, so all mentions are formatted as one item.
        format_result = partial(format_mentions, cache(graph.is_ambiguous))
        print_result(tuple(results[:limit]), as_json, format_result)


@commands.command()
def stats(
    directory: options.GraphDirectory,
    top_k: Annotated[int, Option(min=1, help="The number of central entities.")] = 10,
    as_json: options.AsJson = False,
) -> None:
    """Print the counts by entity type and by relation, and the most central entities."""
    print_result(Graph(directory).get_statistics(top_k), as_json, format_statistics)


@commands.command()
def context(
    directory: options.GraphDirectory,
    question: Annotated[str, Argument(help="A question or a list of names, in English or Chinese.")],
    max_characters: Annotated[int, Option(min=1, help="The maximum length of the output.")] = 4000,
    min_score: MinScore = 0.0,
    as_json: options.AsJson = False,
) -> None:
    """Print facts and cited quotes about the entities in a question, for a language model's prompt."""
    result = Graph(directory).retrieve_context(question, max_characters, min_score=min_score)
    if as_json or result["text"]:
        print_result(result, as_json, lambda item: item["text"].split("\n"))
