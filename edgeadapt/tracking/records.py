"""What the life cycle reports, for the store and the streams. Times are monotonic seconds.

A record's `wearer` is its owner, or None for nobody. It is decided here, from the wearing, the
calibration under way or the config, and never later from the record's time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from edgeadapt.kinds import Json, Kind, Request
from edgeadapt.tracking.estimator import Calibration, Example
from edgeadapt.tracking.samples import Rows, SampleBlock

SILENCE_ENDS_WEARING_S = 120.0

EventKind = Literal["repetition", "activity", "channel", "link", "marker", "target", "hold"]
EndReason = Literal["removed", "moved", "silence", "wearer_changed", "erased"]


@dataclass(frozen=True, slots=True)
class SamplesSeen:
    sensor: str
    block: SampleBlock
    wearing_id: int | None
    wearer: str | None = None


@dataclass(frozen=True, slots=True)
class EstimatesServed:
    sensor: str
    block: SampleBlock
    wearing_id: int
    calibration_id: int
    kind: Kind
    values: Rows


@dataclass(frozen=True, slots=True)
class WearingOpened:
    """Starts with the first row of its first calibration, so it claims samples already seen."""

    sensor: str
    wearing_id: int
    wearer: str | None
    first_seq: int
    time_s: float


@dataclass(frozen=True, slots=True)
class WearingClosed:
    sensor: str
    wearing_id: int
    time_s: float
    reason: EndReason
    wearer: str | None = None


@dataclass(frozen=True, slots=True)
class CalibrationEnded:
    sensor: str
    calibration_id: int
    wearing_id: int | None
    kind: Kind
    model_name: str
    model_digest: str
    automatic: bool
    outcome: Literal["accepted", "refused", "cancelled"]
    verdict: str
    time_s: float
    first_seq: int | None
    last_seq: int | None
    calibration: Calibration | None
    cost: Mapping[str, float]
    """duration_s, cpu_s and peak_rss_mb of the computation, if there was one."""
    taught: Sequence[Example] = ()
    """New examples of the wearer's, unless this calibration is undone."""
    replaces_examples: bool = True
    """If not, `taught` joins the earlier examples, as `Example` describes."""
    wearer: str | None = None
    examples_of: str | None = None
    """Whose earlier examples it was fitted to. An unnamed wearing may borrow a wearer's."""
    request: Request | None = None
    """Not stored."""


@dataclass(frozen=True, slots=True)
class CalibrationUndone:
    sensor: str
    calibration_id: int
    wearing_id: int
    time_s: float
    wearer: str | None = None


@dataclass(frozen=True, slots=True)
class TrackerSnapshot:
    """Sent every few seconds; only the latest for each calibration matters."""

    sensor: str
    calibration_id: int
    snapshot: Json


@dataclass(frozen=True, slots=True)
class Event:
    sensor: str | None
    wearing_id: int | None
    kind: EventKind
    time_s: float
    details: Json
    """As in `Occurrence`. link: state, detail. marker: note."""
    wearer: str | None = None


Record = (
    SamplesSeen
    | EstimatesServed
    | WearingOpened
    | WearingClosed
    | CalibrationEnded
    | CalibrationUndone
    | TrackerSnapshot
    | Event
)


@dataclass(frozen=True, slots=True)
class OpenWearing:
    """A wearing that a restarted daemon may carry on: same boot, same signal, a short silence."""

    wearing_id: int
    wearer: str | None
    started_s: float
    last_sample_s: float
    repetitions: int
    calibrations: Sequence[CalibrationEnded]
    """Accepted and not undone, oldest first."""
    snapshots: Mapping[int, Json]
