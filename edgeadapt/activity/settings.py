"""What an activity model's header says: its input, its networks, and how it adapts."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.formats.settings import Settings, describe_invalid

MAX_CHANNELS = 256

Sensor = Literal["imu", "emg", "emg_envelope", "pad"]
Transformation = Literal[
    "noise",
    "scaling",
    "negation",
    "reversal",
    "time_warp",
    "segment_shuffle",
    "rotation",
    "channel_shuffle",
]
Width = Annotated[int, Field(ge=1, le=2048)]
Taps = Annotated[int, Field(ge=1, le=256)]


class Layer(Settings):
    width: Width
    taps: Taps
    stride: Taps = 1

    def frames_from(self, rows: int) -> int:
        return max((rows - self.taps) // self.stride + 1, 0)


class Network(Settings):
    front_end: Literal["raw", "compressed"]
    """Whether the encoder reads the rows as they are, or as their modality compresses them."""
    layers: list[Layer] = Field(min_length=1, max_length=16)
    pooling: Literal["max", "mean", "none"]
    """`none` is for compressed envelopes, where the layers run over electrodes, not over time."""
    dropout: float = Field(default=0.0, ge=0, le=0.9)
    """In training only."""
    context_taps: list[Taps] = Field(default=[], max_length=16)
    """CPC's causal context network, between the layers and the pooling."""
    outputs: Width | None = None
    """If given, a dense layer follows the pooling, and its output is scaled to unit length."""

    def frames_from(self, rows: int) -> int:
        for layer in self.layers:
            rows = layer.frames_from(rows)
        return rows


class Variation(Settings):
    """Mild changes, all applied at once, by which repeats of one activity differ."""

    max_rows: int = Field(ge=8, le=16_384)
    """A view is at most this much of its window, from a random start."""
    speed: float = Field(default=0.0, ge=0, le=0.5)
    gain: float = Field(default=0.0, ge=0, le=2)
    channel_gain: float = Field(default=0.0, ge=0, le=2)
    """These three are standard deviations of a factor's logarithm."""
    tilt_deg: float = Field(default=0.0, ge=0, le=180)
    """For an IMU only."""


class SimClrSettings(Settings):
    name: Literal["simclr"]
    projection: list[Width] = Field(default=[], max_length=8)
    temperature: float = Field(default=0.1, ge=0.02, le=10)
    views: Variation | Annotated[list[Transformation], Field(min_length=1)]
    """Given a list, as published, each view gets one transformation from it."""
    queue_size: int = Field(default=0, ge=0, le=65_536)


class MultiTaskSettings(Settings):
    name: Literal["multitask"]
    hidden: Width
    transformations: list[Transformation] = Field(min_length=1, max_length=8)


class CpcSettings(Settings):
    name: Literal["cpc"]
    first_horizon: int = Field(ge=1, le=256)
    horizons: int = Field(ge=1, le=64)
    negatives: int = Field(ge=1, le=256)


class Replay(Settings):
    """ReplaySSL on the device, and MetaSSL's inner loop."""

    steps: int = Field(ge=0, le=200)
    learning_rate: float = Field(gt=0, le=10)
    max_windows: int = Field(default=1024, ge=2, le=4096)
    """In one step."""
    neighbours: int = Field(default=0, ge=0, le=16)
    """If not 0, a positive pair is two windows up to this many apart in time, new pairs are drawn
    for each step, and the steps are Adam's. With 0 it is two views of one window, as published."""


class Design(Settings):
    """What a recipe chooses and its model keeps."""

    sensor: Sensor
    window_rows: int = Field(ge=8, le=16_384)
    network: Network
    objective: SimClrSettings | MultiTaskSettings | CpcSettings = Field(discriminator="name")
    replay: Replay
    head: Literal["discriminant", "linear"] = "discriminant"
    """Names the method. `linear` is the paper's; `discriminant` also corrects the placement."""
    features: bool = True
    """Whether a discriminant head sees hand-made features beside the embedding."""

    @model_validator(mode="after")
    def _parts_suit_each_other(self) -> Self:
        if self.network.context_taps and self.network.pooling != "mean":
            raise ValueError("a network with context_taps needs `pooling: mean`")
        by_electrode = (self.sensor, self.network.front_end) == ("emg_envelope", "compressed")
        if self.network.pooling == "none" and not (by_electrode and self.network.outputs):
            raise ValueError("`pooling: none` needs outputs, and compressed emg_envelope input")
        if self.replay.neighbours and (self.objective.name, self.head) != (
            "simclr",
            "discriminant",
        ):
            raise ValueError("replay on neighbours needs simclr, and the discriminant head")
        return self


class ActivitySettings(Design):
    channel_count: int = Field(ge=1, le=MAX_CHANNELS)
    ring: bool
    """The model was trained on electrodes spaced evenly round a limb."""
    input_scale: float = Field(gt=0)
    """The typical size of a reading, in the model's units."""

    @property
    def embedding_width(self) -> int:
        network = self.network
        frames = network.frames_from(self.channel_count) if network.pooling == "none" else 1
        return frames * (network.outputs or network.layers[-1].width)

    @model_validator(mode="after")
    def _axes_come_in_threes(self) -> Self:
        if self.sensor == "imu" and self.channel_count % 3:
            raise ValueError("an IMU's channels come in threes")
        return self


def read_activity_settings(model: ModelFile) -> ActivitySettings:
    try:
        settings = ActivitySettings.model_validate(model.header.settings)
    except ValidationError as error:
        raise unusable_model(model, describe_invalid(error)) from None
    if any(len(each) != settings.channel_count for each in model.header.channel_sets):
        raise unusable_model(model, f"its network reads {settings.channel_count} channels")
    return settings


def unusable_model(model: ModelFile, cause: str) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"{model.name} is not a usable activity model: {cause}. "
        "Make one with `edgeadapt train activity`."
    )
