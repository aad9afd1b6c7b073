"""An activity model bound to one signal: teaching, re-adapting and tracking."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.activity.adaptation import fit_wearing
from edgeadapt.activity.class_names import check_class_names, name_key
from edgeadapt.activity.conditioning import Conditioner
from edgeadapt.activity.embedding import Embedder
from edgeadapt.activity.evidence import assess_movement
from edgeadapt.activity.modalities import modality_for
from edgeadapt.activity.recogniser import Learner, Recogniser, named_under
from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.activity.tracker import ActivityTracker
from edgeadapt.activity.units import refuse_implausible_size
from edgeadapt.activity.verdict import in_words, summarise
from edgeadapt.activity.windowing import Labelled, WindowCutter, Windows, spread
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.estimator import (
    UNKNOWN_ACTIVITY,
    Calibration,
    Evidence,
    Example,
    Json,
    Request,
    Step,
)
from edgeadapt.tracking.samples import Rows, Signal

_COUNTDOWN_S = 3.0
_REACTION_S = 1.0
_LESSON_WINDOWS = 10
_LESSON_S = (6.0, 30.0)
_TOUR_WINDOWS = 25
_SHORTEST_TOUR_S = 45.0
_MOVING_SHARE_OF_A_TOUR = 0.5
_EXAMPLE_WINDOWS = 480
_FEWEST_IN_A_CLASS = 10
_MOST_IN_A_CLASS = 80
_UNLABELLED_WINDOWS = 800
_FEWEST_UNLABELLED = 10
_ABOVE_CHANCE = 0.1


class ActivityEstimator:
    needs_examples = True

    def __init__(self, model: ModelFile, signal: Signal, seed: int = 0) -> None:
        self.model, self.signal, self._seed = model, signal, seed
        self.settings = read_activity_settings(model)
        self.cutter = WindowCutter(model, self.settings)
        self._columns = signal.columns_for(model.name, model.header.channel_sets)
        self._embedder = Embedder(model)
        self._modality = modality_for(
            self.settings, model.header.rate_hz, len(self._columns), signal.ring
        )
        self._new_conditioner()  # Refuses a rate or units that cannot be converted.
        self._tour_s = round(max(_SHORTEST_TOUR_S, _TOUR_WINDOWS * self.cutter.window_s))
        self.buffer_s = 2.0 * self._tour_s

    def steps(self, request: Request) -> Sequence[Step]:
        if request.range_deg or request.poses_deg:
            raise EdgeAdaptError(
                f"A range or poses are for angles, and {self.model.name} gives activities. "
                "Leave them out."
            )
        if not request.teach:
            prompt = "Go through all the activities that you taught, in any order"
            return [Step(prompt, self._tour_s, countdown_s=_COUNTDOWN_S)]
        check_class_names(request.teach)
        window_s = self.cutter.window_s
        lesson_s = max(float(np.clip(_LESSON_WINDOWS * window_s, *_LESSON_S)), 4 * window_s)
        return [
            Step(
                f"{name}, until the next prompt",
                lesson_s,
                False,
                _COUNTDOWN_S,
                _REACTION_S,
                label=name,
            )
            for name in request.teach
        ]

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        needed_s = self._tour_s * _MOVING_SHARE_OF_A_TOUR * (0.5 if prompted else 1.0)
        readings = rows[:, self._columns]
        return assess_movement(readings, self.signal.rate_hz, self.settings.sensor, needed_s)

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        """With `request.teach` the examples are of this wearing, and `rows` add nothing."""
        if not examples:
            raise CalibrationRefused(
                "No activities have been taught yet. Run `edgeadapt calibrate --teach a,b,c`."
            )
        unlabelled = None if request.teach else self._unlabelled_windows(rows)
        classes, labelled = self._labelled_windows(examples)
        size = self._modality.size(labelled.windows)
        fit = fit_wearing(
            Learner(self.settings, self._modality, self._embedder, size),
            replace(labelled, windows=labelled.windows / size),
            None if unlabelled is None else unlabelled / size,
            self._seed,
        )
        summary = summarise(fit, classes, taught=bool(request.teach))
        if request.teach and self.settings.head != "linear":
            _refuse_guesswork(summary)
        pose = {"pose": fit.placement.pose} if fit.placement else {}
        return Calibration(fit.recogniser.arrays() | pose, in_words(summary), summary, classes)

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        """Poses are against the examples, so teaching anew, or an unknown pose, tells nothing."""
        if "pose" not in later.arrays or not (
            earlier.summary["taught"] or "pose" in earlier.arrays
        ):
            return False
        pose = later.arrays["pose"]
        change = pose - earlier.arrays.get("pose", np.eye(len(pose)))
        return bool(np.linalg.norm(change, axis=0).max() > self._modality.moved_beyond)

    def recogniser(self, calibration: Calibration) -> Recogniser:
        arrays = calibration.arrays
        embedder = Embedder(self.model, named_under("encoder", arrays))
        learner = Learner(self.settings, self._modality, embedder, float(arrays["size"][0]))
        heads = {name: named_under(name, arrays) for name in ("embedding", "features")}
        known = arrays["known_outlines"], arrays["known_labels"], float(arrays["unknown_beyond"][0])
        return Recogniser(learner, heads, arrays["log_priors"], *known)

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> ActivityTracker:
        return ActivityTracker(
            self.recogniser(calibration),
            calibration.classes,
            self._columns,
            self._new_conditioner,
            self.model.header.rate_hz,
        )

    def _new_conditioner(self) -> Conditioner:
        header, sensor = self.model.header, self.settings.sensor
        return Conditioner(self.signal, sensor, header.rate_hz, header.units, len(self._columns))

    def _labelled_windows(self, examples: Sequence[Example]) -> tuple[tuple[str, ...], Labelled]:
        by_class: dict[str, list[Example]] = {}
        for example in examples:
            by_class.setdefault(name_key(example.label), []).append(example)
        by_class.pop(UNKNOWN_ACTIVITY, None)
        classes = tuple(shown[0].label.strip() for shown in by_class.values())
        check_class_names(classes)
        self._refuse_wrong_units([(each.rows, each.signal) for each in examples])
        limit = int(np.clip(_EXAMPLE_WINDOWS // len(classes), _FEWEST_IN_A_CLASS, _MOST_IN_A_CLASS))
        overlaps = 1 if self.settings.head == "linear" else 4
        cuts = [
            self.cutter.cut([(each.rows, each.signal) for each in shown], limit, overlaps)
            for shown in by_class.values()
        ]
        for name, (windows, _) in zip(classes, cuts, strict=True):
            if not len(windows):
                raise CalibrationRefused(
                    f"There is no unbroken {self.cutter.window_s:.2g} s of {name!r}, with every "
                    "channel present. Show it for longer, and check the sensor's link."
                )
        windows, starts = map(np.concatenate, zip(*cuts, strict=True))
        _refuse_flat(windows, "examples")
        labels = np.repeat(np.arange(len(classes)), [len(each) for each, _ in cuts])
        return classes, Labelled(windows, labels, starts)

    def _unlabelled_windows(self, rows: Rows) -> Windows | None:
        """None if there are too few to learn anything from."""
        self._refuse_wrong_units([(rows, self.signal)])
        windows, _ = self.cutter.cut([(rows, self.signal)], _UNLABELLED_WINDOWS, overlaps=2)
        if not len(windows):
            raise CalibrationRefused(
                f"The readings hold no unbroken {self.cutter.window_s:.2g} s with every channel "
                "present. Record for longer, and check the sensor's link."
            )
        _refuse_flat(windows, "readings")
        return windows if len(windows) >= _FEWEST_UNLABELLED else None

    def _refuse_wrong_units(self, stretches: Sequence[tuple[Rows, Signal]]) -> None:
        for signal in dict.fromkeys(signal for _, signal in stretches):
            parts = spread([rows for rows, each in stretches if each == signal], 200)
            sample = np.concatenate([rows[:: len(rows) // 2000 + 1] for rows in parts])
            units = signal.units or self.model.header.units
            readings = self.cutter.readings(sample, signal)
            refuse_implausible_size(readings, self.settings.sensor, units)


def _refuse_flat(windows: Windows, what: str) -> None:
    if windows.std(axis=(0, 1)).max() <= 1e-7 * (np.abs(windows).max() + 1):
        raise CalibrationRefused(
            f"The {what} never change. Check that the sensor is worn, and the channels' names."
        )


def _refuse_guesswork(summary: Json) -> None:
    score = summary["score"]
    if score is not None and score < 1 / len(summary["classes"]) + _ABOVE_CHANCE:
        raise CalibrationRefused(
            f"The activities could not be told apart (cross-validated score {score:.2f}). Check "
            "that the sensor is worn, do each one when it is prompted, and teach again."
        )
