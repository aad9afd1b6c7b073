"""Calibrations and events, as the API shows them."""

from typing import Any

from edgeadapt.daemon.readings import unix_time
from edgeadapt.kinds import PHONE, Json, Request
from edgeadapt.messages import CalibrationStatus, Prompt
from edgeadapt.tracking import records
from edgeadapt.tracking.attempt import Attempt
from edgeadapt.tracking.guide import Guide


def describe_attempt(sensor: str, attempt: Attempt, *, is_silent: bool) -> CalibrationStatus:
    guide, model = attempt.guide, attempt.estimator.model
    return {
        "id": attempt.id,
        "state": attempt.state,
        "sensor": sensor,
        "kind": attempt.kind,
        "model": model.name,
        "automatic": attempt.automatic,
        "request": _as_body(attempt.request),
        "wearing": None,
        "wearer": attempt.wearer,
        "time": None,
        "progress": round(guide.progress, 3) if guide else 1.0,
        "prompt": _prompt(guide, _awaited(attempt, is_silent))
        if guide and not guide.done
        else None,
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
        "request": _as_body(ended.request) if ended.request else {},
        "wearing": ended.wearing_id,
        "wearer": ended.wearer,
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


def describe_event(record: records.Record) -> dict[str, Any] | None:
    """The stream's message for a record, if it has one."""
    fields: dict[str, Any]
    match record:
        case records.CalibrationEnded():
            return {"type": "calibration", **describe_ended(record)}
        case records.CalibrationUndone():
            fields = {"type": "undo", "calibration": record.calibration_id}
        case records.WearingOpened():
            fields = {"type": "wearing", "state": "opened"}
        case records.WearingClosed():
            fields = {"type": "wearing", "state": "closed", "reason": record.reason}
        case records.Event():
            # "activity" is the type of the readings.
            name = "activity_change" if record.kind == "activity" else record.kind
            fields = {"type": name, **record.details}
        case _:
            return None
    owner = {"sensor": record.sensor, "wearing": record.wearing_id, "wearer": record.wearer}
    return fields | owner | {"time": unix_time(record.time_s)}


def _as_body(request: Request) -> Json:
    return {
        "range_deg": request.range_deg,
        "poses_deg": request.poses_deg,
        "teach": request.teach,
        "add": request.adds,
        "reference": request.reference,
        "start_deg": request.start_deg,
    }


def _awaited(attempt: Attempt, is_silent: bool) -> str:
    """What keeps the prompts from going on, if anything does."""
    if attempt.awaited_reference == PHONE:
        return "Waiting for the phone. Open the dashboard on it, over HTTPS."
    if attempt.awaited_reference:
        return f"Waiting for {attempt.awaited_reference}."
    return "Waiting for the sensor." if is_silent else ""


def _prompt(guide: Guide, awaited: str) -> Prompt:
    return {
        "text": guide.step.prompt,
        "phase": "waiting" if awaited else guide.phase,
        "remaining_s": round(guide.remaining_s, 1),
        "step": guide.step_index + 1,
        "steps": len(guide.steps),
        "label": guide.step.label,
        "cue": guide.step.cue,
        "until_enough": guide.step.until_enough,
        "advice": awaited or guide.evidence.advice,
        "bends": guide.most_movements,
        "snr_db": {name: round(snr, 1) for name, snr in guide.evidence.snr_db.items()},
    }
