"""The two kinds of model, angle and activity: what each can be asked for, and what it gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["angle", "activity"]
Json = dict[str, Any]

COLUMNS: Mapping[Kind, tuple[str, ...]] = {
    "angle": ("flexion_deg", "uncertainty_deg", "velocity_deg_s"),
    "activity": ("class_index", "confidence"),
}
RATE_COLUMNS: Mapping[Kind, list[int]] = {"angle": [2], "activity": []}
"""Those of `COLUMNS` that are changes per second."""
STRAIGHT_INTERIOR_DEG = 180.0
UNKNOWN_CLASS_INDEX = -1
UNKNOWN_ACTIVITY = "unknown"
PHONE = "phone"
"""As a reference, the wearer's phone. Any other name is a sensor's."""


def activity_name(class_index: float, classes: Sequence[str]) -> str | None:
    if math.isnan(class_index):
        return None
    return UNKNOWN_ACTIVITY if class_index == UNKNOWN_CLASS_INDEX else classes[int(class_index)]


@dataclass(frozen=True, slots=True)
class Request:
    """What is asked of a calibration. The default is plain and label-free."""

    range_deg: tuple[float, float] | None = None
    """The flexion that the movements span, read from a goniometer."""
    poses_deg: tuple[float, ...] = ()
    """Flexions to hold, in turn."""
    teach: tuple[str, ...] = ()
    """Activities to show, in turn."""
    adds: bool = False
    """Keep the activities taught earlier, other than those that `teach` names."""
    reference: tuple[str, ...] = ()
    """What measures the bends: `PHONE`, one IMU, or the upper and then the lower segment's."""
    start_deg: float = 0.0
    """The flexion that the wearer holds as the prompts for an IMU reference begin."""
    prompted: bool = False
    """The rows begin at the first prompt, and the wearer was following the prompts."""
    live: bool = False
    """The rows come from a sensor, so no example is of them unless it is `fresh`."""
    sensor_facts: Json = field(default_factory=dict)
    """The latest `summary["sensor_facts"]` of this sensor's calibrations, such as channel signs."""

    @property
    def kind(self) -> Kind | None:
        """The only kind of model that can meet this request, unless it suits both."""
        if self.teach:
            return "activity"
        return "angle" if self.range_deg or self.poses_deg or self.reference else None

    @property
    def teaches(self) -> bool:
        """Whether its examples are stored with the wearer."""
        return bool(self.teach or self.reference)

    @property
    def replaces_examples(self) -> bool:
        return bool(self.teach) and not self.adds
