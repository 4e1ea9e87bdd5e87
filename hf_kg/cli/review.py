"""The command that reviews a graph."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from hf_kg.cli import options
from hf_kg.cli.formatting import format_decision, format_merges, format_review_item, print_result
from hf_kg.common.progress import logger
from hf_kg.errors import InputError
lazy from hf_kg.graph import Graph

commands = Typer()

Action = Literal[
    "accept", "reject", "merge", "separate", "add", "relabel", "retype", "rename", "undo", "decisions", "merges"
]
# The required arguments of each action. A trailing "..." allows more.
_ACTION_USAGES = {
    "accept": "EDGE...",
    "reject": "EDGE...",
    "merge": "ENTITY ENTITY...",
    "separate": "ENTITY ENTITY...",
    "add": "HEAD RELATION TAIL",
    "relabel": "EDGE RELATION",
    "retype": "ENTITY TYPE",
    "rename": "ENTITY NAME",
    "undo": "DECISION",
}


@commands.command()
def review(
    directory: options.GraphDirectory,
    action: Annotated[Action | None, Argument(metavar="ACTION", show_default=False)] = None,
    arguments: Annotated[list[str] | None, Argument(metavar="ARGUMENT", show_default=False)] = None,
    limit: Annotated[int, Option(min=1, help="The maximum number of queue items of each kind.")] = 20,
    relation: Annotated[str | None, Option(help="With reject: the relation whose edges to reject.")] = None,
    max_score: Annotated[float | None, Option(min=0, max=1, help="With reject: the highest score to reject.")] = None,
    document: Annotated[str | None, Option(help="With add: the document that has the sentence.")] = None,
    quote: Annotated[str | None, Option(help="With add: an exact excerpt that contains both mentions.")] = None,
    head_type: Annotated[str | None, Option(help="With add: the type of a head that the graph lacks.")] = None,
    tail_type: Annotated[str | None, Option(help="With add: the type of a tail that the graph lacks.")] = None,
    reverse: Annotated[bool, Option("--reverse", help="With relabel: swap the head and the tail.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Print the review queue, or record a decision that persists across re-extraction.

    \b
    review GRAPH                          list conflicts, uncertain edges and near matches
    review GRAPH accept|reject EDGE...    EDGE is the id of an edge or a suggestion
    review GRAPH reject --relation R --max-score S    either or both, as one decision
    review GRAPH merge|separate A B...    A and B are ids, names, aliases or NAME@DOCUMENT
    review GRAPH add HEAD RELATION TAIL   add an edge to the sentence that has both names
    review GRAPH relabel EDGE RELATION    change the relation or, with --reverse, the direction
    review GRAPH retype|rename ENTITY NEW change the type or the name of an entity
    review GRAPH undo DECISION            DECISION is a decision number
    review GRAPH decisions|merges         list the decisions, or the merged names with reasons
    """
    graph, arguments = Graph(directory), arguments or []
    if (has_filter := relation is not None or max_score is not None) and (action != "reject" or arguments):
        raise InputError("--relation and --max-score apply only to reject, and replace its edge ids")
    add_options: dict[str, Any] = {"document": document, "quote": quote, "head_type": head_type, "tail_type": tail_type}
    if action != "add" and any(value is not None for value in add_options.values()):
        raise InputError("--document, --quote, --head-type and --tail-type apply only to add")
    if action != "relabel" and reverse:
        raise InputError("--reverse applies only to relabel")
    if action and not has_filter:
        _check_arguments(action, arguments)
    if action is None:
        if not (queue_items := graph.queue(limit)):
            logger.info("The review queue is empty")
        return print_result(queue_items, as_json, partial(format_review_item, cache(graph.is_ambiguous)))
    if action == "merges":
        return print_result(list(graph.list_merges()), as_json, format_merges)
    if action == "decisions":
        return print_result(graph.decisions(), as_json, format_decision)
    if action == "undo":
        if not arguments[0].isdecimal():
            raise InputError(f"{arguments[0]!r} is not a decision number", "`review GRAPH decisions` lists them")
        graph.undo(decision_id := int(arguments[0]))
        return print_result({"undone": decision_id}, as_json, lambda _: [f"Undid decision {decision_id}"])
    if has_filter:
        new_ids = {graph.reject_matching(relation, max_score)}
    elif action in ("accept", "reject"):
        new_ids = set(graph.review_edges(arguments, action == "accept"))
    else:
        methods: dict[str, Callable[..., int]] = {
            "merge": graph.merge,
            "separate": graph.separate,
            "add": partial(graph.add_edge, **add_options),
            "relabel": partial(graph.relabel_edge, reverse=reverse),
            "retype": graph.retype_entity,
            "rename": graph.rename_entity,
        }
        new_ids = {methods[action](*arguments)}
    decisions = [decision for decision in graph.decisions() if decision["id"] in new_ids]
    return print_result(decisions[0] if len(decisions) == 1 else decisions, as_json, format_decision)


def _check_arguments(action: Action, arguments: list[str]) -> None:
    usage = _ACTION_USAGES.get(action, "")
    extra_count = len(arguments) - len(usage.split())
    if extra_count < 0 or (extra_count > 0 and not usage.endswith("...")):
        alternative = ", or --relation and --max-score" if action == "reject" else ""
        expected = usage.replace("...", " [...]") or "no arguments"
        raise InputError(f"{action} takes {expected}{alternative}", "Quote names that contain spaces")
