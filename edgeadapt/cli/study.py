"""`edgeadapt export`: raw samples and estimates as CSV."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edgeadapt.cli import options, stored
from edgeadapt.errors import EdgeAdaptError


def mark(
    note: Annotated[str, typer.Argument(help='Such as "pain at full bend".')],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A date and time, or Unix seconds.", show_default="now"),
    ] = None,
    sensor: options.Sensor = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Add a marker. It shows in the wearing that it falls in, and in reports."""
    if state_dir is None:
        from edgeadapt.client import Client

        body = {"note": note, "sensor": sensor, "time": at}
        unix_s = Client(url).request("POST", "/v1/markers", body=body)["time"]
    else:
        from edgeadapt.store.database import editing
        from edgeadapt.store.selection import parse_time
        from edgeadapt.store.tables.markers import add_marker, checked_note

        unix_s = time.time() if at is None else parse_time(at)
        with editing(state_dir) as db:
            add_marker(db, checked_note(note), unix_s, sensor)
    typer.echo(f"Marked {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(unix_s))}.")


def report(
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
            from edgeadapt.store.selection import parse_zone, select
            from edgeadapt.study.report.render import render_report

            zone = parse_zone(timezone)
            file.write(
                render_report(state_dir, select(**chosen, timezone=timezone), zone, kind).encode()
            )


def export(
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
            from edgeadapt.store.selection import select
            from edgeadapt.study.export import export_csv

            file.writelines(export_csv(state_dir, select(**chosen)))
