"""What the networks learn from: windows of readings, grouped into wearings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.settings import FixedScaling, NetworkSettings
from edgeadapt.angle.windows import cut_windows, interpolating_weights, tap_weights
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.pieces import Piece


@dataclass(frozen=True, slots=True)
class Wearings:
    """Some wearings, along the first axis of each array."""

    scaled: Rows
    """(wearings, windows, taps, inputs), after the affine layer. NaN for a missing channel."""
    flexion_deg: Rows
    """(wearings, windows, taps)."""
    range_deg: Rows
    descriptor: Rows


class Cutter:
    """Cuts windows, with each regressor's label, at one rate."""

    def __init__(self, network: NetworkSettings, rate_hz: float) -> None:
        self._taps = tap_weights(network, rate_hz)
        self._labels = interpolating_weights(np.array(network.taps_s) + network.delay_s, rate_hz)

    def readings(self, readings: Rows, rows: NDArray[np.intp]) -> Rows:
        """(windows, taps, channels)."""
        return cut_windows(readings, rows, self._taps).transpose(2, 0, 1)

    def labels(self, flexion_deg: Rows, rows: NDArray[np.intp]) -> Rows:
        """(taps, windows)."""
        return cut_windows(flexion_deg[:, None], rows, self._labels)[:, 0]


def recorded_wearings(
    pieces: Sequence[Piece], network: NetworkSettings, scaling: FixedScaling
) -> list[Wearings]:
    """Every window as it was recorded, with the interior angle over 180 as its position."""
    wearings = []
    for piece in pieces:
        cutter, rows = Cutter(network, piece.rate_hz), np.arange(len(piece.readings))
        readings = np.where(piece.usable, piece.readings, np.nan)
        wearings.append(
            Wearings(
                (cutter.readings(readings, rows)[None] - scaling.offset) / scaling.span,
                cutter.labels(piece.flexion_deg, rows).T[None],
                np.array([[STRAIGHT_INTERIOR_DEG, 0.0]]),
                np.empty((1, 0)),
            )
        )
    return wearings
