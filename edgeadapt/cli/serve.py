"""`edgeadapt serve`: run the daemon."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from edgeadapt.cli import options
from edgeadapt.cli.process import prepare_for_daemon


def serve(
    config: Annotated[
        Path | None, typer.Option(help="A YAML config.", show_default="one elbow pad over BLE")
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(help="Play this table in real time, over and over, as the sensor."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="A model file or a shipped name. Repeat it for angles and activities."),
    ] = None,
    channels: options.Channels = None,
    rate_hz: options.Rate = None,
    units: options.Units = None,
    ring: options.Ring = None,
    joint: options.Joint = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, show_default="8750")] = None,
    state_dir: Annotated[
        Path | None,
        typer.Option(help="Where recordings are kept.", show_default="~/.local/state/edgeadapt"),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every retry too.")] = False,
) -> None:
    """Read the sensors, and serve angles and activities over HTTP. Flags override the config."""
    prepare_for_daemon(logging.DEBUG if verbose else logging.INFO)
    import asyncio

    from edgeadapt.api.server import serve
    from edgeadapt.cli.serve_flags import SensorFlags, config_from_flags

    flags = SensorFlags(
        replay, model or [], options.split_names(channels), rate_hz, units, ring, joint
    )
    asyncio.run(serve(config_from_flags(config, flags, port, state_dir)))
