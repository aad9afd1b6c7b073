"""What the methods' networks share, over any array namespace: torch trains them, NumPy runs them.

    windows -> affine layer -> body -> head -> one regressor for each tap

The count of windows is always the last axis. Equations are numbered as in the paper that
`discrepancy/lstm.py` cites.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from edgeadapt.angle.method import Bends, Fit
from edgeadapt.angle.settings import AngleSettings, Design, unusable_model
from edgeadapt.angle.windows import tap_weights
from edgeadapt.compute.backend import Array, Arrays, Floats, relu
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows

Shapes = dict[str, tuple[int, ...]]


class Body(Protocol):
    """The layers between the affine layer and the head."""

    def shapes(self, inputs: int) -> Shapes:
        """Of its own weights and the head's."""

    def constants(self) -> dict[str, Rows]:
        """The weights that are not learned."""

    def encode(
        self, xp: Any, weights: Arrays, inputs: Array, present: Array, context: Array
    ) -> Array:
        """What the head reads. `context` is a bias for the first layer."""


class Scaling(Protocol):
    """Where a wearing's affine layer starts, and what the network's outputs mean in degrees."""

    def inputs(self, channels: int) -> int: ...

    def shapes(self, channels: int) -> Shapes: ...

    def fit(self, weights: Arrays, bends: Bends, rate_hz: float, typical_span: float) -> Fit: ...

    def with_range(self, weights: Arrays, fit: Fit, range_deg: Rows, error_deg: Rows) -> Fit: ...

    def novelty(self, weights: Arrays, fit: Fit) -> float: ...


@dataclass(frozen=True, slots=True)
class Network:
    design: Design
    body: Body
    scaling: Scaling

    def shapes(self, channels: int) -> Shapes:
        layers = self.design.network
        return (
            self.body.shapes(self.scaling.inputs(channels))
            | dense_shapes("regressors", layers.head_width, len(layers.taps_s) + 1)
            | self.scaling.shapes(channels)
        )

    def regress(
        self, xp: Any, weights: Arrays, inputs: Array, present: Array, context: Array
    ) -> Array:
        """The last tap's is the main regressor, and the others auxiliary (equations 4 and 5)."""
        first_width = self.design.network.input_width
        encoded = self.body.encode(xp, weights, inputs, present, context[:first_width])
        head = relu(dense(weights, "head", encoded) + context[first_width:])
        return dense(weights, "regressors", head)


class Pretrained:
    """A network with a model file's weights: the `Method` of every pre-trained model."""

    def __init__(
        self,
        model: ModelFile,
        settings: AngleSettings,
        network: Network,
        channels: int,
        rate_hz: float,
    ) -> None:
        self.settings, self.network, self.rate_hz = settings, network, rate_hz
        self.taps_s: Sequence[float] = settings.network.taps_s
        self.typical_span, self.uncertainty = settings.typical_span, settings.uncertainty
        self.tap_weights = tap_weights(settings.network, rate_hz)
        self.weights: dict[str, Floats] = {}
        for name, shape in network.shapes(channels).items():
            weight = model.weights.get(stored_name(channels, name))
            if weight is None or weight.shape != shape:
                raise unusable_model(model, f"the weights {name!r} do not match its settings")
            self.weights[name] = weight.astype(np.float32, copy=False)
        names = next(each for each in model.header.channel_sets if len(each) == channels)
        self.signs = np.array(
            [-1.0 if name in settings.falling_channels else 1.0 for name in names]
        )

    def fit(self, bends: Bends) -> Fit:
        scaling = self.network.scaling
        return scaling.fit(self.weights, bends, self.rate_hz, self.typical_span)

    def with_range(self, fit: Fit, range_deg: Rows, error_deg: Rows) -> Fit:
        return self.network.scaling.with_range(self.weights, fit, range_deg, error_deg)

    def novelty(self, fit: Fit) -> float:
        return self.network.scaling.novelty(self.weights, fit)

    def tune(self, fit: Fit, bends: Bends) -> Fit | None:
        if not self.settings.adaptation:
            return None
        from edgeadapt.angle.discrepancy.adaptation import adapt  # Loads autograd: 5 MB.

        return adapt(self, self.settings.adaptation, fit, bends)

    def regress(self, fit: Fit, inputs: Floats, present: Floats) -> Floats:
        return self.network.regress(np, self.weights, inputs, present, fit.context)


def stored_name(channels: int, name: str) -> str:
    """A model file holds a network for each number of channels that it reads."""
    return f"{channels}.{name}"


def dense(weights: Arrays, name: str, inputs: Array) -> Array:
    outputs = weights[f"{name}.weight"] @ inputs
    outputs += weights[f"{name}.bias"]
    return outputs


def dense_shapes(name: str, inputs: int, outputs: int, *members: int) -> Shapes:
    return {f"{name}.weight": (*members, outputs, inputs), f"{name}.bias": (*members, outputs, 1)}
