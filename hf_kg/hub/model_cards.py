"""The model card and the recipe file that a training run writes into its output directory."""

import platform
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from hf_kg.models.base import strip_directories
from hf_kg.training.loop import TrainingResult
from hf_kg.training.task import Task

_PATH_KEYS = ("encoder", "init", "vectors", "teacher")


def _dump_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def write_recipe(task: Task, path: Path) -> None:
    """Write the recipe of ``task`` with all defaults resolved. It contains local paths, and is never uploaded."""
    path.write_text(_dump_yaml(_get_settings(task)), encoding="utf-8")


def write_model_card(task: Task, result: TrainingResult, directory: Path) -> None:
    """Write ``README.md`` into ``directory``, with a usage example, validation scores and training settings."""
    recipe, name, settings = task.recipe, directory.name, _get_settings(task)
    # A card may be published, so it must not contain the directories of local data and models.
    datasets = ", ".join(Path(path).name for path in settings["train"])
    settings |= {key: [Path(path).name for path in settings[key]] for key in ("train", "validation") if key in settings}
    for mapping in (settings, settings.get("options", {})):
        mapping |= {key: strip_directories(mapping[key]) for key in _PATH_KEYS if key in mapping}
    metrics = {key: round(value, 4) for key, value in result.scores.items() if isinstance(value, float)}
    hub_task = "graph-ml" if task.task_type == "link_prediction" else "token-classification"
    results = [EvalResult(hub_task, datasets, datasets, *item, dataset_split="validation") for item in metrics.items()]
    metadata = ModelCardData(
        library_name="transformers",
        tags=["hf_kg", "knowledge-graph", recipe.architecture],
        base_model=settings["encoder"] if "/" in settings.get("encoder", "") else None,
        model_name=name,
        eval_results=results or None,
    )
    device, arguments = task.model.device, task.get_example_arguments()
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} {device.type}"
    sections = [
        f"# {name}",
        f"An hf_kg `{recipe.architecture}` model trained on {datasets}. The terms of that data govern its use.",
        "## Usage",
        f"```python\nimport hf_kg\n\nmodel = hf_kg.pipeline(model={name!r})\nprint(model({arguments}))\n```",
        "## Validation results",
        result.scores.get("protocol", "") if metrics else "There was no validation data.",
        _format_table(["metric", "value"], list(metrics.items())),
        "## Training",
        f"Training took {timedelta(seconds=round(result.seconds))} on {result.process_count} × {hardware}.",
        f"```yaml\n{_dump_yaml(settings)}```",
        _format_learning_curve(task.metric, result.history),
    ]
    body = "\n\n".join(filter(None, sections))
    ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{body}\n").save(directory / "README.md")


def _get_settings(task: Task) -> dict[str, Any]:
    return {key: value for key, value in task.recipe.to_dict().items() if key not in ("output", "device")}


def _format_learning_curve(metric: str, history: list[dict[str, float]]) -> str:
    def format_bar(value: float) -> str:
        return f"`{'█' * round(20 * value):░<20}` {value:.4f}"

    rows = [(row["epoch"], f"{row['loss']:.4f}", format_bar(row[metric]) if metric in row else "") for row in history]
    return _format_table(["epoch", "training loss", f"validation {metric}"], rows)


def _format_table(header: list[str], rows: Sequence[tuple[object, ...]]) -> str:
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
