"""The interface that angles and activities share.

The daemon, `predict` and `evaluate` all drive these same objects. Rows always carry every
channel of the `Signal`, raw, at the signal's own rate and in its own units.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from edgeadapt.formats.model_file import Kind, ModelFile
from edgeadapt.tracking.samples import Rows, Signal

Json = dict[str, Any]

COLUMNS: Mapping[Kind, tuple[str, ...]] = {
    "angle": ("flexion_deg", "uncertainty_deg", "velocity_deg_s"),
    "activity": ("class_index", "confidence"),
}
STRAIGHT_INTERIOR_DEG = 180.0
UNKNOWN_CLASS_INDEX = -1
UNKNOWN_ACTIVITY = "unknown"


def activity_name(class_index: float, classes: Sequence[str]) -> str | None:
    if math.isnan(class_index):
        return None
    return UNKNOWN_ACTIVITY if class_index == UNKNOWN_CLASS_INDEX else classes[int(class_index)]


@dataclass(frozen=True, slots=True)
class Request:
    """What the wearer asked of a calibration. The default is plain and label-free."""

    range_deg: tuple[float, float] | None = None
    """The flexion that the movements span, read from a goniometer."""
    poses_deg: tuple[float, ...] = ()
    """Flexions to hold, in turn."""
    teach: tuple[str, ...] = ()
    """Activities to show, in turn."""

    @property
    def kind(self) -> Kind | None:
        """The only kind of model that can meet this request, unless it suits both."""
        if self.teach:
            return "activity"
        return "angle" if self.range_deg or self.poses_deg else None


@dataclass(frozen=True, slots=True)
class Step:
    """One prompt of a guided calibration. Durations are counted in samples, not on a clock."""

    prompt: str
    duration_s: float
    """The limit if `until_enough`; otherwise the length recorded."""
    until_enough: bool = False
    countdown_s: float = 0.0
    reaction_s: float = 0.0
    """Left out after the countdown, while the wearer gets going."""
    label: str | None = None
    """If set, the step's rows become an `Example` with this label."""


@dataclass(frozen=True, slots=True)
class Example:
    """An unbroken stretch of one activity, or of one held pose."""

    label: str
    rows: Rows
    signal: Signal
    """That of the wearing that it was recorded in, which may be an earlier one."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """How far a buffer of readings is from supporting a calibration."""

    enough: bool
    progress: float
    """From 0 to 1."""
    advice: str = ""
    """What is missing, in the wearer's words."""
    bends: int | None = None
    snr_db: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Calibration:
    """Everything that a tracker needs besides its model."""

    arrays: Mapping[str, NDArray[Any]]
    verdict: str
    summary: Json
    """Finite JSON values. Angles give `scale_source`: stated, posed or inferred."""
    classes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Occurrence:
    """Something that a tracker noticed at a row of the block that it was given.

    repetition: peak_deg, start_deg, range_deg, duration_s.  activity: activity, confidence.
    channel: channel, usable, reason.  removed, moved: reason; all later estimates are NaN.
    """

    kind: Literal["repetition", "activity", "channel", "removed", "moved"]
    row: int
    details: Json


@dataclass(frozen=True, slots=True)
class Estimates:
    values: Rows
    """One row for each input row, in the kind's `COLUMNS`; NaN where there is no estimate."""
    occurrences: Sequence[Occurrence] = ()


class Tracker(Protocol):
    """Causal, and its output never depends on how the input is cut into blocks."""

    def estimate(self, rows: Rows) -> Estimates: ...

    def skip(self, gap_s: float) -> None:
        """Note that this much time is missing before the next row."""

    def snapshot(self) -> Json:
        """The little slow-moving state, such as drift, that must outlive a restart."""


class Estimator(Protocol):
    """A model bound to one signal. It holds no state, so it may calibrate on another thread."""

    model: ModelFile
    signal: Signal
    buffer_s: float
    """How much of the latest readings an unprompted calibration looks at."""
    needs_examples: bool
    """Whether a label-free calibration needs the examples that the wearer once taught."""

    def steps(self, request: Request) -> Sequence[Step]:
        """The prompts for a request. Raises `EdgeAdaptError` if it does not suit this model."""

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        """Cheap enough to call several times a second. Unprompted movement has a higher bar."""

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        """Adapt to unlabelled rows, or raise `CalibrationRefused`. Deterministic.

        `examples` are those of the request's steps or, failing any, those taught earlier.
        """

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        """Whether the sensor sat differently for the two calibrations."""

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> Tracker: ...
