"""Installing the service, planned as steps so that a dry run shows exactly what would be done."""

import os
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.host.bluetooth import blocks_to_lift
from edgeadapt.host.board import detect_board
from edgeadapt.host.unit import (
    CONFIG_PATH,
    SERVICE,
    UNIT_PATH,
    Installation,
    is_absent,
    render_unit,
)

USERS_PATH = Path("/etc/sysusers.d/edgeadapt.conf")
FOLDERS_PATH = Path("/etc/tmpfiles.d/edgeadapt.conf")
RULES_PATH = Path("/etc/udev/rules.d/70-edgeadapt.rules")
COMMAND_PATH = Path("/usr/local/bin/edgeadapt")
COMMAND_TIMEOUT_S = 240  # Longer than the unit may take to stop and start.

_LIVE_ROOT = Path("/")


@dataclass(frozen=True, slots=True)
class Step:
    description: str
    action: Callable[[], object]

    def apply(self) -> None:
        try:
            self.action()
        except (OSError, subprocess.TimeoutExpired) as error:
            raise EdgeAdaptError(
                f"Could not {self.description}: {error}. Put that right, and run this again."
            ) from None


def plan_install(root: Path, installation: Installation) -> list[Step]:
    """Under any root but /, files are laid out and the unit is enabled, but nothing is started."""
    users, folders = _under(root, USERS_PATH), _under(root, FOLDERS_PATH)
    steps = [
        *_write(users, _shipped("systemd/edgeadapt.sysusers")),
        _run("systemd-sysusers", *_root_option(root), str(users)),
        *_write(folders, _shipped("systemd/edgeadapt.tmpfiles")),
        _run("systemd-tmpfiles", *_root_option(root), "--create", str(folders)),
        *_write(_under(root, RULES_PATH), _shipped(f"systemd/{RULES_PATH.name}")),
        *_write(_under(root, UNIT_PATH), render_unit(installation, detect_board(root))),
        *_link(_under(root, COMMAND_PATH), installation.python.with_name(COMMAND_PATH.name)),
    ]
    config = _under(root, CONFIG_PATH)
    if is_absent(config):
        steps += _write(config, _shipped("configs/edgeadapt.yaml"))
    steps += map(_unblock, blocks_to_lift(root))
    steps.append(_run("systemctl", *_root_option(root), "enable", SERVICE))
    if root == _LIVE_ROOT:
        steps += [_run("systemctl", "daemon-reload"), _run("systemctl", "restart", SERVICE)]
    return steps


def plan_uninstall(root: Path) -> list[Step]:
    """The config and the state folder stay, and so does the user who owns the recordings."""
    steps = []
    if installed := _under(root, UNIT_PATH).exists():
        steps.append(_run("systemctl", *(_root_option(root) or ["--now"]), "disable", SERVICE))
    files = [_under(root, path) for path in (UNIT_PATH, RULES_PATH, USERS_PATH, FOLDERS_PATH)]
    steps += [Step(f"remove {file}", file.unlink) for file in files if file.exists()]
    if (command := _under(root, COMMAND_PATH)).is_symlink():
        steps.append(Step(f"remove {command}", command.unlink))
    if installed and root == _LIVE_ROOT:
        steps.append(_run("systemctl", "daemon-reload"))
    return steps


def refuse_unless_able(root: Path) -> None:
    """Stop before the first change, not halfway."""
    if root == _LIVE_ROOT and not Path("/run/systemd/system").is_dir():
        raise EdgeAdaptError(
            "This machine is not running systemd. Have its own service manager run "
            "`edgeadapt serve --config FILE`."
        )
    if not os.access(root, os.W_OK):
        raise EdgeAdaptError("This needs root. Run it again with sudo, or look with --dry-run.")


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to(_LIVE_ROOT)


def _root_option(root: Path) -> list[str]:
    return [] if root == _LIVE_ROOT else [f"--root={root}"]


def _shipped(relative: str) -> str:
    return shipped_path(relative).read_text()


def _write(path: Path, text: str) -> list[Step]:
    def write() -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(text)

    is_current = os.access(path, os.R_OK) and path.read_bytes() == text.encode()
    return [] if is_current else [Step(f"write {path}", write)]


def _link(path: Path, target: Path) -> list[Step]:
    def link() -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)

    # A plain file there is somebody's own, or pip's.
    is_wanted = path.readlink() != target if path.is_symlink() else not path.exists()
    return [Step(f"link {path} to {target}", link)] if is_wanted and target.exists() else []


def _unblock(block: Path) -> Step:
    return Step(f"unblock Bluetooth ({block.parent.name})", lambda: block.write_text("0"))


def _run(*command: str) -> Step:
    def run() -> None:
        done = subprocess.run(command, capture_output=True, text=True, timeout=COMMAND_TIMEOUT_S)
        if done.returncode:
            raise EdgeAdaptError(
                f"`{shlex.join(command)}` failed: {' '.join(done.stderr.split())} "
                "`sudo edgeadapt doctor` and `journalctl -u edgeadapt` show the usual causes."
            )

    return Step(f"run {shlex.join(command)}", run)
