"""An accelerometer, in the first three channels, with any others after it."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality, Placement, unconvertible
from edgeadapt.activity.modalities.tilt import angle_rad, find_rotation, rotated, rotation_matrices
from edgeadapt.activity.modalities.waveform import Waveform, band_powers, mean_product
from edgeadapt.activity.settings import Variation
from edgeadapt.activity.windows import Labelled, Windows
from edgeadapt.compute.backend import Floats
from edgeadapt.formats.units import Unit, parse_units, units_of
from edgeadapt.tracking.samples import Rows, Signal

if TYPE_CHECKING:
    from numpy.random import Generator

_PLAUSIBLE_G = (0.4, 4.0)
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


class Inertial(Modality):
    unknown_beyond = 1.7
    moved_beyond = 0.45
    unsuited_transformations = frozenset()
    model_units = "g"

    def unit_factors(self, signal: Signal) -> Rows:
        factors = np.ones(self.settings.channel_count)
        factors[:3] = self._unit(signal).size
        return factors

    def _unit(self, signal: Signal) -> Unit:
        if unit := parse_units(signal.units or self.units).get("acceleration"):
            return unit
        raise unconvertible(signal, self.units, [each.name for each in units_of("acceleration")])

    def _contradiction(self, rows: Rows, signal: Signal) -> str | None:
        """An accelerometer always feels about 1 g."""
        size, stated, (low, high) = self.size(rows), self._unit(signal), _PLAUSIBLE_G
        fitting = [unit for unit in units_of("acceleration") if low <= size * unit.size <= high]
        if stated in fitting:
            return None
        remedy = f"They look like {fitting[0].name}: set" if fitting else "Include gravity, and set"
        return (
            f"The readings are said to be in {stated.name}, but their typical size is {size:.3g} "
            f"where gravity alone gives {1 / stated.size:.3g}. "
            f"{remedy} the units in the config, or with --units."
        )

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        gravity = np.linalg.norm(pieces[..., :3].mean(axis=1), axis=1)
        movement = np.linalg.norm(pieces[..., :3].std(axis=1), axis=1)
        return movement > _MOVING_SHARE_OF_GRAVITY * gravity

    def input_scale(self, windows: Floats) -> float:
        return 1.0  # Gravity.

    def _compressed(self, channels: Floats) -> Floats:
        """Posture, movement, and the movement's parts along and across gravity."""
        posture = channels.mean(axis=2, keepdims=True)
        movement = channels - posture
        down = posture[:3] / (np.linalg.norm(posture[:3], axis=0) + 1e-6)
        along = (movement[:3] * down).sum(axis=0, keepdims=True)
        across = np.sqrt(np.abs((movement[:3] ** 2).sum(axis=0, keepdims=True) - along**2))
        parts = np.concatenate([movement, along, across])
        compressed = np.copysign(np.log(1 + np.abs(parts) / _KNEE) / 2, parts)
        return np.concatenate([np.broadcast_to(posture[:3], movement[:3].shape), compressed])

    def varied(self, windows: Floats, gains: Floats, how: Variation, rng: "Generator") -> Floats:
        count, rows, _ = windows.shape
        gravity = np.full((1, rows), 1 / rows, np.float32) @ windows
        tilts_rad = np.radians(how.tilt_deg) * rng.standard_normal(count)
        return _about_random_axes(gravity + gains * (windows - gravity), tilts_rad, rng)

    def worn_otherwise(self, windows: Floats, rng: "Generator") -> Floats:
        # Mirror images too: the other side of the body, or the other sign convention.
        orthogonal = np.linalg.qr(rng.standard_normal((1, 3, 3)))[0]
        return rotated(windows, orthogonal * rng.choice([-1, 1], 3))

    def rotated_at_random(self, windows: Floats, rng: "Generator") -> Floats:
        return _about_random_axes(windows, rng.uniform(-np.pi, np.pi, len(windows)), rng)

    def size(self, windows: Windows) -> float:
        """About that of gravity, so that a model in any units works in g."""
        lengths = np.linalg.norm(windows[..., :3], axis=-1).ravel()
        # `np.median` would import `numpy.ma`, a megabyte that the daemon has no other use for.
        return float(np.sort(lengths)[len(lengths) // 2])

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

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        centres = examples.class_means(self.signatures(examples.windows))
        moving_above = _INTENSITY_WEIGHT * np.log(_MOVING_G + _STILL_G)
        signatures = self.signatures(unlabelled)
        rotation = find_rotation(centres, signatures, moving_above, self.unknown_beyond)
        if rotation is None:
            return None
        changes = {"tilt_deg": round(np.degrees(angle_rad(rotation)))}
        # A gyroscope or a compass after the accelerometer turns with it.
        return Placement(rotated(examples.windows, rotation.T), rotation, changes=changes)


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
