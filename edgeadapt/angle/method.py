"""The interface of a pre-trained method, and the one place where a model's method is chosen.

A method adapts to a wearing's bends without labels, and then reads angles from windows of readings.
It takes readings to rise as the joint bends, so callers multiply them by the channels' signs first.
Windows are (taps, channels, count), as `windows.py` cuts them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.settings import Design, Uncertainty, read_angle_settings
from edgeadapt.compute.backend import Floats
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows

if TYPE_CHECKING:
    from edgeadapt.angle.network import Network


class Bends(Protocol):
    """A calibration's readings, with every hole filled."""

    @property
    def readings(self) -> Rows: ...
    @property
    def smooth(self) -> Rows: ...
    @property
    def moving(self) -> NDArray[np.bool_]: ...
    @property
    def usable(self) -> NDArray[np.bool_]: ...


@dataclass(frozen=True, slots=True)
class Fit:
    """A method's numbers for one wearing. The fields' names are stored with calibrations."""

    offset: Rows
    gain: Rows
    """With `offset`, the affine layer. NaN for a channel that is left out."""
    order: NDArray[np.intp]
    """The channel that each of the network's inputs reads."""
    context: Floats
    """Biases that tell the network about the wearing."""
    range_deg: Rows
    """The flexion at the network's outputs 0 and 1."""
    range_error_deg: Rows
    floor: Rows
    ceiling: Rows
    """With `floor`, the readings that the bends spanned."""
    knots_deg: Rows = field(default_factory=lambda: np.empty((2, 0)))
    """(2, knots): flexions as the range gives them, then as poses correct them."""
    descriptor: Rows = field(default_factory=lambda: np.empty(0))
    """What `with_range` needs to know of the bends."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(**{each.name: arrays[each.name] for each in fields(cls) if each.name in arrays})

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def usable(self) -> NDArray[np.bool_]:
        return np.isfinite(self.gain)

    @property
    def spans(self) -> Rows:
        return (self.ceiling - self.floor) * self.usable

    @property
    def least_deg(self) -> float:
        """Below a straight joint only where the range or a pose says so."""
        return float(min(0.0, *self.range_deg, *self.knots_deg[1, 1:]))

    def scale(self, windows: Rows) -> tuple[Floats, Floats]:
        """The network's inputs, and which of them are present."""
        scaled = (windows - self.offset[:, None]) * self.gain[:, None]
        return as_inputs(scaled.take(self.order, axis=1))

    def in_degrees(self, positions: Rows) -> Rows:
        low, high = self.range_deg
        return self.corrected(low + (high - low) * positions)

    def corrected(self, flexion_deg: Rows) -> Rows:
        read_deg, true_deg = self.knots_deg
        if not len(read_deg):
            return flexion_deg
        return flexion_deg + np.interp(flexion_deg, read_deg, true_deg - read_deg)


_SCALED_LIMITS = (-4.0, 12.0)


def as_inputs(scaled: Rows) -> tuple[Floats, Floats]:
    """Scaled readings, kept within what training has seen, and which channels are present."""
    present = np.isfinite(scaled[-1]).astype(np.float32)
    # fmax also turns each NaN into a number, which `present` then cancels.
    bounded = np.fmin(np.fmax(scaled, _SCALED_LIMITS[0]), _SCALED_LIMITS[1])
    return bounded.astype(np.float32, order="C"), present


class Method(Protocol):
    """A model's networks, bound to a number of channels and a sample rate."""

    rate_hz: float
    taps_s: Sequence[float]
    typical_span: float
    uncertainty: Uncertainty
    tap_weights: Rows
    signs: Rows
    """-1 for each channel whose readings fell on bending in training, and otherwise 1."""

    def fit(self, bends: Bends) -> Fit:
        """The affine layer's starting point, and the range that the bends seem to cover."""

    def with_range(self, fit: Fit, range_deg: Rows, error_deg: Rows) -> Fit:
        """For bends of a known range. Several ranges, as (2, count), give each window its own."""

    def novelty(self, fit: Fit) -> float:
        """How unlike training's wearings the bends are. About 1 is usual."""

    def tune(self, fit: Fit, bends: Bends) -> Fit | None:
        """After the discrepancy steps, or None if the model has none or they did not help."""

    def regress(self, fit: Fit, inputs: Floats, present: Floats) -> Floats:
        """From `fit.scale(windows)` to (taps + 1, count).

        Each tap's position in the range, oldest first, then the log of the newest one's expected
        error in degrees.
        """


def load_method(model: ModelFile, channels: int, rate_hz: float) -> Method:
    from edgeadapt.angle.network import Pretrained

    settings = read_angle_settings(model)
    return Pretrained(model, settings, network_for(settings), channels, rate_hz)


def network_for(design: Design) -> "Network":
    # Imported here because the methods import this interface.
    from edgeadapt.angle.dense.layers import DenseBody
    from edgeadapt.angle.dense.range_prior import RangePrior
    from edgeadapt.angle.discrepancy.lstm import FourierLstm, PublishedScaling
    from edgeadapt.angle.network import Network

    body = DenseBody(design) if design.method == "dense" else FourierLstm(design)
    scaling = RangePrior(design) if design.prior else PublishedScaling(design)
    return Network(design, body, scaling)
