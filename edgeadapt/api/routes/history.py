"""What was recorded, and whose it is: estimates over time, wearings and wearers."""

import asyncio
import socket
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.schemas import RowId, SensorName
from edgeadapt.daemon.service import Daemon
from edgeadapt.kinds import Json
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.erasure import Erasure
from edgeadapt.store.ownership import place_of
from edgeadapt.store.selection import LARGEST_ID, parse_time, select
from edgeadapt.store.tables.wearings import read_sources, wearing_numbered
from edgeadapt.study.history import MAX_POINTS, History, history_csv, read_history
from edgeadapt.study.listing import (
    MAX_LISTED,
    WearerSummary,
    WearingDetail,
    WearingSummary,
    describe_wearing,
)
from edgeadapt.study.local import Download, LocalData, file_name

router = APIRouter(prefix="/v1", tags=["history"], dependencies=[KNOWN_PARAMETERS_ONLY])

_TIME = "Unix seconds or ISO 8601"
Time = Annotated[
    str | None,
    Query(max_length=40, description=f"{_TIME}. A bare date as the end includes that day."),
]
BodyTime = float | Annotated[str, Field(max_length=40)]
Zone = Annotated[
    str | None,
    Query(max_length=64, description="Such as Europe/London; by default, the daemon's own"),
]
WearingId = Annotated[int | None, Query(ge=0, le=LARGEST_ID, description="A wearing's number")]
AnySensor = Annotated[str | None, Query(max_length=64, description="Any that was ever recorded")]
# A name is passed on as typed, since a store may hold two spellings that look alike. It is in the
# query, because it may hold a slash.
Name = Annotated[str, Field(min_length=1, max_length=64)]
OneWearer = Annotated[Name | None, Query(description="A pseudonym")]
TheWearer = Annotated[Name, Query(description="A pseudonym")]
TheirSensors = Annotated[
    str,
    Query(
        max_length=1000,
        description="Other sensors, between commas, whose samples with no wearer were theirs too",
    ),
]


class DaemonData(LocalData):
    """The daemon's own store, with the last few seconds in it. Its methods block."""

    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon.state_dir)
        self._recorder = daemon.recorder

    def reading(self) -> AbstractContextManager[Database]:
        self._recorder.flush()
        return super().reading()

    def editing(self) -> AbstractContextManager[Database]:
        return self._recorder.editing()

    def backup(self, scratch_dir: Path) -> Download:
        self._recorder.flush()
        name = file_name(socket.gethostname(), time.strftime("%Y-%m-%d"), "backup.db")
        return replace(super().backup(scratch_dir), name=name)

    def new_wearing_id(self, db: Database) -> int:
        return self._recorder.next_id("wearing")


async def _data(daemon: DaemonDep) -> DaemonData:
    return DaemonData(daemon)


Data = Annotated[DaemonData, Depends(_data)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Naming(Body):
    new_wearer: bool = Field(
        False, description="Confirms a name that differs from a known one only in letter case"
    )


class Assignment(Naming):
    wearer: Name | None = Field(description="A pseudonym, or null for nobody", examples=["p01"])


class Assigned(BaseModel):
    wearer: str | None = Field(description="As it is stored")


class Split(Naming):
    time: BodyTime = Field(description=_TIME, examples=["2026-03-14T09:30"])
    wearer: Name | None = Field(None, description="Of the later part; by default, nobody")


class Trim(Body):
    start: BodyTime | None = Field(None, description=_TIME)
    end: BodyTime | None = Field(None, description=_TIME, examples=["2026-03-14T09:30"])


class Parts(BaseModel):
    wearings: list[int] = Field(description="Its own number, then those of the new wearings")


def as_text(time: float | str | None) -> str | None:
    return None if time is None else str(time)


@router.get("/history", response_model=History, responses={200: {"content": {"text/csv": {}}}})
def history(
    daemon: DaemonDep,
    data: Data,
    start: Time = None,
    end: Time = None,
    sensor: SensorName = None,
    wearing: WearingId = None,
    points: Annotated[int, Query(ge=1, le=MAX_POINTS, description="The most steps")] = 600,
    format: Annotated[Literal["json", "csv"], Query(description="Of the answer")] = "json",
) -> History | Response:
    """The least, greatest and mean flexion, and the commonest activity, in each step.

    By default the last hour, or the whole of `wearing`; at most 366 days. Ranges of over three
    hours come in steps of whole minutes.
    """
    with data.reading() as db:
        if wearing is None and sensor not in {each.sensor for each in read_sources(db).values()}:
            sensor = daemon.sensor(sensor).name
        selection = select(sensor=sensor, wearing=wearing, start=start, end=end)
        found = read_history(db, selection, points, time.time())
    return Response(history_csv(found), media_type="text/csv") if format == "csv" else found


@router.get("/wearings", response_model=list[WearingSummary])
def wearings(
    data: Data,
    sensor: AnySensor = None,
    wearer: OneWearer = None,
    start: Time = None,
    end: Time = None,
    timezone: Zone = None,
    limit: Annotated[int, Query(ge=1, le=MAX_LISTED, description="The most to list")] = 50,
    before: WearingId = None,
) -> list[Json]:
    """Newest first. For the next page, give the last `id` as `before`."""
    chosen = {"sensor": sensor, "wearer": wearer, "start": start, "end": end, "timezone": timezone}
    return data.wearings(limit, before, **chosen)


@router.get("/wearings/{id}")
def wearing(data: Data, id: RowId) -> WearingDetail:
    """With its calibrations, markers and check readings, and its latest 5,000 repetitions."""
    with data.reading() as db:
        return describe_wearing(db, id)


@router.put("/wearings/{id}/wearer", response_model=Assigned)
async def assign(daemon: DaemonDep, data: Data, id: RowId, body: Assignment) -> Json:
    """Give a wearing, and the examples taught in it, to a wearer; or with null, to nobody."""
    assigned = await asyncio.to_thread(data.assign, id, body.wearer, body.new_wearer)
    await daemon.assign_wearer(id, assigned["wearer"])
    return assigned


@router.post("/wearings/{id}/split", response_model=Parts)
async def split(daemon: DaemonDep, data: Data, id: RowId, body: Split) -> Json:
    """Make a new wearing of all that follows a time. An open wearing is ended."""
    if body.wearer is not None:
        await daemon.known_wearer(body.wearer, is_new=body.new_wearer)
    await _end_if_inside(daemon, data, id, str(body.time))
    return await asyncio.to_thread(data.split, id, str(body.time), body.wearer, body.new_wearer)


@router.post("/wearings/{id}/trim", response_model=Parts)
async def trim(daemon: DaemonDep, data: Data, id: RowId, body: Trim) -> Json:
    """Move a wearing's start or end inwards. What is cut off becomes a wearing with no wearer."""
    if body.end is not None:
        await _end_if_inside(daemon, data, id, str(body.end))
    return await asyncio.to_thread(data.trim, id, as_text(body.start), as_text(body.end))


async def _end_if_inside(daemon: Daemon, data: DaemonData, wearing_id: int, time: str) -> None:
    """A mistyped time must not cost an open wearing its calibration."""

    def refuse_if_outside() -> None:
        with data.reading() as db:
            place_of(db, wearing_numbered(db, Timeline(db), wearing_id), parse_time(time))

    await asyncio.to_thread(refuse_if_outside)
    await daemon.end_wearing(wearing_id)


@router.get("/wearers", response_model=list[WearerSummary])
def wearers(data: Data) -> list[Json]:
    """Everyone under whose name anything is stored."""
    return data.wearers()


@router.get("/wearers/erasure", response_model=Erasure)
def erasure(daemon: DaemonDep, data: Data, wearer: TheWearer, sensors: TheirSensors = "") -> Json:
    """What erasing a wearer would remove, and what it would leave. Nothing is changed."""
    return _noting_backups(daemon, data.erasure(wearer, sensors))


@router.delete("/wearers", response_model=Erasure)
async def erase(
    daemon: DaemonDep, data: Data, wearer: TheWearer, sensors: TheirSensors = ""
) -> Json:
    """Erase a wearer for good. This rewrites the store, which takes minutes if it is large."""
    preview = await asyncio.to_thread(data.erasure, wearer, sensors)
    await daemon.release_wearer(preview["wearer"])
    return _noting_backups(daemon, await asyncio.to_thread(data.erase, wearer, sensors))


def _noting_backups(daemon: Daemon, erasure: Json) -> Json:
    if folder := daemon.config.store.backup_dir:
        erasure["warnings"].append(
            f"The daily backups in {folder} hold their data until newer ones have replaced all "
            f"{daemon.config.store.backups_kept}. Delete them to be rid of it sooner."
        )
    return erasure
