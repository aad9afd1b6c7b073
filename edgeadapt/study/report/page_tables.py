"""The tables and lists of the report's page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, tzinfo
from html import escape

from edgeadapt.messages import duration
from edgeadapt.store.selection import local
from edgeadapt.store.tables.markers import Marker
from edgeadapt.study.report import wording
from edgeadapt.study.report.charts import (
    Element,
    bland_altman_chart,
    scale_style,
    tag,
)
from edgeadapt.study.report.contents import Section, WearingLine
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

_WEAR_COLUMNS = ("Worn", "Missing")
_ANGLE_COLUMNS = ("Min", "Max", "Range", "Error", "Scale", "Repetitions")


def paged(kind: str, whose: str, *parts: Element | None) -> Element:
    """The name is repeated at the top of each printed page, as a table's header is."""
    return tag(kind, tag("div.running", tag("p", tag("bdi", whose))), tag("div.flow", *parts))


def ranged_days(section: Section, style: str) -> dict[date, Figures]:
    return {
        day: each
        for day, each in section.days.items()
        if each.flexion_range_deg is not None and scale_style(each.scale_source) == style
    }


def time_tables(section: Section, zone: tzinfo | None) -> list[Element]:
    has_angles = section.has_angles
    columns = _WEAR_COLUMNS + (_ANGLE_COLUMNS if has_angles else ())
    days = (
        [_day(day, each), *_cells(each, has_angles)]
        for day, each in section.days.items()
        if each.wear_s
    )
    wearings = (_wearing(each, has_angles, zone) for each in section.wearings)
    clocks = {each.figures.clock for each in section.wearings}
    return [
        _table("By day", ["Day", *columns], map(_row, days)),
        _table("By wearing", ["Wearing", *columns], wearings),
        *(tag("p.about", note) for state, note in wording.CLOCK_NOTES.items() if state in clocks),
    ]


def plan_table(section: Section) -> Element:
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


def check_table(section: Section, zone: tzinfo | None) -> Element:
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


def left_against_right(sections: Sequence[Section]) -> Iterator[Element]:
    """Each side's latest measured range, on every day when either was measured."""
    limbs: dict[tuple[str, str, bool], dict[str, dict[date, Figures]]] = defaultdict(dict)
    for each in sections:
        if each.wearer and each.side and each.has_angles:
            sides = limbs[each.wearer, each.joint.name, each.simulated]
            sides.setdefault(each.side, {}).update(ranged_days(each, "measured"))
    for (wearer, joint, is_simulated), sides in limbs.items():
        if sides.keys() == {"left", "right"}:
            title = f"{wearer}: left {joint} against right{' (simulated)' * is_simulated}"
            columns = ("Day", "Left", "Right", "Left less right", "Left over right")
            rows = list(map(_row, _side_rows(sides["left"], sides["right"])))
            none = tag("p.about", "A comparison needs a measured range on each side.")
            yield paged(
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


def marker_list(title: str, markers: Sequence[Marker], zone: tzinfo | None) -> Element:
    entries = (
        part
        for each in markers
        for part in definition(f"{local(each.time, zone):%-d %b %Y, %H:%M:%S}", each.note)
    )
    return tag("div", tag("h3", title), tag("dl.markers", *entries))


def definition(term: str, text: str) -> tuple[Element, Element]:
    return tag("dt", term), tag("dd", tag("bdi", text))


def _row(cells: Sequence[str], notes: Sequence[str] = ()) -> Element:
    """With its notes beneath it, on the same printed page."""
    # One join for the cells, which are most of a long report's tags.
    data = Element("".join([f"<td>{escape(cell)}</td>" for cell in cells[1:]]))
    row = tag("tr", tag("th", cells[0], scope="row"), data)
    under = (tag("tr.note", tag("td", note, colspan=len(cells))) for note in notes)
    return tag("tbody", row, *under)


def _table(title: str, columns: Sequence[str], rows: Iterable[Element]) -> Element:
    header = tag("thead", tag("tr", *(tag("th", name, scope="col") for name in columns)))
    return tag("div", tag("h3", title), tag("div.scrolls", tag("table", header, *rows)))
