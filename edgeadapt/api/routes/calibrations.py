"""Starting, following, cancelling and undoing calibrations."""

from fastapi import APIRouter, Response

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.schemas import CalibrationRequest, RowId, Target
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import Kind
from edgeadapt.messages import CalibrationStatus

router = APIRouter(
    prefix="/v1/calibrations", tags=["calibrations"], dependencies=[KNOWN_PARAMETERS_ONLY]
)


@router.post("", status_code=202)
async def start_calibration(
    daemon: DaemonDep, response: Response, body: CalibrationRequest | None = None
) -> CalibrationStatus:
    """Begin guiding the wearer. Follow it by its `id` until it is accepted or refused."""
    body = body or CalibrationRequest.model_validate({})
    sensor = _only_sensor(daemon, body.sensor, body.kind or body.request.kind)
    status = await sensor.calibrate(body.kind, body.request, body.wearer)
    response.headers["Location"] = f"/v1/calibrations/{status['id']}"
    return status


@router.get("")
async def recent_calibrations(daemon: DaemonDep) -> list[CalibrationStatus]:
    """Each sensor's latest since the daemon started, newest first. Wearings list older ones."""
    recent = [each for sensor in daemon.sensors.values() for each in sensor.recent_calibrations()]
    return sorted(recent, key=lambda status: -status["id"])


@router.post("/undo")
async def undo_calibration(daemon: DaemonDep, body: Target | None = None) -> CalibrationStatus:
    """Drop the open wearing's latest calibration. Gives the one that is in force again."""
    body = body or Target.model_validate({})
    return await _only_sensor(daemon, body.sensor, body.kind).undo(body.kind)


@router.get("/{calibration_id}")
async def follow_calibration(daemon: DaemonDep, calibration_id: RowId) -> CalibrationStatus:
    """Its prompt and progress, and then its verdict and the samples that it used."""
    return await daemon.calibration(calibration_id)


@router.delete("/{calibration_id}")
async def cancel_calibration(daemon: DaemonDep, calibration_id: RowId) -> CalibrationStatus:
    """Stop it, if it is still under way."""
    daemon.cancel_calibration(calibration_id)
    return await daemon.calibration(calibration_id)


def _only_sensor(daemon: Daemon, name: str | None, kind: Kind | None) -> Sensor:
    """A reading may come from the first sensor, but a change must not go to one by guesswork."""
    fitting = [
        each.name for each in daemon.sensors.values() if kind in (None, *each.life.estimators)
    ]
    if name is None and len(fitting) > 1:
        raise EdgeAdaptError(f"Say which sensor, with `sensor` or --sensor: {', '.join(fitting)}.")
    return daemon.sensor(name, kind)
