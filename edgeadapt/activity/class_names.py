"""The wearer's own names for their activities."""

from collections.abc import Sequence

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import UNKNOWN_ACTIVITY

MAX_CLASSES = 64
MAX_NAME_CHARS = 64


def name_key(name: str) -> str:
    """Names that differ only in letter case or spacing are one name."""
    return " ".join(name.split()).casefold()


def check_class_names(names: Sequence[str]) -> None:
    if not 2 <= len(names) <= MAX_CLASSES:
        raise EdgeAdaptError(
            f"A model tells 2 to {MAX_CLASSES} activities apart, and this is {len(names):,}. "
            "Name each one, such as walk,sit,stand."
        )
    keys = [name_key(name) for name in names]
    for index, (name, key) in enumerate(zip(names, keys, strict=True)):
        if not 0 < len(key) <= MAX_NAME_CHARS or any(map(_is_control, name)):
            raise EdgeAdaptError(
                f"{name[:MAX_NAME_CHARS]!r} cannot name an activity. "
                f"Use 1 to {MAX_NAME_CHARS} characters on one line."
            )
        if key == UNKNOWN_ACTIVITY:
            raise EdgeAdaptError(
                f"{name!r} is the answer for movement that was not taught. Choose another name."
            )
        if key in keys[:index]:
            raise EdgeAdaptError(f"{name!r} is named twice. Name each activity once.")


def _is_control(character: str) -> bool:
    return character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff"
