"""The names that users give to wearers, sensors and activities."""

import unicodedata
from typing import Annotated

from pydantic import AfterValidator, StringConstraints


def normalised(name: str) -> str:
    """One spelling for text that looks the same, whichever keyboard typed it. Case is kept."""
    return " ".join(unicodedata.normalize("NFC", name).split())


PlainName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=64, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$"
    ),
    AfterValidator(normalised),
]
