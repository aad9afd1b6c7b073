"""`edgeadapt probe`: connect to a sensor, and show what it sends."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.sensors.config import SensorConfig


def command(
    config: Annotated[Path | None, typer.Option(help="The daemon's YAML config.")] = None,
    sensor: options.Sensor = None,
    preset: Annotated[
        str | None, typer.Option(help="A shipped preset, or a file.", show_default="pad")
    ] = None,
    ble: Annotated[str | None, typer.Option(help="A BLE device's name or address.")] = None,
    serial: Annotated[Path | None, typer.Option(help="A serial port.")] = None,
    baud: Annotated[int | None, typer.Option(show_default="the preset's, or 115200")] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="A name for each value on a line.")
    ] = None,
    rate_hz: options.Rate = None,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=3600, help="How long to listen, from the first bytes.")
    ] = 5,
    capture: Annotated[
        typer.FileBinaryWrite | None, typer.Option(help="Save every byte to this file.")
    ] = None,
) -> None:
    """Show a sensor's raw bytes, decoded values and measured rate. Stop the daemon first."""
    import asyncio

    from edgeadapt.sensors.probe import Probe

    port = {key: value for key, value in {"port": serial, "baud": baud}.items() if value}
    flags = {"ble": ble, "serial": port, "channels": channels, "rate_hz": rate_hz}
    given = {key: value for key, value in flags.items() if value not in (None, {})}
    if config and (given or preset):
        raise EdgeAdaptError("Describe the sensor with --config or with flags, not with both.")
    chosen = _from_config(config, sensor) if config else _from_flags(preset, given)
    asyncio.run(Probe(chosen, typer.echo, capture).run(seconds))


def _from_config(path: Path, name: str | None) -> "SensorConfig":
    from edgeadapt.daemon.config import DaemonConfig
    from edgeadapt.formats.settings import read_settings

    sensors = {sensor.name: sensor for sensor in read_settings(path, DaemonConfig).sensors}
    if name is None and len(sensors) == 1:
        return next(iter(sensors.values()))
    if name not in sensors:
        raise EdgeAdaptError(f"Pick one of {path}'s sensors with --sensor: {', '.join(sensors)}.")
    return sensors[name]


def _from_flags(preset: str | None, given: dict[str, Any]) -> "SensorConfig":
    from pydantic import ValidationError

    from edgeadapt.formats.settings import describe_invalid
    from edgeadapt.sensors.config import SensorConfig

    describes_a_board = "channels" in given and given.keys() & {"ble", "serial"}
    entry = {"name": "probe", "preset": preset or (None if describes_a_board else "pad")}
    try:
        return SensorConfig.model_validate(entry | given)
    except ValidationError as error:
        raise EdgeAdaptError(f"The flags do not fit: {describe_invalid(error)}.") from None
