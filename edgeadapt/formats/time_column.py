"""A table's sample rate, from its column of times: rounded, in bursts or with gaps."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeadapt.formats.cells import decimal_mark_of, is_number, parse_number
from edgeadapt.formats.table import iter_table
from edgeadapt.formats.table_layout import column_titles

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
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d?(?:[.,]\d+)?)")
_UNIT_IN_CELL = re.compile(r"[^\W\d_]+$")
_COLON_BEFORE_MS = re.compile(r":(?=\d{3})")
# As a spreadsheet saves a date: 31/01/2026 13:22.
_DATE_TO_THE_MINUTE = re.compile(r"\d[ T]\d\d?:\d\d(?![:.,\d])")
# A thousandfold, so that just one unit fits a column that names none. Spreadsheets count days.
_UNSTATED_UNIT_RATES_HZ = (4.0, 4000.0)
_UNSTATED_UNITS_S = (86400.0, 1.0, 1e-3, 1e-6, 1e-9)
_FEWEST_STEPS = 5
# A step that comes every 200 rows or sooner is the wait between bursts, not a gap.
_LONG_STEP_QUANTILE = 0.995
_GAP_OVER_LONG_STEP = 3.0


def timed_rate_hz(path: Path, channels: Sequence[str]) -> float | None:
    """From the first few thousand rows. None if no column tells it."""
    titles = column_titles(path, channels)
    for title in titles:
        spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title)
        words = re.findall(r"[^\W\d_]+", spaced.casefold())
        if _names_a_time(words) and title not in channels and titles.count(title) == 1:
            unit_s = next((_UNITS_S[word] for word in words[::-1] if word in _UNITS_S), None)
            cells = next(iter_table(path, channels, [title])).texts[title]
            if rate_hz := _rate_of(cells, unit_s):
                return float(f"{rate_hz:.3g}")
    return None


def _names_a_time(words: Sequence[str]) -> bool:
    """`t (ms)` does, but not `T (°C)`; and ticks may be of any length."""
    is_t = set(words).difference(_UNITS_S) == {"t"}
    return is_t or (bool(_TIME_WORDS.intersection(words)) and "ticks" not in words)


def _rate_of(cells: Sequence[str], unit_s: float | None) -> float | None:
    if any(":" in cell for cell in cells):
        return _rows_a_unit(np.array([_clock_s(cell) for cell in cells]))
    if unit := _UNIT_IN_CELL.search(cells[0]):
        unit_s = _UNITS_S.get(unit[0].casefold(), unit_s)
        cells = [cell.removesuffix(unit[0]) for cell in cells]
    times = _numbers(cells, unit_s)
    rows_a_unit = _rows_a_unit(times)
    if rows_a_unit is None or unit_s:
        return rows_a_unit and unit_s and rows_a_unit / unit_s
    if 0.5 < rows_a_unit < 1.05 and np.mean(np.diff(times) == 1) > 0.5:
        return None  # As likely a count of rows, perhaps with some lost, as milliseconds.
    lowest_hz, highest_hz = _UNSTATED_UNIT_RATES_HZ
    rates_hz = (rows_a_unit / each for each in _UNSTATED_UNITS_S)
    return next((each for each in rates_hz if lowest_hz <= each < highest_hz), None)


def _numbers(cells: Sequence[str], unit_s: float | None) -> NDArray[np.float64]:
    mark = decimal_mark_of(cells)
    if mark is None:  # 12,340 is a fraction in seconds, but thousands in milliseconds.
        is_fraction = unit_s is not None and unit_s >= 1
        mark = "," if ("," in "".join(cells)) == is_fraction else "."
    return np.array([parse_number(cell, mark) if is_number(cell) else math.nan for cell in cells])


def _clock_s(cell: str) -> float:
    found = _CLOCK.search(_COLON_BEFORE_MS.sub(".", cell))
    if not found or _DATE_TO_THE_MINUTE.search(cell):
        return math.nan
    return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))


def _rows_a_unit(times: NDArray[np.float64]) -> float | None:
    """Between the rows at which the time changes, leaving out gaps and a clock that wraps."""
    known = np.flatnonzero(~np.isnan(times))
    changes = known[1:][np.diff(times[known]) != 0]
    steps, rows = np.diff(times[changes]), np.diff(changes)
    if len(steps) < _FEWEST_STEPS or np.mean(steps > 0) < 0.9:
        return None
    long_step = np.quantile(np.abs(steps), _LONG_STEP_QUANTILE, method="lower")
    # Short steps back count too: they cancel the leaps of rows that are out of order.
    usual = np.abs(steps) <= _GAP_OVER_LONG_STEP * long_step
    elapsed = steps[usual].sum()
    return float(rows[usual].sum() / elapsed) if elapsed > 0 else None
