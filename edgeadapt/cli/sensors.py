"""`scan`, `probe` and `record`: finding sensors and listening to them, with no daemon."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.sensors.config import SensorConfig

_Adapter = Annotated[
    str | None, typer.Option(help="A Bluetooth adapter's address.", show_default="USB first")
]


def scan(
    seconds: Annotated[float, typer.Option(min=0.1, max=300, help="How long to listen.")] = 5,
    adapter: _Adapter = None,
) -> None:
    """List BLE devices in range and serial ports."""
    _list_ble_devices(seconds, adapter)
    typer.echo()
    _list_serial_ports()


def probe(
    config: Annotated[Path | None, typer.Option(help="The daemon's YAML config.")] = None,
    sensor: options.Sensor = None,
    preset: Annotated[
        str | None, typer.Option(help="A shipped preset, or a file.", show_default="pad")
    ] = None,
    ble: Annotated[str | None, typer.Option(help="A BLE device's name or address.")] = None,
    notify: Annotated[
        str | None, typer.Option(metavar="UUID,UUID", help="The characteristics that it sends on.")
    ] = None,
    adapter: _Adapter = None,
    serial: Annotated[Path | None, typer.Option(help="A serial port.")] = None,
    baud: Annotated[int | None, typer.Option(show_default="the preset's, or 115200")] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="A name for each value on a line.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="Read only the lines that start so.")] = None,
    rate_hz: options.Rate = None,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=3600, help="How long to listen, from the first bytes.")
    ] = 5,
    capture: Annotated[
        typer.FileBinaryWrite | None, typer.Option(help="Save every byte to this file.")
    ] = None,
) -> None:
    """Show a sensor's bytes, values and rate, and a config that reads it. Stop the daemon first."""
    import asyncio

    from edgeadapt.sensors.probe import Probe

    given = _stated(
        ble=_stated(device=ble, notify=options.split_names(notify), adapter=adapter),
        serial=_stated(port=serial, baud=baud),
        text=_stated(tag=tag),
        channels=options.split_names(channels),
        rate_hz=rate_hz,
    )
    if config and (given or preset):
        raise EdgeAdaptError("Describe the sensor with --config or with flags, not with both.")
    chosen, entry = _from_config(config, sensor) if config else _from_flags(preset, given)
    is_described = bool(preset or channels or not (serial or ble))
    asyncio.run(Probe(chosen, typer.echo, capture, is_described=is_described).run(seconds, entry))


def record(
    config: Annotated[Path, typer.Option(help="The daemon's YAML config.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a CSV file for each sensor.")],
    sensor: Annotated[
        list[str] | None, typer.Option(help="Only this one; repeat it for several.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0.1, help="How long.", show_default="until Ctrl-C")
    ] = None,
) -> None:
    """Save raw samples from one or several sensors, on one timeline. Stop the daemon first."""
    from edgeadapt.sensors.record import record as record_sensors

    sensors = _configured(config)
    chosen = [_pick(sensors, name, config) for name in dict.fromkeys(sensor or sensors)]
    record_sensors(chosen, out, seconds, typer.echo)


def _list_ble_devices(duration_s: float, wanted: str | None) -> None:
    import asyncio

    from edgeadapt.sensors.links.ble_radio import nearby_devices
    from edgeadapt.sensors.links.link import LinkError
    from edgeadapt.sensors.presets import shipped_ble_presets

    typer.echo("BLE devices (one that is connected, to a phone or to edgeadapt, does not show)")
    try:
        adapter, found = asyncio.run(nearby_devices(duration_s, wanted and wanted.lower()))
    except LinkError as error:
        typer.echo(f"  {error}")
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
    typer.echo(f"  {'Heard by' if found else 'None in range of'} the adapter {adapter}.")


def _list_serial_ports() -> None:
    import serialx

    from edgeadapt.host.ports import lasting_name

    typer.echo("Serial ports")
    ports = serialx.list_serial_ports()
    for port in ports:
        device = Path(port.device).resolve()
        about = " ".join(filter(None, (port.manufacturer, port.product)))
        names = "  now ".join(map(str, dict.fromkeys([lasting_name(device), device])))
        typer.echo(_printable(f"  {names}  {about}".rstrip()))
    if not ports:
        typer.echo("  None.")


def _printable(text: str) -> str:
    """A device chooses its own name, and must not get to steer the terminal with it."""
    return "".join(char if char.isprintable() else "?" for char in text)


def _stated(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, {}, [])}


def _configured(path: Path) -> dict[str, "SensorConfig"]:
    from edgeadapt.daemon.config import DaemonConfig
    from edgeadapt.formats.settings import read_settings

    return {sensor.name: sensor for sensor in read_settings(path, DaemonConfig).sensors}


def _pick(sensors: dict[str, "SensorConfig"], name: str | None, path: Path) -> "SensorConfig":
    if name is None and len(sensors) == 1:
        return next(iter(sensors.values()))
    if name not in sensors:
        raise EdgeAdaptError(f"Pick one of {path}'s sensors with --sensor: {', '.join(sensors)}.")
    return sensors[name]


def _from_config(path: Path, name: str | None) -> tuple["SensorConfig", dict[str, Any]]:
    chosen = _pick(_configured(path), name, path)
    return chosen, chosen.model_dump(exclude_defaults=True)


def _from_flags(preset: str | None, given: dict[str, Any]) -> tuple["SensorConfig", dict[str, Any]]:
    from pydantic import ValidationError

    from edgeadapt.formats.settings import describe_invalid
    from edgeadapt.sensors.config import SensorConfig

    entry: dict[str, Any] = {"preset": preset or "pad", **given}
    if not preset and "channels" in given and given.keys() & {"ble", "serial"}:
        entry = {**given, "models": []}
    try:
        return SensorConfig.model_validate({"name": "sensor"} | entry), entry
    except ValidationError as error:
        raise EdgeAdaptError(f"The flags do not fit: {describe_invalid(error)}.") from None
