"""The interface that angles and activities share.

The daemon, `predict` and `evaluate` all drive these same objects. Rows always carry every
channel of the `Signal`, raw, at the signal's own rate and in its own units.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.samples import Rows, Signal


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
    cue: str = ""
    """Names the picture that a page shows beside the prompt."""


@dataclass(frozen=True, slots=True)
class Example:
    """An unbroken stretch of readings with a label, or with a true value for each row.

    A new example replaces the wearer's earlier ones of the same label. Those with an empty label
    accumulate.
    """

    label: str
    rows: Rows
    signal: Signal
    """That of the wearing that it was recorded in, which may be an earlier one."""
    truth: Rows | None = None
    """Shape (rows,): the true value of the model's first output, NaN where it is not known."""
    fresh: bool = False
    """Known to be of the wearing that is being calibrated. Others may or may not be."""


@dataclass(frozen=True, slots=True)
class ReferenceMotion:
    """What a phone or an IMU sensed during the prompts."""

    name: str
    time_s: Rows
    """Rising, on the clock of `Shown.time_s`, but early or late by the links' unknown delays."""
    values: Rows
    """Acceleration with gravity in three columns, then the rate of turn in three, if it has it."""
    signal: Signal


@dataclass(frozen=True, slots=True)
class Shown:
    """All that was recorded during a calibration's prompts."""

    rows: Rows
    time_s: Rows
    """Of each row, from the first. It jumps where samples were lost."""
    steps: Sequence[tuple[Step, slice]]
    """Each with its rows, less the countdown and the reaction time."""
    references: Sequence[ReferenceMotion] = ()
    """In the order of `Request.reference`."""

    def labelled(self, signal: Signal) -> list[Example]:
        return [
            Example(step.label, self.rows[span], signal, fresh=True)
            for step, span in self.steps
            if step.label is not None
        ]


@dataclass(frozen=True, slots=True)
class Evidence:
    """How far a buffer of readings is from supporting a calibration."""

    enough: bool
    progress: float
    """From 0 to 1."""
    advice: str = ""
    """What is missing, in the wearer's words."""
    movements: int | None = None
    """How many have been counted, if the model counts them."""
    snr_db: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Calibration:
    """Everything that a tracker needs besides its model."""

    arrays: Mapping[str, NDArray[Any]]
    verdict: str
    summary: Json
    """Finite JSON values, which are served and stored."""
    classes: tuple[str, ...] = ()
    version: int = 1
    """Of the names and meanings in `arrays`, which are stored. `track` reads every version."""


@dataclass(frozen=True, slots=True)
class Occurrence:
    """Something that a tracker noticed at a row of the block that it was given.

    `details` are served and stored as they are. Those of `channel` are channel, usable and reason.
    `removed` and `moved` give a reason, and `ago_s` if it took time to be sure of. All later
    estimates are NaN.
    """

    kind: Literal["repetition", "activity", "channel", "removed", "moved"]
    row: int
    details: Json


@dataclass(frozen=True, slots=True)
class Estimates:
    values: Rows
    """One row for each input row, in the kind's `COLUMNS`; NaN where there is no estimate."""
    occurrences: Sequence[Occurrence] = ()
    reason: str = ""
    """Why the last row has no estimate, in the wearer's words."""


class Tracker(Protocol):
    """Causal, and its output never depends on how the input is cut into blocks."""

    def estimate(self, rows: Rows) -> Estimates: ...

    def skip(self, gap_s: float) -> None:
        """Note that this much time is missing before the next row."""

    def snapshot(self) -> Json:
        """The little slow-moving state, such as drift, that must outlive a restart."""


class Refiner(Protocol):
    """A longer adaptation, run once in a wearing while the first calibration is being served."""

    buffer_s: float
    """How much of the latest readings it looks at."""

    def has_enough(self, rows: Rows) -> bool:
        """Called on the event loop every few seconds, so it must be cheap."""

    def refine(self, first: Calibration, rows: Rows, examples: Sequence[Example]) -> Calibration:
        """Raises `CalibrationRefused` if the result fails its check. Deterministic."""


class Estimator(Protocol):
    """A model bound to one signal. It holds no state, so it may calibrate on another thread."""

    model: ModelFile
    signal: Signal
    buffer_s: float
    """How much of the latest readings an unprompted calibration looks at."""
    needs_examples: bool
    """Whether a label-free calibration needs the examples that the wearer once taught."""
    refiner: Refiner | None

    def steps(self, request: Request) -> Sequence[Step]:
        """The prompts for a request. Raises `EdgeAdaptError` if it does not suit this model."""

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        """Cheap enough to call several times a second. Unprompted movement has a higher bar."""

    def examples_in(self, shown: Shown, request: Request) -> Sequence[Example]:
        """The fresh examples that the prompts gave, or raise `CalibrationRefused`."""

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        """Adapt to unlabelled rows, or raise `CalibrationRefused`. Deterministic.

        `examples` are the wearer's earlier ones that still stand, oldest first, then fresh ones.
        """

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        """Whether the sensor sat differently for the two calibrations."""

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> Tracker: ...
