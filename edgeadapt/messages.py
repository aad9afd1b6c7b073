"""The JSON that the daemon serves and the client returns. `time` is in Unix seconds."""

from typing import Any, Literal

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

BYTES_PER_MB = 2**20  # As systemd and `free -m` count.
DEFAULT_PORT = 8750
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """For a person to read: 42 s, 17 min, 3 h 05 min."""
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


ReadingState = Literal[
    "ok",
    "silent",
    "wrong_rate",
    "not_worn",
    "not_taught",
    "uncalibrated",
    "calibrating",
    "unreliable",
]


class Reading(TypedDict):
    """Unless `state` is ok, the values are null, and `reason` may say more of why.

    `seq` and `time` are the latest sample's.
    """

    state: ReadingState
    reason: str
    sensor: str
    simulated: bool
    time: float | None
    seq: int | None
    age_s: float | None
    wearing: int | None
    wearer: str | None
    calibration: int | None
    model: str


class AngleReading(Reading):
    """Flexion is the clinical angle, 0 for a straight limb; the interior angle is 180 less it.

    `position` runs from 0 to 1 over the range that the wearer showed in the calibration.
    """

    flexion_deg: float | None
    interior_deg: float | None
    uncertainty_deg: float | None
    velocity_deg_s: float | None
    position: float | None
    scale_source: Literal["measured", "stated", "posed", "remembered", "inferred"] | None
    repetitions: int | None
    last_peak_deg: float | None
    last_range_deg: float | None
    last_duration_s: float | None


class ActivityReading(Reading):
    """`activity` is a taught name, or `unknown` for movement unlike any of them."""

    activity: str | None
    confidence: float | None


class Prompt(TypedDict):
    """What the wearer should do now, or get ready for while `phase` is countdown."""

    text: str
    phase: Literal["waiting", "countdown", "recording"]
    remaining_s: float
    step: int
    steps: int
    label: str | None
    cue: str
    until_enough: bool
    advice: str
    bends: int | None
    snr_db: dict[str, float]


class CalibrationStatus(TypedDict):
    """`first_seq` to `last_seq`, both included, are the samples that it used.

    `request` is a body that asks for the same again. It is empty for one from before a restart.
    """

    id: int
    state: Literal["collecting", "computing", "accepted", "refused", "cancelled"]
    sensor: str
    kind: Literal["angle", "activity"]
    model: str
    automatic: bool
    request: dict[str, Any]
    wearing: int | None
    wearer: str | None
    time: float | None
    progress: float
    prompt: Prompt | None
    verdict: str | None
    first_seq: int | None
    last_seq: int | None
    classes: list[str]
    summary: dict[str, Any]
    cost: dict[str, float]


class LinkStatus(TypedDict):
    state: str
    detail: str
    measured_rate_hz: float | None
    samples: int
    lost_samples: int
    bad_frames: int
    reconnects: int
    battery_percent: float | None


class WearingStatus(TypedDict):
    id: int
    wearer: str | None
    started: float
    duration_s: float
    repetitions: int
    unusable_channels: dict[str, str]


class Teacher(TypedDict):
    """A wearer who has examples for a model. `labels` are their activities."""

    wearer: str | None
    labels: list[str]


class JointDescription(TypedDict):
    name: str
    limb: str
    upper_segment: str
    lower_segment: str
    min_flexion_deg: float
    max_flexion_deg: float
    drawn_upper_deg: float
    drawn_clockwise: bool


class ModelStatus(TypedDict):
    """`examples_of` is the wearer whose examples serve now, even in a wearing with no name."""

    name: str
    kind: Literal["angle", "activity"]
    digest: str
    state: ReadingState
    calibration: CalibrationStatus | None
    can_undo: bool
    needs_examples: bool
    teachers: list[Teacher]
    examples_of: str | None


class PlanDescription(TypedDict):
    low_deg: float
    high_deg: float
    repetitions: int
    hold_s: float
    sets_per_day: int
    side: str | None


class ExerciseStatus(TypedDict):
    """The wearer's progress with their plan, today and on this sensor."""

    plan: PlanDescription
    in_target: bool
    held_s: float
    done_today: int
    sets_done: int
    done_in_set: int


class SensorStatus(TypedDict):
    """`refused` is the latest guided calibration, if it was refused and none has begun since.

    `wearer` is that of the open wearing or, with none open, the one pinned to the sensor.
    """

    name: str
    simulated: bool
    channels: list[str]
    rate_hz: float
    joint: JointDescription | None
    side: str | None
    is_reference: bool
    wearer: str | None
    link: LinkStatus
    wearing: WearingStatus | None
    models: list[ModelStatus]
    calibrating: CalibrationStatus | None
    refused: CalibrationStatus | None
    exercise: ExerciseStatus | None


class StoreStatus(TypedDict):
    """`unassigned` lists recent wearings that have no wearer, each with a `likely_wearer`."""

    recording: bool
    raw_recording: bool
    detail: str
    size_mb: float
    raw_cap_mb: float
    raw_days_left: float | None
    unrecorded_samples: int
    backup: str
    unassigned: list[dict[str, Any]]


class Status(TypedDict):
    version: str
    time: float
    uptime_s: float
    sensors: list[SensorStatus]
    store: StoreStatus
    stream_clients: int
    mqtt: str | None
