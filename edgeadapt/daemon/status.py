"""A sensor's state, as `/v1/status` shows it."""

import time
from dataclasses import asdict
from typing import cast

from edgeadapt.angle.joints import joint_named
from edgeadapt.daemon.describe import describe_ended
from edgeadapt.daemon.readings import unix_time
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.kinds import Kind
from edgeadapt.messages import (
    JointDescription,
    LinkStatus,
    ModelStatus,
    SensorStatus,
    WearingStatus,
)
from edgeadapt.tracking.wearing import Wearing


def sensor_status(sensor: Sensor) -> SensorStatus:
    sensor.catch_up()
    life, exercise = sensor.life, sensor.coach.exercise
    angles = life.estimators.get("angle")
    joint = asdict(joint_named(angles.signal.joint)) if angles else None
    return {
        "name": sensor.name,
        "simulated": sensor.config.is_simulated,
        "channels": list(sensor.signal.channels),
        "rate_hz": sensor.signal.rate_hz,
        "joint": cast(JointDescription | None, joint),
        "side": sensor.config.side,
        "is_reference": sensor.is_reference,
        "wearer": life.wearer,
        "link": _link_status(sensor),
        "wearing": _wearing_status(life.wearing) if life.wearing else None,
        "models": [_model_status(sensor, kind) for kind in life.estimators],
        "calibrating": sensor.attempt_status(),
        "refused": sensor.refused,
        "exercise": exercise.status() if exercise else None,
    }


def _link_status(sensor: Sensor) -> LinkStatus:
    link = sensor.source.status
    return cast(LinkStatus, {name: getattr(link, name) for name in LinkStatus.__annotations__})


def _wearing_status(wearing: Wearing) -> WearingStatus:
    return {
        "id": wearing.id,
        "wearer": wearing.wearer,
        "started": unix_time(wearing.started_s),
        "duration_s": round(time.monotonic() - wearing.started_s, 1),
        "repetitions": wearing.repetitions,
        "unusable_channels": dict(wearing.unusable_channels),
    }


def _model_status(sensor: Sensor, kind: Kind) -> ModelStatus:
    life, labels = sensor.life, sensor.teachers.labels(kind)
    estimator, in_force = life.estimators[kind], life.in_force(kind)
    serving = sensor.teachers.serving(kind, life.wearer)
    return {
        "name": estimator.model.name,
        "kind": kind,
        "digest": estimator.model.digest,
        "state": sensor.readings.of_kind(kind)["state"],
        "calibration": describe_ended(in_force.record) if in_force else None,
        "can_undo": life.wearing is not None and life.wearing.can_undo(kind),
        "needs_examples": estimator.needs_examples,
        "teachers": [
            {"wearer": each, "labels": list(filter(None, labels[each]))} for each in labels
        ],
        "examples_of": serving if serving in labels else None,
    }
