import os
import socket
import string
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import hf_kg
from hf_kg.cli import main
from tests import toy

os.environ.update(GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
# No test may reach a developer's chat endpoint.
for _name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
    os.environ.pop(_name, None)
# Tiny models run faster on one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Checkpoints loaded with trust_remote_code write a module to this cache.
os.environ["HF_MODULES_CACHE"] = (_modules_cache := tempfile.TemporaryDirectory()).name

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """Return the directory of real corpora that HF_KG_DATA names."""
    if not os.environ.get("HF_KG_DATA"):
        pytest.skip("HF_KG_DATA is not set")
    return Path(os.environ["HF_KG_DATA"])


@dataclass
class CommandResult:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Return a function that runs `hf-kg` in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        code = exit_info.value.code
        return CommandResult(1, out, err + code) if isinstance(code, str) else CommandResult(code or 0, out, err)

    return run_command


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """Return the directory of a random two-layer BERT with a character-level English and Chinese vocabulary."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    directory = tmp_path_factory.mktemp("tiny-encoder")
    letters = string.ascii_letters + string.digits
    chinese = [bytes([row, cell]).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF)]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    vocabulary += [*string.punctuation, *"，。！？、（）《》岑岚", *chinese]
    token_ids = {token: index for index, token in enumerate(vocabulary)}
    BertTokenizer(token_ids, do_lower_case=False).save_pretrained(directory)
    torch.manual_seed(0)
    dimensions = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}
    BertModel(BertConfig(vocab_size=len(vocabulary), hidden_dropout_prob=0.05, **dimensions)).save_pretrained(directory)
    return str(directory)


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    return toy.save_documents(toy.make_documents(), tmp_path_factory.mktemp("toy") / "toy.jsonl")


@pytest.fixture(scope="session")
def toy_extractor(tmp_path_factory, tiny_encoder, toy_file):
    """Return the directory of an extractor trained on `toy.make_documents()`."""
    output = tmp_path_factory.mktemp("toy-extractor")
    hf_kg.train(train=toy_file, output=output, encoder=tiny_encoder, epochs=30, validation_share=0, **toy.FAST_SETTINGS)
    return str(output)


@pytest.fixture
def launch():
    """Return a function that runs a script or `-m module` as two CPU processes, connected over loopback."""

    def run_distributed(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        launcher = ["-m", "accelerate.commands.launch", "--config_file", "accelerate_config.yaml", "--num_processes=2"]
        process = subprocess.run(
            [sys.executable, *launcher, "--main_process_port", str(port), *map(str, arguments)],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == 0, process.stderr
        return CommandResult(0, process.stdout, process.stderr)

    return run_distributed
