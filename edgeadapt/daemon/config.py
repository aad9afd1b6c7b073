"""The daemon's config file."""

import os
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from edgeadapt.daemon.http_settings import ConfigPath, HttpSettings
from edgeadapt.formats.settings import Settings
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.store.settings import StoreSettings

MAX_SENSORS = 8


class MqttSettings(Settings):
    host: str
    port: int = Field(1883, ge=1, le=65535)
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    topic: str = Field("edgeadapt", pattern=r"^[\w-]+(/[\w-]+)*$", max_length=100)
    discovery_prefix: str | None = Field("homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")


def default_state_dir() -> Path:
    state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(os.environ.get("STATE_DIRECTORY") or Path(state_home) / "edgeadapt")


class DaemonConfig(Settings):
    sensors: list[SensorConfig] = Field(
        default_factory=lambda: [SensorConfig.model_validate({"name": "pad", "preset": "pad"})],
        min_length=1,
        max_length=MAX_SENSORS,
    )
    state_dir: ConfigPath = Field(default_factory=default_state_dir)
    auto_calibrate: bool = True
    http: HttpSettings = Field(default_factory=HttpSettings)
    store: StoreSettings = StoreSettings()
    mqtt: MqttSettings | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [sensor.name for sensor in self.sensors]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two sensors are named {min(repeated)!r}; rename one")
        return self
