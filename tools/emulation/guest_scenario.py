"""In the guest, as root: what a user would do on a Pi, and what may then go wrong.

It installs a service and kills processes, so it belongs in the guest and nowhere else.
"""

import json
import subprocess
import time
import traceback
import urllib.request
from pathlib import Path

CONFIG = Path("/etc/edgeadapt/config.yaml")
CGROUP = Path("/sys/fs/cgroup/system.slice/edgeadapt.service")
INSTALL = "/home/pi/venv/bin/edgeadapt install-service"
AS_PI = "runuser -u pi -- /usr/local/bin/edgeadapt"
SENSORS = """\
auto_calibrate: false
sensors:
  - {name: pad, preset: pad}
  - {name: imu, replay: /opt/check/imu.csv, rate_hz: 50, units: g, models: [imu]}
  - {name: wired, preset: pad, serial: /dev/ttyS1}
"""


def shell(command, show=False):
    done = subprocess.run(
        command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    if show:
        print(f"$ {command}\n{done.stdout}")
    return done.stdout.strip()


def get(path, posting=None):
    body, headers = posting and json.dumps(posting).encode(), {"Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:8750{path}", body, headers)
    with urllib.request.urlopen(request, timeout=10) as response:
        return json.load(response)


def link(sensor):
    return next(each["link"] for each in get("/v1/status")["sensors"] if each["name"] == sensor)


def unit(setting):
    return shell(f"systemctl show --value --property={setting} edgeadapt")


def seconds_until(probe, limit_s=60):
    started_s = time.monotonic()
    while time.monotonic() - started_s < limit_s:
        try:
            if probe():
                return round(time.monotonic() - started_s, 1)
        except OSError:
            pass  # The daemon is not up yet.
        time.sleep(0.5)
    raise TimeoutError(f"still waiting after {limit_s} s")


def has_angles():
    return get("/v1/angle")["state"] == "ok"


def install():
    shell(INSTALL, show=True)
    assert unit("MemoryMax") == str(150 * 2**20)
    shell("modprobe hci_vhci")
    pad = "/usr/bin/python3 /opt/check/guest_pad.py /opt/check/frames 50"
    shell(f"systemd-run --unit=pad --setenv=PYTHONPATH=/opt/check/bumble {pad}")
    seconds_until(lambda: link("pad")["samples"] > 100)
    CONFIG.write_text(SENSORS)
    shell(INSTALL)
    assert CONFIG.read_text() == SENSORS
    shell("! runuser -u pi -- ls /var/lib/edgeadapt && ! runuser -u pi -- ls /etc/edgeadapt")
    return "the default config streams; a second install keeps the config; the folders are private"


def begin_teaching():
    seconds_until(lambda: link("imu")["samples"] > 200)
    get("/v1/calibrations", posting={"sensor": "imu", "teach": ["walk", "run"]})
    return "the IMU's teaching runs beside the next checks"


def stream():
    seconds_until(lambda: link("pad")["state"] == "streaming")
    before = link("pad")
    time.sleep(10)
    after = link("pad")
    assert after["samples"] - before["samples"] >= 480
    assert (after["lost_samples"], after["reconnects"]) == (0, before["reconnects"])
    return f"{after['samples'] - before['samples']} samples in 10 s, none lost"


def calibrate():
    shell(f"{AS_PI} calibrate --yes --sensor pad")
    flexions_deg = []
    for _ in range(30):
        flexions_deg.append(get("/v1/angle")["flexion_deg"])
        time.sleep(0.2)
    assert max(flexions_deg) - min(flexions_deg) > 60
    seconds_until(lambda: get("/v1/activity")["activity"] == "run", limit_s=70)
    assert "oom_kill 0" in (CGROUP / "memory.events").read_text()
    assert (unit("NRestarts"), link("pad")["lost_samples"]) == ("0", 0)
    shell(f"{AS_PI} status", show=True)
    charged_mb = int((CGROUP / "memory.peak").read_text()) / 2**20
    peak_mb = get("/v1/resources")["peak_rss_mb"]
    return f"angles and activities; peak RSS {peak_mb:.0f} MB, cgroup peak {charged_mb:.0f} MB"


def kill_bluetoothd():
    shell("systemctl kill --signal=KILL bluetooth")
    null_s = seconds_until(lambda: not has_angles())
    shell("systemctl restart bluetooth")
    return f"null after {null_s} s; angles {seconds_until(has_angles)} s after it was restarted"


def starve_watchdog():
    wearing = get("/v1/angle")["wearing"]
    assert unit("NRestarts") == "0"
    shell("systemctl kill --signal=STOP edgeadapt")
    back_s = seconds_until(lambda: unit("NRestarts") == "1") + seconds_until(has_angles)
    assert "Watchdog timeout" in shell("journalctl -u edgeadapt")
    assert get("/v1/angle")["wearing"] == wearing
    return f"angles {back_s:.0f} s after the daemon froze, in the same wearing"


def open_serial_port():
    open_files = Path(f"/proc/{unit('MainPID')}/fd")
    seconds_until(lambda: Path("/dev/ttyS1") in [each.readlink() for each in open_files.iterdir()])
    shell("/usr/local/bin/edgeadapt doctor", show=True)
    return "the confined service holds the port, and doctor finds no failure"


def uninstall():
    shell("journalctl --no-pager --output=cat -u edgeadapt", show=True)
    assert "Connected: yes" in shell("bluetoothctl info F0:00:00:00:00:01")
    shell("systemctl stop edgeadapt")
    assert unit("Result") == "success"
    assert "Connected: yes" not in shell("bluetoothctl info F0:00:00:00:00:01 || true")
    shell(f"{INSTALL} --uninstall", show=True)
    assert unit("LoadState") == "not-found"
    assert CONFIG.exists() and Path("/var/lib/edgeadapt/edgeadapt.db").stat().st_size > 0
    return "stopping disconnects the pad; the config and the data stay"


def passes(check):
    try:
        print(f"PASSED {check.__name__}: {check()}")
    except Exception:
        print(f"FAILED {check.__name__}:\n{traceback.format_exc()}")
        shell("journalctl --no-pager -n 30 -u edgeadapt -u pad -u bluetooth", show=True)
        return False
    return True


def main():
    if "edgeadapt.check" not in Path("/proc/cmdline").read_text().split():
        raise SystemExit("This runs only in the guest that tools/emulation/guest.py starts.")
    faults = (kill_bluetoothd, starve_watchdog)
    checks = (install, begin_teaching, stream, calibrate, *faults, open_serial_port, uninstall)
    if all([passes(check) for check in checks]):  # noqa: C419 - a run is slow, so try them all.
        print("Every check passed.")


if __name__ == "__main__":
    main()
