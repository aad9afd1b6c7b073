"""Wearings built from pieces of the real recordings, which hold no long rest or held bend."""

from dataclasses import replace

import numpy as np

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.kinds import Request
from edgeadapt.training.angle.public_set import TWO_CHANNELS
from edgeadapt.training.angle.strokes import at_rows, find_turns, rows_reaching

RATE_HZ = 50


def reading_only(model, channels):
    header = model.header.model_copy(update={"channel_sets": [list(channels)]})
    return replace(model, header=header)


class Worn:
    """A model calibrated on a recording."""

    def __init__(self, model, recording, channels=TWO_CHANNELS, rows=None, **request):
        self.recording = recording.select(channels)
        self.rows, self.true_deg = self.recording.rows, self.recording.flexion_deg
        self.estimator = AngleEstimator(reading_only(model, channels), self.recording.signal)
        given = self.rows if rows is None else rows
        self.calibration = self.estimator.calibrate(given, Request(**request), ())

    def tracker(self):
        return self.estimator.track(self.calibration)

    def estimate(self, *stretches):
        return self.tracker().estimate(np.concatenate(stretches or [self.rows]))

    def flexion_deg(self, *stretches):
        return self.estimate(*stretches).values[:, 0]


def following(recording, wanted_deg, noise=0.7):
    """Readings from the recording's third bend, at each wanted angle, with sensor noise."""
    turns = find_turns(recording.flexion_deg)
    first, last = turns[4:6]
    stroke = recording.flexion_deg[first : last + 1]
    padded = np.concatenate([stroke, np.zeros(len(wanted_deg))])
    wanted = np.concatenate([stroke, wanted_deg])
    rows = first + rows_reaching(padded, [0, len(stroke) - 1], wanted)[len(stroke) :]
    readings = at_rows(recording.rows, rows)
    return np.round(readings + np.random.default_rng(0).normal(0, noise, readings.shape))


def held(recording, flexion_deg, seconds):
    return following(recording, np.full(seconds * RATE_HZ, float(flexion_deg)))


def swinging(recording, low_deg, high_deg, seconds, period_s=2.0):
    phase = np.arange(seconds * RATE_HZ) / RATE_HZ / period_s * 2 * np.pi
    return following(recording, low_deg + (high_deg - low_deg) * (1 - np.cos(phase)) / 2)


def looped(rows, seconds, rate_hz=RATE_HZ):
    return np.resize(rows, (round(seconds * rate_hz), *rows.shape[1:]))


def of_kind(estimates, *kinds):
    return [each for each in estimates.occurrences if each.kind in kinds]
