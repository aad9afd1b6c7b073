"""Protocols for the tracker: changed wearings, injected faults, and repetitions.

No angle is scored against a label here, so the shipped model serves for the elbow. The knee is
read by `stretch`, taught on its first rows.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np
from scipy.signal import find_peaks

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.angle.movement import turning_points
from edgeadapt.evaluation.angle.derived import stiff_elbows, stiffened
from edgeadapt.evaluation.angle.folds import Bench, Protocol
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.estimator import Estimates, Example, Occurrence
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.public_set import read_collection, read_knee
from edgeadapt.training.angle.recordings import Recording

CALIBRATION_S = 100 / 3
"""The Live protocol's 1,000 rows."""
GRACE_S = 10.0
RIGHT_WITHIN_DEG = 6.0
STIFF_DEG = 60.0
NOISE_COUNTS = 0.7
LEAST_TRUE_BEND_DEG = 15.0

Trial = tuple[str, dict[str, float]]
"""What kind it is, and its figures."""


class Wearing:
    """A recording, calibrated on its first rows."""

    def __init__(self, recording: Recording, model: str = "elbow", **request: object) -> None:
        self.recording, self.rate_hz = recording, recording.signal.rate_hz
        self.rows = recording.rows[: round(CALIBRATION_S * self.rate_hz)]
        self.estimator = AngleEstimator(read_model(model), recording.signal)
        true_deg = recording.flexion_deg[: len(self.rows)]
        taught = [Example("", self.rows, recording.signal, true_deg, fresh=True)]
        self.calibration = self.estimator.calibrate(
            self.rows,
            Request(**request),  # type: ignore[arg-type]
            taught if self.estimator.needs_examples else (),
        )

    def then(self, rows: Rows, gap_s: float = 0.0) -> Estimates:
        """The estimates of rows that follow the calibration's."""
        tracker = self.estimator.track(self.calibration)
        tracker.estimate(self.rows)
        tracker.skip(gap_s)
        return tracker.estimate(rows)

    def looped(self, duration_s: float) -> Rows:
        rows = self.recording.rows
        return np.resize(rows, (round(duration_s * self.rate_hz), rows.shape[1]))


def following(recording: Recording, wanted_deg: Rows) -> Rows:
    """Readings of the recording's third bend at each wanted angle, with the pad's noise."""
    true_deg = recording.flexion_deg
    before, peak = find_peaks(true_deg, prominence=LEAST_TRUE_BEND_DEG)[0][1:3]
    stroke = slice(before + true_deg[before:peak].argmin(), peak + 1)
    reached_deg = np.maximum.accumulate(true_deg[stroke])
    rows = np.array([np.interp(wanted_deg, reached_deg, each) for each in recording.rows[stroke].T])
    return np.round(rows.T + np.random.default_rng(0).normal(0, NOISE_COUNTS, rows.T.shape))


def bends_deg(low_deg: Rows | float, high_deg: float, count: int, rate_hz: float) -> Rows:
    """Bends of two seconds each."""
    return (
        low_deg
        + (high_deg - low_deg) * np.sin(np.arange(count * 2 * rate_hz) * np.pi / 2 / rate_hz) ** 2
    )


def ending(estimates: Estimates) -> Occurrence | None:
    return next((each for each in estimates.occurrences if each.kind in ("moved", "removed")), None)


@dataclass(frozen=True, slots=True)
class Fault:
    inject: Callable[[Rows], Rows]
    gap_s: float = 0.0
    is_still: bool = False


def _clipped(rows: Rows) -> Rows:
    strongest = np.ptp(rows, axis=0).argmax()
    limits = np.full(rows.shape[1], np.inf)
    limits[strongest] = np.round((rows[:, strongest].min() + rows[:, strongest].max()) / 2)
    return np.minimum(rows, limits)


FAULTS = {
    "reboot, 30 counts higher": Fault(lambda rows: rows + 30, gap_s=2.0),
    "reboot, 10 counts higher": Fault(lambda rows: rows + 10, gap_s=2.0),
    "reboot, 30 counts lower": Fault(lambda rows: rows - 30, gap_s=2.0),
    "reboot at rest, 30 counts higher": Fault(lambda rows: rows + 30, gap_s=2.0, is_still=True),
    "reboot at rest, 10 counts higher": Fault(lambda rows: rows + 10, gap_s=2.0, is_still=True),
    "a step of 30 counts, with no gap": Fault(lambda rows: rows + 30),
    "drift of 30 counts in a minute": Fault(lambda rows: rows + np.linspace([0], [30], len(rows))),
    "every channel repeats one value": Fault(lambda rows: rows[:1].repeat(len(rows), axis=0)),
    "the strongest channel saturates": Fault(_clipped),
}


def wrong_by_deg(wearing: Wearing, fault: Fault) -> tuple[float, Estimates]:
    """The error that a fault leaves after `GRACE_S`. A row with no angle counts as none."""
    sound = wearing.looped(60)
    if fault.is_still:
        sound = following(wearing.recording, np.zeros(len(sound)))
    estimates, late = (
        wearing.then(fault.inject(sound), fault.gap_s),
        round(GRACE_S * wearing.rate_hz),
    )
    errors_deg = np.abs(estimates.values[:, 0] - wearing.then(sound).values[:, 0])[late:]
    return float(np.nan_to_num(errors_deg).mean()), estimates


def slow_movements_deg(top_deg: float, rate_hz: float) -> dict[str, Rows]:
    """For a joint that was calibrated up to `top_deg`."""
    start_deg, rows = min(80.0, top_deg - 10), round(180 * rate_hz)
    fading_deg = np.linspace(20, min(50.0, top_deg - 20), rows)
    return {
        "a stretch of 20 degrees in 90 s": np.linspace(start_deg, start_deg + 20, rows // 2),
        "a resting joint that bends for 3 min": fading_deg,
        "bends whose extension fades for 3 min": bends_deg(fading_deg, top_deg, 90, rate_hz),
    }


def erased_deg(wearing: Wearing, whole: Recording, path_deg: Rows) -> float:
    """How far the last seconds read from what they would with nothing before them."""
    lead_in_deg = np.linspace(
        wearing.recording.flexion_deg[-1], path_deg[0], round(wearing.rate_hz)
    )
    rows, last = (
        following(whole, np.concatenate([lead_in_deg, path_deg])),
        round(2 * wearing.rate_hz),
    )
    fresh = wearing.estimator.track(wearing.calibration).estimate(rows[-last:]).values[:, 0]
    errors_deg = np.abs(wearing.then(rows).values[-last:, 0] - fresh)[last // 2 :]
    return float(np.nan_to_num(errors_deg, nan=np.inf).mean())


def inject_faults(bench: Bench) -> Iterator[Trial]:
    for whole in _elbows(bench, "flexion"):
        for name, recording in (("full", whole), ("stiff", stiffened(whole, None, STIFF_DEG))):
            low_deg, top_deg = np.percentile(recording.flexion_deg, [1, 99])
            wearing = Wearing(recording, range_deg=(low_deg, top_deg))
            for kind, fault in FAULTS.items():
                error_deg, estimates = wrong_by_deg(wearing, fault)
                is_right = error_deg < RIGHT_WITHIN_DEG
                yield (
                    f"{kind}; {name}",
                    {"right_or_null": is_right, "ended": bool(ending(estimates))},
                )
            for kind, path_deg in slow_movements_deg(top_deg, wearing.rate_hz).items():
                yield f"{kind}; {name}", {"right": erased_deg(wearing, whole, path_deg) < 2}


def change_wearings(bench: Bench) -> Iterator[Trial]:
    """A splice has no moment with the pad off, and no gap: it is the hardest case."""
    flexion, sports = (list(map(Wearing, _elbows(bench, name))) for name in ("flexion", "sports"))
    for each in sports:
        yield _spliced("sound: sports", each, each.recording.rows[len(each.rows) :])
    for each in _knees(bench):
        yield _spliced("sound: knee", each, each.recording.rows[len(each.rows) :])
    ranges = [[each, *map(Wearing, stiff_elbows(each.recording))] for each in flexion]
    for earlier, later in (pair for own in ranges for pair in product(own, own)):
        yield _spliced("sound: the same or another range", earlier, later.looped(20))
    for name, index in (("", 0), (", stiff", 2)):
        for earlier, later in permutations((own[index] for own in ranges), 2):
            # The names give the pad's turn round the arm, as in c-5_l2.
            turn = np.ptp([int(each.recording.name.split("_")[0][1:]) for each in (earlier, later)])
            kind = f"turned by {turn}" if turn else "slid along the arm"
            yield _spliced(kind + name, earlier, later.looped(60))
    for earlier, later in permutations(sports, 2):
        is_same = earlier.recording.wearer == later.recording.wearer
        yield _spliced("put on again" if is_same else "another wearer", earlier, later.looped(60))
    stiff = [Wearing(stiffened(each.recording, None, STIFF_DEG)) for each in sports]
    for earlier, later in permutations(stiff, 2):
        if earlier.recording.wearer != later.recording.wearer:
            yield _spliced("another wearer, stiff", earlier, later.looped(60))


def count_repetitions(bench: Bench) -> Iterator[Trial]:
    for whole in _elbows(bench, "flexion"):
        for recording in (whole, *stiff_elbows(whole)):
            kind = "full bends" if recording is whole else "stiff elbows"
            yield _counted(kind, Wearing(recording), recording.rows, _true_bends(whole))
        small_deg = bends_deg(65.0, 80.0, 10, whole.signal.rate_hz)
        small = replace(whole, rows=following(whole, small_deg), flexion_deg=small_deg)
        calibrated = {"those": small, "bends to 80": stiffened(whole, None, 80.0), "full": whole}
        for kind, each in calibrated.items():
            yield _counted(f"65 to 80 degrees, calibrated on {kind}", Wearing(each), small.rows, 10)
    for knee in _knees(bench):
        yield _counted("knee", knee, knee.recording.rows, _true_bends(knee.recording))


def tally(trials: Sequence[Trial]) -> Json:
    """For each kind: counts of what was true, medians of times, and means of other figures."""
    kinds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for kind, figures in trials:
        for name, value in (("trials", True), *figures.items()):
            kinds[kind][name].append(value)

    def summary(name: str, values: list[float]) -> float:
        if isinstance(values[0], bool):
            return sum(values)
        return round(float(np.median(values) if name.endswith("_s") else np.mean(values)), 4)

    return {
        kind: ", ".join(f"{name} {summary(name, values):g}" for name, values in figures.items())
        for kind, figures in sorted(kinds.items())
    }


def _elbows(bench: Bench, collection: str) -> list[Recording]:
    named = read_collection(bench.data, "sports" if collection == "sports" else "flexion")
    return [each.select(bench.channels) for each in named.values()]


def _knees(bench: Bench) -> Iterator[Wearing]:
    return (Wearing(each, "stretch") for each in read_knee(bench.data).values())


def _spliced(kind: str, wearing: Wearing, rows: Rows) -> Trial:
    estimates = wearing.then(rows)
    figures: dict[str, float] = {"ended": bool(ended := ending(estimates))}
    if kind.startswith("sound"):
        figures["share_of_rows_lost"] = float(np.isnan(estimates.values[:, 0]).mean())
    return kind, figures | ({"after_s": ended.row / wearing.rate_hz} if ended else {})


def _true_bends(recording: Recording) -> int:
    """Those that the recording holds whole, with the straightening after them."""
    turns_deg = recording.flexion_deg[
        turning_points(recording.flexion_deg.tolist(), LEAST_TRUE_BEND_DEG)
    ]
    return len(find_peaks(turns_deg)[0])


def _counted(kind: str, wearing: Wearing, rows: Rows, bends: int) -> Trial:
    with_rest = np.pad(rows, ((0, round(2 * wearing.rate_hz)), (0, 0)), mode="edge")
    found = wearing.estimator.track(wearing.calibration).estimate(with_rest).occurrences
    excess = sum(each.kind == "repetition" for each in found) - bends
    return kind, {"exact": excess == 0, "within_one": abs(excess) <= 1, "excess": excess}


PROTOCOLS = {
    "changes": Protocol(change_wearings, tally),
    "faults": Protocol(inject_faults, tally),
    "repetitions": Protocol(count_repetitions, tally),
}
