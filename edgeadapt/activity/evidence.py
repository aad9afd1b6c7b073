"""Whether raw readings hold enough varied movement to adapt to."""

import numpy as np

from edgeadapt.tracking.estimator import Evidence
from edgeadapt.tracking.samples import Rows

_PIECE_S = 1.0
_MOVING_SHARE_OF_GRAVITY = 0.08
_MOVING_OVER_QUIET = 2.5
_MOVING_PAD_COUNTS = 3.0
_MUSCLE_PIECE_S = 0.5


def assess_movement(rows: Rows, rate_hz: float, sensor: str, needed_s: float) -> Evidence:
    is_muscle = sensor in ("emg", "emg_envelope")
    length = max(2, round((_MUSCLE_PIECE_S if is_muscle else _PIECE_S) * rate_hz))
    pieces = rows[: len(rows) // length * length].reshape(-1, length, rows.shape[1])
    pieces = pieces[(np.abs(pieces) < 1e12).all(axis=(1, 2))]
    moving_s = (
        int(_is_moving(pieces, rate_hz, sensor).sum()) * length / rate_hz if len(pieces) else 0
    )
    if moving_s >= needed_s:
        return Evidence(enough=True, progress=1.0)
    rest = ", relaxing in between" if is_muscle else ""
    return Evidence(False, moving_s / needed_s, f"Go through the activities that you taught{rest}.")


def _is_moving(pieces: Rows, rate_hz: float, sensor: str) -> Rows:
    if sensor == "imu":
        gravity = np.linalg.norm(pieces[..., :3].mean(axis=1), axis=1)
        movement = np.linalg.norm(pieces[..., :3].std(axis=1), axis=1)
        return movement > _MOVING_SHARE_OF_GRAVITY * gravity
    if sensor == "pad":
        return pieces.sum(axis=2).std(axis=1) > _MOVING_PAD_COUNTS
    if sensor == "emg":
        # Offsets and mains hum, at 50 or 60 Hz, repeat every tenth of a second.
        lag = max(1, round(0.1 * rate_hz))
        pieces = pieces[:, lag:] - pieces[:, :-lag]
    levels = np.abs(pieces).mean(axis=(1, 2))
    return levels > _MOVING_OVER_QUIET * np.quantile(levels, 0.1)
