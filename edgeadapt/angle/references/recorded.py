"""A reference that was recorded apart from the readings, and started at any time."""

from dataclasses import replace

import numpy as np

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.references import checks, hinge
from edgeadapt.angle.references.alignment import Aligned, best_alignment, refuse_poor_match
from edgeadapt.angle.references.series import Series
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.estimator import ReferenceMotion

MAX_HOURS = 24
MIN_RATE_HZ = 4
_LEAST_BENDS, _LEAST_BENDS_AT_AN_EDGE = 2, 12
_START_S = 0.15  # A start that is stated for a moving limb may be of this much earlier or later.
_CLEAR_MATCH = 0.95
_NO_MATCH = "Check that both are of the same movements, and check their rates."


def align_angles(readings: Series, angles: Series, joint: Joint, convention: str | None) -> Aligned:
    """With no convention, the one is taken under which the joint could have made these angles."""
    _refuse_past_limits(readings, angles)
    checks.refuse_small_range(angles.values, "a column that must be in degrees", joint)
    flexions_deg = {"flexion": angles.values, "interior": STRAIGHT_INTERIOR_DEG - angles.values}
    usual = [name for name, each in flexions_deg.items() if checks.is_usual(each, joint)]
    if convention not in flexions_deg and (convention or len(usual) != 1):
        raise EdgeAdaptError(
            "Give --convention: interior if a straight limb is 180 in the reference, and flexion "
            "if it is 0."
        )
    flexion = Series(angles.time_s, flexions_deg[convention or usual[0]])
    checks.refuse_impossible(flexion.values, joint, "Check the column and the convention.")
    return _matched(readings, flexion, _NO_MATCH)


def align_imu(
    readings: Series,
    imu: ReferenceMotion,
    joint: Joint,
    start_deg: float,
    readings_rise: bool | None,
) -> Aligned:
    """For an IMU on the lower segment, whose first rows are at `start_deg`.

    It cannot tell bending from straightening. The joint's limits usually do. From the middle of
    the range it takes `readings_rise`, which is true of most stretch sensors.
    """
    _refuse_past_limits(readings, Series(imu.time_s, imu.values))
    checks.refuse_impossible_start(joint, start_deg)
    if imu.values.shape[1] not in (3, 6):
        raise EdgeAdaptError(
            f"Give an IMU's ax,ay,az,gx,gy,gz, or the first three: not {imu.values.shape[1]}."
        )
    lower = hinge.segment_of(imu, Series(imu.time_s, imu.values).grid_s(hinge.RATE_HZ))
    axis = hinge.hinge_axis(lower)
    time_s, turn_deg = turn = hinge.turn_deg(lower, axis)
    checks.refuse_small_range(turn_deg, imu.name, joint)
    checks.refuse_unless_swinging(lower, axis, joint.upper_segment)
    first_deg = turn_deg[np.isfinite(turn_deg)][: round(_START_S * hinge.RATE_HZ)]
    turn_deg = turn_deg - first_deg[0]
    remedy = f"{_NO_MATCH} The {joint.upper_segment} must have been still."
    aligned = _matched(readings, Series(time_s, turn_deg), remedy)

    rising = 1 if aligned.readings_rise else -1
    if readings_rise is not None:
        direction = rising if readings_rise else -rising
    elif start_deg and (
        likely := checks.likely_directions(turn_deg, start_deg, joint, np.ptp(first_deg))
    ):
        direction = rising if rising in likely else -rising
    else:
        direction = 1 if np.mean(checks.ends_deg(turn_deg)) > 0 else -1
    checks.refuse_impossible(
        start_deg + direction * turn_deg, joint, "State the flexion at the IMU's first rows."
    )
    straight_deg = turn.values[np.nanargmin(direction * turn_deg)]
    checks.refuse_moving_upper(lower, axis, turn, straight_deg, joint)
    flexion_deg = start_deg + direction * aligned.flexion_deg
    return replace(aligned, flexion_deg=flexion_deg, readings_rise=direction == rising)


def _matched(readings: Series, angles: Series, remedy: str) -> Aligned:
    aligned = best_alignment(readings, angles)
    # The last few bends of one recording look like the first few of any other.
    overlap_s = np.ptp(readings.time_s) * np.isfinite(aligned.flexion_deg).mean()
    known_s = np.ptp(angles.time_s) * np.isfinite(angles.values).mean()
    is_edge = overlap_s < min(np.ptp(readings.time_s), known_s) / 2
    if aligned.bends < (_LEAST_BENDS_AT_AN_EDGE if is_edge else _LEAST_BENDS):
        raise CalibrationRefused(
            f"The reference does not match the readings for long enough: {aligned.bends} bends at "
            f"best. {remedy}"
        )
    refuse_poor_match(aligned, remedy)
    # Exercises keep a steady pace, so they match each other fairly well, at many lags.
    if aligned.match < _CLEAR_MATCH and aligned.lead < np.interp(
        aligned.bends, [30, 100], [2.5, 1.5]
    ):
        raise CalibrationRefused(
            f"The reference does not match the readings clearly: the correlation is "
            f"{aligned.match:.2f}, and nearly as high at another lag. {remedy}"
        )
    return aligned


def _refuse_past_limits(*recordings: Series) -> None:
    if max(np.ptp(each.time_s) for each in recordings) > MAX_HOURS * 3600:
        raise EdgeAdaptError(
            f"A recording spans over {MAX_HOURS} hours, gaps included. Check its rate, or split it."
        )
    if any(
        len(each.time_s) > 1 and np.median(np.diff(each.time_s)) > 1 / MIN_RATE_HZ
        for each in recordings
    ):
        raise EdgeAdaptError(
            f"Both recordings need {MIN_RATE_HZ} rows a second or more. Check their rates."
        )
