"""Measure the ranking and the calibration of `suggest`, or its speed with and without a stored model.

    python benchmarks/suggestions.py dev_revised.json.gz
    python benchmarks/suggestions.py dev_revised.json.gz --speed

The argument is any annotated corpus, which is converted to a graph as by ``hf-kg build --annotated``. For each seed,
random edges are hidden, and the model is trained and calibrated on the others. A suggestion is correct if it is a
hidden edge. The queries are drawn from the visible graph, without regard to the hidden edges.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from timing import make_parser, measure_process, print_header, print_row

from hf_kg.graph import Graph, build
from hf_kg.graph.storage.database import SUGGESTER_FILE
from hf_kg.graph.suggestions import load_typed_graph
from hf_kg.graph.suggestions.graph_index import TypedGraph
from hf_kg.graph.suggestions.suggester import PredictedEdge, Suggester
from hf_kg.graph.suggestions.training import train_model

DEFAULT_TOP_K, RELATION_COUNT, ENTITY_COUNT, BIN_COUNT = 20, 8, 100, 10
RELIABILITY_VIEW = "Whole graph, top 1,000"
RUN_COMMAND = "from hf_kg.cli import main; main()"
TIMED_CALL = "import sys, time, hf_kg; t = time.perf_counter(); hf_kg.Graph(sys.argv[1]).suggest(); "
TIMED_CALL += "print(time.perf_counter() - t)"


def iter_views(suggester: Suggester, graph: TypedGraph, rng: random.Random) -> Iterator[tuple[str, list]]:
    """Yield the name of a kind of query, and the suggestions that a user gets for one query of that kind."""

    def suggest_edges(top_k: int, **filters: list[str]) -> list[PredictedEdge]:
        """Like ``Graph.suggest``, list an edge of a symmetric relation in one direction."""
        edges: dict[frozenset, PredictedEdge] = {}
        for edge in suggester.iter_predictions(2 * top_k, **filters):
            edges.setdefault(frozenset(graph.add_reversed_triples([edge.triple])), edge)
        return list(edges.values())[:top_k]

    top_edges = suggest_edges(1000)
    for top_k in (DEFAULT_TOP_K, 100, 1000):
        yield f"Whole graph, top {top_k:,}", top_edges[:top_k]
    frequent_relations = list(dict.fromkeys(triple[1] for triple in rng.sample(graph.triples, len(graph.triples))))
    for relation in frequent_relations[:RELATION_COUNT]:
        yield f"`--relation`, top {DEFAULT_TOP_K}", suggest_edges(DEFAULT_TOP_K, relations=[relation])
    for head, _, tail in rng.choices(graph.triples, k=ENTITY_COUNT):
        for option, filters in (("--head", {"heads": [head]}), ("--tail", {"tails": [tail]})):
            edges = suggest_edges(DEFAULT_TOP_K, **filters)
            yield f"`{option}`, top {DEFAULT_TOP_K}", edges
            yield f"`{option}`, top 1", edges[:1]


def assign_bins(probabilities: np.ndarray, bin_count: int) -> np.ndarray:
    return np.minimum(probabilities * bin_count, bin_count - 1).astype(int)


def compute_calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Return the expected calibration error over ``BIN_COUNT`` bins of equal width."""
    return np.abs(np.bincount(assign_bins(probabilities, BIN_COUNT), probabilities - labels)).sum() / len(labels)


def print_quality(graph: TypedGraph, seeds: list[int], hidden_fraction: float) -> None:
    outcomes, reports = defaultdict(list), []
    for seed in seeds:
        rng = random.Random(seed)
        hidden = set(graph.add_reversed_triples(rng.sample(graph.triples, round(hidden_fraction * len(graph.triples)))))
        visible = TypedGraph([triple for triple in graph.triples if triple not in hidden], graph.types, graph.symmetric)
        model = train_model(visible, seed)
        reports.append(model.test_metrics)
        for view, edges in iter_views(Suggester(visible, model), visible, rng):
            outcomes[view] += [(edge.probability, edge.triple in hidden) for edge in edges]

    print(f"{len(graph.triples):,} edges, of which {hidden_fraction:.0%} are hidden; seeds {seeds}")
    print_header("Method", "MRR", "Hits@1", "Hits@10")
    for method in reports[0]:
        means = (mean(report[method][key] for report in reports) for key in ("mrr", "hits_at_1", "hits_at_10"))
        print_row(method, *(f"{value:.3f}" for value in means))
    print_header("Query", "Suggestions", "Mean probability", "Fraction correct", "Expected calibration error")
    for view, rows in outcomes.items():
        probabilities, labels = np.array(rows).T
        error = compute_calibration_error(probabilities, labels)
        print_row(view, f"{len(rows):,}", f"{probabilities.mean():.2f}", f"{labels.mean():.2f}", f"{error:.3f}")
    print_header(f"{RELIABILITY_VIEW}: probability", "Suggestions", "Mean probability", "Fraction correct")
    bins = assign_bins((rows := np.array(outcomes[RELIABILITY_VIEW]))[:, 0], 5)
    for index in np.unique(bins):
        means = (f"{value:.2f}" for value in rows[bins == index].mean(0))
        print_row(f"{index / 5:g} to {(index + 1) / 5:g}", f"{(bins == index).sum():,}", *means)


def print_speed(graph: Graph) -> None:
    """Time two successive calls, each in a new process. The first one trains the model and stores it."""
    timers = {
        "Command": lambda: measure_process("-c", RUN_COMMAND, "suggest", graph.directory).seconds,
        "Python": lambda: float(measure_process("-c", TIMED_CALL, graph.directory).stdout),
    }
    print_header("Interface", "First, s", "Second, s", "Ratio")
    for interface, measure_seconds in timers.items():
        (graph.directory / SUGGESTER_FILE).unlink(missing_ok=True)
        first, second = measure_seconds(), measure_seconds()
        print_row(interface, f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--hidden-fraction", type=float, default=0.2)
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        graph = build([arguments.corpus], Path(directory, "graph"), annotated=True)
        if arguments.speed:
            print_speed(graph)
        else:
            print_quality(load_typed_graph(graph), arguments.seeds, arguments.hidden_fraction)


if __name__ == "__main__":
    main()
