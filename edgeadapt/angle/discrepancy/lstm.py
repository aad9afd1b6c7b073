"""The published network: a Fourier encoding and stacked LSTMs, behind a fixed scaling.

After Zuo, Fang, Guo and Qin, "Self-Adaptive Motion Tracking against On-body Displacement of
Flexible Sensors" (NeurIPS 2023).
"""

from typing import Any

import numpy as np

from edgeadapt.angle.method import Bends, Fit
from edgeadapt.angle.movement import extremes
from edgeadapt.angle.network import Shapes, dense, dense_shapes
from edgeadapt.angle.settings import Design
from edgeadapt.compute.backend import Array, Arrays, relu
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.samples import Rows

PUBLISHED_RANGE_DEG = (STRAIGHT_INTERIOR_DEG, 0.0)
"""The paper's outputs are the interior angle over 180, so 0 is a flexion of 180."""


class FourierLstm:
    def __init__(self, design: Design) -> None:
        assert design.network.lstm
        self._layers, self._lstm = design.network, design.network.lstm

    def shapes(self, inputs: int) -> Shapes:
        width, waves = self._lstm.width, 2 * len(self._lstm.fourier_periods)
        shapes: Shapes = {name: each.shape for name, each in self.constants().items()}
        shapes |= dense_shapes("input", inputs * max(1, waves), self._layers.input_width)
        for layer in range(self._lstm.layers):
            below = width if layer else self._layers.input_width
            shapes |= dense_shapes(f"lstm{layer}", below, 4 * width)
            shapes[f"lstm{layer}.recurrent"] = (4 * width, width)
        return shapes | dense_shapes("head", 2 * self._lstm.layers * width, self._layers.head_width)

    def constants(self) -> dict[str, Rows]:
        periods = np.array(self._lstm.fourier_periods)[:, None, None]
        return {"fourier.frequency": 2 * np.pi / periods} if len(periods) else {}

    def encode(
        self, xp: Any, weights: Arrays, inputs: Array, present: Array, context: Array
    ) -> Array:
        """Every layer's last hidden and cell states, joined."""
        waves = fourier_features(xp, weights, inputs, present)
        sequence, finals = relu(dense(weights, "input", waves) + context), []
        for layer in range(self._lstm.layers):
            states, cell = lstm(xp, weights, f"lstm{layer}", sequence)
            finals += [states[-1], cell]
            sequence = xp.stack(states)
        return xp.concatenate(finals)


class PublishedScaling:
    """Every wearing starts from the same affine layer, so it suits only one resting level."""

    def __init__(self, design: Design) -> None:
        assert design.fixed_scaling
        self._fixed = design.fixed_scaling
        self._context_width = design.network.input_width + design.network.head_width

    def inputs(self, channels: int) -> int:
        return channels

    def shapes(self, channels: int) -> Shapes:
        return {}

    def fit(self, weights: Arrays, bends: Bends, rate_hz: float, typical_span: float) -> Fit:
        floor, ceiling = extremes(bends.smooth[bends.moving])
        return Fit(
            offset=np.full(len(floor), self._fixed.offset),
            gain=np.where(bends.usable, 1 / self._fixed.span, np.nan),
            order=np.arange(len(floor)),
            context=np.zeros((self._context_width, 1), np.float32),
            range_deg=np.array(PUBLISHED_RANGE_DEG),
            range_error_deg=np.zeros(2),
            floor=floor,
            ceiling=np.where(bends.usable, ceiling, floor),
        )

    def with_range(self, weights: Arrays, fit: Fit, range_deg: Rows, error_deg: Rows) -> Fit:
        """The published network gives absolute angles, and has no input for a range."""
        return fit

    def novelty(self, weights: Arrays, fit: Fit) -> float:
        return 1.0


def fourier_features(xp: Any, weights: Arrays, windows: Array, present: Array) -> Array:
    """Equation 3 at each period. A missing channel is all zeros, which no reading can be."""
    if "fourier.frequency" not in weights:
        return windows * present
    phase = windows[:, None] * weights["fourier.frequency"]
    waves = xp.concatenate([xp.cos(phase), xp.sin(phase)], axis=1)
    return (waves * present).reshape(windows.shape[0], -1, windows.shape[2])


def lstm(xp: Any, weights: Arrays, name: str, inputs: Array) -> tuple[list[Array], Array]:
    """Each step's hidden state, and the last cell state.

    The gates are (input, forget, output, candidate). One tanh serves them all, since
    sigmoid(2z) = (1 + tanh(z)) / 2: the first three hold half of the usual weights.
    """
    recurrent = weights[f"{name}.recurrent"]
    width = recurrent.shape[1]
    states: list[Array] = []
    cell = 0.0
    for driven in weights[f"{name}.weight"] @ inputs + weights[f"{name}.bias"]:
        gates = xp.tanh(driven + recurrent @ states[-1] if states else driven)
        admit, keep, show = (gates[: 3 * width] * 0.5 + 0.5).reshape(3, width, -1)
        cell = keep * cell + admit * gates[3 * width :]
        states.append(show * xp.tanh(cell))
    return states, cell
