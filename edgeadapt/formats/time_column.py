"""A table's sample rate, from its column of times: rounded, in bursts or with gaps."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeadapt.formats.numbers import is_number, parse_number
from edgeadapt.formats.table import iter_table
from edgeadapt.formats.table_layout import column_titles

_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}
_TIME_WORDS = {"t", "time", "timestamp", "datetime", "elapsed", "epoch", "seconds", "millis"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
# A thousandfold, so that just one unit fits a column that names none.
_UNSTATED_UNIT_RATES_HZ = (4.0, 4000.0)
_FEWEST_STEPS = 5
_GAP_OVER_LONG_STEP = 3.0


def timed_rate_hz(path: Path, channels: Sequence[str]) -> float | None:
    """From the first few thousand rows. None if no column tells it."""
    titles = column_titles(path, channels)
    for title in titles:
        words = re.findall(r"[^\W\d_]+", title.casefold())
        if _TIME_WORDS.intersection(words) and title not in channels and titles.count(title) == 1:
            unit_s = next((_UNITS_S[word] for word in words if word in _UNITS_S), None)
            cells = next(iter_table(path, channels, [title])).texts[title]
            if rate_hz := _rate_of(cells, unit_s):
                return float(f"{rate_hz:.3g}")
    return None


def _rate_of(cells: Sequence[str], unit_s: float | None) -> float | None:
    if any(":" in cell for cell in cells):
        return _rows_a_unit(np.array([_clock_s(cell) for cell in cells]))
    mark = "," if any("," in cell for cell in cells) and "." not in "".join(cells) else "."
    times = np.array([parse_number(cell, mark) if is_number(cell) else math.nan for cell in cells])
    rows_a_unit = _rows_a_unit(times)
    if rows_a_unit is None or unit_s:
        return rows_a_unit and unit_s and rows_a_unit / unit_s
    if math.isclose(rows_a_unit, 1, rel_tol=0.05):
        return None  # As likely a count of rows as milliseconds.
    lowest_hz, highest_hz = _UNSTATED_UNIT_RATES_HZ
    rates_hz = (rows_a_unit / each for each in _UNITS_S.values())
    return next((each for each in rates_hz if lowest_hz <= each < highest_hz), None)


def _clock_s(cell: str) -> float:
    if not (found := _CLOCK.search(cell)):
        return math.nan
    return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))


def _rows_a_unit(times: NDArray[np.float64]) -> float | None:
    """Between the rows at which the time changes, leaving out gaps and a clock that wraps."""
    known = np.flatnonzero(~np.isnan(times))
    changes = known[1:][np.diff(times[known]) != 0]
    steps, rows = np.diff(times[changes]), np.diff(changes)
    if len(steps) < _FEWEST_STEPS or np.mean(steps > 0) < 0.9:
        return None
    long_step = np.quantile(steps, 0.98, method="lower")
    usual = (steps > 0) & (steps <= _GAP_OVER_LONG_STEP * long_step)
    return float(rows[usual].sum() / steps[usual].sum())
