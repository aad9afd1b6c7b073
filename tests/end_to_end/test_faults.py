"""Faults of a pad on a serial port, through the daemon, with a real stiff elbow's readings."""

import time
from contextlib import contextmanager

import numpy as np
import pytest

from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.training.angle.public_set import read_collection
from tests.support.daemon import serving, wait_for
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import pad_frames

FAST_HZ = 1000


@pytest.fixture(scope="module")
def stiff(recordings):
    """Whole turns of the frames' counter, so that it loops with no sample lost."""
    rows = stiffened(read_collection(recordings, "flexion")["c0_l-1"], 15, 60).rows
    return np.resize(rows.round().astype(int), (2048, 6))


@contextmanager
def calibrated(folder, rows):
    with PtyBoard(folder / "port") as board:
        board.stream(pad_frames(rows), FAST_HZ, repeat=True)
        sensor = {"name": "pad", "preset": "pad", "serial": str(folder / "port")}
        config = {"sensors": [sensor], "auto_calibrate": False}
        with serving(folder, config=config, hurried=True) as daemon:
            daemon.wait_for_state("uncalibrated")
            assert daemon.calibrate(range_deg=[15, 60])["state"] == "accepted"
            daemon.wait_for_state("ok")
            yield board, daemon


def reason_with(daemon, words):
    return wait_for(lambda: words in ((now := daemon.client.angle())["reason"] or "") and now)


def test_saturation_then_stuck_values_then_a_reboot_at_another_level(tmp_path, stiff):
    with calibrated(tmp_path, stiff) as (board, daemon):
        wearing = daemon.client.angle()["wearing"]
        clipped = stiff.copy()
        clipped[:, 5] = clipped[:, 5].clip(max=int(np.percentile(stiff[:, 5], [0, 100]).mean()))
        board.stream(pad_frames(clipped), FAST_HZ, repeat=True)
        assert reason_with(daemon, "r6: it saturates")["flexion_deg"] is None

        board.stream(pad_frames(stiff[[-1] * 256]), FAST_HZ, repeat=True)
        assert reason_with(daemon, "repeats one value")["flexion_deg"] is None

        board.stream(pad_frames(stiff[:1024]), FAST_HZ)
        assert daemon.wait_for_state("ok")["wearing"] == wearing

        wait_for(lambda: not board.remaining)
        wait_for(lambda: daemon.client.angle()["flexion_deg"] is None)
        time.sleep(1)  # With the wait for the reading to lapse, the board is silent for over 2 s.
        board.stream(pad_frames(stiff + 30, first_counter=77), FAST_HZ, repeat=True)
        seen = []
        wait_for(lambda: seen.append(daemon.client.angle()) or seen[-1]["wearing"] is None)
        assert all(each["flexion_deg"] is None for each in seen)
