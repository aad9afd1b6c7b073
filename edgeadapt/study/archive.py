"""Everything stored about one wearer, as a ZIP file that is written as it is read."""

import io
import json
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.selection import Selection, iso, zone_name
from edgeadapt.store.tables.calibrations import (
    StoredCalibration,
    calibrations_of,
    calibrations_outside_wearings,
)
from edgeadapt.store.tables.examples import read_examples
from edgeadapt.store.tables.markers import find_markers
from edgeadapt.store.tables.plans import plan_changes
from edgeadapt.store.tables.wearings import find_wearings, repetitions_of
from edgeadapt.study.export import (
    FORMAT_VERSION,
    claimed_exports,
    exact_format,
    header_line,
    number_lines,
    plan_export,
    signal_lines,
    word,
    write_export,
)
from edgeadapt.study.report.contents import build_report
from edgeadapt.study.report.page import report_html
from edgeadapt.study.report.table import dictionary_csv, report_csv
from edgeadapt.study.sheets import csv_line, sheet
from edgeadapt.tracking.estimator import Example

_REPETITION_COLUMNS = ("time", "peak_deg", "start_deg", "range_deg", "duration_s")

Member = tuple[str, Iterable[bytes]]


def write_archive(db: Database, selection: Selection, device: str) -> Iterator[bytes]:
    """The selection names the wearer and the time zone."""
    return _zipped(_members(db, selection, device))


def _members(db: Database, selection: Selection, device: str) -> Iterator[Member]:
    timeline, wearer, zone = Timeline(db), selection.wearer or "", selection.zone
    plans = [asdict(each) for each in plan_changes(db, wearer)]
    about = {"format": FORMAT_VERSION, "wearer": wearer, "timezone": zone_name(zone)}
    yield "wearer.json", [json.dumps(about | {"plans": plans}).encode()]
    report = build_report(db, selection, device)
    yield "report.html", [report_html(report).encode()]
    yield "report.csv", [report_csv(report).encode()]
    yield "report-dictionary.csv", [dictionary_csv().encode()]
    notes = [(iso(m.time, zone), m.sensor, m.note) for m in find_markers(db, timeline, selection)]
    yield "markers.csv", [sheet(("time", "sensor", "note"), notes).encode()]
    for wearing in find_wearings(db, timeline, selection):
        yield from _wearing_members(db, timeline, wearing.id)
    for export in claimed_exports(db, timeline, wearer):
        sensor = word(export.source.sensor).replace("/", "_")
        yield f"between-wearings/samples-{sensor}-{export.source.id}.csv", write_export(db, export)
    if calibrations := calibrations_outside_wearings(db, timeline, wearer):
        yield "between-wearings/calibrations.json", _described(calibrations)


def _wearing_members(db: Database, timeline: Timeline, wearing_id: int) -> Iterator[Member]:
    folder = f"wearing-{wearing_id}"
    export = plan_export(db, timeline, Selection(wearing=wearing_id))
    yield f"{folder}/samples.csv", write_export(db, export)
    repetitions = repetitions_of(db, timeline, wearing_id, limit=-1)
    rows = [[each.get(name) for name in _REPETITION_COLUMNS] for each in repetitions]
    yield f"{folder}/repetitions.csv", [sheet(_REPETITION_COLUMNS, rows).encode()]
    calibrations = calibrations_of(db, timeline, wearing_id)
    yield f"{folder}/calibrations.json", _described(calibrations)
    for calibration in calibrations:
        if examples := read_examples(db, calibration.id):
            yield f"{folder}/examples-{calibration.id}.csv", _examples_csv(examples)


def _described(calibrations: Sequence[StoredCalibration]) -> list[bytes]:
    return [json.dumps([asdict(each) for each in calibrations], indent=2).encode()]


def _examples_csv(examples: Sequence[Example]) -> Iterator[bytes]:
    """As `predict --examples` reads them."""
    signal, has_truth = examples[0].signal, examples[0].truth is not None
    header = header_line(signal, ["reference_deg" if has_truth else "label"])
    yield "\n".join([*signal_lines(signal), header, ""]).encode()
    for example in examples:
        rows, formats = example.rows, [exact_format(example.rows)] * len(signal.channels)
        ending = f",{csv_line([example.label])}\n"
        if example.truth is not None:
            rows, formats, ending = np.column_stack([rows, example.truth]), [*formats, "%.2f"], "\n"
        yield (ending.join(number_lines(rows, formats)) + ending).encode()


class _Outlet(io.RawIOBase):
    """A file that cannot seek, which makes `zipfile` write straight through."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def _zipped(members: Iterable[Member]) -> Iterator[bytes]:
    outlet = _Outlet()
    made = max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0))  # The earliest that ZIP can hold.
    with zipfile.ZipFile(outlet, "w") as archive:
        for name, pieces in members:
            entry = zipfile.ZipInfo(name, made)
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield outlet.drain()
    yield outlet.drain()
