"""Extraction through a real llama.cpp server on loopback. This tests the protocol, not the quality.

These tests are skipped unless ``HF_KG_GGUF`` names a chat model, and ``llama-server`` is on PATH; see
docs/any-schema.md.
"""

import os
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

import hf_kg
from hf_kg import Document, Entity, Relation

pytestmark = pytest.mark.skipif("HF_KG_GGUF" not in os.environ, reason="HF_KG_GGUF is not set")

STARTUP_TIMEOUT_SECONDS = 120
API_KEY = "integration-test-key"
SCHEMA = '{"person": {"works for": {"$tail": "company"}}, "company": []}'
EXAMPLE_NAMES = [("Tom Reed", "Norvik"), ("Ana Ruiz", "Quillmark")]
TEXTS = ["Ida Marsh works for Acme.", "Omar Haddad works for Brightline.", "Lena Berg works for Fjordline."]


@pytest.fixture(scope="module")
def base_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["llama-server", "--model", os.environ["HF_KG_GGUF"], "--host", "127.0.0.1", "--port", str(port)]
    command += ["--api-key", API_KEY, "--ctx-size", "2048", "--n-predict", "200", "--parallel", "1", "--threads", "1"]
    with subprocess.Popen(command) as process:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def wait_until_healthy(url):
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError), urlopen(url, timeout=5):
            return
        time.sleep(0.2)
    pytest.fail("llama-server did not start")


@pytest.fixture
def arguments(base_url, monkeypatch, tmp_path):
    """Return the input and the model options of a command."""
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    monkeypatch.setenv("HF_KG_LLM_CACHE", str(tmp_path / "answers.sqlite"))
    examples = []
    for person, company in EXAMPLE_NAMES:
        text = f"{person} works for {company}."
        entities = [Entity(0, len(person), "person"), Entity(text.index(company), len(text) - 1, "company")]
        examples.append(Document(text, entities, [Relation(0, 1, "works for")]))
    hf_kg.write(examples, tmp_path / "examples.jsonl")
    hf_kg.write(map(Document, TEXTS), tmp_path / "in.jsonl")
    return [
        tmp_path / "in.jsonl",
        "--model",
        "llm:local",
        "--schema",
        SCHEMA,
        "--examples",
        tmp_path / "examples.jsonl",
    ]


def test_extract_then_build_from_the_cache(arguments, cli, tmp_path):
    result = cli("extract", *arguments, "-o", tmp_path / "out.jsonl")
    assert result.code == 0 and "3 requests" in result.err, result.err
    documents = hf_kg.read(tmp_path / "out.jsonl")
    assert [document.text for document in documents] == TEXTS
    assert all(document.entities for document in documents)
    result = cli("build", *arguments, "-o", tmp_path / "graph")
    assert "0 requests" in result.err and "3 answers from the cache" in result.err
    assert hf_kg.Graph(tmp_path / "graph").get_counts()["edges"]


def test_wrong_key_stops_the_run(arguments, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "wrong-key")
    result = cli("extract", *arguments)
    assert result.code == 1 and "HTTP 401" in result.err
