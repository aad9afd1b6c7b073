"""The latest readings, and the daemon's state."""

from fastapi import APIRouter

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.schemas import SensorName
from edgeadapt.messages import ActivityReading, AngleReading, Status

router = APIRouter(tags=["live"], dependencies=[KNOWN_PARAMETERS_ONLY])


@router.get("/v1/angle")
async def angle(daemon: DaemonDep, sensor: SensorName = None) -> AngleReading:
    """The latest joint angle. When it is null, `state` says why."""
    return daemon.sensor(sensor, "angle").readings.angle()


@router.get("/v1/activity")
async def activity(daemon: DaemonDep, sensor: SensorName = None) -> ActivityReading:
    """The latest activity. When it is null, `state` says why."""
    return daemon.sensor(sensor, "activity").readings.activity()


@router.get("/v1/status")
async def status(daemon: DaemonDep) -> Status:
    """Links, rates, losses, wearings, calibrations and the store."""
    return daemon.status()


@router.get("/healthz")
async def health() -> dict[str, str]:
    """Answers while the event loop runs. The daemon exits if one of its tasks cannot."""
    return {"status": "ok"}
