"""What a sensor reads now. A value that is not known is null, never the last good one."""

import math
import time
from typing import cast

from edgeadapt.daemon.teachers import Teachers
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG, Json, Kind, activity_name
from edgeadapt.messages import ActivityReading, AngleReading, Reading, ReadingState
from edgeadapt.sensors.source import Source
from edgeadapt.tracking.life_cycle import LifeCycle
from edgeadapt.tracking.records import EstimatesServed
from edgeadapt.tracking.samples import SampleBlock

STALE_AFTER_S = 1.5


def unix_time(monotonic_s: float) -> float:
    """By the wall clock as it is now, so that times stay in order when the clock jumps."""
    return round(monotonic_s + time.time() - time.monotonic(), 3)


class Readings:
    def __init__(
        self, life: LifeCycle, source: Source, simulated: bool, teachers: Teachers
    ) -> None:
        self.block: SampleBlock | None = None
        self.served: dict[Kind, EstimatesServed] = {}
        self._life = life
        self._teachers = teachers
        self._source = source
        self._simulated = simulated

    @property
    def is_silent(self) -> bool:
        return self.block is None or time.monotonic() - self.block.arrival_s > STALE_AFTER_S

    @property
    def has_wrong_rate(self) -> bool:
        return self._source.status.has_wrong_rate and not self.is_silent

    def of_kind(self, kind: Kind, row: int = -1) -> Reading:
        return self.angle(row) if kind == "angle" else self.activity(row)

    def angle(self, row: int = -1) -> AngleReading:
        context, values = self._context("angle", row)
        flexion_deg, uncertainty_deg, velocity_deg_s = values or (math.nan,) * 3
        wearing, in_force = self._life.wearing, self._life.in_force("angle")
        if self._life.is_handed_over:
            wearing = in_force = None
        summary = in_force.calibration.summary if in_force else {}
        last = wearing.last_repetition if wearing else {}
        angle = {
            "flexion_deg": _known(flexion_deg, 3),
            "interior_deg": _known(STRAIGHT_INTERIOR_DEG - flexion_deg, 3),
            "uncertainty_deg": _known(uncertainty_deg, 1),
            "velocity_deg_s": _known(velocity_deg_s, 1),
            "position": _position(flexion_deg, summary),
            "scale_source": summary.get("scale_source"),
            "repetitions": wearing.repetitions if wearing else None,
            "last_peak_deg": _known(last.get("peak_deg", math.nan), 1),
            "last_range_deg": _known(last.get("range_deg", math.nan), 1),
            "last_duration_s": _known(last.get("duration_s", math.nan), 2),
        }
        return cast(AngleReading, angle | context)

    def activity(self, row: int = -1) -> ActivityReading:
        context, values = self._context("activity", row)
        class_index, confidence = values or (math.nan,) * 2
        in_force = self._life.in_force("activity")
        name = activity_name(class_index, in_force.calibration.classes) if in_force else None
        return {"activity": name, "confidence": _known(confidence, 3), **context}

    def _context(self, kind: Kind, row: int) -> tuple[Reading, list[float] | None]:
        life, block = self._life, self.block
        state, values = self._state(kind, row)
        wearing_id, wearer = life.owner if life.is_handed_over else (life.wearing_id, life.wearer)
        in_force = life.in_force(kind) if wearing_id else None
        context: Reading = {
            "state": state,
            "reason": self._reason(state, kind),
            "sensor": life.sensor,
            "simulated": self._simulated,
            "time": None,
            "seq": None,
            "age_s": None,
            "wearing": wearing_id,
            "wearer": wearer,
            "calibration": in_force.record.calibration_id if in_force else None,
            "model": life.estimators[kind].model.name,
        }
        if block is not None:
            row %= len(block.values)
            context["time"] = unix_time(block.time_s(row))
            context["seq"] = block.first_seq + row
            sampled_s = min(block.time_s(row), block.arrival_s)
            context["age_s"] = round(time.monotonic() - sampled_s, 3)
        return context, values

    def _state(self, kind: Kind, row: int) -> tuple[ReadingState, list[float] | None]:
        life = self._life
        if self.is_silent:
            return "silent", None
        if self.has_wrong_rate:
            return "wrong_rate", None
        if life.is_handed_over:
            return "calibrating", None
        if in_force := life.in_force(kind):
            served = self.served.get(kind)
            if (
                served is None
                or served.block is not self.block
                or served.calibration_id != in_force.record.calibration_id
            ):
                return "calibrating", None
            values = served.values[row].tolist()
            return ("unreliable", None) if math.isnan(values[0]) else ("ok", values)
        if life.attempt and life.attempt.estimator is life.estimators[kind]:
            return "calibrating", None
        if not self._teachers.can_calibrate(kind, life.wearer):
            return "not_taught", None
        return "not_worn" if life.taken_off else "uncalibrated", None

    def _reason(self, state: ReadingState, kind: Kind) -> str:
        in_force = self._life.in_force(kind)
        if state == "unreliable" and in_force:
            return in_force.reason
        if state in ("silent", "wrong_rate"):
            return self._source.status.detail
        return self._life.why_ended if state != "ok" and not self._life.wearing else ""


def _position(flexion_deg: float, summary: Json) -> float | None:
    if math.isnan(flexion_deg) or summary["high_deg"] <= summary["low_deg"]:
        return None
    share = (flexion_deg - summary["low_deg"]) / (summary["high_deg"] - summary["low_deg"])
    return round(min(max(share, 0.0), 1.0), 3)


def _known(value: float, digits: int) -> float | None:
    return round(value, digits) if math.isfinite(value) else None
