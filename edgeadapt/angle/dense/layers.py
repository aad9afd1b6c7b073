"""The default network's body: one layer that reads all of a window's taps at once."""

from typing import Any

import numpy as np

from edgeadapt.angle.network import Shapes, dense, dense_shapes
from edgeadapt.angle.settings import Design
from edgeadapt.compute.backend import Array, Arrays, relu
from edgeadapt.tracking.samples import Rows

_STEP_GAIN = 4.0
_LEVEL_GAIN = 2.0


class DenseBody:
    def __init__(self, design: Design) -> None:
        self._layers, self._taps = design.network, len(design.network.taps_s)

    def shapes(self, inputs: int) -> Shapes:
        return (
            {"taps.steps": (self._taps, self._taps)}
            | dense_shapes("input", inputs * (self._taps + 1), self._layers.input_width)
            | dense_shapes("head", self._layers.input_width, self._layers.head_width)
        )

    def constants(self) -> dict[str, Rows]:
        """Taps are nearly equal, so the layer reads their differences and the newest one."""
        taps = np.eye(self._taps)
        return {
            "taps.steps": np.vstack([_STEP_GAIN * np.diff(taps, axis=0), _LEVEL_GAIN * taps[-1]])
        }

    def encode(
        self, xp: Any, weights: Arrays, inputs: Array, present: Array, context: Array
    ) -> Array:
        centred = ((inputs - 0.5) * present).reshape(self._taps, -1)
        steps = (weights["taps.steps"] @ centred).reshape(-1, inputs.shape[2])
        return relu(dense(weights, "input", xp.concatenate([steps, 1 - present])) + context)
