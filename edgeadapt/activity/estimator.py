"""An activity model bound to one signal: teaching, re-adapting and tracking."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.activity.conditioning import Conditioner
from edgeadapt.activity.methods import METHODS
from edgeadapt.activity.modalities import modality_for
from edgeadapt.activity.prompts import teaching_steps, unlabelled_step
from edgeadapt.activity.recogniser import Learner, Recogniser
from edgeadapt.activity.selection import (
    WindowCutter,
    labelled_windows,
    refuse_flat,
    unlabelled_windows,
)
from edgeadapt.activity.selfreplay.embedder import Embedder
from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.activity.tracker import ActivityTracker
from edgeadapt.activity.verdict import in_words, refuse_guesswork, summarise
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.estimator import Calibration, Evidence, Example, Refiner, Shown, Step
from edgeadapt.tracking.samples import Rows, Signal

# How much of the unlabelled prompt's length must be movement.
_PROMPTED_MOVING_SHARE, _UNPROMPTED_MOVING_SHARE = 0.25, 0.5


class ActivityEstimator:
    needs_examples = True
    refiner: Refiner | None = None

    def __init__(self, model: ModelFile, signal: Signal, seed: int = 0) -> None:
        self.model, self.signal, self._seed = model, signal, seed
        self.settings = read_activity_settings(model)
        self._modality = modality_for(model, signal.ring)
        self._method = method = METHODS[self.settings.head]
        self.cutter = WindowCutter(model, self._modality)
        self._columns = signal.columns_for(model.name, model.header.channel_sets)
        has_features = method.takes_features and self.settings.features
        self._learner = Learner(self._modality, Embedder(model), method.fit_embedding, has_features)
        Conditioner(signal, self._modality)  # Refuses a rate or units that cannot be converted.
        self._unlabelled_step = unlabelled_step(self.cutter.window_s)
        self.buffer_s = 2.0 * self._unlabelled_step.duration_s

    def steps(self, request: Request) -> Sequence[Step]:
        if request.range_deg or request.poses_deg:
            raise EdgeAdaptError(
                f"A range or poses are for angles, and {self.model.name} gives activities. "
                "Leave them out."
            )
        if request.teach:
            return teaching_steps(request.teach, self.cutter.window_s)
        return [self._unlabelled_step]

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        share = _PROMPTED_MOVING_SHARE if prompted else _UNPROMPTED_MOVING_SHARE
        needed_s = share * self._unlabelled_step.duration_s
        moving_s = self._modality.moving_s(rows[:, self._columns], self.signal.rate_hz)
        if moving_s >= needed_s:
            return Evidence(enough=True, progress=1.0)
        return Evidence(False, moving_s / needed_s, self._modality.advice)

    def examples_in(self, shown: Shown, request: Request) -> Sequence[Example]:
        return shown.labelled(self.signal)

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        """With `request.teach` the examples are of this wearing, and `rows` add nothing."""
        if not examples:
            raise CalibrationRefused(
                "No activities have been taught yet. Run `edgeadapt calibrate --teach a,b,c`."
            )
        unlabelled = None if request.teach else unlabelled_windows(self.cutter, (rows, self.signal))
        classes, labelled = labelled_windows(self.cutter, examples, self._method.overlaps)
        size = self._modality.size(labelled.windows)
        refuse_flat(labelled.windows, size, "examples")
        for windows in (labelled.windows, unlabelled):
            if windows is not None:
                windows /= size
        fit = self._method.adapt(
            replace(self._learner, size=size), labelled, unlabelled, self._seed
        )
        summary = summarise(fit, classes, taught=bool(request.teach))
        if request.teach:
            refuse_guesswork(summary, self._method.least_above_chance)
        pose = {"pose": fit.placement.pose} if fit.placement else {}
        return Calibration(fit.recogniser.arrays() | pose, in_words(summary), summary, classes)

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        """Poses are against the examples, so teaching anew, or an unknown pose, tells nothing."""
        before, after = earlier.arrays.get("pose"), later.arrays.get("pose")
        if after is None or (before is None and not earlier.summary["taught"]):
            return False
        change = after - (np.eye(len(after)) if before is None else before)
        return bool(np.linalg.norm(change, axis=0).max() > self._modality.moved_beyond)

    def recogniser(self, calibration: Calibration) -> Recogniser:
        return Recogniser.restored(self._learner, calibration.arrays)

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> ActivityTracker:
        return ActivityTracker(
            self.recogniser(calibration),
            calibration.classes,
            self._columns,
            self.signal,
        )
