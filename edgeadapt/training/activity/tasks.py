"""MetaSSL's tasks (Algorithm 1) and their first-order gradients (Algorithm 2).

Plain pre-training is the same thing without the support set and the replay on it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgeadapt.activity.augmentations import worn_otherwise
from edgeadapt.activity.objectives import Objective
from edgeadapt.activity.objectives.simclr import EXCLUDED, QUEUE, SimClr
from edgeadapt.activity.replay import replay_steps
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats, log_sum_exp
from edgeadapt.training.activity.archives import NO_LABEL
from edgeadapt.training.activity.recipe import Stage
from edgeadapt.training.activity.windows import Indices, WindowPool

Batch = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Task:
    support: Batch | None
    query: Batch


@dataclass(frozen=True)
class TaskRunner:
    pool: WindowPool
    settings: ActivitySettings
    objective: Objective
    backend: Backend
    stage: Stage

    def draw(self, index: int, rng: Generator) -> Task:
        """The first `domain_tasks` of a step each keep to one domain."""
        stage, pool = self.stage, self.pool
        domain = int(rng.integers(pool.domain_count)) if index < stage.domain_tasks else None
        support, query = np.split(pool.draw(2 * stage.windows, domain, rng), 2)
        if stage.contrast == "labels":
            query = pool.draw_pairs(stage.windows, domain, rng).ravel()
        windows = pool.windows(np.r_[query, support] if stage.meta else query)
        windows /= self.settings.input_scale
        if stage.new_placements:
            windows = worn_otherwise(windows, self.settings, rng)
        return Task(
            self.objective.batch(windows[len(query) :], rng) if stage.meta else None,
            self._query_batch(windows[: len(query)], query, rng),
        )

    def gradients(self, weights: Arrays, task: Task, rng: Generator) -> tuple[Array, Arrays]:
        """The query's loss, and its gradient at the weights that the support set leads to."""
        backend, rate = self.backend, self.settings.network.dropout
        dropout = Dropout(rate, rng) if rate else None
        if task.support:
            support, replay = self._placed(task.support), self.settings.replay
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

    def _query_batch(self, windows: Floats, indices: Indices, rng: Generator) -> Batch:
        if self.stage.contrast == "labels":
            assert isinstance(self.objective, SimClr)
            labels = self.pool.labels[indices]
            classes = np.where(labels == NO_LABEL, -1 - indices, labels)
            return {"inputs": self.objective.views(windows, rng), **class_masks(classes)}
        batch = self.objective.batch(windows, rng)
        if self.stage.contrast == "within_domain":
            domains = self.pool.domains[indices]
            batch["unpaired"] = EXCLUDED * (domains[:, None] != domains)
        return batch

    def _query_loss(self, weights: Arrays, query: Arrays, dropout: Dropout | None) -> Array:
        if self.stage.contrast != "labels":
            return self.objective.loss(self.backend, weights, query, dropout)
        assert isinstance(self.objective, SimClr)
        projections = self.objective.project(self.backend, weights, query["inputs"], dropout)
        return class_contrast(self.backend, projections, query, self.objective.own.temperature)

    def _queue_gradient(self, weights: Arrays, query: Batch, dropout: Dropout | None) -> Array:
        """Of the query's loss with the queue in it, which the queue climbs (equation 3)."""
        simclr, backend = self.objective, self.backend
        assert isinstance(simclr, SimClr)
        projections = simclr.project(backend, weights, backend.asarray(query["inputs"]), dropout)
        masks = self._placed(simclr.masks(len(projections) // 2))
        _, gradients = backend.value_and_gradient(
            lambda queue: simclr.contrast(backend, projections, masks, queue[QUEUE]),
            {QUEUE: weights[QUEUE]},
        )
        return gradients[QUEUE]

    def _placed(self, batch: Batch) -> Arrays:
        return {name: self.backend.asarray(array) for name, array in batch.items()}


def class_masks(classes: Indices) -> Batch:
    itself = np.eye(len(classes), dtype=bool)
    alike = (classes[:, None] == classes) & ~itself
    shares = alike / alike.sum(axis=1, keepdims=True)
    return {"itself": EXCLUDED * itself, "shares": shares.astype(np.float32)}


def class_contrast(
    backend: Backend, projections: Array, masks: Arrays, temperature: float
) -> Array:
    """Supervised contrastive loss (Khosla et al., 2020): every view of a class is a positive."""
    xp = backend.xp
    scores = xp.matmul(projections / temperature, projections.T)
    totals = log_sum_exp(backend, scores + masks["itself"])
    return (xp.sum(totals) - xp.sum(scores * masks["shares"])) / len(projections)
