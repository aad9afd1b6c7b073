"""The prompts of a calibration with a reference, and the true flexion that following them gives.

A phone is used as a clinician uses an inclinometer: laid on the upper segment, then on the lower.
A strapped IMU cannot be moved so, and measures from a position whose flexion is known.
"""

from dataclasses import replace

import numpy as np

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.references import hinge
from edgeadapt.angle.references.alignment import Aligned, best_alignment, refuse_poor_match
from edgeadapt.angle.references.checks import (
    ends_deg,
    likely_directions,
    refuse_impossible,
    refuse_impossible_start,
    refuse_moving_upper,
    refuse_small_range,
    refuse_unless_swinging,
)
from edgeadapt.angle.references.series import Series, smooth
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.kinds import PHONE, Request
from edgeadapt.tracking.estimator import ReferenceMotion, Shown, Step
from edgeadapt.tracking.samples import Rows

MAX_LAG_S = 1.5
_BENDS_LIMIT_S = 60.0
_STILL_WITHIN_DEG = 5.0
_RESTING_DEG_S = 10.0
_HOLD_WEIGHT = 10
_USUALLY_STRAIGHTENS_TO_DEG = 50.0
_MOST_ROLL_DEG = 30.0


def reference_steps(joint: Joint, request: Request) -> list[Step]:
    names, upper, lower = request.reference, joint.upper_segment, joint.lower_segment
    if len(set(names)) != len(names) or len(names) > (1 if PHONE in names else 2):
        raise EdgeAdaptError(
            f"A reference is {PHONE}, or an IMU on the {lower}, or one on the {upper} and then one "
            f"on the {lower}; not {', '.join(names)}."
        )
    refuse_impossible_start(joint, request.start_deg)
    still = "" if len(names) == 2 else f"Keep your {upper} still. "
    bend = f"{still}Bend and straighten your {joint.name} slowly, as far as is comfortable."
    bending = Step(bend, _BENDS_LIMIT_S, until_enough=True, cue="reference_bend")
    if PHONE not in names:
        position = (
            f"at its straightest, {request.start_deg:g}°" if request.start_deg else "straight"
        )
        return [Step(f"Hold your {joint.name} {position}, and still.", 2.0, cue="start"), bending]
    on_upper = (
        f"Rest your {upper}, and lay the phone along it: screen outwards, and its top pointing "
        f"down your {joint.limb}. Hold still."
    )
    on_lower = f"Slide the phone down onto your {lower}, the same way round, and hold it there."
    return [  # Each countdown leaves time for a page to speak the prompt.
        Step(on_upper, 2.0, countdown_s=12.0, cue="reference_upper"),
        Step(on_lower, 1.0, countdown_s=9.0, cue="reference_lower"),
        bending,
    ]


def measure_flexion(shown: Shown, joint: Joint, request: Request) -> Aligned:
    """Raises `CalibrationRefused` if the reference was not held as prompted, or does not match."""
    spans = {step.cue: shown.time_s[rows] for step, rows in shown.steps}
    if len(shown.references) != len(request.reference) or not all(map(len, spans.values())):
        raise CalibrationRefused(
            "No motion came from the reference. Check its link, and try again."
        )
    is_phone = PHONE in request.reference
    first_s = spans["reference_lower" if is_phone else "start"][0]
    readings = Series(shown.time_s, shown.rows).between(first_s, np.inf)
    grid_s = np.arange(first_s, shown.time_s[-1] + MAX_LAG_S, 1 / hinge.RATE_HZ)
    lower = hinge.segment_of(shown.references[-1], grid_s)
    if len(shown.references) == 2:
        upper = hinge.segment_of(shown.references[0], grid_s, like=lower)
        upper_axis, axis = hinge.paired_axes(upper, lower)
        # Movement in one plane leaves open whether the two axes point the same way.
        turns = [hinge.turn_deg(lower, axis, (upper, sign * upper_axis)) for sign in (1, -1)]
    else:
        axis = hinge.hinge_axis(lower)
        turns = [hinge.turn_deg(lower, axis)]
    refuse_small_range(turns[0].values, lower.name, joint)
    if len(turns) == 1:
        refuse_unless_swinging(lower, axis, joint.upper_segment)
    aligned = max(
        (best_alignment(readings, each, MAX_LAG_S) for each in turns), key=lambda each: each.match
    )
    remedy = f"Keep it firmly on the {joint.lower_segment}, and the {joint.upper_segment} still."
    refuse_poor_match(aligned, remedy)
    turn = Series(readings.time_s, aligned.flexion_deg)
    if is_phone:
        held_s = spans["reference_upper"][[0, -1]] + aligned.lag_s
        flexion_deg = _from_upper_segment(
            turn.values, shown.references[0], held_s, lower, axis, joint
        )
        remedy = (
            f"Lay the phone the same way round on both, and do not move the {joint.upper_segment}."
        )
    else:
        flexion_deg = _from_start(
            turn, spans["start"], request.start_deg, joint, aligned.readings_rise
        )
        remedy = "Start at the straightest position, and state its angle if it is not 0."
    refuse_impossible(flexion_deg, joint, remedy)
    if len(turns) == 1:
        refuse_moving_upper(lower, axis, turns[0], turn.values[np.nanargmin(flexion_deg)], joint)
    before = np.full(len(shown.rows) - len(flexion_deg), np.nan)
    rises = aligned.readings_rise == (np.nansum(np.diff(flexion_deg) * np.diff(turn.values)) > 0)
    return replace(
        aligned, flexion_deg=np.concatenate([before, flexion_deg]), readings_rise=bool(rises)
    )


def _from_upper_segment(
    turn_deg: Rows,
    phone: ReferenceMotion,
    held_s: Rows,
    lower: hinge.Segment,
    axis: Rows,
    joint: Joint,
) -> Rows:
    upper_segment = joint.upper_segment
    held = Series(phone.time_s, phone.values[:, :3]).at(
        np.arange(held_s[0], held_s[1], 1 / hinge.RATE_HZ)
    )
    held = smooth(held, 0.1 * hinge.RATE_HZ)[np.isfinite(held).all(axis=1)]
    if len(held) < hinge.RATE_HZ / 2:
        raise CalibrationRefused(
            f"The phone sent no motion while it lay on the {upper_segment}. Keep its screen on."
        )
    held /= np.maximum(np.linalg.norm(held, axis=1, keepdims=True), 1e-9)
    gravity = np.median(held, axis=0)
    if np.degrees(np.quantile(np.linalg.norm(held - gravity, axis=1), 0.75)) > _STILL_WITHIN_DEG:
        raise CalibrationRefused(
            f"The phone was moving when it should have lain on the {upper_segment}. "
            f"Support the {upper_segment}, and hold still until the next prompt."
        )
    # Sliding down the limb turns the phone about the hinge's axis alone.
    roll_deg = np.degrees(
        np.arcsin(np.clip([gravity @ axis, np.nanmedian(lower.acceleration @ axis)], -1, 1))
    )
    slide = hinge.segment_of(
        phone, np.arange(held_s[0], lower.time_s[0], 1 / hinge.RATE_HZ), like=lower
    )
    if np.ptp(roll_deg) > _MOST_ROLL_DEG or hinge.carried(axis, slide) @ axis < 0:
        raise CalibrationRefused(
            f"The phone was turned over or round between the {upper_segment} and the "
            f"{joint.lower_segment}. Keep its screen outwards, and its top pointing down the limb."
        )
    flexion_deg = turn_deg - hinge.tilt_deg(gravity, axis)
    middle_deg = np.mean(ends_deg(flexion_deg))
    wrapped_deg = (middle_deg + 180) % 360 - 180
    return (flexion_deg - middle_deg + wrapped_deg) * np.sign(wrapped_deg)


def _from_start(
    turn: Series, held_s: Rows, start_deg: float, joint: Joint, readings_follow: bool
) -> Rows:
    """The start is the end of the range at which the limb rests, above all when told to hold.

    So a wearer who is early or late to start bending is still measured rightly.
    """
    low_deg, high_deg = ends_deg(turn.values)
    place = (turn.values - low_deg) / (high_deg - low_deg)
    is_resting = np.abs(np.gradient(turn.values, turn.time_s)) < _RESTING_DEG_S
    is_held = is_resting & (turn.time_s <= held_s[-1])
    weights = is_resting + _HOLD_WEIGHT * is_held
    at_start = max(place < 1 / 3, place > 2 / 3, key=lambda at_end: int(weights[at_end].sum()))
    if weights[at_start].sum() <= 2 * weights[~at_start].sum():
        raise CalibrationRefused(
            f"The {joint.name} did not rest at its straightest, so the reference has no angle to "
            "measure from. Hold it still there until the next prompt."
        )
    rests_deg = np.repeat(turn.values[at_start], weights[at_start])
    origin_deg = float(np.median(rests_deg))
    away = 1 if origin_deg < (low_deg + high_deg) / 2 else -1
    bent_deg = (turn.values - origin_deg) * away
    if not start_deg:  # Nobody measured it, so "straight" means the straightest that was reached.
        return bent_deg - min(ends_deg(bent_deg)[0], 0.0)
    likely = likely_directions(bent_deg, start_deg, joint)
    # Few joints are so bent at their straightest, and few sensors' readings fall on bending.
    if (
        len(likely) == 2
        and start_deg > _USUALLY_STRAIGHTENS_TO_DEG
        and readings_follow != (away == 1)
    ):
        raise CalibrationRefused(
            f"From {start_deg:g}° the reference cannot tell bending from straightening. Start from "
            f"the {joint.name}'s straightest position, or use the phone."
        )
    return start_deg + [*likely, 1][0] * bent_deg
