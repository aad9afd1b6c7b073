"""What one of `edgeadapt doctor`'s checks found."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["ok", "warning", "failed"]
"""A failure stops readings or recording; a warning may spoil them."""


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    verdict: Verdict
    detail: str
    remedy: str = ""
