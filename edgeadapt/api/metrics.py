"""The daemon's state as Prometheus metrics, in base units. An unknown value has no sample."""

import time
from collections.abc import Iterable, Iterator

from prometheus_client import Metric, generate_latest
from prometheus_client.registry import Collector

from edgeadapt.host.resources import ResourceMonitor
from edgeadapt.messages import BYTES_PER_MB, Status

MEDIA_TYPE = "text/plain; version=0.0.4"

HELP = {
    "info": "The release and the board.",
    "uptime_seconds": "Since the daemon started.",
    "cpu_seconds_total": "CPU time of all the daemon's threads.",
    "resident_memory_bytes": "The daemon's resident set.",
    "peak_resident_memory_bytes": "The largest resident set since the daemon started.",
    "memory_budget_bytes": "What the daemon may use on this board.",
    "swap_bytes": "How much of the daemon is swapped out.",
    "available_memory_bytes": "What the board has to spare.",
    "disk_free_bytes": "Free space for the state folder.",
    "temperature_celsius": "Of the CPU.",
    "under_voltage": "1 if the supply dipped in the last 5 s.",
    "under_voltage_since_start": "1 if the supply has dipped since the daemon started.",
    "throttled": "1 while under-voltage or heat makes the firmware slow the CPU.",
    "loop_lag_seconds": "The longest that a timer ran late, in the last 5 s.",
    "estimate_latency_seconds": "The mean time to estimate one block, in the last 5 s.",
    "estimate_latency_max_seconds": "The longest time to estimate one block, in the last 5 s.",
    "stream_clients": "Open SSE and WebSocket streams.",
    "recording": "1 while the store is being written.",
    "raw_recording": "1 while raw samples are being stored too.",
    "raw_recording_left_seconds": "Until raw samples stop, if recording has no break.",
    "store_size_bytes": "The size of the store.",
    "link_up": "1 while the sensor's samples arrive.",
    "sample_rate_hertz": "The measured sample rate.",
    "samples_total": "Samples received.",
    "lost_samples_total": "Samples known to be missing.",
    "bad_frames_total": "Frames that could not be decoded.",
    "reconnects_total": "Times that the link was made again.",
    "battery_ratio": "The sensor's charge, from 0 to 1.",
    "wearing_open": "1 while the sensor is in a wearing.",
    "reading_state": "1 for the state that the model's readings are in.",
    "calibrated": "1 while a calibration is in force.",
    "calibration_duration_seconds": "The computing time of the last calibration.",
    "calibration_cpu_seconds": "The CPU time of the last calibration.",
    "calibration_peak_resident_memory_bytes": "The daemon's peak during the last calibration.",
}

_Value = tuple[str, dict[str, str], float | None]
"""A key of HELP, labels, and the value."""


def render_metrics(status: Status, monitor: ResourceMonitor) -> bytes:
    values = [*_of_board(monitor), *_of_daemon(status, monitor), *_of_sensors(status)]
    return generate_latest(_Snapshot(values))


class _Snapshot(Collector):
    def __init__(self, values: Iterable[_Value]) -> None:
        self._families = {key: _family(key, text) for key, text in HELP.items()}
        for key, labels, value in values:
            if value is not None:
                self._families[key].add_sample(f"edgeadapt_{key}", labels, float(value))

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


def _family(key: str, text: str) -> Metric:
    name = key.removesuffix("_total")
    return Metric(f"edgeadapt_{name}", text, "gauge" if name == key else "counter")


def _of_board(monitor: ResourceMonitor) -> Iterator[_Value]:
    sample = monitor.latest()
    yield "cpu_seconds_total", {}, time.process_time()
    yield "resident_memory_bytes", {}, _bytes(sample.rss_mb)
    yield "peak_resident_memory_bytes", {}, _bytes(sample.peak_rss_mb)
    yield "memory_budget_bytes", {}, _bytes(monitor.board.memory_budget_mb)
    yield "swap_bytes", {}, _bytes(sample.swap_mb)
    yield "available_memory_bytes", {}, _bytes(sample.available_memory_mb)
    yield "disk_free_bytes", {}, _bytes(sample.disk_free_mb)
    yield "temperature_celsius", {}, sample.temperature_c
    yield "under_voltage", {}, sample.under_voltage
    yield "under_voltage_since_start", {}, sample.under_voltage_since_start
    yield "throttled", {}, sample.throttled
    yield "loop_lag_seconds", {}, _divided(sample.loop_lag_ms, 1000)
    yield "estimate_latency_seconds", {}, _divided(sample.estimate_latency_ms, 1000)
    yield "estimate_latency_max_seconds", {}, _divided(sample.estimate_latency_max_ms, 1000)
    for cost in {(each.sensor, each.kind): each for each in monitor.calibrations()}.values():
        labels = {"sensor": cost.sensor, "kind": cost.kind}
        yield "calibration_duration_seconds", labels, cost.duration_s
        yield "calibration_cpu_seconds", labels, cost.cpu_s
        yield "calibration_peak_resident_memory_bytes", labels, _bytes(cost.peak_rss_mb)


def _of_daemon(status: Status, monitor: ResourceMonitor) -> Iterator[_Value]:
    yield "info", {"version": status["version"], "board": monitor.board.name}, 1
    yield "uptime_seconds", {}, status["uptime_s"]
    yield "stream_clients", {}, status["stream_clients"]
    yield "recording", {}, status["store"]["recording"]
    yield "raw_recording", {}, status["store"]["raw_recording"]
    days_left = status["store"]["raw_days_left"]
    yield "raw_recording_left_seconds", {}, days_left and days_left * 86_400
    yield "store_size_bytes", {}, _bytes(status["store"]["size_mb"])


def _of_sensors(status: Status) -> Iterator[_Value]:
    for sensor in status["sensors"]:
        labels, link = {"sensor": sensor["name"]}, sensor["link"]
        yield "link_up", labels, link["state"] == "streaming"
        yield "sample_rate_hertz", labels, link["measured_rate_hz"]
        yield "samples_total", labels, link["samples"]
        yield "lost_samples_total", labels, link["lost_samples"]
        yield "bad_frames_total", labels, link["bad_frames"]
        yield "reconnects_total", labels, link["reconnects"]
        yield "battery_ratio", labels, _divided(link["battery_percent"], 100)
        yield "wearing_open", labels, sensor["wearing"] is not None
        for model in sensor["models"]:
            of_model = {**labels, "kind": model["kind"]}
            yield "reading_state", {**of_model, "state": model["state"]}, 1
            yield "calibrated", of_model, model["calibration"] is not None


def _bytes(size_mb: float | None) -> float | None:
    return None if size_mb is None else round(size_mb * BYTES_PER_MB)


def _divided(value: float | None, divisor: int) -> float | None:
    return None if value is None else value / divisor
