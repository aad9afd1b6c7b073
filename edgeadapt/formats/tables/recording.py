"""A table as a recording: its channels, rate, units and gaps, as far as it tells them itself.

Every command that reads a table learns what it holds from `describe_table`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import typed_number
from edgeadapt.formats.model_file import ModelHeader
from edgeadapt.formats.tables.layout import (
    BRACKETED_UNIT,
    Layout,
    find_columns,
    open_table,
    unbracketed,
)
from edgeadapt.formats.tables.logs import mixed_kinds
from edgeadapt.formats.tables.reader import RowReader
from edgeadapt.formats.tables.time_column import TimeColumn, find_time_column, is_time_title
from edgeadapt.formats.units import find_unit

REFERENCE_COLUMN = "reference_deg"

# Lost rows and a logger's rounding make a time column differ from the nominal rate by this much.
_SAME_RATE = 0.03
_TIMED = ", from its time column"
_CONTRADICTS_RATE = 0.2
_MOST_TAGS = 8
_OURS = re.compile(r"\W*#\s*(rate_hz|units)\s*:(.*)", re.IGNORECASE)
_NUMBER = r"(?<![\w.])(?P<number>\d+(?:[.,]\d+)*)"
_IN_HZ = re.compile(rf"{_NUMBER}[\s,;\"]*(?P<kilo>k?)(?:hz|sps|samples/s(?:ec(?:ond)?)?)\b")
_NAMED_RATE = re.compile(
    r"(?:sampl\w*[ _-]?(?:rate|freq\w*)|\bfs|(?:rate|freq\w*|odr)(?=[ _(\[]+k?hz))"
    rf"[ _(\[]*(?P<kilo>k?)(?:hz)?[\s)\]:=,;\"]*{_NUMBER}(?![.,]?\d|\s*[a-z])"
)
_NAMED_PERIOD = re.compile(
    r"(?:sampl\w*[ _-]?(?:interval|period)|\bdt\b)[ _(\[]*(?P<before>[muμ]?s\b)?"
    rf"[\s)\]:=,;\"]*{_NUMBER}[\s,;\"]*(?P<after>[muμ]?s(?=\b|ec))?"
)
_PERIOD_UNITS_HZ = {"s": 1, "ms": 1e3, "us": 1e6, "μs": 1e6}
_OTHER_FREQUENCY = re.compile(
    r"filter|notch|cut.?off|pass\b|mains|band|[lh]pf|power.?line|\d\s*-\s*$"
)
_FOLLOWS_OTHER = re.compile(
    r"\s*(?:notch|cut.?off|(?:low|high|band).?pass|mains|[lh]pf|filter\W*$)"
)
_NAMED_UNIT = re.compile(r"\bunits?\b[\s:=,;\"]+([^\s,;\"]+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TableSignal:
    path: Path
    channels: tuple[str, ...]
    titles: tuple[str, ...]
    """The file's own for those channels, which may have been asked for by number."""
    rate_hz: float
    units: str | None
    notice: str
    """For the user: what was taken from the file or assumed, and was not given."""
    time_column: TimeColumn | None

    @property
    def is_rate_timed(self) -> bool:
        return _TIMED in self.notice


class Run(NamedTuple):
    """Consecutive rows, and the time that is missing just before them."""

    values: NDArray[np.float64]
    gap_s: float


def describe_table(
    path: Path,
    channels: Sequence[str] = (),
    rate_hz: float | None = None,
    units: str | None = None,
    model: ModelHeader | None = None,
    *,
    fallback_hz: float | None = None,
    rate_option: str = "--rate",
) -> TableSignal:
    """What is given overrides what the file says. With no rate from either, it is refused.

    The model gives the channels, and the units of its training tables, but never the rate.
    `fallback_hz` is for a file that goes with another, or with a sensor, whose rate is known.
    """
    if len({name.casefold() for name in channels}) < len(channels):
        raise EdgeAdaptError(f"A column is named twice among the channels {','.join(channels)}.")
    if rate_hz is not None and not 0 < rate_hz < math.inf:
        raise EdgeAdaptError(f"The rate must be a positive number of Hz, not {rate_hz:g}.")
    if not channels:
        channels = model_columns(path, model)
    with open_table(path, channels) as (layout, lines):
        first_block = next(iter(RowReader(path, channels, layout, lines)))
    _refuse_mixed_tags(path, first_block.cells(0))
    time_column = find_time_column(layout, first_block)

    titles = tuple(layout.titles[column].strip() for column in layout.columns)
    for name, title in zip(channels, titles, strict=True):
        if name.isdecimal() and is_time_title(title):
            raise EdgeAdaptError(
                f"Column {name} of {path} is {title}, which is a time and not a reading. Give "
                "the channels by name, and put a header with those names on a file that has none."
            )
    taken = []
    if rate_hz is None:
        expected_hz = fallback_hz or (model.recorded_rate_hz or model.rate_hz if model else None)
        rate_hz, source = _own_rate_hz(path, layout, time_column, expected_hz, rate_option)
        if rate_hz is None:
            if fallback_hz is None:
                raise EdgeAdaptError(
                    f"{path} gives no sample rate{source}, and a guess could give wrong answers. "
                    f"Give it with {rate_option}, or put a line such as `# rate_hz: 50` at its top."
                )
            rate_hz, source = fallback_hz, " too, since it gives no rate"
        taken.append(f"as {rate_hz:g} Hz{source}")
    if not units and (units := _own_units(layout)):
        taken.append(f"in {units}")
    # Left unsaid, the units are the model's own, and its estimator checks that they look so.
    if not units and model and model.recorded_units != model.units:
        units = model.recorded_units
    return TableSignal(
        path,
        tuple(channels),
        titles,
        rate_hz,
        units,
        f"Reading {path} {', and '.join(taken)}." if taken else "",
        time_column.at_rate(rate_hz) if time_column else None,
    )


def describe_companion(
    path: Path, main: TableSignal, rate_hz: float | None = None, units: str | None = None
) -> TableSignal:
    """Another recording of the same sensor, whose columns may be in other places."""
    is_numbered = all(map(str.isdecimal, main.channels)) and len({*main.titles} - {""}) == len(
        main.titles
    )
    choices = [main.titles] * is_numbered + [main.channels]
    table = describe_table(
        path, find_columns(path, choices), rate_hz, units, fallback_hz=main.rate_hz
    )
    return replace(table, units=table.units or main.units)


def model_columns(path: Path, model: ModelHeader | None) -> list[str]:
    """All that the model can read, as a live sensor would offer: it may fall back on the others."""
    if model and all(model.channel_sets):
        return find_columns(path, sorted(model.channel_sets, key=len, reverse=True))
    if channels := _saved_channels(path):
        return channels
    raise EdgeAdaptError(f"Say which columns of {path} hold the readings, with --channels.")


def _saved_channels(path: Path) -> list[str]:
    """Those of the sensor, if `record` or `export` wrote the file."""
    with suppress(EdgeAdaptError), open_table(path, ["1"]) as (layout, _):
        mark, titles = "".join(layout.preamble[:1]), layout.titles
        if mark.startswith("# edgeadapt_recording:"):
            return titles[1:]
        ends = [at for at, title in enumerate(titles) if title in ("time", "edgeadapt_time")]
        if mark.startswith("# edgeadapt_export:") and ends:
            return titles[: ends[-1]]
    return []


def iter_runs(table: TableSignal, also: Sequence[str] = ()) -> Iterator[Run]:
    """The channels, then the columns `also`, a few thousand rows at a time and cut at each gap."""
    names, times = [*table.channels, *also], table.time_column
    with open_table(table.path, names) as (layout, lines):
        before: list[str] = []
        for block in RowReader(table.path, names, layout, lines):
            gaps_s = times.gaps_s(before, block) if times else {}
            before = block.cells(times.index, slice(-1, None)) if times else []
            for first, end in pairwise(sorted({0, *gaps_s, len(block.values)})):
                yield Run(block.values[first:end], gaps_s.get(first, 0.0))


def read_timed(table: TableSignal) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each row's time from the first, and its channels.

    The time column gives the times if it tells every row apart; or else the rate and the gaps do.
    """
    column = table.time_column
    if (
        column
        and column.long_step < 3 * column.step
        and math.isclose(column.rate_hz, table.rate_hz, rel_tol=_SAME_RATE)
    ):
        with open_table(table.path, table.channels) as (layout, lines):
            reader = RowReader(table.path, table.channels, layout, lines)
            blocks = [(block.values, block.cells(column.index)) for block in reader]
        time_s = column.times_s([cell for _, cells in blocks for cell in cells])
        if (np.diff(time_s) > 0).all():
            return time_s - time_s[0], np.concatenate([values for values, _ in blocks])
    runs = list(iter_runs(table))
    missing_s = np.repeat(np.cumsum([run.gap_s for run in runs]), [len(run.values) for run in runs])
    return np.arange(len(missing_s)) / table.rate_hz + missing_s, np.concatenate(
        [run.values for run in runs]
    )


def _refuse_mixed_tags(path: Path, first_cells: Sequence[str]) -> None:
    """A few words that take turns are tags. Labels and dates change far more seldom."""
    tags = sorted(set(first_cells))
    turns = sum(earlier != later for earlier, later in pairwise(first_cells))
    are_words = len(tags) <= _MOST_TAGS and all(re.match(r"\W?[^\W\d]", tag) for tag in tags)
    if are_words and turns > max(_MOST_TAGS, len(first_cells) / 5):
        raise mixed_kinds(path, tags)


def _own_rate_hz(
    path: Path, layout: Layout, times: TimeColumn | None, expected_hz: float | None, option: str
) -> tuple[float | None, str]:
    if (stated := _ours(layout, "rate_hz")) is not None:
        with suppress(ValueError):
            if (rate_hz := typed_number(stated.strip(' \t,;"|'))) > 0:
                return rate_hz, ""
        raise EdgeAdaptError(f"{path}: `# rate_hz:` must be followed by a positive number.")
    mentioned_hz = _mentioned_rates_hz(layout.preamble) or _rates_of_periods_hz(layout.preamble)
    if times and len(mentioned_hz) > 1:
        mentioned_hz = [
            each for each in mentioned_hz if math.isclose(each, times.rate_hz, rel_tol=_SAME_RATE)
        ]
    if len(mentioned_hz) == 1:
        if (
            times
            and times.is_unit_known
            and not math.isclose(mentioned_hz[0], times.rate_hz, rel_tol=_CONTRADICTS_RATE)
        ):
            raise EdgeAdaptError(
                f"{path} says {mentioned_hz[0]:g} Hz above its header, but its time column gives "
                f"{times.rate_hz:.3g} Hz. Say which is right with {option}."
            )
        return mentioned_hz[0], ", from the lines above its header"
    if times is None:
        several = " and ".join(f"{each:g} Hz" for each in mentioned_hz)
        return None, several and f" (it mentions {several})"
    if expected_hz and math.isclose(times.rate_hz, expected_hz, rel_tol=_SAME_RATE):
        return expected_hz, _TIMED
    return float(f"{times.rate_hz:.3g}"), _TIMED


def _ours(layout: Layout, key: str) -> str | None:
    """From a line such as `# rate_hz: 50`, as an export has."""
    stated = (_OURS.match(line) for line in layout.preamble)
    return next((each[2].strip() for each in stated if each and each[1].lower() == key), None)


def _mentioned_rates_hz(preamble: Sequence[str]) -> list[float]:
    """Each frequency in the preamble, other than a filter's."""
    rates_hz = set()
    for line in map(str.casefold, preamble):
        for pattern in (_IN_HZ, _NAMED_RATE):
            for earlier, found in pairwise([None, *pattern.finditer(line)]):
                assert found
                label = line[earlier.end() if earlier else 0 : found.start()][-30:]
                if pattern is _NAMED_RATE or not (
                    _OTHER_FREQUENCY.search(label) or _FOLLOWS_OTHER.match(line, found.end())
                ):
                    with suppress(ValueError):
                        rates_hz.add(typed_number(found["number"]) * (1000 if found["kilo"] else 1))
    return sorted(rates_hz - {0})


def _rates_of_periods_hz(preamble: Sequence[str]) -> list[float]:
    """A period counts only with its unit."""
    rates_hz = set()
    for period in _NAMED_PERIOD.finditer("".join(preamble).casefold()):
        with suppress(KeyError, ValueError, ZeroDivisionError):
            unit_hz = _PERIOD_UNITS_HZ[period["before"] or period["after"]]
            rates_hz.add(round(unit_hz / typed_number(period["number"]), 6))
    return sorted(rates_hz)


def _own_units(layout: Layout) -> str | None:
    """One for each kind of channel, from the first of the places where tables give them."""
    # An export says "any" of a sensor whose model needs no units.
    if (stated := _ours(layout, "units")) and stated != "any":
        return ",".join(re.findall(r'[^\s,;"|]+', stated)) or None
    titles = [layout.titles[column].strip() for column in layout.columns]
    suffixes = [re.split(r"[\s_]+", title)[1:][-1:] for title in titles]
    for spellings in (
        [layout.units[column] for column in layout.columns],
        [found[1] for title in titles if (found := BRACKETED_UNIT.search(title))],
        [each for [each] in suffixes]
        if all(each and find_unit(each[0]) for each in suffixes)
        else [],
        _NAMED_UNIT.findall("".join(layout.preamble)),
    ):
        if units := [unit.name for each in spellings if (unit := find_unit(unbracketed(each)))]:
            return ",".join(dict.fromkeys(units))
    return None
