"""What a table holds, for a command, which tells the user what it took from the file."""

from collections.abc import Sequence
from pathlib import Path

import typer

from edgeadapt.formats.model_file import ModelFile
from edgeadapt.formats.tables.recording import TableSignal, describe_table
from edgeadapt.tracking.samples import Signal


def announced(table: TableSignal) -> TableSignal:
    if table.notice:
        typer.echo(table.notice, err=True)
    return table


def table_signal(
    path: Path,
    model: ModelFile | None,
    channels: Sequence[str],
    rate_hz: float | None,
    units: str | None,
) -> Signal:
    table = announced(
        describe_table(path, channels, rate_hz, units, model.header if model else None)
    )
    return Signal(table.channels, table.rate_hz, table.units, ring=None)
