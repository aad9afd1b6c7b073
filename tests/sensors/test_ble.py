"""Unmodified bleak against the stand-in BlueZ."""

import asyncio
import gc
import logging
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from edgeadapt.sensors import link_source
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.links import ble, ble_radio
from edgeadapt.sensors.source import open_source
from tests.sensors.running import in_event_loop, ramp, running
from tests.support.wire_formats import ENCODERS, pad_frames

FRAMES = pad_frames(ramp(256))


@pytest.fixture
def pad(bluetooth):
    device = bluetooth.add_device("pad", battery=90)
    device.stream(FRAMES, 50, repeat=True)
    return device


@pytest.fixture
def short_scans(monkeypatch):
    monkeypatch.setattr(ble_radio, "_SCAN_S", 0.1)


@in_event_loop
async def test_every_ble_preset_streams_at_once_through_one_adapter(bluetooth):
    async def check(preset, rows, written):
        device = bluetooth.add_device(preset, name="Board" if preset == "nordic-uart" else None)
        if preset == "myo":
            device.take_writes_without_response()
        device.stream(ENCODERS[preset](rows), 100)
        address = {"ble": device.address.lower()} if preset == "nordic-uart" else {}
        async with running(preset=preset, **address) as run:
            await run.has_samples(len(rows) - 1)
        np.testing.assert_array_equal(run.rows[: len(rows) - 1], rows[:-1])
        assert run.status.bad_frames == 0
        assert [data.hex() for data in device.state()["written"]] == written
        assert not device.state()["is_connected"]

    await asyncio.gather(
        check("pad", ramp(40), []),
        check("nordic-uart", ramp(40) + 0.25, []),
        check("hm10", ramp(40), []),
        check(
            "witmotion-ble", (ramp(40, 3) - 720) / 16, ["ffaa6988b5", "ffaa030800", "ffaa000000"]
        ),
        check("myo", ramp(80, 8) - 740, ["090101", "0103020000"]),
    )


@in_event_loop
async def test_a_dropped_link_is_a_gap_and_the_numbering_goes_on(pad):
    async with running(first_seq=1000, preset="pad") as run:
        await run.until(lambda: run.status.battery_percent == 90 and run.blocks)
        pad.switch(False)
        await run.says("disconnected")
        assert run.status.battery_percent is None
        await asyncio.sleep(0.5)
        pad.switch(True)
        await run.resumes()
    assert run.status.reconnects == 1
    assert max(block.gap_s for block in run.blocks) > 0.4
    assert run.status.lost_samples > 20


@in_event_loop
async def test_a_mute_sensor_is_reopened_with_one_slow_disconnect(bluetooth, pad):
    async with running(preset="pad") as run:
        await run.has_samples(60)
        bluetooth.set_delays(connect_s=0.1, resolve_s=0.3, disconnect_s=3.0)
        pad.mute()
        muted_s = time.monotonic()
        await run.says("silent")
        await run.until(lambda: run.status.reconnects == 1)
        print(f"Recovered in {time.monotonic() - muted_s:.1f} s")
        bluetooth.set_delays(disconnect_s=0)
    assert pad.state()["connections"] == 2
    assert [state for state, _ in run.links] == ["streaming", "silent", "streaming"]


@pytest.mark.parametrize("victim", ["bluetoothd", "bus"])
@in_event_loop
async def test_streaming_resumes_after_a_system_service_is_killed(
    bluetooth, pad, victim, monkeypatch
):
    monkeypatch.setattr(ble.BleLink, "patience_s", 0.5)
    async with running(preset="pad") as run:
        await run.has_samples(1)
        getattr(bluetooth, f"kill_{victim}")()
        await run.says("is not running")
        if victim == "bus":
            bluetooth.start_bus()
        bluetooth.start_bluetoothd()
        pad.stream(FRAMES, 50, repeat=True)
        await run.resumes()


CRASH = """
import asyncio, os, bleak
async def crash():
    await bleak.BleakClient(await bleak.BleakScanner.find_device_by_name("ElbowPad")).connect()
    os._exit(0)
asyncio.run(crash())
"""


def test_a_link_left_by_a_crashed_program_is_taken_over(pad):
    subprocess.run([sys.executable, "-c", CRASH], check=True, timeout=30)
    assert pad.state()["is_connected"]

    @in_event_loop
    async def restart():
        async with running(preset="pad") as run:
            await run.resumes()

    restart()
    assert pad.state()["connections"] == 2


@in_event_loop
async def test_an_adapter_that_is_off_at_boot_names_rfkill(bluetooth, pad):
    bluetooth.power(False)
    async with running(preset="pad") as run:
        await run.says("rfkill unblock")
        bluetooth.power(True)
        await run.resumes()


@in_event_loop
async def test_in_progress_while_scanning_and_while_connecting(bluetooth, pad):
    bluetooth.refuse_scans(1)
    pad.get_stuck()
    async with running(preset="pad") as run:
        await run.resumes()
    assert "power off" in run.links[0][1]


@in_event_loop
async def test_aborted_attempts_do_not_end_the_connection_that_follows(pad):
    pad.abort_connections(2)
    async with running(preset="pad") as run:
        await run.has_samples(15)
    assert pad.state()["connections"] == 1
    assert run.links[0] == ("streaming", "")


@in_event_loop
async def test_a_pad_left_off_is_logged_once(bluetooth, short_scans, caplog, monkeypatch):
    monkeypatch.setattr(link_source, "_RETRY_S", (0.01, 0.01))
    async with running(preset="pad") as run:
        await run.says("No Bluetooth device ElbowPad*")
        await asyncio.sleep(0.5)
    assert len(run.links) == 1
    assert [record.levelno for record in caplog.records] == [logging.WARNING]


@in_event_loop
async def test_an_absent_sensor_does_not_disturb_another(pad):
    async with running(preset="myo"), running(preset="hm10"), running(preset="pad") as run:
        await run.resumes()
        pad.drop()
        await run.until(lambda: run.status.reconnects == 1, timeout_s=2)


@in_event_loop
async def test_a_namesake_does_not_stand_in_during_a_dropout(bluetooth, pad, short_scans):
    async with running(preset="pad") as run:
        await run.has_samples(1)
        other = bluetooth.add_device("pad")
        pad.switch(False)
        await run.says("No Bluetooth device")
    assert other.state()["connections"] == 0


@in_event_loop
async def test_two_sensors_with_one_name_take_a_pad_each(bluetooth, pad):
    bluetooth.add_device("pad").stream(pad_frames(ramp(256) + 200), 50, repeat=True)
    async with running(preset="pad") as one, running(preset="pad") as other:
        await one.has_samples(10)
        await other.has_samples(10)
    assert {one.rows.max() > 850, other.rows.max() > 850} == {True, False}
    assert one.status.reconnects == other.status.reconnects == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"notify": "FFE1"}, "no characteristic 0000ffe1"),
        ({"service": "FFE0", "notify": "FFE1"}, "no service 0000ffe0"),
        ({"notify": "6e400002-b5a3-f393-e0a9-e50e24dcca9e"}, "cannot notify"),
    ],
)
@in_event_loop
async def test_a_wrong_uuid_lists_the_right_ones(pad, settings, cause):
    async with running(preset="pad", ble=settings) as run:
        await run.says("6e400003-b5a3-f393-e0a9-e50e24dcca9e (notify)")
    assert cause in run.status.detail


@in_event_loop
async def test_a_lasting_fault_gets_its_own_remedy(bluetooth):
    async def check(method, error, text, remedy):
        device = bluetooth.add_device("pad")
        device.refuse(method, f"org.bluez.Error.{error}", text)
        async with running(preset="pad", ble=device.address, start="go") as run:
            await run.says(remedy)
        assert ("closer" in run.status.detail) == (remedy == "closer")

    await asyncio.gather(
        check("Connect", "Failed", "br-connection-page-timeout", "ControllerMode = le"),
        check("Connect", "NotAvailable", "br-connection-profile-unavailable", "ControllerMode"),
        check("StartNotify", "NotPermitted", "Not paired", "bluetoothctl pair"),
        check("StartNotify", "NotPermitted", "Notify acquired", "Another program"),
        check("StartNotify", "NotSupported", "Operation is not supported", "Check `notify`"),
        check("WriteValue", "NotPermitted", "Write not permitted", "Check `notify` and `write`"),
        check("WriteValue", "NotAuthorized", "Operation Not Authorized", "bluetoothctl pair"),
        check("WriteValue", "NotSupported", "Operation is not supported", "does not support"),
        check("Connect", "Failed", "Input/output error", "journalctl -u bluetooth"),
        check("Connect", "Failed", "Connection timed out", "closer"),
    )


@in_event_loop
async def test_an_error_in_deliver_ends_the_run_and_disconnects(pad):
    def deliver(_):
        raise OSError("not the link's")

    source = open_source(SensorConfig(name="pad", preset="pad"))
    with pytest.raises(OSError, match="not the link's"):
        await asyncio.wait_for(source.run(deliver, lambda: None), 20)
    assert not pad.state()["is_connected"]


@in_event_loop
async def test_1000_reconnects_leak_nothing(bluetooth, monkeypatch, caplog):
    monkeypatch.setattr(link_source, "_BACKLOG_S", 0)
    monkeypatch.setattr(link_source, "_FAST_BLOCK_S", 0)
    monkeypatch.setattr(link_source, "_RETRY_S", (0, 0))
    bluetooth.set_delays(resolve_s=0, disconnect_s=0)
    pad = bluetooth.add_device("pad", battery=90, burst_s=0.002)
    pad.stream(FRAMES, 500, repeat=True)
    source = open_source(SensorConfig(name="pad", preset="pad", rate_hz=500))
    streaming = asyncio.Event()

    def on_link():
        (streaming.set if source.status.state == "streaming" else streaming.clear)()

    async def held_after(reconnects):
        await streaming.wait()
        while source.status.reconnects < reconnects:
            streaming.clear()
            pad.drop()
            await streaming.wait()
        held = []
        for _ in range(5):  # A leak is in every look; a call that is under way is in only some.
            await asyncio.sleep(0.05)
            gc.collect()
            held.append(
                (psutil.Process().num_fds(), len(asyncio.all_tasks()), sys.getallocatedblocks())
            )
        return np.min(held, axis=0)

    task = asyncio.create_task(source.run(lambda _: None, on_link))
    async with asyncio.timeout(240):
        # Bounded caches fill during the first few hundred.
        files, tasks, allocations = await held_after(300)
        later_files, later_tasks, later_allocations = await held_after(1300)
    task.cancel()
    await asyncio.wait([task])
    assert (later_files, later_tasks) == (files, tasks)
    assert later_allocations - allocations < 1000
    assert sum("The link dropped" in record.message for record in caplog.records) == 1
