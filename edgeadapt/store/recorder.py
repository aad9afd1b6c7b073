"""The daemon's side of the store: queues records without blocking, and commits them on a thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Literal, TypeVar

from edgeadapt.errors import Busy, EdgeAdaptError
from edgeadapt.kinds import Json, Kind
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store import database
from edgeadapt.store.backlog import Backlog
from edgeadapt.store.backup import DailyBackups
from edgeadapt.store.batch import Batch, Bulk
from edgeadapt.store.capacity import Capacity
from edgeadapt.store.clock import ClockReading, Timeline, read_clock
from edgeadapt.store.database import Database, reading, scalar
from edgeadapt.store.ownership import known_wearers
from edgeadapt.store.selection import LARGEST_ID, Selection, midnight
from edgeadapt.store.settings import StoreSettings
from edgeadapt.store.status import StatusKeeper, StoreStatus
from edgeadapt.store.tables.calibrations import latest_sensor_facts, read_calibration
from edgeadapt.store.tables.examples import (
    Teaching,
    by_wearer,
    labels_of,
    read_examples,
    read_teachings,
)
from edgeadapt.store.tables.plans import Plan, current_plan
from edgeadapt.store.tables.rollups import sum_hours
from edgeadapt.store.tables.values import (
    add_to_counter,
    encode_signal,
    insert,
    read_counters,
    seq_counter,
    set_counter,
)
from edgeadapt.store.tables.wearings import count_holds, find_wearings
from edgeadapt.store.writer import STORE_FAULTS, Writer, close_all_but, resume_wearing
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.records import (
    CalibrationEnded,
    OpenWearing,
    Record,
    SamplesSeen,
    WearingClosed,
    WearingOpened,
)
from edgeadapt.tracking.samples import Signal

Result = TypeVar("Result")

COMMIT_INTERVAL_S = 3.0
"""Leaves 2 s for a slow card, within the promise that a crash loses at most 5 s."""
MAX_QUEUED = 50_000
_WAIT_S = 20.0
_RESERVED_IDS = 10
"""Stored as taken, so that an id given out just before a crash is not given out again."""
_FASTEST_RATE_HZ = 100_000
_WEARINGS_SUMMED_A_COMMIT = 20


class Recorder:
    def __init__(
        self,
        state_dir: Path,
        settings: StoreSettings,
        read_clock: Callable[[], ClockReading] = read_clock,
    ) -> None:
        self.state_dir = state_dir
        self._settings = settings
        self.edit_count = 0
        """Tells whoever keeps a copy of stored facts when to read them again."""
        self._capacity: Capacity | None = None
        self._backups = settings.backup_dir and DailyBackups(
            state_dir, settings.backup_dir, settings.backups_kept
        )
        self._numbering = threading.Lock()
        self._writer = Writer(state_dir, read_clock)
        self._status = StatusKeeper(self._writer)
        self._writing = threading.RLock()
        self._queue: deque[Record] = deque()
        self._backlog = Backlog()
        self._sources: dict[str, tuple[str, bool]] = {}
        self._last_ids: dict[str, int] = {}
        self._unrecorded = self._overflowed = 0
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

    @property
    def status(self) -> StoreStatus:
        return self._status.latest

    def attach(
        self, sensor: str, signal: Signal, simulated: bool, origin: str = ""
    ) -> tuple[int, OpenWearing | None]:
        """The next `seq` of a sensor, and the wearing that it may carry on. Blocks.

        `origin` names the device, port or file: a wearing never carries on from another one.
        """
        with self._turn():
            self._commit()
            # Format 1 wrote false for an unstated ring, and its sources must still match.
            identity = replace(signal, ring=bool(signal.ring))
            self._sources[sensor] = (encode_signal(identity), simulated)
            with self._despite_faults(), self._writer.transaction() as db:
                self._counters = read_counters(db)
                source_id = self._source_ids(db)[sensor]
                wearing = resume_wearing(db, sensor, source_id, origin, self._writer.boot_s)
                return self._counter(seq_counter(sensor), _FASTEST_RATE_HZ), wearing
            return self._counter(seq_counter(sensor), _FASTEST_RATE_HZ), None

    def end_unattached_wearings(self) -> None:
        """Those of sensors that have left the config. Call it once all the others are attached."""
        with self._turn(), self._despite_faults(), self._writer.transaction() as db:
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
        with self._numbering:
            number = self._last_ids[kind] = self._last_ids[kind] + 1
        self._wake.set()
        return number

    def examples(
        self, sensor: str, wearer: str | None, kind: Kind = "activity", side: str | None = None
    ) -> Sequence[Example]:
        """Those of a wearer's that still stand, oldest first. This and the next few block."""
        return [
            replace(example, fresh=False)
            for each in self._teachings(sensor, kind, side).get(wearer, ())
            for example in self._taught_in(each.calibration_id)
            if example.label in each.labels
        ]

    def teachers(
        self, sensor: str, kind: Kind, side: str | None = None
    ) -> dict[str | None, tuple[str, ...]]:
        """Who has examples, and their labels. None stands for those taught with no name."""
        return {name: labels_of(each) for name, each in self._teachings(sensor, kind, side).items()}

    def sensor_facts(self, sensor: str, kind: Kind) -> Json:
        return self._read(lambda db: latest_sensor_facts(db, sensor, kind), {})

    def wearers(self) -> set[str]:
        return self._read(known_wearers, set[str]()) | self._backlog.wearers

    def plan(self, wearer: str) -> Plan | None:
        return self._read(lambda db: current_plan(db, wearer), None)

    def holds_today(self, wearer: str, sensor: str) -> int:
        today = Selection(sensor, wearer, start=midnight(date.today(), None))

        def count(db: Database) -> int:
            timeline = Timeline(db)
            return sum(
                count_holds(db, wearing, part)[0]
                for wearing in find_wearings(db, timeline, today)
                for part in wearing.parts(timeline, today)
            )

        return self._read(count, 0)

    def calibration(self, calibration_id: int) -> CalibrationEnded | None:
        """For one from an earlier boot, `time_s` is negative."""
        if not 0 < calibration_id <= LARGEST_ID:
            return None
        stored = self._read(
            lambda db: read_calibration(db, calibration_id, self._writer.boot_s), None
        )
        return stored or self._backlog.calibration(calibration_id)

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
                self._status.look_for_unassigned(db)
            self.edit_count += 1

    def close(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join(_WAIT_S)
        with self._turn():
            if self._last_ids:
                self._commit(final=True)
                self._last_ids = {}
                self._writer.close()

    def _read(self, query: Callable[[Database], Result], otherwise: Result) -> Result:
        """Live readings go on when the store cannot be read."""
        self.flush()
        with suppress(EdgeAdaptError), reading(self.state_dir) as db:
            return query(db)
        return otherwise

    def _teachings(
        self, sensor: str, kind: Kind, side: str | None
    ) -> dict[str | None, list[Teaching]]:
        stored = self._read(lambda db: read_teachings(db, sensor, kind), list[Teaching]())
        # Activities that were taught before the config gave a side still serve.
        sides = {side} if kind == "angle" else {side, None}
        teachings = self._backlog.after(stored, sensor, kind)
        return by_wearer(each for each in teachings if each.side in sides)

    def _taught_in(self, calibration_id: int) -> Sequence[Example]:
        if waiting := self._backlog.calibration(calibration_id):
            return waiting.taught
        return self._read(lambda db: read_examples(db, calibration_id), ())

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.wait(COMMIT_INTERVAL_S)
            self._wake.clear()
            if self._writing.acquire(timeout=_WAIT_S):
                try:
                    self._commit()
                finally:
                    self._writing.release()
            if self._backups and self.status.recording:
                self._backups.start_if_due()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writing.acquire(timeout=_WAIT_S):
            raise Busy("The store is busy erasing a wearer. Try again in a minute.")
        try:
            yield
        finally:
            self._writing.release()

    @contextmanager
    def _despite_faults(self) -> Iterator[None]:
        try:
            yield
        except STORE_FAULTS as error:
            self._status.note_if_bug(error)

    def _commit(self, *, final: bool = False) -> None:
        fresh = [self._queue.popleft() for _ in range(len(self._queue))]
        records = [*self._backlog.records, *fresh]
        fault, raw_sensors = None, set[str]()
        for _ in range(2):  # Again after a fault: a damaged store has been set aside by then.
            try:
                raw_sensors, fault = self._write(records, final), None
                break
            except STORE_FAULTS as error:
                fault = error
        self._backlog = Backlog.of(records if fault else ())
        self._unrecorded += _sample_count(each for each in fresh if each.sensor not in raw_sensors)
        backup = self._backups.status if self._backups else ""
        self._status.change(unrecorded_samples=self._unrecorded + self._overflowed, backup=backup)
        self._status.note_commit(fault, capped=self._sources.keys() - raw_sensors)

    def _write(self, records: Sequence[Record], final: bool) -> set[str]:
        """Returns the sensors whose raw samples were stored."""
        with self._writer.transaction() as db:
            capacity = self._capacity or Capacity(db, self.state_dir, self._settings)
            self._capacity = capacity
            raw_sensors = capacity.make_room(db, self._sources)
            batch = Batch(db, self._writer.boot_s, self._source_ids(db), raw_sensors)
            batch.write(records)
            with batch.alone():
                if sum_hours(db, _WEARINGS_SUMMED_A_COMMIT):
                    self._wake.set()
            for kind, last_id in self._last_ids.items():
                set_counter(db, kind, last_id + (0 if final else _RESERVED_IDS))
            if not self.status.recording:
                # Only a real write shows that the disk has recovered.
                add_to_counter(db, "openings", 1)
            has_changes = any(isinstance(each, WearingOpened | WearingClosed) for each in records)
            if has_changes or not self.status.recording:
                self._status.look_for_unassigned(db)
            cap_mb = round(capacity.cap_bytes / BYTES_PER_MB, 2)
            self._status.change(
                raw_cap_mb=cap_mb, raw_days_left=capacity.days_left(db, self._sources)
            )
        for error in batch.bugs:
            self._status.note_if_bug(error)
        return raw_sensors

    def _source_ids(self, db: Database) -> dict[str, int]:
        find = "SELECT id FROM sources WHERE (sensor, signal, simulated) = (?, ?, ?)"
        return {
            sensor: scalar(db, find, sensor, signal, simulated)
            or insert(db, "sources", {"sensor": sensor, "signal": signal, "simulated": simulated})
            for sensor, (signal, simulated) in self._sources.items()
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


def _sample_count(records: Iterable[Record]) -> int:
    return sum(len(each.block.values) for each in records if isinstance(each, SamplesSeen))
