"""Measure the peak memory of training on a million entities and five million random triples, and of one prediction.

    python benchmarks/link_prediction_memory.py [--entities N] [--triples N] [flags of hf-kg train]

The model is ``complex`` with 64 complex dimensions (128 floats) per entity, trained for one epoch.
"""

import tempfile
from pathlib import Path

import numpy as np
from timing import make_parser, measure_process

RELATION_COUNT = 100


def write_random_triples(path: Path, entity_count: int, triple_count: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for start in range(0, triple_count, 100_000):
            heads = np.arange(start, min(start + 100_000, triple_count)) % entity_count
            relations = rng.integers(RELATION_COUNT, size=len(heads))
            tails = rng.integers(entity_count, size=len(heads))
            np.savetxt(file, np.column_stack([heads, relations, tails]), "e%d\tr%d\te%d")


def measure_command(*arguments: str) -> None:
    measurement = measure_process("-m", "hf_kg.cli", *arguments)
    gigabytes = measurement.peak_megabytes * 2**20 / 1e9
    print(f"{arguments[0]}: peak {gigabytes:.2f} GB, {measurement.seconds:.0f} s", flush=True)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--entities", type=int, default=1_000_000)
    parser.add_argument("--triples", type=int, default=5_000_000)
    arguments, train_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as directory:
        data_path, model_directory = f"{directory}/graph.tsv", f"{directory}/model"
        write_random_triples(Path(data_path), arguments.entities, arguments.triples)
        train_flags = ["--architecture=complex", "--dim=64", "--epochs=1", *train_flags]
        measure_command("train", "--train", data_path, "-o", model_directory, *train_flags)
        measure_command("suggest", model_directory, "--head", "e0", "--relation", "r0")


if __name__ == "__main__":
    main()
