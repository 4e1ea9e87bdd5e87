"""Measure entity resolution on gold person, organisation and location mentions.

    python benchmarks/fusion_quality.py --redocred dev_revised.json.gz --dwie annos.tar.gz [--development-only]

Fusion receives the mentions' spans and types, without clusters or relations.

Re-DocRED measures resolution within documents. A pair of mentions is correct if it is in one predicted cluster and in
one gold cluster. The first 250 documents are the development set. The corpus annotates a country and its adjective as
two entities, so the scores are also given without the pairs that consist of a country's name and its adjective.

DWIE measures resolution across documents, by B-cubed over the mentions that have a Wikipedia link. Its annotations
(a .tar.gz of the repository's data/annos) have no article text, so the text between mentions is blank. Every second
article, in order of id, is the development set. Each subset is built into a separate graph.
"""

import gzip
import json
import tarfile
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import accumulate, combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from timing import make_parser, print_header, print_row

from hf_kg.document import Document, Entity, Relation
from hf_kg.graph import build
from hf_kg.graph.fusion.countries import find_country

REDOCRED_DEVELOPMENT_SIZE = 250
DWIE_LABELS = {"type::person": "PER", "type::organization": "ORG", "type::location": "LOC"}

type Clusters = Sequence[Sequence[Hashable]]
"""The cluster id of each mention of each document."""


class GoldDocument(NamedTuple):
    """``clusters[i]`` is the gold cluster of entity ``i``, or None if the mention is not scored."""

    document: Document
    clusters: list[Hashable]


def read_redocred(path: Path) -> list[GoldDocument]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [parse_redocred_record(record) for record in json.loads(content)]


def parse_redocred_record(record: dict[str, Any]) -> GoldDocument:
    tokens = [token for sentence in record["sents"] for token in sentence]
    token_starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    sentence_offsets = [0, *accumulate(map(len, record["sents"]))]
    spans = sorted(
        (token_starts[offset + start], token_starts[offset + end] - 1, mention["type"], cluster)
        for cluster, mentions in enumerate(record["vertexSet"])
        for mention in mentions
        for offset, start, end in [(sentence_offsets[mention["sent_id"]], *mention["pos"])]
        if mention["type"] in ("PER", "ORG", "LOC")
    )
    return GoldDocument(Document(" ".join(tokens), [Entity(*span[:3]) for span in spans]), [span[3] for span in spans])


def read_dwie(path: Path) -> list[GoldDocument]:
    with tarfile.open(path) as archive:
        records = [json.load(file) for member in archive if (file := archive.extractfile(member))]
    return [parse_dwie_record(record) for record in sorted(records, key=lambda record: record["id"])]


def parse_dwie_record(record: dict[str, Any]) -> GoldDocument:
    """Put each mention on a line of its own. Mentions without a link are part of the input, but are not scored."""
    text, entities, links = f"{record['id']}\n", [], []
    for mention in sorted(record["mentions"], key=lambda mention: mention["begin"]):
        concept = record["concepts"][mention["concept"]]
        if label := next((label for tag, label in DWIE_LABELS.items() if tag in (concept["tags"] or ())), None):
            entities.append(Entity(len(text), len(text) + len(mention["text"]), label))
            links.append(concept.get("link") or None)
            text += f"{mention['text']}\n\n"
    return GoldDocument(Document(text, entities), links)


def cluster_by_graph(corpus: Sequence[GoldDocument]) -> Clusters:
    """Build one graph of ``corpus``, and return each mention's entity id, which a self-loop on the mention exposes."""
    with TemporaryDirectory() as directory:
        source = Path(directory, "documents.jsonl")
        with source.open("w", encoding="utf-8") as file:
            for document, _ in corpus:
                self_loops = [Relation(index, index, "is") for index in range(len(document.entities))]
                print(json.dumps(replace(document, relations=self_loops).to_dict()), file=file)
        entity_ids = {
            (corpus[item["document"]].document.text, item["head"]["start"], item["head"]["end"]): edge["head"]["id"]
            for edge in build(source, Path(directory, "graph"), annotated=True).edges()
            for item in edge["evidence"]
        }
    return [[entity_ids[document.text, span.start, span.end] for span in document.entities] for document, _ in corpus]


def cluster_by_name(corpus: Sequence[GoldDocument]) -> Clusters:
    return [[(entity.label, entity.text.casefold()) for entity in document.entities] for document, _ in corpus]


def is_country_and_adjective(first: str, second: str) -> bool:
    """Return whether two different names refer to one country, and at least one is its adjective or demonym."""
    left, right = find_country(first), find_country(second)
    is_one_country = left and right and left.name == right.name and "demonym" in (left.reason, right.reason)
    return bool(is_one_country) and first != second


def score_pairs(
    corpus: Sequence[GoldDocument], predicted: Clusters, skip_adjectives: bool = False
) -> tuple[float, float, float]:
    """Return the precision, recall and F1 over the pairs of mentions within each document."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for (document, gold_clusters), predicted_clusters in zip(corpus, predicted, strict=True):
        for left, right in combinations(zip(gold_clusters, predicted_clusters, document.entities, strict=True), 2):
            outcome = left[0] == right[0], left[1] == right[1]
            if any(outcome) and not (skip_adjectives and is_country_and_adjective(left[2].text, right[2].text)):
                counts[outcome] += 1
    correct_count = counts[True, True]
    return add_f1(*(correct_count / (correct_count + counts[error]) for error in ((False, True), (True, False))))


def score_b_cubed(corpus: Sequence[GoldDocument], predicted: Clusters) -> tuple[float, float, float]:
    """Return the B-cubed precision, recall and F1 over the scored mentions of all documents."""
    pairs = [
        pair
        for (_, gold_clusters), predicted_clusters in zip(corpus, predicted, strict=True)
        for pair in zip(predicted_clusters, gold_clusters, strict=True)
        if pair[1] is not None
    ]
    overlaps = Counter(pairs)
    return add_f1(
        *(
            sum(overlap**2 / sizes[pair[side]] for pair, overlap in overlaps.items()) / len(pairs)
            for side, sizes in enumerate(map(Counter, zip(*pairs, strict=True)))
        )
    )


def add_f1(precision: float, recall: float) -> tuple[float, float, float]:
    return precision, recall, 2 * precision * recall / (precision + recall)


def print_scores(subset_name: str, subset: Sequence[GoldDocument], method: str, scores: Sequence[float]) -> None:
    print_row(f"{subset_name} ({len(subset)})", method, *(f"{score:.3f}" for score in scores))


def report_redocred(corpus: Sequence[GoldDocument], development_only: bool) -> None:
    subsets = {"development": slice(REDOCRED_DEVELOPMENT_SIZE)}
    if not development_only:
        subsets |= {"held out": slice(REDOCRED_DEVELOPMENT_SIZE, None), "all": slice(None)}
    clusters = cluster_by_graph(corpus)
    print_header("Re-DocRED documents", "Method", "Precision", "Recall", "F1")
    for name, indices in subsets.items():
        subset = corpus[indices]
        print_scores(name, subset, "equal names", score_pairs(subset, cluster_by_name(subset)))
        print_scores(name, subset, "hf_kg", score_pairs(subset, clusters[indices]))
        print_scores(
            name, subset, "hf_kg, without country/adjective pairs", score_pairs(subset, clusters[indices], True)
        )


def report_dwie(corpus: Sequence[GoldDocument], development_only: bool) -> None:
    subsets = {"development": corpus[::2]} | ({} if development_only else {"held out": corpus[1::2], "all": corpus})
    print_header("DWIE articles", "Method", "B-cubed precision", "Recall", "F1")
    for name, subset in subsets.items():
        print_scores(name, subset, "equal names", score_b_cubed(subset, cluster_by_name(subset)))
        print_scores(name, subset, "hf_kg", score_b_cubed(subset, cluster_by_graph(subset)))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--redocred", type=Path, help="Re-DocRED's dev_revised.json, gzipped or not")
    parser.add_argument("--dwie", type=Path, help="A .tar.gz of DWIE's annotation files")
    parser.add_argument("--development-only", action="store_true", help="Do not score the held-out documents")
    arguments = parser.parse_args()
    if not (arguments.redocred or arguments.dwie):
        parser.error("Pass --redocred, --dwie or both")
    if arguments.redocred:
        report_redocred(read_redocred(arguments.redocred), arguments.development_only)
    if arguments.dwie:
        report_dwie(read_dwie(arguments.dwie), arguments.development_only)


if __name__ == "__main__":
    main()
