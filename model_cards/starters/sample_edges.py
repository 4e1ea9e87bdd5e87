"""Print a random sample of a graph's edges, each with its first quote and without its score, for blind judging.

python model_cards/starters/sample_edges.py GRAPH 150
"""

import random
import sys

import hf_kg


def main(graph_directory: str, sample_size: str) -> None:
    edges = sorted(hf_kg.Graph(graph_directory).edges(), key=lambda edge: edge["id"])
    for number, edge in enumerate(random.Random(0).sample(edges, int(sample_size)), 1):
        quote = " ".join(edge["evidence"][0]["quote"].split())
        print(number, edge["head"]["name"], edge["relation"], edge["tail"]["name"], quote, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
