import os
import subprocess
import sys

import pytest

from edgeadapt.host.board import Board, detect_board
from edgeadapt.host.vitals import Vitals, VitalsReader

THROTTLE = "sys/devices/platform/soc/soc:firmware/get_throttled"


@pytest.mark.parametrize(
    ("model", "total_kb", "threads", "budget_mb"),
    [
        ("Raspberry Pi Zero 2 W Rev 1.0", 425_984, 1, 150),
        ("Raspberry Pi 4 Model B Rev 1.4", 929_000, 2, 400),
        ("Raspberry Pi 4 Model B Rev 1.5", 7_997_000, 2, 400),
    ],
)
def test_threads_and_budget_suit_the_board(
    root, put, monkeypatch, model, total_kb, threads, budget_mb
):
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    put("proc/device-tree/model", model + "\0")
    put("proc/meminfo", f"MemTotal:  {total_kb} kB\nMemFree: 1 kB\n")
    assert detect_board(root) == Board(model, threads, budget_mb)


def test_a_machine_with_no_proc_still_has_a_board(root):
    board = detect_board(root)
    assert os.uname().machine in board.name
    assert board.compute_threads >= 1


def test_detection_loads_no_numpy():
    code = "import sys, edgeadapt.host.board as b; b.detect_board(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("flags", "under_voltage", "throttled"),
    [("0", False, False), ("50005", True, True), ("50000", False, False), ("80008", False, True)],
)
def test_throttle_bits_tell_the_present_from_the_past(root, put, flags, under_voltage, throttled):
    put(THROTTLE, flags + "\n")
    put("sys/class/thermal/thermal_zone0/temp", "61326\n")
    dipped = flags.startswith("5")
    assert VitalsReader(root).read() == Vitals(61.326, under_voltage, throttled, dipped)


def test_the_voltage_alarm_is_found_by_name(root, put):
    put("sys/class/hwmon/hwmon0/name", "cpu_thermal\n")
    put("sys/class/hwmon/hwmon0/in0_lcrit_alarm", "0\n")
    put("sys/class/hwmon/hwmon3/name", "rpi_volt\n")
    put("sys/class/hwmon/hwmon3/in0_lcrit_alarm", "1\n")
    assert VitalsReader(root).read() == Vitals(None, True, None)


def test_what_is_not_reported_is_unknown(root):
    assert VitalsReader(root).read() == Vitals(None, None, None)
