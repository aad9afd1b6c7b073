"""All that differs between hinge joints: their limits, their words and how they are drawn."""

from dataclasses import dataclass

from edgeadapt.errors import EdgeAdaptError


@dataclass(frozen=True, slots=True)
class Joint:
    name: str
    limb: str
    upper_segment: str
    lower_segment: str
    min_flexion_deg: float
    """Negative, for hyperextension."""
    max_flexion_deg: float
    drawn_upper_deg: float
    """Where the upper segment points in a drawing, clockwise from the right."""
    drawn_clockwise: bool
    """Which way the lower segment swings in a drawing as the joint bends."""


ELBOW = Joint("elbow", "arm", "upper arm", "forearm", -20.0, 160.0, 90.0, drawn_clockwise=False)
KNEE = Joint("knee", "leg", "thigh", "shin", -15.0, 160.0, 0.0, drawn_clockwise=True)
JOINTS = {joint.name: joint for joint in (ELBOW, KNEE)}


def joint_named(name: str | None) -> Joint:
    """A sensor that names no joint is on an elbow."""
    try:
        return JOINTS[(name or ELBOW.name).casefold()]
    except KeyError:
        raise EdgeAdaptError(
            f"There is no joint {name!r}. Choose from: {', '.join(JOINTS)}."
        ) from None
