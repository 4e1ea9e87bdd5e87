"""Compare the time that hf_kg, spaCy's converter and Flair take to parse a CoNLL file into sentences with entities.

    make .peers/installed
    python benchmarks/reading.py msra-ner/train_data.gz --peer-python .peers/bin/python

Each reader runs in its own process on the same decompressed file, with its default settings. The timer starts after the
imports, and stops when all sentences are in memory and their entities are counted.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from timing import MAXRSS_UNITS_PER_MEGABYTE, make_parser, print_header, print_row, time_call

EntityCounter = Callable[[Path], int]


def load_hf_kg_reader() -> EntityCounter:
    from hf_kg.formats import read

    return lambda path: sum(len(document.entities) for document in read(path))


def load_spacy_reader() -> EntityCounter:
    from spacy.training.converters import conll_ner_to_docs

    def count_entities(path: Path) -> int:
        # One sentence per document is the default of `spacy convert`.
        documents = list(conll_ner_to_docs(path.read_text("utf-8"), n_sents=1, no_print=True))
        return sum(len(document.ents) for document in documents)

    return count_entities


def load_flair_reader() -> EntityCounter:
    from flair.datasets import ColumnCorpus

    def count_entities(path: Path) -> int:
        corpus = ColumnCorpus(path.parent, {0: "text", 1: "ner"}, train_file=path.name, sample_missing_splits=False)
        return sum(len(sentence.get_spans("ner")) for sentence in corpus.train)

    return count_entities


READERS = {"hf_kg": load_hf_kg_reader, "spacy": load_spacy_reader, "flair": load_flair_reader}


def measure_reader(name: str, path: Path) -> None:
    seconds, entity_count = time_call(READERS[name](), path)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_UNITS_PER_MEGABYTE
    print(json.dumps({"version": version(name), "seconds": seconds, "entities": entity_count, "megabytes": megabytes}))


def compare_readers(path: Path, peer_python: str | None, timeout: float) -> None:
    print_header("Reader", "Seconds", "Times hf_kg's", "Entities", "Peak memory, MB")
    hf_kg_seconds = 0.0
    for name in READERS if peer_python else ["hf_kg"]:
        python = peer_python if peer_python and name != "hf_kg" else sys.executable
        try:
            command = [python, __file__, str(path), "--measure", name]
            output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=timeout).stdout
        except subprocess.TimeoutExpired:
            print_row(name, f"timed out after {timeout:.0f}, including imports", "", "", "")
            continue
        result = json.loads(output.splitlines()[-1])
        hf_kg_seconds = hf_kg_seconds or result["seconds"]
        times = f"{result['seconds']:.2f}", f"{result['seconds'] / hf_kg_seconds:.1f}"
        print_row(f"{name} {result['version']}", *times, f"{result['entities']:,}", f"{result['megabytes']:,.0f}")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="a UTF-8 file of tokens and BIO tags, gzipped or not")
    parser.add_argument("--peer-python", help="an interpreter that has spaCy and Flair")
    parser.add_argument("--lines", type=int, help="maximum number of lines to read")
    parser.add_argument("--timeout", type=float, default=120, help="time limit per reader, in seconds")
    parser.add_argument("--measure", choices=READERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure_reader(arguments.measure, arguments.data)
        return
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "train.txt")
        open_file = gzip.open if arguments.data.suffix == ".gz" else open
        with open_file(arguments.data, "rb") as source, path.open("wb") as destination:
            destination.writelines(islice(source, arguments.lines))
        compare_readers(path, arguments.peer_python, arguments.timeout)


if __name__ == "__main__":
    main()
