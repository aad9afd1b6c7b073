"""Scoring one trial, through the estimator that the daemon runs or through the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeadapt.activity.estimator import ActivityEstimator
from edgeadapt.activity.heads import Confusion, confusion_counts
from edgeadapt.activity.windows import Indices, Windows
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.activity.baseline import classify_classically
from edgeadapt.evaluation.activity.trials import Cutting, Trial
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import UNKNOWN_CLASS_INDEX, Request
from edgeadapt.tracking.estimator import Calibration, Example

_FILLING_WINDOWS = 1.125  # Resampling delays the first answer by a few rows.


@dataclass(frozen=True, slots=True)
class Live:
    confusion: Confusion
    """Of every row, so the time that the answer takes to change counts against it."""
    delays_s: Sequence[float]
    """From each change of label to the right answer; infinite if that never comes."""


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: str
    classes: Sequence[str]
    confusion: Confusion
    classical: Confusion
    refusal: str | None = None
    """After a refusal, every window counts as wrong."""
    live: Live | None = None
    forced: Confusion | None = None
    """With `unknown` ruled out, so that the likeliest class is always the answer."""
    replayed: "Outcome | None" = None
    """After the long replay. If that was dropped, it has a refusal and the first scores."""


def run_trial(
    model: ModelFile, trial: Trial, seed: int = 0, live: bool = False, replay: bool = False
) -> Outcome:
    """Windows do not overlap, and each is classified alone."""
    if not trial.scored:
        raise EdgeAdaptError(
            f"{trial.name} has no labelled windows left to score. Check --label, or give "
            "fewer --shots or longer recordings."
        )
    if len(trial.classes) < 2:
        raise EdgeAdaptError(
            f"{trial.name} shows only {trial.classes[0]!r} for a whole window, and scoring takes "
            "two activities or more. Check --label, or put one wearing's activities in one file."
        )
    estimator, classes = ActivityEstimator(model, trial.signal, seed), trial.classes
    windows, truths = _windows(estimator, trial.scored, classes)
    baseline = classify_classically(
        estimator.settings.sensor, *_windows(estimator, trial.shown, classes), windows
    )
    classical = confusion_counts(truths, baseline, len(classes))
    try:
        calibration = _calibrate(estimator, trial)
    except CalibrationRefused as refusal:
        missed = confusion_counts(truths, np.full_like(truths, UNKNOWN_CLASS_INDEX), len(classes))
        return Outcome(trial.name, classes, missed, classical, str(refusal))

    def scored(calibration: Calibration) -> Outcome:
        recogniser = estimator.recogniser(calibration)
        described = recogniser.describe(windows)
        votes = recogniser.heads.vote(described)[0][:, : len(classes)] + recogniser.log_priors
        # The last column, `unknown`, is also the last of the counts.
        confusion, forced = (
            confusion_counts(truths, each.argmax(axis=1), len(classes))
            for each in (recogniser.judge(described), votes)
        )
        streamed = _stream(estimator, calibration, trial) if live else None
        return Outcome(trial.name, classes, confusion, classical, live=streamed, forced=forced)

    first = scored(calibration)
    if not (replay and estimator.refiner):
        return first
    gathered = trial.gathered
    if gathered is None:
        gathered = np.concatenate([each.rows for each in trial.scored])
    try:
        replayed = scored(estimator.refiner.refine(calibration, gathered, trial.shown))
    except CalibrationRefused as refusal:
        replayed = replace(first, refusal=str(refusal))
    return replace(first, replayed=replayed)


def _calibrate(estimator: ActivityEstimator, trial: Trial) -> Calibration:
    if trial.unlabelled is not None:
        return estimator.calibrate(trial.unlabelled, Request(prompted=trial.prompted), trial.shown)
    rows = np.concatenate([example.rows for example in trial.shown])
    return estimator.calibrate(rows, Request(teach=trial.classes), trial.shown)


def _windows(
    estimator: ActivityEstimator, stretches: Sequence[Example], classes: Sequence[str]
) -> tuple[Windows, Indices]:
    cutter, length = estimator.cutter, estimator.settings.window_rows
    windows, labels = [], []
    for stretch in stretches:
        rows = cutter.conditioned(stretch.rows, stretch.signal)
        count = len(stretch.rows) // Cutting(cutter.window_s).window_rows(stretch.signal)
        # Resampling shortens a stretch by a few rows, which its last window makes up for.
        for start in np.minimum(np.arange(count) * length, max(0, len(rows) - length)):
            window = rows[start : start + length]
            if len(window) == length and not np.isnan(window).any():
                windows.append(window)
                labels.append(classes.index(stretch.label))
    if not windows:
        raise EdgeAdaptError("Every labelled window has a hole in it. Check the channels' columns.")
    return np.array(windows), np.array(labels)


def _stream(estimator: ActivityEstimator, calibration: Calibration, trial: Trial) -> Live:
    """Plays the scored stretches back to back, so that each change of label is instant."""
    tracker, classes = estimator.track(calibration), trial.classes
    confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
    delays_s, previous = [], None
    for stretch in trial.scored:
        truth = classes.index(stretch.label)
        if trial.apart:
            tracker.skip(np.inf)
        indices = tracker.estimate(stretch.rows).values[:, 0]
        if trial.apart:
            indices = indices[
                round(_FILLING_WINDOWS * estimator.cutter.window_s * trial.signal.rate_hz) :
            ]
        answers = np.nan_to_num(indices, nan=UNKNOWN_CLASS_INDEX).astype(np.intp)
        confusion += confusion_counts(np.full_like(answers, truth), answers, len(classes))
        if previous not in (None, truth) and not trial.apart:
            right = np.flatnonzero(answers == truth)
            delays_s.append(right[0] / trial.signal.rate_hz if len(right) else np.inf)
        previous = truth
    return Live(confusion, delays_s)
