"""The names that users give to wearers, sensors and activities."""

import unicodedata
from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from edgeadapt.errors import EdgeAdaptError


def normalised(name: str) -> str:
    """One spelling for text that looks the same, whichever keyboard typed it. Case is kept."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def as_known(wearer: str, known: Collection[str], *, is_new: bool = False) -> str:
    """The stored spelling of a wearer's name. A slip of letter case must not split a record."""
    if wearer in known:
        return wearer
    for name in sorted(known):
        if normalised(name) == normalised(wearer):
            return name
    alike = [name for name in known if normalised(name).casefold() == normalised(wearer).casefold()]
    if alike and not is_new:
        raise EdgeAdaptError(
            f"There is already a wearer {min(alike)!r}, and {wearer!r} differs only in letter "
            "case. Use that name, or confirm that this is another person. "
            "On the command line: --new-wearer."
        )
    return normalised(wearer)


PlainName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=64, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$"
    ),
    AfterValidator(normalised),
]
