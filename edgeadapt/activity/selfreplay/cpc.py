"""Contrastive predictive coding, in wav2vec's form: the past picks a later frame out of a crowd."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.selfreplay.encoder import Shapes, contextualise, delayed, encode
from edgeadapt.activity.settings import CpcSettings
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, Floats, log_sum_exp


@dataclass(frozen=True)
class Cpc:
    modality: Modality
    own: CpcSettings

    def head_shapes(self) -> Shapes:
        width = self.modality.settings.network.layers[-1].width
        return {"predictor.matrix": (self.own.horizons, width, width), "predictor.bias": (width,)}

    def batch(self, windows: Floats, rng: "np.random.Generator") -> dict[str, NDArray[Any]]:
        """`candidates` numbers frames across the batch: each target, then its rivals."""
        inputs = self.modality.network_input(windows)
        total = self.modality.settings.network.frames_from(len(inputs)) * len(windows)
        targets = np.arange(self.own.first_horizon * len(windows), total)[:, None]
        rivals = (targets + rng.integers(1, total, (len(targets), self.own.negatives))) % total
        has_past = targets // len(windows) >= self.own.first_horizon + np.arange(self.own.horizons)
        return {
            "inputs": inputs,
            "candidates": np.hstack([targets, rivals]),
            "shares": (has_past / has_past.sum()).astype(np.float32),
        }

    def loss(
        self, backend: Backend, weights: Arrays, batch: Arrays, dropout: Dropout | None
    ) -> Array:
        xp, network = backend.xp, self.modality.settings.network
        frames = encode(backend, network, weights, batch["inputs"], dropout)
        width, targets = frames.shape[2], len(frames) - self.own.first_horizon
        context = contextualise(backend, network, weights, frames)[:targets]
        past = delayed(backend, context, self.own.horizons - 1)
        matrices = weights["predictor.matrix"]
        predictions = [
            xp.matmul(xp.reshape(past[start : start + targets], (-1, width)), matrices[horizon])
            for horizon, start in enumerate(reversed(range(self.own.horizons)))
        ]
        predicted = xp.reshape(xp.concatenate(predictions, axis=1), (-1, len(predictions), width))
        candidates = xp.reshape(frames, (-1, width))[batch["candidates"]]
        scores = xp.matmul(predicted + weights["predictor.bias"], xp.swapaxes(candidates, 1, 2))
        return xp.sum((log_sum_exp(backend, scores) - scores[:, :, 0]) * batch["shares"])

    def head_floats(self, windows: int, frames: int) -> int:
        per_frame = 3 * self.own.horizons + 2 * (1 + self.own.negatives)
        return windows * frames * self.modality.settings.network.layers[-1].width * per_frame
