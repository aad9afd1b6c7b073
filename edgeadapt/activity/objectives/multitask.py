"""Multi-task learning: one small head for each transformation says whether it was applied."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.encoder import Shapes, dense, embed
from edgeadapt.activity.front_end import network_input
from edgeadapt.activity.settings import ActivitySettings, MultiTaskSettings, Transformation
from edgeadapt.activity.transformations import stacked_transformations, suited
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats, log_sum_exp, relu


@dataclass(frozen=True)
class MultiTask:
    settings: ActivitySettings
    own: MultiTaskSettings

    @property
    def _names(self) -> list[Transformation]:
        return suited(self.own.transformations, self.settings)

    def head_shapes(self) -> Shapes:
        heads, hidden = len(self._names), self.own.hidden
        return {
            "heads.0.matrix": (heads, self.settings.embedding_width, hidden),
            "heads.0.bias": (heads, 1, hidden),
            "heads.1.matrix": (heads, hidden, 2),
            "heads.1.bias": (heads, 1, 2),
        }

    def batch(self, windows: Floats, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
        views, applied = stacked_transformations(windows, self._names, self.settings, rng)
        return {
            "inputs": network_input(views, self.settings),
            "answers": np.stack([~applied, applied], axis=-1).astype(np.float32),
        }

    def loss(
        self, backend: Backend, weights: Arrays, batch: Arrays, dropout: Dropout | None
    ) -> Array:
        xp = backend.xp
        features = embed(backend, self.settings.network, weights, batch["inputs"], dropout)
        hidden = relu(dense(backend, weights, "heads.0", features))
        scores = dense(backend, weights, "heads.1", hidden)
        total = xp.sum(log_sum_exp(backend, scores)) - xp.sum(scores * batch["answers"])
        return total / (len(scores) * len(features))

    def head_floats(self, windows: int, frames: int) -> int:
        return 6 * windows * len(self._names) * self.own.hidden
