"""`edgeadapt probe`: connect to a sensor, and show what it sends."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError


def scan(
    seconds: Annotated[float, typer.Option(min=0.1, max=300, help="How long to listen.")] = 5,
) -> None:
    """List BLE devices in range and serial ports."""
    _list_ble_devices(seconds)
    typer.echo()
    _list_serial_ports()


def _list_ble_devices(duration_s: float) -> None:
    import asyncio

    from edgeadapt.sensors.links.ble_radio import BLE_ERRORS, explain, nearby_devices
    from edgeadapt.sensors.presets import shipped_ble_presets

    typer.echo("BLE devices (one that is connected, to a phone or to edgeadapt, does not show)")
    try:
        found = asyncio.run(nearby_devices(duration_s))
    except BLE_ERRORS as error:
        typer.echo(f"  {explain(error)}")
        return
    presets = shipped_ble_presets()
    for device, advertisement in found:
        services = advertisement.service_uuids
        fitting = [
            name
            for name, preset in presets.items()
            if preset.matches(device.name, device.address, services)
        ]
        hint = f"preset: {' or '.join(fitting)}" if fitting else " ".join(services)
        name = _printable(device.name or "(no name)")
        typer.echo(f"  {device.address}  {advertisement.rssi:4} dBm  {name:20}  {hint}".rstrip())
    if not found:
        typer.echo("  None in range.")


def _list_serial_ports() -> None:
    import serialx

    typer.echo("Serial ports")
    ports = serialx.list_serial_ports()
    for port in ports:
        about = " ".join(filter(None, (port.manufacturer, port.product)))
        typer.echo(_printable(f"  {port.device}  {about}".rstrip()))
    if not ports:
        typer.echo("  None.")


def _printable(text: str) -> str:
    """A device chooses its own name, and must not get to steer the terminal with it."""
    return "".join(char if char.isprintable() else "?" for char in text)


if TYPE_CHECKING:
    from edgeadapt.sensors.config import SensorConfig


def probe(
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
