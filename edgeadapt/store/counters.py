"""The few numbers that must outlive the rows that they count."""

from edgeadapt.store.database import Database, scalar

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
