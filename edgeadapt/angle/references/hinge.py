"""How far a limb's segments turn about its joint, from IMUs that are mounted any way round.

The gyroscope gives the hinge's axis and the quick part of the turn. Seen from a frame that turns
with the gyroscope, gravity stands still and the limb's own accelerations average out. So the slow
movement of the smoothed acceleration in that frame is the gyroscope's error, and is taken off.
Only the acceleration's direction counts, so neither its unit nor its sign matters.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.references.series import Series, smooth, unbroken
from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.units import parse_units
from edgeadapt.tracking.estimator import ReferenceMotion
from edgeadapt.tracking.samples import Rows

RATE_HZ = 100.0
_TRUST_GYROSCOPE_S = 1.0
_SMOOTH_GRAVITY_S = 0.12
_LEAST_STEADY_GRAVITY = 0.2  # A low acceleration's size over a high one's.
_SMOOTH_SWING_S = 0.25
_FASTEST_LIMB_RAD_S = 15.0
_ROWS_A_SLOW_ROW = 5
SLOW_HZ = RATE_HZ / _ROWS_A_SLOW_ROW
_FITTED_ROWS = 1000


@dataclass(frozen=True)
class Segment:
    """An IMU's motion, on an even grid of times."""

    name: str
    time_s: Rows
    acceleration: Rows
    """In g."""
    turn_rad_s: Rows | None
    """None for a sensor with no gyroscope."""
    gyroscope_unit_rad_s: float | None = None

    @cached_property
    def slow(self) -> Rows:
        """The acceleration and the rate of turn, without tremor, and at a lower rate."""
        turn = np.zeros_like(self.acceleration) if self.turn_rad_s is None else self.turn_rad_s
        return np.hstack([slowed(each, _SMOOTH_GRAVITY_S) for each in (self.acceleration, turn)])


def segment_of(motion: ReferenceMotion, time_s: Rows, like: Segment | None = None) -> Segment:
    """A gyroscope that states no unit, and hardly moves, is taken to have that of `like`."""
    name = motion.name
    rows_a_point = motion.signal.rate_hz / RATE_HZ
    values = Series(motion.time_s, motion.values[:, :6]).resampled(time_s, rows_a_point)
    sizes = np.linalg.norm(values[np.isfinite(values[:, 0]), :3], axis=1)
    if len(sizes) < RATE_HZ:
        raise CalibrationRefused(
            f"Almost no motion came from {name}. Check its link, and try again."
        )
    stated = parse_units(motion.signal.units)
    low, usual, high = np.quantile(slowed(sizes, _SMOOTH_SWING_S), [0.02, 0.5, 0.98])
    is_weak = "acceleration" in stated and usual * stated["acceleration"].size < 0.5
    if is_weak or low <= _LEAST_STEADY_GRAVITY * high:
        raise CalibrationRefused(
            f"The acceleration from {name} does not include gravity, so it gives no tilt. "
            "Use the raw accelerometer, in the first three channels, and check its unit."
        )
    acceleration, turn = values[:, :3], values[:, 3:]
    acceleration /= usual
    if turn.shape[1] < 3 or not np.nan_to_num(turn).any():
        return Segment(name, time_s, acceleration, None)
    expected = like.gyroscope_unit_rad_s if like else None
    expected = stated["rotation"].size if "rotation" in stated else expected
    unit_rad_s = _gyroscope_unit_rad_s(acceleration, turn, expected)
    turn *= unit_rad_s
    return Segment(name, time_s, acceleration, turn, unit_rad_s)


def _gyroscope_unit_rad_s(acceleration: Rows, turn: Rows, expected: float | None) -> float:
    """Gravity swings as fast as the sensor turns, which tells the unit even of raw counts."""
    seen = np.gradient(slowed(acceleration, _SMOOTH_SWING_S), axis=0) * SLOW_HZ
    sensed = slowed(np.cross(acceleration, turn), _SMOOTH_SWING_S)
    seen, sensed = np.nan_to_num(seen).ravel(), np.nan_to_num(sensed).ravel()
    if seen @ sensed <= 0.7 * np.linalg.norm(seen) * np.linalg.norm(sensed):
        is_degrees = np.nanmax(np.abs(turn)) > _FASTEST_LIMB_RAD_S
        return expected or (math.radians(1) if is_degrees else 1.0)
    measured = float(seen @ sensed / (sensed @ sensed))
    usual = filter(None, (expected, 1.0, math.radians(1)))
    return next((unit for unit in usual if 0.4 < measured / unit < 2.5), measured)


def slowed(values: NDArray[Any], sigma_s: float) -> NDArray[Any]:
    """Smoothed, and at `SLOW_HZ`."""
    count = len(values) // _ROWS_A_SLOW_ROW * _ROWS_A_SLOW_ROW
    means = sum(values[at:count:_ROWS_A_SLOW_ROW] for at in range(_ROWS_A_SLOW_ROW))
    return smooth(np.divide(means, _ROWS_A_SLOW_ROW), sigma_s * SLOW_HZ)


def hinge_axis(lower: Segment) -> Rows:
    """In the sensor's frame, for a segment that swings while the one above it is still."""
    gravity, turn = np.hsplit(np.nan_to_num(lower.slow), 2)
    if lower.turn_rad_s is None:
        return np.linalg.eigh(gravity.T @ gravity)[1][:, 0]  # Taken to be level.
    return np.linalg.eigh(np.cov(turn.T))[1][:, -1]


def turn_deg(lower: Segment, axis: Rows, upper: tuple[Segment, Rows] | None = None) -> Series:
    """The lower segment's angle about `axis`, less the upper one's about its own axis.

    With no upper segment, it is on the scale of `tilt_deg`. Its sign is as arbitrary as the axis's.
    """
    gravity, rate = across(lower.acceleration, axis), _about(lower, axis)
    if upper:
        gravity = gravity * across(upper[0].acceleration, upper[1]).conj()
        rate = rate - _about(*upper)
    has_gyroscope = all(
        each.turn_rad_s is not None for each in (lower, upper[0] if upper else lower)
    )
    sigma_rows = (_TRUST_GYROSCOPE_S if has_gyroscope else _SMOOTH_GRAVITY_S) * RATE_HZ
    heading = np.full(len(rate), np.nan, complex)
    for run in unbroken(np.isfinite(gravity)):
        turned = (np.cumsum(rate[run]) - rate[run] / 2) / RATE_HZ
        # The second pass takes off what a gyroscope's bias leaves near the ends.
        for _ in range(2):
            turned -= np.unwrap(np.angle(smooth(gravity[run] * np.exp(1j * turned), sigma_rows)))
        heading[run] = np.exp(1j * turned)
    # A joint spans under half a turn, so no angle is far from the mean.
    middle = np.angle(np.nansum(heading))
    return Series(lower.time_s, np.degrees(middle + np.angle(heading * np.exp(-1j * middle))))


def tilt_deg(acceleration: Rows, axis: Rows) -> float:
    """The angle about `axis` of a sensor that is at rest."""
    return -math.degrees(np.angle(across(acceleration, axis)))


def paired_axes(upper: Segment, lower: Segment) -> tuple[Rows, Rows]:
    """The hinge's axis in each sensor's frame, each up to its sign, while both segments move.

    The two segments turn equally fast across the axis, and sense equal acceleration along it
    (Seel, Raisch and Schauer, Sensors, 2014).
    """
    axes = np.stack([hinge_axis(upper), hinge_axis(lower)])
    if upper.turn_rad_s is None or lower.turn_rad_s is None:
        return axes[0], axes[1]
    both = np.stack([upper.slow, lower.slow], axis=1)
    both = both[np.isfinite(both).all(axis=(1, 2))]
    if not len(both):
        return axes[0], axes[1]
    both = both[:: len(both) // _FITTED_ROWS + 1]

    def misfit(flat: Rows) -> Rows:
        unit = flat.reshape(2, 3) / np.linalg.norm(flat.reshape(2, 3), axis=1, keepdims=True)
        speed = np.linalg.norm(np.cross(both[..., 3:], unit), axis=2)
        along = np.sum(both[..., :3] * unit, axis=2)
        return np.concatenate([speed[:, 0] - speed[:, 1], along[:, 0] - along[:, 1]])

    starts = [np.concatenate([each, axes[1]]) for each in (*np.eye(3), *-np.eye(3))]
    fits = [_least_squares(misfit, start) for start in starts]
    best = min(fits, key=lambda flat: float(np.sum(misfit(flat) ** 2))).reshape(2, 3)
    return best[0] / np.linalg.norm(best[0]), best[1] / np.linalg.norm(best[1])


def _least_squares(misfit: Callable[[Rows], Rows], guess: Rows) -> Rows:
    for _ in range(10):
        errors = misfit(guess)
        slopes = (
            np.column_stack([misfit(guess + 1e-5 * each) - errors for each in np.eye(6)]) / 1e-5
        )
        guess = guess - np.linalg.solve(
            slopes.T @ slopes + 1e-3 * len(errors) * np.eye(6), slopes.T @ errors
        )
    return guess


def across(vectors: Rows, axis: Rows) -> NDArray[np.complex128]:
    """The part that lies in the plane of the bend, as a complex number."""
    first = np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))])
    first /= np.linalg.norm(first)
    return vectors @ first + 1j * (vectors @ np.cross(axis, first))


def _about(segment: Segment, axis: Rows) -> Rows:
    if segment.turn_rad_s is None:
        return np.zeros(len(segment.time_s))
    return segment.turn_rad_s @ axis


def carried(vector: Rows, segment: Segment) -> Rows:
    """Where a direction that is fixed in the room lies, in the sensor's frame, at the end."""
    x, y, z = vector.tolist()
    turn = np.zeros((0, 3)) if segment.turn_rad_s is None else np.nan_to_num(segment.turn_rad_s)
    for a, b, c in (turn / RATE_HZ).tolist():
        x, y, z = x - b * z + c * y, y - c * x + a * z, z - a * y + b * x
    return np.array([x, y, z]) / math.hypot(x, y, z)
