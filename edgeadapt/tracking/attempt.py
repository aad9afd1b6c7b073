"""One attempt at a calibration: collect rows, compute, and end with a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.model_file import Kind
from edgeadapt.tracking.estimator import (
    Calibration,
    Estimator,
    Example,
    Occurrence,
    Request,
    Tracker,
)
from edgeadapt.tracking.guide import Guide
from edgeadapt.tracking.records import CalibrationEnded
from edgeadapt.tracking.samples import Rows, SampleBlock

WARM_UP_S = 120.0
ENDINGS = ("removed", "moved")
CAME_OFF = "The sensor moved or came off during the calibration. Fasten it and try again."


@dataclass(frozen=True, slots=True)
class Adapted:
    calibration: Calibration
    tracker: Tracker
    """Has seen the calibration's rows, and none after them."""
    channel_faults: Sequence[Occurrence]
    """What the tracker found in those rows."""


@dataclass
class Attempt:
    id: int
    estimator: Estimator
    request: Request
    wearer: str | None
    wearer_was_named: bool
    started_s: float
    guide: Guide | None = None
    """None when the daemon calibrates by itself, on rows that it has already seen."""
    rows: Rows = field(default_factory=lambda: np.empty((0, 0)))
    first_seq: int | None = None
    first_time_s: float = 0.0
    later_blocks: list[SampleBlock] = field(default_factory=list)
    """What arrived while computing, for the new tracker to catch up on."""

    @property
    def kind(self) -> Kind:
        return self.estimator.model.header.kind

    @property
    def automatic(self) -> bool:
        return self.guide is None

    @property
    def state(self) -> Literal["collecting", "computing"]:
        return "collecting" if self.guide and not self.guide.done else "computing"

    @property
    def last_seq(self) -> int | None:
        return None if self.first_seq is None else self.first_seq + len(self.rows) - 1

    @property
    def shown_examples(self) -> Sequence[Example]:
        return self.guide.examples if self.guide else ()

    def take(self, block: SampleBlock) -> None:
        if self.guide is None or self.guide.done:
            self.later_blocks.append(block)
            return
        if self.first_seq is None:
            self.first_seq, self.first_time_s = block.first_seq, block.first_time_s
        taken = self.guide.take(block.values)
        self.rows = self.guide.rows
        if taken < len(block.values):
            self.later_blocks.append(block.from_row(taken))

    def compute(self, taught_earlier: Sequence[Example]) -> Adapted:
        """The slow part. It changes nothing, so it may run on another thread."""
        examples = self.shown_examples or taught_earlier
        unlabelled = self.guide.unlabelled_rows if self.guide else self.rows
        calibration = self.estimator.calibrate(unlabelled, self.request, examples)
        if self.automatic and calibration.summary.get("unverified"):
            # Nobody reads an automatic verdict, so its warning would protect nobody.
            raise CalibrationRefused(
                "Too few of the taught activities were seen to tell how the sensor sits. "
                "Run `edgeadapt calibrate`."
            )
        tracker = self.estimator.track(calibration)
        warm_up = tracker.estimate(self.rows[-round(WARM_UP_S * self.estimator.signal.rate_hz) :])
        if any(occurrence.kind in ENDINGS for occurrence in warm_up.occurrences):
            raise CalibrationRefused(CAME_OFF)
        faults = [each for each in warm_up.occurrences if each.kind == "channel"]
        return Adapted(calibration, tracker, faults)

    def ended(
        self,
        sensor: str,
        wearing_id: int | None,
        outcome: Literal["accepted", "refused", "cancelled"],
        verdict: str,
        now_s: float,
        cost: Mapping[str, float],
    ) -> CalibrationEnded:
        return CalibrationEnded(
            sensor=sensor,
            calibration_id=self.id,
            wearing_id=wearing_id,
            kind=self.kind,
            model_name=self.estimator.model.name,
            model_digest=self.estimator.model.digest,
            automatic=self.automatic,
            outcome=outcome,
            verdict=verdict,
            time_s=now_s,
            first_seq=self.first_seq,
            last_seq=self.last_seq,
            calibration=None,
            cost=cost,
        )

    def accepted(
        self,
        sensor: str,
        wearing_id: int,
        calibration: Calibration,
        now_s: float,
        cost: Mapping[str, float],
    ) -> CalibrationEnded:
        return replace(
            self.ended(sensor, wearing_id, "accepted", calibration.verdict, now_s, cost),
            calibration=calibration,
            taught=self.shown_examples if self.request.teach else (),
        )
