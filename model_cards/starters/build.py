"""Rebuild a starter: prepare its documents, and train on from the released starter.

python model_cards/starters/build.py en data build/starters
"""

import argparse
import contextlib
import importlib
import subprocess
from pathlib import Path

import hf_kg

# The commit whose starters the training continues.
BASE_COMMIT = "ae2b484"
# The second, shorter stage of `en`.
REFINEMENT_SETTINGS = {
    "train": "en/refinement.jsonl",
    "frozen_layers": 6,
    "learning_rate": 4e-4,
    "head_learning_rate": 5e-4,
}
CARD_DIRECTORY = Path(__file__).resolve().parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=["en", "zh"])
    parser.add_argument("data_directory", type=Path, help="The directory of the public corpora.")
    parser.add_argument("work_directory", type=Path, help="Receives the documents and LANGUAGE-run/adapter.")
    parser.add_argument("--prepare-only", action="store_true", help="Write the documents and do not train.")
    arguments = parser.parse_args()
    language, work_directory = arguments.language, arguments.work_directory
    recipe_path = CARD_DIRECTORY / f"{language}.yaml"

    prepare = importlib.import_module(f"prepare_{language}").prepare
    for name, documents in prepare(arguments.data_directory).items():
        hf_kg.write(documents, work_directory / language / f"{name}.jsonl")
    base_directory = work_directory / "base" / language
    base_directory.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "adapter.safetensors"):
        command = ["git", "show", f"{BASE_COMMIT}:hf_kg/hub/starters/{language}/{name}"]
        (base_directory / name).write_bytes(subprocess.check_output(command, cwd=CARD_DIRECTORY))
    if not arguments.prepare_only:
        with contextlib.chdir(work_directory):
            first_output = "en-first-stage" if language == "en" else "zh-run"
            hf_kg.train(recipe_path, output=first_output, resume=True)
            if language == "en":
                init = f"{first_output}/adapter"
                hf_kg.train(recipe_path, output="en-run", init=init, resume=True, **REFINEMENT_SETTINGS)


if __name__ == "__main__":
    main()
