"""SimCLR, as SelfReplay ran it (Yoon et al., SenSys 2025, equations 1 and 2)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.augmentations import one_transformation, suited, vary
from edgeadapt.activity.selfreplay.encoder import Shapes, dense, embed
from edgeadapt.activity.settings import SimClrSettings, Variation
from edgeadapt.compute.backend import (
    Array,
    Arrays,
    Backend,
    Dropout,
    Floats,
    log_sum_exp,
    relu,
    unit_length,
)

QUEUE = "queue"
"""The adversarial negatives: kept among the weights, but constant while a network learns."""
EXCLUDED = np.float32(-1e4)
"""Added to a score, this takes it out of a softmax."""


@dataclass(frozen=True)
class SimClr:
    modality: Modality
    own: SimClrSettings

    def head_shapes(self) -> Shapes:
        shapes: Shapes = {}
        widths = [self.modality.settings.embedding_width, *self.own.projection]
        for index, (inputs, outputs) in enumerate(pairwise(widths)):
            shapes[f"projection.{index}.matrix"] = (inputs, outputs)
            shapes[f"projection.{index}.bias"] = (outputs,)
        if self.own.queue_size:
            shapes[QUEUE] = (self.own.queue_size, widths[-1])
        return shapes

    def batch(self, windows: Floats, rng: "np.random.Generator") -> dict[str, NDArray[Any]]:
        """All the first views, then all the second."""
        views = self.views(np.concatenate([windows, windows]), rng)
        return {"inputs": views, **self.masks(len(windows))}

    def masks(self, windows: int) -> dict[str, NDArray[Any]]:
        """DARLING fills `unpaired` in, to rule out pairs of windows from different domains."""
        return {
            "itself": EXCLUDED * np.eye(windows, dtype=np.float32),
            "unpaired": np.zeros((1, 1), np.float32),
        }

    def views(self, windows: Floats, rng: "np.random.Generator") -> Floats:
        if isinstance(self.own.views, Variation):
            views = vary(windows, self.own.views, self.modality, rng)
        else:
            names = suited(self.own.views, self.modality)
            views = one_transformation(windows, names, self.modality, rng)
        return self.modality.network_input(views)

    def project(
        self, backend: Backend, weights: Arrays, inputs: Array, dropout: Dropout | None
    ) -> Array:
        vectors = embed(backend, self.modality.settings.network, weights, inputs, dropout)
        for index in range(len(self.own.projection)):
            inputs = relu(vectors) if index else vectors
            vectors = dense(backend, weights, f"projection.{index}", inputs)
        return unit_length(backend, vectors)

    def loss(
        self, backend: Backend, weights: Arrays, batch: Arrays, dropout: Dropout | None
    ) -> Array:
        projections = self.project(backend, weights, batch["inputs"], dropout)
        return self.contrast(backend, projections, batch, weights.get(QUEUE))

    def contrast(
        self, backend: Backend, projections: Array, batch: Arrays, queue: Array | None
    ) -> Array:
        """One softmax a window: across the views, within each view, and against the queue."""
        xp, sharpness = backend.xp, 1 / self.own.temperature
        count = len(projections) // 2
        first, second = projections[:count], projections[count:]
        scaled = first * sharpness
        within = batch["unpaired"] + batch["itself"]
        scores = [
            xp.matmul(scaled, second.T) + batch["unpaired"],
            xp.matmul(scaled, first.T) + within,
            xp.matmul(second * sharpness, second.T) + within,
        ]
        if queue is not None:
            scores.append(xp.matmul(scaled, unit_length(backend, queue).T))
        totals = log_sum_exp(backend, xp.concatenate(scores, axis=1))
        return (xp.sum(totals) - xp.sum(scaled * second)) / count

    def head_floats(self, windows: int, frames: int) -> int:
        scores = windows * (3 * windows + self.own.queue_size)
        return 8 * scores + 10 * windows * sum(self.own.projection)
