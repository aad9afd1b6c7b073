"""From a state folder to the finished text."""

from datetime import tzinfo
from pathlib import Path

from edgeadapt.store.database import reading
from edgeadapt.store.selection import Selection
from edgeadapt.study.report.contents import build_report
from edgeadapt.study.report.page import report_html
from edgeadapt.study.report.table import report_csv


def render_report(state_dir: Path, selection: Selection, zone: tzinfo | None, kind: str) -> str:
    """`kind` is html or csv."""
    with reading(state_dir) as db:
        report = build_report(db, selection, zone)
    return report_csv(report) if kind == "csv" else report_html(report)
