"""`edgeadapt scan`: list the Bluetooth devices and serial ports that could be a sensor."""

from typing import Annotated

import typer


def command(
    seconds: Annotated[float, typer.Option(min=0.1, max=300, help="How long to listen.")] = 5,
) -> None:
    """List BLE devices in range and serial ports."""
    _list_ble_devices(seconds)
    typer.echo()
    _list_serial_ports()


def _list_ble_devices(duration_s: float) -> None:
    import asyncio

    from edgeadapt.sensors.ble_radio import BLE_ERRORS, explain, nearby_devices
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
