"""What a table holds, from the flags, the table itself and the model, in that order."""

from collections.abc import Sequence
from pathlib import Path

import typer

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.formats.table import find_columns, stated_signal
from edgeadapt.formats.table_contents import model_columns, own_signal, usual_rate_hz
from edgeadapt.tracking.samples import Signal


def table_signal(
    path: Path, model: ModelFile, channels: Sequence[str], rate_hz: float | None, units: str | None
) -> Signal:
    if len({name.casefold() for name in channels}) < len(channels):
        raise EdgeAdaptError(f"--channels names a column twice: {','.join(channels)}.")
    header = model.header
    columns = find_columns(path, [channels]) if channels else model_columns(path, header)
    told = stated_signal(path)
    if rate_hz is None and "rate_hz" not in told:
        told = own_signal(path, columns, usual_rate_hz(header))
        source = ", from its time column" if "rate_hz" in told else ""
        told.setdefault("rate_hz", usual_rate_hz(header))
        notice = f"Reading {path} as {told['rate_hz']:g} Hz{source}. If it is not, give --rate."
        typer.echo(notice, err=True)
    return Signal(
        tuple(columns),
        told["rate_hz"] if rate_hz is None else rate_hz,
        units or told.get("units", header.recorded_units),
    )
