"""What a table holds, from the flags, the table's own preamble and the model, in that order."""

from collections.abc import Sequence
from pathlib import Path

import typer

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.formats.table import find_columns, stated_signal
from edgeadapt.tracking.samples import Signal


def table_signal(
    path: Path, model: ModelFile, channels: Sequence[str], rate_hz: float | None, units: str | None
) -> Signal:
    if len({name.casefold() for name in channels}) < len(channels):
        raise EdgeAdaptError(f"--channels names a column twice: {','.join(channels)}.")
    # All that the model can read, as a live sensor would offer: it may fall back on the others.
    widest_first = sorted(model.header.channel_sets, key=len, reverse=True)
    columns = find_columns(path, [channels] if channels else widest_first)
    stated = stated_signal(path)
    if rate_hz is None:
        rate_hz = stated.get("rate_hz", model.header.recorded_rate_hz or model.header.rate_hz)
        if "rate_hz" not in stated:
            typer.echo(f"Reading {path} as {rate_hz:g} Hz. If it is not, give --rate.", err=True)
    return Signal(
        tuple(columns), rate_hz, units or stated.get("units", model.header.recorded_units)
    )
