"""For a study: wearers, markers, reports and exports.

Reports and exports are imported on first use, to keep the daemon small and quick to start.
"""

import asyncio
import time
from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.routes.history import AnySensor, OneWearer, Time, WearingId, up_to_date
from edgeadapt.api.schemas import Wearer
from edgeadapt.store.clock import Timeline
from edgeadapt.store.erasure import Eraser, Erasure
from edgeadapt.store.selection import parse_time, parse_zone, select
from edgeadapt.store.tables.markers import (
    MAX_NOTE_CHARS,
    Marker,
    add_marker,
    checked_note,
    find_markers,
)
from edgeadapt.study.listing import WearerSummary, list_wearers

router = APIRouter(prefix="/v1", tags=["study"], dependencies=[KNOWN_PARAMETERS_ONLY])

MAX_MARKERS = 1000
# In the query, because a pseudonym may hold a slash.
TheWearer = Annotated[Wearer, Query()]


class NewMarker(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    note: str = Field(min_length=1, max_length=MAX_NOTE_CHARS)
    sensor: str | None = Field(None, max_length=64, description="By default, all that are worn")
    time: float | Annotated[str, Field(max_length=40)] | None = Field(
        None, description="Unix seconds or ISO 8601; by default, now"
    )


class Marked(BaseModel):
    time: float
    note: str


@router.get("/wearers")
def wearers(daemon: DaemonDep) -> list[WearerSummary]:
    with up_to_date(daemon) as db:
        return list_wearers(db)


@router.get(
    "/wearers/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}}}},
)
def wearer_archive(daemon: DaemonDep, wearer: TheWearer) -> StreamingResponse:
    """Everything stored about one wearer."""
    from edgeadapt.study.archive import export_wearer

    daemon.recorder.flush()
    return _download(export_wearer(daemon.state_dir, wearer), "application/zip", "wearer.zip")


@router.delete("/wearers")
async def erase(daemon: DaemonDep, wearer: TheWearer) -> Erasure:
    """Erase a wearer for good. This rewrites the store, which takes minutes if it is large."""

    def erase_stored() -> Erasure:
        with daemon.recorder.editing() as db:
            return Eraser(db, daemon.state_dir, wearer).erase()

    await daemon.release_wearer(wearer)
    return await asyncio.to_thread(erase_stored)


@router.get("/markers")
def markers(
    daemon: DaemonDep,
    start: Time = None,
    end: Time = None,
    sensor: AnySensor = None,
    wearer: OneWearer = None,
    wearing: WearingId = None,
) -> list[Marker]:
    """The latest 1,000 that fit, oldest first."""
    selection = select(sensor=sensor, wearer=wearer, wearing=wearing, start=start, end=end)
    with up_to_date(daemon) as db:
        return find_markers(db, Timeline(db), selection)[-MAX_MARKERS:]


@router.post("/markers", status_code=201)
async def mark(daemon: DaemonDep, marker: NewMarker) -> Marked:
    note = checked_note(marker.note)
    if marker.time is None:
        daemon.mark(note, marker.sensor)
        await asyncio.to_thread(daemon.recorder.flush)
        return Marked(time=round(time.time(), 3), note=note)
    sensor = None if marker.sensor is None else daemon.sensor(marker.sensor).name
    unix_s = parse_time(str(marker.time))

    def store() -> None:
        with daemon.recorder.editing() as db:
            add_marker(db, note, unix_s, sensor)

    await asyncio.to_thread(store)
    return Marked(time=unix_s, note=note)


@router.get(
    "/report",
    response_class=Response,
    responses={200: {"content": {"text/html": {}, "text/csv": {}}}},
)
def report(
    daemon: DaemonDep,
    format: Literal["html", "csv"] = "html",
    wearer: OneWearer = None,
    wearing: WearingId = None,
    sensor: AnySensor = None,
    start: Time = None,
    end: Time = None,
    timezone: Annotated[
        str | None, Query(max_length=64, description="Such as Europe/London; by default, local")
    ] = None,
) -> Response:
    """Range of motion per day and per wearing, for at most 5,000 wearings."""
    from edgeadapt.study.report.render import render_report

    zone = parse_zone(timezone)
    chosen = select(
        sensor=sensor, wearer=wearer, wearing=wearing, start=start, end=end, timezone=timezone
    )
    daemon.recorder.flush()
    text = render_report(daemon.state_dir, chosen, zone, format)
    headers = _saved_as("report.csv") if format == "csv" else None
    return Response(text, media_type=f"text/{format}", headers=headers)


@router.get(
    "/export", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
def export(
    daemon: DaemonDep,
    wearing: WearingId = None,
    sensor: AnySensor = None,
    start: Time = None,
    end: Time = None,
) -> StreamingResponse:
    """One sensor's raw samples and estimates, a row for each sample. Streamed, so of any length."""
    from edgeadapt.study.export import export_csv

    selection = select(sensor=sensor, wearing=wearing, start=start, end=end)
    daemon.recorder.flush()
    name = "export.csv" if wearing is None else f"wearing-{wearing}.csv"
    return _download(export_csv(daemon.state_dir, selection), "text/csv", name)


def _download(pieces: Iterator[bytes], media_type: str, name: str) -> StreamingResponse:
    return StreamingResponse(pieces, media_type=media_type, headers=_saved_as(name))


def _saved_as(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}
