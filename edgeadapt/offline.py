"""Calibrate, predict and align on arrays, with no daemon: the same estimators that it runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import ModelFile, read_model
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG, Request, activity_name
from edgeadapt.tracking.estimator import (
    Calibration,
    Estimator,
    Example,
    Occurrence,
    ReferenceMotion,
)
from edgeadapt.tracking.samples import Rows, Signal

if TYPE_CHECKING:
    from edgeadapt.angle.references.alignment import Aligned

_BLOCK_ROWS = 4096


@dataclass(frozen=True, slots=True)
class Angles:
    """One value for each row, NaN where there is no estimate."""

    flexion_deg: Rows
    uncertainty_deg: Rows
    velocity_deg_s: Rows
    occurrences: Sequence[Occurrence]
    """Repetitions, channels that failed, and the pad being moved or removed."""
    reason: str = ""
    """Why the last row has no estimate."""

    @property
    def interior_deg(self) -> Rows:
        return STRAIGHT_INTERIOR_DEG - self.flexion_deg


@dataclass(frozen=True, slots=True)
class Activities:
    """One value for each row, None and NaN where there is no estimate."""

    activity: Sequence[str | None]
    confidence: Rows
    occurrences: Sequence[Occurrence]
    reason: str = ""


class CalibratedModel:
    """Follows one wearing: each call to `predict` carries on from the rows before."""

    def __init__(self, estimator: Estimator, calibration: Calibration) -> None:
        self.calibration = calibration
        self._estimator = estimator
        self._tracker = estimator.track(calibration)

    def predict(self, rows: ArrayLike, *, gap_s: float = 0.0) -> Angles | Activities:
        """`gap_s` is the time that is missing just before these rows."""
        readings = _as_rows(rows, self._estimator.signal)
        if gap_s > 0:
            self._tracker.skip(gap_s)
        parts, occurrences = [], []
        for start in range(0, len(readings), _BLOCK_ROWS):
            estimates = self._tracker.estimate(readings[start : start + _BLOCK_ROWS])
            parts.append(estimates.values)
            occurrences += [
                Occurrence(each.kind, start + each.row, each.details)
                for each in estimates.occurrences
            ]
        columns = np.concatenate(parts).T
        if self._estimator.model.header.kind == "angle":
            return Angles(columns[0], columns[1], columns[2], occurrences, estimates.reason)
        indices, places = np.unique(columns[0], return_inverse=True)
        names = np.array([activity_name(index, self.calibration.classes) for index in indices])
        return Activities(names[places].tolist(), columns[1], occurrences, estimates.reason)


@dataclass(frozen=True, slots=True)
class Model:
    estimator: Estimator = field(repr=False)

    def calibrate(
        self,
        rows: ArrayLike,
        *,
        range_deg: tuple[float, float] | None = None,
        reference_deg: ArrayLike | None = None,
        examples: Mapping[str, ArrayLike] | Sequence[tuple[ArrayLike, ArrayLike] | Example] = (),
    ) -> CalibratedModel:
        """Adapt to the rows of a wearing, or raise `CalibrationRefused`.

        `reference_deg` is the true flexion of these rows, NaN where it is not known. `examples`
        are from this wearing or earlier ones: rows for each activity's name, or for angles, pairs
        of rows and their `reference_deg`.
        """
        estimator, signal = self.estimator, self.estimator.signal
        readings = _as_rows(rows, signal)
        if isinstance(examples, Mapping):
            shown = [
                Example(name, _as_rows(each, signal), signal) for name, each in examples.items()
            ]
        else:
            shown = [
                each if isinstance(each, Example) else _angle_example(each, signal)
                for each in examples
            ]
        if reference_deg is not None:
            shown.append(replace(_angle_example((readings, reference_deg), signal), fresh=True))
        _refuse_unsuitable(estimator.model, shown)
        request = Request(range_deg=range_deg)
        estimator.steps(request)  # Refuses a request that does not suit the model.
        calibration = estimator.calibrate(readings, request, shown)
        if estimator.refiner:
            with suppress(CalibrationRefused):  # As in the daemon, the first one then stands.
                calibration = estimator.refiner.refine(calibration, readings, shown)
        return CalibratedModel(estimator, calibration)


def load_model(
    model: str | Path | ModelFile = "elbow",
    *,
    channels: Sequence[str],
    rate_hz: float,
    units: str | None = None,
    ring: bool | None = None,
    mains_hz: float = 50.0,
    joint: str | None = None,
) -> Model:
    """A shipped model or a model file, for rows whose columns are `channels`."""
    _check_rate(rate_hz)
    loaded = model if isinstance(model, ModelFile) else read_model(model)
    signal = Signal(tuple(channels), rate_hz, units, ring, mains_hz, joint)
    return Model(bind_estimator(loaded, signal))


def align(
    rows: ArrayLike,
    reference: ArrayLike,
    *,
    rate_hz: float,
    reference_rate_hz: float,
    time_s: Rows | None = None,
    reference_time_s: Rows | None = None,
    convention: str | None = None,
    units: str | None = None,
    start_deg: float = 0.0,
    joint: str | None = None,
    readings_rise: bool | None = None,
) -> "Aligned":
    """The true flexion of each row, from a reference that was recorded on another clock.

    `reference` is an angle for each of its rows, or else the three or six columns of an IMU on
    the lower segment, which begins at `start_deg`. Rising times may be given for rows that are
    not evenly spaced. Raises `CalibrationRefused` if the two do not match.
    """
    from edgeadapt.angle.joints import joint_named
    from edgeadapt.angle.references.recorded import align_angles, align_imu
    from edgeadapt.angle.references.series import Series

    def timed(given: ArrayLike, its_hz: float, times: Rows | None, name: str) -> Series:
        _check_rate(its_hz)
        values = _as_array(given, name)  # Not copied: it may be hours long.
        if values.ndim not in (1, 2) or not values.size:
            raise EdgeAdaptError(
                f"{name} must have a row for each sample, not the shape {values.shape}."
            )
        times = np.arange(len(values)) / its_hz if times is None else _as_numbers(times, "Times")
        if times.shape != (len(values),) or not (np.diff(times) > 0).all():
            raise EdgeAdaptError(
                f"{name} must have one time for each row, and each later than the last."
            )
        return Series(times, values)

    readings = timed(rows, rate_hz, time_s, "The readings")
    times, values = timed(reference, reference_rate_hz, reference_time_s, "The reference")
    if values.size == len(values):
        return align_angles(readings, Series(times, values.ravel()), joint_named(joint), convention)
    imu = ReferenceMotion("the IMU", times, values, Signal((), reference_rate_hz, units))
    return align_imu(readings, imu, joint_named(joint), start_deg, readings_rise)


def examples_from_labels(rows: Rows, labels: Sequence[str], signal: Signal) -> list[Example]:
    """An example for each run of rows with the same label. Rows with no label are left out."""
    examples, start = [], 0
    for label, run in groupby(labels):
        end = start + sum(1 for _ in run)
        if label:
            examples.append(Example(label, rows[start:end], signal))
        start = end
    return examples


def _refuse_unsuitable(model: ModelFile, examples: Sequence[Example]) -> None:
    gives_angles = model.header.kind == "angle"
    if any((each.truth is not None) != gives_angles for each in examples) or not (
        examples or gives_angles
    ):
        raise EdgeAdaptError(
            f"The model {model.name} takes examples of angles: (rows, reference_deg)."
            if gives_angles
            else f"The model {model.name} needs labelled examples: {{activity: rows}}."
        )


def _angle_example(pair: tuple[ArrayLike, ArrayLike], signal: Signal) -> Example:
    if len(pair) != 2:
        raise EdgeAdaptError("Each example of angles must be a pair: (rows, reference_deg).")
    rows, truth = _as_rows(pair[0], signal), _as_numbers(pair[1], "reference_deg")
    if truth.shape != (len(rows),):
        raise EdgeAdaptError(
            f"reference_deg must have one value for each of {len(rows)} rows, not {truth.shape}."
        )
    return Example("", rows, signal, truth)


def _check_rate(rate_hz: float) -> None:
    if not 0 < rate_hz < np.inf:
        raise EdgeAdaptError(f"The rate must be a positive number of Hz, not {rate_hz}.")


def _as_rows(given: ArrayLike, signal: Signal) -> Rows:
    rows = _as_numbers(given, "Readings")
    if rows.ndim != 2 or rows.shape[1] != len(signal.channels) or len(rows) == 0:
        raise EdgeAdaptError(
            f"Readings must have the shape (rows, {len(signal.channels)}): "
            f"{', '.join(signal.channels)}. These have the shape {rows.shape}."
        )
    return rows


def _as_numbers(given: ArrayLike, name: str) -> Rows:
    """A copy, with NaN for infinity."""
    numbers = _as_array(given, name)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _as_array(given: ArrayLike, name: str) -> Rows:
    try:
        return np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise EdgeAdaptError(f"{name} must be an array of numbers ({error}).") from None
