import pytest
import torch

import hf_kg
from hf_kg import InputError
from hf_kg.training import distributed
from hf_kg.training.recipe import Recipe


@pytest.fixture
def run_train(cli, tmp_path, tiny_encoder, toy_file):
    """Return a function that runs `hf-kg train` on triples or documents, as the architecture requires."""
    (triples := tmp_path / "triples.tsv").write_text("".join(f"e{i}\tnext\te{i + 1}\n" for i in range(9)))

    def run_training(architecture, flags):
        reads_triples = architecture in ("complex", "transe", "all")
        data_flags = ["--train", triples] if reads_triples else ["--train", toy_file, "--encoder", tiny_encoder]
        return cli("train", "--architecture", architecture, *data_flags, "-o", tmp_path / "model", *flags.split())

    return run_training


@pytest.mark.parametrize(
    ("architecture", "flags", "message"),
    [
        *((name, "--set window=0", "window is 0") for name in ("extractor", "uie", "encoder-crf", "cnn")),
        ("uie", "--set language=fr", "'ch' or 'en'"),
        ("uie", "--set negative_ratio=-2", "at least -1"),
        ("extractor", "--set dropout=1.5", "below 1"),
        ("extractor", "--set max_span=0", "at least 1"),
        ("bilstm-crf", "--set hidden_size=wide", "hidden_size is 'wide'"),
        ("transe", "--set norm=3", "at most 2"),
        ("complex", "--set n3=.inf", "finite"),
        ("complex", "--seed 4294967296", "at most 4294967295"),
        *((name, "--dim 8", "dim does not apply") for name in ("extractor", "uie", "rbert")),
        *((name, "--precision 0.9", "precision does not apply") for name in ("uie", "encoder-crf", "complex")),
        *((name, "--lora-rank 4", "lora_rank does not apply") for name in ("cnn", "complex")),
        *((name, "--encoder bert", "encoder does not apply") for name in ("complex", "all")),
        ("all", "--push me/toy", "--push uploads one model"),
        ("extractor", "--set layers=1", "--init"),
        ("extractor", "--device cuda:99", "Choose from: cpu"),
    ],
)
def test_invalid_or_inapplicable_setting_raises(run_train, tmp_path, architecture, flags, message):
    result = run_train(architecture, flags)
    assert result.code == 1 and message in result.err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("architecture", ["extractor", "uie", "bilstm-crf"])
def test_minimum_window_size_trains(run_train, architecture):
    assert run_train(architecture, "--set window=4 --epochs 1 --device cpu").code == 0


def test_recipe_object_accepts_overrides(tmp_path, tiny_encoder, toy_file):
    assert Recipe(train=tmp_path, log_with="csv") == Recipe(train=[str(tmp_path)], log_with=["csv"])
    assert "mean_f1" in hf_kg.train(Recipe(epochs=0), train=toy_file, output=tmp_path, encoder=tiny_encoder)
    with pytest.raises(InputError, match="Did you mean epochs"):
        hf_kg.train(Recipe(), epocs=1)


def test_gradient_clipping_works_without_foreach_kernels(run_train, monkeypatch):
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{name}", lambda *_: False)
    assert run_train("extractor", "--epochs 1").code == 0


@pytest.fixture
def simulate_launch(monkeypatch):
    """Return a function that gives the `Accelerator` arguments of a two-process run on simulated hardware."""

    def start_accelerator(device_type, device_count, requested_device=None):
        for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"):
            monkeypatch.setenv(name, "2")
        monkeypatch.setattr("torch.accelerator.current_accelerator", lambda **_: torch.device(device_type))
        monkeypatch.setattr("torch.accelerator.device_count", lambda: device_count)
        monkeypatch.setattr(distributed, "Accelerator", dict)
        return distributed.start_accelerator(requested_device)

    return start_accelerator


def test_distributed_run_uses_cpu_without_gpu_backend(simulate_launch):
    assert simulate_launch("mps", 1) == simulate_launch("cuda", 1, "cpu") == {"cpu": True}
    assert simulate_launch("cuda", 2) == {"cpu": False}


def test_more_processes_than_gpus_raises(simulate_launch):
    with pytest.raises(InputError, match="--num_processes 1"):
        simulate_launch("cuda", 1)


def test_accelerate_config_starts_one_process_per_gpu(monkeypatch, request):
    from accelerate.commands.launch import _validate_launch_command, launch_command_parser
    from accelerate.utils import prepare_multi_gpu_env
    from torch.distributed.run import determine_local_world_size

    config_path = request.config.rootpath / "accelerate_config.yaml"
    arguments, *_ = _validate_launch_command(launch_command_parser().parse_args([f"--config_file={config_path}", "x"]))
    monkeypatch.setattr("accelerate.utils.launch.is_port_in_use", lambda port: False)
    prepare_multi_gpu_env(arguments)
    monkeypatch.setattr("torch.accelerator.is_available", lambda: True)
    monkeypatch.setattr("torch.accelerator.current_accelerator", lambda: torch.device("cuda"))
    monkeypatch.setattr("torch.accelerator.device_count", lambda: 8)
    assert determine_local_world_size(arguments.nproc_per_node) == 8
