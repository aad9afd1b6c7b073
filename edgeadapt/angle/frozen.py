"""A model's frozen networks, bound to one set of channels and one sample rate."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle import network
from edgeadapt.angle.settings import AngleSettings, read_angle_settings, unusable_model
from edgeadapt.angle.windows import tap_weights
from edgeadapt.compute.backend import Floats
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows

# Scaled readings are kept within what training has seen.
SCALED_LIMITS = (-4.0, 12.0)


@dataclass(frozen=True, slots=True)
class Fit:
    """The numbers of one calibration. Arrays by channel are in the model's order."""

    offset: Rows
    gain: Rows
    """With `offset`, the affine layer. NaN for a channel that is left out."""
    order: NDArray[np.intp]
    context: Floats
    range_deg: Rows
    """The flexion at the network's outputs 0 and 1."""
    range_error_deg: Rows
    knots_deg: Rows
    """(2, knots): flexions as the range gives them, then as poses correct them. Often empty."""
    floor: Rows
    ceiling: Rows
    """With `floor`, what the movements spanned, to follow drift and placement against."""
    lowest: Rows
    """The least reading, rests included."""

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def usable(self) -> NDArray[np.bool_]:
        return np.isfinite(self.gain)

    @property
    def spans(self) -> Rows:
        return (self.ceiling - self.floor) * self.usable

    @property
    def least_deg(self) -> float:
        """Below a straight arm only where the range or a pose says so."""
        return float(min(0.0, *self.range_deg, *self.knots_deg[1, 1:]))

    def scale(self, windows: Rows, drift: Rows | float = 0.0) -> tuple[Floats, Floats]:
        """The network's input, and which of its channels are present."""
        scaled = (windows - (self.offset + drift)[:, None]) * self.gain[:, None]
        return as_inputs(scaled.take(self.order, axis=1))

    def in_degrees(self, positions: Rows) -> Rows:
        low, high = self.range_deg
        return self.corrected(low + (high - low) * positions)

    def corrected(self, flexion_deg: Rows) -> Rows:
        read_deg, true_deg = self.knots_deg
        if not len(read_deg):
            return flexion_deg
        return flexion_deg + np.interp(flexion_deg, read_deg, true_deg - read_deg)


def as_inputs(scaled: Rows) -> tuple[Floats, Floats]:
    present = np.isfinite(scaled[-1]).astype(np.float32)
    # fmax also turns each NaN into a number, which `present` then cancels.
    bounded = np.fmin(np.fmax(scaled, SCALED_LIMITS[0]), SCALED_LIMITS[1])
    return bounded.astype(np.float32, order="C"), present


class FrozenModel:
    def __init__(self, model: ModelFile, channels: int, rate_hz: float) -> None:
        self.settings: AngleSettings = read_angle_settings(model)
        self.rate_hz = rate_hz
        self.tap_weights = tap_weights(self.settings.network, rate_hz)
        self.weights: dict[str, Floats] = {}
        for name, shape in network.weight_shapes(self.settings, channels).items():
            weight = model.weights.get(stored_name(channels, name))
            if weight is None or weight.shape != shape:
                raise unusable_model(model, f"the weights {name!r} do not match its settings")
            self.weights[name] = weight.astype(np.float32, copy=False)

    def regress(self, fit: Fit, inputs: Floats, present: Floats) -> Floats:
        design = self.settings.network
        return network.regress(np, design, self.weights, inputs, present, fit.context)

    def positions(self, fit: Fit, windows: Rows) -> Rows:
        """The main regressor's output for windows of readings."""
        return self.regress(fit, *fit.scale(windows))[-2].astype(np.float64)


def stored_name(channels: int, name: str) -> str:
    """A model file holds a network for each number of channels that it reads."""
    return f"{channels}.{name}"
