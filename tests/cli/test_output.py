import json
import os
import subprocess
import sys

from tests.graph.helpers import build_graph, make_birth_document


def test_results_are_utf8_in_any_locale(tmp_path):
    graph = build_graph(tmp_path, make_birth_document("岑澜", "雾岭"))
    command = [sys.executable, "-m", "hf_kg.cli", "query", graph.directory]
    process = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert "岑澜" in process.stdout.decode("utf-8")


def test_process_exits_with_the_expected_status_and_output(tmp_path, toy_extractor):
    (tmp_path / "text.txt").write_text("Nobody is here.")
    command = [sys.executable, "-m", "hf_kg.cli", "extract", "--model", toy_extractor]
    process = subprocess.run([*command, tmp_path / "text.txt"], capture_output=True, text=True)
    assert (process.returncode, json.loads(process.stdout)["text"], process.stderr) == (0, "Nobody is here.", "")
    assert subprocess.run([*command, "--no-such-flag"], capture_output=True).returncode == 2
