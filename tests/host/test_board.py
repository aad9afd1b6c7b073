import os
import subprocess
import sys

import psutil
import pytest

from edgeadapt.host.board import Board, VoltageAlarm, cpu_temperature_c, detect_board


@pytest.mark.parametrize(
    ("model", "total_kb", "threads", "budget_mb"),
    [
        ("Raspberry Pi Zero 2 W Rev 1.0", 425_984, 1, 150),
        ("Raspberry Pi 4 Model B Rev 1.4", 929_000, 2, 400),
        ("Raspberry Pi 4 Model B Rev 1.5", 7_997_000, 2, 400),
    ],
)
def test_threads_and_budget_suit_the_board(
    root, put, memory, monkeypatch, model, total_kb, threads, budget_mb
):
    monkeypatch.setattr(psutil, "cpu_count", lambda: 4)
    put("proc/device-tree/model", model + "\0")
    memory(total=total_kb * 1024)
    assert detect_board(root) == Board(model, threads, budget_mb)


def test_a_machine_with_no_proc_still_has_a_board(root):
    board = detect_board(root)
    assert os.uname().machine in board.name
    assert board.compute_threads >= 1


def test_detection_loads_no_numpy():
    code = "import sys, edgeadapt.host.board as b; b.detect_board(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_voltage_alarm_is_found_by_name(root, put):
    assert VoltageAlarm(root).is_raised() is None
    put("sys/class/hwmon/hwmon0/name", "cpu_thermal\n")
    put("sys/class/hwmon/hwmon0/in0_lcrit_alarm", "0\n")
    put("sys/class/hwmon/hwmon3/name", "rpi_volt\n")
    put("sys/class/hwmon/hwmon3/in0_lcrit_alarm", "1\n")
    assert VoltageAlarm(root).is_raised() is True


def test_the_temperature_is_the_cpus_and_not_a_drives(thermometers):
    thermometers(nvme=90)
    assert cpu_temperature_c() is None
    thermometers(nvme=90, cpu_thermal=61.3)
    assert cpu_temperature_c() == 61.3
