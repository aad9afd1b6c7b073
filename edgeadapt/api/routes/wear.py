"""Pairing a kit with a wearer, and all that their page, /wear, can ask for.

A wearer's token opens /v1/wear alone. Each route there starts from a `Kit`, and shows or changes
nothing that is not that wearer's, even while someone else wears the sensor.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from edgeadapt.api.context import DaemonDep
from edgeadapt.api.routes import calibrations
from edgeadapt.api.routes.streams import MAX_RATE_HZ, EventStream, as_events
from edgeadapt.api.schemas import CalibrationRequest, PhoneMotion, RowId, SensorName, Wearer
from edgeadapt.api.tls import name_on_network
from edgeadapt.daemon.hub import Subscription
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.daemon.status import sensor_status
from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.kinds import PHONE
from edgeadapt.messages import (
    CalibrationStatus,
    ExerciseStatus,
    JointDescription,
    ReadingState,
    SensorStatus,
)

HEARTBEAT_S = 1.0

router = APIRouter(prefix="/v1", tags=["the wearer's page"])


class NewPairing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    wearer: Wearer = Field(description="A pseudonym", examples=["p01"])
    new_wearer: bool = Field(False, description="Confirms a name like a known one but for its case")
    sensor: str | None = Field(None, max_length=64, description="By default, all of them")
    address: str | None = Field(
        None,
        pattern=r"^https?://[A-Za-z0-9.:\[\]/_~-]+$",
        max_length=200,
        description="Where the phone finds the daemon. By default, this machine's .local name",
    )


class Paired(TypedDict):
    """`url` holds the token, which cannot be asked for again."""

    wearer: str
    sensors: list[str]
    token: str
    url: str


class Choice(TypedDict):
    """One of a wearer's angle sensors."""

    sensor: str
    joint: JointDescription | None
    side: str | None


class WearStatus(Choice):
    """As much of a sensor's status as is the wearer's own."""

    choices: list[Choice] | None
    wearer: str | None
    state: ReadingState
    wearing: int | None
    scale_source: str | None
    repetitions: int
    can_skip: bool
    calibrating: CalibrationStatus | None
    exercise: ExerciseStatus | None


class Measurement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sensor: str | None = Field(None, max_length=64, description="By default, their first")
    phone: bool = Field(True, description="If false, it calibrates from bends alone")


@dataclass(frozen=True, slots=True)
class Kit:
    sensors: dict[str, Sensor]
    """Those with an angle model that the token covers."""
    wearer: str | None
    """The token's. None for the full token, which sees whoever is wearing each sensor."""

    def sensor(self, name: str | None) -> Sensor:
        if found := self.sensors.get(name or next(iter(self.sensors), "")):
            return found
        raise NotFound("This kit has no such sensor for a joint. Ask the person who set it up.")

    def owns(self, wearer: str | None) -> bool:
        return self.wearer in (None, wearer)


async def _kit(request: Request, daemon: DaemonDep) -> Kit:
    names, wearer = list(daemon.sensors), None
    if request.auth.role == "wearer":
        pairings = request.app.state.pairings.of_token(request.auth.token)
        names = [each.sensor for each in pairings]
        wearer = pairings[0].wearer if pairings else ""
    sensors = (daemon.sensors[name] for name in names)
    return Kit({each.name: each for each in sensors if "angle" in each.life.estimators}, wearer)


KitDep = Annotated[Kit, Depends(_kit)]


async def _own_calibration(daemon: DaemonDep, kit: KitDep, calibration_id: RowId) -> int:
    with suppress(NotFound):
        status = await daemon.calibration(calibration_id)
        if status["sensor"] in kit.sensors and kit.owns(status["wearer"]):
            return calibration_id
    raise NotFound(f"There is no calibration {calibration_id} of yours.")


OwnCalibration = Annotated[int, Depends(_own_calibration)]


async def _own_subscription(
    daemon: DaemonDep,
    kit: KitDep,
    sensor: SensorName = None,
    rate_hz: Annotated[float, Query(ge=0, le=MAX_RATE_HZ, description="Readings a second")] = 25,
) -> AsyncIterator[Subscription]:
    wanted = Subscription(kit.sensor(sensor).name, rate_hz, wearer=kit.wearer)
    with daemon.hub.subscribed(wanted) as subscription:
        yield subscription


@router.post("/pairings", status_code=201)
async def pair(request: Request, daemon: DaemonDep, body: NewPairing) -> Paired:
    """Give the sensors to a wearer, and make their token. Earlier tokens for them stop working."""
    address = (body.address or _address_for_phones(request.app.state.urls)).rstrip("/")
    wearer = await daemon.known_wearer(body.wearer, is_new=body.new_wearer)
    token, sensors = await request.app.state.pairings.pair(wearer, body.sensor)
    url = f"{address}/wear?token={token}"
    return {"wearer": wearer, "sensors": sensors, "token": token, "url": url}


@router.delete("/pairings")
async def unpair(
    request: Request, wearer: Annotated[Wearer, Query(description="Their pseudonym")]
) -> list[str]:
    """Revoke a wearer's token, and stop naming new wearings for them. Gives the freed sensors."""
    return await request.app.state.pairings.unpair(wearer)


@router.get("/wear")
async def wear_status(kit: KitDep, sensor: SensorName = None) -> WearStatus:
    """The state of the wearer's own wearing, and their progress against their plan."""
    chosen = kit.sensor(sensor)
    status, reading = sensor_status(chosen), chosen.readings.angle()
    wearer, calibrating = kit.wearer or status["wearer"], status["calibrating"]
    is_theirs = kit.owns(status["wearer"])
    is_remembered = wearer in chosen.teachers.labels("angle")
    # A guessed scale must not steer a stiff joint towards a prescribed angle.
    may_guess = not status["exercise"] and chosen.teachers.can_calibrate("angle", wearer)
    choices = kit.sensors.values() if sensor is None and len(kit.sensors) > 1 else ()
    return {
        **_choice(status),
        "choices": [_choice(sensor_status(each)) for each in choices] or None,
        "wearer": wearer,
        "state": reading["state"] if is_theirs or reading["state"] == "silent" else "uncalibrated",
        "wearing": reading["wearing"] if is_theirs else None,
        "scale_source": reading["scale_source"] if is_theirs else None,
        "repetitions": (reading["repetitions"] or 0) if is_theirs else 0,
        "can_skip": is_remembered or may_guess,
        "calibrating": calibrating if calibrating and kit.owns(calibrating["wearer"]) else None,
        "exercise": status["exercise"] if is_theirs else None,
    }


@router.get("/wear/stream", response_class=EventStream)
async def wear_stream(
    request: Request,
    daemon: DaemonDep,
    subscription: Annotated[Subscription, Depends(_own_subscription)],
) -> EventStream:
    """The wearer's own readings and events, and `{"type": "alive"}` in a second with neither."""

    async def events() -> AsyncIterator[bytes]:
        while not subscription.closed:
            batch = []
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_S):
                    batch = await subscription.next_batch()
            if subscription.sensor not in (await _kit(request, daemon)).sensors:
                return  # The token has been revoked.
            yield as_events(batch or [b'{"type":"alive"}'])

    return EventStream(events(), headers={"X-Accel-Buffering": "no"})


@router.post("/wear/calibrations", status_code=202)
async def measure(daemon: DaemonDep, kit: KitDep, body: Measurement) -> CalibrationStatus:
    """Begin a calibration in the wearer's name, in place of any of theirs that is under way."""
    sensor = kit.sensor(body.sensor)
    if (attempt := sensor.life.attempt) and kit.owns(attempt.wearer):
        daemon.cancel_calibration(attempt.id)
    asked = {"sensor": sensor.name, "kind": "angle", "reference": [PHONE] if body.phone else []}
    whose = {"wearer": kit.wearer, "new_wearer": True}
    return await calibrations.start_calibration(
        daemon, Response(), CalibrationRequest.model_validate(asked | whose)
    )


@router.get("/wear/calibrations/{calibration_id}")
async def follow_own(daemon: DaemonDep, own_id: OwnCalibration) -> CalibrationStatus:
    """As under `/v1/calibrations`, for one of the wearer's own."""
    return await daemon.calibration(own_id)


@router.delete("/wear/calibrations/{calibration_id}")
async def cancel_own(daemon: DaemonDep, own_id: OwnCalibration) -> CalibrationStatus:
    """Stop one of the wearer's own, if it is still under way."""
    return await calibrations.cancel_calibration(daemon, own_id)


@router.post("/wear/calibrations/{calibration_id}/motion")
async def send_own_motion(
    daemon: DaemonDep, own_id: OwnCalibration, body: PhoneMotion
) -> CalibrationStatus:
    """The phone's motion, for one of the wearer's own."""
    return await calibrations.send_motion(daemon, own_id, body)


def _choice(status: SensorStatus) -> Choice:
    return {"sensor": status["name"], "joint": status["joint"], "side": status["side"]}


def _address_for_phones(urls: dict[str, str]) -> str:
    listener = urlsplit(urls.get("https") or urls["http"])
    host = ip_address(listener.hostname or "")
    if listener.scheme == "http" and host.is_loopback:
        raise EdgeAdaptError(
            "No phone can reach this daemon yet. Add `https: true` under `http:` in its config, "
            "restart it, and pair again."
        )
    if host.is_unspecified:
        return f"{listener.scheme}://{name_on_network()}:{listener.port}"
    return listener.geturl()
