"""Which channels fall as the joint bends. Methods and trackers take every channel to rise."""

from collections.abc import Mapping, Sequence

import numpy as np

from edgeadapt.angle.examples.taught import Taught
from edgeadapt.angle.method import Method
from edgeadapt.angle.movement import extremes, main_direction, position_along
from edgeadapt.angle.survey import Survey
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.samples import Rows

# In typical spans. A channel that rises on bending may first fall, as the sleeve's wrinkles open.
_CLEAR_SPANS = 0.1
_FAINT_SPANS = 0.025

_START_S = 0.4
_OFF_MIDDLE = 0.1
_LEFT_REST = 0.35
_STILL = 0.1
_CLEARLY_STRANGER = 1.16


def usual_flips(names: Sequence[str], scale: Rows, known: Mapping[str, int]) -> Rows:
    """From the signs that `scale` has to those that the sensor is known to have."""
    signs = np.sign(scale)
    return signs * [known.get(name, sign) for name, sign in zip(names, signs, strict=True)]


def flips_by_example(taught: Taught, typical_span: float) -> Rows | None:
    return _flips(taught.survey, taught.true_deg, typical_span)


def flips_by_start(method: Method, surveyed: Survey, usual: Rows) -> Rows | None:
    """For bends that were to begin straight. None unless they begin still, and at an end."""
    smooth = surveyed.smooth * surveyed.usable
    position = position_along(smooth, main_direction(smooth[surveyed.moving]))
    start = position[: round(_START_S * method.rate_hz)]
    thirds = [each.mean() for each in np.array_split(start, 3)]
    if np.ptp(thirds) > _STILL or abs(start.mean() - 0.5) < _OFF_MIDDLE:
        return None
    flips = _flips(surveyed, position if start.mean() < 0.5 else -position, method.typical_span)
    if flips is None or (flips == usual).all():
        return flips
    # A wearer who starts bent looks like a sensor that is wired backwards, and is far commoner.
    # So the known signs change only if the method, too, finds the readings no stranger for it.
    new, old = (method.novelty(method.fit(surveyed.scaled(each))) for each in (flips, usual))
    if old < new < _CLEARLY_STRANGER * old:
        raise CalibrationRefused(
            "Either the joint started bent, or the readings fall on bending. Start as straight as "
            "possible and bend further, or calibrate with --reference."
        )
    return flips if new <= old else None


def _flips(surveyed: Survey, bending: Rows, typical_span: float) -> Rows | None:
    """-1 for each channel that falls as `bending` rises, which is NaN where it is not known.

    The more bent half of the movement decides, since wrinkles matter least there. A channel that
    is unclear is taken to go the same way as the rest. None if all are unclear, and disagree.
    """
    known = np.isfinite(bending)
    readings, bending = (surveyed.smooth * surveyed.usable / typical_span)[known], bending[known]
    low, high = extremes(bending)
    is_bent = bending >= np.median(bending[bending >= low + _LEFT_REST * (high - low)])
    overall, when_bent = _rises(readings, bending), _rises(readings[is_bent], bending[is_bent])
    is_clear = (overall * when_bent > 0) & (np.abs(when_bent) > _CLEAR_SPANS)
    if not is_clear.any():  # Some fabrics stop responding in a deep bend.
        is_clear = np.abs(overall) > 4 * _CLEAR_SPANS
    rest = overall[is_clear].sum() if is_clear.any() else overall.sum()
    if not is_clear.any() and when_bent.sum() * np.sign(rest) < _FAINT_SPANS:
        return None
    return np.where(np.where(is_clear, overall, rest) < 0, -1.0, 1.0)


def _rises(readings: Rows, bending: Rows) -> Rows:
    centred = bending - bending.mean()
    return centred @ readings * np.ptp(bending) / max(centred @ centred, 1e-12)
