"""Values to and from rows: inserts by column name, JSON, signals, and counters."""

import dataclasses
import json
import sqlite3
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.store.database import Database, scalar
from edgeadapt.tracking.samples import Rows, Signal

END_S = "end_s"
"""How far along the timeline anything has been written."""
RAW_BYTES = "raw_bytes"


def seq_counter(sensor: str) -> str:
    return f"seq:{sensor}"


def origin_counter(sensor: str) -> str:
    """Holds a checksum of where the sensor's samples last came from."""
    return f"origin:{sensor}"


def read_counter(db: Database, name: str) -> int:
    return scalar(db, "SELECT value FROM counters WHERE name = ?", name)


def read_counters(db: Database) -> dict[str, int]:
    return {row["name"]: row["value"] for row in db.execute("SELECT * FROM counters")}


def set_counter(db: Database, name: str, value: int) -> None:
    _upsert(db, name, value, "?2")


def raise_counter(db: Database, name: str, value: int) -> None:
    _upsert(db, name, value, "max(value, ?2)")


def add_to_counter(db: Database, name: str, value: int) -> None:
    _upsert(db, name, value, "value + ?2")


def _upsert(db: Database, name: str, value: int, result: str) -> None:
    db.execute(
        "INSERT INTO counters VALUES (?1, ?2)"
        f" ON CONFLICT DO UPDATE SET value = {result} WHERE value != {result}",
        (name, int(value)),
    )


# Or SQLite would take a NumPy integer for a blob, and say nothing.
sqlite3.register_adapter(np.int64, int)


def encode_rows(values: NDArray[Any]) -> tuple[int, str, bytes]:
    """The row count, type and data. Lossless: the narrowest type that holds every value."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in ("<i2", "<f4", "<f8"):
            narrow = values.astype(dtype)
            if np.array_equal(narrow, values, equal_nan=True):
                break
    return len(values), dtype, zlib.compress(narrow.tobytes(order="F"), level=1)


def decode_rows(rows: int, dtype: str, data: bytes) -> Rows:
    return np.frombuffer(zlib.decompress(data), dtype).reshape(-1, rows).T.astype(np.float64)


def encode_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda number: number.tolist())


def decode_json(text: str) -> Any:
    return json.loads(text, parse_constant=lambda _: None)


def encode_signal(signal: Signal) -> str:
    """Equal signals give equal text, so that SQL can compare them."""
    rates = {"rate_hz": float(signal.rate_hz), "mains_hz": float(signal.mains_hz)}
    fields = dataclasses.asdict(signal) | rates
    # Left out when unset, so that a signal stored without them still compares equal.
    unset = [name for name in ("joint", "side") if fields[name] is None]
    return encode_json({name: value for name, value in fields.items() if name not in unset})


def decode_signal(text: str) -> Signal:
    fields = decode_json(text)
    return Signal(**fields | {"channels": tuple(fields["channels"])})
