import os
import socket

import pytest

from edgeadapt.host.notify import notify, watchdog_interval_s


@pytest.mark.parametrize("abstract", [False, True])
def test_states_reach_the_socket(tmp_path, monkeypatch, abstract):
    name = f"@edgeadapt-test-{os.getpid()}" if abstract else str(tmp_path / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(5)
        notify("READY=1")
        assert systemd.recv(100) == b"READY=1"


def test_a_listener_that_never_reads_cannot_block_the_daemon(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        for _ in range(100_000):
            notify("WATCHDOG=1")
            if caplog.records:
                break
    assert "Could not tell systemd" in caplog.text


def test_the_watchdog_is_fed_well_inside_its_deadline(monkeypatch):
    monkeypatch.delenv("WATCHDOG_USEC", raising=False)
    assert watchdog_interval_s() is None
    monkeypatch.setenv("WATCHDOG_USEC", "30000000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
    assert watchdog_interval_s() == 7.5
    monkeypatch.setenv("WATCHDOG_PID", str(os.getppid()))
    assert watchdog_interval_s() is None
