"""Simulated activities, so that these tests need no recordings."""

from dataclasses import replace

import numpy as np

from edgeadapt.activity.estimator import ActivityEstimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import Request, activity_name
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal

IMU = Signal(("acc_x", "acc_y", "acc_z"), 50, "g")
ARMBAND = Signal(tuple(f"emg_{number}" for number in range(1, 9)), 200, "counts", ring=True)
PAD = Signal(("r1", "r6"), 30, "counts")

# Gravity's direction, the stride's rate in Hz, and its size on each axis in g.
MOVEMENTS = {
    "stand": ((0, 1, 0), 1, (0, 0, 0)),
    "sit": ((0, 0.2, 0.98), 1, (0, 0, 0)),
    "lie": ((-0.8, -0.6, 0), 1, (0, 0, 0)),
    "walk": ((0, 1, 0), 1, (0.1, 0.4, 0.25)),
    "run": ((0, 0.98, -0.2), 1.4, (0.3, 1.1, 0.5)),
    "shake": ((0, 1, 0), 3.5, (2.5, 0.2, 0.2)),
}
# Each electrode's level, in counts.
GESTURES = {
    "rest": (2, 2, 2, 2, 2, 2, 2, 2),
    "flex": (40, 25, 8, 4, 3, 3, 4, 12),
    "extend": (3, 4, 6, 30, 45, 10, 5, 3),
    "fist": (25, 30, 35, 15, 20, 10, 40, 15),
    "pinch": (3, 3, 4, 3, 3, 18, 9, 4),
}


def moving(name, seconds, seed=0, rate_hz=50):
    down, stride_hz, sizes = MOVEMENTS[name]
    rng, count = np.random.default_rng(seed), round(seconds * rate_hz)
    phase = 2 * np.pi * stride_hz * (np.arange(count) / rate_hz + rng.random())[:, None]
    stride = np.sin(phase + np.array([0, 1, 2])) + 0.5 * np.cos(2 * phase)
    breathing = 0.004 * np.sin(0.25 * phase / stride_hz)
    return down + breathing + stride * sizes + rng.normal(0, 0.01, (count, 3))


def gesturing(name, seconds, seed=0, rate_hz=200):
    rng = np.random.default_rng([seed, *name.encode()])
    return rng.normal(0, GESTURES[name], (round(seconds * rate_hz), 8))


def examples_of(make, names, seconds, signal):
    return [Example(name, make(name, seconds, rate_hz=signal.rate_hz), signal) for name in names]


ACTIVITIES = ("sit", "stand", "walk", "run")
IMU_EXAMPLES = examples_of(moving, ACTIVITIES, 20, IMU)
EMG_EXAMPLES = examples_of(gesturing, GESTURES, 3, ARMBAND)


def in_turn(make, names, seconds):
    return np.concatenate([make(name, seconds, seed=1) for name in names])


def with_settings(model, **changes):
    settings = model.header.settings | changes
    if settings["head"] == "linear":  # The published method replays on views of one window.
        settings["replay"] = {"steps": 3, "learning_rate": 0.02}
    return replace(model, header=model.header.model_copy(update={"settings": settings}))


def bound(model, signal, **changes):
    return ActivityEstimator(with_settings(read_model(model), **changes), signal)


def teach(estimator, examples):
    names = tuple(dict.fromkeys(example.label for example in examples))
    return estimator.calibrate(examples[0].rows, Request(teach=names), examples)


def answers(estimator, calibration, rows):
    indices = estimator.track(calibration).estimate(rows).values[:, 0]
    return [activity_name(index, calibration.classes) for index in indices]


def usual_answer(estimator, calibration, rows):
    given = [name for name in answers(estimator, calibration, rows) if name]
    return max(set(given), key=given.count)
