"""What all the tables share: inserting by column name, JSON, signals, and the counters."""

import dataclasses
import json
import sqlite3
from collections.abc import Mapping
from typing import Any

import numpy as np

from edgeadapt.store.database import Database, scalar
from edgeadapt.tracking.samples import Signal

END_S = "end_s"
"""The counter of how far along the timeline anything has been written, or the daemon has run."""

# Or SQLite would take a NumPy number for a blob, and say nothing.
sqlite3.register_adapter(np.int64, int)
sqlite3.register_adapter(np.float32, float)


def insert(db: Database, table: str, row: Mapping[str, object], on_conflict: str = "") -> int:
    """Returns the new row's id. `on_conflict` is the SET clause for a row that is there."""
    upsert = on_conflict and f" ON CONFLICT DO UPDATE SET {on_conflict}"
    values = f"({', '.join(row)}) VALUES (:{', :'.join(row)})"
    return db.execute(f"INSERT INTO {table} {values}{upsert}", row).lastrowid or 0


def owner_columns(wearing_id: int | None, wearer: str | None) -> dict[str, object]:
    """A row in a wearing names no wearer, so that it follows when the wearing is assigned."""
    return {"wearing_id": wearing_id, "wearer": wearer if wearing_id is None else None}


def encode_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda number: number.tolist())


decode_json = json.JSONDecoder(parse_constant=lambda _: None).decode


def encode_signal(signal: Signal) -> str:
    """Equal signals give equal text, so that SQL can compare them."""
    rates = {"rate_hz": float(signal.rate_hz), "mains_hz": float(signal.mains_hz)}
    fields = dataclasses.asdict(signal) | rates
    # Left out when unset, so that a signal stored without them still compares equal.
    unset = [name for name in ("joint", "side") if fields[name] is None]
    return encode_json({name: value for name, value in fields.items() if name not in unset})


def decode_signal(text: str) -> Signal:
    fields: dict[str, Any] = decode_json(text)
    fields["channels"] = tuple(fields["channels"])
    return Signal(**fields)


def seq_counter(sensor: str) -> str:
    return f"seq:{sensor}"


def origin_counter(sensor: str) -> str:
    """Holds a checksum of where the sensor's samples last came from."""
    return f"origin:{sensor}"


def raw_bytes_counter(sensor: str) -> str:
    return f"raw_bytes:{sensor}"


def read_counter(db: Database, name: str) -> int:
    return scalar(db, "SELECT value FROM counters WHERE name = ?", name)


def read_counters(db: Database) -> dict[str, int]:
    return {row["name"]: row["value"] for row in db.execute("SELECT * FROM counters")}


def set_counter(db: Database, name: str, value: int) -> None:
    _change_counter(db, name, value, ":value")


def raise_counter(db: Database, name: str, value: int) -> None:
    _change_counter(db, name, value, "max(value, :value)")


def add_to_counter(db: Database, name: str, value: int) -> None:
    _change_counter(db, name, value, "max(0, value + :value)")


def _change_counter(db: Database, name: str, value: int, result: str) -> None:
    row = {"name": name, "value": int(value)}
    insert(db, "counters", row, f"value = {result} WHERE value != {result}")
