import asyncio
import mmap
import time

import pytest

from edgeadapt.errors import CalibrationRefused
from edgeadapt.host import resources
from edgeadapt.host.board import Board
from edgeadapt.host.resources import ResourceMonitor, measure_cost, rss_mb

ROOMY = Board("test", 1, 100_000)


def hold_memory(size_mb, seconds):
    with mmap.mmap(-1, size_mb * 2**20) as memory:
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1
        time.sleep(seconds)


def test_each_piece_of_work_gets_its_own_peak():
    before_mb = rss_mb()
    with measure_cost() as large:
        hold_memory(90, 0.3)
    with measure_cost() as small:
        hold_memory(30, 0.3)
    assert large["peak_rss_mb"] - before_mb == pytest.approx(90, abs=10)
    assert small["peak_rss_mb"] - before_mb == pytest.approx(30, abs=10)


def test_waiting_takes_time_but_no_cpu():
    with measure_cost() as cost:
        until_s = time.process_time() + 0.05
        while time.process_time() < until_s:
            pass
        time.sleep(0.2)
    assert 0.05 <= cost["cpu_s"] < cost["duration_s"] - 0.1


def test_a_refused_calibration_is_measured_too(tmp_path):
    monitor = ResourceMonitor(tmp_path, ROOMY)
    with pytest.raises(CalibrationRefused), monitor.measure_calibration("pad", "angle") as cost:
        raise CalibrationRefused("no movement")
    (kept,) = monitor.calibrations()
    assert (kept.sensor, kept.kind, kept.peak_rss_mb) == ("pad", "angle", cost["peak_rss_mb"])


def test_the_daemons_peak_takes_in_a_calibration_at_once(tmp_path):
    monitor = ResourceMonitor(tmp_path, ROOMY)
    earlier_mb = monitor.latest().peak_rss_mb
    with monitor.measure_calibration("pad", "angle") as cost:
        hold_memory(round(earlier_mb - rss_mb()) + 20, 0)
    assert monitor.latest().peak_rss_mb == cost["peak_rss_mb"] > earlier_mb + 10


def test_a_blocked_loop_shows_as_lag(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "LAG_PROBE_S", 0.01)
    monitor = ResourceMonitor(tmp_path, ROOMY)

    async def block_the_loop():
        task = asyncio.create_task(monitor.run())
        await asyncio.sleep(0)
        time.sleep(0.2)  # noqa: ASYNC251
        await asyncio.sleep(0.05)
        task.cancel()

    asyncio.run(block_the_loop())
    assert monitor.history()[1].loop_lag_ms >= 180
    assert monitor.history()[1].cpu_percent < 50


def test_latency_covers_one_interval_and_is_never_stale(tmp_path):
    monitor = ResourceMonitor(tmp_path, ROOMY)
    monitor.note_estimate(0.001)
    monitor.note_estimate(0.003)
    monitor.sample()
    assert monitor.latest().estimate_latency_ms == pytest.approx(2)
    assert monitor.latest().estimate_latency_max_ms == pytest.approx(3)
    monitor.sample()
    assert monitor.latest().estimate_latency_ms is None


def test_a_dip_between_two_samples_is_latched(root, alarm, monkeypatch):
    monkeypatch.setattr(resources, "LAG_PROBE_S", 0)
    monitor = ResourceMonitor(root, ROOMY, root)

    async def dip_briefly():
        task = asyncio.create_task(monitor.run())
        for raised, turns in (("0", 3), ("1", 3), ("0", 2 * resources.PROBES_PER_SAMPLE)):
            alarm.write_text(raised)
            for _ in range(turns):
                await asyncio.sleep(0)
        task.cancel()

    asyncio.run(dip_briefly())
    seen = [(each.under_voltage, each.under_voltage_since_start) for each in monitor.history()]
    assert seen == [(False, False), (False, False), (True, True), (False, True)]


def test_history_is_bounded_and_troubles_are_logged_once(root, alarm, caplog, monkeypatch):
    monkeypatch.setattr(resources, "HISTORY_SAMPLES", 10)
    monitor = ResourceMonitor(root, Board("tiny", 1, 1), root)
    for step in range(resources.HISTORY_SAMPLES + 10):
        alarm.write_text(str(step % 2))
        monitor.sample()
    assert len(monitor.history()) == resources.HISTORY_SAMPLES
    assert monitor.latest().over_budget
    over_budget, under_voltage = caplog.messages
    assert "budget of 1 MB" in over_budget
    assert "power supply" in under_voltage


def test_a_missing_state_folder_stops_nothing(tmp_path):
    assert ResourceMonitor(tmp_path / "gone", ROOMY).latest().disk_free_mb is None
    assert ResourceMonitor(tmp_path, ROOMY).latest().disk_free_mb > 0
