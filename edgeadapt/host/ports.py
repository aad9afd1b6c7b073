"""The name that still finds a serial port after a replug, and `doctor`'s check of a port."""

import grp
import os
import pwd
import re
import stat
from pathlib import Path

from edgeadapt.host.findings import Finding
from edgeadapt.kernel_files import read_kernel_text

# udev names a port usb-MAKER_PRODUCT_SERIAL-if00, and leaves out a serial number that is missing.
_SERIAL_NUMBER = re.compile(r"_((?=[^_-]*\d)[0-9A-Za-z:]{7,})-if\d+")
_CLONED_SERIAL_NUMBERS = re.compile("A50285BI|0?123456.*")
_FEWEST_DISTINCT_CHARS = 4


def lasting_name(port: Path, root: Path = Path("/")) -> Path:
    """Its link in by-id if its serial number is unique, or else that of its socket in by-path.

    CH340 and PL2303 adapters have no serial number and a CP2102's is 0001, so twins share a by-id
    name, which goes to whichever was plugged in last.
    """
    if port.parent.name == "by-path":
        return port
    folder = port.parent.parent if port.parent.name == "by-id" else port.parent / "serial"
    by_id, by_path = (
        [link for link in sorted(folder.glob(f"{kind}/*")) if link.resolve() == port.resolve()]
        for kind in ("by-id", "by-path")
    )
    unique = [link for link in by_id if _has_unique_serial_number(link.name, root)]
    return next(iter(unique or by_path or by_id), port)


def _has_unique_serial_number(name: str, root: Path) -> bool:
    found = _SERIAL_NUMBER.search(name)
    if not found or _CLONED_SERIAL_NUMBERS.fullmatch(found[1]):
        return False
    plugged_in = [read_kernel_text(file) for file in root.glob("sys/bus/usb/devices/*/serial")]
    return len(set(found[1])) >= _FEWEST_DISTINCT_CHARS and plugged_in.count(found[1]) < 2


def check_port(port: Path, user: pwd.struct_passwd, root: Path) -> Finding:
    """The port is never opened, since that resets an Arduino."""
    try:
        device = port.stat()
    except OSError as error:
        remedy = "Plug the sensor in with a data cable; `edgeadapt scan` lists the ports."
        return Finding("port", "failed", f"{port}: {error.strerror}", remedy)
    if not may_read_and_write(device, user):
        return Finding(
            "port", "failed", f"{user.pw_name} may not open {port}", _access_remedy(device, user)
        )
    name = port.resolve().name
    if name in (read_kernel_text(root / "sys/class/tty/console/active") or "").split():
        remedy = "Turn the serial login shell off in `sudo raspi-config`, and reboot."
        return Finding("port", "failed", f"{port} carries the system's console", remedy)
    if (lasting := lasting_name(port, root)) != port:
        problem = f"{port} may be another device after a replug or a reboot"
        return Finding("port", "warning", problem, f"Name it {lasting} in the config.")
    return Finding("port", "ok", f"{user.pw_name} may open {port}")


def may_read_and_write(device: os.stat_result, user: pwd.struct_passwd) -> bool:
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
