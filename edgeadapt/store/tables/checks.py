"""Check readings: a goniometer's angle beside the one that was served at that moment."""

from dataclasses import dataclass

import numpy as np

from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.calibrations import StoredCalibration, calibrations_of, own_calibration
from edgeadapt.store.tables.chunks import Chunk, read_chunks
from edgeadapt.store.tables.markers import wearings_at
from edgeadapt.store.tables.plans import MAX_FLEXION_DEG, MIN_FLEXION_DEG
from edgeadapt.store.tables.values import insert
from edgeadapt.store.tables.wearings import StoredWearing

HELD_S = 1.0
_LATEST_ANGLE_S = 3.0
"""How old the last angle may be, since samples reach the store a little late."""
_STILL_DEG = 5.0


@dataclass(frozen=True, slots=True)
class Check:
    id: int
    time: float
    wearing: int
    flexion_deg: float
    """From the goniometer."""
    estimated_deg: float
    scale_source: str
    left_out: str
    """Why it is no independent test of the calibration, or empty."""


def add_check(db: Database, flexion_deg: float, unix_s: float, selection: Selection) -> Check:
    if not MIN_FLEXION_DEG <= flexion_deg <= MAX_FLEXION_DEG:
        raise EdgeAdaptError(
            f"A flexion is from {MIN_FLEXION_DEG} to {MAX_FLEXION_DEG} degrees; 0 is straight."
        )
    timeline = Timeline(db)
    served = [
        (wearing, chunks)
        for wearing in wearings_at(db, timeline, unix_s, selection)
        if (chunks := _held_angles(db, wearing, wearing.moment_s(timeline, unix_s) or 0.0))
    ]
    if not served:
        raise EdgeAdaptError(
            "No angle was served at that moment, so there is nothing to check. Calibrate first."
        )
    if len(served) > 1:
        names = ", ".join(wearing.source.sensor for wearing, _ in served)
        raise EdgeAdaptError(f"Say which sensor was checked: {names}.")
    ((wearing, chunks),) = served
    angles_deg = np.concatenate([chunk.values[:, 0] for chunk in chunks])
    low_deg, middle_deg, high_deg = np.nanpercentile(angles_deg, (10, 50, 90)).tolist()
    if high_deg - low_deg > _STILL_DEG:
        raise EdgeAdaptError(
            "The joint was moving. Hold it at the measured angle while the reading is entered."
        )
    last = chunks[-1]
    place = {"wearing_id": wearing.id, "time_s": last.last_s, "seq": last.end_seq - 1}
    angles = {"flexion_deg": flexion_deg, "estimated_deg": round(middle_deg, 1)}
    number = insert(db, "checks", {"calibration_id": last.calibration_id, **place, **angles})
    return next(each for each in checks_of(db, timeline, wearing) if each.id == number)


def remove_check(db: Database, check_id: int) -> None:
    if not db.execute("DELETE FROM checks WHERE id = ?", (check_id,)).rowcount:
        raise NotFound(f"There is no check reading {check_id}.")


def checks_of(db: Database, timeline: Timeline, wearing: StoredWearing) -> list[Check]:
    query = "SELECT * FROM checks WHERE wearing_id = ? ORDER BY time_s"
    checks = []
    for row in db.execute(query, (wearing.id,)).fetchall():
        served_by = own_calibration(db, timeline, row["calibration_id"], wearing.wearer)
        left_out = ""
        if served_by is None or served_by.undone:
            left_out = "its calibration was undone, or was someone else's"
        elif _was_given(row["flexion_deg"], served_by) or any(
            _was_fitted(row["seq"], each) for each in calibrations_of(db, timeline, wearing.id)
        ):
            left_out = "it was used to calibrate"
        angles = row["flexion_deg"], row["estimated_deg"]
        scale = served_by.scale_source if served_by else "inferred"
        checks.append(
            Check(row["id"], timeline.unix(row["time_s"]), wearing.id, *angles, scale, left_out)
        )
    return checks


def _held_angles(db: Database, wearing: StoredWearing, time_s: float) -> list[Chunk]:
    """Those of the second before, if the last of them is known."""
    if time_s - wearing.end_s > _LATEST_ANGLE_S:
        return []
    end_s = min(time_s, wearing.end_s)
    chunks = list(read_chunks(db, "angles", wearing.source.id, end_s - HELD_S, end_s))
    chunks = [each for each in chunks if each.wearing_id == wearing.id]
    return chunks if chunks and np.isfinite(chunks[-1].values[-1, 0]) else []


def _was_given(flexion_deg: float, calibration: StoredCalibration) -> bool:
    given_deg = calibration.given_deg
    if calibration.scale_source == "stated" and not given_deg:  # Format 1 kept only the summary.
        given_deg = [calibration.summary[end] for end in ("low_deg", "high_deg")]
    return any(abs(flexion_deg - each) < 0.5 for each in given_deg)


def _was_fitted(seq: int, calibration: StoredCalibration) -> bool:
    first_seq, last_seq = calibration.first_seq or 0, calibration.last_seq or 0
    is_labelled = calibration.kind == "angle" and not calibration.automatic
    return is_labelled and calibration.outcome == "accepted" and first_seq <= seq <= last_seq
