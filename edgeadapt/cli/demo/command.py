"""`edgeadapt demo`: the product's story, on simulated sensors."""

import logging
from typing import Annotated

import typer

from edgeadapt.cli.process import prepare_for_daemon


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Go on serving the dashboard afterwards, until Ctrl-C.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, show_default="8750, or any that is free")
    ] = None,
) -> None:
    """Watch a simulated pad and IMU adapt, in under a minute. Needs no hardware, keeps no data."""
    prepare_for_daemon(logging.WARNING)
    import asyncio

    from edgeadapt.cli.demo.run import run_demo

    if not asyncio.run(run_demo(port, keep=keep)):
        raise typer.Abort
