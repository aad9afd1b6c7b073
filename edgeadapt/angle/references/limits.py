"""What a joint can do, as a check on a reference and a way to tell bending from straightening."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle.joints import Joint
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.tracking.samples import Rows

LEAST_RANGE_DEG = 10.0
_RARE_NEAR_LIMITS_DEG = 10.0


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


def likely_directions(turn_deg: Rows, start_deg: float, joint: Joint) -> list[int]:
    return [sign for sign in (1, -1) if is_usual(start_deg + sign * turn_deg, joint)]


def ends_deg(angles_deg: Rows) -> Sequence[float]:
    known = angles_deg[np.isfinite(angles_deg)]
    return np.quantile(known, [0.01, 0.99]).tolist() if len(known) else [np.nan, np.nan]
