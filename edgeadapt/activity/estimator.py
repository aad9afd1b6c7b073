"""An activity model bound to one signal: teaching, adapting to a wearing, and tracking."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from edgeadapt.activity.adaptation import METHODS
from edgeadapt.activity.conditioning import Conditioner
from edgeadapt.activity.modalities import modality_for
from edgeadapt.activity.prompts import check_class_names, name_key, teaching_steps, unlabelled_step
from edgeadapt.activity.recogniser import (
    CALIBRATION_VERSION,
    Channels,
    Learner,
    Recogniser,
    without,
)
from edgeadapt.activity.refinement import refine
from edgeadapt.activity.selection import (
    MOST_REPLAYED,
    Stretch,
    WindowCutter,
    by_class,
    check_readings,
    labelled_windows,
    refuse_flat,
    stretches_of,
    unlabelled_windows,
    windows_to_replay,
)
from edgeadapt.activity.selfreplay.embedder import Embedder
from edgeadapt.activity.tracker import ActivityTracker
from edgeadapt.activity.verdict import in_words, refuse_guesswork, summarise
from edgeadapt.activity.windows import Labelled
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.estimator import Calibration, Evidence, Example, Refiner, Shown, Step
from edgeadapt.tracking.samples import Rows, Signal

# How much of the unlabelled prompt's length must be movement.
_PROMPTED_MOVING_SHARE, _UNPROMPTED_MOVING_SHARE = 0.25, 0.5
_MOVING_WINDOWS_TO_REPLAY = 100


class ActivityEstimator:
    needs_examples = True

    def __init__(self, model: ModelFile, signal: Signal, seed: int = 0) -> None:
        self.model, self.signal, self.seed = model, signal, seed
        self.modality = modality = modality_for(model, signal.ring)
        self.settings, self.cutter = modality.settings, WindowCutter(model, modality)
        self._method = method = METHODS[self.settings.head]
        self._columns = signal.columns_for(model.name, model.header.channel_sets)
        has_features = method.takes_features and self.settings.features
        self._learner = Learner(modality, Embedder(model), method.fit_embedding, has_features)
        Conditioner(signal, modality)  # Refuses a rate or units that cannot be converted.
        self._unlabelled_step = unlabelled_step(self.cutter.window_s)
        self.buffer_s = 2.0 * self._unlabelled_step.duration_s
        replays = method.replays_later and self.settings.replay.steps
        self.refiner: Refiner | None = _LongReplay(self) if replays else None

    def steps(self, request: Request) -> Sequence[Step]:
        if request.kind == "angle" or request.range_deg or request.poses_deg:
            raise EdgeAdaptError(
                f"A range, poses or a reference are for angles, and {self.model.name} gives "
                "activities. Leave them out."
            )
        if not request.teach:
            return [self._unlabelled_step]
        rounds = self.modality.teaching_rounds
        return teaching_steps(request.teach, self.cutter.window_s, rounds, request.adds)

    def moving_s(self, rows: Rows) -> float:
        return self.modality.moving_s(rows, self._columns, self.signal.rate_hz)

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        share = _PROMPTED_MOVING_SHARE if prompted else _UNPROMPTED_MOVING_SHARE
        progress = self.moving_s(rows) / (share * self._unlabelled_step.duration_s)
        return (
            Evidence(True, 1.0)
            if progress >= 1
            else Evidence(False, progress, self.modality.advice)
        )

    def examples_in(self, shown: Shown, request: Request) -> Sequence[Example]:
        """When adding, the unlabelled rows are kept too, to relate the two placements later."""
        steps = [(replace(step, label=step.label or ""), span) for step, span in shown.steps]
        return (replace(shown, steps=steps) if request.adds else shown).labelled(self.signal)

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        """With `request.teach` the last examples are of this wearing, and `rows` add nothing."""
        if not examples:
            raise CalibrationRefused(
                "No activities have been taught yet. Run `edgeadapt calibrate --teach a,b,c`."
            )
        stretch = (rows, self.signal)
        dead_then = self._faulty(stretches_of(examples))
        dead_now = () if request.teach else self._faulty([stretch])
        unlabelled = None if request.teach else unlabelled_windows(self.cutter, stretch)
        classes, labelled, size = self._at_latest_placement(examples, dead_then)
        if unlabelled is not None:
            unlabelled = without(unlabelled, dead_now) / size
        learner = replace(self._learner, size=size)
        adapted = self._method.adapt(learner, labelled, unlabelled, request.prompted, self.seed)
        summary = summarise(adapted, classes, taught=bool(request.teach))
        if request.teach:
            refuse_guesswork(summary, self._method.least_above_chance)
        recogniser, placement = adapted.recogniser, adapted.placement
        if dead_then and placement:  # What was never taught has turned with the armband.
            dead_then = tuple(np.flatnonzero(placement.pose[:, dead_then].sum(1) >= 0.5).tolist())
        if dead := tuple(sorted({*dead_then, *dead_now})):
            recogniser = recogniser.refitted(dead)
        arrays = recogniser.arrays() | ({"pose": placement.pose} if placement else {})
        verdict = in_words(
            summary, placement, [self.signal.channels[self._columns[c]] for c in dead]
        )
        return Calibration(arrays, verdict, summary, classes, CALIBRATION_VERSION)

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        """Poses are against the examples, so teaching anew, or an unknown pose, tells nothing."""
        before, after = earlier.arrays.get("pose"), later.arrays.get("pose")
        if after is None or (before is None and not earlier.summary["taught"]):
            return False
        change = after - (np.eye(len(after)) if before is None else before)
        return bool(np.linalg.norm(change, axis=0).max() > self.modality.moved_beyond)

    def recogniser(self, calibration: Calibration) -> Recogniser:
        return Recogniser.restored(self._learner, calibration.arrays)

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> ActivityTracker:
        must_wait = calibration.summary.get("unverified") and self.modality.needs_placement
        is_placed = not must_wait or bool((snapshot or {}).get("is_placed"))
        recogniser, classes = self.recogniser(calibration), calibration.classes
        return ActivityTracker(recogniser, classes, self._columns, self.signal, is_placed)

    def _faulty(self, stretches: Sequence[Stretch]) -> Channels:
        """The channels to do without. Others that are faulty are left to the tracker's watch."""
        faulty = tuple(sorted(check_readings(self.cutter, stretches, self.signal)))
        return faulty if self.modality.can_do_without(faulty) else ()

    def _at_latest_placement(
        self, examples: Sequence[Example], dead: Channels
    ) -> tuple[tuple[str, ...], Labelled, float]:
        """The classes, their windows at unit size, and that size.

        An example with no label opens each later addition, and shows how the sensor then sat.
        """
        classes = tuple(by_class(examples))
        check_class_names(classes)
        openings = [index for index, each in enumerate(examples) if not each.label]
        labelled: Labelled | None = None
        for start, stop in pairwise([0, *openings, len(examples)]):
            redone = {name_key(each.label) for each in examples[stop:]} - {""}
            group = [each for each in examples[start:stop] if name_key(each.label) not in redone]
            if not by_class(group):
                continue
            added = labelled_windows(self.cutter, group, classes, self._method.overlaps)
            added = replace(added, windows=without(added.windows, dead))
            labelled = (
                added if labelled is None else self._moved_to(labelled, group[0]).joined(added)
            )
        assert labelled is not None
        windows = labelled.windows
        size = self.modality.size(windows)
        refuse_flat(windows, min(size, windows.std(axis=(0, 1)).max()), "examples")
        windows /= size
        return classes, labelled, size

    def _moved_to(self, labelled: Labelled, opening: Example) -> Labelled:
        """With too little to tell by, the sensor is taken not to have moved."""
        unlabelled = unlabelled_windows(self.cutter, (opening.rows, opening.signal))
        size = self.modality.size(labelled.windows)
        is_present = np.bincount(labelled.labels) > 0
        if is_present.sum() < 2:
            return labelled
        labels, names = (
            np.cumsum(is_present)[labelled.labels] - 1,
            compress(labelled.names, is_present),
        )
        present = Labelled(labelled.windows / size, labels, labelled.starts, list(names))
        placement = self.modality.place(present, unlabelled / size, True)
        if placement is None:
            return labelled
        return replace(labelled, windows=placement.examples * (size * placement.gain))


class _LongReplay:
    def __init__(self, estimator: ActivityEstimator) -> None:
        self._estimator = estimator
        self.buffer_s = MOST_REPLAYED * estimator.cutter.window_s

    def has_enough(self, rows: Rows) -> bool:
        needed_s = _MOVING_WINDOWS_TO_REPLAY * self._estimator.cutter.window_s
        is_long_enough = len(rows) >= needed_s * self._estimator.signal.rate_hz
        return is_long_enough and self._estimator.moving_s(rows) >= needed_s

    def refine(self, first: Calibration, rows: Rows, examples: Sequence[Example]) -> Calibration:
        estimator = self._estimator
        if first.summary["unverified"] or first.version < CALIBRATION_VERSION:
            first = estimator.calibrate(rows, Request(), examples)
        if first.summary["unverified"]:
            raise CalibrationRefused("Too few of the taught activities were seen to replay them.")
        recogniser = estimator.recogniser(first)
        faulty = check_readings(estimator.cutter, [(rows, estimator.signal)], estimator.signal)
        if not faulty.issubset(recogniser.learner.dead):
            raise CalibrationRefused("A channel was faulty, so its readings were not replayed.")
        windows = windows_to_replay(estimator.cutter, rows, estimator.signal)
        windows /= recogniser.learner.size
        refined, count = refine(recogniser, windows, estimator.seed)
        summary = first.summary | {"replay_kept": True, "self_taught_windows": count}
        verdict = f"{first.verdict} Refined by replaying {len(windows)} unlabelled windows."
        arrays = {**first.arrays, **refined.arrays()}
        return replace(first, arrays=arrays, verdict=verdict, summary=summary)
