"""Reading back what a feed recorded."""

import csv
import io

from edgeadapt.store.database import reading
from edgeadapt.store.selection import Selection
from edgeadapt.study.history import read_history
from edgeadapt.study.listing import list_wearings
from edgeadapt.study.local import LocalData


def text_of(download):
    return b"".join(download.pieces).decode()


def _chosen(selection):
    return {
        key: repr(value) if key in ("start", "end") else value for key, value in selection.items()
    }


def table(text):
    lines = io.StringIO(text.removeprefix("\ufeff"))
    return list(csv.DictReader(line for line in lines if not line.startswith("# ")))


def export_text(recorder, **selection):
    recorder.flush()
    return text_of(LocalData(recorder.state_dir).export(**_chosen(selection)))


def exported(recorder, **selection):
    return table(export_text(recorder, **selection))


def seqs(recorder, **selection):
    return [int(row["seq"]) for row in exported(recorder, **selection)]


def wearings(recorder):
    """Oldest first."""
    recorder.flush()
    with reading(recorder.state_dir) as db:
        return list_wearings(db, Selection(), 100)[::-1]


def history(recorder, points=100, **selection):
    recorder.flush()
    with reading(recorder.state_dir) as db:
        return read_history(db, Selection(**selection), points, now=0)


def report(recorder, kind, zone="UTC", **selection):
    recorder.flush()
    return text_of(LocalData(recorder.state_dir).report(kind, timezone=zone, **_chosen(selection)))


def report_rows(recorder, row, zone="UTC", **selection):
    return [r for r in table(report(recorder, "csv", zone, **selection)) if r["row"] == row]
