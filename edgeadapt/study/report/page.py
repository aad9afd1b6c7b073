"""The report as one HTML page that needs no network and no script."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, tzinfo
from pathlib import Path

from edgeadapt import __version__
from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.messages import counted, duration
from edgeadapt.store.selection import local, zone_name
from edgeadapt.store.tables.markers import Marker
from edgeadapt.study.report import wording
from edgeadapt.study.report.charts import (
    Element,
    bland_altman_chart,
    range_chart,
    scale_style,
    stacked_chart,
    tag,
)
from edgeadapt.study.report.contents import Report, Section, WearingLine
from edgeadapt.study.report.statistics import agreements
from edgeadapt.study.report.wording import (
    ABSENT,
    CLOCK_MARKS,
    degrees,
    ends,
    percent,
    printed_range_deg,
)
from edgeadapt.study.summary import Figures

_TITLE = "Range of motion report"
_NOBODY = "No wearer assigned"
_ACTIVITY_COLOURS = 8
_WEAR_COLUMNS = ("Worn", "Missing")
_ANGLE_COLUMNS = ("Min", "Max", "Range", "Error", "Scale", "Repetitions")


def report_html(report: Report) -> str:
    wearers = {each.wearer or _NOBODY for each in report.sections}
    whose = min(wearers) if len(wearers) == 1 else ""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{_TITLE}: {whose}" if whose else _TITLE),
        tag("style", Element(Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))),
    )
    about = (
        f"Made {local(report.made, report.zone):%-d %B %Y, %H:%M} by edgeadapt {__version__}. "
        f"Days and times are in the zone {zone_name(report.zone)}."
    )
    sections = [_section(report, section) for section in report.sections]
    glossary = wording.glossary({each.joint for each in report.sections if each.has_angles})
    body = tag(
        "body",
        tag("header", tag("h1", _TITLE), tag("p", about)),
        *(sections or [tag("p.verdict", "No wearing was recorded in this time.")]),
        *_left_against_right(report.sections),
        _paged(
            "section.continues",
            whose,
            _markers("Markers outside any wearing", report.loose_markers, report.zone),
        )
        if report.loose_markers
        else None,
        _paged(
            "footer",
            whose,
            tag("h3", "How to read this report"),
            tag("dl", *(part for entry in glossary.items() for part in _definition(*entry))),
            tag("p", "These are estimates from a wearable sensor. This is not a medical device."),
        ),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _paged(kind: str, whose: str, *parts: Element | None) -> Element:
    """The name is repeated at the top of each printed page, as a table's header is."""
    return tag(kind, tag("div.running", tag("p", tag("bdi", whose))), tag("div.flow", *parts))


def _section(report: Report, section: Section) -> Element:
    first, last = min(section.days), max(section.days)
    has_angles, whose = section.has_angles, section.wearer or _NOBODY
    about = [
        f"{section.side or ''} {section.joint.name * has_angles}".strip().capitalize(),
        f"Sensor {section.sensor}" if section.sensor else "No angles were recorded",
        f"Device {section.device}" if report.devices > 1 else "",
        f"{first:%-d %b %Y}" + (f" to {last:%-d %b %Y}" if last > first else ""),
    ]
    columns = _WEAR_COLUMNS + (_ANGLE_COLUMNS if has_angles else ())
    days = (
        [_day(day, each), *_cells(each, has_angles)]
        for day, each in section.days.items()
        if each.wear_s
    )
    wearings = (_wearing(each, has_angles, report.zone) for each in section.wearings)
    clocks = {each.figures.clock for each in section.wearings}
    return _paged(
        "section",
        whose,
        tag("h2", tag("bdi", whose), tag("span.badge", "Simulated") if section.simulated else None),
        tag("p.about", " · ".join(filter(None, about))),
        tag(
            "div.tiles",
            *(
                tag("div", tag("span", a), tag("strong", b), tag("span", c))
                for a, b, c in _tiles(section)
            ),
        ),
        _verdict(*wording.trend_words(section)) if has_angles else None,
        _verdict(*wording.unassigned_words(section)) if section.unassigned else None,
        tag("div.charts", *_charts(section)),
        _plan(section) if section.plan_days else None,
        _checks(section, report.zone) if section.checks else None,
        _table("By day", ["Day", *columns], map(_row, days)) if section.wearings else None,
        _table("By wearing", ["Wearing", *columns], wearings) if section.wearings else None,
        *(tag("p.about", note) for state, note in wording.CLOCK_NOTES.items() if state in clocks),
        _markers("Markers", section.markers, report.zone) if section.markers else None,
    )


def _ranged_days(section: Section, style: str) -> dict[date, Figures]:
    return {
        day: each
        for day, each in section.days.items()
        if each.flexion_range_deg is not None and scale_style(each.scale_source) == style
    }


def _tiles(section: Section) -> Iterator[tuple[str, str, str]]:
    total = section.total
    if section.has_angles:
        measured, remembered = (_ranged_days(section, each) for each in ("measured", "remembered"))
        latest = list(measured.items())[-1:]
        if not latest:
            yield "Measured range", "None", "no day has bends on a measured scale"
        if max(remembered, default=date.min) > max(measured, default=date.min):
            latest.append(remembered.popitem())
        for day, figures in latest:
            title = "Range" if day in measured else "Estimated range"
            detail = f"{ends(figures)}, {figures.scale_source} scale"
            yield f"{title} on {day:%-d %b}", degrees(printed_range_deg(figures)), detail
    yield "Worn", duration(total.wear_s), counted(len(section.wearings), "wearing")
    if section.has_angles:
        daily = total.repetitions / max(1, sum(each.wear_s > 0 for each in section.days.values()))
        yield "Repetitions", f"{total.repetitions:,}", f"{daily:,.0f} a day worn"
    outcomes = Counter(
        each.outcome for each in section.plan_days.values() if each.outcome != "open"
    )
    if outcomes:
        others = (f"{count} {name}" for name, count in sorted(outcomes.items()) if name != "done")
        yield (
            "Days of plan done",
            f"{outcomes['done']} of {outcomes.total()}",
            ", ".join(others),
        )
    yield "Missing", percent(total.missing_share), "of the time tracked"


def _verdict(headline: str, reasoning: str) -> Element:
    return tag("p.verdict", tag("strong", headline), reasoning)


def _charts(section: Section) -> Iterator[Element]:
    days = section.days
    if section.has_angles:
        scales = {
            "Measured, stated or posed scale": "measured",
            "Remembered": "remembered",
            "Inferred": "inferred",
        }
        title = "Flexion each day, from minimum to maximum, with the error of each end"
        yield _figure("figure.wide", title, range_chart(days), scales)
        counts = {day: {"Repetitions": float(each.repetitions)} for day, each in days.items()}
        chart = stacked_chart("Repetitions", counts, {"Repetitions": "measured"})
        yield _figure("figure", "Repetitions", chart, {})
        bands = {
            day: dict(zip(wording.BAND_LABELS, each.band_s.values(), strict=False))
            for day, each in days.items()
        }
        styles = {label: f"band{index}" for index, label in enumerate(wording.BAND_LABELS)}
        yield _time_figure("figure", "Time in each band of flexion", bands, styles, 350)
    if totals_s := section.total.activity_s:
        names = sorted(totals_s, key=lambda name: (name == UNKNOWN_ACTIVITY, -totals_s[name]))
        styles = {
            name: "unknown" if name == UNKNOWN_ACTIVITY else f"hue{index % _ACTIVITY_COLOURS}"
            for index, name in enumerate(names)
        }
        seconds = {day: each.activity_s for day, each in days.items()}
        yield _time_figure("figure.wide", "Time in each activity", seconds, styles, 720)
    if section.plan_days:
        styles = {"Done": "measured", "Unverified": "inferred", "Not done": "unknown"}
        layers = {
            day: dict(zip(styles, (each.done, each.unverified, each.not_done), strict=True))
            for day, each in section.plan_days.items()
        }
        title = "Prescribed repetitions"
        yield _figure("figure.wide", title, stacked_chart(title, layers, styles, width=720), styles)


def _plan(section: Section) -> Element:
    rows = (
        _row(
            [
                _day(day, section.days[day]),
                wording.plan_words(each.plan),
                f"{each.done} of {each.plan.daily_repetitions}"
                + f", and {each.unverified} unverified" * bool(each.unverified),
                f"{each.sets_done} of {each.plan.sets_per_day}",
                wording.OUTCOMES[each.outcome],
            ]
        )
        for day, each in section.plan_days.items()
    )
    columns = ("Day", "Prescribed", "Repetitions", "Sets", "Outcome")
    return _table("Prescribed against done", columns, rows)


def _checks(section: Section, zone: tzinfo | None) -> Element:
    plots = []
    for agreement in agreements(section.checks):
        used = [
            c
            for c in section.checks
            if (c.scale_source, c.left_out) == (agreement.scale_source, "")
        ]
        caption = tag("figcaption", wording.agreement_words(agreement))
        axes = tag("p.about", "Sensor less goniometer, against the mean of the two")
        plots.append(tag("figure", caption, bland_altman_chart(used, agreement), axes))
    rows = (
        _row(
            [
                f"No. {each.id} · {local(each.time, zone):%-d %b, %H:%M}",
                *map(degrees, (each.flexion_deg, each.estimated_deg)),
                wording.signed(round(each.estimated_deg) - round(each.flexion_deg)),
                each.scale_source,
            ],
            [f"Left out: {each.left_out}."] if each.left_out else [],
        )
        for each in section.checks
    )
    columns = ("Check", "Goniometer", "Sensor", "Difference", "Scale")
    return tag(
        "div", _table("Checks against a goniometer", columns, rows), tag("div.charts", *plots)
    )


def _left_against_right(sections: Sequence[Section]) -> Iterator[Element]:
    """Each side's latest measured range, on every day when either was measured."""
    limbs: dict[tuple[str, str, bool], dict[str, dict[date, Figures]]] = defaultdict(dict)
    for each in sections:
        if each.wearer and each.side and each.has_angles:
            sides = limbs[each.wearer, each.joint.name, each.simulated]
            sides.setdefault(each.side, {}).update(_ranged_days(each, "measured"))
    for (wearer, joint, is_simulated), sides in limbs.items():
        if sides.keys() == {"left", "right"}:
            title = f"{wearer}: left {joint} against right{' (simulated)' * is_simulated}"
            columns = ("Day", "Left", "Right", "Left less right", "Left over right")
            rows = list(map(_row, _side_rows(sides["left"], sides["right"])))
            none = tag("p.about", "A comparison needs a measured range on each side.")
            yield _paged(
                "section.continues", wearer, _table(title, columns, rows), None if rows else none
            )


def _side_rows(left: Mapping[date, Figures], right: Mapping[date, Figures]) -> Iterator[list[str]]:
    for day in sorted({*left, *right}):
        cells, ranges_deg = [], []
        for days in (left, right):
            if measured := max((each for each in days if each <= day), default=None):
                ranges_deg.append(printed_range_deg(days[measured]) or 0)
                when = "" if measured == day else f", on {measured:%-d %b}"
                cells.append(f"{degrees(ranges_deg[-1])} ({ends(days[measured])}{when})")
        if len(cells) == 2:
            left_deg, right_deg = ranges_deg
            ratio = f"{left_deg / right_deg:.0%}" if right_deg else ABSENT
            yield [f"{day:%a %-d %b %Y}", *cells, wording.signed(left_deg - right_deg), ratio]


def _time_figure(
    kind: str,
    title: str,
    seconds: Mapping[date, Mapping[str, float]],
    styles: Mapping[str, str],
    width: int,
) -> Element:
    longest_s = max(sum(each.values()) for each in seconds.values())
    unit, unit_s = (" h", 3600) if longest_s > 7200 else (" min", 60)
    scaled = {day: {k: v / unit_s for k, v in each.items()} for day, each in seconds.items()}
    legend = {
        f"{name}: {duration(sum(each.get(name, 0) for each in seconds.values()))}": style
        for name, style in styles.items()
    }
    return _figure(kind, title, stacked_chart(title, scaled, styles, unit, width), legend)


def _figure(kind: str, title: str, chart: Element, legend: Mapping[str, str]) -> Element:
    keys = (tag("li", tag(f"i.{style}"), tag("bdi", name)) for name, style in legend.items())
    return tag(kind, tag("figcaption", title), chart, tag("ul.legend", *keys))


def _day(day: date, figures: Figures) -> str:
    return f"{day:%a %-d %b %Y}{CLOCK_MARKS[figures.clock]}"


def _cells(figures: Figures, has_angles: bool) -> list[str]:
    errors_deg = (figures.flexion_min_error_deg, figures.flexion_max_error_deg)
    angles = [
        *map(
            degrees, (figures.flexion_min_deg, figures.flexion_max_deg, printed_range_deg(figures))
        ),
        degrees(max(filter(None, errors_deg), default=None), "±"),
        figures.scale_source or ABSENT,
        f"{figures.repetitions:,}",
    ]
    return [duration(figures.wear_s), percent(figures.missing_share), *angles * has_angles]


def _wearing(wearing: WearingLine, has_angles: bool, zone: tzinfo | None) -> Element:
    mark = CLOCK_MARKS[wearing.figures.clock]
    name = f"No. {wearing.id} · {local(wearing.start, zone):%-d %b, %H:%M}{mark}"
    notes = [
        wording.calibration_words(c, wearing.corrected_by.get(c.id)) for c in wearing.calibrations
    ]
    return _row([name, *_cells(wearing.figures, has_angles)], notes)


def _markers(title: str, markers: Sequence[Marker], zone: tzinfo | None) -> Element:
    entries = (
        part
        for each in markers
        for part in _definition(f"{local(each.time, zone):%-d %b %Y, %H:%M:%S}", each.note)
    )
    return tag("div", tag("h3", title), tag("dl.markers", *entries))


def _definition(term: str, text: str) -> tuple[Element, Element]:
    return tag("dt", term), tag("dd", tag("bdi", text))


def _row(cells: Sequence[str], notes: Sequence[str] = ()) -> Element:
    """With its notes beneath it, on the same printed page."""
    row = tag("tr", tag("th", cells[0], scope="row"), *(tag("td", cell) for cell in cells[1:]))
    under = (tag("tr.note", tag("td", note, colspan=len(cells))) for note in notes)
    return tag("tbody", row, *under)


def _table(title: str, columns: Sequence[str], rows: Iterable[Element]) -> Element:
    header = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in columns)))
    return tag("div", tag("h3", title), tag("div.scrolls", tag("table", header, *rows)))
