"""The report as one HTML page that needs no network and no script."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from edgeadapt import __version__
from edgeadapt.messages import counted, duration
from edgeadapt.store.selection import local, zone_name
from edgeadapt.study.report import wording
from edgeadapt.study.report.charts import (
    Element,
    section_charts,
    tag,
)
from edgeadapt.study.report.contents import Report, Section
from edgeadapt.study.report.page_tables import (
    check_table,
    definition,
    left_against_right,
    marker_list,
    paged,
    plan_table,
    ranged_days,
    time_tables,
)
from edgeadapt.study.report.wording import (
    degrees,
    ends,
    percent,
    printed_range_deg,
)

_TITLE = "Range of motion report"
_NOBODY = "No wearer assigned"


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
        *left_against_right(report.sections),
        paged(
            "section.continues",
            whose,
            marker_list("Markers outside any wearing", report.loose_markers, report.zone),
        )
        if report.loose_markers
        else None,
        paged(
            "footer",
            whose,
            tag("h3", "How to read this report"),
            tag("dl", *(part for entry in glossary.items() for part in definition(*entry))),
            tag("p", "These are estimates from a wearable sensor. This is not a medical device."),
        ),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _section(report: Report, section: Section) -> Element:
    first, last = min(section.days), max(section.days)
    has_angles, whose = section.has_angles, section.wearer or _NOBODY
    about = [
        f"{section.side or ''} {section.joint.name * has_angles}".strip().capitalize(),
        f"Sensor {section.sensor}" if section.sensor else "No angles were recorded",
        f"Device {section.device}" if report.devices > 1 else "",
        f"{first:%-d %b %Y}" + (f" to {last:%-d %b %Y}" if last > first else ""),
    ]
    return paged(
        "section",
        whose,
        tag("h2", tag("bdi", whose), tag("span.badge", "Simulated") if section.simulated else None),
        tag("p.about", " · ".join(filter(None, about))),
        _verdict("Shown twice", wording.copy_words(section)) if section.also_in else None,
        tag(
            "div.tiles",
            *(
                tag("div", tag("span", a), tag("strong", b), tag("span", c))
                for a, b, c in _tiles(section)
            ),
        ),
        _verdict(*wording.trend_words(section)) if has_angles else None,
        _verdict(*wording.unassigned_words(section)) if section.unassigned else None,
        tag("div.charts", *section_charts(section)),
        plan_table(section) if section.plan_days else None,
        check_table(section, report.zone) if section.checks else None,
        *time_tables(section, report.zone) * bool(section.wearings),
        marker_list("Markers", section.markers, report.zone) if section.markers else None,
    )


def _tiles(section: Section) -> Iterator[tuple[str, str, str]]:
    total = section.total
    if section.has_angles:
        measured, remembered = (ranged_days(section, each) for each in ("measured", "remembered"))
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
