"""The systemd unit, filled in for the Python installation that is to run it."""

import re
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.host.board import Board

SERVICE = "edgeadapt.service"
SERVICE_USER = "edgeadapt"
UNIT_PATH = Path("/etc/systemd/system") / SERVICE
CONFIG_PATH = Path("/etc/edgeadapt/config.yaml")
STATE_DIR = Path("/var/lib/edgeadapt")
WRITABLE_FOLDERS = (STATE_DIR, Path("/media"), Path("/mnt"))
# The unit replaces these with empty folders, by ProtectHome and PrivateTmp.
HIDDEN_FOLDERS = tuple(map(Path, ("/home", "/root", "/run/user", "/tmp", "/var/tmp")))

_PLAIN_PATH = re.compile(r"[\w /.+@~,=()-]+")
_OTHERS_LIST_AND_ENTER = stat.S_IROTH | stat.S_IXOTH


@dataclass(frozen=True, slots=True)
class Installation:
    python: Path
    folders: tuple[Path, ...]
    """Everything that the interpreter and the package are loaded from."""


def this_installation() -> Installation:
    python = Path(sys.executable)
    folders = [Path(sys.prefix), Path(sys.base_prefix), shipped_path("systemd").parent]
    link = python
    while link.is_symlink():  # A venv's interpreter may lead, link by link, into pyenv or uv.
        link = link.parent / link.readlink()
        folders.append(link.parent)
    folders += [folder.resolve() for folder in folders]
    return Installation(python, tuple(folders))


def render_unit(installation: Installation, board: Board) -> str:
    """Raises `EdgeAdaptError` if the service could not run this installation."""
    folders = sorted(set(installation.folders))
    for folder in folders:
        _refuse_unreadable(folder)
    hidden = [folder for folder in folders if is_hidden(folder)]
    outermost = [folder for folder in hidden if not set(folder.parents) & set(hidden)]
    unit = shipped_path(f"systemd/{SERVICE}").read_text()
    for setting, value in (
        ("ExecStart", _quoted(installation.python)),
        ("BindReadOnlyPaths", " ".join(map(_quoted, outermost))),
        ("MemoryMax", f"{board.memory_budget_mb}M"),
    ):
        unit = re.sub(rf"^{setting}=\S*", f"{setting}={value}", unit, flags=re.MULTILINE)
    return unit


def is_hidden(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in HIDDEN_FOLDERS)


def is_absent(path: Path) -> bool:
    """False also where this user may not look, as in the service's config folder."""
    try:
        path.lstat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def _refuse_unreadable(folder: Path) -> None:
    # A hidden folder is mounted afresh for the service, so its parents' modes do not count.
    parents = [] if is_hidden(folder) else folder.parents
    closed = [f"a+x '{each}'" for each in parents if not each.stat().st_mode & stat.S_IXOTH]
    if folder.stat().st_mode & _OTHERS_LIST_AND_ENTER != _OTHERS_LIST_AND_ENTER:
        closed.append(f"-R a+rX '{folder}'")
    if closed:
        raise EdgeAdaptError(
            f"The user {SERVICE_USER} could not read {folder}, which the daemon runs from. "
            f"Run `sudo chmod {closed[0]}`, or install edgeadapt in a venv at /opt/edgeadapt."
        )


def _quoted(path: Path) -> str:
    if not _PLAIN_PATH.fullmatch(str(path)):
        raise EdgeAdaptError(
            f"A systemd unit would misread the punctuation in {str(path)!r}. "
            "Install edgeadapt in a venv at /opt/edgeadapt."
        )
    return f'"{path}"'
