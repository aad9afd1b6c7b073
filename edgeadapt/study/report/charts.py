"""The report's markup, and its charts: inline SVG with a column for each day."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from xml.etree.ElementTree import Element

from edgeadapt.study.summary import MEASURED, Figures


def tag(name: str, /, *children: Element | str | None, **attributes: str | float) -> Element:
    """`name` may carry classes, as in `td.number`. An underscore in an attribute is a hyphen."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), value if isinstance(value, str) else f"{value:.5g}")
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


_LEFT, _TOP, _RIGHT, _BOTTOM = 46, 10, 8, 24
_WIDEST_BAR = 30
_LABEL_WIDTH = 52
_LONGEST_BREAK = timedelta(days=14)
"""A longer break is drawn as this long, so that one wrong date cannot flatten a chart."""


class _Axes:
    def __init__(self, days: Sequence[date], width: int, height: int, low: float, high: float):
        self.width, self.height, self.low, self.high = width, height, low, high
        self._slots = {days[0]: 0}
        for before, day in pairwise(days):
            self._slots[day] = self._slots[before] + min(day - before, _LONGEST_BREAK).days
        self._slot_width = (width - _LEFT - _RIGHT) / (self._slots[days[-1]] + 1)
        self.bar_width = min(_WIDEST_BAR, 0.66 * self._slot_width)

    def x(self, day: date) -> float:
        return _LEFT + (self._slots[day] + 0.5) * self._slot_width

    def y(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return self.height - _BOTTOM - share * (self.height - _TOP - _BOTTOM)

    def bar(self, style: str, day: date, low: float, high: float, title: str) -> Element:
        x, y = self.x(day) - self.bar_width / 2, self.y(high)
        size = {"width": self.bar_width, "height": self.y(low) - y}
        return tag(f"rect.{style}", tag("title", f"{day:%-d %b}: {title}"), x=x, y=y, **size)

    def svg(self, label: str, step: float, unit: str, marks: Sequence[Element]) -> Element:
        frame = []
        for index in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1):
            y = self.y(index * step)
            frame.append(tag("line.grid", x1=_LEFT, x2=self.width - _RIGHT, y1=y, y2=y))
            frame.append(tag("text.value", f"{index * step:g}{unit}", x=_LEFT - 6, y=y + 3.5))
        labelled_x = -math.inf
        for day in self._slots:
            if (x := self.x(day)) - labelled_x >= _LABEL_WIDTH and x < self.width - 16:
                frame.append(tag("text.day", f"{day:%-d %b}", x=x, y=self.height - 7))
                labelled_x = x
        box = f"0 0 {self.width} {self.height}"
        return tag("svg", *frame, *marks, viewBox=box, role="img", aria_label=label)


def range_chart(days: Mapping[date, Figures]) -> Element:
    """A bar from each day's minimum to its maximum, with the uncertainty at both ends."""
    ends = {
        day: (each.flexion_min_deg, each.flexion_max_deg, each.uncertainty_deg or 0.0)
        for day, each in days.items()
        if each.flexion_min_deg is not None and each.flexion_max_deg is not None
    }
    lowest = min(0, *(low - error for low, _, error in ends.values()))
    highest = max(150, *(high + error for _, high, error in ends.values()))
    axes, marks = _Axes(list(days), 720, 230, lowest, highest), []
    for day, (low, high, error) in ends.items():
        style = "measured" if days[day].scale_source in MEASURED else "inferred"
        marks.append(axes.bar(style, day, low, high, f"{low:.0f}° to {high:.0f}°"))
        x, cap = axes.x(day), axes.bar_width / 5
        for end in (low, high):
            top, bottom = axes.y(end + error), axes.y(end - error)
            line = f"M{x - cap:.1f} {top:.1f}h{2 * cap:.1f}M{x:.1f} {top:.1f}V{bottom:.1f}"
            marks.append(tag("path.whisker", d=f"{line}m{-cap:.1f} 0h{2 * cap:.1f}"))
    return axes.svg("Range of flexion on each day", 30, "°", marks)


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
    axes, marks = _Axes(list(days), width, 170, 0, step * math.ceil(tallest / step)), []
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
