"""Load, calibrate and predict on arrays, with no daemon: the same estimators that it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import ModelFile, read_model
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG, Request, activity_name
from edgeadapt.tracking.estimator import Calibration, Estimator, Example, Occurrence
from edgeadapt.tracking.samples import Rows, Signal

_BLOCK_ROWS = 4096


@dataclass(frozen=True, slots=True)
class Angles:
    """One value for each row, NaN where there is no estimate."""

    flexion_deg: Rows
    uncertainty_deg: Rows
    velocity_deg_s: Rows
    occurrences: Sequence[Occurrence]
    """Repetitions, channels that failed, and the pad being moved or removed."""

    @property
    def interior_deg(self) -> Rows:
        return STRAIGHT_INTERIOR_DEG - self.flexion_deg


@dataclass(frozen=True, slots=True)
class Activities:
    """One value for each row, None and NaN where there is no estimate."""

    activity: Sequence[str | None]
    confidence: Rows
    occurrences: Sequence[Occurrence]


class CalibratedModel:
    """Follows one wearing: each call to `predict` carries on from the rows before."""

    def __init__(self, estimator: Estimator, calibration: Calibration) -> None:
        self.calibration = calibration
        self._estimator = estimator
        self._tracker = estimator.track(calibration)

    def predict(self, rows: ArrayLike) -> Angles | Activities:
        readings = _as_rows(rows, self._estimator.signal)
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
            return Angles(columns[0], columns[1], columns[2], occurrences)
        names = [activity_name(index, self.calibration.classes) for index in columns[0].tolist()]
        return Activities(names, columns[1], occurrences)


@dataclass(frozen=True, slots=True)
class Model:
    estimator: Estimator = field(repr=False)

    def calibrate(
        self,
        rows: ArrayLike,
        *,
        range_deg: tuple[float, float] | None = None,
        examples: Mapping[str, ArrayLike] | Sequence[Example] = (),
    ) -> CalibratedModel:
        """Adapt to unlabelled rows of a wearing, or raise `CalibrationRefused`.

        An activity model needs `examples`: rows for each name, from this wearing or another.
        """
        estimator, signal = self.estimator, self.estimator.signal
        if isinstance(examples, Mapping):
            examples = [
                Example(label, _as_rows(shown, signal), signal) for label, shown in examples.items()
            ]
        if estimator.needs_examples != bool(examples):
            raise EdgeAdaptError(
                f"The model {estimator.model.name} "
                + (
                    "takes no examples."
                    if examples
                    else "needs labelled examples of each activity."
                )
            )
        request = Request(range_deg=range_deg)
        estimator.steps(request)  # Refuses a request that does not suit the model.
        calibration = estimator.calibrate(_as_rows(rows, signal), request, examples)
        return CalibratedModel(estimator, calibration)


def load_model(
    model: str | Path | ModelFile = "elbow",
    *,
    channels: Sequence[str],
    rate_hz: float,
    units: str | None = None,
    ring: bool = False,
    mains_hz: float = 50.0,
) -> Model:
    """A shipped model or a model file, for rows whose columns are `channels`."""
    if not 0 < rate_hz < np.inf:
        raise EdgeAdaptError(f"The rate must be a positive number of Hz, not {rate_hz}.")
    loaded = model if isinstance(model, ModelFile) else read_model(model)
    return Model(bind_estimator(loaded, Signal(tuple(channels), rate_hz, units, ring, mains_hz)))


def examples_from_labels(rows: Rows, labels: Sequence[str], signal: Signal) -> list[Example]:
    """An example for each run of rows with the same label. Rows with no label are left out."""
    examples, start = [], 0
    for label, run in groupby(labels):
        end = start + sum(1 for _ in run)
        if label:
            examples.append(Example(label, rows[start:end], signal))
        start = end
    return examples


def _as_rows(given: ArrayLike, signal: Signal) -> Rows:
    expected = f"numbers in the shape (rows, {len(signal.channels)}): {', '.join(signal.channels)}"
    try:
        rows = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise EdgeAdaptError(f"Readings must be {expected} ({error}).") from None
    if rows.ndim != 2 or rows.shape[1] != len(signal.channels) or len(rows) == 0:
        raise EdgeAdaptError(f"Readings must be {expected}. These have the shape {rows.shape}.")
    return np.where(np.isinf(rows), np.nan, rows)
