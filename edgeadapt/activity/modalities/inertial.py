"""An accelerometer, in the first three channels, with any others after it."""

import numpy as np

from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.activity.modalities.tilt import find_rotation
from edgeadapt.activity.rotations import angle_rad, rotated
from edgeadapt.activity.units import gravity_size
from edgeadapt.activity.waveform import Waveform, band_powers, mean_product
from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows

_STILL_G = 0.06
_MOVING_G = 0.2
# A posture 78 degrees from the examples' is unknown, as is twice or half their vigour.
_POSTURE_WEIGHT = 1.35
_INTENSITY_WEIGHT = 2.6
_SPECTRUM_WEIGHT = 3.0
_SPREAD_WEIGHT = 0.7


class Inertial:
    unknown_beyond = 1.7
    moved_beyond = 0.45
    emphasis: Rows | float = 1.0
    follows_gain = False

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz

    def size(self, windows: Windows) -> float:
        """About that of gravity, so that a model in any units works in g."""
        return gravity_size(windows)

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
            parts += [waveform.features(self._rate_hz), waveform.coupling()]
        return np.concatenate(parts, axis=1)

    def outlines(self, windows: Windows) -> Rows:
        """In the order that `tilt` expects."""
        posture, movement = _split(windows[..., :3])
        squares = _squared_lengths(movement)[:, None]
        intensity = np.sqrt(squares.mean(axis=2)) + _STILL_G
        lopsidedness = np.tanh(mean_product(movement, squares) / intensity**3) / 3
        covariance = movement @ movement.transpose(0, 2, 1) / windows.shape[1]
        power = band_powers(movement, self._rate_hz).sum(axis=1)
        spectrum = np.sqrt(power / (power.sum(axis=1, keepdims=True) + _STILL_G**2))
        spread = _SPREAD_WEIGHT * covariance.reshape(-1, 9) / intensity**2
        vigour = _INTENSITY_WEIGHT * np.log(intensity)
        return np.hstack(
            [_POSTURE_WEIGHT * posture, lopsidedness, spread, vigour, _SPECTRUM_WEIGHT * spectrum]
        )

    def log_priors(self, examples: Labelled) -> Rows:
        return np.zeros(examples.class_count)

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        centres = examples.class_means(self.outlines(examples.windows))
        moving_above = _INTENSITY_WEIGHT * np.log(_MOVING_G + _STILL_G)
        outlines = self.outlines(unlabelled)
        rotation = find_rotation(centres, outlines, moving_above, self.unknown_beyond)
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
