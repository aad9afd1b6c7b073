"""The cap on raw samples: its size, each sensor's share of it, and how long that will last."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store.database import Database, reading
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.settings import StoreSettings
from edgeadapt.store.tables.values import (
    add_to_counter,
    raw_bytes_counter,
    read_counters,
    set_counter,
)

_DROPPED_CHUNKS_A_COMMIT = 500
_CHUNKS_FOR_A_RATE = 20
_DAY_S = 86_400


class Capacity:
    def __init__(self, db: Database, state_dir: Path, settings: StoreSettings) -> None:
        self._state_dir, self._drops = state_dir, settings.at_cap == "drop_oldest"
        if settings.raw_cap_mb is None:
            # A third, since erasing needs twice the store's size free. Never less than is held,
            # or another program's files could make `drop_oldest` delete samples.
            held = sum(_held_bytes(db).values())
            self.cap_bytes = max(held, (held + shutil.disk_usage(state_dir).free) / 3)
        else:
            self.cap_bytes = settings.raw_cap_mb * BYTES_PER_MB

    def make_room(self, db: Database, sensors: Collection[str]) -> set[str]:
        """The sensors whose samples may be stored, after dropping the oldest if that was chosen."""
        held = _held_bytes(db)
        if not self._drops:
            share = self._share(held, sensors)
            return {sensor for sensor in sensors if held.get(sensor, 0) < share}
        if held and (excess := sum(held.values()) - self.cap_bytes) >= 0:
            _drop_oldest(db, max(held, key=held.__getitem__), excess)
        return set(sensors) if self.cap_bytes else set()

    def days_left(self, db: Database, sensors: Collection[str]) -> float | None:
        """Of recording without a break, until a sensor's share or the disk is full."""
        if self._drops or not self.cap_bytes:
            return None
        held = _held_bytes(db)
        share, tables = self._share(held, sensors), CHUNK_TABLES.values()
        rates = {(n, table): _bytes_a_second(db, table, n) for n in sensors for table in tables}
        if not (total_rate := sum(rates.values())):
            return None
        left_s = [shutil.disk_usage(self._state_dir).free / total_rate]
        left_s += [
            (share - held.get(n, 0)) / rate for n in sensors if (rate := rates[n, "samples"])
        ]
        return round(max(0, min(left_s)) / _DAY_S, 1)

    def _share(self, held: dict[str, int], sensors: Collection[str]) -> float:
        """Equal for each. A sensor that has left the config counts for no more than the others."""
        equal = self.cap_bytes / max(1, len({*held, *sensors}))
        taken = sum(min(size, equal) for sensor, size in held.items() if sensor not in sensors)
        return (self.cap_bytes - taken) / max(1, len(sensors))


def raw_days_left(
    state_dir: Path, settings: StoreSettings, sensors: Collection[str]
) -> float | None:
    with suppress(EdgeAdaptError), reading(state_dir) as db:
        return Capacity(db, state_dir, settings).days_left(db, sensors)
    return None


def _held_bytes(db: Database) -> dict[str, int]:
    prefix = raw_bytes_counter("")
    counters = read_counters(db).items()
    return {name.removeprefix(prefix): size for name, size in counters if name.startswith(prefix)}


def _bytes_a_second(db: Database, table: str, sensor: str) -> float:
    (rate,) = db.execute(
        f"""SELECT total(length(data)) / sum(rows * period_s) FROM (SELECT * FROM {table}
            WHERE source_id = (SELECT max(id) FROM sources WHERE sensor = ?)
            ORDER BY start_s DESC LIMIT {_CHUNKS_FOR_A_RATE})""",
        (sensor,),
    ).fetchone()
    return rate or 0.0


def _drop_oldest(db: Database, sensor: str, excess_bytes: float) -> None:
    oldest = db.execute(
        f"""SELECT id, length(data) FROM samples
        WHERE source_id IN (SELECT id FROM sources WHERE sensor = ?)
        ORDER BY source_id, start_s LIMIT {_DROPPED_CHUNKS_A_COMMIT}""",
        (sensor,),
    ).fetchall()
    freed = 0
    for chunk_id, size in oldest:
        db.execute("DELETE FROM samples WHERE id = ?", (chunk_id,))
        if (freed := freed + size) > excess_bytes:
            break
    if freed:
        add_to_counter(db, raw_bytes_counter(sensor), -freed)
    else:
        set_counter(db, raw_bytes_counter(sensor), 0)  # An upgraded store's count is an estimate.
