"""The daemon's side of the store: queues records without blocking, and commits them on a thread."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgeadapt.errors import Busy, EdgeAdaptError
from edgeadapt.store import database
from edgeadapt.store.batch import Batch, Bulk
from edgeadapt.store.calibrations import latest_teaching_id, read_calibration, read_examples
from edgeadapt.store.clock import ClockReading, read_clock
from edgeadapt.store.database import Database, reading, scalar
from edgeadapt.store.selection import LARGEST_ID
from edgeadapt.store.settings import StoreSettings
from edgeadapt.store.tables import (
    add_to_counter,
    encode_signal,
    read_counters,
    seq_counter,
    set_counter,
)
from edgeadapt.store.wearings import wearing_ids
from edgeadapt.store.writer import DISK_FAULTS, Writer, close_all_but, make_room, resume_wearing
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.records import (
    CalibrationEnded,
    CalibrationUndone,
    Event,
    OpenWearing,
    Record,
    SamplesSeen,
    WearingClosed,
    WearingOpened,
)
from edgeadapt.tracking.samples import Signal

MAX_RECORDS = 200


@dataclass(frozen=True, slots=True)
class Backlog:
    records: Sequence[Record] = ()

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Backlog":
        return cls([record for record in records if _worth_keeping(record)][-MAX_RECORDS:])

    @property
    def undone_ids(self) -> set[int]:
        return {each.calibration_id for each in self.records if isinstance(each, CalibrationUndone)}

    def calibration(self, calibration_id: int) -> CalibrationEnded | None:
        ended = (each for each in self.records if isinstance(each, CalibrationEnded))
        return next((each for each in ended if each.calibration_id == calibration_id), None)

    def examples(self, sensor: str, wearer: str | None, stored_ids: set[int]) -> Sequence[Example]:
        """The latest set taught in one of the wearer's wearings: stored, or waiting here."""
        wearing_ids = stored_ids | {
            each.wearing_id
            for each in self.records
            if isinstance(each, WearingOpened) and (each.sensor, each.wearer) == (sensor, wearer)
        }
        for each in reversed(self.records):
            if (
                isinstance(each, CalibrationEnded)
                and each.taught
                and each.wearing_id in wearing_ids
                and each.calibration_id not in self.undone_ids
            ):
                return each.taught
        return ()


def _worth_keeping(record: Record) -> bool:
    if isinstance(record, Event):
        return record.kind == "marker"
    if isinstance(record, CalibrationEnded):
        return record.outcome == "accepted" or not record.automatic
    return isinstance(record, WearingOpened | WearingClosed | CalibrationUndone)


logger = logging.getLogger(__name__)

COMMIT_INTERVAL_S = 3.0
"""Leaves 2 s for a slow card, within the promise that a crash loses at most 5 s."""
MAX_QUEUED = 50_000
_WAIT_S = 20.0
_REPEAT_WARNING_S = 600.0
_RESERVED_IDS = 10
"""Stored as taken, so that an id given out just before a crash is not given out again."""
_FASTEST_RATE_HZ = 100_000


@dataclass(frozen=True, slots=True)
class StoreStatus:
    recording: bool
    raw_recording: bool
    detail: str
    """Empty if all is well; otherwise the cause and the remedy."""
    size_mb: float
    raw_cap_mb: float
    unrecorded_samples: int
    """Since the start: those that came while the disk failed, or the cap was reached."""


class Recorder:
    def __init__(
        self,
        state_dir: Path,
        settings: StoreSettings,
        read_clock: Callable[[], ClockReading] = read_clock,
    ) -> None:
        self.state_dir = state_dir
        self.status = StoreStatus(False, False, "", 0.0, settings.raw_cap_mb, 0)
        self._settings = settings
        self._writer = Writer(state_dir, read_clock)
        self._writing = threading.RLock()
        self._queue: deque[Record] = deque()
        self._backlog = Backlog()
        self._sources: dict[str, tuple[str, bool]] = {}
        self._last_ids: dict[str, int] = {}
        self._unrecorded = self._overflowed = 0
        self._warned_s = -math.inf
        self._wake, self._stopping = threading.Event(), threading.Event()
        try:
            self._commit()
        except EdgeAdaptError:
            self._writer.close()
            raise
        self._counters = self._starting_counters()
        self._last_ids = {kind: self._counter(kind, 1) for kind in ("wearing", "calibration")}
        self._commit()
        self._thread = threading.Thread(target=self._run, name="store", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def attach(
        self, sensor: str, signal: Signal, simulated: bool, origin: str = ""
    ) -> tuple[int, OpenWearing | None]:
        """The next `seq` of a sensor, and the wearing that it may carry on. Blocks.

        `origin` names the device, port or file: a wearing never carries on from another one.
        """
        with self._turn():
            self._commit()
            self._sources[sensor] = (encode_signal(signal), simulated)
            with suppress(*DISK_FAULTS), self._writer.transaction() as db:
                self._counters = read_counters(db)
                source_id = self._source_ids(db)[sensor]
                wearing = resume_wearing(db, sensor, source_id, origin, self._writer.boot_s)
                return self._counter(seq_counter(sensor), _FASTEST_RATE_HZ), wearing
            return self._counter(seq_counter(sensor), _FASTEST_RATE_HZ), None

    def end_unattached_wearings(self) -> None:
        """Those of sensors that have left the config. Call it once all the others are attached."""
        with self._turn(), suppress(*DISK_FAULTS), self._writer.transaction() as db:
            close_all_but(db, self._sources)

    def record(self, record: Record) -> None:
        """Never blocks or raises."""
        queued = len(self._queue)
        if queued < MAX_QUEUED or (queued < 2 * MAX_QUEUED and not isinstance(record, Bulk)):
            self._queue.append(record)
        else:
            self._overflowed += _sample_count([record])
        if queued == MAX_QUEUED // 10:
            self._wake.set()

    def next_id(self, kind: Literal["wearing", "calibration"]) -> int:
        self._last_ids[kind] += 1
        self._wake.set()
        return self._last_ids[kind]

    def examples(self, sensor: str, wearer: str | None) -> Sequence[Example]:
        """The latest set taught on this sensor by this wearer, and not undone. Blocks."""
        unstored, teaching_id = self._teaching(sensor, wearer)
        if teaching_id and not unstored:
            with suppress(EdgeAdaptError), reading(self.state_dir) as db:
                return read_examples(db, teaching_id)
        return unstored

    def has_examples(self, sensor: str, wearer: str | None) -> bool:
        """Blocks, but reads none of them."""
        return any(self._teaching(sensor, wearer))

    def calibration(self, calibration_id: int) -> CalibrationEnded | None:
        """Blocks. For one from an earlier boot, `time_s` is negative."""
        self.flush()
        if unstored := self._backlog.calibration(calibration_id):
            return unstored
        if 0 < calibration_id <= LARGEST_ID:
            with suppress(EdgeAdaptError), reading(self.state_dir) as db:
                return read_calibration(db, calibration_id, self._writer.boot_s)
        return None

    def flush(self) -> None:
        """Commit all that was recorded, if the disk allows and no erasure is in the way."""
        with suppress(EdgeAdaptError), self._turn():
            if self._queue or self._backlog.records:
                self._commit()

    @contextmanager
    def editing(self) -> Iterator[Database]:
        """A connection for changing what is stored. New records wait until it is given back."""
        with self._turn():
            self._commit()
            if not self.status.recording:
                raise EdgeAdaptError(f"The store cannot be changed now. {self.status.detail}")
            path = self._writer.path
            with database.explaining_faults(path), database.connected_to_write(path) as db:
                yield db

    def close(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join(_WAIT_S)
        with self._turn():
            if self._last_ids:
                self._commit(final=True)
                self._last_ids = {}
                self._writer.close()

    def _teaching(self, sensor: str, wearer: str | None) -> tuple[Sequence[Example], int]:
        """The examples that wait for the disk, and the calibration that holds the stored ones."""
        self.flush()
        teaching_id, stored_ids = 0, set[int]()
        with suppress(EdgeAdaptError), reading(self.state_dir) as db:
            teaching_id = latest_teaching_id(db, sensor, wearer, self._backlog.undone_ids)
            stored_ids = wearing_ids(db, sensor, wearer)
        return self._backlog.examples(sensor, wearer, stored_ids), teaching_id

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.wait(COMMIT_INTERVAL_S)
            self._wake.clear()
            if self._writing.acquire(timeout=_WAIT_S):
                try:
                    self._commit()
                finally:
                    self._writing.release()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writing.acquire(timeout=_WAIT_S):
            raise Busy("The store is busy erasing a wearer. Try again in a minute.")
        try:
            yield
        finally:
            self._writing.release()

    def _commit(self, *, final: bool = False) -> None:
        fresh = [self._queue.popleft() for _ in range(len(self._queue))]
        records = [*self._backlog.records, *fresh]
        fault, keeps_raw = None, False
        for _ in range(2):  # Again after a fault: a damaged store has been set aside by then.
            try:
                keeps_raw, fault = self._write(records, final), None
                break
            except DISK_FAULTS as error:
                fault = error
        self._backlog = Backlog.of(records if fault else ())
        self._unrecorded += 0 if keeps_raw else _sample_count(fresh)
        self._report(fault, keeps_raw)

    def _write(self, records: Sequence[Record], final: bool) -> bool:
        with self._writer.transaction() as db:
            keeps_raw = make_room(db, self._settings)
            Batch(db, self._writer.boot_s, self._source_ids(db), keeps_raw).write(records)
            for kind, last_id in self._last_ids.items():
                set_counter(db, kind, last_id + (0 if final else _RESERVED_IDS))
            if not self.status.recording:
                # Only a real write shows that the disk has recovered.
                add_to_counter(db, "openings", 1)
        return keeps_raw

    def _source_ids(self, db: Database) -> dict[str, int]:
        find = "SELECT id FROM sources WHERE (sensor, signal, simulated) = (?, ?, ?)"
        add = "INSERT INTO sources VALUES (NULL, ?, ?, ?) RETURNING id"
        return {
            sensor: scalar(db, find, sensor, *source) or scalar(db, add, sensor, *source)
            for sensor, source in self._sources.items()
        }

    def _starting_counters(self) -> dict[str, int] | None:
        """None if there is a store, but it cannot be read."""
        with suppress(EdgeAdaptError), reading(self.state_dir) as db:
            return read_counters(db)
        return None if database.size_mb(self._writer.path) > 0.01 else {}

    def _counter(self, name: str, most_a_second: int) -> int:
        if self._counters is None:
            return int(time.time()) * most_a_second  # Past any that the unread store may hold.
        return self._counters.get(name, 0)

    def _report(self, fault: Exception | None, keeps_raw: bool) -> None:
        cap_mb, detail = self._settings.raw_cap_mb, ""
        if fault:
            detail = (
                f"Recording has stopped: {database.describe(fault)}. It resumes by itself once "
                f"{self.state_dir} is writable and its disk has room."
            )
        elif not keeps_raw:
            detail = (
                f"Raw samples have reached their cap of {cap_mb:g} MB and are no longer recorded; "
                "estimates still are. Raise store.raw_cap_mb, or set store.at_cap to drop_oldest."
            )
        elif self._writer.set_aside:
            detail = f"The store was damaged, and is kept as {self._writer.set_aside}."
        stopped = not keeps_raw and detail != self.status.detail
        if stopped and time.monotonic() - self._warned_s > _REPEAT_WARNING_S:
            self._warned_s = time.monotonic()
            logger.warning(detail)
        size_mb = round(database.size_mb(self._writer.path), 2)
        unrecorded = self._unrecorded + self._overflowed
        self.status = StoreStatus(not fault, keeps_raw, detail, size_mb, cap_mb, unrecorded)


def _sample_count(records: Sequence[Record]) -> int:
    return sum(len(each.block.values) for each in records if isinstance(each, SamplesSeen))
