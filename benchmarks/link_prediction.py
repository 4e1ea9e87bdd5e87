"""Compare ranking and training throughput with PyKEEN and TorchKGE, at dimension 128.

    make .peers/installed
    python benchmarks/link_prediction.py data --peer-python .peers/bin/python [--models all] [--race]

Each library runs in its own process, once with glibc's default malloc thresholds and once with raised ones. Ranking is
filtered and covers head and tail queries; PyKEEN and TorchKGE report the faster of two batch sizes. Training uses the
margin loss with Adagrad, and the same batch size and number of negatives per triple. hf_kg's ranks are checked against
brute-force scoring.

--race trains ComplEx-N3 on the first dataset until its validation MRR reaches --target-mrr. PyKEEN's timeout is ten
times hf_kg's training time.
"""

import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from timing import make_parser, print_header, print_row

from hf_kg.formats.splits import SPLITS
from hf_kg.formats.triples import read_triple_splits
from hf_kg.models.link_prediction.queries import Vocabulary

DEFAULT_MODELS = ["transe", "transe-l1", "distmult", "complex", "rotate"]
MODELS = [*DEFAULT_MODELS, "transh", "transr", "transd", "rescal", "hole", "analogy", "convkb"]
RAISED_THRESHOLDS = {"MALLOC_MMAP_THRESHOLD_": str(2**31), "MALLOC_TRIM_THRESHOLD_": str(2**32)}
MALLOC_ENVIRONMENTS = {"default": {}, "raised": RAISED_THRESHOLDS}
PEERS = "pykeen", "torchkge"


def save_ids(data_path: Path, ids_path: Path) -> None:
    """Save each split as shuffled ids. Drop triples with an id absent from train, which ``PEERS`` do not support."""
    named_splits, vocabulary = read_triple_splits(data_path), Vocabulary()
    splits = {split: vocabulary.encode(named_splits[split]) for split in SPLITS}
    max_entity_id, max_relation_id = splits["train"][:, ::2].max(), splits["train"][:, 1].max()
    max_ids, rng = [max_entity_id, max_relation_id, max_entity_id], np.random.default_rng(0)
    np.savez(ids_path, **{split: rng.permutation(ids[(ids <= max_ids).all(1)]) for split, ids in splits.items()})


def run_library(library: str, malloc: str, arguments: Namespace, timeout: float | None = None) -> dict[str, Any]:
    """Run one library on ``arguments.ids_path``. Measure convergence if ``timeout`` is set, else throughput."""
    python = arguments.peer_python if library in PEERS else sys.executable
    config_json = json.dumps(vars(arguments) | {"timeout": timeout}, default=str)
    command = [python, Path(__file__).with_name("link_prediction_libraries.py"), library, config_json]
    process = subprocess.run(command, env=os.environ | MALLOC_ENVIRONMENTS[malloc], capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{library} failed:\n{process.stderr[-3000:]}")
    return json.loads(process.stdout.splitlines()[-1])


def compare_throughput(dataset: str, malloc: str, arguments: Namespace) -> None:
    results = {library: run_library(library, malloc, arguments) for library in ("hf_kg", *PEERS)}
    units = {"ranking_queries_per_second": "queries/s", "training_triples_per_second": "triples/s"}
    for (metric, unit), model in product(units.items(), arguments.models):
        rates = [result.get(model, {}).get(metric, 0) for result in results.values()]
        cells = [f"{rate:,.0f}" if rate else "-" for rate in rates]
        print_row(dataset, malloc, model, unit, *cells, f"{rates[0] / max(rates[1:]):.1f}")


def compare_convergence(arguments: Namespace) -> None:
    result = run_library("hf_kg", "default", arguments, timeout=600)
    print(f"\nhf_kg: validation MRR {result['mrr']:.3f} after {result['seconds']:.0f} s of training")
    for malloc in arguments.malloc:
        peer = run_library("pykeen", malloc, arguments, timeout=10 * result["seconds"])
        print(f"PyKEEN, {malloc} malloc: validation MRR {peer['mrr']:.3f} after {peer['seconds']:.0f} s of training")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the directory that contains the datasets")
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--datasets", nargs="+", default=["kg-fb15k237", "kg-wn18rr"])
    parser.add_argument("--models", nargs="+", choices=[*MODELS, "all"], default=DEFAULT_MODELS)
    parser.add_argument("--malloc", nargs="+", choices=MALLOC_ENVIRONMENTS, default=list(MALLOC_ENVIRONMENTS))
    parser.add_argument("--min-seconds", type=float, default=0.7, help="minimum duration of a measurement")
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--negatives", type=int, default=16)
    parser.add_argument("--race", action="store_true")
    parser.add_argument("--target-mrr", type=float, default=0.31)
    arguments = parser.parse_args()
    arguments.models = MODELS if "all" in arguments.models else arguments.models
    with tempfile.TemporaryDirectory() as directory:
        arguments.ids_path = Path(directory, "ids.npz")
        if arguments.race:
            save_ids(arguments.data / arguments.datasets[0], arguments.ids_path)
            compare_convergence(arguments)
            return
        print_header("data", "malloc", "model", "rate", "hf_kg", "PyKEEN", "TorchKGE", "speedup")
        for dataset in arguments.datasets:
            save_ids(arguments.data / dataset, arguments.ids_path)
            for malloc in arguments.malloc:
                compare_throughput(dataset, malloc, arguments)


if __name__ == "__main__":
    main()
