from datetime import UTC, datetime

import numpy as np
import pytest

from edgeadapt.formats.table_contents import own_signal

TIMES_S = 3590 + np.arange(1500) / 25
IN_BURSTS_S = np.repeat(TIMES_S[::3], 3) + np.tile([0, 0.001, 0.002], 500)
WITH_A_GAP_S = TIMES_S + 600 * (TIMES_S > 3620)
ROWS = np.arange(1500)
OUT_OF_ORDER_S = TIMES_S.reshape(-1, 15)[:, [0, 2, 1, *range(3, 15)]].ravel()


def told(tmp_path, title, cells, channels=("r1",), expected_hz=50):
    path = tmp_path / "table.csv"
    path.write_text(f"Left arm\n{title};r1\n" + "".join(f"{cell};700\n" for cell in cells))
    return own_signal(path, channels, expected_hz).get("rate_hz")


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("time", TIMES_S),
        ("t", WITH_A_GAP_S),
        ("timestamp", np.round((1.7e9 + IN_BURSTS_S) * 1000).astype(int)),
        ("timestamp", np.round((1.7e9 + TIMES_S) * 1e9).astype(int)),
        ("Time (s)", [f"{each:.2f}".replace(".", ",") for each in TIMES_S]),
        ("time_us", np.round(TIMES_S * 1e6).astype(int)),
        ("time", [f"{each // 60 % 60:02.0f}:{each % 60 // 0.1 / 10:04.1f}" for each in TIMES_S]),
        ("Date Time", [f"{datetime.fromtimestamp(each, UTC):%d.%m.%Y %X}" for each in TIMES_S]),
        ("time", [datetime.fromtimestamp(each, UTC).isoformat() for each in TIMES_S]),
        ("time", [f"{each} ms" for each in ROWS * 40]),
        ("timeMs", ROWS * 40),
        ("micros", ROWS * 40_000),
        ("Time (min)", TIMES_S / 60),
        ("time", 46053 + TIMES_S / 86400),
        ("time (ms)", [f"{each:,}" for each in ROWS * 40]),
        ("time (ms)", [f"{each:,}".replace(",", ".") for each in 20_000 + ROWS * 40]),
        ("time (s)", [f"{each:.3f}".replace(".", ",") for each in 20 + ROWS / 25]),
        ("time", [f"00:{each // 25:02}:{each % 25 * 40:03}" for each in ROWS]),
        ("time", OUT_OF_ORDER_S),
        ("time", np.concatenate([TIMES_S, TIMES_S + 100, TIMES_S])),
    ],
)
def test_the_rate_comes_from_times_as_loggers_write_them(tmp_path, title, cells):
    assert told(tmp_path, title, cells) == pytest.approx(25, abs=0.1)


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("time", range(500)),
        ("time", ["12:30"] * 500),
        ("time", ["morning"] * 500),
        ("time", np.random.default_rng(0).random(500)),
        ("temperature", TIMES_S),
        ("T (°C)", 20 + ROWS // 10 / 16),
        ("time (ticks)", ROWS * 400_000),
        ("time", np.delete(ROWS, np.s_[::10])),
        ("time", [f"31/01/2026 13:{each // 150:02}" for each in ROWS]),
    ],
)
def test_a_column_that_does_not_tell_the_rate_is_not_used(tmp_path, title, cells):
    assert told(tmp_path, title, cells) is None


def test_the_waits_between_long_bursts_are_not_gaps(tmp_path):
    times_s = ROWS // 64 * 64 / 25 + ROWS % 64 * 0.0005
    assert told(tmp_path, "time", times_s) == pytest.approx(25, rel=0.03)


def test_a_few_lost_rows_leave_the_expected_rate(tmp_path):
    assert told(tmp_path, "time", np.delete(TIMES_S, np.s_[::60]), ["2"], expected_hz=25) == 25
