"""From a table of readings to a table of estimates, a few thousand rows at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, tee
from pathlib import Path
from typing import TextIO

import numpy as np

from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.atomic import replacing
from edgeadapt.formats.cells import as_cell
from edgeadapt.formats.tables.reader import find_columns, read_table
from edgeadapt.formats.tables.recording import REFERENCE_COLUMN, Run, TableSignal, iter_runs
from edgeadapt.formats.tables.writing import number_lines
from edgeadapt.offline import Activities, Angles, CalibratedModel, Model, examples_from_labels
from edgeadapt.tracking.estimator import Example, Occurrence
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S
from edgeadapt.tracking.samples import Rows, Signal

CALIBRATION_STRETCH_S = 600.0
_LONGEST_HOLE_S = 30.0
_MOST_MOVES = 50
_MOST_NOTES = 12
_GAP_WORTH_A_NOTE_S = 0.5
_HEADERS = {
    "angle": ["flexion_deg", "interior_deg", "uncertainty_deg", "velocity_deg_s", "repetitions"],
    "activity": ["activity", "confidence"],
}


def read_examples(table: TableSignal, model: Model) -> list[Example]:
    signal = model.estimator.signal
    signal = replace(signal, rate_hz=table.rate_hz, units=table.units)
    if model.estimator.model.header.kind == "activity":
        column, remedy = "label", "Name each row's activity."
        whole = read_table(table.path, table.channels, [column])
        examples = examples_from_labels(whole.values, whole.texts[column], signal)
    else:
        column, remedy = REFERENCE_COLUMN, "Fill it with `edgeadapt align`."
        try:
            find_columns(table.path, [[*table.channels, column]])
        except EdgeAdaptError:
            raise EdgeAdaptError(
                f"{table.path} has no column `{column}`, the true flexion. "
                "Give the file that `edgeadapt align` writes, or an export."
            ) from None
        examples = [
            Example("", each[:, :-1], signal, each[:, -1])
            for runs in _wearings(table, [column])
            for each in _referenced(np.concatenate([run.values for run in runs]), signal.rate_hz)
        ]
    if not examples:
        raise EdgeAdaptError(f"{table.path}: the column `{column}` is empty. {remedy}")
    return examples


def _referenced(rows: Rows, rate_hz: float) -> list[Rows]:
    """Each stretch whose last column is known. The sensor may have moved between two of them."""
    known = np.flatnonzero(np.isfinite(rows[:, -1]))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > _LONGEST_HOLE_S * rate_hz) + 1)
    return [rows[each[0] : each[-1] + 1] for each in stretches if len(each)]


def predict_table(
    model: Model,
    table: TableSignal,
    out: Path,
    examples: Sequence[Example],
    calibrate_on: TableSignal | None,
    range_deg: tuple[float, float] | None,
) -> str:
    """Returns a summary for the user.

    As in the daemon, a long gap ends a wearing, and the next one calibrates on its own rows. So
    does one after the sensor was moved, if examples carry the scale or the classes over.
    `calibrate_on` and `range_deg` are of the first wearing.
    """
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = _Writer(file, _HEADERS[model.estimator.model.header.kind])
        wearings, outcomes = _wearings(table), list[CalibratedModel | CalibrationRefused]()
        runs = next(wearings, None)
        while runs:
            runs, ahead = tee(runs)
            ahead = iter_runs(calibrate_on) if calibrate_on else ahead
            outcome = _calibrated(model, calibrate_on or table, ahead, range_deg, examples)
            del ahead  # Or every later row would be kept for it.
            if calibrate_on and isinstance(outcome, CalibrationRefused):
                raise outcome
            outcomes.append(outcome)
            calibrate_on = range_deg = None
            rest = writer.write(
                runs, outcome, until_moved=bool(examples) and len(outcomes) < _MOST_MOVES
            )
            runs = chain([rest], runs) if rest else next(wearings, None)
        if not any(isinstance(each, CalibratedModel) for each in outcomes):
            raise CalibrationRefused(str(outcomes[0]))
    return writer.summary(out)


def _wearings(table: TableSignal, also: Sequence[str] = ()) -> Iterator[Iterator[Run]]:
    long_gaps = 0

    def wearing_of(run: Run) -> int:
        nonlocal long_gaps
        long_gaps += run.gap_s > SILENCE_ENDS_WEARING_S
        return long_gaps

    return (runs for _, runs in groupby(iter_runs(table, also), wearing_of))


def _calibrated(
    model: Model,
    table: TableSignal,
    runs: Iterable[Run],
    range_deg: tuple[float, float] | None,
    examples: Sequence[Example],
) -> CalibratedModel | CalibrationRefused:
    """On the first ten minutes that can support a calibration."""
    refusals = []
    for rows in _stretches(runs, model.estimator.signal):
        try:
            return model.calibrate(rows, range_deg=range_deg, examples=examples)
        except CalibrationRefused as refusal:
            refusals.append(str(refusal))
    return CalibrationRefused(f"Cannot calibrate on {table.path}. {refusals[0]}")


def _stretches(runs: Iterable[Run], signal: Signal) -> Iterator[Rows]:
    parts: list[Rows] = []
    count = 0
    for run in runs:
        parts.append(run.values)
        count += len(run.values)
        if count >= CALIBRATION_STRETCH_S * signal.rate_hz:
            yield np.concatenate(parts)
            parts, count = [], 0
    if parts:
        yield np.concatenate(parts)


@dataclass
class _Writer:
    file: TextIO
    header: Sequence[str]
    rows: int = 0
    estimated: int = 0
    repetitions: int = 0
    last_reason: str = ""
    short_gaps_s: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.file.write(",".join(self.header) + "\n")

    def write(
        self, runs: Iterable[Run], model: CalibratedModel | CalibrationRefused, *, until_moved: bool
    ) -> Run | None:
        """One wearing. Returns what is left of the run in which the sensor was moved."""
        verdict = model.calibration.verdict if isinstance(model, CalibratedModel) else str(model)
        for number, (values, gap_s) in enumerate(runs):
            self._note_gap(gap_s)
            if number == 0:
                self.notes.append(
                    f"From row {self.rows + 1:,}: {verdict}" if self.rows else verdict
                )
            if isinstance(model, CalibrationRefused):
                self.file.write(("," * (len(self.header) - 1) + "\n") * len(values))
                self.rows += len(values)
                continue
            estimates = model.predict(values, gap_s=gap_s if number else 0.0)
            self.last_reason = estimates.reason
            end = self._note_occurrences(estimates.occurrences, until_moved)
            count = min(end + 1, len(values)) if until_moved and end is not None else len(values)
            if isinstance(estimates, Angles):
                self._write_angles(estimates, count)
            else:
                self._write_activities(estimates, count)
            self.rows += count
            if until_moved and end is not None:
                return Run(values[count:], 0.0) if count < len(values) else next(iter(runs), None)
        return None

    def summary(self, out: Path) -> str:
        notes = self.notes[:_MOST_NOTES]
        if left_out := len(self.notes) - len(notes):
            notes.append(f"{left_out:,} more such notes are not shown.")
        if self.short_gaps_s:
            notes.append(
                f"{len(self.short_gaps_s):,} short gaps lose {sum(self.short_gaps_s):.2f} s in all."
            )
        if self.last_reason:
            notes.append(f"The last rows have no estimate. {self.last_reason}")
        elif not self.estimated:
            notes.append("The readings are too few, or do not fit the calibration.")
        return "\n".join(
            [*notes, f"Wrote {self.rows:,} rows to {out}, {self.estimated:,} with an estimate."]
        )

    def _note_gap(self, gap_s: float) -> None:
        if gap_s >= _GAP_WORTH_A_NOTE_S:
            ending = ", which ends the wearing" if gap_s > SILENCE_ENDS_WEARING_S else ""
            self.notes.append(
                f"There is a gap of {round(gap_s, 1):g} s before row {self.rows + 1:,}{ending}."
            )
        elif gap_s:
            self.short_gaps_s.append(gap_s)

    def _note_occurrences(self, occurrences: Sequence[Occurrence], carries_on: bool) -> int | None:
        """Returns the row at which the wearing ended, if it did."""
        for each in occurrences:
            at, reason = f"At row {self.rows + each.row + 1:,}", each.details.get("reason")
            if each.kind == "channel" and not each.details["usable"]:
                self.notes.append(f"{at} the channel {each.details['channel']} failed ({reason}).")
            elif each.kind in ("moved", "removed"):
                advice = "" if carries_on else " Later rows have no estimate: predict them apart."
                self.notes.append(f"{at} the sensor was {each.kind} ({reason}).{advice}")
                return each.row
        return None

    def _write_angles(self, angles: Angles, count: int) -> None:
        ends = [each.row for each in angles.occurrences if each.kind == "repetition"]
        counts = self.repetitions + np.searchsorted(ends, np.arange(count), "right").astype(float)
        columns = [
            angles.flexion_deg,
            angles.interior_deg,
            angles.uncertainty_deg,
            angles.velocity_deg_s,
        ]
        self.file.write(
            number_lines([*(each[:count] for each in columns), counts], [3, 3, 1, 1, 0])
        )
        self.repetitions += len(ends)
        self.estimated += int(np.isfinite(angles.flexion_deg).sum())

    def _write_activities(self, activities: Activities, count: int) -> None:
        names = activities.activity[:count]
        cells = {name: _quoted(as_cell(name or "")) for name in set(names)}
        confidences = number_lines([activities.confidence[:count]], [3]).splitlines(keepends=True)
        self.file.write("".join(map(str.__add__, map(cells.__getitem__, names), confidences)))
        self.estimated += count - names.count(None)


def _quoted(cell: str) -> str:
    """With the comma that follows it."""
    line = io.StringIO()
    csv.writer(line).writerow([cell, ""])
    return line.getvalue().removesuffix("\r\n")
