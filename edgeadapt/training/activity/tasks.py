"""MetaSSL's tasks (Algorithm 1) and their first-order gradients (Algorithm 2).

Plain pre-training is the same thing without the support set and the replay on it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.replay import Objective, replay_batches, replay_steps
from edgeadapt.activity.selfreplay.simclr import EXCLUDED, QUEUE, SimClr
from edgeadapt.activity.windows import Indices
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats
from edgeadapt.training.activity.recipe import Stage
from edgeadapt.training.activity.windows import WindowPool

Batch = dict[str, NDArray[Any]]
_SUPPORT_RUNS, _WINDOWS_IN_A_RUN = 30, 10
_RIDGE = 0.3
_SHARPNESS = 8.0


@dataclass(frozen=True)
class Task:
    support: Iterable[Arrays] | None
    """A batch for each step of the replay, drawn as it is needed."""
    query: Batch


@dataclass(frozen=True)
class TaskRunner:
    pool: WindowPool
    modality: Modality
    objective: Objective
    backend: Backend
    stage: Stage

    def draw(self, index: int, rng: Generator) -> Task:
        """The first `domain_tasks` of a step each keep to one domain."""
        stage, pool = self.stage, self.pool
        domain = int(rng.integers(pool.domain_count)) if index < stage.domain_tasks else None
        support, query = np.split(pool.draw(2 * stage.windows, domain, rng), 2)
        groups, replay = pool.domains[query], self.modality.settings.replay
        if stage.meta and replay.neighbours:
            support = pool.draw_runs(_SUPPORT_RUNS, _WINDOWS_IN_A_RUN, domain, rng)
        if stage.contrast == "labels":
            query, groups = pool.draw_episode(stage.windows, domain, stage.examples_span_s, rng)
        windows = pool.windows(np.r_[query, support] if stage.meta else query)
        windows /= self.modality.settings.input_scale
        if stage.new_placements:
            windows = self.modality.worn_otherwise(windows, rng)
        replay = replay.model_copy(update={"max_windows": stage.windows})
        batches = replay_batches(self.objective, windows[len(query) :], replay, rng)
        return Task(
            batches if stage.meta else None, self._query_batch(windows[: len(query)], groups, rng)
        )

    def gradients(self, weights: Arrays, task: Task, rng: Generator) -> tuple[Array, Arrays]:
        """The query's loss, and its gradient at the weights that the support set leads to."""
        backend, rate = self.backend, self.modality.settings.network.dropout
        dropout = Dropout(rate, rng) if rate else None
        if task.support:
            support, replay = map(self._placed, task.support), self.modality.settings.replay
            weights = replay_steps(backend, self.objective, weights, support, replay, dropout)
        query = self._placed(task.query)
        # As the authors ran it, the network's outer loss leaves the queue out.
        network = {name: weight for name, weight in weights.items() if name != QUEUE}
        loss, gradients = backend.value_and_gradient(
            lambda network: self._query_loss(network, query, dropout), network
        )
        if self.stage.queue_learning_rate:
            gradients = {**gradients, QUEUE: -self._queue_gradient(weights, task.query, dropout)}
        return loss, gradients

    @property
    def _simclr(self) -> SimClr:
        """A recipe has labelled stages, or a queue, only with this objective."""
        assert isinstance(self.objective, SimClr)
        return self.objective

    def _query_batch(self, windows: Floats, groups: Indices, rng: Generator) -> Batch:
        """`groups` are classes or domains, whichever the stage's contrast needs."""
        if self.stage.contrast == "labels":
            memberships = np.eye(groups.max() + 1, dtype=np.float32)[groups]
            return {"inputs": self._simclr.views(windows, rng), "memberships": memberships}
        batch = self.objective.batch(windows, rng)
        if self.stage.contrast == "within_domain":
            batch["unpaired"] = EXCLUDED * (groups[:, None] != groups)
        return batch

    def _query_loss(self, weights: Arrays, query: Arrays, dropout: Dropout | None) -> Array:
        if self.stage.contrast != "labels":
            return self.objective.loss(self.backend, weights, query, dropout)
        projections = self._simclr.project(self.backend, weights, query["inputs"], dropout)
        return few_shot_loss(projections, query["memberships"])

    def _queue_gradient(self, weights: Arrays, query: Batch, dropout: Dropout | None) -> Array:
        """Of the query's loss with the queue in it, which the queue climbs (equation 3)."""
        simclr, backend = self._simclr, self.backend
        projections = simclr.project(backend, weights, backend.asarray(query["inputs"]), dropout)
        masks = self._placed(simclr.masks(len(projections) // 2))
        _, gradients = backend.value_and_gradient(
            lambda queue: simclr.contrast(backend, projections, masks, queue[QUEUE]),
            {QUEUE: weights[QUEUE]},
        )
        return gradients[QUEUE]

    def _placed(self, batch: Arrays) -> Arrays:
        return {name: self.backend.asarray(array) for name, array in batch.items()}


def few_shot_loss(embeddings: torch.Tensor, memberships: torch.Tensor) -> torch.Tensor:
    """Fit a ridge regression to the first half, and score it on the second.

    The gradient passes through the fit (Bertinetto et al., ICLR 2019), so the encoder learns to
    serve a head that is taught later, rather than to separate the classes that it has seen.
    """
    examples, questions = embeddings.chunk(2)
    ridge = _RIDGE * torch.eye(len(examples), device=examples.device)
    duals = torch.linalg.solve(examples @ examples.T + ridge, memberships)
    scores = _SHARPNESS * questions @ examples.T @ duals
    return torch.nn.functional.cross_entropy(scores, memberships)
