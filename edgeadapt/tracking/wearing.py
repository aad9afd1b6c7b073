"""An open wearing: its calibrations, and the trackers that serve them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import RATE_COLUMNS, Json, Kind
from edgeadapt.tracking.estimator import Calibration, Estimates, Estimator, Occurrence
from edgeadapt.tracking.records import CalibrationEnded
from edgeadapt.tracking.samples import SampleBlock

MAX_UNDO = 3
# Crystals differ by far less; beyond this the sensor does not run at the rate in its config.
RATE_TOLERANCE = 0.1


class TimedTracker:
    """Feeds blocks to a tracker, and tells it of the time that passed without any."""

    def __init__(
        self,
        estimator: Estimator,
        calibration: Calibration,
        snapshot: Json | None = None,
        idle_since_s: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.calibration = calibration
        self.tracker = estimator.track(calibration, snapshot)
        self.idle_since_s = idle_since_s

    def estimate(self, block: SampleBlock) -> Estimates:
        gap_s = block.gap_s
        if self.idle_since_s is not None:
            gap_s, self.idle_since_s = block.first_time_s - self.idle_since_s, None
        if gap_s > 0:
            self.tracker.skip(gap_s)
        estimates = self.tracker.estimate(block.values)
        slowness = block.period_s * self.estimator.signal.rate_hz
        if abs(slowness - 1) > RATE_TOLERANCE:
            return _on_measured_time(estimates, self.estimator.model.header.kind, slowness)
        return estimates


@dataclass
class InForce:
    """An accepted calibration with its tracker."""

    record: CalibrationEnded
    timed: TimedTracker
    unusable_channels: dict[str, str] = field(default_factory=dict)
    """The reason for each, as this tracker last reported it."""
    refined_id: int | None = None
    """The calibration that this one refined. The wearer sees the two as one."""
    taught: bool = field(init=False)
    reason: str = ""
    """Why the latest row had no estimate."""

    def __post_init__(self) -> None:
        self.taught = bool(self.record.taught)
        # The store has the examples; here they would only take memory.
        self.record = replace(self.record, taught=())

    @property
    def calibration(self) -> Calibration:
        return self.timed.calibration

    @property
    def is_refined(self) -> bool:
        return bool(self.calibration.summary.get("refined"))


@dataclass(frozen=True, slots=True)
class Replaced:
    """What `undo` needs besides the calibration itself, whose megabytes are left to the store."""

    calibration_id: int
    snapshot: Json
    idle_since_s: float
    unusable_channels: dict[str, str]
    refined_id: int | None
    taught: bool


@dataclass
class Wearing:
    id: int
    wearer: str | None
    started_s: float
    repetitions: int = 0
    last_repetition: Json = field(default_factory=dict)
    _in_force: dict[Kind, InForce] = field(default_factory=dict)
    _replaced: dict[Kind, list[Replaced]] = field(default_factory=dict)

    @property
    def unusable_channels(self) -> dict[str, str]:
        return dict(
            fault for each in self.all_in_force() for fault in each.unusable_channels.items()
        )

    def note(self, noticed_by: InForce, occurrence: Occurrence) -> None:
        details = occurrence.details
        if occurrence.kind == "repetition":
            self.repetitions += 1
            self.last_repetition = details
        elif occurrence.kind == "channel" and details["usable"]:
            noticed_by.unusable_channels.pop(details["channel"], None)
        elif occurrence.kind == "channel":
            noticed_by.unusable_channels[details["channel"]] = details["reason"]

    def in_force(self, kind: Kind) -> InForce | None:
        return self._in_force.get(kind)

    def all_in_force(self) -> Iterable[InForce]:
        return self._in_force.values()

    def put_in_force(self, accepted: InForce, now_s: float) -> None:
        kind = accepted.record.kind
        earlier = self._in_force.get(kind)
        if earlier and accepted.is_refined:
            accepted.refined_id, accepted.taught = earlier.record.calibration_id, earlier.taught
        elif earlier:
            replaced = Replaced(
                earlier.record.calibration_id,
                earlier.timed.tracker.snapshot(),
                earlier.timed.idle_since_s or now_s,
                earlier.unusable_channels,
                earlier.refined_id,
                earlier.taught,
            )
            self._replaced[kind] = [*self._replaced.get(kind, ()), replaced][-MAX_UNDO:]
        self._in_force[kind] = accepted

    def can_undo(self, kind: Kind) -> bool:
        """Teaching can be undone even if that leaves no calibration, to get the examples back."""
        in_force = self._in_force.get(kind)
        return in_force is not None and (in_force.taught or bool(self._replaced.get(kind)))

    def to_undo(self, kind: Kind | None) -> tuple[InForce, int | None]:
        """The latest calibration, of one kind or of any, and the number of the one before it."""
        latest = max(
            (each for each in self.all_in_force() if kind in (None, each.record.kind)),
            key=lambda each: each.refined_id or each.record.calibration_id,
            default=None,
        )
        if latest is None or not self.can_undo(latest.record.kind):
            raise EdgeAdaptError(
                "This wearing has no earlier calibration to restore. Calibrate again instead."
            )
        earlier = self._replaced.get(latest.record.kind)
        return latest, earlier[-1].calibration_id if earlier else None

    def undo(self, kind: Kind, earlier: CalibrationEnded | None) -> None:
        """`earlier` is the one that `to_undo` names, as the store holds it."""
        dropped = self._in_force.pop(kind)
        if earlier and earlier.calibration:
            replaced = self._replaced[kind].pop()
            timed = TimedTracker(
                dropped.timed.estimator,
                earlier.calibration,
                replaced.snapshot,
                replaced.idle_since_s,
            )
            restored = InForce(earlier, timed, replaced.unusable_channels, replaced.refined_id)
            restored.taught = replaced.taught
            self._in_force[kind] = restored


def _on_measured_time(estimates: Estimates, kind: Kind, slowness: float) -> Estimates:
    """Trackers count time at the stated rate; speeds and durations must be in real seconds."""
    values = estimates.values.copy()
    values[:, RATE_COLUMNS[kind]] /= slowness
    occurrences = [
        replace(each, details=each.details | {"duration_s": each.details["duration_s"] * slowness})
        if "duration_s" in each.details
        else each
        for each in estimates.occurrences
    ]
    return Estimates(values, occurrences, estimates.reason)
