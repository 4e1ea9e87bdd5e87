"""Measure the false edges and the recall on unseen documents, before and after retraining on simulated review.

    python benchmarks/review_loop.py data/conll04 --seeds 0 1 2

An initial extractor is trained on --initial-documents of the train split, unless --model names one with the data's
labels. It builds a graph from the texts of the other training documents. The first --decisions edges of the review
queue are accepted if a gold relation matches their evidence, and rejected otherwise. The model is then retrained with
`train --train GRAPH --init MODEL`. An edge of a test document is its head text, relation and tail text.
"""

import argparse
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from timing import make_parser, print_header, print_row

import hf_kg
from hf_kg import Document, Graph
from hf_kg.training.documents import read_split
from hf_kg.training.recipe import parse_settings


def list_edges(document: Document) -> set[tuple[str, str, str]]:
    names = [entity.text for entity in document.entities]
    return {(names[relation.head], relation.label, names[relation.tail]) for relation in document.relations}


def simulate_review(graph: Graph, gold: Sequence[Document], decision_count: int) -> tuple[int, int]:
    """Decide the first edges of the queue by ``gold``, which the document ids index. Return both decision counts."""
    edge_ids: dict[bool, list[str]] = {True: [], False: []}
    for edge in [edge for item in graph.queue(decision_count) for edge in item.get("edges", ())][:decision_count]:
        is_symmetric = graph.rules.is_symmetric(edge["relation"])
        is_true = any(
            (head, edge["relation"], tail) in list_edges(gold[int(evidence["document"])])
            for evidence in edge["evidence"]
            for names in [(evidence["head"]["text"], evidence["tail"]["text"])]
            for head, tail in ([names, names[::-1]] if is_symmetric else [names])
        )
        edge_ids[is_true].append(edge["id"])
    for is_true, ids in edge_ids.items():
        graph.review_edges(ids, accepted=is_true)
    return len(edge_ids[True]), len(edge_ids[False])


def score_model(model: str | Path, gold: Sequence[Document]) -> tuple[int, float]:
    """Return the number of false edges, and the recall in percent."""
    predicted = hf_kg.pipeline(model=model)([document.text for document in gold])
    pairs = list(zip(map(list_edges, gold), map(list_edges, predicted), strict=True))
    correct_count = sum(len(expected & actual) for expected, actual in pairs)
    false_count = sum(len(actual - expected) for expected, actual in pairs)
    return false_count, 100 * correct_count / sum(len(expected) for expected, _ in pairs)


def run_trial(arguments: argparse.Namespace, seed: int, directory: Path) -> tuple[float, ...]:
    documents, test = read_split(arguments.data, "train"), read_split(arguments.data, arguments.split)
    random.Random(seed).shuffle(documents)
    settings: dict[str, Any] = parse_settings(arguments.set) | {"seed": seed}
    if not (model := arguments.model):
        initial, documents = documents[: arguments.initial_documents], documents[arguments.initial_documents :]
        initial_settings = settings | parse_settings(arguments.set + arguments.set_initial)
        hf_kg.train(train=initial, output=(model := directory / "initial"), **initial_settings)
    texts = [Document(document.text, id=index) for index, document in enumerate(documents)]
    graph = hf_kg.build(texts, directory / "graph", model=model)
    decision_counts = simulate_review(graph, documents, arguments.decisions)
    hf_kg.train(train=graph, init=model, output=directory / "retrained", **settings)
    false_counts, recalls = zip(score_model(model, test), score_model(directory / "retrained", test), strict=True)
    return *decision_counts, *false_counts, *recalls


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data", help="a directory of splits with relation annotations")
    parser.add_argument("--model", help="an extractor that was not trained on the data")
    parser.add_argument("--initial-documents", type=int, default=100)
    parser.add_argument("--decisions", type=int, default=200)
    parser.add_argument("--split", default="test", help="the unseen documents")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings of both training runs")
    parser.add_argument("--set-initial", nargs="+", default=[], metavar="KEY=VALUE", help="settings of the first run")
    arguments = parser.parse_args()
    print_header("Seed", "Accepted", "Rejected", "False edges before", "after", "Recall before", "after")
    rows = []
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as directory:
            rows.append(run_trial(arguments, seed, Path(directory)))
        print_row(seed, *(round(value, 1) for value in rows[-1]))
    print_row("Mean", *(round(mean(column), 1) for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
