"""`edgeadapt export`: raw samples and estimates as CSV."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edgeadapt.cli import options, stored


def command(
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write.", show_default="standard output")
    ] = None,
    wearing: stored.Wearing = None,
    sensor: options.Sensor = None,
    start: stored.Start = None,
    end: stored.End = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Write a sensor's raw samples and estimates as CSV, for predict, train or serve --replay."""
    chosen: dict[str, Any] = {"wearing": wearing, "sensor": sensor, "start": start, "end": end}
    with stored.output(out) as file:
        if state_dir is None:
            from edgeadapt.client import Client

            Client(url).download("/v1/export", chosen, file)
        else:
            from edgeadapt.store.export import export_csv
            from edgeadapt.store.selection import select

            file.writelines(export_csv(state_dir, select(**chosen)))
