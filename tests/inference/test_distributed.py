import sys

import pytest

import hf_kg


def test_two_process_build_equals_single_process_build(launch, tmp_path, toy_extractor, toy_file):
    result = launch("-m", "hf_kg.cli", "build", toy_file, "-o", tmp_path / "two", "--model", toy_extractor, "--exact")
    assert "over 2 processes" in result.err
    expected = hf_kg.build(toy_file, tmp_path / "one", model=toy_extractor, exact=True)
    assert len(expected.triples()) == 33 and hf_kg.Graph(tmp_path / "two").triples() == expected.triples()


THREAD_REPORT_SCRIPT = """
import atexit, pathlib
from hf_kg.cli import main

# Exit handlers run in reverse order, so this one runs after those that main() registers.
@atexit.register
def report_gloo_threads():
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(f"threads left: {sum('gloo' in name for name in names)};")

main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="threads are listed in /proc")
@pytest.mark.parametrize("command", ["extract", "train"])
def test_process_group_threads_end_before_exit(command, launch, tmp_path, toy_extractor, toy_file):
    (script := tmp_path / "report.py").write_text(THREAD_REPORT_SCRIPT)
    arguments = {
        "extract": [toy_file, "--model", toy_extractor],
        "train": ["--train", toy_file, "--init", toy_extractor, "--epochs", 1],
    }
    assert launch(script, command, *arguments[command], "-o", tmp_path / "out").out.count("threads left: 0;") == 2
