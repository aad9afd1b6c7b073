"""A table's column of times, which gives its rate and its gaps: rounded, in bursts or wrapping."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeadapt.formats.cells import decimal_mark_of, is_number, parse_number
from edgeadapt.formats.tables.layout import BRACKETED_UNIT, Layout, unbracketed
from edgeadapt.formats.tables.reader import Block

Times = NDArray[np.float64]

_UNITS_S = {
    **dict.fromkeys(("day", "days"), 86400.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}
_TIME_WORDS = {"time", "timestamp", "datetime", "elapsed", "epoch"}
_TIME_WORDS |= {"seconds", "ms", "millis", "milliseconds", "micros", "microseconds"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d?(?:[.,]\d+)?)(?:\s?([aApP])\.?[mM])?")
_UNIT_IN_CELL = re.compile(r"(?<=[\d ])[^\W\d_]+$")
_COLON_BEFORE_MS = re.compile(r":(?=\d{3})")
# As a spreadsheet saves a date: 31/01/2026 13:22.
_DATE_TO_THE_MINUTE = re.compile(r"\d[ T]\d\d?:\d\d(?![:.,\d])")
# A thousandfold, so that just one unit fits a column that names none. Spreadsheets count days.
_UNSTATED_UNIT_RATES_HZ = (4.0, 4000.0)
_UNSTATED_UNITS_S = (86400.0, 1.0, 1e-3, 1e-6, 1e-9)
_UNIX_TIMES_S = (1.2e9, 2.2e9)
_FEWEST_STEPS = 5
# A step that comes every 200 rows or sooner is the wait between bursts, not a gap.
_LONG_STEP_QUANTILE = 0.995
_GAP_OVER_LONG_STEP = 3.0
_CATCHES_UP_WITHIN_S = 2.0


@dataclass(frozen=True, slots=True)
class TimeColumn:
    index: int
    unit_s: float
    is_unit_known: bool
    """If not, the unit is the only one that gives a likely rate."""
    step: float
    long_step: float
    """With `step`, the mean from row to row, in the column's own unit."""
    decimal_mark: str
    wraps_at: float | None
    """Set for a clock."""

    @property
    def rate_hz(self) -> float:
        return 1 / (self.step * self.unit_s)

    def at_rate(self, rate_hz: float) -> "TimeColumn":
        return self if self.is_unit_known else replace(self, unit_s=1 / (self.step * rate_hz))

    def times_s(self, cells: Sequence[str]) -> Times:
        """Unwrapped from the first cell on. NaN for a cell that holds no time."""
        if not self.wraps_at:
            return _numbers(cells, self.decimal_mark) * self.unit_s
        times_s, dates = _clocks_s(cells)
        known = np.flatnonzero(np.isfinite(times_s))
        wraps = np.diff(times_s[known]) < -self.wraps_at / 20
        # Dates come in too many orders to read, so a new one is taken for the next day.
        times_s[known[1:]] += self.wraps_at * np.cumsum(
            wraps | (dates[known[1:]] != dates[known[:-1]])
        )
        return times_s

    def gaps_s(self, before: Sequence[str], block: Block) -> dict[int, float]:
        """The time missing before rows of a block. `before` is the previous block's last cell."""
        period_s, long_s = self.step * self.unit_s, self.long_step * self.unit_s
        least_s = max(period_s / 2, 2 * (long_s - period_s))
        ends = [
            *(before or block.cells(self.index, slice(1))),
            *block.cells(self.index, slice(-1, None)),
        ]
        steps = len(before) + len(block.rows) - 1
        if abs(np.diff(self.times_s(ends))[0] - steps * period_s) <= least_s:
            return {}
        late_s = self.times_s([*before, *block.cells(self.index)]) - np.arange(steps + 1) * period_s
        rows = np.flatnonzero(np.isfinite(late_s))
        late_s, reach = late_s[rows], math.ceil(_CATCHES_UP_WITHIN_S / period_s)
        gaps_s = {}
        for at in np.flatnonzero(np.diff(late_s) > least_s + long_s - period_s) + 1:
            # A logger that stalled and then caught up lost nothing.
            lasting_s = late_s[at : at + reach].min() - late_s[max(at - reach, 0) : at].min()
            if lasting_s > least_s:
                gaps_s[int(rows[at]) - len(before)] = float(
                    min(lasting_s, late_s[at] - late_s[at - 1])
                )
        return gaps_s


def find_time_column(layout: Layout, first: Block) -> TimeColumn | None:
    """Columns with a title that names a time are tried first, then any that can only be one."""
    others = [index for index in range(layout.width) if index not in layout.columns]
    words = {index: _words(layout.titles[index]) for index in others}
    for index in sorted(others, key=lambda index: not _names_a_time(words[index])):
        bracketed = BRACKETED_UNIT.search(layout.titles[index].strip())
        units = [unbracketed(layout.units[index]), bracketed[1] if bracketed else ""]
        units += words[index][::-1] if _names_a_time(words[index]) else []
        unit_s = next(
            (_UNITS_S[each.casefold()] for each in units if each.casefold() in _UNITS_S), None
        )
        is_titled = _names_a_time(words[index]) or unit_s is not None
        cell = first.cells(index, slice(1))[0]
        if not is_titled and words[index] and ":" not in cell and not _unix_unit_s(cell):
            continue
        if "ticks" not in words[index] and (
            found := _measured(index, first.cells(index), unit_s, is_titled)
        ):
            return found
    return None


def is_time_title(title: str) -> bool:
    return bool(_TIME_WORDS.intersection(_words(title)))


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title).casefold())


def _names_a_time(words: Sequence[str]) -> bool:
    """`t (ms)` and LabVIEW's `X_Value` do, but not `T (°C)`."""
    rest = set(words).difference(_UNITS_S)
    return rest in ({"t"}, {"x", "value"}) or bool(_TIME_WORDS.intersection(words))


def _unix_unit_s(cell: str) -> float | None:
    time = parse_number(cell, ".") if is_number(cell) else 0.0
    earliest_s, latest_s = _UNIX_TIMES_S
    return next(
        (each for each in _UNSTATED_UNITS_S[1:] if earliest_s < time * each < latest_s), None
    )


def _measured(
    index: int, cells: Sequence[str], unit_s: float | None, is_titled: bool
) -> TimeColumn | None:
    mark, wraps_at = ".", None
    if clock := _CLOCK.search(_COLON_BEFORE_MS.sub(".", cells[len(cells) // 2])):
        times, unit_s, wraps_at = _clocks_s(cells)[0], 1.0, 86400.0 if clock[1] else 3600.0
    else:
        if in_cell := _UNIT_IN_CELL.search(cells[0]):
            unit_s = _UNITS_S.get(in_cell[0].casefold(), unit_s)
        # 12,340 is a fraction in seconds, but thousands in milliseconds.
        is_fraction = unit_s is not None and unit_s >= 1
        mark = decimal_mark_of(cells) or ("," if ("," in "".join(cells)) == is_fraction else ".")
        times = _numbers(cells, mark)
    known = np.flatnonzero(~np.isnan(times))
    changes = known[1:][np.diff(times[known]) != 0]
    steps, rows = np.diff(times[changes]), np.diff(changes)
    if len(steps) < _FEWEST_STEPS or np.mean(steps > 0) < 0.9:
        return None
    long_step = float(np.sort(np.abs(steps))[int(_LONG_STEP_QUANTILE * (len(steps) - 1))])
    # Short steps back count too: they cancel the leaps of rows that are out of order.
    usual = np.abs(steps) <= _GAP_OVER_LONG_STEP * long_step
    step = float(steps[usual].sum() / rows[usual].sum())
    if step <= 0:
        return None
    lowest_hz, highest_hz = _UNSTATED_UNIT_RATES_HZ
    likely_s = next(
        (each for each in _UNSTATED_UNITS_S if lowest_hz <= 1 / (step * each) < highest_hz), None
    )
    if unit_s := unit_s or (likely_s if likely_s == _unix_unit_s(cells[0]) else None):
        return TimeColumn(index, unit_s, True, step, long_step, mark, wraps_at)
    # Steps of one are as likely a count of rows, perhaps with some lost, as milliseconds.
    is_count = 0.95 < step < 2 and np.mean(np.diff(times) == 1) > 0.5
    is_even = np.mean(np.abs(np.diff(times) - step) < step / 2) > 0.8
    if likely_s is None or is_count or not (is_titled or is_even):
        return None
    return TimeColumn(index, likely_s, False, step, long_step, mark, None)


def _numbers(cells: Sequence[str], mark: str) -> Times:
    if mark == ".":
        with suppress(ValueError):
            return np.nan_to_num(np.array(cells, float), nan=np.nan, posinf=np.nan, neginf=np.nan)
    bare = (_UNIT_IN_CELL.sub("", cell) for cell in cells)
    return np.array([parse_number(cell, mark) if is_number(cell) else math.nan for cell in bare])


def _clocks_s(cells: Sequence[str]) -> tuple[Times, NDArray[np.str_]]:
    """The time of day, and the date as it is written."""
    read = {cell: _clock_s(cell) for cell in set(cells)}
    times_s, dates = zip(*map(read.__getitem__, cells), strict=True)
    return np.array(times_s), np.array(dates)


def _clock_s(cell: str) -> tuple[float, str]:
    found = _CLOCK.search(_COLON_BEFORE_MS.sub(".", cell))
    if not found or _DATE_TO_THE_MINUTE.search(cell):
        return math.nan, ""
    hours = int(found[1] or 0)
    if found[4]:
        hours = hours % 12 + 12 * (found[4] in "pP")
    seconds = parse_number(found[3].replace(",", "."), ".")
    return 3600 * hours + 60 * int(found[2]) + seconds, cell[: found.start()]
