"""The one fit of examples: Gaussian-process regression of true flexion on the readings.

It corrects a method's estimate. References, remembered examples, stated ranges and poses all give
it rows with a true angle, and differ only in how many there are and how far they can be trusted.
Many rows support a correction that depends on every channel and its recent past, which takes in
the fabric's hysteresis and relaxation. A few support only a smooth bend of the estimate itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.movement import extremes
from edgeadapt.tracking.samples import Rows

TIME_CONSTANTS_S = np.array([0.012, 0.04, 0.12, 0.4, 1.3, 4.0])
_CHUNK_ROWS = 64
_FORGOTTEN_IN_A_GAP_S = 1.0
_SPAN_MARGIN = 0.1
_APART_S = 1e6
_BOX_MARGIN = 0.05
_HELD_OUT_PARTS = 4
_PREFIX = "correction."


@dataclass(frozen=True, slots=True)
class Weights:
    """How much each feature matters to one term of the kernel."""

    estimate: float
    overall: Sequence[float] = ()
    """The channels' weighted mean: its level, then its change on each time scale."""
    channel: Sequence[float] = ()
    """Likewise for each channel."""

    def by_feature(self, channels: int) -> Rows:
        by_channel = [np.array(self.channel) / np.sqrt(channels)] * channels
        return np.append(np.column_stack([self.overall, *by_channel]), self.estimate)


@dataclass(frozen=True, slots=True)
class Kernel:
    """A constant, a linear and a Gaussian term. Sizes are shares of the range of flexion."""

    constant: float
    linear: Weights
    gaussian_size: float
    gaussian: Weights
    """The inverses of its length scales."""
    kept_estimate: float
    """The share of the method's estimate that is believed before any example is seen."""
    noises: Sequence[tuple[float, float]]
    """The examples' errors: a size, and how long it lasts in seconds."""


# Found by gradient descent on the errors of the measured protocols, and rounded.
DENSE = Kernel(
    constant=1.0,
    linear=Weights(0.15, (10, 0.7, 0.05, 0.05, 0.7, 0.05), (0.3, 0.1, 0.05, 0.15, 0.1, 0.02)),
    gaussian_size=0.65,
    gaussian=Weights(1.1, (3.4, 20, 2, 1, 0.5, 0.5), (1.7, 6.5, 2.4, 3, 0.5, 0.25)),
    kept_estimate=0.35,
    noises=((0.1, 1e-3), (0.04, 0.1), (0.05, 0.65)),
)
SPARSE = Kernel(
    constant=0.1,
    linear=Weights(0.3),
    gaussian_size=0.1,
    gaussian=Weights(5.0),
    kept_estimate=1.0,
    noises=((0.02, 1e-3),),
)


class History:
    """Exponential moving averages of a stream, on each time scale. Its rows must be finite."""

    def __init__(self, rate_hz: float, time_constants_s: Rows = TIME_CONSTANTS_S) -> None:
        decay = np.exp(-1 / (time_constants_s * rate_hz))[:, None, None]
        ages = np.arange(_CHUNK_ROWS)[:, None] - np.arange(-1, _CHUNK_ROWS)
        # Column 0 weighs the average so far, and the others the rows of a chunk.
        self._weights = np.where(ages >= 0, decay ** np.abs(ages), 0)
        self._weights[:, :, 1:] *= 1 - decay
        self._is_brief = time_constants_s < _FORGOTTEN_IN_A_GAP_S
        self._stale = np.ones(len(time_constants_s), dtype=bool)
        self._stacked: Rows | None = None
        self._has_stale = True

    def restart(self) -> None:
        """After a gap. The slow averages stay, since the fabric has not forgotten."""
        self._stale, self._has_stale = self._stale | self._is_brief, True

    def averages(self, rows: Rows) -> Rows:
        """(time scales, rows, columns)."""
        if len(rows) > _CHUNK_ROWS:
            chunks = np.split(rows, range(_CHUNK_ROWS, len(rows), _CHUNK_ROWS))
            return np.concatenate([self.averages(chunk) for chunk in chunks], axis=1)
        if self._stacked is None:
            self._stacked = np.empty((len(self._stale), _CHUNK_ROWS + 1, rows.shape[1]))
        stacked, count = self._stacked, len(rows)
        if self._has_stale:
            stacked[self._stale, 0] = rows[0]
            self._stale[:], self._has_stale = False, False
        stacked[:, 1 : count + 1] = rows
        averages = self._weights[:, :count, : count + 1] @ stacked[:, : count + 1]
        stacked[:, 0] = averages[:, -1]
        return averages


@dataclass(frozen=True, slots=True)
class Moments:
    """Some rows of one wearing, as the fit sees them."""

    time_s: Rows
    estimate_deg: Rows
    """The method's."""
    averages: Rows | None = None
    """From `History`, if the correction may depend on the readings."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([each.time_s + _APART_S * n for n, each in enumerate(parts)]),
            np.concatenate([each.estimate_deg for each in parts]),
            np.concatenate([each.averages for each in parts if each.averages is not None], axis=1),
        )


@dataclass(frozen=True, slots=True)
class Correction:
    """What a fit leaves for the tracker. The fields' names are stored with calibrations."""

    time_constants_s: Rows
    """Empty if it depends on the method's estimate alone."""
    mixing: Rows
    """From the channels' moving averages and the estimate to features, in length scales."""
    box: Rows
    """(2, features): the least and the most that the examples showed. The last is always 1."""
    centres: Rows
    """(features, Gaussians): each centre, then minus half its square and a half for the 1."""
    heights_deg: Rows
    slopes_deg: Rows

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self | None:
        found = {each.name: arrays.get(_PREFIX + each.name) for each in fields(cls)}
        return None if found["mixing"] is None else cls(**found)  # type: ignore[arg-type]

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        return {_PREFIX + each.name: getattr(self, each.name) for each in fields(self)}

    def weakened(self, share: float, offset_deg: float) -> Self:
        """With only a share of its effect. A plain offset makes up the rest."""
        slopes_deg = share * self.slopes_deg
        slopes_deg[-1] += (1 - share) * offset_deg
        return replace(self, heights_deg=share * self.heights_deg, slopes_deg=slopes_deg)

    def in_degrees(self, averages: Rows | None, estimate_deg: Rows) -> Rows:
        """What to add to the estimates. Beyond the examples it stays as it was at their edge."""
        features = _inputs(averages, estimate_deg) @ self.mixing
        features = np.minimum(np.maximum(features, self.box[0]), self.box[1])
        return features @ self.slopes_deg + _gaussians(features, self.centres) @ self.heights_deg


def fit_correction(
    moments: Moments, true_deg: Rows, kernel: Kernel, range_deg: float
) -> tuple[Correction, Rows]:
    """Also gives the errors on parts of the examples that were left out in turn, in degrees."""
    averages, count = moments.averages, len(true_deg)
    channels = 1 if averages is None else averages.shape[2]
    per_length = kernel.gaussian.by_feature(channels)
    mixing = np.ones((1, 1)) if averages is None else _mixing(averages[1])
    mixing[-1, -1] = 1 / range_deg
    mixing *= per_length
    varying = _inputs(averages, moments.estimate_deg) @ mixing
    features, middle = np.column_stack([varying, np.ones(count)]), varying.mean(axis=0)

    centres = np.vstack([varying.T, (1 - np.vecdot(varying, varying)) / 2])
    pulls = (varying - middle) * (kernel.linear.by_feature(channels) / per_length) ** 2
    slopes = np.vstack([pulls.T, kernel.constant**2 - pulls @ middle])
    apart_s = np.abs(moments.time_s[:, None] - moments.time_s)
    covariance = features @ slopes + kernel.gaussian_size**2 * _gaussians(features, centres)
    covariance += sum(size**2 * np.exp(-apart_s / lasts_s) for size, lasts_s in kernel.noises)
    precision = np.linalg.inv(covariance)

    unexplained_deg = true_deg - kernel.kept_estimate * moments.estimate_deg
    shares_deg = precision @ (unexplained_deg - unexplained_deg.mean())
    slopes_deg = slopes @ shares_deg
    slopes_deg[-2:] += (kernel.kept_estimate - 1) / mixing[-1, -1], unexplained_deg.mean()
    margins = _BOX_MARGIN * np.ptp(features, axis=0)
    correction = Correction(
        time_constants_s=np.empty(0) if averages is None else TIME_CONSTANTS_S,
        mixing=np.pad(mixing, ((0, 0), (0, 1))),
        box=np.array([features.min(axis=0) - margins, features.max(axis=0) + margins]),
        centres=centres,
        heights_deg=kernel.gaussian_size**2 * shares_deg,
        slopes_deg=slopes_deg,
    )
    parts = np.array_split(np.arange(count), min(count, _HELD_OUT_PARTS))
    held_out = [np.linalg.solve(precision[np.ix_(part, part)], shares_deg[part]) for part in parts]
    return correction, np.concatenate(held_out)


def _mixing(readings: Rows) -> Rows:
    """Scales each channel by its span, adds their weighted mean, and takes differences in time."""
    floor, ceiling = extremes(readings)
    spans, scales = ceiling - floor, np.eye(len(TIME_CONSTANTS_S))
    gains = (spans > 0) / (spans + _SPAN_MARGIN * spans.max())
    across = np.column_stack([spans / (spans @ spans), np.diag(gains)])
    along = np.column_stack([scales[1], (scales[:-1] - scales[1:]).T])
    return np.pad(np.kron(along, across), (0, 1))


def _inputs(averages: Rows | None, estimate_deg: Rows) -> Rows:
    if averages is None:
        return estimate_deg[:, None]
    by_row = averages.swapaxes(0, 1).reshape(len(estimate_deg), -1)
    return np.concatenate((by_row, estimate_deg[:, None]), axis=1)


def _gaussians(features: Rows, centres: Rows) -> Rows:
    """Of the distance to each centre, as x.c - |c|^2 / 2 - |x|^2 / 2, which is one product."""
    exponents = features @ centres
    exponents -= np.vecdot(features, features)[:, None] * 0.5
    return np.exp(exponents, out=exponents)
