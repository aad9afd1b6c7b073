"""Calibrations, wearings and events, as the API shows them."""

import time
from typing import Any

from edgeadapt.daemon.readings import unix_time
from edgeadapt.messages import CalibrationStatus, Prompt, WearingStatus
from edgeadapt.tracking import records
from edgeadapt.tracking.attempt import Attempt, Guide
from edgeadapt.tracking.wearing import Wearing


def describe_attempt(sensor: str, attempt: Attempt, *, is_silent: bool) -> CalibrationStatus:
    guide, model = attempt.guide, attempt.estimator.model
    return {
        "id": attempt.id,
        "state": attempt.state,
        "sensor": sensor,
        "kind": attempt.kind,
        "model": model.name,
        "automatic": attempt.automatic,
        "wearing": None,
        "time": None,
        "progress": round(guide.progress, 3) if guide else 1.0,
        "prompt": _prompt(guide, is_silent) if guide and not guide.done else None,
        "verdict": None,
        "first_seq": attempt.first_seq,
        "last_seq": attempt.last_seq,
        "classes": list(attempt.request.teach),
        "summary": {},
        "cost": {},
    }


def describe_ended(ended: records.CalibrationEnded) -> CalibrationStatus:
    return {
        "id": ended.calibration_id,
        "state": ended.outcome,
        "sensor": ended.sensor,
        "kind": ended.kind,
        "model": ended.model_name,
        "automatic": ended.automatic,
        "wearing": ended.wearing_id,
        "time": unix_time(ended.time_s),
        "progress": 1.0,
        "prompt": None,
        "verdict": ended.verdict,
        "first_seq": ended.first_seq,
        "last_seq": ended.last_seq,
        "classes": list(ended.calibration.classes) if ended.calibration else [],
        "summary": ended.calibration.summary if ended.calibration else {},
        "cost": dict(ended.cost),
    }


def describe_wearing(wearing: Wearing) -> WearingStatus:
    return {
        "id": wearing.id,
        "wearer": wearing.wearer,
        "started": unix_time(wearing.started_s),
        "duration_s": round(time.monotonic() - wearing.started_s, 1),
        "repetitions": wearing.repetitions,
        "unusable_channels": dict(wearing.unusable_channels),
    }


def describe_event(record: records.Record) -> dict[str, Any] | None:
    """The stream's message for a record, if it has one."""
    fields: dict[str, Any]
    match record:
        case records.CalibrationEnded():
            return {"type": "calibration", **describe_ended(record)}
        case records.CalibrationUndone():
            fields = {"type": "undo", "calibration": record.calibration_id}
        case records.WearingOpened():
            fields = {"type": "wearing", "state": "opened", "wearer": record.wearer}
        case records.WearingClosed():
            fields = {"type": "wearing", "state": "closed", "reason": record.reason}
        case records.Event():
            # "activity" is the type of the readings.
            name = "activity_change" if record.kind == "activity" else record.kind
            fields = {"type": name, **record.details}
        case _:
            return None
    time_s = unix_time(record.time_s)
    return fields | {"sensor": record.sensor, "wearing": record.wearing_id, "time": time_s}


def _prompt(guide: Guide, is_silent: bool) -> Prompt:
    return {
        "text": guide.step.prompt,
        "phase": "waiting" if is_silent else guide.phase,
        "remaining_s": round(guide.remaining_s, 1),
        "step": guide.step_index + 1,
        "steps": len(guide.steps),
        "label": guide.step.label,
        "until_enough": guide.step.until_enough,
        "advice": "Waiting for the sensor." if is_silent else guide.evidence.advice,
        "bends": guide.most_bends,
        "snr_db": {name: round(snr, 1) for name, snr in guide.evidence.snr_db.items()},
    }
