"""Measure how the time to build a graph, and to add one document to it, scales with the amount of evidence.

    python benchmarks/graph_scale.py [--evidence 100000 1000000] [--output DIRECTORY] [--short-form-rate 0.05]

The documents are synthetic and pre-annotated, so the times cover reading, storage, fusion and writing the viewer page.
Entity frequencies follow Zipf's law, and the entity count grows with the corpus. Texts use surnames and abbreviations.
With --short-form-rate, that fraction of the people have no full name in their text, and are resolved across documents.
"""

import argparse
import json
import multiprocessing
import random
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hf_kg.graph import Graph, build

RELATIONS_PER_SENTENCE, SENTENCES_PER_DOCUMENT = 2, 10
SYLLABLES = [onset + rime for onset in "bdfgklmnprstvz" for rime in ("a", "e", "i", "o", "u", "an", "el", "or")]


def make_word(number: int) -> str:
    number = number * 7919 % len(SYLLABLES) ** 3
    return "".join(SYLLABLES[number // len(SYLLABLES) ** position % len(SYLLABLES)] for position in range(3)).title()


def generate_documents(
    document_count: int, population_size: int, seed: int, short_form_rate: float = 0
) -> Iterator[dict[str, Any]]:
    rng = random.Random(seed)

    def sample_zipf(upper_bound: int) -> int:
        return int(upper_bound ** rng.random())

    for document_id in range(document_count):
        people = [sample_zipf(population_size) for _ in range(6)]
        companies = [make_word(sample_zipf(population_size // 4)) for _ in range(4)]
        text, entities, relations = f"Report {seed}-{document_id}. ", [], []
        mentioned: set[int | str] = {person for person in people if short_form_rate and rng.random() < short_form_rate}
        for _ in range(SENTENCES_PER_DOCUMENT):
            person, company = rng.choice(people), rng.choice(companies)
            surname = make_word(person)
            name = surname if person in mentioned else f"{make_word(person + population_size)} {surname}"
            defines_alias = company not in mentioned and rng.random() < 0.1
            mentioned.update((person, company))
            alias = f' ("{company}")' if defines_alias else ""
            mentions = [
                (name, "PER", " has worked for "),
                (f"{company} Works", "ORG", f"{alias}, a maker of tools in "),
                (make_word(sample_zipf(population_size // 20)), "LOC", ", since the spring. "),
            ]
            for mention, label, suffix in mentions:
                entities.append({"start": len(text), "end": len(text) + len(mention), "label": label, "score": 0.9})
                text += mention + suffix
            for head, label in enumerate(("works_for", "based_in"), len(entities) - 3):
                relations.append({"head": head, "tail": head + 1, "label": label, "score": round(rng.random(), 3)})
        yield {"id": document_id, "text": text, "entities": entities, "relations": relations}


def write_documents(path: Path, documents: Iterator[dict[str, Any]]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(document) + "\n" for document in documents)


def time_call(function: Callable[[], object]) -> tuple[float, float]:
    """Return the wall-clock and CPU seconds of calling ``function``."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall_start, time.process_time() - cpu_start


def measure_build(evidence_count: int, short_form_rate: float, output_directory: Path | None) -> dict[str, Any]:
    document_count = evidence_count // (RELATIONS_PER_SENTENCE * SENTENCES_PER_DOCUMENT)
    with TemporaryDirectory() as directory:
        corpus, extra, graph_directory = (Path(directory, name) for name in ("corpus.jsonl", "extra.jsonl", "graph"))
        write_documents(corpus, generate_documents(document_count, evidence_count // 4, 0, short_form_rate))
        write_documents(extra, generate_documents(1, evidence_count // 4, 1, short_form_rate))
        build_times = time_call(lambda: build(corpus, graph_directory, annotated=True))
        counts = Graph(graph_directory).get_counts()
        add_times = time_call(lambda: build(extra, graph_directory, annotated=True))
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        file_bytes = (graph_directory / "graph.db").stat().st_size
        if output_directory:
            shutil.copytree(graph_directory, output_directory / str(evidence_count))
    return counts | {"build": build_times, "add": add_times, "memory": peak_bytes / 1e6, "file": file_bytes / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evidence", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--output", type=Path, help="Keep each graph as OUTPUT/EVIDENCE_COUNT")
    parser.add_argument("--short-form-rate", type=float, default=0)
    arguments = parser.parse_args()
    print("| Evidence | Entities | Edges | Build, s (CPU) | Add one document, s (CPU) | Peak memory, MB | File, MB |")
    print("|---|---|---|---|---|---|---|")
    results = []
    for evidence_count in arguments.evidence:
        # One process per evidence count, so that no measurement inherits the caches or the peak memory of another.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            results.append(
                result := pool.apply(measure_build, [evidence_count, arguments.short_form_rate, arguments.output])
            )
        counts = [f"{result[name]:,}" for name in ("evidence", "entities", "edges")]
        times = ["{:.2f} ({:.2f})".format(*result[name]) for name in ("build", "add")]
        print("|", " | ".join([*counts, *times, f"{result['memory']:.0f}", f"{result['file']:.0f}"]), "|", flush=True)
    smallest, largest = results[0], results[-1]
    evidence_ratio = largest["evidence"] / smallest["evidence"]
    for index, clock in enumerate(("Wall-clock", "CPU")):
        build_seconds = largest["build"][index]
        print(f"{clock} time: {build_seconds / smallest['build'][index]:.1f}× for {evidence_ratio:.0f}× the evidence")
        print(f"{clock} time to add one document: 1/{build_seconds / largest['add'][index]:.0f} of the build")


if __name__ == "__main__":
    main()
