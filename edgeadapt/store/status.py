"""What the store says of itself, in the daemon's status and in the log."""

import logging
import math
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from edgeadapt.kinds import Json
from edgeadapt.store import database
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.ownership import find_unassigned
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.values import END_S, read_counter
from edgeadapt.store.tables.wearings import find_wearings
from edgeadapt.store.writer import Writer

logger = logging.getLogger(__name__)

_REPEAT_WARNING_S = 600.0
_UNASSIGNED_SHOWN = 5
_UNASSIGNED_SHOWN_S = 7 * 86_400


@dataclass(frozen=True, slots=True)
class StoreStatus:
    recording: bool = False
    raw_recording: bool = False
    """Whether every sensor's samples are stored."""
    detail: str = ""
    """Empty if all is well; otherwise the cause and the remedy."""
    size_mb: float = 0.0
    raw_cap_mb: float = 0.0
    raw_days_left: float | None = None
    unrecorded_samples: int = 0
    """Since the start: those that came while the disk failed, or the cap was reached."""
    backup: str = ""
    unassigned: list[Json] = field(default_factory=list)
    """The last week's latest wearings that have no wearer, but a likely one."""


class StatusKeeper:
    """Each change makes a new `latest`, so that any thread may read it."""

    def __init__(self, writer: Writer) -> None:
        self.latest = StoreStatus()
        self._writer, self._bug, self._warned_s = writer, "", -math.inf

    def change(self, **fields: Any) -> None:
        self.latest = replace(self.latest, **fields)

    def look_for_unassigned(self, db: Database) -> None:
        timeline = Timeline(db)
        since = timeline.unix(read_counter(db, END_S)) - _UNASSIGNED_SHOWN_S
        found = find_unassigned(timeline, find_wearings(db, timeline, Selection(start=since)))
        self.change(unassigned=[asdict(each) for each in found[-_UNASSIGNED_SHOWN:]])

    def note_if_bug(self, error: Exception) -> None:
        bug = f"A record could not be stored: {error}. {database.BUG}"
        if database.is_bug(error) and bug != self._bug:
            logger.error(bug, exc_info=error)
            self._bug = bug

    def note_commit(self, fault: Exception | None, capped: Collection[str]) -> None:
        detail, stopped = self._detail(fault, capped), bool(fault or capped)
        is_news = stopped and detail != self.latest.detail
        if is_news and time.monotonic() - self._warned_s > _REPEAT_WARNING_S:
            self._warned_s = time.monotonic()
            logger.warning(detail)
        size_mb = round(database.size_mb(self._writer.path), 2)
        self.change(recording=not fault, raw_recording=not stopped, detail=detail, size_mb=size_mb)

    def _detail(self, fault: Exception | None, capped: Collection[str]) -> str:
        if fault and database.is_bug(fault):
            self.note_if_bug(fault)
            return f"Recording has stopped: {fault}. {database.BUG}"
        if fault:
            return (
                f"Recording has stopped: {database.describe(fault)}. It resumes by itself once "
                f"{self._writer.path.parent} is writable and its disk has room."
            )
        if capped:
            return (
                f"Raw samples of {', '.join(sorted(capped))} have reached their share of the cap "
                f"of {self.latest.raw_cap_mb:g} MB and are no longer recorded; estimates still "
                "are. Raise store.raw_cap_mb, or set store.at_cap to drop_oldest."
            )
        if self._writer.set_aside:
            return f"The store was damaged, and is kept as {self._writer.set_aside}."
        return self._bug
