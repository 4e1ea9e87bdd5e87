"""Durability under SIGKILL, a full disk and concurrent writers. HF_KG_KILLS sets the number of kills."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.graph_scale import generate_documents
from hf_kg.errors import InputError
from hf_kg.graph import Graph, build
from hf_kg.graph.storage import database
from tests.graph.helpers import assert_equals_rebuild, build_graph, dump_graph, list_triples, make_birth_document

ORLA = make_birth_document("Orla Venn", "Lowmoor")
# Alternates between a decision and a build until it is killed, and prints a line after each commit.
WORKER_SCRIPT = """
import sys
from hf_kg.graph import Graph, build
from hf_kg.graph.ingestion.writer import BatchWriter

commit = BatchWriter._commit_batch
def commit_and_report(writer):
    commit(writer)
    print("documents", writer.db.fetch_value("SELECT count(*) FROM documents"), flush=True)
BatchWriter._commit_batch = commit_and_report
graph = Graph(sys.argv[2])
print("ready 0", flush=True)
while True:
    print("decision", graph.accept(graph.get_overview_edges(1)[0]["id"]), flush=True)
    build(sys.argv[1], sys.argv[2], annotated=True)
"""


def write_corpus(path, document_count, seed=0):
    path.write_text("".join(json.dumps(document) + "\n" for document in generate_documents(document_count, 40, seed)))
    return path


def test_committed_data_survives_sigkill(tmp_path):
    rng, graph = random.Random(0), build_graph(tmp_path, ORLA)
    for iteration in range(int(os.environ.get("HF_KG_KILLS", 4))):
        # Every other run replaces all documents, so that kills also interrupt deletion and scrubbing.
        source = write_corpus(tmp_path / "corpus.jsonl", 40 + iteration // 2, seed=iteration // 2)
        command = [sys.executable, "-c", WORKER_SCRIPT, source, graph.directory]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
            start_time, lines = time.monotonic(), [worker.stdout.readline()]
            # The worker's startup time scales the delay to the speed of the host.
            delay = rng.uniform(0, time.monotonic() - start_time)
            lines += [worker.stdout.readline() for _ in range(rng.randint(0, 4))]
            time.sleep(delay)
            assert worker.poll() is None
            worker.kill()
            committed = {kind: int(number) for kind, number in map(bytes.split, lines + worker.stdout.readlines())}
        assert Graph(graph.directory).get_counts()["documents"] >= committed.get(b"documents", 1)
        assert committed.get(b"decision") in [None, *(decision["id"] for decision in graph.decisions())]
        assert_equals_rebuild(graph)
    build(source, graph.directory, annotated=True)
    assert sorted(path.name for path in graph.directory.rglob("*.*") if path.is_file()) == ["graph.db", "index.html"]
    for decision in graph.decisions():
        graph.undo(decision["id"])
    assert dump_graph(graph) == dump_graph(build([tmp_path / "news.jsonl", source], tmp_path / "new", annotated=True))


def test_committed_data_survives_a_full_disk(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_500_000, 2_500_000))

    graph, source = build_graph(tmp_path, ORLA), write_corpus(tmp_path / "corpus.jsonl", 300)
    graph.reject(graph.query()[0]["id"])
    command = [sys.executable, "-m", "hf_kg.cli", "build", source, "-o", graph.directory, "--annotated"]
    result = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert result.returncode == 1 and "The disk is full" in result.stderr and "Traceback" not in result.stderr
    assert 1 < graph.get_counts()["documents"] < 301 and len(graph.get_rejected_triples()) == 1
    assert_equals_rebuild(graph)
    assert build(source, graph.directory, annotated=True).get_counts()["documents"] == 301


def test_write_lock_times_out_writers_and_does_not_block_readers(tmp_path, monkeypatch):
    graph = build_graph(tmp_path, ORLA)
    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(database, "SHORT_BUSY_TIMEOUT_SECONDS", 0.01)
    with database.connect(graph.directory / "graph.db") as db, db.write_transaction():
        db.execute("UPDATE entities SET name = 'uncommitted'")
        assert list_triples(graph) == [("Orla Venn", "born_in", "Lowmoor")]
        with pytest.raises(InputError, match="Another process is writing"):
            graph.remove(0)


def test_concurrent_builds_equal_a_single_build(tmp_path):
    sources = [write_corpus(tmp_path / f"{seed}.jsonl", 40, seed) for seed in range(2)]
    sources.append(build_graph(tmp_path, ORLA).directory.with_name("news.jsonl"))
    with ThreadPoolExecutor(len(sources)) as executor:
        list(executor.map(lambda source: build(source, tmp_path / "graph", annotated=True), sources))
    assert dump_graph(Graph(tmp_path / "graph")) == dump_graph(build(sources, tmp_path / "new", annotated=True))


def test_snapshot_is_isolated_from_later_commits(tmp_path):
    graph = build_graph(tmp_path, ORLA)
    with graph.snapshot() as snapshot:
        build_graph(tmp_path, make_birth_document("Tom Roake", "Fenby"), file_name="later.jsonl")
        assert (len(list_triples(snapshot)), len(list_triples(graph))) == (1, 2)
