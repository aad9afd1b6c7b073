from datetime import UTC, datetime

import numpy as np
import pytest

from edgeadapt.formats.table_contents import own_signal

TIMES_S = 3590 + np.arange(1500) / 25
IN_BURSTS_S = np.repeat(TIMES_S[::3], 3) + np.tile([0, 0.001, 0.002], 500)
WITH_A_GAP_S = TIMES_S + 600 * (TIMES_S > 3620)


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
    ],
)
def test_a_column_that_does_not_tell_the_rate_is_not_used(tmp_path, title, cells):
    assert told(tmp_path, title, cells) is None


def test_a_few_lost_rows_leave_the_expected_rate(tmp_path):
    assert told(tmp_path, "time", np.delete(TIMES_S, np.s_[::60]), ["2"], expected_hz=25) == 25
