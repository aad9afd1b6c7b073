"""Converting between units, and refusing readings whose size contradicts them."""

import numpy as np

from edgeadapt.activity.settings import MUSCLE_SENSORS
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.tracking.samples import Rows

_IN_G = {"g": 1.0, "mg": 1e-3, "m/s^2": 1 / 9.80665}
_IN_MICROVOLTS = {"uv": 1.0, "mv": 1e3, "v": 1e6}
# Nominal: an amplifier's counts have no fixed size, and each calibration measures the gain anyway.
_EMG_SCALES = _IN_MICROVOLTS | {"counts": 5.0}
_SCALES = {"imu": _IN_G, "emg": _EMG_SCALES, "emg_envelope": _EMG_SCALES}
_SPELLINGS = {"m/s2": "m/s^2", "m/s²": "m/s^2", "m/s/s": "m/s^2", "μv": "uv"}
_USUAL_NAMES = {"uv": "uV", "mv": "mV", "v": "V"}

_PLAUSIBLE_G = (0.4, 4.0)
_PLAUSIBLE_MICROVOLTS = (0.2, 2e7)


def conversion_factor(sensor: str, from_units: str | None, to_units: str) -> float:
    source, target = _plain(from_units or to_units), _plain(to_units)
    if source == target:
        return 1.0
    scales = _SCALES.get(sensor, {})
    if source in scales and target in scales:
        return scales[source] / scales[target]
    known = [_USUAL_NAMES.get(name, name) for name in scales] if target in scales else [to_units]
    raise EdgeAdaptError(
        f"The model reads {to_units}, and {from_units} cannot be converted to that. "
        f"Give the readings in {' or '.join(known)}, or choose a model for this sensor."
    )


def gravity_size(readings: Rows) -> float:
    """The median length of an accelerometer's readings, which are the first three channels."""
    lengths = np.linalg.norm(readings[..., :3], axis=-1).ravel()
    # `np.median` would import `numpy.ma`, a megabyte that the daemon has no other use for.
    return float(np.sort(lengths)[len(lengths) // 2])


def refuse_implausible_size(rows: Rows, sensor: str, units: str) -> None:
    """Check raw rows against their stated units. An accelerometer always feels about 1 g."""
    rows = rows[:: len(rows) // 100_000 + 1]
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        return
    if sensor == "imu" and _plain(units) in _IN_G:
        size = gravity_size(rows)
        fitting = [name for name, scale in _IN_G.items() if _within(size * scale, _PLAUSIBLE_G)]
        if _plain(units) not in fitting:
            remedy = f"They look like {fitting[0]}: set" if fitting else "Include gravity, and set"
            raise CalibrationRefused(
                f"The readings are said to be in {units}, but their typical size is {size:.3g} "
                f"where gravity alone gives {1 / _IN_G[_plain(units)]:.3g}. "
                f"{remedy} the units in the config, or with --units."
            )
    if sensor in MUSCLE_SENSORS and _plain(units) in _IN_MICROVOLTS:
        size = float(rows.std(axis=0).max())
        if size and not _within(size * _IN_MICROVOLTS[_plain(units)], _PLAUSIBLE_MICROVOLTS):
            raise CalibrationRefused(
                f"The readings are said to be in {units}, but they vary by {size:.3g}, which no "
                "muscle gives. Set the units (uV, mV, V or counts) in the config, or with --units."
            )


def _plain(units: str) -> str:
    name = units.replace(" ", "").casefold()
    return _SPELLINGS.get(name, name)


def _within(value: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= value <= bounds[1]
