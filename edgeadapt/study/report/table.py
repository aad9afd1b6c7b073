"""The report as one CSV table, with a row for each day, each wearing and each trend."""

from collections.abc import Iterator

from edgeadapt.store.selection import iso
from edgeadapt.study.report.contents import Report, Section
from edgeadapt.study.sheets import sheet
from edgeadapt.study.summary import BAND_NAMES, Figures

_FIGURES = (
    *("clock", "wear_s", "missing_share", "repetitions"),
    *("flexion_min_deg", "flexion_max_deg", "flexion_range_deg", "uncertainty_deg", "scale_source"),
)
_COLUMNS = (
    *("row", "wearer", "sensor", "simulated", "day", "wearing", "start", "end"),
    *_FIGURES,
    *("calibrations", "model", "calibration_verdict", "calibration_snr_db"),
    *("trend_change_deg", "trend_margin_deg", "trend_verdict"),
    *(f"band_{name}_s" for name in BAND_NAMES),
)

Row = dict[str, object]


def report_csv(report: Report) -> str:
    activities = sorted({name for each in report.sections for name in each.total.activity_s})
    header = [*_COLUMNS, *(f"activity_{name}_s" for name in activities)]
    rows = (
        {"wearer": each.wearer, "sensor": each.sensor, "simulated": str(each.simulated).lower()}
        | row
        for each in report.sections
        for row in _rows(report, each)
    )
    return sheet(header, ([row.get(name) for name in header] for row in rows))


def _rows(report: Report, section: Section) -> Iterator[Row]:
    for day, figures in section.days.items():
        yield {"row": "day", "day": day} | _cells(figures)
    for wearing in section.wearings:
        in_force = [each for each in wearing.calibrations if not each.undone]
        latest = {each.kind: each for each in in_force}
        yield _cells(wearing.figures) | {
            "row": "wearing",
            "wearing": wearing.id,
            "start": iso(wearing.start, report.zone),
            "end": iso(wearing.end, report.zone),
            "calibrations": " ".join(str(each.id) for each in wearing.calibrations),
            "model": " ".join(each.model for each in latest.values()),
            "calibration_verdict": " ".join(each.verdict for each in latest.values()),
            "calibration_snr_db": latest["angle"].lowest_snr_db if "angle" in latest else None,
        }
    if trend := section.trend:
        yield {
            "row": "trend",
            "start": trend.first,
            "end": trend.last,
            "trend_change_deg": trend.change_deg,
            "trend_margin_deg": trend.margin_deg,
            "trend_verdict": trend.verdict,
        }


def _cells(figures: Figures) -> Row:
    return (
        {name: getattr(figures, name) for name in _FIGURES}
        | {f"band_{name}_s": seconds for name, seconds in figures.band_s.items()}
        | {f"activity_{name}_s": seconds for name, seconds in figures.activity_s.items()}
    )
