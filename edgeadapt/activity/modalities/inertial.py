"""An accelerometer, in the first three channels, with any others after it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import PARTS, Modality, Placement, unconvertible
from edgeadapt.activity.modalities.tilt import (
    VIGOUR,
    angle_rad,
    find_pose,
    has_turned,
    moves_as_taught,
    rotated,
    rotation_matrices,
)
from edgeadapt.activity.modalities.waveform import Waveform, band_powers, mean_product
from edgeadapt.activity.settings import Variation
from edgeadapt.activity.windows import Indices, Labelled, Windows, by_channel, by_window, quantile
from edgeadapt.compute.backend import Floats
from edgeadapt.formats.units import Quantity, Unit, parse_units, units_of
from edgeadapt.tracking.samples import Rows, Signal

if TYPE_CHECKING:
    from numpy.random import Generator

_COLUMNS: dict[Quantity, slice] = {"acceleration": slice(0, 3), "rotation": slice(3, 6)}
_PLAUSIBLE_G = (0.4, 4.0)
_LEAST_STEADY_SHARE = 0.33
# Of the briskest twentieth of the rows. Shoulder exercises and running reach 8 rad/s.
_FASTEST_TURN_RAD_S, _SLOWEST_TURN_RAD_S, _BRISK_G = 20.0, 0.15, 0.15
_MOVING_SHARE_OF_GRAVITY = 0.08
# Below this share of the typical size, the compression is linear.
_KNEE = np.float32(0.05)
_STILL_G = 0.06
_MOVING_G = 0.2
# A posture 78 degrees from the examples' is unknown, as is twice or half their vigour.
_POSTURE_WEIGHT = 1.35
_INTENSITY_WEIGHT = 2.6
_SPECTRUM_WEIGHT = 3.0
_SPREAD_WEIGHT = 0.7
_MOVING_ABOVE = _INTENSITY_WEIGHT * np.log(_MOVING_G + _STILL_G)


class Inertial(Modality):
    unknown_beyond = 1.7
    strange_beyond = 1.25
    moved_beyond = 0.45
    unsuited_transformations = frozenset()
    needs_placement = True
    faults = ("stuck at one value",)
    lifeless_s = 300.0
    vital_floor = 1.5e-4  # In g: about the bias instability of a cheap accelerometer.

    @classmethod
    def model_units(cls, signal: Signal) -> str:
        return "g,rad/s" if "rotation" in parse_units(signal.units) else "g"

    def unit_factors(self, signal: Signal) -> Rows:
        factors = np.ones(self.settings.channel_count)
        for quantity, unit in self._units(signal).items():
            factors[_COLUMNS[quantity]] = unit.size
        return factors

    def _units(self, signal: Signal) -> dict[Quantity, Unit]:
        stated, known = parse_units(signal.units), parse_units(self.units)
        if stated and "acceleration" not in stated:
            raise unconvertible(signal, self.units, [u.name for u in units_of("acceleration")])
        # 0.1.0's six-channel models name no unit of rotation, and take the readings as they are.
        return {quantity: stated.get(quantity, unit) for quantity, unit in known.items()}

    def _contradiction(self, pieces: Rows, signal: Signal) -> str | None:
        """An accelerometer always feels a steady 1 g, and a limb that it feels moving turns."""
        lengths, units = np.linalg.norm(pieces[..., :3], axis=2), self._units(signal)
        pieces, lengths = pieces[lengths.any(axis=1)], lengths[lengths.any(axis=1)]
        if not len(pieces):
            return "The accelerometer reads 0, 0, 0. Check its wiring, and the channels' names."
        size, stated, (low, high) = quantile(lengths, 0.5), units["acceleration"], _PLAUSIBLE_G
        fitting = [unit for unit in units_of("acceleration") if low <= size * unit.size <= high]
        steady = quantile(np.linalg.norm(pieces[..., :3].mean(axis=1), axis=1), 0.5)
        if steady < _LEAST_STEADY_SHARE * lengths.mean() or size < low:
            return (
                "The acceleration seems to have had gravity removed, and the model needs it. "
                "Include gravity: give the raw accelerometer, not linear or user acceleration."
            )
        remedy = "the units in the config, or with --units."
        if stated not in fitting:
            return (
                f"The readings are said to be in {stated.name}, but their typical size is "
                f"{size:.3g} where gravity alone gives {1 / stated.size:.3g}. "
                + (
                    f"They look like {fitting[0].name}: set "
                    if fitting
                    else "Include gravity, and set "
                )
                + remedy
            )
        if "rotation" not in units:
            return None
        turn = quantile(np.linalg.norm(pieces[..., 3:6], axis=2), 0.95)
        is_brisk = quantile(np.abs(lengths / size - 1), 0.95) > _BRISK_G
        turn_rad_s, name = turn * units["rotation"].size, units["rotation"].name
        if is_brisk * _SLOWEST_TURN_RAD_S <= turn_rad_s <= _FASTEST_TURN_RAD_S:
            return None
        return (
            f"The gyroscope is taken to be in {name}, but it reaches {turn:.3g}, which does not "
            f"fit the movement. Check its channels, and set both (as in {stated.name},"
            f"{'deg/s' if name == 'rad/s' else 'rad/s'}) as {remedy}"
        )

    def inspect(self, pieces: Rows, rate_hz: float) -> tuple[Indices, Rows]:
        """A coarse sensor at rest can repeat a value on an axis or two, but not while it moves."""
        spans = np.ptp(pieces, axis=1)
        widest = spans[:, :3].max(axis=1, keepdims=True)
        is_stuck = (spans == 0) & ((widest == 0) | (widest > 2 * _MOVING_G))
        vitals = pieces[..., :3].reshape(len(pieces), PARTS, -1, 3).mean(axis=2)
        # Neither a moving sensor nor one that feels no gravity is lying on a table.
        is_at_rest = (widest[:, 0] < _MOVING_G) & pieces[..., :3].any(axis=(1, 2))
        vitals[~is_at_rest] = np.nan
        return is_stuck.astype(np.intp), vitals

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        gravity = np.linalg.norm(pieces[..., :3].mean(axis=1), axis=1)
        movement = np.linalg.norm(pieces[..., :3].std(axis=1), axis=1)
        return movement > _MOVING_SHARE_OF_GRAVITY * gravity

    def input_scale(self, windows: Floats) -> float:
        return 1.0  # Gravity.

    def _compressed(self, windows: Floats) -> Floats:
        """Posture, movement, and the movement's parts along and across gravity."""
        channels = by_channel(windows)
        posture = channels.mean(axis=2, keepdims=True)
        movement = channels - posture
        down = posture[:3] / (np.linalg.norm(posture[:3], axis=0) + 1e-6)
        along = (movement[:3] * down).sum(axis=0, keepdims=True)
        across = np.sqrt(np.abs((movement[:3] ** 2).sum(axis=0, keepdims=True) - along**2))
        parts = np.concatenate([movement, along, across])
        compressed = np.copysign(np.log(1 + np.abs(parts) / _KNEE) / 2, parts)
        posture = np.broadcast_to(posture[:3], movement[:3].shape)
        return by_window(np.concatenate([posture, compressed]))

    def varied(self, windows: Floats, gains: Floats, how: Variation, rng: "Generator") -> Floats:
        count, rows, _ = windows.shape
        gravity = np.full((1, rows), 1 / rows, np.float32) @ windows
        tilts_rad = np.radians(how.tilt_deg) * rng.standard_normal(count)
        return _about_random_axes(gravity + gains * (windows - gravity), tilts_rad, rng)

    def worn_otherwise(self, windows: Floats, rng: "Generator") -> Floats:
        # Mirror images too: the other side of the body, or the other sign convention.
        orthogonal = np.linalg.qr(rng.standard_normal((1, 3, 3)))[0]
        return self._reoriented(windows, (orthogonal * rng.choice([-1, 1], 3))[0].T)

    def _reoriented(self, windows: NDArray[Any], matrix: Rows) -> NDArray[Any]:
        """A gyroscope turns with the accelerometer, but a mirror also reverses its sense."""
        turned = rotated(windows, matrix.T)
        turned[..., _COLUMNS["rotation"]] *= np.sign(np.linalg.det(matrix))
        return turned

    def rotated_at_random(self, windows: Floats, rng: "Generator") -> Floats:
        return _about_random_axes(windows, rng.uniform(-np.pi, np.pi, len(windows)), rng)

    def size(self, windows: Windows) -> float:
        """About that of gravity, so that a model in any units works in g."""
        return quantile(np.linalg.norm(windows[..., :3], axis=-1), 0.5)

    def features(self, windows: Windows) -> Rows:
        posture, movement = _split(windows)
        axes = movement[:, :3]
        down = posture[:, :3] / (np.linalg.norm(posture[:, :3], axis=1, keepdims=True) + 1e-6)
        along = (down[:, None] @ axes)[:, 0]
        across = np.sqrt(np.abs(_squared_lengths(axes) - along * along))
        total = np.sqrt(_squared_lengths(axes + posture[:, :3, None]))
        upright = np.stack([along, across, total], axis=1)
        upright -= upright.mean(axis=2, keepdims=True)
        parts = [posture, total.mean(axis=1, keepdims=True)]
        for waveform in (Waveform(movement), Waveform(upright)):
            parts += [waveform.features(self.rate_hz), waveform.coupling()]
        return np.concatenate(parts, axis=1)

    def signatures(self, windows: Windows) -> Rows:
        """In the order that `tilt` expects."""
        posture, movement = _split(windows[..., :3])
        squares = _squared_lengths(movement)[:, None]
        intensity = np.sqrt(squares.mean(axis=2)) + _STILL_G
        lopsidedness = np.tanh(mean_product(movement, squares) / intensity**3) / 3
        covariance = movement @ movement.transpose(0, 2, 1) / windows.shape[1]
        power = band_powers(movement, self.rate_hz).sum(axis=1)
        spectrum = np.sqrt(power / (power.sum(axis=1, keepdims=True) + _STILL_G**2))
        spread = _SPREAD_WEIGHT * covariance.reshape(-1, 9) / intensity**2
        vigour = _INTENSITY_WEIGHT * np.log(intensity)
        return np.hstack(
            [_POSTURE_WEIGHT * posture, lopsidedness, spread, vigour, _SPECTRUM_WEIGHT * spectrum]
        )

    def place(self, examples: Labelled, unlabelled: Windows, prompted: bool) -> Placement | None:
        centres = examples.class_means(self.signatures(examples.windows))
        pose = find_pose(centres, self.signatures(unlabelled), _MOVING_ABOVE, self.unknown_beyond)
        if pose is None:
            return None
        is_mirrored = bool(np.linalg.det(pose) < 0)
        tilt_deg = round(float(np.degrees(angle_rad(pose))))
        words = (
            "the other side of the body"
            if is_mirrored
            else f"a tilt of {tilt_deg}°" * bool(tilt_deg)
        )
        changes = {"tilt_deg": tilt_deg, "mirrored": is_mirrored}
        return Placement(self._reoriented(examples.windows, pose), pose, 1.0, changes, None, words)

    def has_shifted(self, centres: Rows, recent: Rows) -> bool:
        return has_turned(centres, recent, _MOVING_ABOVE)

    def is_posture(self, signature: Rows) -> bool:
        return bool(signature[VIGOUR] <= _MOVING_ABOVE)

    def confirms(self, centres: Rows, recent: Rows) -> bool | None:
        if moves_as_taught(centres, recent, _MOVING_ABOVE):
            return True
        pose = find_pose(centres, recent, _MOVING_ABOVE, self.unknown_beyond)
        if pose is None:
            return None
        return bool(np.linalg.norm(pose - np.eye(3), axis=0).max() <= self.moved_beyond)


def _split(windows: Windows) -> tuple[Rows, Rows]:
    channels = np.ascontiguousarray(windows.transpose(0, 2, 1))
    posture = channels.mean(axis=2)
    return posture, channels - posture[..., None]


def _squared_lengths(axes: Rows) -> Rows:
    return np.einsum("wat,wat->wt", axes, axes)


def _about_random_axes(windows: Floats, angles_rad: Rows, rng: "Generator") -> Floats:
    """Each window by its own angle, about a random axis."""
    axes = rng.uniform(-1, 1, (len(windows), 3))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return rotated(windows, rotation_matrices(angles_rad[:, None] * axes).mT)
