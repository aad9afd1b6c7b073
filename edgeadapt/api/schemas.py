"""Parameters and request bodies that routes share. Responses are in `edgeadapt.messages`."""

from typing import Annotated, Any, Self

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from edgeadapt.kinds import PHONE, Kind, Request
from edgeadapt.names import PlainName

MAX_CLASSES = 64
MAX_MOTION_SAMPLES = 100

Wearer = PlainName
SensorName = Annotated[
    str | None, Query(max_length=64, description="By default, the first sensor that fits")
]
Bounded = Annotated[float, Field(ge=-1e10, le=1e10)]
RowId = Annotated[int, Path(ge=0, lt=2**63)]


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The cause and the remedy"}
}


class Target(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    sensor: PlainName | None = Field(None, description="Needed where several sensors fit")
    kind: Kind | None = Field(None, description="Which model, where a sensor has both kinds")


class Undo(Target):
    calibration: int | None = Field(
        None, description="Undo only if this is in force, so that a repeated request is harmless"
    )


class PhoneMotion(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    samples: list[Annotated[list[Bounded], Field(min_length=7, max_length=7)]] = Field(
        min_length=1,
        max_length=MAX_MOTION_SAMPLES,
        description="Each is seconds on the phone's clock, acceleration with gravity along x, y "
        "and z in m/s^2, and the rate of turn about x, y and z in deg/s",
        examples=[[[12.016, 0.1, 9.7, 1.2, 0.4, -0.2, 0.0]]],
    )


class CalibrationRequest(Target):
    wearer: Wearer | None = Field(
        None, description="A pseudonym. By default, the open wearing's", examples=["p01"]
    )
    new_wearer: bool = Field(
        False, description="Confirms a name that differs from a known one only in letter case"
    )
    anonymous: bool = Field(False, description="Keep no name, even if the open wearing has one")
    reference: tuple[PlainName, ...] = Field(
        (),
        max_length=2,
        description="What measures the bends: `phone`, the IMU on the lower segment, or the IMUs "
        "on the upper and the lower segment",
    )
    start_deg: float = Field(
        0.0, ge=-20, le=160, description="With an IMU reference: the flexion held at the start"
    )
    range_deg: tuple[float, float] | None = Field(
        None, description="The least and the greatest flexion of the movements"
    )
    poses_deg: tuple[float, ...] = Field(
        (), description="Up to four flexions to hold in turn, such as 0 and 90"
    )
    teach: tuple[PlainName, ...] = Field(
        (), max_length=MAX_CLASSES, description="Activities to show in turn"
    )
    add: bool = Field(False, description="With `teach`: keep the wearer's other activities")

    @model_validator(mode="after")
    def _one_purpose(self) -> Self:
        if sum(map(bool, (self.range_deg, self.poses_deg, self.teach, self.reference))) > 1:
            raise ValueError("ask for one of reference, range_deg, poses_deg and teach at a time")
        if self.add and not self.teach:
            raise ValueError("`add` needs the activities to add, in `teach`")
        if self.start_deg and self.reference in ((), (PHONE,)):
            raise ValueError("a starting flexion is only for an IMU reference")
        if self.anonymous and self.wearer:
            raise ValueError("give a wearer or `anonymous`, not both")
        return self

    @property
    def request(self) -> Request:
        return Request(
            self.range_deg, self.poses_deg, self.teach, self.add, self.reference, self.start_deg
        )
