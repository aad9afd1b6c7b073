"""What an angle model's header says about it."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from edgeadapt.angle.joints import ELBOW
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.formats.settings import Settings, describe_invalid

Convention = Literal["interior", "flexion"]
Width = Annotated[int, Field(ge=1, le=1024)]

MIN_RATE_HZ = 20.0
MAX_RATE_HZ = 1000.0


class LstmSettings(Settings):
    fourier_periods: list[Annotated[float, Field(gt=0)]] = Field(max_length=8)
    """In spans of the scaled readings. An empty list leaves the encoding out."""
    width: Width
    layers: int = Field(ge=1, le=8)


class NetworkSettings(Settings):
    taps_s: list[Annotated[float, Field(ge=0, le=2)]] = Field(min_length=2, max_length=32)
    """How long ago each row of a window is, oldest first. Each has a regressor of its own."""
    low_pass_hz: float | None = Field(default=None, ge=1, le=10)
    """A third-order Butterworth filter. Without it each tap averages up to its neighbours."""
    delay_s: float = Field(default=0.0, ge=0, le=1)
    """The estimate is of this long ago."""
    input_width: Width
    lstm: LstmSettings | None = None
    head_width: Width

    @model_validator(mode="after")
    def _taps_end_now(self) -> Self:
        if self.taps_s[-1] != 0 or any(old <= new for old, new in pairwise(self.taps_s)):
            raise ValueError("taps_s must fall to 0")
        return self


class PriorSettings(Settings):
    """The affine layer starts from the calibration, whose range a small ensemble infers."""

    members: int = Field(ge=1, le=32)
    width: Width
    context_width: Width


class FixedScaling(Settings):
    """The affine layer starts from the same place for every wearing, as published."""

    offset: float
    span: float = Field(gt=0)


class AdaptationSettings(Settings):
    """Gradient steps on the affine layer, by the discrepancy loss."""

    loss: Literal["sequence", "naive"] = "sequence"
    alpha: float = Field(default=0.5, ge=0, le=1)
    epochs: int = Field(ge=0, le=1000)
    batch_windows: int = Field(default=128, ge=32, le=4096)
    max_batches: int = Field(ge=2, le=1000)
    learning_rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(default=0.0, ge=0, le=1000)
    min_improvement: float | None = Field(default=None, ge=0, lt=1)
    """The share by which the loss must fall on a batch kept aside. None always applies it."""


class Uncertainty(Settings):
    """From the errors that the networks expect of themselves to a 90% bound for a new wearer."""

    floor_deg: float = Field(ge=0, le=90)
    curve_scale: float = Field(ge=0, le=100)
    """For the error of a position within the range."""
    range_scale: float = Field(ge=0, le=100)
    """For the errors of the range's ends."""


class Design(Settings):
    """What a recipe and the models that it makes have in common."""

    method: Literal["dense", "discrepancy"]
    network: NetworkSettings
    prior: PriorSettings | None = None
    fixed_scaling: FixedScaling | None = None
    adaptation: AdaptationSettings | None = None
    uncertainty: Uncertainty

    @model_validator(mode="before")
    @classmethod
    def _name_the_method(cls, given: Any) -> Any:
        """The recipes and model files of 0.1.0 name no method."""
        if not isinstance(given, dict) or not isinstance(given.get("network"), dict):
            return given
        return {"method": "discrepancy" if given["network"].get("lstm") else "dense"} | given

    @model_validator(mode="after")
    def _is_one_method(self) -> Self:
        if (self.method == "discrepancy") != bool(self.network.lstm):
            raise ValueError("network.lstm goes with the method discrepancy")
        if (self.prior is None) == (self.fixed_scaling is None):
            raise ValueError("give either prior or fixed_scaling")
        return self


class AngleSettings(Design):
    label_convention: Convention
    """Of the labels that it was trained on. Estimates are always flexion."""
    joint: str = ELBOW.name
    trained_range_deg: tuple[float, float]
    falling_channels: list[str] = Field(default_factory=list)
    """Those whose readings fall as the joint bends."""
    trained_on: list[Annotated[str, Field(pattern="^[0-9a-f]{1,16}$")]] = Field(
        default_factory=list
    )
    """Hashes of its recordings, so that `evaluate` can tell when it scores one of them."""
    typical_span: float = Field(gt=0)
    """How far the strongest channel moves in training. Limits on readings are shares of it."""


def read_angle_settings(model: ModelFile) -> AngleSettings:
    if model.header.kind != "angle":
        raise EdgeAdaptError(f"{model.name} gives activities, not angles. Choose an angle model.")
    try:
        return AngleSettings.model_validate(model.header.settings)
    except ValidationError as error:
        raise unusable_model(model, describe_invalid(error)) from None


def unusable_model(model: ModelFile, cause: str) -> EdgeAdaptError:
    return EdgeAdaptError(
        f"{model.name} is not a usable angle model: {cause}. "
        "Copy it again, or make one with `edgeadapt train angle`."
    )
