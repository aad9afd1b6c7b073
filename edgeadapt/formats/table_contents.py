"""Replaced by `recording.describe_table`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgeadapt.formats.model_file import ModelHeader
from edgeadapt.formats.recording import describe_table, model_columns

__all__ = ["model_columns", "own_signal", "usual_rate_hz"]


def own_signal(path: Path, channels: Sequence[str], expected_hz: float) -> dict[str, Any]:
    table = describe_table(path, channels, fallback_hz=expected_hz)
    return {"rate_hz": table.rate_hz} | ({"units": table.units} if table.units else {})


def usual_rate_hz(model: ModelHeader) -> float:
    return model.recorded_rate_hz or model.rate_hz
