"""Untaught movement, moved sensors and faulty electrodes, streamed through the tracker.

python tools/measure_activity_faults.py DATA FOLDS [--every 2], where FOLDS keeps the models that
`edgeadapt evaluate activity --folds` pre-trains. The recordings are real. Turns and faults are
simulated on them.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from edgeadapt.activity.estimator import ActivityEstimator
from edgeadapt.activity.watch import SensorWatch
from edgeadapt.activity.windows import spread
from edgeadapt.evaluation.activity.protocols import PROTOCOLS
from edgeadapt.evaluation.activity.runs import targets_with_models
from edgeadapt.evaluation.activity.trials import Trial
from edgeadapt.kinds import UNKNOWN_CLASS_INDEX, Request
from edgeadapt.tracking.estimator import Calibration, Estimates, Example
from edgeadapt.training.activity.recordings import Recording

SHOTS, LONGEST_WINDOWS = 10, 15
RNG = np.random.default_rng(0)
Figures = Iterator[tuple[str, float]]


def taught(estimator: ActivityEstimator, examples: list[Example]) -> Calibration:
    names = tuple(dict.fromkeys(each.label for each in examples))
    return estimator.calibrate(examples[0].rows, Request(teach=names), examples)


def ending_s(estimates: Estimates, rate_hz: float) -> float:
    rows = [each.row for each in estimates.occurrences if each.kind in ("moved", "removed")]
    return rows[0] / rate_hz if rows else np.inf


def by_class(estimator: ActivityEstimator, trial: Trial) -> dict[str, list[np.ndarray]]:
    """Up to three scored stretches of each class, spread over the recording, and cut short."""
    length = round(LONGEST_WINDOWS * estimator.cutter.window_s * trial.signal.rate_hz)
    stretches = defaultdict(list)
    for each in trial.scored:
        stretches[each.label].append(each.rows[:length])
    return {label: spread(each, 3) for label, each in stretches.items()}


def untaught(estimator: ActivityEstimator, trial: Trial) -> Figures:
    """Each class in turn goes untaught. Every stretch is streamed on its own."""
    stretches = by_class(estimator, trial)

    def streamed(calibration: Calibration, label: str) -> np.ndarray:
        parts = [estimator.track(calibration).estimate(rows) for rows in stretches[label]]
        has_ended.append(any(ending_s(each, 1) < np.inf for each in parts))
        answers = np.concatenate([each.values[:, 0] for each in parts])
        return answers[np.isfinite(answers)]

    whole, has_ended = taught(estimator, trial.shown), []
    no_limits = dict.fromkeys(("unknown_beyond", "strange_beyond"), np.array([np.inf]))
    never_unknown = replace(whole, arrays=whole.arrays | no_limits)
    for label in stretches:
        with_limits, without = (streamed(each, label) for each in (whole, never_unknown))
        if len(with_limits):
            index = whole.classes.index(label)
            yield (
                "Right answers lost to unknown",
                np.mean(without == index) - np.mean(with_limits == index),
            )
        others = taught(estimator, [each for each in trial.shown if each.label != label])
        if len(answers := streamed(others, label)):
            yield "Untaught rows called unknown", np.mean(answers == UNKNOWN_CLASS_INDEX)
        yield "Untaught classes that end the wearing", has_ended[-1]


def moved(estimator: ActivityEstimator, trial: Trial) -> Figures:
    calibration, rate_hz = taught(estimator, trial.shown), trial.signal.rate_hz
    rows = np.concatenate([each.rows for each in trial.scored])
    as_worn = estimator.track(calibration).estimate(rows)
    yield "Unmoved wearings that end", ending_s(as_worn, rate_hz) < np.inf
    yield "  their length, minutes", len(rows) / rate_hz / 60
    yield "  with a channel reported", any(each.kind == "channel" for each in as_worn.occurrences)
    stretches = [rows for each in by_class(estimator, trial).values() for rows in each]
    rows = np.concatenate([stretches[index] for index in RNG.permutation(len(stretches))])
    if estimator.settings.sensor == "imu":
        axis = RNG.standard_normal(3)
        turn = Rotation.from_rotvec(
            RNG.uniform(60, 180) * axis / np.linalg.norm(axis), degrees=True
        )
        rows = turn.apply(rows)
    else:
        rows = np.roll(rows, RNG.integers(2, 7), axis=1)
    noticed_s = ending_s(estimator.track(calibration).estimate(rows), rate_hz)
    yield "Moves noticed", noticed_s < np.inf
    if noticed_s < np.inf:
        yield "  after, seconds", noticed_s


def electrodes(estimator: ActivityEstimator, trial: Trial) -> Figures:
    calibration, stretches = taught(estimator, trial.shown), by_class(estimator, trial)
    rows = np.concatenate([rows for each in stretches.values() for rows in each])
    truths = np.concatenate(
        [np.full(sum(map(len, each)), trial.classes.index(n)) for n, each in stretches.items()]
    )
    hum = np.sin(2 * np.pi * 60 * np.arange(len(rows)) / trial.signal.rate_hz + 1)
    channel = RNG.integers(rows.shape[1])
    faults = {"sound": rows[:, channel], "flat": 0, "railing": 127 * RNG.choice([-1, 1], len(rows))}
    for name, readings in (faults | {"humming": 100 * hum + rows[:, channel]}).items():
        spoilt = rows.copy()
        spoilt[:, channel] = readings
        estimates = estimator.track(calibration).estimate(spoilt)
        yield f"Rows right, one electrode {name}", np.mean(estimates.values[:, 0] == truths)
        yield f"  {name} and reported", any(e.kind == "channel" for e in estimates.occurrences)


def stillness(estimator: ActivityEstimator, recording: Recording) -> Figures:
    """Five minutes of a real still posture."""
    for label, span in recording.stretches():
        if label in ("sitting", "standing", "lying_on_back", "lying_on_right_side"):
            watch = SensorWatch(estimator.modality, recording.signal, recording.signal.channels)
            found = list(watch.push(recording.rows[span].astype(float)))
            yield "Real stillness taken as not worn", any(each.kind == "removed" for each in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folds", type=Path)
    parser.add_argument("--every", type=int, default=1, help="score every nth recording")
    parser.add_argument("--no-meta", action="store_true")
    arguments = parser.parse_args()
    threadpool_limits(1)
    for name, stride in (("guided-imu", 1), ("exercises", 1), ("unseen", 3), ("guided-emg", 1)):
        protocol, figures = PROTOCOLS[name], defaultdict(list)
        targets = targets_with_models(
            name, arguments.data, arguments.folds, meta=not arguments.no_meta
        )
        trials = [
            (model, trial, recording)
            for recordings, model in targets
            for trial, recording in zip(
                protocol.trials(recordings, protocol.cutting(recordings), SHOTS, RNG),
                recordings,
                strict=False,
            )
        ]
        for index, (model, trial, recording) in enumerate(trials):
            estimator, found = ActivityEstimator(model, trial.signal), []
            if name == "unseen":
                found += stillness(estimator, recording)
            if index % (stride * arguments.every) == 0:
                found += [*untaught(estimator, trial), *moved(estimator, trial)]
                found += electrodes(estimator, trial) if name == "guided-emg" else []
            for title, value in found:
                figures[title].append(value)
        print(name)
        for title, values in figures.items():
            print(f"  {title:42}{np.mean(values):8.3f}  of {len(values)}", flush=True)


if __name__ == "__main__":
    main()
