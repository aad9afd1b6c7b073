"""`edgeadapt mark`: a note with a time."""

import time
from typing import Annotated

import typer

from edgeadapt.cli import options, stored


def command(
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
        from edgeadapt.store.markers import add_marker, checked_note
        from edgeadapt.store.selection import parse_time

        unix_s = time.time() if at is None else parse_time(at)
        with editing(state_dir) as db:
            add_marker(db, checked_note(note), sensor, unix_s)
    typer.echo(f"Marked {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(unix_s))}.")
