"""The report as one CSV table, and the dictionary of its columns."""

from collections.abc import Iterator
from datetime import date

from edgeadapt.store.selection import iso, local, zone_name
from edgeadapt.study.report.contents import Report, Section
from edgeadapt.study.report.statistics import FEWEST_CHECKS_FOR_LIMITS, agreements
from edgeadapt.study.sheets import sheet
from edgeadapt.study.summary import BAND_NAMES, Figures

Row = dict[str, object]

_ANY, _TIME = "all", "day wearing"
_COLUMNS = {
    "row": (_ANY, "What the row describes: day, wearing, trend, check or agreement"),
    "wearer": (_ANY, "The pseudonym; empty for time with no wearer"),
    "sensor": (_ANY, "Its name in the config; empty if a wearer with a plan wore none"),
    "simulated": (_ANY, "true if the sensor was simulated"),
    "day": ("day check", "The date, in the time zone of the column timezone"),
    "wearing": ("wearing check", "The wearing's number on its device"),
    "start": ("wearing trend check", "ISO 8601: a time, or a trend's first day"),
    "end": ("wearing trend", "ISO 8601: a time, or a trend's last day"),
    "clock": (_TIME, "set; corrected after the recording; or unset, when the date may be wrong"),
    "wear_s": (_TIME, "Seconds worn, from the first calibration's first sample"),
    "missing_share": (_TIME, "From 0 to 1: the time after calibration with no estimate"),
    "repetitions": (_TIME, "Bends of any size, after each wearing's first calibration"),
    "flexion_min_deg": (_TIME, "Degrees, 0 being straight: the third lowest start of a bend"),
    "flexion_max_deg": (_TIME, "Degrees: the third highest peak of a bend"),
    "flexion_range_deg": (_TIME, "Degrees: their difference. Empty where there were no bends"),
    "uncertainty_deg": (_TIME, "Degrees: the mean 90% bound served with single angles"),
    "scale_source": (
        "day wearing trend check agreement",
        "measured, stated or posed: given real angles. remembered: from earlier wearings. "
        "inferred: assumed, and no measurement",
    ),
    "calibrations": ("wearing", "The numbers of those accepted"),
    "model": ("wearing", "Of the calibrations in force at the end"),
    "calibration_verdict": ("wearing", "Of the calibrations in force at the end"),
    "calibration_snr_db": ("wearing", "The lowest signal-to-noise ratio of the channels used"),
    "trend_change_deg": ("trend", "Degrees: the fitted change in range from start to end"),
    "trend_margin_deg": ("trend", "Degrees: half the width of its 95% interval"),
    "trend_verdict": (
        "trend",
        "increased or decreased; within_error or scale_inferred where these days cannot tell",
    ),
    **{
        f"band_{name}_s": (_TIME, f"Seconds at a flexion of {name.replace('_', ' ')} degrees")
        for name in BAND_NAMES
    },
    "device": (_ANY, "The name of the state folder or backup"),
    "also_in": (
        "day",
        "The device that is a later copy of the same store and has this day too. "
        "Drop the rows that fill this, or the day counts twice",
    ),
    "joint": (_ANY, "elbow or knee; empty with no angles"),
    "side": (_ANY, "left or right, if the config says"),
    "timezone": (_ANY, "Whose days and times these are"),
    "study_day": ("day check", "1 on the day of the wearer's first wearing or plan"),
    "flexion_min_error_deg": (_TIME, "Degrees: a 90% bound on the error of flexion_min_deg"),
    "flexion_max_error_deg": (_TIME, "Degrees: a 90% bound on the error of flexion_max_deg"),
    "corrected_calibrations": ("wearing", "Those left out of the range, as a later one disagreed"),
    "target_low_deg": ("day", "Degrees: the plan's target zone begins here"),
    "target_high_deg": ("day", "Degrees: the plan's target zone ends here"),
    "target_hold_s": ("day", "Seconds for which the plan asks it to be held"),
    "prescribed_repetitions": ("day", "In all of the day's sets"),
    "done_repetitions": ("day", "Times that the target was reached and held"),
    "unverified_repetitions": ("day", "Others, on an inferred scale, which may have missed it"),
    "prescribed_sets": ("day", "Sets a day"),
    "done_sets": ("day", "Whole sets that the repetitions done add up to"),
    "plan_outcome": (
        "day",
        "done, partly or missed; unverified if done only with those; open if not over",
    ),
    "goniometer_deg": ("check", "Degrees: the reading that was entered"),
    "estimated_deg": ("check", "Degrees: the angle served in the second before it"),
    "left_out": ("check", "Why it does not count towards the agreement, if it does not"),
    "checks": ("agreement", "How many readings count"),
    "bias_deg": ("agreement", "Degrees: the mean of estimated_deg less goniometer_deg"),
    "lower_limit_deg": (
        "agreement",
        f"Degrees: the bias less 1.96 standard deviations, from {FEWEST_CHECKS_FOR_LIMITS} checks",
    ),
    "upper_limit_deg": ("agreement", "Degrees: the bias plus 1.96 standard deviations"),
}
"""For each column, the kinds of row that fill it, and its meaning."""
_FIGURES = [name for name in _COLUMNS if name in Figures.__dataclass_fields__]


def report_csv(report: Report) -> str:
    """Over several stores it is tidy: every row is one day of one wearer, sensor and side."""
    only_days = report.devices > 1
    activities = sorted({name for each in report.sections for name in each.total.activity_s})
    header = [*_column_names(only_days), *(f"activity_{name}_s" for name in activities)]
    zone, lines = zone_name(report.zone), []
    for each in report.sections:
        about: Row = {
            "device": each.device,
            "wearer": each.wearer,
            "sensor": each.sensor,
            "joint": each.joint.name if each.has_angles else None,
            "side": each.side,
            "simulated": str(each.simulated).lower(),
            "timezone": zone,
        }
        rows = [*_day_rows(report, each), *(() if only_days else _other_rows(report, each))]
        lines += [list(map((about | row).get, header)) for row in rows]
    return sheet(header, lines)


def dictionary_csv(*, only_days: bool = False) -> str:
    entries = [(name, *_COLUMNS[name]) for name in _column_names(only_days)]
    activity = ("activity_NAME_s", _TIME, "Seconds in the activity NAME")
    return sheet(("column", "rows", "meaning"), [*entries, activity])


def _column_names(only_days: bool) -> list[str]:
    if not only_days:
        return [name for name in _COLUMNS if name != "also_in"]
    first = ["device", "wearer", "sensor", "joint", "side", "day", "study_day"]
    daily = (name for name, (rows, _) in _COLUMNS.items() if rows == _ANY or "day" in rows)
    return list(dict.fromkeys([*first, *daily]))


def _day_rows(report: Report, section: Section) -> Iterator[Row]:
    for day, figures in section.days.items():
        row = _dated(report, section, day) | _cells(figures)
        row |= {"row": "day", "also_in": section.also_in.get(day)}
        if planned := section.plan_days.get(day):
            row |= {
                "target_low_deg": planned.plan.low_deg,
                "target_high_deg": planned.plan.high_deg,
                "target_hold_s": planned.plan.hold_s,
                "prescribed_repetitions": planned.plan.daily_repetitions,
                "done_repetitions": planned.done,
                "unverified_repetitions": planned.unverified,
                "prescribed_sets": planned.plan.sets_per_day,
                "done_sets": planned.sets_done,
                "plan_outcome": planned.outcome,
            }
        yield row


def _other_rows(report: Report, section: Section) -> Iterator[Row]:
    for wearing in section.wearings:
        latest = {each.kind: each for each in wearing.calibrations if not each.undone}
        yield _cells(wearing.figures) | {
            "row": "wearing",
            "wearing": wearing.id,
            "start": iso(wearing.start, report.zone),
            "end": iso(wearing.end, report.zone),
            "calibrations": " ".join(str(each.id) for each in wearing.calibrations),
            "corrected_calibrations": " ".join(map(str, wearing.corrected_by)),
            "model": " ".join(each.model for each in latest.values()),
            "calibration_verdict": " ".join(each.verdict for each in latest.values()),
            "calibration_snr_db": latest["angle"].lowest_snr_db if "angle" in latest else None,
        }
    if trend := section.trend:
        yield {
            "row": "trend",
            "start": trend.first,
            "end": trend.last,
            "scale_source": trend.scale,
            "trend_change_deg": trend.change_deg,
            "trend_margin_deg": trend.margin_deg,
            "trend_verdict": trend.verdict,
        }
    for check in section.checks:
        yield _dated(report, section, local(check.time, report.zone).date()) | {
            "row": "check",
            "wearing": check.wearing,
            "start": iso(check.time, report.zone),
            "scale_source": check.scale_source,
            "goniometer_deg": check.flexion_deg,
            "estimated_deg": check.estimated_deg,
            "left_out": check.left_out,
        }
    for agreement in agreements(section.checks):
        lower_deg, upper_deg = agreement.limits_deg or (None, None)
        yield {
            "row": "agreement",
            "scale_source": agreement.scale_source,
            "checks": agreement.checks,
            "bias_deg": agreement.bias_deg,
            "lower_limit_deg": lower_deg,
            "upper_limit_deg": upper_deg,
        }


def _dated(report: Report, section: Section, day: date) -> Row:
    first = report.first_days.get(section.wearer)
    return {"day": day, "study_day": first and (day - first).days + 1}


def _cells(figures: Figures) -> Row:
    return (
        {name: getattr(figures, name) for name in _FIGURES}
        | {f"band_{name}_s": seconds for name, seconds in figures.band_s.items()}
        | {f"activity_{name}_s": seconds for name, seconds in figures.activity_s.items()}
    )
