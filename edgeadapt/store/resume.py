"""Which wearings a restarted daemon may carry on."""

import zlib
from collections.abc import Collection

from edgeadapt.store.calibrations import read_calibration
from edgeadapt.store.counters import origin_counter, read_counter, set_counter
from edgeadapt.store.database import Database, scalar
from edgeadapt.store.encoding import decode_json
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S, OpenWearing


def close_abandoned(db: Database, boot_s: float, monotonic_s: float) -> None:
    """End the wearings of earlier boots, and those that have been silent for too long."""
    db.execute(
        """UPDATE wearings SET end_reason = iif(end_s < ?1, 'restart', 'silence')
        WHERE end_reason IS NULL AND end_s < max(?1, ?2)""",
        (boot_s, boot_s + monotonic_s - SILENCE_ENDS_WEARING_S),
    )


def close_all_but(db: Database, sensors: Collection[str]) -> None:
    db.execute(
        f"""UPDATE wearings SET end_reason = 'restart' WHERE end_reason IS NULL AND source_id IN
        (SELECT id FROM sources WHERE sensor NOT IN ({", ".join("?" * len(sensors))}))""",
        tuple(sensors),
    )


def resume_wearing(
    db: Database, sensor: str, source_id: int, origin: str, boot_s: float
) -> OpenWearing | None:
    digest = zlib.crc32(origin.encode(errors="replace"))
    has_new_origin = read_counter(db, origin_counter(sensor)) != digest
    set_counter(db, origin_counter(sensor), digest)
    db.execute(
        """UPDATE wearings SET end_reason = 'restart' WHERE end_reason IS NULL
        AND source_id IN (SELECT id FROM sources WHERE sensor = ? AND (id != ? OR ?))""",
        (sensor, source_id, has_new_origin),
    )
    wearing = db.execute(
        "SELECT * FROM wearings WHERE source_id = ? AND end_reason IS NULL", (source_id,)
    ).fetchone()
    if wearing is None:
        return None
    in_force = db.execute(
        """SELECT id, snapshot FROM calibrations LEFT JOIN snapshots ON calibration_id = id
        WHERE wearing_id = ? AND outcome = 'accepted' AND NOT undone ORDER BY time_s, id""",
        (wearing["id"],),
    ).fetchall()
    count = "SELECT count(*) FROM events WHERE wearing_id = ? AND kind = 'repetition'"
    return OpenWearing(
        wearing_id=wearing["id"],
        wearer=wearing["wearer"],
        started_s=wearing["start_s"] - boot_s,
        last_sample_s=wearing["end_s"] - boot_s,
        repetitions=scalar(db, count, wearing["id"]),
        calibrations=[each for row in in_force if (each := read_calibration(db, row[0], boot_s))],
        snapshots={row[0]: decode_json(row[1]) for row in in_force if row[1]},
    )
