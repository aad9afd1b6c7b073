"""The published protocols: which recordings are held out together, and the trials on them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from edgeadapt.activity.prompts import unlabelled_step
from edgeadapt.evaluation.activity.trials import Cutting, Trial
from edgeadapt.tracking.estimator import Example
from edgeadapt.training.activity.public_sets import load_public_set, sources_of_shipped
from edgeadapt.training.activity.recipe import read_recipe
from edgeadapt.training.activity.recordings import Recording

Trials = Callable[[Sequence[Recording], Cutting, int, np.random.Generator], Iterator[Trial]]
"""From one target's recordings, the cutting, the number of shots and a source of chance."""

_MOST_TURN_ELECTRODES = 1.5
_FIRST_GESTURE_S = 5.0
_BOUT_WINDOWS, _BOUTS = 10, 3
_EXERCISE_SHOWN_S, _EXERCISE_UNLABELLED_S = 8.0, 12.0


@dataclass(frozen=True, slots=True)
class Protocol:
    public_set: str
    recipe: str
    window_rows: int
    trials: Trials
    target_tag: str = "user"
    folds: int = 4
    settle_s: float = 0.0
    in_order: bool = True
    """The scored rows run on in time, so that they can also be scored live."""
    sources: Callable[[Path], list[Recording]] | None = None
    """Other sets, which train one model for every target at the recipe's own rate."""
    shots: int | None = None
    """If the protocol fixes how many whole windows of a class are shown."""

    def cutting(self, recordings: Sequence[Recording]) -> Cutting:
        rate_hz = self.sources and read_recipe(self.recipe).rate_hz
        return Cutting(self.window_rows / (rate_hz or recordings[0].signal.rate_hz), self.settle_s)

    def targets_by_fold(self, recordings: Sequence[Recording]) -> list[list[str]]:
        targets = sorted({each.tags[self.target_tag] for each in recordings})
        return [targets[fold :: self.folds] for fold in range(min(self.folds, len(targets)))]

    def trained_on(
        self, data_folder: Path, recordings: Sequence[Recording], targets: Sequence[str]
    ) -> list[Recording]:
        if self.sources:
            return self.sources(data_folder)
        return [each for each in recordings if each.tags[self.target_tag] not in targets]

    def of_target(self, recordings: Sequence[Recording], target: str) -> list[Recording]:
        return [each for each in recordings if each.tags[self.target_tag] == target]


def guided(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, _: np.random.Generator
) -> Iterator[Trial]:
    yield Trial(recordings[0].name, *cutting.split(cutting.stretches(recordings[0]), shots))


def _guided_twice(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, _: np.random.Generator
) -> Iterator[Trial]:
    """As `calibrate` prompts gestures: half the examples from each of two contractions."""
    shown: list[Example] = []
    scored: list[Example] = []
    turns = Counter[str]()
    for stretch in cutting.stretches(recordings[0]):
        turn = turns[stretch.label] = turns[stretch.label] + 1
        count = (shots + 2 - turn) // 2 if turn <= 2 else 0
        first, later = cutting.split([stretch], count)
        shown, scored = shown + first, scored + later
    yield Trial(recordings[0].name, shown, scored)


def _unseen(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, rng: np.random.Generator
) -> Iterator[Trial]:
    for recording in recordings:
        first, later = cutting.split(cutting.stretches(recording), _BOUT_WINDOWS)
        bouts = []
        for _ in range(_BOUTS):
            bout, later = cutting.split(later, _BOUT_WINDOWS)
            bouts += bout
        gathered = np.concatenate([bouts[index].rows for index in rng.permutation(len(bouts))])
        yield Trial(recording.name, cutting.split(first, shots)[0], later, gathered=gathered)


def _starts_and_rests(
    recording: Recording, cutting: Cutting, start_s: float
) -> tuple[list[Example], list[Example]]:
    count, stretches = round(start_s * recording.signal.rate_hz), cutting.stretches(recording)
    starts = [replace(each, rows=each.rows[:count]) for each in stretches]
    return starts, [replace(each, rows=each.rows[count:]) for each in stretches]


def _exercises(recordings: Sequence[Recording], cutting: Cutting, *_: object) -> Iterator[Trial]:
    for each in recordings:
        yield Trial(each.name, *_starts_and_rests(each, cutting, _EXERCISE_SHOWN_S), apart=True)


def _other_wrist(recordings: Sequence[Recording], cutting: Cutting, *_: object) -> Iterator[Trial]:
    left, right = sorted(recordings, key=lambda each: each.tags.get("side", ""))
    shown, _rest = _starts_and_rests(right, cutting, _EXERCISE_SHOWN_S)
    starts, scored = _starts_and_rests(left, cutting, _EXERCISE_UNLABELLED_S)
    yield Trial(
        left.name,
        shown,
        scored,
        np.concatenate([each.rows for each in starts]),
        prompted=True,
        apart=True,
    )


def _drawn_at_random(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, rng: np.random.Generator
) -> Iterator[Trial]:
    stretches = [stretch for each in recordings for stretch in cutting.stretches(each)]
    yield Trial(recordings[0].domain, *cutting.split(stretches, shots, rng))


def _fingers(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, rng: np.random.Generator
) -> Iterator[Trial]:
    gestures = [each for each in cutting.stretches(recordings[0]) if each.label != "rest"]
    yield Trial(recordings[0].name, *cutting.split(gestures, shots, rng))


def _next_wearing(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, _: np.random.Generator
) -> Iterator[Trial]:
    """Each segment is a minute of one gesture and rest in turn. The unlabelled prompt gets an
    equal piece of each, across the start of its first gesture, and the replay the first halves."""
    first, second = recordings[:2]
    segments = [np.flatnonzero(second.segments == each) for each in np.unique(second.segments)]
    later_halves = np.zeros(len(second.rows), bool)
    later_halves[np.concatenate([rows[len(rows) // 2 :] for rows in segments])] = True
    rate_hz = second.signal.rate_hz
    count = round(unlabelled_step(cutting.window_s).duration_s * rate_hz / len(segments))
    start = max(0, round(_FIRST_GESTURE_S * rate_hz) - count // 3)
    collected = np.concatenate([rows[: len(rows) // 2][start : start + count] for rows in segments])
    trial = cutting.across_wearings(first, second, shots, later_halves)
    yield replace(trial, unlabelled=second.rows[collected].astype(np.float64), prompted=True)


def _next_wearing_turned(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, rng: np.random.Generator
) -> Iterator[Trial]:
    first, second = recordings[:2]
    whole, part = divmod(rng.uniform(-_MOST_TURN_ELECTRODES, _MOST_TURN_ELECTRODES), 1)
    rolled = np.roll(second.rows, int(whole), axis=1)
    turned = replace(second, rows=(1 - part) * rolled + part * np.roll(rolled, 1, axis=1))
    return _next_wearing([first, turned], cutting, shots, rng)


def _each_to_the_others(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, _: np.random.Generator
) -> Iterator[Trial]:
    for taught, later in permutations(recordings, 2):
        yield cutting.across_wearings(taught, later, shots)


_MOTIONSENSE = partial(load_public_set, name="motionsense")
_OF_IMU, _OF_IMU6 = (partial(sources_of_shipped, model_name=name) for name in ("imu", "imu6"))
PROTOCOLS = {
    "position": Protocol("dsa", "imu", 256, _drawn_at_random, "position", folds=5, in_order=False),
    "position-gyro": Protocol("dsa6", "imu", 256, _drawn_at_random, "position", 5, in_order=False),
    "guided-imu": Protocol("motionsense", "imu", 256, guided),
    "guided-emg": Protocol("myo_readings", "emg", 60, _guided_twice, settle_s=1),
    "guided-emg-once": Protocol("myo_readings", "emg", 60, guided, settle_s=1),
    "fingers": Protocol("ninapro_db1_e1", "emg_envelope", 30, _fingers, in_order=False),
    "next-wearing": Protocol("myo_readings", "emg", 60, _next_wearing, settle_s=1),
    "next-wearing-turned": Protocol("myo_readings", "emg", 60, _next_wearing_turned, settle_s=1),
    "pad-sports": Protocol("sports", "pad", 128, _each_to_the_others),
    "unseen": Protocol("dsa", "imu", 96, _unseen, folds=1, sources=_MOTIONSENSE),
    "exercises": Protocol("shoulder", "imu", 96, _exercises, folds=1, sources=_OF_IMU, shots=2),
    "exercises-gyro": Protocol(
        "shoulder6", "imu", 96, _exercises, folds=1, sources=_OF_IMU6, shots=2
    ),
    "other-wrist": Protocol("shoulder", "imu", 96, _other_wrist, folds=1, sources=_OF_IMU, shots=2),
}
