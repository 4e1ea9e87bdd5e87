"""Train link prediction recipes, and print their test metrics in the format of the model cards.

    python benchmarks/link_prediction_quality.py model_cards/all-kg-umls/recipe.yaml [--train DATA] [--sample 470]

--sample N samples N training triples and splits them 3:1:1. Confidence intervals are 95%, from 1,000 resamples.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from timing import make_parser, print_header, print_row

from hf_kg import workflows
from hf_kg.auto import ARCHITECTURES
from hf_kg.formats.splits import SPLITS
from hf_kg.formats.triples import read_triple_splits, write_triples
from hf_kg.models.link_prediction.training.splitting import split_triples
from hf_kg.training.recipe import Recipe

COLUMNS = "model", "MRR", "interval", "Hits@1", "Hits@3", "Hits@10", "MR", "raw MRR", "accuracy"


def write_sample(data_path: str, triple_count: int, directory: Path) -> None:
    triples = read_triple_splits(data_path)["train"]
    sample = [triples[index] for index in np.random.default_rng(0).permutation(len(triples))[:triple_count]]
    for split, split_sample in zip(SPLITS, split_triples(sample, [3, 1, 1]), strict=True):
        write_triples(split_sample, directory / f"{split}.tsv")


def print_metrics(name: str, filtered_metrics: dict[str, Any], raw_metrics: dict[str, Any]) -> None:
    mrr, *hits = (f"{filtered_metrics[key]:.3f}" for key in ("mrr", "hits_at_1", "hits_at_3", "hits_at_10"))
    interval = "{:.3f} to {:.3f}".format(*filtered_metrics["intervals"]["mrr"])
    accuracy = f"{filtered_metrics['accuracy']:.3f}" if "accuracy" in filtered_metrics else "-"
    print_row(name, mrr, interval, *hits, f"{filtered_metrics['mr']:.1f}", f"{raw_metrics['mrr']:.3f}", accuracy)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("recipe")
    parser.add_argument("--train", help="overrides the recipe's training data")
    parser.add_argument("--sample", type=int)
    arguments = parser.parse_args()
    recipe = Recipe.load(arguments.recipe, train=arguments.train)
    architecture_names = [name for name, entry in ARCHITECTURES.items() if entry.task_type == "link_prediction"]
    print_header(*COLUMNS)
    with tempfile.TemporaryDirectory() as directory:
        if arguments.sample:
            write_sample(recipe.train[0], arguments.sample, Path(directory, "sample"))
            recipe = replace(recipe, train=[f"{directory}/sample"])
        for name in architecture_names if recipe.architecture == "all" else [recipe.architecture]:
            workflows.train(recipe, architecture=name, output=(model_directory := f"{directory}/{name}"))
            filtered_metrics = workflows.evaluate(model_directory, recipe.train[0], bootstrap=1000)
            raw_metrics = workflows.evaluate(model_directory, recipe.train[0], raw=True)
            print_metrics(name, filtered_metrics, raw_metrics)
    print_metrics("frequency baseline", filtered_metrics["frequency_baseline"], raw_metrics["frequency_baseline"])


if __name__ == "__main__":
    main()
