"""Starting, following, cancelling and undoing calibrations."""

import numpy as np
from fastapi import APIRouter, Response

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.api.schemas import CalibrationRequest, PhoneMotion, RowId, Undo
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
    request, wearer = body.request, body.wearer
    sensor = daemon.only_sensor(body.sensor, body.kind or request.kind)
    if wearer is not None:
        wearer = await daemon.known_wearer(wearer, is_new=body.new_wearer)
    owner = None if body.anonymous else wearer or sensor.life.wearer
    references = daemon.references_for(sensor, request, owner)
    status = await sensor.calibrate(
        body.kind, request, wearer, references, anonymous=body.anonymous
    )
    response.headers["Location"] = f"/v1/calibrations/{status['id']}"
    return status


@router.get("")
async def recent_calibrations(daemon: DaemonDep) -> list[CalibrationStatus]:
    """Each sensor's latest since the daemon started, newest first. Wearings list older ones."""
    recent = [each for sensor in daemon.sensors.values() for each in sensor.recent_calibrations()]
    return sorted(recent, key=lambda status: -status["id"])


@router.post("/undo")
async def undo_calibration(daemon: DaemonDep, body: Undo | None = None) -> CalibrationStatus | None:
    """Drop the open wearing's latest calibration, and any examples that it taught.

    Gives the one that is in force again, or null if the wearing had none before.
    """
    body = body or Undo.model_validate({})
    return await daemon.only_sensor(body.sensor, body.kind).undo(body.kind, body.calibration)


@router.get("/{calibration_id}")
async def follow_calibration(daemon: DaemonDep, calibration_id: RowId) -> CalibrationStatus:
    """Its prompt and progress, and then its verdict and the samples that it used."""
    return await daemon.calibration(calibration_id)


@router.delete("/{calibration_id}")
async def cancel_calibration(daemon: DaemonDep, calibration_id: RowId) -> CalibrationStatus:
    """Stop it, if it is still under way."""
    daemon.cancel_calibration(calibration_id)
    return await daemon.calibration(calibration_id)


@router.post("/{calibration_id}/motion")
async def send_motion(
    daemon: DaemonDep, calibration_id: RowId, body: PhoneMotion
) -> CalibrationStatus:
    """The phone's motion, for `reference: ["phone"]`. Send it until `state` leaves collecting."""
    daemon.take_phone_motion(calibration_id, np.array(body.samples))
    return await daemon.calibration(calibration_id)
