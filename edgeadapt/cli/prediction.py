"""From a table of readings to a table of estimates, in constant memory."""

import csv
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.atomic import replacing
from edgeadapt.formats.cells import as_cell
from edgeadapt.formats.table import iter_table, read_table, stated_signal
from edgeadapt.formats.table_contents import own_signal
from edgeadapt.offline import Activities, Angles, CalibratedModel, Model, examples_from_labels
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Rows, Signal

CALIBRATION_STRETCH_S = 600.0
_ANGLE_HEADER = "flexion_deg,interior_deg,uncertainty_deg,velocity_deg_s,repetitions\n"
_ANGLE_ROW = "%.3f,%.3f,%.1f,%.1f,%d\n"


def calibrate_on_table(
    model: Model, path: Path, range_deg: tuple[float, float] | None, examples: Sequence[Example]
) -> CalibratedModel:
    """Uses the first ten minutes that can support a calibration."""
    first_refusal = None
    for rows in _stretches(path, model.estimator.signal):
        try:
            return model.calibrate(rows, range_deg=range_deg, examples=examples)
        except CalibrationRefused as refusal:
            first_refusal = first_refusal or str(refusal)
    raise CalibrationRefused(f"Cannot calibrate on {path}. {first_refusal}")


def predict_table(model: CalibratedModel, path: Path, signal: Signal, out: Path) -> str:
    """Returns a summary for the user."""
    rows = estimated = repetitions = 0
    notes = []
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for table in iter_table(path, signal.channels):
            estimates = model.predict(table.values)
            if isinstance(estimates, Angles):
                repetitions = _write_angles(file, estimates, repetitions, with_header=rows == 0)
                estimated += int(np.isfinite(estimates.flexion_deg).sum())
            else:
                _write_activities(file, estimates, with_header=rows == 0)
                estimated += sum(name is not None for name in estimates.activity)
            notes += [
                f"At row {rows + each.row + 1:,} the sensor was {each.kind}, so later rows have no "
                "estimate. Predict them as a recording of their own."
                for each in estimates.occurrences
                if each.kind in ("moved", "removed")
            ]
            rows += len(table.values)
    if not estimated and not notes:
        notes.append("The readings do not fit the calibration. Calibrate on the same wearing.")
    return "\n".join([f"Wrote {rows:,} rows to {out}, {estimated:,} with an estimate.", *notes])


def _stretches(path: Path, signal: Signal) -> Iterator[Rows]:
    parts: list[Rows] = []
    for table in iter_table(path, signal.channels):
        parts.append(table.values)
        if sum(map(len, parts)) >= CALIBRATION_STRETCH_S * signal.rate_hz:
            yield np.concatenate(parts)
            parts = []
    if parts:
        yield np.concatenate(parts)


def read_examples(path: Path, signal: Signal, *, is_rate_given: bool) -> list[Example]:
    table = read_table(path, signal.channels, ["label"])
    told = (
        stated_signal(path) if is_rate_given else own_signal(path, signal.channels, signal.rate_hz)
    )
    their_signal = replace(signal, **told)
    examples = examples_from_labels(table.values, table.texts["label"], their_signal)
    if not examples:
        raise EdgeAdaptError(f"{path}: the column `label` is empty. Name each row's activity.")
    return examples


def _write_angles(file: TextIO, angles: Angles, counted: int, *, with_header: bool) -> int:
    ends = [each.row for each in angles.occurrences if each.kind == "repetition"]
    counts = counted + np.searchsorted(ends, np.arange(len(angles.flexion_deg)), side="right")
    columns = (angles.flexion_deg, angles.interior_deg, angles.uncertainty_deg)
    cells = np.column_stack([*columns, angles.velocity_deg_s, counts]).ravel().tolist()
    file.write(_ANGLE_HEADER * with_header)
    file.write((_ANGLE_ROW * len(counts) % tuple(cells)).replace("nan", ""))
    return counted + len(ends)


def _write_activities(file: TextIO, activities: Activities, *, with_header: bool) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([("activity", "confidence")] * with_header)
    writer.writerows(
        (as_cell(name or ""), "" if math.isnan(confidence) else f"{confidence:.3f}")
        for name, confidence in zip(
            activities.activity, activities.confidence.tolist(), strict=True
        )
    )
