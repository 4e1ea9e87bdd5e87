"""Measure a path, a two-hop query and a context on a small and a large graph, and compare with networkx.

    python benchmarks/graph_queries.py [--evidence 100000 1000000]
    python benchmarks/graph_queries.py --graphs SMALL LARGE    # graphs that graph_scale.py --output has built

The corpus is that of graph_scale.py. Each query opens the graph. networkx reads the edges from a TSV file once, and
that time is added to the time of each answer. Its answers have no quotes. The "typical" entities are sampled uniformly
from those with an edge, and the "hubs" are those of highest degree. Times are means of CPU time.
"""

import random
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
from graph_scale import RELATIONS_PER_SENTENCE, SENTENCES_PER_DOCUMENT, generate_documents, write_documents
from timing import make_parser, print_header, print_row

from hf_kg.errors import InputWarning
from hf_kg.graph import Graph, build
from hf_kg.graph.keys import format_entity_id

type Entity = tuple[str, str]
type Pair = tuple[Entity, ...]


def build_graph(directory: Path, evidence_count: int) -> Path:
    document_count = evidence_count // (RELATIONS_PER_SENTENCE * SENTENCES_PER_DOCUMENT)
    corpus = directory / f"{evidence_count}.jsonl"
    write_documents(corpus, generate_documents(document_count, evidence_count // 4, seed=0))
    return build(corpus, directory / str(evidence_count), annotated=True).directory


def sample_pairs(graph: Graph, pair_count: int) -> dict[str, list[Pair]]:
    """Return pairs of ``(id, name)``."""
    with graph.open_reader() as reader:
        rows = reader.db.execute("SELECT id, name FROM entities WHERE degree > 0 ORDER BY degree DESC, id")
        entities = [(format_entity_id(key), name) for key, name in rows]
    samples = {"typical": random.Random(0).sample(entities, 2 * pair_count), "hubs": entities[: 2 * pair_count]}
    return {name: list(batched(sample, 2, strict=True)) for name, sample in samples.items()}


def measure_mean(function: Callable[..., object], pairs: list[Pair]) -> float:
    start_time = time.process_time()
    for pair in pairs:
        function(*pair)
    return (time.process_time() - start_time) / len(pairs)


def load_network(graph: Graph, path: Path) -> tuple[nx.Graph, float]:
    """Return the graph in networkx, and the CPU seconds that reading it took."""
    path.write_text("".join(f"{head}\t{tail}\t{relation}\n" for head, relation, tail in graph.triples()))
    start_time = time.process_time()
    network = nx.read_edgelist(path, delimiter="\t", data=[("relation", str)])
    return network, time.process_time() - start_time


def measure_graph(directory: Path, edge_list_path: Path, pair_count: int) -> dict[tuple[str, str], tuple[float, float]]:
    """Return the seconds of hf_kg and of networkx, by query and sample."""
    queries = {
        "path": lambda first, second: Graph(directory).find_paths(first[0], second[0]),
        "two hops": lambda first, _: Graph(directory).query(entity=first[0], hops=2),
        "context": lambda first, second: Graph(directory).build_context(f"Did {first[1]} work with {second[1]}?"),
    }
    samples = sample_pairs(Graph(directory), pair_count)
    for query in queries.values():
        query(*samples["typical"][0])  # Loads lazy imports and the table of countries.
    times = {(name, kind): measure_mean(queries[name], samples[kind]) for name in queries for kind in samples}
    network, load_seconds = load_network(Graph(directory), edge_list_path)

    def find_path(first: Entity, second: Entity) -> None:
        with suppress(nx.NetworkXNoPath):
            nx.shortest_path(network, first[0], second[0])

    baselines = {
        "path": find_path,
        "two hops": lambda first, _: list(network.edges([first[0], *network[first[0]]], data=True)),
        "context": lambda first, second: list(network.edges([first[0], second[0]], data=True)),
    }
    return {
        key: (seconds, load_seconds + measure_mean(baselines[key[0]], samples[key[1]]))
        for key, seconds in times.items()
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--evidence", type=int, nargs=2, default=[100_000, 1_000_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--graphs", type=Path, nargs=2, metavar=("SMALL", "LARGE"), help="Built graph directories.")
    parser.add_argument("--pairs", type=int, default=30, help="The number of queries of each kind.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    with TemporaryDirectory() as directory:
        graphs = arguments.graphs or [build_graph(Path(directory), count) for count in arguments.evidence]
        small, large = (measure_graph(graph, Path(directory, "edges.tsv"), arguments.pairs) for graph in graphs)
        sizes = [f"{Graph(graph).get_counts()['evidence']:,} evidence, ms" for graph in graphs]
    print_header("Query", "Entities", *sizes, "Large / small", "networkx on large, ms", "Fraction of networkx")
    for key, (seconds, baseline_seconds) in large.items():
        milliseconds = [f"{1000 * value:,.1f}" for value in (small[key][0], seconds, baseline_seconds)]
        print_row(
            *key,
            *milliseconds[:2],
            f"{seconds / small[key][0]:.2f}",
            milliseconds[2],
            f"{seconds / baseline_seconds:.3f}",
        )


if __name__ == "__main__":
    main()
