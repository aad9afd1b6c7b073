"""`edgeadapt report`: range of motion per day and per wearing."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edgeadapt.cli import options, stored
from edgeadapt.errors import EdgeAdaptError


def command(
    out: Annotated[
        Path | None,
        typer.Option(help="A .html or .csv file, or - to print it.", show_default="report.html"),
    ] = None,
    kind: Annotated[
        Literal["html", "csv"] | None, typer.Option("--format", show_default="as --out ends")
    ] = None,
    wearer: options.Wearer = None,
    wearing: stored.Wearing = None,
    sensor: options.Sensor = None,
    start: stored.Start = None,
    end: stored.End = None,
    timezone: Annotated[
        str | None, typer.Option(help="Whose days to use, such as Europe/London.")
    ] = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Report range of motion per day and per wearing, as a printable page or as CSV."""
    out = out or Path(f"report.{kind or 'html'}")
    if kind is None and out.suffix.lower() not in ("", ".html", ".htm", ".csv"):
        raise EdgeAdaptError(
            f"A report is a .html or a .csv file, not {out.suffix}. "
            "For a PDF, print the HTML page from a browser."
        )
    kind = kind or ("csv" if out.suffix.lower() == ".csv" else "html")
    chosen: dict[str, Any] = {
        "wearer": wearer,
        "wearing": wearing,
        "sensor": sensor,
        "start": start,
        "end": end,
    }
    with stored.output(out) as file:
        if state_dir is None:
            from edgeadapt.client import Client

            params = chosen | {"format": kind, "timezone": timezone}
            Client(url, timeout_s=stored.PATIENCE_S).download("/v1/report", params, file)
        else:
            from edgeadapt.store.report.render import render_report
            from edgeadapt.store.selection import parse_zone, select

            zone = parse_zone(timezone)
            file.write(render_report(state_dir, select(**chosen, zone=zone), zone, kind).encode())
