from datetime import UTC, datetime

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.tables.recording import describe_table, iter_runs

TIMES_S = 3590 + np.arange(1500) / 25
IN_BURSTS_S = np.repeat(TIMES_S[::3], 3) + np.tile([0, 0.001, 0.002], 500)
WITH_A_GAP_S = TIMES_S + 600 * (TIMES_S > 3620)
ROWS = np.arange(1500)
OUT_OF_ORDER_S = TIMES_S.reshape(-1, 15)[:, [0, 2, 1, *range(3, 15)]].ravel()


def told(tmp_path, title, cells, channels=("r1",), expected_hz=None):
    path = tmp_path / "table.csv"
    path.write_text(f"Left arm\n{title};r1\n" + "".join(f"{cell};700\n" for cell in cells))
    return describe_table(path, channels, fallback_hz=expected_hz).rate_hz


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
    with pytest.raises(EdgeAdaptError, match=r"gives no sample rate.*--rate"):
        told(tmp_path, title, cells)


def test_the_waits_between_long_bursts_are_not_gaps(tmp_path):
    times_s = ROWS // 64 * 64 / 25 + ROWS % 64 * 0.0005
    assert told(tmp_path, "time", times_s) == pytest.approx(25, rel=0.03)


def test_a_few_lost_rows_leave_the_expected_rate(tmp_path):
    assert told(tmp_path, "time", np.delete(TIMES_S, np.s_[::60]), ["2"], expected_hz=25) == 25


def clock(times_s):
    return [f"{datetime.fromtimestamp(each, UTC):%H:%M:%S.%f}"[:-3] for each in times_s]


@pytest.mark.parametrize(
    "cells", [TIMES_S, ROWS * 40, 1.7e9 + IN_BURSTS_S, clock(IN_BURSTS_S), (1.7e9 + TIMES_S) * 1000]
)
@pytest.mark.parametrize("header", ["", ",r1\n"])
def test_a_time_column_needs_no_title(tmp_path, cells, header):
    path = tmp_path / "table.csv"
    path.write_text(header + "".join(f"{cell},700\n" for cell in cells))
    assert describe_table(path, ["2"]).rate_hz == 25


@pytest.mark.parametrize(("title", "cells"), [("Zeit [s]", TIMES_S), ("Uhrzeit", clock(TIMES_S))])
def test_a_time_column_may_be_titled_in_any_language(tmp_path, title, cells):
    assert told(tmp_path, title, cells) == 25


@pytest.mark.parametrize(
    "cells", [ROWS, 20 + np.cumsum(np.random.default_rng(0).random(1500)) / 50]
)
def test_an_untitled_count_or_rising_reading_is_no_time(tmp_path, cells):
    with pytest.raises(EdgeAdaptError, match="gives no sample rate"):
        told(tmp_path, "", cells)


LONG_S = np.arange(10_000) / 50
STALLED_S = np.where((LONG_S > 100) & (LONG_S < 101), 101, LONG_S)


def with_gaps(times_s):
    return times_s + 594 * (np.arange(10_000) >= 300) + 3 * (np.arange(10_000) >= 4096)


@pytest.mark.parametrize(
    ("cells", "expected_s"),
    [
        (with_gaps(LONG_S), {300: 594, 4096: 3}),
        (clock(with_gaps(86_000 + LONG_S // 0.033 * 0.033)), {300: 594, 4096: 3}),
        (np.delete(LONG_S, 7000), {7000: 0.02}),
        (clock(86_300 + LONG_S), {}),
        ([f"{each // 60 % 60:02.0f}:{each % 60:04.1f}" for each in (3500 + LONG_S).round(1)], {}),
        (clock(LONG_S // 1), {}),
        ([f"{datetime.fromtimestamp(46_700 + each, UTC):%I:%M:%S.%f %p}" for each in LONG_S], {}),
        ([datetime.fromtimestamp(86_300 + each, UTC) for each in LONG_S], {}),
        (
            [datetime.fromtimestamp(each + 86_400 * (each >= 9), UTC) for each in LONG_S],
            {450: 86_400},
        ),
        (STALLED_S, {}),
        (LONG_S // 0.5 * 0.5, {}),
    ],
)
def test_gaps_are_found_and_bursts_stalls_and_wraps_are_not(tmp_path, cells, expected_s):
    path = tmp_path / "table.csv"
    path.write_text("time,r1\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells)))
    runs = list(iter_runs(describe_table(path, ["r1"])))
    assert sum(len(run.values) for run in runs) == len(cells)
    found_s = {run.values[0, 0]: run.gap_s for run in runs if run.gap_s}
    assert found_s == pytest.approx(expected_s, abs=0.05)
