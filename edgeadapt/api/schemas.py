"""Parameters and request bodies that routes share. Responses are in `edgeadapt.messages`."""

from typing import Annotated, Any, Self

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from edgeadapt.kinds import Kind, Request
from edgeadapt.names import PlainName

MAX_CLASSES = 64

Wearer = PlainName
SensorName = Annotated[
    str | None, Query(max_length=64, description="By default, the first sensor that fits")
]
RowId = Annotated[int, Path(ge=0, lt=2**63)]


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The cause and the remedy"}
}


class Target(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    sensor: str | None = Field(None, max_length=64)
    kind: Kind | None = Field(None, description="Which model, where a sensor has both kinds")


class CalibrationRequest(Target):
    wearer: Wearer | None = Field(None, description="A pseudonym")
    range_deg: tuple[float, float] | None = Field(
        None, description="The least and the greatest flexion of the movements, within -20 to 160"
    )
    poses_deg: tuple[float, ...] = Field(
        (), description="Up to four flexions to hold in turn, such as 0 and 90"
    )
    teach: tuple[PlainName, ...] = Field(
        (), max_length=MAX_CLASSES, description="Activities to show in turn"
    )

    @model_validator(mode="after")
    def _one_purpose(self) -> Self:
        if sum(map(bool, (self.range_deg, self.poses_deg, self.teach))) > 1:
            raise ValueError("ask for one of range_deg, poses_deg and teach at a time")
        return self

    @property
    def request(self) -> Request:
        return Request(self.range_deg, self.poses_deg, self.teach)
