"""Everything stored about one wearer, as a ZIP file that is written as it is read."""

import io
import json
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database, reading
from edgeadapt.store.ownership import existing_wearer
from edgeadapt.store.selection import Selection, iso
from edgeadapt.store.tables.calibrations import calibrations_of
from edgeadapt.store.tables.examples import read_examples
from edgeadapt.store.tables.markers import find_markers
from edgeadapt.store.tables.wearings import StoredWearing, find_wearings, repetitions_of
from edgeadapt.study.export import (
    FORMAT_VERSION,
    exact_format,
    header_line,
    number_lines,
    plan_export,
    signal_lines,
    write_export,
)
from edgeadapt.study.report.contents import build_report
from edgeadapt.study.report.page import report_html
from edgeadapt.study.report.table import report_csv
from edgeadapt.study.sheets import csv_line, sheet
from edgeadapt.tracking.estimator import Example

_REPETITION_COLUMNS = ("time", "peak_deg", "start_deg", "range_deg", "duration_s")

Member = tuple[str, Iterable[bytes]]


def export_wearer(state_dir: Path, wearer: str) -> Iterator[bytes]:
    """Refuses an unknown wearer at once; the rest is read as the result is consumed."""
    with reading(state_dir) as db:
        wearings = find_wearings(db, Timeline(db), Selection(wearer=existing_wearer(db, wearer)))

    def pieces() -> Iterator[bytes]:
        with reading(state_dir) as db:
            yield from _zipped(_members(db, wearer, wearings))

    return pieces()


def _members(db: Database, wearer: str, wearings: Sequence[StoredWearing]) -> Iterator[Member]:
    timeline, selection = Timeline(db), Selection(wearer=wearer)
    yield "wearer.json", [json.dumps({"format": FORMAT_VERSION, "wearer": wearer}).encode()]
    report = build_report(db, selection, None)
    yield "report.html", [report_html(report).encode()]
    yield "report.csv", [report_csv(report).encode()]
    notes = [(iso(m.time, None), m.sensor, m.note) for m in find_markers(db, timeline, selection)]
    yield "markers.csv", [sheet(("time", "sensor", "note"), notes).encode()]
    for wearing in wearings:
        yield from _wearing_members(db, timeline, wearing)


def _wearing_members(db: Database, timeline: Timeline, wearing: StoredWearing) -> Iterator[Member]:
    folder = f"wearing-{wearing.id}"
    export = plan_export(db, timeline, Selection(wearing=wearing.id))
    yield f"{folder}/samples.csv", write_export(db, export)
    repetitions = repetitions_of(db, timeline, wearing.id, limit=-1)
    rows = [[each.get(name) for name in _REPETITION_COLUMNS] for each in repetitions]
    yield f"{folder}/repetitions.csv", [sheet(_REPETITION_COLUMNS, rows).encode()]
    calibrations = calibrations_of(db, timeline, wearing.id)
    described = json.dumps([asdict(each) for each in calibrations], indent=2)
    yield f"{folder}/calibrations.json", [described.encode()]
    for calibration in calibrations:
        if examples := read_examples(db, calibration.id):
            yield f"{folder}/examples-{calibration.id}.csv", _examples_csv(examples)


def _examples_csv(examples: Sequence[Example]) -> Iterator[bytes]:
    """As `predict --examples` reads them."""
    signal = examples[0].signal
    yield "\n".join([*signal_lines(signal), header_line(signal, ["label"]), ""]).encode()
    for example in examples:
        lines = number_lines(example.rows, [exact_format(example.rows)] * len(signal.channels))
        ending = f",{csv_line([example.label])}\n"
        yield (ending.join(lines) + ending).encode()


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
