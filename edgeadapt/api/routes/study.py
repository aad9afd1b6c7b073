"""For a study: markers, plans and check readings; reports, exports and backups."""

import asyncio
import time
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.routes.history import (
    AnySensor,
    Body,
    BodyTime,
    Data,
    Name,
    Naming,
    OneWearer,
    TheWearer,
    Time,
    WearingId,
    Zone,
    as_text,
)
from edgeadapt.api.routes.study_downloads import DownloadResponse
from edgeadapt.api.schemas import RowId
from edgeadapt.kinds import Json
from edgeadapt.store.tables.checks import Check
from edgeadapt.store.tables.markers import MAX_NOTE_CHARS, Marker, checked_note
from edgeadapt.store.tables.plans import Plan

router = APIRouter(prefix="/v1", tags=["study"], dependencies=[KNOWN_PARAMETERS_ONLY])

MAX_MARKERS = 1000
When = Annotated[BodyTime | None, Field(description="Unix seconds or ISO 8601; by default, now")]


class NewMarker(Body):
    note: str = Field(
        min_length=1, max_length=MAX_NOTE_CHARS, description="Any text", examples=["stairs"]
    )
    sensor: Name | None = Field(None, description="By default, all that are worn")
    wearer: Name | None = Field(None, description="By default, whoever wears the sensor then")
    time: When = None


class Marked(BaseModel):
    time: float
    note: str


class NewPlan(Naming):
    low_deg: float = Field(description="The flexion where the target zone begins", examples=[90])
    high_deg: float = Field(description="Where it ends, within -20 to 160", examples=[110])
    repetitions: int = Field(description="In one set: 1 to 200", examples=[10])
    hold_s: float = Field(0.0, description="How long to stay in the zone: 0 to 600")
    sets_per_day: int = Field(1, description="1 to 50")
    side: Literal["left", "right"] | None = Field(None, description="By default, either")
    start: When = None


class NewCheck(Body):
    flexion_deg: float = Field(description="From the goniometer; 0 is straight", examples=[95])
    sensor: Name | None = Field(None, description="Needed where several serve angles")
    time: When = None


def _gives(*media_types: str) -> dict[str, Any]:
    content: dict[str, Json] = {each: {} for each in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get("/markers", response_model=list[Marker])
def markers(
    data: Data,
    start: Time = None,
    end: Time = None,
    timezone: Zone = None,
    sensor: AnySensor = None,
    wearer: OneWearer = None,
    wearing: WearingId = None,
) -> list[Json]:
    """The latest 1,000 that fit, oldest first."""
    chosen = {"start": start, "end": end, "timezone": timezone}
    return data.markers(MAX_MARKERS, sensor=sensor, wearer=wearer, wearing=wearing, **chosen)


@router.post("/markers", status_code=201, response_model=Marked)
async def mark(daemon: DaemonDep, data: Data, marker: NewMarker) -> Json:
    """Add a note. It belongs to the wearing or the calibration under way at its time."""
    note = checked_note(marker.note)
    if marker.time is None and marker.wearer is None:
        daemon.mark(note, marker.sensor)
        await asyncio.to_thread(daemon.recorder.flush)
        return {"time": round(time.time(), 3), "note": note}
    sensor = marker.sensor and daemon.sensor(marker.sensor).name
    return await asyncio.to_thread(data.mark, note, as_text(marker.time), sensor, marker.wearer)


@router.get("/plan", response_model=Plan | None)
def plan(data: Data, wearer: TheWearer) -> Json | None:
    """A wearer's exercise plan, or null."""
    return data.plan(wearer)


@router.put("/plan", response_model=Plan)
def set_plan(data: Data, wearer: TheWearer, plan: NewPlan) -> Json:
    """Prescribe exercise. Reports go on judging earlier days by the plan of those days."""
    return data.set_plan(wearer, as_text(plan.start), **plan.model_dump(exclude={"start"}))


@router.delete("/plan", status_code=204)
def end_plan(data: Data, wearer: TheWearer) -> None:
    """End a wearer's plan, so that later days do not count as missed."""
    data.end_plan(wearer)


@router.post("/checks", status_code=201, response_model=Check)
async def check(daemon: DaemonDep, data: Data, check: NewCheck) -> Json:
    """Store a goniometer reading of a joint that is held still. The calibration is not changed."""
    for sensor in daemon.sensors.values():
        sensor.catch_up()
    return await asyncio.to_thread(data.check, check.flexion_deg, as_text(check.time), check.sensor)


@router.delete("/checks/{id}", status_code=204)
def remove_check(data: Data, id: RowId) -> None:
    """Remove a mistyped check reading."""
    data.remove_check(id)


@router.get("/report", **_gives("text/html", "text/csv"))
async def report(
    data: Data,
    format: Annotated[Literal["html", "csv"], Query(description="A page or a table")] = "html",
    wearer: OneWearer = None,
    wearing: WearingId = None,
    sensor: AnySensor = None,
    start: Time = None,
    end: Time = None,
    timezone: Zone = None,
) -> Response:
    """Range of motion, exercise and checks by day and by wearing, for at most 5,000 wearings."""
    chosen = {"wearer": wearer, "wearing": wearing, "sensor": sensor, "start": start, "end": end}
    return DownloadResponse(partial(data.report, format, timezone=timezone, **chosen))


@router.get("/export", **_gives("text/csv"))
async def export(
    data: Data,
    wearing: WearingId = None,
    sensor: AnySensor = None,
    start: Time = None,
    end: Time = None,
    timezone: Zone = None,
) -> Response:
    """One sensor's raw samples and estimates, a row for each sample. Streamed, so of any length."""
    chosen = {"wearing": wearing, "sensor": sensor, "start": start, "end": end}
    return DownloadResponse(partial(data.export, timezone=timezone, **chosen))


@router.get("/wearers/export", **_gives("application/zip"))
async def wearer_archive(data: Data, wearer: TheWearer, timezone: Zone = None) -> Response:
    """Everything stored about one wearer."""
    return DownloadResponse(partial(data.archive, wearer, timezone))


@router.get("/backup", **_gives("application/vnd.sqlite3"))
async def backup(data: Data) -> Response:
    """The whole store as one file, for `edgeadapt restore` or `edgeadapt report --state-dir`."""
    return DownloadResponse(partial(data.backup, data.place))
