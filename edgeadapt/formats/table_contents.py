"""What a table holds: its channels, rate and units, as far as it tells them itself."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgeadapt.formats.model_file import ModelHeader
from edgeadapt.formats.table_layout import find_columns, stated_signal
from edgeadapt.formats.time_column import timed_rate_hz

# Lost rows and a logger's rounding make a time column differ from the nominal rate by this much.
_SAME_RATE = 0.03


def model_columns(path: Path, model: ModelHeader) -> list[str]:
    """All that the model can read, as a live sensor would offer: it may fall back on the others."""
    return find_columns(path, sorted(model.channel_sets, key=len, reverse=True))


def own_signal(path: Path, channels: Sequence[str], expected_hz: float) -> dict[str, Any]:
    """`rate_hz` and `units` where the table states them; or else the rate of its time column."""
    stated = stated_signal(path)
    if "rate_hz" in stated or not (timed_hz := timed_rate_hz(path, channels)):
        return stated
    is_as_expected = math.isclose(timed_hz, expected_hz, rel_tol=_SAME_RATE)
    return stated | {"rate_hz": expected_hz if is_as_expected else timed_hz}


def usual_rate_hz(model: ModelHeader) -> float:
    """That of the model's training tables."""
    return model.recorded_rate_hz or model.rate_hz
