"""Moved to `survey.py`."""

from edgeadapt.angle.survey import (
    ERRATIC,
    MAX_JUMP_SPANS,
    NO_READINGS,
    PLAUSIBLE_SPANS,
    UNRESPONSIVE,
    Survey,
    mend,
)

__all__ = [
    "ERRATIC",
    "MAX_JUMP_SPANS",
    "NO_READINGS",
    "PLAUSIBLE_SPANS",
    "UNRESPONSIVE",
    "Survey",
    "mend",
]
