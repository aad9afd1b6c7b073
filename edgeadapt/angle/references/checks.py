"""Whether a reference moved as a joint can, and as the prompts asked."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.references.hinge import RATE_HZ, SLOW_HZ, Segment, across, slowed, turn_deg
from edgeadapt.angle.references.series import Series, smooth
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.units import STANDARD_GRAVITY_M_S2
from edgeadapt.tracking.samples import Rows

LEAST_RANGE_DEG = 10.0
_RARE_NEAR_LIMITS_DEG = 10.0
_LEAST_GRAVITY_ACROSS_AXIS = 0.4
_LEAST_SHARE_ABOUT_AXIS = 0.8
_MOST_UNAIDED_DEG_S2 = 250.0  # At 20 cm from the joint, this tips the sensed gravity by 5 degrees.
_BENDS_BAND_S = (0.2, 1.5)
# On the public knee recordings the joint rises by at most 0.05 m a radian while the thigh is still,
# and by at least 0.19 when it is lifted. In a squat the sensor is 0.24 m or more above the pivot.
_MOST_RISE_M_A_RADIAN, _LEAST_SENSED_G, _MOST_ABOVE_PIVOT_M = 0.14, 0.012, 0.2


def refuse_impossible_start(joint: Joint, start_deg: float) -> None:
    if not joint.min_flexion_deg <= start_deg <= joint.max_flexion_deg:
        raise EdgeAdaptError(
            f"The {joint.name} cannot start at {start_deg:g}°. Give its flexion, from "
            f"{joint.min_flexion_deg:g} to {joint.max_flexion_deg:g}; 0 is straight."
        )


def refuse_small_range(angles_deg: Rows, name: str, joint: Joint) -> None:
    low_deg, high_deg = ends_deg(angles_deg)
    if not high_deg - low_deg >= LEAST_RANGE_DEG:
        raise CalibrationRefused(
            f"The reference, {name}, hardly moved. It must be on the {joint.lower_segment} while "
            f"the {joint.name} bends by {LEAST_RANGE_DEG:g}° or more."
        )


def refuse_impossible(flexion_deg: Rows, joint: Joint, remedy: str) -> None:
    if not _is_possible(flexion_deg, joint):
        low_deg, high_deg = ends_deg(flexion_deg)
        raise CalibrationRefused(
            f"The reference gives a flexion from {low_deg:.0f}° to {high_deg:.0f}°, which no "
            f"{joint.name} has. {remedy}"
        )


def _is_possible(flexion_deg: Rows, joint: Joint, margin_deg: float = 0.0) -> bool:
    low_deg, high_deg = ends_deg(flexion_deg)
    return (
        joint.min_flexion_deg + margin_deg <= low_deg
        and high_deg <= joint.max_flexion_deg - margin_deg
    )


def is_usual(flexion_deg: Rows, joint: Joint) -> bool:
    return _is_possible(flexion_deg, joint, _RARE_NEAR_LIMITS_DEG)


def likely_directions(
    turned_deg: Rows, start_deg: float, joint: Joint, start_error_deg: float = 0.0
) -> list[int]:
    margin_deg = _RARE_NEAR_LIMITS_DEG - start_error_deg
    return [
        sign for sign in (1, -1) if _is_possible(start_deg + sign * turned_deg, joint, margin_deg)
    ]


def ends_deg(angles_deg: Rows) -> Sequence[float]:
    known = angles_deg[np.isfinite(angles_deg)]
    return np.quantile(known, [0.01, 0.99]).tolist() if len(known) else [np.nan, np.nan]


def refuse_unless_swinging(lower: Segment, axis: Rows, upper_segment: str) -> None:
    gravity, turn = np.hsplit(np.nan_to_num(lower.slow), 2)
    if np.sum(np.cross(gravity, axis) ** 2) < _LEAST_GRAVITY_ACROSS_AXIS**2 * np.sum(gravity**2):
        raise CalibrationRefused(
            f"The bends were level with the floor, where {lower.name} senses no tilt. "
            "Bend so that the limb rises and falls."
        )
    if lower.turn_rad_s is None:
        angular_deg_s2 = np.diff(turn_deg(lower, axis).values, 2) * RATE_HZ**2
        if np.nanstd(angular_deg_s2) > _MOST_UNAIDED_DEG_S2:
            raise CalibrationRefused(
                f"The bends were too quick for {lower.name}, which sends no gyroscope. Bend slowly."
            )
        return
    if np.var(turn @ axis) < _LEAST_SHARE_ABOUT_AXIS * np.var(turn, axis=0).sum():
        raise CalibrationRefused(
            f"The reference, {lower.name}, turned about more than one axis, so the limb swung or "
            f"twisted. Support the {upper_segment}, and only bend and straighten."
        )


def refuse_moving_upper(
    lower: Segment, axis: Rows, turn: Series, straight_deg: float, joint: Joint
) -> None:
    """A segment that swings about a fixed joint accelerates in step with its turn, by its lever.

    `straight_deg` is the value of `turn` at the straightest position.
    """
    if lower.turn_rad_s is None:
        return
    heading = np.exp(1j * np.radians(turn.values))
    # Both are in the room's frame, whose real axis is the vertical.
    sensed = slowed(across(lower.acceleration, axis) * heading, _BENDS_BAND_S[0])
    swung = np.gradient(np.gradient(slowed(heading, _BENDS_BAND_S[0]))) * SLOW_HZ**2
    both = np.column_stack([sensed, swung / STANDARD_GRAVITY_M_S2])
    both = (both - smooth(both, _BENDS_BAND_S[1] * SLOW_HZ))[round(SLOW_HZ) : -round(SLOW_HZ)]
    sensed_g, swung_g_a_metre = both[np.isfinite(both).all(axis=1)].T
    if len(sensed_g) < SLOW_HZ:
        return
    lever_m = np.vdot(swung_g_a_metre, sensed_g) / np.vdot(swung_g_a_metre, swung_g_a_metre)
    # Only the vertical counts, which a gyroscope's errors leave alone.
    rising_g = np.std((sensed_g - lever_m * swung_g_a_metre).real)
    is_lifted = rising_g > max(_LEAST_SENSED_G, _MOST_RISE_M_A_RADIAN * np.std(swung_g_a_metre))
    stands_on_it = (lever_m * np.exp(1j * np.radians(straight_deg))).real > _MOST_ABOVE_PIVOT_M
    if is_lifted or stands_on_it:
        raise CalibrationRefused(
            f"The {joint.upper_segment} moved too, so the {joint.lower_segment}'s tilt is not the "
            f"{joint.name}'s angle. Keep it still and swing only the {joint.lower_segment}, or use "
            "an IMU on each."
        )
