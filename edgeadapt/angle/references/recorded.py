"""A reference that was recorded apart from the readings, and started at any time."""

from dataclasses import replace

import numpy as np

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.references import hinge, limits
from edgeadapt.angle.references.alignment import Aligned, best_alignment, refuse_poor_match
from edgeadapt.angle.references.series import Series
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.estimator import ReferenceMotion

MAX_HOURS = 24
_LEAST_BENDS, _LEAST_BENDS_AT_AN_EDGE = 2, 12
_START_S = 0.1
_NO_MATCH = "Check that both are of the same movements, and check their rates."


def align_angles(readings: Series, angles: Series, joint: Joint, convention: str | None) -> Aligned:
    """With no convention, the one is taken under which the joint could have made these angles."""
    _refuse_overlong(readings, angles)
    limits.refuse_small_range(angles.values, "a column that must be in degrees", joint)
    flexions_deg = {"flexion": angles.values, "interior": STRAIGHT_INTERIOR_DEG - angles.values}
    usual = [name for name, each in flexions_deg.items() if limits.is_usual(each, joint)]
    if convention not in flexions_deg and (convention or len(usual) != 1):
        raise EdgeAdaptError(
            "Give --convention: interior if a straight limb is 180 in the reference, and flexion "
            "if it is 0."
        )
    flexion = Series(angles.time_s, flexions_deg[convention or usual[0]])
    limits.refuse_impossible(flexion.values, joint, "Check the column and the convention.")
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
    _refuse_overlong(readings, Series(imu.time_s, imu.values))
    limits.refuse_impossible_start(joint, start_deg)
    if imu.values.shape[1] not in (3, 6):
        raise EdgeAdaptError(
            f"Give an IMU's ax,ay,az,gx,gy,gz, or the first three: not {imu.values.shape[1]}."
        )
    lower = hinge.segment_of(imu, Series(imu.time_s, imu.values).grid_s(hinge.RATE_HZ))
    axis = hinge.hinge_axis(lower)
    time_s, turn_deg = hinge.turn_deg(lower, axis)
    limits.refuse_small_range(turn_deg, imu.name, joint)
    hinge.refuse_unless_swinging(lower, axis, joint.upper_segment)
    turn_deg = turn_deg - turn_deg[np.isfinite(turn_deg)][: round(_START_S * hinge.RATE_HZ)].mean()
    remedy = f"{_NO_MATCH} The {joint.upper_segment} must have been still."
    aligned = _matched(readings, Series(time_s, turn_deg), remedy)

    rising = 1 if aligned.readings_rise else -1
    if readings_rise is not None:
        direction = rising if readings_rise else -rising
    elif start_deg and (likely := limits.likely_directions(turn_deg, start_deg, joint)):
        direction = rising if rising in likely else -rising
    else:
        direction = 1 if np.mean(limits.ends_deg(turn_deg)) > 0 else -1
    limits.refuse_impossible(
        start_deg + direction * turn_deg, joint, "State the flexion at the IMU's first rows."
    )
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
    return aligned


def _refuse_overlong(*recordings: Series) -> None:
    if max(np.ptp(each.time_s) for each in recordings) > MAX_HOURS * 3600:
        raise EdgeAdaptError(
            f"A recording spans over {MAX_HOURS} hours, gaps included. Check its rate, or split it."
        )
