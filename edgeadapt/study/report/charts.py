"""The report's markup, and its charts: inline SVG with a column for each day."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from html import escape
from itertools import pairwise

from edgeadapt.kinds import UNKNOWN_ACTIVITY
from edgeadapt.messages import duration
from edgeadapt.store.tables.checks import Check
from edgeadapt.study.report.contents import Section
from edgeadapt.study.report.statistics import Agreement
from edgeadapt.study.report.wording import BAND_LABELS, ends, signed
from edgeadapt.study.summary import MEASURED, Figures


class Element(str):
    """Finished markup. Any other text is escaped, so users' text can only ever be text."""


def tag(name: str, /, *children: str | None, **attributes: str | float) -> Element:
    """`name` may carry classes, as in `td.number`. An underscore in an attribute is a hyphen."""
    name, _, classes = name.partition(".")
    opening = f'{name} class="{classes.replace(".", " ")}"' if classes else name
    for key, value in attributes.items():
        text = escape(value) if isinstance(value, str) else f"{value:.5g}"
        opening += f' {key.replace("_", "-")}="{text}"'
    inner = [
        each if isinstance(each, Element) else escape(each, quote=False)
        for each in children
        if each
    ]
    return Element(f"<{opening}>" + ("" if name == "meta" else f"{''.join(inner)}</{name}>"))


_LEFT, _TOP, _RIGHT, _BOTTOM = 46, 10, 8, 24
_ACTIVITY_COLOURS = 8
_WIDEST_BAR = 30
_LABEL_WIDTH = 52
_LONGEST_BREAK = timedelta(days=14)
"""A longer break is drawn as this long, so that one wrong date cannot flatten a chart."""


class _Axes:
    def __init__(self, width: int, height: int, low: float, high: float) -> None:
        self.width, self.height, self.low, self.high = width, height, low, high

    def y(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return self.height - _BOTTOM - share * (self.height - _TOP - _BOTTOM)

    def rule(self, style: str, value: float) -> Element:
        y = self.y(value)
        return tag(f"line.{style}", x1=_LEFT, x2=self.width - _RIGHT, y1=y, y2=y)

    def x_label(self, x: float, text: str) -> Element:
        return tag("text.day", text, x=x, y=self.height - 7)

    def svg(self, label: str, step: float, unit: str, marks: Sequence[Element]) -> Element:
        frame = []
        for index in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1):
            value, y = index * step, self.y(index * step) + 3.5
            frame += [
                self.rule("grid", value),
                tag("text.value", f"{value:g}{unit}", x=_LEFT - 6, y=y),
            ]
        box = f"0 0 {self.width} {self.height}"
        return tag("svg", *frame, *marks, viewBox=box, role="img", aria_label=label)


class _DayAxes(_Axes):
    def __init__(self, days: Sequence[date], width: int, height: int, low: float, high: float):
        super().__init__(width, height, low, high)
        self._slots = {days[0]: 0}
        for before, day in pairwise(days):
            self._slots[day] = self._slots[before] + min(day - before, _LONGEST_BREAK).days
        self._slot_width = (width - _LEFT - _RIGHT) / (self._slots[days[-1]] + 1)
        self.bar_width = min(_WIDEST_BAR, 0.66 * self._slot_width)

    def x(self, day: date) -> float:
        return _LEFT + (self._slots[day] + 0.5) * self._slot_width

    def bar(self, style: str, day: date, low: float, high: float, title: str) -> Element:
        x, y = self.x(day) - self.bar_width / 2, self.y(high)
        size = {"width": self.bar_width, "height": self.y(low) - y}
        return tag(f"rect.{style}", tag("title", f"{day:%-d %b}: {title}"), x=x, y=y, **size)

    def svg(self, label: str, step: float, unit: str, marks: Sequence[Element]) -> Element:
        dates, labelled_x = [], -math.inf
        for day in self._slots:
            if (x := self.x(day)) - labelled_x >= _LABEL_WIDTH and x < self.width - 16:
                dates.append(self.x_label(x, f"{day:%-d %b}"))
                labelled_x = x
        return super().svg(label, step, unit, [*dates, *marks])


def scale_style(source: str | None) -> str:
    return "measured" if source in MEASURED else source if source == "remembered" else "inferred"


def range_chart(days: Mapping[date, Figures]) -> Element:
    """A bar from each day's minimum to its maximum, with the error of each end."""
    bars = {
        day: (
            (each.flexion_min_deg, each.flexion_min_error_deg or 0.0),
            (each.flexion_max_deg, each.flexion_max_error_deg or 0.0),
        )
        for day, each in days.items()
        if each.flexion_min_deg is not None and each.flexion_max_deg is not None
    }
    lowest = min([0, *(low - error for (low, error), _ in bars.values())])
    highest = max([150, *(high + error for _, (high, error) in bars.values())])
    axes, marks = _DayAxes(list(days), 720, 230, lowest, highest), []
    for day, (low, high) in bars.items():
        style = scale_style(days[day].scale_source)
        marks.append(axes.bar(style, day, low[0], high[0], ends(days[day])))
        x, cap = axes.x(day), axes.bar_width / 5
        for end, error in (low, high):
            top, bottom = axes.y(end + error), axes.y(end - error)
            line = f"M{x - cap:.1f} {top:.1f}h{2 * cap:.1f}M{x:.1f} {top:.1f}V{bottom:.1f}"
            marks.append(tag("path.whisker", d=f"{line}m{-cap:.1f} 0h{2 * cap:.1f}"))
    return axes.svg("Range of flexion on each day", 30, "°", marks)


def bland_altman_chart(checks: Sequence[Check], agreement: Agreement) -> Element:
    """Each reading's difference against the mean of its two angles, with the bias and limits."""
    points = [
        ((each.estimated_deg + each.flexion_deg) / 2, each.estimated_deg - each.flexion_deg)
        for each in checks
    ]
    lines = [("bias", agreement.bias_deg), *(("limit", deg) for deg in agreement.limits_deg or ())]
    reach = 1.15 * max(5, *(abs(deg) for _, deg in [*points, *lines]))
    axes, first, last = _Axes(350, 190, -reach, reach), -25, 175

    def x(mean_deg: float) -> float:
        return _LEFT + (mean_deg - first) / (last - first) * (axes.width - _LEFT - _RIGHT)

    marks = [axes.x_label(x(deg), f"{deg}°") for deg in range(0, last, 30)]
    for style, deg in lines:
        label = tag("text.value", signed(deg), x=axes.width - _RIGHT, y=axes.y(deg) - 3)
        marks += [axes.rule(style, deg), label]
    marks += [tag("circle", cx=x(mean), cy=axes.y(difference), r=3) for mean, difference in points]
    return axes.svg("Bland-Altman plot", _round_step(reach / 3), "°", marks)


def stacked_chart(
    label: str,
    days: Mapping[date, Mapping[str, float]],
    styles: Mapping[str, str],
    unit: str = "",
    width: int = 350,
) -> Element:
    """`styles` gives the order of the layers, from the bottom, and the class of each."""
    tallest = max(sum(layers.values()) for layers in days.values()) or 1
    step = _round_step(tallest / 4) if unit else max(1, _round_step(tallest / 4))
    axes, marks = _DayAxes(list(days), width, 170, 0, step * math.ceil(tallest / step)), []
    for day, layers in days.items():
        below = 0.0
        for name, style in styles.items():
            if size := layers.get(name):
                title = f"{name}, {round(size, 1):g}{unit}"
                marks.append(axes.bar(style, day, below, below + size, title))
                below += size
    return axes.svg(label, step, unit, marks)


def _round_step(rough: float) -> float:
    power = 10.0 ** math.floor(math.log10(rough))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= rough)


def section_charts(section: Section) -> Iterator[Element]:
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
    if section.plan_days:
        styles = {"Done": "measured", "Unverified": "inferred", "Not done": "unknown"}
        layers = {
            day: dict(zip(styles, (each.done, each.unverified, each.not_done), strict=True))
            for day, each in section.plan_days.items()
        }
        title = "Prescribed repetitions"
        yield _figure("figure.wide", title, stacked_chart(title, layers, styles, width=720), styles)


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
