"""A real knee sleeve and its IMU over serial ports teach `stretch`, which then follows the knee."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.support.daemon import serving, wait_for
from tests.support.pty_board import PtyBoard

RATE_HZ = 100
STANDING_ROWS = 50
SENT_ROWS = 6000


def lines(rows):
    return [(",".join(f"{value:.4f}" for value in row) + "\n").encode() for row in rows]


def test_an_imu_teaches_a_sensor_that_no_model_has_seen(recordings, tmp_path):
    knee = np.load(recordings / "knee" / "g2_curl90_1.npz")
    # The recording was zeroed with the leg straight, and a live sensor has no such zero.
    stretch = knee["stretch"][:SENT_ROWS] + np.array([3.1, 0.4, 7.7, 12.0, 5.2])
    motion = np.hstack([knee["acc"], knee["gyro"]])[:SENT_ROWS]
    sleeve_config = {"channels": list("abcde"), "joint": "knee", "models": ["stretch"]}
    imu_config = {
        "channels": [f"{kind}_{axis}" for kind in ("acc", "gyro") for axis in "xyz"],
        "units": "m/s^2,rad/s",
        "models": [],
    }

    with PtyBoard(tmp_path / "sleeve") as sleeve, PtyBoard(tmp_path / "imu") as imu:
        boards = [(sleeve, stretch, sleeve_config), (imu, motion, imu_config)]
        sensors = [
            {"name": board.path.name, "serial": str(board.path), "rate_hz": RATE_HZ} | config
            for board, _, config in boards
        ]
        for board, rows, _ in boards:
            board.stream(lines(rows[:STANDING_ROWS]), RATE_HZ, repeat=True)
        with serving(tmp_path, config={"sensors": sensors}) as daemon, ThreadPoolExecutor() as pool:
            wait_for(lambda: min(sleeve.played, imu.played) > RATE_HZ)
            assert daemon.client.angle()["flexion_deg"] is None
            command = pool.submit(daemon.cli, "calibrate", "--reference", "imu", "--yes")
            wait_for(lambda: command.done() or daemon.client.angle()["state"] == "calibrating")
            for board, rows, _ in boards:
                board.stream(lines(rows), RATE_HZ)
            daemon.wait_for_state("ok")
            # The recording has begun, after an unknown number of rows of standing.
            first_seq = max(sleeve.played + sleeve.remaining for _ in range(5)) - SENT_ROWS
            served = {}

            def has_followed_a_bend():
                reading = daemon.client.angle()
                assert reading["state"] == "ok", reading
                served[reading["seq"] - first_seq] = reading
                true_deg = knee["flexion_deg"][list(served)]
                return max(served) - min(served) > 6 * RATE_HZ and np.ptp(true_deg) > 60

            wait_for(has_followed_a_bend)
            assert "(measured)" in command.result().stdout
            assert not daemon.has_loaded("torch")

    served_deg, uncertainty_deg = (
        np.array([each[key] for each in served.values()])
        for key in ("flexion_deg", "uncertainty_deg")
    )
    errors_deg = np.abs(served_deg - knee["flexion_deg"][list(served)])
    assert errors_deg.mean() < 6
    assert (errors_deg < uncertainty_deg).mean() > 0.7
