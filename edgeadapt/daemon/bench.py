"""What calibrations and estimates cost on this board: shipped models, simulated sensors."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from edgeadapt.daemon.sensor import load_estimators
from edgeadapt.host.resources import measure_cost
from edgeadapt.kinds import Request
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.simulated.imu import ACTIVITIES, SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from edgeadapt.tracking.estimator import Calibration, Estimator, Example
from edgeadapt.tracking.guide import Guide

BLOCK_ROWS = 5  # About what one burst of BLE notifications holds.
LIVE_S = 60

Body = SimulatedPad | SimulatedImu


@dataclass(frozen=True, slots=True)
class CalibrationResult:
    job: str
    duration_s: float
    cpu_percent: float
    """Of one core."""
    peak_rss_mb: float


@dataclass(frozen=True, slots=True)
class LiveResult:
    job: str
    mean_ms: float
    """For one block."""
    worst_ms: float
    cpu_percent: float
    """Of one core, to keep up with the sensor."""


def run_bench() -> tuple[list[CalibrationResult], list[LiveResult]]:
    pad, angles = SimulatedPad(), _estimator("pad")
    adapt, adapted = _calibrate("Angle: adapt", angles, _guide(angles, pad, Request()))
    live_angles = _follow("Angle", angles, adapted, pad)

    imu, activities = SimulatedImu(), _estimator("imu")
    teaching = Request(teach=tuple(ACTIVITIES))
    shown = _guide(activities, imu, teaching)
    teach, taught = _calibrate(f"Activity: teach {len(ACTIVITIES)}", activities, shown, teaching)
    live_activities = _follow("Activity", activities, taught, imu)

    imu.shift()
    unlabelled = _guide(activities, imu, Request())
    again, _ = _calibrate("Activity: next wearing", activities, unlabelled, earlier=shown.examples)
    return [adapt, teach, again], [live_angles, live_activities]


def _estimator(simulated: str) -> Estimator:
    config = SensorConfig.model_validate({"name": simulated, "simulated": simulated})
    (estimator,) = load_estimators(config).values()
    return estimator


def _guide(estimator: Estimator, body: Body, request: Request) -> Guide:
    guide = Guide(estimator, estimator.steps(request))
    while not guide.done:
        body.perform(guide.step.label)
        guide.take(body.take(BLOCK_ROWS)[0])
    body.perform(None)
    return guide


def _calibrate(
    job: str,
    estimator: Estimator,
    guide: Guide,
    request: Request | None = None,
    earlier: Sequence[Example] = (),
) -> tuple[CalibrationResult, Calibration]:
    with measure_cost() as cost:
        calibration = estimator.calibrate(
            guide.unlabelled_rows, request or Request(), guide.examples or earlier
        )
    cpu_percent = 100 * cost["cpu_s"] / cost["duration_s"]
    return CalibrationResult(job, cost["duration_s"], cpu_percent, cost["peak_rss_mb"]), calibration


def _follow(job: str, estimator: Estimator, calibration: Calibration, body: Body) -> LiveResult:
    tracker = estimator.track(calibration)
    rows = body.take(round(LIVE_S * estimator.signal.rate_hz))[0]
    latencies_ms, started_cpu_s = [], time.process_time()
    for start in range(0, len(rows), BLOCK_ROWS):
        started_s = time.perf_counter()
        tracker.estimate(rows[start : start + BLOCK_ROWS])
        latencies_ms.append(1000 * (time.perf_counter() - started_s))
    cpu_percent = 100 * (time.process_time() - started_cpu_s) / LIVE_S
    return LiveResult(job, statistics.fmean(latencies_ms), max(latencies_ms), cpu_percent)
