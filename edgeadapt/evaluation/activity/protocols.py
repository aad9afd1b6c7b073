"""The published protocols: which recordings are held out together, and the trials on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from edgeadapt.evaluation.activity.trials import Cutting, Trial
from edgeadapt.training.activity.recordings import Recording

Trials = Callable[[Sequence[Recording], Cutting, int, np.random.Generator], Iterator[Trial]]
"""From one target's recordings, the cutting, the number of shots and a source of chance."""

_MOST_TURN_ELECTRODES = 1.5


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

    def cutting(self, recordings: Sequence[Recording]) -> Cutting:
        return Cutting(self.window_rows / recordings[0].signal.rate_hz, self.settle_s)

    def targets_by_fold(self, recordings: Sequence[Recording]) -> list[list[str]]:
        targets = sorted({each.tags[self.target_tag] for each in recordings})
        return [targets[fold :: self.folds] for fold in range(min(self.folds, len(targets)))]

    def of_target(self, recordings: Sequence[Recording], target: str) -> list[Recording]:
        return [each for each in recordings if each.tags[self.target_tag] == target]


def guided(
    recordings: Sequence[Recording], cutting: Cutting, shots: int, _: np.random.Generator
) -> Iterator[Trial]:
    yield Trial(recordings[0].name, *cutting.split(cutting.stretches(recordings[0]), shots))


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
    first, second = recordings[:2]
    later_halves = np.zeros(len(second.rows), bool)
    for segment in np.unique(second.segments):
        rows = np.flatnonzero(second.segments == segment)
        later_halves[rows[len(rows) // 2 :]] = True
    yield cutting.across_wearings(first, second, shots, later_halves)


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


PROTOCOLS = {
    "position": Protocol("dsa", "imu", 256, _drawn_at_random, "position", folds=5, in_order=False),
    "guided-imu": Protocol("motionsense", "imu", 256, guided),
    "guided-emg": Protocol("myo_readings", "emg", 60, guided, settle_s=1),
    "fingers": Protocol("ninapro_db1_e1", "emg_envelope", 30, _fingers, in_order=False),
    "next-wearing": Protocol("myo_readings", "emg", 60, _next_wearing, settle_s=1),
    "next-wearing-turned": Protocol("myo_readings", "emg", 60, _next_wearing_turned, settle_s=1),
    "pad-sports": Protocol("sports", "pad", 128, _each_to_the_others),
}
