"""The machine's clocks, and the store's timeline: monotonic time, continued across boots.

Rows are stamped and ordered on the timeline, so no jump of the wall clock can reorder or
overwrite them. The table `clocks` cuts it into stretches, each with its own offset to Unix time.
"""

import bisect
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgeadapt.store.database import Database
from edgeadapt.store.tables.values import END_S, read_counter

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
_HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
_AGREEMENT_S = 5.0


@dataclass(frozen=True, slots=True)
class ClockReading:
    boot_id: str
    monotonic_s: float
    unix_s: float
    is_set: bool


def read_clock() -> ClockReading:
    boot_id = _BOOT_ID.read_text().strip()
    is_set = _SYNCHRONISED.exists() or _hardware_clock_agrees()
    return ClockReading(boot_id, time.monotonic(), time.time(), is_set)


def _hardware_clock_agrees() -> bool:
    """A Pi with no battery-backed clock boots at the time that it was last shut down."""
    try:
        return abs(int(_HARDWARE_CLOCK.read_text()) - time.time()) < _AGREEMENT_S
    except OSError:
        return False


ClockState = Literal["set", "corrected", "unset"]
"""corrected: recorded before the clock was set, and dated afterwards, in the same boot."""

_JUMP_S = 1.0
_BEST_FIRST: tuple[ClockState, ...] = ("set", "corrected", "unset")


@dataclass(frozen=True, slots=True)
class Stretch:
    start_s: float
    end_s: float
    offset_s: float
    """Add it to a moment of this stretch to get Unix time."""
    state: ClockState


class Timeline:
    def __init__(self, db: Database) -> None:
        rows = db.execute("SELECT * FROM clocks ORDER BY start_s").fetchall()
        self._starts = [-math.inf, *(row["start_s"] for row in rows[1:])]
        ends = [*self._starts[1:], math.inf]
        self._stretches = [
            Stretch(start_s, end_s, row["offset_s"], row["state"])
            for start_s, end_s, row in zip(self._starts, ends, rows, strict=False)
        ]

    def at(self, time_s: float) -> Stretch:
        return self._stretches[bisect.bisect_right(self._starts, time_s) - 1]

    def unix(self, time_s: float) -> float:
        return time_s + self.at(time_s).offset_s

    def parts(
        self, start_s: float, end_s: float, since: float = -math.inf, until: float = math.inf
    ) -> Iterator[Stretch]:
        """Cut a span where the clock changed, and keep what lies between two Unix times."""
        first, last = (bisect.bisect_right(self._starts, each) for each in (start_s, end_s))
        for each in self._stretches[first - 1 : last]:
            low_s = max(start_s, each.start_s, since - each.offset_s)
            high_s = min(end_s, each.end_s, until - each.offset_s)
            if low_s <= high_s:
                yield Stretch(low_s, high_s, each.offset_s, each.state)


def least_trusted(states: Iterable[ClockState]) -> ClockState:
    return max(states, key=_BEST_FIRST.index, default="set")


def follow_clock(db: Database, clock: ClockReading) -> float:
    """Note a new boot, or a wall clock that has jumped or been set.

    Returns what to add to this boot's monotonic times to put them on the timeline.
    """
    booted_unix_s = clock.unix_s - clock.monotonic_s
    state = "set" if clock.is_set else "unset"
    last = db.execute("SELECT * FROM clocks ORDER BY start_s DESC LIMIT 1").fetchone()
    if last is None or last["boot_id"] != clock.boot_id:
        used_s = read_counter(db, END_S)
        ahead_s = max(used_s, last["start_s"] if last else 0) + 1 - booted_unix_s
        # Whole minutes, so that roll-ups fall on the minutes of the calendar.
        start_s = boot_s = booted_unix_s + 60 * max(0, math.ceil(ahead_s / 60))
    else:
        boot_s = last["boot_s"]
        start_s = boot_s + clock.monotonic_s
        just_set = clock.is_set and last["state"] == "unset"
        if not just_set and abs(booted_unix_s - boot_s - last["offset_s"]) < _JUMP_S:
            return boot_s
        if just_set:
            db.execute(
                "UPDATE clocks SET offset_s = ?, state = 'corrected'"
                " WHERE boot_id = ? AND state = 'unset'",
                (booted_unix_s - boot_s, clock.boot_id),
            )
    db.execute(
        "REPLACE INTO clocks (start_s, boot_id, boot_s, offset_s, state) VALUES (?, ?, ?, ?, ?)",
        (start_s, clock.boot_id, boot_s, booted_unix_s - boot_s, state),
    )
    return boot_s
