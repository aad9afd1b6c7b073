"""Pre-training: the stages of a recipe, step by step."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from edgeadapt.activity.modalities import modality_for
from edgeadapt.activity.selfreplay.replay import objective_for
from edgeadapt.activity.selfreplay.simclr import QUEUE
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.training.activity.checkpoints import Checkpoint, read_checkpoint, write_checkpoint
from edgeadapt.training.activity.processes import Processes
from edgeadapt.training.activity.recipe import Recipe, Stage
from edgeadapt.training.activity.recordings import Recording
from edgeadapt.training.activity.tasks import TaskRunner
from edgeadapt.training.activity.untrained import untrained_model

CHECKPOINT_EVERY_S = 20.0
_WARM_UP_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class Progress:
    steps_done: int
    steps: int
    stage: Stage
    loss: float


def pretrain(
    recordings: Sequence[Recording],
    recipe: Recipe,
    seed: int,
    before_last_stage: ModelFile | None = None,
) -> ModelFile:
    training = Pretraining(recordings, recipe, seed, Processes())
    if before_last_stage:
        training.skip_to_last_stage(before_last_stage)
    return training.run()


class Pretraining:
    """A task's randomness comes from the seed, the step and its own number alone. So the result
    is the same, but for rounding, however many processes share the tasks and wherever they pause.
    """

    def __init__(
        self, recordings: Sequence[Recording], recipe: Recipe, seed: int, processes: Processes
    ) -> None:
        self._recipe, self._seed, self._processes = recipe, seed, processes
        self._model, self.pool = untrained_model(recordings, recipe, seed)
        self._modality = modality_for(self._model)
        self._weights = {
            name: processes.backend.asarray(weight) for name, weight in self._model.weights.items()
        }
        self._optimiser = self._new_optimiser()
        self._stage_steps = [self._steps_in(stage) for stage in recipe.stages]
        self.steps, self.steps_done = sum(self._stage_steps), 0
        description = (
            f"{recipe.model_dump_json()} {self._modality.settings.ring} {self.pool.digest()} {seed}"
        )
        self._run = hashlib.sha256(description.encode()).hexdigest()
        if len(set(processes.gather(self._run))) > 1:
            raise EdgeAdaptError(
                "The processes were given different recordings, recipes or seeds. "
                "Give every machine the same files and options."
            )

    def skip_to_last_stage(self, so_far: ModelFile) -> None:
        self.steps_done = sum(self._stage_steps[:-1])
        for name, weight in self._weights.items():
            weight.copy_(torch.tensor(so_far.weights[name]))

    def resume(self, path: Path) -> None:
        """Carry on from the leading process's checkpoint, if it has one."""
        own = read_checkpoint(path, self._run) if self._processes.leads else None
        if checkpoint := self._processes.gather(own)[0]:
            self.steps_done = checkpoint.steps_done
            state: dict[int, dict[str, torch.Tensor]] = {}
            for key, array in checkpoint.arrays.items():
                if key in self._weights:
                    self._weights[key].copy_(torch.tensor(array))
                else:
                    _, index, name = key.split("/")
                    state.setdefault(int(index), {})[name] = torch.tensor(array)
            self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

    def run(
        self, report: Callable[[Progress], None] = lambda _: None, checkpoint: Path | None = None
    ) -> ModelFile:
        objective, first_step, saved_s = objective_for(self._modality), 0, time.monotonic()
        for stage, steps in zip(self._recipe.stages, self._stage_steps, strict=True):
            runner = TaskRunner(
                self.pool, self._modality, objective, self._processes.backend, stage
            )
            while self.steps_done < first_step + steps:
                if self.steps_done == first_step:
                    self._optimiser = self._new_optimiser()
                self._set_rates(stage, (self.steps_done - first_step + 0.5) / steps)
                loss = self._step(runner)
                if checkpoint and time.monotonic() - saved_s >= CHECKPOINT_EVERY_S:
                    self._save(checkpoint)
                    saved_s = time.monotonic()
                report(Progress(self.steps_done, self.steps, stage, loss))
            first_step += steps
        return replace(self._model, weights=self._numpy_weights())

    def _step(self, runner: TaskRunner) -> float:
        tasks = runner.stage.tasks
        loss = torch.zeros(1, device=self._processes.backend.device)
        totals = {name: torch.zeros_like(weight) for name, weight in self._weights.items()}
        for index in self._processes.share_of(tasks):
            rng = np.random.default_rng([self._seed, self.steps_done, index])
            with np.errstate(all="ignore"):
                task_loss, gradients = runner.gradients(self._weights, runner.draw(index, rng), rng)
            loss += task_loss / tasks
            for name, gradient in gradients.items():
                totals[name].add_(gradient, alpha=1 / tasks)
        self._processes.add_up([loss, *totals.values()])
        if not all(tensor.sum().isfinite() for tensor in (loss, *totals.values())):
            raise EdgeAdaptError(
                f"Training diverged at step {self.steps_done + 1}. "
                "Lower the recipe's learning rates, or look for wild readings."
            )
        for name, weight in self._weights.items():
            weight.grad = totals[name]
        self._optimiser.step()
        self.steps_done += 1
        return float(loss)

    def _steps_in(self, stage: Stage) -> int:
        windows = (stage.epochs or 0) * self.pool.half_overlapping_count
        return stage.steps or max(1, windows // (stage.tasks * stage.windows))

    def _new_optimiser(self) -> torch.optim.Adam:
        network = [weight for name, weight in self._weights.items() if name != QUEUE]
        queue = [weight for name, weight in self._weights.items() if name == QUEUE]
        return torch.optim.Adam([{"params": network}, {"params": queue}], fused=True)

    def _set_rates(self, stage: Stage, share_done: float) -> None:
        network, queue = self._optimiser.param_groups
        network["lr"], network["weight_decay"] = stage.learning_rate, stage.weight_decay
        if stage.schedule == "cosine":
            network["lr"] *= min(
                share_done / _WARM_UP_SHARE, math.cos(share_done * math.pi / 2) ** 2
            )
        queue["lr"] = stage.queue_learning_rate

    def _numpy_weights(self) -> dict[str, NDArray[Any]]:
        return {name: weight.cpu().numpy().copy() for name, weight in self._weights.items()}

    def _save(self, path: Path) -> None:
        if self._processes.leads:
            moments = {
                f"adam/{index}/{name}": tensor.cpu().numpy()
                for index, state in self._optimiser.state_dict()["state"].items()
                for name, tensor in state.items()
            }
            arrays = self._numpy_weights() | moments
            write_checkpoint(path, Checkpoint(self._run, self.steps_done, arrays))
