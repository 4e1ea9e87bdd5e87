"""The training loop.

An epoch's batches depend only on the seed and the epoch, and a step's random numbers only on the seed, the step and
the process index. A run therefore resumes exactly from its weights, its optimizer state and its step count.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device

from hf_kg.common.progress import logger, track_progress
from hf_kg.errors import InputError
from hf_kg.nn.precision import use_compute_precision
from hf_kg.training.checkpointing import TrainingState, clone_weights, copy_weights, get_mutable_weights
from hf_kg.training.distributed import select_device, start_accelerator
from hf_kg.training.task import Task

# The recipe settings that may change when a run resumes.
_IGNORED_ON_RESUME = {"output", "train", "validation", "init", "layers", "device"}
_IGNORED_ON_RESUME |= {"checkpoint_seconds", "log_with", "keep_adapter", "precision"}


@dataclass
class TrainingResult:
    """The summary of a completed run.

    Attributes:
        history: The epoch, loss and metrics of each validation.
        scores: The validation metrics of the final weights.
        seconds: The wall-clock training time, including that before any interruption.
        process_count: The number of processes.
    """

    history: list[dict[str, float]]
    scores: dict[str, Any]
    seconds: float
    process_count: int


def fit(task: Task, state_file: Path | None = None, save_best: Callable[[], None] | None = None) -> TrainingResult:
    """Train ``task.model``, and load the weights with the best validation metric into it.

    Args:
        task: The data, model and recipe.
        state_file: The file to resume from if it exists, and to write every ``checkpoint_seconds``.
        save_best: Called while the model holds new best weights, at most once every ``checkpoint_seconds``.

    Returns:
        The metrics and the duration of the run.

    Raises:
        InputError: If the loss is not finite, or ``state_file`` cannot be resumed.
    """
    return _Trainer(task, state_file, save_best).run()


class _Trainer:
    def __init__(self, task: Task, state_file: Path | None, save_best: Callable[[], None] | None) -> None:
        recipe = task.recipe
        self.task, self.recipe, self.state_file, self.save_best = task, recipe, state_file, save_best
        self.device = select_device(recipe.device)
        self.accelerator = start_accelerator(recipe.device, log_with=recipe.log_with or None, project_dir=recipe.output)
        self.model = self.accelerator.prepare_model(task.model.to(self.device), device_placement=False)
        self.optimizer = task.create_optimizer()
        self.base_learning_rates = [group["lr"] for group in self.optimizer.param_groups]
        self.steps_per_epoch = math.ceil(len(self._make_batches(0)) / self.accelerator.num_processes)
        self.total_steps = self.steps_per_epoch * recipe.epochs

        settings = {name: value for name, value in recipe.to_dict().items() if name not in _IGNORED_ON_RESUME}
        settings |= {"data": task.fingerprint, "processes": self.accelerator.num_processes}
        weights = get_mutable_weights(task.model)
        self.state = TrainingState(settings, weights, self.optimizer)
        if recipe.average:
            self.state.average = {name: value.clone() for name, value in weights.items() if value.is_floating_point()}
        if state_file and state_file.exists():
            self.state.load(state_file)
            logger.info("Resuming at step %d of %d", self.state.step, self.total_steps)
        self.state_save_time = self.best_save_time = time.monotonic()
        self.start_time = time.monotonic() - self.state.seconds

    def run(self) -> TrainingResult:
        state, accelerator = self.state, self.accelerator
        process_count, process_index = accelerator.num_processes, accelerator.process_index
        accelerator.init_trackers("hf_kg", {name: str(value) for name, value in state.settings.items()})
        with track_progress("Training steps", self.total_steps, state.step) as advance:
            while state.step < self.total_steps and self._count_validations_since_best() < self.recipe.patience:
                epoch, first_step = divmod(state.step, self.steps_per_epoch)
                batches = self._make_batches(epoch)
                self.model.train()
                for step in range(first_step, self.steps_per_epoch):
                    # Every process must take a step, so the last step of an epoch may reuse its first batches.
                    self._run_step(batches[(step * process_count + process_index) % len(batches)])
                    advance(1)
                    if step + 1 == self.steps_per_epoch:
                        self._end_epoch(epoch + 1)
                    self._save_state_if_due()
        copy_weights(state.best or state.average, state.weights)
        self.task.model.eval().zero_grad()
        with torch.no_grad():
            scores = self.task.finalize_model()
        for tracker in accelerator.trackers:
            tracker.finish()
        return TrainingResult(state.history, scores, time.monotonic() - self.start_time, process_count)

    def _make_batches(self, epoch: int) -> Sequence[Any]:
        return self.task.make_batches(np.random.default_rng([self.recipe.seed, epoch]))

    def _run_step(self, batch: Any) -> None:
        recipe, state, accelerator = self.recipe, self.state, self.accelerator
        seed = hash((recipe.seed, state.step, accelerator.process_index)) % 2**63
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(seed)
        for group, base_learning_rate in zip(self.optimizer.param_groups, self.base_learning_rates, strict=True):
            group["lr"] = base_learning_rate * self._compute_schedule_factor()
        inputs = send_to_device(self.task.collate_batch(batch), self.device)
        with use_compute_precision(self.device, recipe.exact):
            loss = self.model(**inputs).loss
        state.loss_sum += loss.item()
        if not math.isfinite(state.loss_sum):
            raise InputError(f"The loss is not finite at step {state.step + 1}", "Lower the learning rate")
        accelerator.backward(loss)
        if recipe.max_grad_norm:
            parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
            torch.nn.utils.clip_grad_norm_(parameters, recipe.max_grad_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        state.step += 1
        if state.average:
            # The decay starts low, so that the initial weights soon have no effect on the moving average.
            decay = min(recipe.average, state.step / (state.step + 9))
            current_weights = [state.weights[name] for name in state.average]
            torch._foreach_lerp_(list(state.average.values()), current_weights, 1 - decay)

    def _compute_schedule_factor(self) -> float:
        step, total_steps = self.state.step, self.total_steps
        if step < (warmup_steps := int(self.recipe.warmup * total_steps)):
            return (step + 1) / warmup_steps
        return (total_steps - step) / (total_steps - warmup_steps) if self.recipe.schedule == "linear" else 1.0

    @torch.no_grad()
    def _end_epoch(self, epoch: int) -> None:
        """Validate the averaged weights if validation is due, and record them if they are the best so far."""
        state, metric = self.state, self.task.metric
        loss, state.loss_sum = state.loss_sum / self.steps_per_epoch, 0.0
        if epoch % self.recipe.validate_every and epoch < self.recipe.epochs:
            return
        self.model.eval()
        training_weights = clone_weights({name: state.weights[name] for name in state.average})
        copy_weights(state.average, state.weights)
        metrics = {name: value for name, value in self.task.validate().items() if isinstance(value, float)}
        state.history.append({"epoch": epoch, "loss": loss, **metrics})
        summary = f", validation {metric} {metrics[metric]:.4f}" if metrics else ""
        logger.info("Epoch %d of %d: loss %.4f%s", epoch, self.recipe.epochs, loss, summary)
        self.accelerator.log(state.history[-1], step=state.step)
        if metrics and self._count_validations_since_best() == 0:
            # Clearing first frees the previous copy before the next one is allocated.
            state.best.clear()
            state.best.update(clone_weights(state.weights))
            if self.save_best and self._is_save_due(self.best_save_time):
                self.save_best()
                self.best_save_time = time.monotonic()
        copy_weights(training_weights, state.weights)

    def _count_validations_since_best(self) -> int:
        """Count from the latest best score, ties included, so that a metric that is still 0 does not stop the run."""
        values = [row[self.task.metric] for row in reversed(self.state.history) if self.task.metric in row]
        return values.index(max(values)) if values else 0

    def _save_state_if_due(self) -> None:
        if self.state_file and self._is_save_due(self.state_save_time):
            self.state.seconds = time.monotonic() - self.start_time
            self.state.save(self.state_file)
            self.state_save_time = time.monotonic()

    def _is_save_due(self, last_save_time: float) -> bool:
        return self.accelerator.is_main_process and time.monotonic() - last_save_time >= self.recipe.checkpoint_seconds
