"""An open wearing: its calibrations, and the trackers that serve them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import COLUMNS, Json, Kind
from edgeadapt.tracking.estimator import Calibration, Estimates, Estimator, Occurrence, Tracker
from edgeadapt.tracking.records import CalibrationEnded
from edgeadapt.tracking.samples import SampleBlock

MAX_UNDO = 3
# Crystals differ by far less; beyond this the sensor does not run at the rate in its config.
RATE_TOLERANCE = 0.1
_VELOCITY = COLUMNS["angle"].index("velocity_deg_s")


@dataclass
class InForce:
    """An accepted calibration with its tracker."""

    record: CalibrationEnded
    calibration: Calibration
    tracker: Tracker
    estimator: Estimator
    idle_since_s: float | None = None
    unusable_channels: dict[str, str] = field(default_factory=dict)
    """The reason for each, as this tracker last reported it."""

    def __post_init__(self) -> None:
        # The store has the examples; here they would only take memory.
        self.record = replace(self.record, taught=())

    def estimate(self, block: SampleBlock) -> Estimates:
        gap_s = block.gap_s
        if self.idle_since_s is not None:
            gap_s, self.idle_since_s = block.first_time_s - self.idle_since_s, None
        if gap_s > 0:
            self.tracker.skip(gap_s)
        estimates = self.tracker.estimate(block.values)
        slowness = block.period_s * self.estimator.signal.rate_hz
        if self.record.kind == "angle" and abs(slowness - 1) > RATE_TOLERANCE:
            return _on_measured_time(estimates, slowness)
        return estimates


@dataclass(frozen=True, slots=True)
class Replaced:
    """What `undo` needs besides the calibration itself, whose megabytes are left to the store."""

    calibration_id: int
    snapshot: Json
    idle_since_s: float
    unusable_channels: dict[str, str]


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
        if earlier := self._in_force.get(kind):
            replaced = Replaced(
                earlier.record.calibration_id,
                earlier.tracker.snapshot(),
                earlier.idle_since_s or now_s,
                earlier.unusable_channels,
            )
            self._replaced[kind] = [*self._replaced.get(kind, ()), replaced][-MAX_UNDO:]
        self._in_force[kind] = accepted

    def restorable(self, kind: Kind | None) -> Replaced:
        """The one before the latest calibration, of one kind or of any."""
        records = [each.record for each in self.all_in_force() if kind in (None, each.record.kind)]
        latest = max(records, key=lambda record: record.calibration_id, default=None)
        if latest is None or not self._replaced.get(latest.kind):
            raise EdgeAdaptError(
                "This wearing has no earlier calibration to restore. Calibrate again instead."
            )
        return self._replaced[latest.kind][-1]

    def restore(self, stored: CalibrationEnded) -> InForce:
        """Put the `restorable` calibration in force. Returns the one that it displaces."""
        assert stored.calibration is not None
        dropped, replaced = self._in_force[stored.kind], self._replaced[stored.kind].pop()
        self._in_force[stored.kind] = InForce(
            stored,
            stored.calibration,
            dropped.estimator.track(stored.calibration, replaced.snapshot),
            dropped.estimator,
            replaced.idle_since_s,
            replaced.unusable_channels,
        )
        return dropped


def _on_measured_time(estimates: Estimates, slowness: float) -> Estimates:
    """Trackers count time at the stated rate; velocities and durations must be in real seconds."""
    values = estimates.values.copy()
    values[:, _VELOCITY] /= slowness
    return Estimates(
        values,
        [
            replace(
                each, details=each.details | {"duration_s": each.details["duration_s"] * slowness}
            )
            if each.kind == "repetition"
            else each
            for each in estimates.occurrences
        ],
    )
