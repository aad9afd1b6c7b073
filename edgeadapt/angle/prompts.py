"""What a wearer is asked to do for an angle calibration."""

from itertools import combinations

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.references.prompted import reference_steps
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Step

BENDING_LIMIT_S = 60.0
MIN_RANGE_DEG = 10.0
MAX_POSES = 4
_POSE_COUNTDOWN_S = 3.0
_POSE_REACTION_S = 0.5
_POSE_S = 2.0


def calibration_steps(request: Request, joint: Joint) -> list[Step]:
    _check(request, joint)
    if request.reference:
        return reference_steps(joint, request)
    extent = "as far as is comfortable"
    if request.range_deg:
        extent = "from {:g} to {:g} degrees".format(*request.range_deg)
    bending = Step(
        f"Start with your {joint.limb} as straight as it goes. Bend and straighten your "
        f"{joint.name} {extent}, again and again.",
        BENDING_LIMIT_S,
        until_enough=True,
        cue="bend",
    )
    return [bending, *(_pose_step(angle_deg, joint) for angle_deg in request.poses_deg)]


def _pose_step(flexion_deg: float, joint: Joint) -> Step:
    named = {
        0.0: f"Hold your {joint.limb} straight.",
        90.0: f"Hold your {joint.name} at a right angle.",
    }
    return Step(
        named.get(flexion_deg, f"Hold your {joint.name} bent by {flexion_deg:g} degrees.")
        + " If it will not go that far, cancel.",
        _POSE_S,
        countdown_s=_POSE_COUNTDOWN_S,
        reaction_s=_POSE_REACTION_S,
        label=f"{flexion_deg:g}",
        cue="pose",
    )


def _check(request: Request, joint: Joint) -> None:
    if request.teach:
        raise EdgeAdaptError("An angle model cannot be taught activities. Add an activity model.")
    if sum(map(bool, (request.range_deg, request.poses_deg, request.reference))) > 1:
        raise EdgeAdaptError("A reference, a range and poses each set the scale. Give only one.")
    if len(request.poses_deg) > MAX_POSES:
        raise EdgeAdaptError(f"Give at most {MAX_POSES} poses.")
    angles_deg = request.range_deg or request.poses_deg
    for angle_deg in angles_deg:
        if not joint.min_flexion_deg <= angle_deg <= joint.max_flexion_deg:
            raise EdgeAdaptError(
                f"{angle_deg:g} degrees is not a flexion of the {joint.name}. Give "
                f"{joint.min_flexion_deg:g} to {joint.max_flexion_deg:g}, where 0 is a straight "
                f"{joint.limb}."
            )
    if request.range_deg and request.range_deg[0] > request.range_deg[1]:
        raise EdgeAdaptError(
            f"Put the smaller flexion of the range first; 0 is a straight {joint.limb}."
        )
    if any(abs(one - other) < MIN_RANGE_DEG for one, other in combinations(angles_deg, 2)):
        raise EdgeAdaptError(
            f"Angles less than {MIN_RANGE_DEG:g} degrees apart cannot set the scale. "
            "Give angles further apart."
        )
