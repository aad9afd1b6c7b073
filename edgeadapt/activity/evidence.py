"""Whether raw readings hold enough varied movement to adapt to."""

import numpy as np

from edgeadapt.activity.conditioning import LARGEST_READING
from edgeadapt.activity.emg_filter import HUM_PERIOD_S
from edgeadapt.activity.settings import MUSCLE_SENSORS, ActivitySettings
from edgeadapt.tracking.estimator import Evidence
from edgeadapt.tracking.samples import Rows

_PIECE_S, _MUSCLE_PIECE_S = 1.0, 0.5
_MOVING_SHARE_OF_GRAVITY = 0.08
_MOVING_OVER_QUIET = 2.5
_MOVING_PAD_COUNTS = 3.0
# For a pad whose readings are far smaller than counts, such as volts.
_MOVING_SHARE_OF_INPUT_SCALE = 0.2


def assess_movement(
    rows: Rows, rate_hz: float, settings: ActivitySettings, needed_s: float
) -> Evidence:
    is_muscle = settings.sensor in MUSCLE_SENSORS
    length = max(2, round((_MUSCLE_PIECE_S if is_muscle else _PIECE_S) * rate_hz))
    pieces = rows[: len(rows) // length * length].reshape(-1, length, rows.shape[1])
    pieces = pieces[(np.abs(pieces) < LARGEST_READING).all(axis=(1, 2))]
    moving_pieces = int(_is_moving(pieces, rate_hz, settings).sum()) if len(pieces) else 0
    moving_s = moving_pieces * length / rate_hz
    if moving_s >= needed_s:
        return Evidence(enough=True, progress=1.0)
    rest = ", relaxing in between" if is_muscle else ""
    return Evidence(False, moving_s / needed_s, f"Go through the activities that you taught{rest}.")


def _is_moving(pieces: Rows, rate_hz: float, settings: ActivitySettings) -> Rows:
    if settings.sensor == "imu":
        gravity = np.linalg.norm(pieces[..., :3].mean(axis=1), axis=1)
        movement = np.linalg.norm(pieces[..., :3].std(axis=1), axis=1)
        return movement > _MOVING_SHARE_OF_GRAVITY * gravity
    if settings.sensor == "pad":
        least = min(_MOVING_PAD_COUNTS, _MOVING_SHARE_OF_INPUT_SCALE * settings.input_scale)
        return pieces.sum(axis=2).std(axis=1) > least
    if settings.sensor == "emg":
        lag = max(1, round(HUM_PERIOD_S * rate_hz))
        pieces = pieces[:, lag:] - pieces[:, :-lag]  # Cancels offsets and mains hum.
    levels = np.abs(pieces).mean(axis=(1, 2))
    return levels > _MOVING_OVER_QUIET * np.quantile(levels, 0.1)
