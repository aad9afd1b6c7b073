"""`edgeadapt doctor`'s checks of the board itself. `root` is / outside tests."""

import os
import pwd
import re
import subprocess
from pathlib import Path

from edgeadapt.host.board import (
    Board,
    VoltageAlarm,
    available_memory_mb,
    cpu_temperature_c,
    disk_free_mb,
)
from edgeadapt.host.findings import Finding, Verdict
from edgeadapt.host.ports import may_read_and_write
from edgeadapt.host.unit import SERVICE, WRITABLE_FOLDERS
from edgeadapt.kernel_files import read_kernel_text

DAEMON_NEEDS_MB = 100
LOW_DISK_MB = 1000  # About five days of one six-channel sensor.
FEW_DAYS = 14
FULL_DISK_MB = 50
HOT_C = 75  # A Pi slows itself from 80.
_UNDER_VOLTAGE_LOGGED = re.compile("Under-?voltage detected")


def check_board(board: Board) -> Finding:
    detail = (
        f"{board.name}; compute threads: {board.compute_threads}; "
        f"memory budget: {board.memory_budget_mb} MB"
    )
    return Finding("board", "ok", detail)


def check_memory(root: Path) -> Finding:
    available_mb = available_memory_mb()
    detail = f"{available_mb:,.0f} MB available"
    if available_mb < DAEMON_NEEDS_MB:
        remedy = "Stop the desktop with `sudo systemctl set-default multi-user.target`, and reboot."
        return Finding("memory", "warning", f"only {detail}", remedy)
    controllers = read_kernel_text(root / "sys/fs/cgroup/cgroup.controllers")
    if controllers is not None and "memory" not in controllers.split():
        return Finding(
            "memory",
            "warning",
            f"{detail}, but the memory cgroup is off, so the service's limit does nothing",
            "Add cgroup_enable=memory to the one line in /boot/firmware/cmdline.txt, and reboot.",
        )
    return Finding("memory", "ok", detail)


def check_disk(state_dir: Path) -> Finding:
    state_dir = state_dir.absolute()
    folder = next(each for each in (state_dir, *state_dir.parents) if os.path.exists(each))  # noqa: PTH110
    if os.statvfs(folder).f_flag & os.ST_RDONLY:
        remedy = "A failing SD card does this: read `sudo dmesg`, and copy the data off."
        return Finding("disk", "failed", f"{folder} is on a read-only file system", remedy)
    free_mb = disk_free_mb(folder) or 0.0
    detail = f"{free_mb:,.0f} MB free for {state_dir}"
    if free_mb < LOW_DISK_MB:
        verdict: Verdict = "failed" if free_mb < FULL_DISK_MB else "warning"
        remedy = "Free some space, or export old wearings and move them off the card."
        return Finding("disk", verdict, f"only {detail}", remedy)
    return Finding("disk", "ok", detail)


def check_days_left(days: float) -> Finding:
    detail = f"room for {days:,.0f} more days of raw samples, recording without a break"
    if days < FEW_DAYS:
        remedy = "Raise store.raw_cap_mb, free some space, or export and erase old wearings."
        return Finding("recording", "warning", f"only {detail}", remedy)
    return Finding("recording", "ok", detail)


def check_backups(folder: Path, user: pwd.struct_passwd, is_service: bool) -> Finding:
    if is_service and not any(map(folder.is_relative_to, WRITABLE_FOLDERS)):
        remedy = (
            "Mount the drive under /mnt or /media, and name a folder there in store.backup_dir."
        )
        return Finding("backups", "warning", f"the service may not write in {folder}", remedy)
    if not os.path.isdir(folder):  # noqa: PTH112
        remedy = "Plug the drive in, mount it at boot in /etc/fstab, and make the folder."
        return Finding("backups", "warning", f"there is no folder {folder}", remedy)
    if not may_read_and_write(folder.stat(), user):
        remedy = f"Run `sudo chown {user.pw_name} {folder}`; a FAT drive needs uid= in /etc/fstab."
        return Finding("backups", "warning", f"{user.pw_name} may not write in {folder}", remedy)
    return Finding("backups", "ok", f"daily, to {folder}")


def check_clock(is_synchronised: bool) -> Finding:
    if is_synchronised:
        return Finding("clock", "ok", "set from the network, or by a clock with a battery")
    return Finding(
        "clock",
        "warning",
        "not known to be set, so recordings may carry the wrong date",
        "Join a network and run `sudo timedatectl set-ntp true`, or fit a clock with a battery.",
    )


def check_power(root: Path) -> Finding:
    is_low = VoltageAlarm(root).is_raised()
    if is_low is None:
        return Finding("power", "ok", "not reported by this machine")
    # The alarm covers only the last 2 s, but the kernel logs each time that it is raised.
    if is_low or _UNDER_VOLTAGE_LOGGED.search(
        _output("journalctl", "--dmesg", "--priority=warning")
    ):
        remedy = "Use the official supply and a short cable; give USB sensors a powered hub."
        return Finding(
            "power", "warning", f"under-voltage {'now' if is_low else 'since boot'}", remedy
        )
    return Finding("power", "ok", "no under-voltage")


def check_temperature() -> Finding:
    temperature_c = cpu_temperature_c()
    if temperature_c is None:
        return Finding("temperature", "ok", "not reported by this machine")
    detail = f"{temperature_c:.0f} C"
    if temperature_c >= HOT_C:
        return Finding("temperature", "warning", detail, "Fit a heat sink, or open the case.")
    return Finding("temperature", "ok", detail)


def check_service() -> Finding:
    state = _output("systemctl", "is-active", SERVICE)
    if state == "active":
        return Finding("service", "ok", "running")
    remedy = "Read `journalctl -u edgeadapt -e`, then run `sudo systemctl restart edgeadapt`."
    return Finding("service", "failed", f"not running ({state or 'unknown'})", remedy)


def check_journal(root: Path) -> Finding:
    config = _output("systemd-analyze", f"--root={root}", "cat-config", "systemd/journald.conf")
    storage = ["auto", *re.findall(r"(?m)^\s*Storage\s*=\s*(\w+)", config)][-1]
    if storage == "persistent" or (storage == "auto" and (root / "var/log/journal").is_dir()):
        return Finding("journal", "ok", "kept across reboots")
    return Finding(
        "journal",
        "warning",
        "lost at each reboot, and with it the cause of any fault",
        "Put the lines [Journal], Storage=persistent and SystemMaxUse=50M in "
        "/etc/systemd/journald.conf.d/90-keep.conf, and reboot.",
    )


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
