"""A training run: checking the output directory, fitting, saving and uploading."""

import tempfile
import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from accelerate.utils import set_seed
from transformers import Pipeline

from hf_kg.auto import ARCHITECTURES, get_architecture
from hf_kg.common.files import atomic_write, check_output, is_stream
from hf_kg.common.files.manifest import Manifest
from hf_kg.common.progress import logger
from hf_kg.common.types import StrPath
from hf_kg.errors import InputError, InputWarning
from hf_kg.formats.inputs import list_dataset_paths
from hf_kg.formats.io.memory import MEMORY_SOURCE
from hf_kg.hub import checkpoints, uploading
from hf_kg.hub.model_cards import write_model_card, write_recipe
from hf_kg.models.base import EncoderConfig
from hf_kg.nn.encoders import truncate_layers
from hf_kg.training.checkpointing import STATE_FILE_NAME, is_unnormalized_run
from hf_kg.training.distributed import select_device, start_accelerator
from hf_kg.training.documents import DocumentTask
from hf_kg.training.loop import TrainingResult, fit
from hf_kg.training.recipe import Recipe
from hf_kg.training.task import Task
from hf_kg.workflows.evaluation import evaluate
from hf_kg.workflows.graph_data import load_graph_sources
from hf_kg.workflows.settings import RecipeSettings

RECIPE_FILE = "recipe.yaml"
_OUTPUT_KIND = "model"
_ADAPTER_FILES = ("adapter/config.json", "adapter/adapter.safetensors")
_MODEL_FILES = (*checkpoints.CHECKPOINT_FILES, *_ADAPTER_FILES, "README.md")


def train(
    recipe: Recipe | StrPath | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    push: str | None = None,
    **settings: Unpack[RecipeSettings],
) -> dict[str, Any]:
    """Train a model, and save it in the directory ``output``.

    Args:
        recipe: A ``Recipe``, or the path of a YAML file with its keys.
        resume: Continue an interrupted run. A finished run is not trained again, but ``push`` still uploads it.
        overwrite: Replace an existing model in ``output``, once the new one is complete.
        push: The Hub repository to upload the model to. A new repository is private.
        **settings: Recipe keys, which override those of ``recipe``. ``train`` and ``output`` are required in either.
            ``train`` and ``validation`` take paths, Hub names, or data in memory as ``read`` takes it. ``train`` also
            takes a ``Graph`` or its directory, and then trains on its annotations and review decisions.

    Returns:
        The validation scores. Empty without validation data, or if the run had already finished.

    Raises:
        InputError: A setting or the data is invalid, or saving would replace a file in ``output``.
    """
    recipe_path = None if recipe is None or isinstance(recipe, Recipe) else Path(recipe)
    recipe = Recipe.load(recipe, **settings)
    if not recipe.train or not recipe.output:
        raise InputError("The settings train and output are required", "Pass --train DATA and -o DIR")
    if MEMORY_SOURCE in (*recipe.train, *recipe.validation):
        raise InputError("The recipe was saved by a run on data in memory", "Pass train and validation data again")
    architecture, output = get_architecture(recipe.architecture), Path(recipe.output)
    recipe.check_applicable(architecture.config)
    inputs, recipe = _list_inputs(recipe), load_graph_sources(recipe, architecture.task_type)
    select_device(recipe.device)
    accelerator = start_accelerator(recipe.device)
    state_path, keep_recipe = output / STATE_FILE_NAME, _is_user_recipe(recipe_path, output)
    has_model = all((output / name).exists() for name in ("config.json", "README.md", RECIPE_FILE))
    if resume and has_model and not state_path.exists():
        if not keep_recipe:
            _check_same_settings(recipe, output)
        logger.info("%s: this run has already finished", output)
        if push and accelerator.is_main_process:
            uploading.push_checkpoint(output, push)
        return {}
    check_model_output(output, inputs, resume=resume, overwrite=overwrite, keep_recipe=keep_recipe)
    accelerator.wait_for_everyone()

    initial_pipeline = load_initial_pipeline(recipe) if recipe.init else None
    set_seed(recipe.seed)
    keeps_original_text = resume and issubclass(architecture.task, DocumentTask) and is_unnormalized_run(state_path)
    task_options = {"normalize": False} if keeps_original_text else {}
    task = architecture.task(recipe, architecture, initial_pipeline, **task_options)
    del initial_pipeline
    if push and accelerator.is_main_process:
        uploading.create_private_repository(push)
    if not resume and accelerator.is_main_process:
        state_path.unlink(missing_ok=True)
    accelerator.wait_for_everyone()
    # Intermediate checkpoints must not replace an existing model.
    result = fit(task, state_path, None if has_model else lambda: _save_model(task, output, None, keep_recipe))
    if accelerator.is_main_process:
        _save_model(task, output, result, keep_recipe)
        state_path.unlink(missing_ok=True)
        logger.info("Saved the model in %s", output)
        if push:
            uploading.push_checkpoint(output, push)
    accelerator.wait_for_everyone()
    return result.scores


def compare_link_predictors(recipe: Recipe, *, resume: bool = False, overwrite: bool = False) -> dict[str, Any]:
    """Train and evaluate every link prediction architecture.

    Args:
        recipe: The shared settings. Each model is saved in ``output/ARCHITECTURE``.
        resume: As for ``train``.
        overwrite: As for ``train``.

    Returns:
        The test split's report for each architecture name.

    Raises:
        InputError: ``recipe.init`` is set, or ``train`` raises it.
    """
    if recipe.init:
        raise InputError("init does not apply to --architecture all", "Pass that model's architecture")
    read_options = {name: value for name in ("format", "encoding") if (value := getattr(recipe, name))}
    read_options |= {name: value for name, value in recipe.options.items() if name == "columns"}
    reports = {}
    for name, architecture in ARCHITECTURES.items():
        if architecture.task_type == "link_prediction":
            logger.info("Training %s", name)
            output = recipe.output and str(Path(recipe.output, name))
            train(replace(recipe, architecture=name, output=output), resume=resume, overwrite=overwrite)
            reports[name] = evaluate(str(output), recipe.train[0], device=recipe.device, **read_options)
    return reports


def check_model_output(
    output: Path, inputs: Collection[StrPath], *, resume: bool, overwrite: bool, keep_recipe: bool = False
) -> None:
    """Raise ``InputError`` or ``OSError`` before training if saving a model in ``output`` would fail."""
    is_interrupted = (output / STATE_FILE_NAME).exists()
    if is_interrupted and not (resume or overwrite):
        message = f"The output directory contains {STATE_FILE_NAME} from an interrupted run"
        raise InputError(message, "Pass --resume or --overwrite", location=output)
    if is_stream(output) or (output.exists() and not output.is_dir()):
        raise InputError("The output path is a file", "Pass a directory as --output", location=output)
    patterns = _MODEL_FILES if keep_recipe else (*_MODEL_FILES, RECIPE_FILE)
    check_output(output, [*patterns, STATE_FILE_NAME], inputs=inputs, kind=_OUTPUT_KIND, overwrite=True)
    existing_files = Manifest(output, _OUTPUT_KIND).find_files(patterns)
    if existing_files and not (overwrite or is_interrupted):
        hint = "Choose another output directory, or pass --overwrite"
        raise InputError(f"Saving would replace {existing_files[0]}", hint, location=output)
    # Test for write permission in the nearest directory that exists.
    tempfile.TemporaryFile(dir=next(path for path in (output, *output.resolve().parents) if path.is_dir())).close()


def _list_inputs(recipe: Recipe) -> list[StrPath]:
    """Return the paths to protect. ``init`` is excluded, since ``overwrite`` may fine-tune a model in place."""
    sources = [recipe.encoder, *(recipe.options.get(name) for name in ("vectors", "teacher"))]
    return [*list_dataset_paths([*recipe.train, *recipe.validation]), *(str(path) for path in sources if path)]


def _is_user_recipe(recipe_path: Path | None, output: Path) -> bool:
    """Return whether ``recipe_path`` is the recipe file in ``output``, and the user wrote or edited it."""
    saved_path = output / RECIPE_FILE
    is_saved_recipe = recipe_path is not None and saved_path.exists() and recipe_path.samefile(saved_path)
    return is_saved_recipe and not Manifest(output, _OUTPUT_KIND).is_unmodified(RECIPE_FILE)


def load_initial_pipeline(recipe: Recipe) -> Pipeline:
    """Load ``recipe.init`` on the CPU, with its encoder truncated to ``recipe.layers``."""
    pipeline = checkpoints.load_trainable_pipeline(str(recipe.init), device="cpu")
    config = pipeline.model.config
    if (architecture := config.get_architecture_name()) != recipe.architecture:
        message = f"init has the architecture {architecture}, not {recipe.architecture}"
        raise InputError(message, f"Pass --architecture {architecture}", location=str(recipe.init))
    encoder_name = config.encoder_name if isinstance(config, EncoderConfig) else None
    if recipe.encoder and encoder_name is not None and Path(recipe.encoder).name != Path(encoder_name).name:
        message = f"encoder {recipe.encoder!r} is not used, since init has the encoder {encoder_name!r}"
        warnings.warn(message, InputWarning, stacklevel=3)
    if recipe.layers:
        truncate_layers(pipeline.model.encoder, recipe.layers)
        config.encoder_config.num_hidden_layers = recipe.layers
    return pipeline


def _check_same_settings(requested: Recipe, output: Path) -> None:
    """Raise ``InputError`` if ``requested`` differs from the recipe of the finished run in ``output``."""
    saved = Recipe.load(output / RECIPE_FILE)
    for name, value in requested.to_dict().items():
        if name not in ("output", "init", "checkpoint_seconds", "device") and getattr(saved, name) != value:
            message = f"The run has already finished with {name}={getattr(saved, name)!r}, not {value!r}"
            hint = "To train its model further, pass this directory as --init, and another as -o"
            raise InputError(message, hint, location=output)


def _save_model(task: Task, output: Path, result: TrainingResult | None, keep_recipe: bool) -> None:
    """Save the checkpoint, and with the final ``result`` also the adapter, model card and recipe."""
    # check_model_output has already allowed replacing these files.
    with atomic_write(output, kind=_OUTPUT_KIND, overwrite=True, previous_output_globs=_ADAPTER_FILES) as directory:
        if result and task.recipe.keep_adapter:
            checkpoints.save_adapter(task.model, directory / "adapter")
        checkpoints.save_checkpoint(task.model, task.tokenizer, directory)
        if result:
            write_model_card(task, result, directory)
            if not keep_recipe:
                write_recipe(task, directory / RECIPE_FILE)
