"""Install and run the service in a 512 MB QEMU guest, under real systemd and bluetoothd.

    sudo python -m tools.emulation.guest WORK_FOLDER

Needs an x86-64 machine with Debian's mmdebstrap and qemu-system-x86, and root to build the image.
Nothing is installed on this machine, and the guest has no network. Exits 0 if every check passed.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from tools.emulation.building import build_wheel, debian_root, emptied, pip, run

HERE = Path(__file__).parent
RATE_HZ = 50
FRAME_COUNT = 256 * 200  # Whole turns of the counter, and more than a run needs.
TIMEOUT_S = 3600
PACKAGES = "systemd-sysv,udev,dbus,bluez,kmod,python3-venv,tiny-initramfs,linux-image-amd64"
GUEST_WHEELS = ("--only-binary=:all:", "--python-version=3.11")
SCENARIO_UNIT = """\
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/usr/bin/python3 -u /opt/check/guest_scenario.py
StandardOutput=tty
TTYPath=/dev/ttyS0
[Install]
WantedBy=multi-user.target
"""
# The venv is where a user is likely to put it, which is the harder place for the unit to reach.
PREPARE_GUEST = """
id pi >/dev/null 2>&1 || useradd --create-home pi
chmod 700 /home/pi
python3 -m venv --clear /home/pi/venv
/home/pi/venv/bin/pip install --quiet --no-index --find-links /opt/check/wheels edgeadapt
mktirfs -m no -M no --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 \
    -o /boot/guest.img "$(ls /lib/modules)"
systemctl --quiet enable scenario.service
systemctl --quiet mask serial-getty@ttyS0.service
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a folder for the image, about 2 GB")
    work = parser.parse_args().work.resolve()
    root = debian_root(work / "root", "--variant=apt", f"--include={PACKAGES}")
    build_image(root, work / "disk.img")
    sys.exit(0 if boot(root, work) else "The guest's checks did not all pass.")


def pad_frames() -> list[bytes]:
    rows = SimulatedPad(RATE_HZ).take(FRAME_COUNT)[0].astype(int).tolist()
    return [f"{n % 256},{','.join(map(str, row))}\n".encode() for n, row in enumerate(rows)]


def imu_table() -> str:
    """Timed so that teaching begun in its first seconds finds each activity as it is prompted."""
    imu, lines = SimulatedImu(RATE_HZ), ["acc_x,acc_y,acc_z"]
    for activity, duration_s in (("walk", 40), ("run", 300)):
        imu.perform(activity)
        lines += [",".join(map(str, row)) for row in imu.take(duration_s * RATE_HZ)[0].round(4)]
    return "\n".join(lines)


def build_image(root: Path, image: Path) -> None:
    check = emptied(root / "opt/check")
    pip("download", *GUEST_WHEELS, "--dest", check / "wheels", build_wheel(check / "wheels"))
    pip("install", *GUEST_WHEELS, "--target", check / "bumble", "bumble==0.0.236")
    for script in ("guest_pad.py", "guest_scenario.py"):
        shutil.copy(HERE / script, check)
    (check / "frames").write_bytes(b"".join(pad_frames()))
    (check / "imu.csv").write_text(imu_table())
    (root / "etc/systemd/system/scenario.service").write_text(SCENARIO_UNIT)
    run("env", "-i", "PATH=/usr/sbin:/usr/bin", "chroot", root, "sh", "-ec", PREPARE_GUEST)
    image.unlink(missing_ok=True)
    run("mke2fs", "-q", "-t", "ext4", "-d", root, image, "4G")


def boot(root: Path, work: Path) -> bool:
    (kernel,) = root.glob("boot/vmlinuz-*")
    # -icount: one instruction a nanosecond of the guest's time, however busy this machine is.
    machine = "-accel tcg -cpu Nehalem -icount shift=0 -rtc clock=vm -m 512 -nodefaults"
    command = [
        *("timeout", "--signal=KILL", str(TIMEOUT_S)),
        *f"qemu-system-x86_64 {machine} -display none -no-reboot".split(),
        *("-kernel", kernel, "-initrd", root / "boot/guest.img", "-serial", "stdio"),
        *("-serial", "null"),  # A second port, for the service to open.
        *("-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 edgeadapt.check"),
        *("-drive", "file=disk.img,format=raw,if=virtio,cache=unsafe"),
    ]
    passed = False
    with subprocess.Popen(
        command, cwd=work, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, errors="replace"
    ) as qemu:
        for line in map(str.rstrip, qemu.stdout):
            print(line, flush=True)
            passed = passed or line == "Every check passed."
    return passed


if __name__ == "__main__":
    main()
