"""A reference that was recorded apart from the readings, and started at any time."""

from dataclasses import replace

import numpy as np

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.references import hinge, limits
from edgeadapt.angle.references.alignment import Aligned, best_alignment, refuse_poor_match
from edgeadapt.angle.references.series import Series
from edgeadapt.tracking.estimator import ReferenceMotion

_START_S = 0.1
_NO_MATCH = "Check that both are of the same movements, and check their rates."


def align_angles(readings: Series, flexion: Series, joint: Joint) -> Aligned:
    limits.refuse_small_range(flexion.values, "its column of angles", joint)
    limits.refuse_impossible(flexion.values, joint, "Check the column and the convention.")
    aligned = best_alignment(readings, flexion)
    refuse_poor_match(aligned, _NO_MATCH)
    return aligned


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
    limits.refuse_impossible_start(joint, start_deg)
    lower = hinge.segment_of(imu, Series(imu.time_s, imu.values).grid_s(hinge.RATE_HZ))
    axis = hinge.hinge_axis(lower)
    time_s, turn_deg = hinge.turn_deg(lower, axis)
    limits.refuse_small_range(turn_deg, imu.name, joint)
    hinge.refuse_unless_swinging(lower, axis, joint.upper_segment)
    turn_deg = turn_deg - turn_deg[np.isfinite(turn_deg)][: round(_START_S * hinge.RATE_HZ)].mean()
    aligned = best_alignment(readings, Series(time_s, turn_deg))
    refuse_poor_match(aligned, f"{_NO_MATCH} The {joint.upper_segment} must have been still.")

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
