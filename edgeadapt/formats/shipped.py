"""Where the files that ship with edgeadapt are, in a wheel or in a checkout."""

from pathlib import Path

from edgeadapt.errors import EdgeAdaptError

_PACKAGE = Path(__file__).resolve().parent.parent


def shipped_path(relative: str) -> Path:
    """A path under configs/, systemd/ or models/."""
    in_wheel = _PACKAGE / relative
    return in_wheel if in_wheel.exists() else _PACKAGE.parent / relative


def find_named(name_or_path: str | Path, folder: str, suffix: str, what: str) -> Path:
    """Resolve what a user typed: the name of something shipped, or else a file."""
    shipped = {path.stem: path for path in sorted(shipped_path(folder).glob(f"*{suffix}"))}
    if isinstance(name_or_path, str) and name_or_path.casefold() in shipped:
        return shipped[name_or_path.casefold()]
    if Path(name_or_path).is_file():
        return Path(name_or_path)
    raise EdgeAdaptError(
        f"There is no {what} {str(name_or_path)!r}. "
        f"Give the path of a file, or one of: {', '.join(shipped)}."
    )
