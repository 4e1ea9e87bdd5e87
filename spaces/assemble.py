"""Assemble a directory to upload as a Space: the Dockerfile, the app, its card, the constraints and the wheel."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hf_kg.common.files import atomic_write

ROOT = Path(__file__).resolve().parents[1]


def assemble_space(output_directory: Path) -> None:
    """Write the files of the Space to ``output_directory``, and delete the wheels of earlier versions."""
    with atomic_write(output_directory, kind="space") as directory, tempfile.TemporaryDirectory() as build_root:
        shutil.copytree(ROOT / "spaces", directory, ignore=shutil.ignore_patterns("assemble.py", "__pycache__"))
        shutil.copy(ROOT / "constraints.txt", directory)
        # The wheel is built from a copy, since setuptools would package stale files in build/lib.
        shutil.copytree(ROOT / "hf_kg", Path(build_root, "hf_kg"), ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, build_root)
        options = ["--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", str(directory)]
        subprocess.run([sys.executable, "-m", "pip", "wheel", *options, build_root], check=True)
        [wheel] = directory.glob("*.whl")
    for stale_wheel in set(output_directory.glob("hf_kg-*.whl")) - {output_directory / wheel.name}:
        stale_wheel.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", type=Path, default=ROOT / "build/space", help="build/space by default")
    assemble_space(target := parser.parse_args().target)
    print(f"To publish: hf upload --repo-type space --private USER/NAME {target} .")
