"""One entry of the daemon's `sensors:` list."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import read_model
from edgeadapt.formats.settings import Settings, describe_invalid, field_name
from edgeadapt.names import PlainName
from edgeadapt.sensors.frames.config import (
    COUNTER,
    AnyCase,
    BinaryFrame,
    Names,
    TextFrame,
    places_of,
)
from edgeadapt.sensors.links.config import BleConfig, Command, ReplayConfig, SerialConfig, as_list
from edgeadapt.sensors.presets import (
    DEFAULT_MODEL,
    GYROSCOPE_CHANNELS,
    IMU_CHANNELS,
    LINKS,
    PAD_CHANNELS,
    complete_entry,
)
from edgeadapt.tracking.samples import Signal

MAX_RATE_HZ = 10_000


class SensorConfig(Settings):
    model_config = Settings.model_config | {"coerce_numbers_to_str": True}

    name: PlainName
    preset: str | None = None

    ble: BleConfig | None = None
    serial: SerialConfig | None = None
    replay: ReplayConfig | None = None
    simulated: Annotated[Literal["pad", "imu"] | None, AnyCase] = None
    start: Annotated[list[Command], Field(max_length=32), BeforeValidator(as_list)] = Field(
        default_factory=list
    )

    text: TextFrame | None = None
    binary: BinaryFrame | None = None

    channels: Names = Field(default_factory=lambda: list(PAD_CHANNELS))
    rate_hz: float = Field(default=50.0, ge=1, le=MAX_RATE_HZ)
    rate_remedy: str = Field(
        default="Correct rate_hz, or the rate that the sensor is set to.", max_length=400
    )
    """What to tell a person if the sensor sends at another rate."""
    units: str | None = None
    ring: bool | None = None
    """None leaves it to the model to find out."""
    mains_hz: float = Field(default=50.0, ge=45, le=65)

    models: Names = Field(default_factory=lambda: [DEFAULT_MODEL])
    wearer: PlainName | None = None
    joint: Annotated[PlainName | None, AnyCase] = None
    side: Annotated[Literal["left", "right"] | None, AnyCase] = None

    @model_validator(mode="wrap")
    @classmethod
    def _with_preset(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(given, Mapping):
            return validate(given)
        entry = complete_entry(given, (info.context or {}).get("folder", Path()))
        try:
            config = validate(entry)
        except ValidationError as error:
            place = error.errors()[0]["loc"]
            if place and entry.get("preset") and place[0] in entry.keys() - map(field_name, given):
                problem = describe_invalid(error)
                raise ValueError(f"with the preset {entry['preset']}, {problem}") from None
            raise
        if {"models", "channels"} & set(map(field_name, given)) == {"models"}:
            config = config.model_copy(update={"channels": config._channels_for_models()})
        return config

    def _channels_for_models(self) -> list[str]:
        """A preset keeps what its own model reads. Another may need more, as `imu6` does."""
        channels = list(self.channels)
        for name in self.models if set(self.columns) - {*channels, COUNTER} else ():
            with suppress(EdgeAdaptError):  # Loading the model says what is wrong with it.
                wanted = min(read_model(name).header.channel_sets, key=len)
                if set(wanted) <= set(self.columns):
                    channels += [each for each in wanted if each not in channels]
        return channels

    @field_validator("channels")
    @classmethod
    def _are_distinct(cls, channels: list[str]) -> list[str]:
        if not channels or len({name.casefold() for name in channels}) < len(channels):
            raise ValueError("name at least one channel, and each of them once")
        return channels

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(getattr(self, link) is not None for link in LINKS) != 1:
            raise ValueError(f"give a `preset`, or exactly one link of {', '.join(LINKS)}")
        if self.text and self.binary:
            raise ValueError("describe the frames with `text` or with `binary`, not both")
        if self.serial and self.binary and not self.binary.sync:
            raise ValueError("binary frames on a serial port need `sync` bytes to mark their start")
        if self.text:
            self.text.scales(self.channels)
        if not self.replay:
            self._check_channels_are_sent()
        return self

    def _check_channels_are_sent(self) -> None:
        counts = {name: len(places_of(name, self.columns)) for name in self.channels}
        if missing := [name for name, count in counts.items() if not count]:
            raise ValueError(
                f"`channels` names {', '.join(missing)}, but the sensor's frames hold "
                f"{', '.join(dict.fromkeys(self.columns))}; choose from those"
            )
        if len(set(counts.values())) > 1 or (self.text and set(counts.values()) != {1}):
            raise ValueError(
                "a frame must hold each channel equally often, and a line of text once"
            )

    @property
    def columns(self) -> list[str]:
        """The name of each value in a frame."""
        if self.simulated:
            return PAD_CHANNELS if self.simulated == "pad" else IMU_CHANNELS + GYROSCOPE_CHANNELS
        frame = self.binary or self.text
        return frame.columns if frame and frame.columns else self.channels

    @property
    def signal(self) -> Signal:
        return Signal(
            tuple(self.channels),
            self.rate_hz,
            self.units,
            self.ring,
            self.mains_hz,
            self.joint,
            self.side,
        )

    @property
    def origin(self) -> str:
        """The device, port or file that the samples come from."""
        if self.ble:
            return self.ble.device or self.ble.service
        if self.serial:
            return str(self.serial.port.absolute())
        return str(self.replay.file.absolute() if self.replay else self.simulated)

    @property
    def is_simulated(self) -> bool:
        return self.simulated is not None
