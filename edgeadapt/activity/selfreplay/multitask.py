"""Multi-task learning: one small head for each transformation says whether it was applied."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.augmentations import stacked_transformations, suited
from edgeadapt.activity.selfreplay.encoder import Shapes, dense, embed
from edgeadapt.activity.settings import MultiTaskSettings, Transformation
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats, log_sum_exp, relu


@dataclass(frozen=True)
class MultiTask:
    modality: Modality
    own: MultiTaskSettings

    @property
    def _names(self) -> list[Transformation]:
        return suited(self.own.transformations, self.modality)

    def head_shapes(self) -> Shapes:
        heads, hidden = len(self._names), self.own.hidden
        return {
            "heads.0.matrix": (heads, self.modality.settings.embedding_width, hidden),
            "heads.0.bias": (heads, 1, hidden),
            "heads.1.matrix": (heads, hidden, 2),
            "heads.1.bias": (heads, 1, 2),
        }

    def batch(self, windows: Floats, rng: "np.random.Generator") -> dict[str, NDArray[Any]]:
        views, applied = stacked_transformations(windows, self._names, self.modality, rng)
        return {
            "inputs": self.modality.network_input(views),
            "answers": np.stack([~applied, applied], axis=-1).astype(np.float32),
        }

    def loss(
        self, backend: Backend, weights: Arrays, batch: Arrays, dropout: Dropout | None
    ) -> Array:
        xp = backend.xp
        features = embed(backend, self.modality.settings.network, weights, batch["inputs"], dropout)
        hidden = relu(dense(backend, weights, "heads.0", features))
        scores = dense(backend, weights, "heads.1", hidden)
        total = xp.sum(log_sum_exp(backend, scores)) - xp.sum(scores * batch["answers"])
        return total / (len(scores) * len(features))

    def head_floats(self, windows: int, frames: int) -> int:
        return 6 * windows * len(self._names) * self.own.hidden
