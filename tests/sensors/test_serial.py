"""The real serial library against boards on pseudo-terminals."""

import asyncio
import time

import numpy as np
import pytest

from edgeadapt.sensors import link_source
from edgeadapt.sensors.links import serial_port
from tests.sensors.running import in_event_loop, ramp, running
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import (
    CYTON_BANNER,
    cyton_frames,
    text_frames,
    witmotion_serial_frames,
)

MOTION = (ramp(256, 3) - 720) / 64
CP2102 = "usb-Silicon_Labs_CP2102_USB_to_UART_Bridge_Controller_0001-if00-port0"
MUSCLE = ramp(256, 8) - 750


@pytest.fixture
def arduino(tmp_path):
    with PtyBoard(tmp_path / "ttyUSB0") as board:
        board.stream(text_frames(MOTION), 50, repeat=True)
        yield board


@in_event_loop
async def test_every_serial_preset_streams_after_boot_garbage(tmp_path):
    async def check(preset, frames, rows, **wiring):
        with PtyBoard(tmp_path / preset, **wiring) as board:
            board.stream(frames, 500)
            async with running(preset=preset, serial=board.path) as run:
                await run.has_samples(len(rows) - 1)
        np.testing.assert_allclose(run.rows[: len(rows) - 1], rows[:-1], atol=0.012)

    junk = b"\x00\xff\x55\x51\xa0ets Jan  8 2013,rst cause:2\r\n1,2\r\nReady\r\n"
    fifty_hz = bytes.fromhex(
        "".join(f"ffaa6988b5 ffaa{r} ffaa000000" for r in ("020200", "030800"))
    )
    bipolar = b"svc" + b"".join(b"x%d060100X" % n for n in range(1, 9)) + b"b"
    witmotion = witmotion_serial_frames(MOTION)
    await asyncio.gather(
        check("arduino", text_frames(MOTION, "xyz"), MOTION, banner=junk),
        check("witmotion-serial", witmotion, MOTION, banner=junk, baud=9600, starts_on=fifty_hz),
        check("cyton", cyton_frames(MUSCLE), MUSCLE, banner=CYTON_BANNER, starts_on=bipolar),
    )


@in_event_loop
async def test_plugged_in_late_unplugged_and_back_under_another_name(arduino, tmp_path):
    by_id = tmp_path / "serial/by-id/usb-Arduino_Uno_1234-if00"
    by_id.parent.mkdir(parents=True)
    by_id.symlink_to(arduino.path)
    arduino.unplug()
    async with running(preset="arduino", serial=arduino.path) as run:
        await run.says("Plug the sensor in")
        arduino.plug()
        await run.resumes()
        arduino.unplug()
        await run.says("disconnected")
        arduino.plug(tmp_path / "ttyUSB1")
        by_id.unlink()
        by_id.symlink_to(arduino.path)
        await run.resumes()
    assert run.status.reconnects == 1
    assert max(block.gap_s for block in run.blocks) > 0.2


@in_event_loop
async def test_another_socket_or_board_is_taken_once_the_wearing_is_over(
    arduino, tmp_path, monkeypatch
):
    by_path = tmp_path / "serial/by-path/platform-usb-0:1.1:1.0-port0"
    by_path.parent.mkdir(parents=True)
    by_path.symlink_to(arduino.path)
    async with running(preset="arduino", serial=arduino.path) as run:
        await run.has_samples(1)
        by_path.unlink()
        arduino.unplug()
        arduino.plug()
        await run.says(f"Cannot open {by_path}")
        monkeypatch.setattr(serial_port, "SILENCE_ENDS_WEARING_S", 0)
        await run.resumes()


@pytest.mark.parametrize("configured", ["ttyUSB0", f"serial/by-id/{CP2102}"])
@in_event_loop
async def test_twin_adapters_keep_their_boards_after_a_replug(
    arduino, tmp_path, monkeypatch, configured
):
    def link(name, board):
        (tmp_path / "serial" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "serial" / name).unlink(missing_ok=True)
        (tmp_path / "serial" / name).symlink_to(board.path)

    with PtyBoard(tmp_path / "ttyUSB1") as twin:
        twin.stream(text_frames(MOTION + 100), 50, repeat=True)
        for name, board in [("path/1", arduino), ("path/2", twin), (f"id/{CP2102}", arduino)]:
            link(f"by-{name}", board)
        async with (
            running(preset="arduino", serial=tmp_path / configured) as one,
            running(preset="arduino", serial=twin.path) as other,
        ):
            await one.has_samples(1)
            await other.has_samples(1)
            monkeypatch.setattr(serial_port, "SILENCE_ENDS_WEARING_S", 0)
            (tmp_path / "serial/by-path/1").unlink()
            arduino.unplug()
            twin.unplug()
            twin.plug(tmp_path / "ttyUSB0")
            link("by-path/2", twin)
            link(f"by-id/{CP2102}", twin)
            await one.says("another sensor's board")
            await other.until(lambda: other.status.reconnects == 1)
    assert one.rows.max() < 50 < other.rows.min()


@in_event_loop
async def test_a_wrong_baud_rate_is_named(arduino, monkeypatch):
    monkeypatch.setattr(link_source, "_BOOT_S", 0.5)
    async with running(preset="arduino", serial={"port": arduino.path, "baud": 9600}) as run:
        await run.says("Check the baud rate (now 9600)")
    assert (run.status.state, run.status.samples) == ("unreadable", 0)


@in_event_loop
async def test_a_port_in_use_is_named_and_opened_once_free(arduino):
    first = running(preset="arduino", serial=arduino.path)
    await (await first.__aenter__()).has_samples(1)
    async with running(preset="arduino", serial=arduino.path) as second:
        await second.says("Close the other program")
        await first.__aexit__(None, None, None)
        await second.resumes()


@in_event_loop
async def test_a_file_that_is_no_port_is_named_and_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    async with running(preset="cyton", serial=notes) as run:
        await run.says("Check that it is a serial port")
    assert notes.read_text() == "mine"


@in_event_loop
async def test_a_board_that_lost_power_is_started_again(tmp_path):
    with PtyBoard(tmp_path / "tty", starts_on=b"go") as board:
        board.stream(text_frames(MOTION), 50, repeat=True)
        async with running(preset="arduino", serial=board.path, start="go") as run:
            await run.has_samples(1)
            board.lose_power()
            await run.says("silent")
            await run.resumes()


@in_event_loop
async def test_neither_a_busy_loop_nor_the_wall_clock_makes_a_gap(arduino, monkeypatch):
    async with running(preset="arduino", serial=arduino.path) as run:
        for jump_s in (-86_400, 86_400):
            await run.has_samples(run.status.samples + 5)
            monkeypatch.setattr(time, "time", lambda jump_s=jump_s: time.time_ns() / 1e9 + jump_s)
        time.sleep(0.6)  # noqa: ASYNC251
        await run.has_samples(run.status.samples + 40)
    assert run.status.lost_samples == 0
    assert run.blocks[-1].last_time_s - run.blocks[0].first_time_s < 20


@in_event_loop
async def test_eight_channels_at_one_kilohertz_and_a_wrong_rate_is_named(tmp_path):
    with PtyBoard(tmp_path / "tty") as board:
        board.stream(cyton_frames(MUSCLE), 1000, repeat=True)
        async with running(preset="cyton", serial=board.path, start=[]) as run:
            await run.says("but rate_hz is 250")
    assert (run.status.lost_samples, run.status.bad_frames) == (0, 0)
    np.testing.assert_allclose(run.rows, np.resize(MUSCLE, run.rows.shape), atol=0.012)
