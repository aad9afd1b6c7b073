"""`edgeadapt doctor`."""

from pathlib import Path
from typing import Annotated

import typer

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def command(
    config: Annotated[
        Path | None,
        typer.Option(help="The config to check. Default: the service's, if it is installed."),
    ] = None,
) -> None:
    """Check the config, Bluetooth, ports, clock, disk, memory and power, and name each remedy.

    Exits 1 if something would stop readings or recording.
    """
    from edgeadapt.daemon.doctor import examine

    has_failed = False
    for finding in examine(config):
        verdict = typer.style(f"{finding.verdict:<8}", fg=_COLOURS[finding.verdict])
        typer.echo(f"{verdict} {finding.subject:<12} {finding.detail}")
        if finding.remedy:
            typer.echo(f"{'':<21} {finding.remedy}")
        has_failed |= finding.verdict == "failed"
    raise typer.Exit(1 if has_failed else 0)
