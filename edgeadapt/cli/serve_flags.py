"""The daemon's config, with the flags of `serve` laid over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edgeadapt.cli.recordings.table_signal import announced, table_signal
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import read_model
from edgeadapt.formats.settings import describe_invalid, read_settings
from edgeadapt.formats.tables.recording import describe_table
from edgeadapt.sensors.config import SensorConfig

_KEPT_IN_A_REPLAY = {
    "name",
    "wearer",
    "channels",
    "rate_hz",
    "units",
    "ring",
    "mains_hz",
    "models",
    "joint",
    "side",
}


@dataclass(frozen=True, slots=True)
class SensorFlags:
    replay: Path | None
    models: Sequence[str]
    channels: Sequence[str]
    rate_hz: float | None
    units: str | None
    ring: bool | None
    joint: str | None

    def overrides(self) -> dict[str, Any]:
        return {
            name: value
            for name in self.__slots__
            if (value := getattr(self, name)) is not None and value != []
        }


def config_from_flags(
    path: Path | None, flags: SensorFlags, port: int | None, state_dir: Path | None
) -> DaemonConfig:
    config = read_settings(path, DaemonConfig) if path else DaemonConfig()
    changes: dict[str, Any] = {}
    if port is not None:
        changes["http"] = config.http.model_copy(update={"port": port})
    if state_dir is not None:
        changes["state_dir"] = state_dir
    if flags.overrides():
        if len(config.sensors) > 1:
            raise EdgeAdaptError(
                f"{path} has several sensors, so --replay, --model, --channels, --rate, --units, "
                "--ring and --joint could mean any of them. Change the config instead."
            )
        try:
            changes["sensors"] = [_sensor(config.sensors[0], flags, is_configured=bool(path))]
        except ValidationError as error:
            raise EdgeAdaptError(f"The flags do not fit: {describe_invalid(error)}.") from None
    return config.model_copy(update=changes)


def _sensor(sensor: SensorConfig, flags: SensorFlags, *, is_configured: bool) -> SensorConfig:
    if flags.replay is None:
        entry = dict(sensor) | {"preset": None}
    elif is_configured:
        channels, rate_hz = flags.channels or sensor.channels, flags.rate_hz
        table = announced(
            describe_table(flags.replay, channels, rate_hz, flags.units, fallback_hz=sensor.rate_hz)
        )
        told = {"rate_hz": table.rate_hz, "units": table.units or sensor.units}
        entry = sensor.model_dump(include=_KEPT_IN_A_REPLAY) | told
    else:
        model = read_model(flags.models[0] if flags.models else "elbow")
        signal = table_signal(flags.replay, model, flags.channels, flags.rate_hz, flags.units)
        entry = {
            "name": "replay",
            "channels": list(signal.channels),
            "rate_hz": signal.rate_hz,
            "units": signal.units,
        }
    overrides = flags.overrides()
    if flags.models:
        # A config tells a file from a shipped name by its look; the command line need not.
        overrides["models"] = [
            str(Path(name).absolute()) if Path(name).is_file() else name for name in flags.models
        ]
    return SensorConfig.model_validate(entry | overrides)
