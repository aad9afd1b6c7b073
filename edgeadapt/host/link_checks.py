"""`edgeadapt doctor`'s checks of radios and ports. None of them disturbs a running sensor."""

import grp
import os
import pwd
import re
import stat
from pathlib import Path

from edgeadapt.host.findings import Finding
from edgeadapt.host.rfkill import bluetooth_blocks, has_unblocked_radio
from edgeadapt.kernel_files import read_kernel_text

_NUMBERED_USB_PORT = re.compile(r"tty(USB|ACM)\d+")


def check_rfkill(root: Path) -> Finding:
    if has_unblocked_radio(root):
        return Finding("rfkill", "ok", "a Bluetooth radio is unblocked")
    if bluetooth_blocks(root, "hard"):
        remedy = "Turn the radio's switch on, or enable it in the firmware's settings."
        return Finding("rfkill", "failed", "Bluetooth is blocked in hardware", remedy)
    if bluetooth_blocks(root, "soft"):
        remedy = "Run `sudo rfkill unblock bluetooth`."
        return Finding("rfkill", "failed", "Bluetooth is blocked", remedy)
    return Finding("rfkill", "ok", "nothing is blocked")


def check_named_adapter(name: str, root: Path) -> Finding:
    if (root / "sys/class/bluetooth" / name).exists():
        return Finding("adapter", "ok", f"{name} is present")
    remedy = "Plug it in, or correct `adapter` in the config; `ls /sys/class/bluetooth` lists them."
    return Finding("adapter", "failed", f"there is no {name}", remedy)


def check_port(port: Path, user: pwd.struct_passwd, root: Path) -> Finding:
    """The port is never opened, since that resets an Arduino."""
    try:
        device = port.stat()
    except OSError as error:
        remedy = "Plug the sensor in with a data cable; `edgeadapt scan` lists the ports."
        return Finding("port", "failed", f"{port}: {error.strerror}", remedy)
    if not _may_read_and_write(device, user):
        return Finding(
            "port", "failed", f"{user.pw_name} may not open {port}", _access_remedy(device, user)
        )
    name = port.resolve().name
    if name in (read_kernel_text(root / "sys/class/tty/console/active") or "").split():
        remedy = "Turn the serial login shell off in `sudo raspi-config`, and reboot."
        return Finding("port", "failed", f"{port} carries the system's console", remedy)
    if _NUMBERED_USB_PORT.fullmatch(port.name):
        links = sorted(root.glob("dev/serial/by-*/*"))  # by-id comes before by-path.
        lasting = next((link for link in links if link.resolve().name == name), None)
        remedy = f"Name it {lasting or 'by its link in /dev/serial/by-id'} in the config."
        return Finding("port", "warning", f"{port} may get a new number when replugged", remedy)
    return Finding("port", "ok", f"{user.pw_name} may open {port}")


def _may_read_and_write(device: os.stat_result, user: pwd.struct_passwd) -> bool:
    if user.pw_uid == device.st_uid:
        needed = stat.S_IRUSR | stat.S_IWUSR
    elif device.st_gid in os.getgrouplist(user.pw_name, user.pw_gid):
        needed = stat.S_IRGRP | stat.S_IWGRP
    else:
        needed = stat.S_IROTH | stat.S_IWOTH
    return user.pw_uid == 0 or device.st_mode & needed == needed


def _access_remedy(device: os.stat_result, user: pwd.struct_passwd) -> str:
    if device.st_gid == 0 or not device.st_mode & stat.S_IWGRP:
        return 'Give the port GROUP="dialout", MODE="0660" with a udev rule.'
    group = grp.getgrgid(device.st_gid).gr_name
    return f"Run `sudo usermod -aG {group} {user.pw_name}`, and reboot."
