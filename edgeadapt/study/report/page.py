"""The report as one HTML page that needs no network and no script."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, tzinfo
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from edgeadapt import __version__
from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.store.selection import local
from edgeadapt.study.report.charts import range_chart, stacked_chart, tag
from edgeadapt.study.report.contents import Report, Section, WearingLine
from edgeadapt.study.report.wording import (
    ABSENT,
    BAND_LABELS,
    CLOCK_MARKS,
    CLOCK_NOTES,
    GLOSSARY,
    calibration_words,
    degrees,
    duration,
    percent,
    trend_words,
)
from edgeadapt.study.summary import Figures

_TITLE = "Range of motion report"
_ACTIVITY_COLOURS = 8
_WEAR_COLUMNS = ("Worn", "Missing")
_ANGLE_COLUMNS = ("Min", "Max", "Range", "Uncertainty", "Scale", "Repetitions")


def report_html(report: Report) -> str:
    made = local(report.made, report.zone)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", _TITLE),
        tag("style", Path(__file__).with_suffix(".css").read_text(encoding="utf-8")),
    )
    zone = report.zone or f"local time ({made:%Z})"
    about = f"Made {made:%-d %B %Y, %H:%M} by edgeadapt {__version__}. Days follow {zone}."
    sections = [_section(section, report.zone) for section in report.sections]
    glossary = (each for term, text in GLOSSARY.items() for each in _definition(term, text))
    body = tag(
        "body",
        tag("header", tag("h1", _TITLE), tag("p", about)),
        *(sections or [tag("p.verdict", "No wearing was recorded in this time.")]),
        tag(
            "footer",
            tag("h3", "How to read this report"),
            tag("dl", *glossary),
            tag("p", "These are estimates from a wearable sensor. This is not a medical device."),
        ),
    )
    page = tag("html", head, body, lang="en")
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _section(section: Section, zone: tzinfo | None) -> Element:
    first, last = min(section.days), max(section.days)
    period = f"{first:%-d %b %Y}" + (f" to {last:%-d %b %Y}" if last > first else "")
    has_angles = section.total.flexion_range_deg is not None
    headline, reasoning = trend_words(section)
    days = (
        [f"{day:%a %-d %b %Y}{CLOCK_MARKS[each.clock]}", *_cells(each, has_angles)]
        for day, each in section.days.items()
    )
    columns = _WEAR_COLUMNS + (_ANGLE_COLUMNS if has_angles else ())
    clocks = {each.figures.clock for each in section.wearings}
    return tag(
        "section",
        tag(
            "h2",
            tag("bdi", section.wearer or "No wearer assigned"),
            tag("span.badge", "Simulated") if section.simulated else None,
        ),
        tag("p.about", "Sensor ", tag("bdi", section.sensor), f" · {period}"),
        _tiles(section, has_angles),
        tag("p.verdict", tag("strong", headline), reasoning) if has_angles else None,
        tag("div.charts", *_charts(section, has_angles)),
        _table("By day", ["Day", *columns], [tag("tbody", *map(_row, days))]),
        _table(
            "By wearing",
            ["Wearing", *columns],
            (_wearing(each, has_angles, zone) for each in section.wearings),
        ),
        *(tag("p.about", note) for state, note in CLOCK_NOTES.items() if state in clocks),
        _markers(section, zone) if section.markers else None,
    )


def _tiles(section: Section, has_angles: bool) -> Element:
    total, count = section.total, len(section.wearings)
    wearings = f"{count} wearing{'s' * (count != 1)}"
    tiles = [("Worn", duration(total.wear_s), wearings)]
    if has_angles:
        day, latest = [each for each in section.days.items() if each[1].flexion_range_deg][-1]
        ends = f"{degrees(latest.flexion_min_deg)} to {degrees(latest.flexion_max_deg)}"
        scale = f"{ends}, {latest.scale_source} scale"
        tiles.insert(0, (f"Range on {day:%-d %b}", degrees(latest.flexion_range_deg), scale))
        daily = total.repetitions / len(section.days)
        tiles.append(("Repetitions", f"{total.repetitions:,}", f"{daily:,.0f} a day worn"))
    tiles.append(("Missing", percent(total.missing_share), "of the time tracked"))
    return tag(
        "div.tiles",
        *(tag("div", tag("span", a), tag("strong", b), tag("span", c)) for a, b, c in tiles),
    )


def _charts(section: Section, has_angles: bool) -> Iterator[Element]:
    days = section.days
    if has_angles:
        scales = {"Stated or posed scale": "measured", "Inferred scale": "inferred"}
        title = "Flexion each day, from minimum to maximum, with uncertainty"
        yield _figure("figure.wide", title, range_chart(days), scales)
        counts = {day: {"Repetitions": float(each.repetitions)} for day, each in days.items()}
        chart = stacked_chart("Repetitions", counts, {"Repetitions": "measured"})
        yield _figure("figure", "Repetitions", chart, {})
        bands = {
            day: dict(zip(BAND_LABELS, each.band_s.values(), strict=False))
            for day, each in days.items()
        }
        styles = {label: f"band{index}" for index, label in enumerate(BAND_LABELS)}
        yield _time_figure("figure", "Time in each band of flexion", bands, styles, 350)
    if totals_s := section.total.activity_s:
        names = sorted(totals_s, key=lambda name: (name == UNKNOWN_ACTIVITY, -totals_s[name]))
        styles = {
            name: "unknown" if name == UNKNOWN_ACTIVITY else f"hue{index % _ACTIVITY_COLOURS}"
            for index, name in enumerate(names)
        }
        seconds = {day: each.activity_s for day, each in days.items()}
        yield _time_figure("figure.wide", "Time in each activity", seconds, styles, 720)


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


def _cells(figures: Figures, has_angles: bool) -> list[str]:
    angles = [
        *map(degrees, (figures.flexion_min_deg, figures.flexion_max_deg)),
        degrees(figures.flexion_range_deg),
        degrees(figures.uncertainty_deg, "±"),
        figures.scale_source or ABSENT,
        f"{figures.repetitions:,}",
    ]
    return [duration(figures.wear_s), percent(figures.missing_share), *angles * has_angles]


def _wearing(wearing: WearingLine, has_angles: bool, zone: tzinfo | None) -> Element:
    mark = CLOCK_MARKS[wearing.figures.clock]
    name = f"No. {wearing.id} · {local(wearing.start, zone):%-d %b, %H:%M}{mark}"
    cells = _cells(wearing.figures, has_angles)
    notes = map(calibration_words, wearing.calibrations)
    span = len(cells) + 1
    rows = (tag("tr.note", tag("td", note, colspan=span)) for note in notes)
    return tag("tbody.group", _row([name, *cells]), *rows)


def _markers(section: Section, zone: tzinfo | None) -> Element:
    entries = (
        part
        for each in section.markers
        for part in _definition(f"{local(each.time, zone):%-d %b %Y, %H:%M:%S}", each.note)
    )
    return tag("div", tag("h3", "Markers"), tag("dl.markers", *entries))


def _definition(term: str, text: str) -> tuple[Element, Element]:
    return tag("dt", term), tag("dd", tag("bdi", text))


def _row(cells: Sequence[str]) -> Element:
    return tag("tr", tag("th", cells[0], scope="row"), *(tag("td", cell) for cell in cells[1:]))


def _table(title: str, columns: Sequence[str], bodies: Iterable[Element]) -> Element:
    header = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in columns)))
    return tag("div", tag("h3", title), tag("div.scrolls", tag("table", header, *bodies)))
