"""Split an unsplit corpus into train.jsonl and test.jsonl."""

import argparse
import random
from pathlib import Path

import hf_kg

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("test_count", type=int, help="number of test documents, taken from the end")
    parser.add_argument("output", type=Path)
    parser.add_argument("--shuffle", action="store_true", help="shuffle the documents before splitting, with seed 0")
    arguments = parser.parse_args()
    documents = hf_kg.read(arguments.data)
    if arguments.shuffle:
        random.Random(0).shuffle(documents)
    hf_kg.write(documents[: -arguments.test_count], arguments.output / "train.jsonl")
    hf_kg.write(documents[-arguments.test_count :], arguments.output / "test.jsonl")
