"""What was recorded: estimates over time, and wearings."""

import asyncio
import time
from contextlib import AbstractContextManager
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.schemas import RowId, SensorName, Wearer
from edgeadapt.daemon.service import Daemon
from edgeadapt.store.database import Database, reading
from edgeadapt.store.ownership import assign_wearer
from edgeadapt.store.selection import LARGEST_ID, select
from edgeadapt.store.tables.wearings import read_sources
from edgeadapt.study.history import MAX_POINTS, History, history_csv, read_history
from edgeadapt.study.listing import (
    MAX_LISTED,
    WearingDetail,
    WearingSummary,
    describe_wearing,
    list_wearings,
)

router = APIRouter(prefix="/v1", tags=["history"], dependencies=[KNOWN_PARAMETERS_ONLY])

Time = Annotated[
    str | None,
    Query(
        max_length=40,
        description="Unix seconds or ISO 8601. A bare date as the end includes that day.",
    ),
]
WearingId = Annotated[int | None, Query(ge=0, le=LARGEST_ID)]
OneWearer = Annotated[Wearer | None, Query()]
AnySensor = Annotated[str | None, Query(max_length=64)]


class Assignment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    wearer: Wearer | None


def up_to_date(daemon: Daemon) -> AbstractContextManager[Database]:
    """The store, with the last few seconds in it. Blocks, so it is for routes on a thread."""
    daemon.recorder.flush()
    return reading(daemon.state_dir)


@router.get("/history", response_model=History, responses={200: {"content": {"text/csv": {}}}})
def history(
    daemon: DaemonDep,
    start: Time = None,
    end: Time = None,
    sensor: SensorName = None,
    wearing: WearingId = None,
    points: Annotated[int, Query(ge=1, le=MAX_POINTS)] = 600,
    format: Literal["json", "csv"] = "json",
) -> History | Response:
    """The least, greatest and mean flexion, and the commonest activity, in each step.

    By default the last hour, or the whole of `wearing`; at most 366 days. Ranges of over three
    hours come in steps of whole minutes.
    """
    with up_to_date(daemon) as db:
        if wearing is None and sensor not in {each.sensor for each in read_sources(db).values()}:
            sensor = daemon.sensor(sensor).name
        selection = select(sensor=sensor, wearing=wearing, start=start, end=end)
        found = read_history(db, selection, points, time.time())
    return Response(history_csv(found), media_type="text/csv") if format == "csv" else found


@router.get("/wearings")
def wearings(
    daemon: DaemonDep,
    sensor: AnySensor = None,
    wearer: OneWearer = None,
    start: Time = None,
    end: Time = None,
    limit: Annotated[int, Query(ge=1, le=MAX_LISTED)] = 50,
    before: WearingId = None,
) -> list[WearingSummary]:
    """Newest first. For the next page, give the last `id` as `before`."""
    selection = select(sensor=sensor, wearer=wearer, start=start, end=end)
    with up_to_date(daemon) as db:
        return list_wearings(db, selection, limit, before)


@router.get("/wearings/{id}")
def wearing(daemon: DaemonDep, id: RowId) -> WearingDetail:
    """With its calibrations, its markers and its latest 5,000 repetitions."""
    with up_to_date(daemon) as db:
        return describe_wearing(db, id)


@router.put("/wearings/{id}/wearer")
async def assign(daemon: DaemonDep, id: RowId, assignment: Assignment) -> Assignment:
    """Give a wearing, and the examples taught in it, to a wearer; or with null, to nobody."""

    def store() -> None:
        with daemon.recorder.editing() as db:
            assign_wearer(db, id, assignment.wearer)

    await asyncio.to_thread(store)
    await daemon.assign_wearer(id, assignment.wearer)
    return assignment
