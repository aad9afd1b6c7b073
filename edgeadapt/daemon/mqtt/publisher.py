"""Publishes readings once a second, and events as they happen, to an MQTT broker."""

import asyncio
import json
import logging
import secrets
import ssl
from collections.abc import Sequence
from contextlib import suppress

from pydantic_core import to_json

from edgeadapt.daemon.config import MqttSettings
from edgeadapt.daemon.hub import Hub, Subscription
from edgeadapt.daemon.mqtt.topics import (
    EVENT_FIELDS,
    OFFLINE,
    ONLINE,
    Topics,
    discovery_messages,
    event_payload,
    reading_payload,
)
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.daemon.status import sensor_status
from edgeadapt.errors import Busy, EdgeAdaptError

try:
    import aiomqtt
except ModuleNotFoundError:
    raise EdgeAdaptError(
        "The config has an `mqtt` section, which needs the extra `mqtt`. "
        'Install it from edgeadapt\'s folder with `pip install ".[mqtt]"`, or remove the section.'
    ) from None

INTERVAL_S = 1.0
TIMEOUT_S = 5.0
KEEP_ALIVE_S = 15
FAREWELL_S = 1.0
FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 15.0

_log = logging.getLogger(__name__)
# The library would repeat, for every retry, what `run` says once.
_library_log = logging.Logger("aiomqtt", logging.CRITICAL)


class MqttPublisher:
    """`state` is connecting, connected or disconnected."""

    def __init__(self, settings: MqttSettings, hub: Hub, sensors: Sequence[Sensor]) -> None:
        _check_host(settings.host)
        self.state = "connecting"
        self._settings = settings
        self._hub = hub
        self._sensors = sensors
        self._topics = Topics(settings.topic)
        self._tls = ssl.create_default_context() if settings.tls else None
        # Kept across reconnections, so that the broker drops a half-dead connection at once.
        # Otherwise its will could say "offline" after the new one had said "online".
        self._client_id = f"edgeadapt{secrets.token_hex(6)}"

    async def run(self) -> None:
        """Until cancelled. Nothing is queued in an outage: late events would mislead."""
        broker = f"{self._settings.host} port {self._settings.port}"
        retry_s = FIRST_RETRY_S
        while True:
            try:
                async with self._new_client() as client:
                    _log.info("MQTT: connected to %s", broker)
                    self.state, retry_s = "connected", FIRST_RETRY_S
                    await self._serve(client)
            except (aiomqtt.MqttError, Busy) as error:
                level = logging.DEBUG if self.state == "disconnected" else logging.WARNING
                advice = "Check the broker, and `mqtt` in the config. Retrying."
                _log.log(level, "MQTT: no connection to %s (%s). %s", broker, error, advice)
            _stop_if_cancelled()
            self.state = "disconnected"
            await asyncio.sleep(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)

    def _new_client(self) -> aiomqtt.Client:
        settings = self._settings
        return aiomqtt.Client(
            settings.host,
            settings.port,
            username=settings.username,
            password=settings.password.get_secret_value() if settings.password else None,
            tls_context=self._tls,
            identifier=self._client_id,
            will=aiomqtt.Will(self._topics.status, OFFLINE, qos=1, retain=True),
            keepalive=KEEP_ALIVE_S,
            timeout=TIMEOUT_S,
            logger=_library_log,
        )

    async def _serve(self, client: aiomqtt.Client) -> None:
        with self._hub.subscribed(Subscription(None, rate_hz=0, is_client=False)) as events:
            try:
                await self._announce(client)
                availability: dict[str, str] = {}
                while not events.closed:
                    for sensor in self._sensors:
                        await self._publish_availability(client, sensor, availability)
                        await self._publish_readings(client, sensor)
                    _stop_if_cancelled()
                    await self._forward_events(client, events)
            finally:
                # A broker sends the will only for a connection that breaks, not one that closes.
                with suppress(aiomqtt.MqttError):
                    status = self._topics.status
                    await client.publish(status, OFFLINE, qos=1, retain=True, timeout=FAREWELL_S)

    async def _announce(self, client: aiomqtt.Client) -> None:
        """On every connection, since a broker may forget retained messages when it restarts."""
        if prefix := self._settings.discovery_prefix:
            for sensor in self._sensors:
                for topic, config in discovery_messages(
                    prefix, self._topics, sensor_status(sensor)
                ):
                    await client.publish(topic, to_json(config), qos=1, retain=True)
        await client.publish(self._topics.status, ONLINE, qos=1, retain=True)

    async def _publish_availability(
        self, client: aiomqtt.Client, sensor: Sensor, published: dict[str, str]
    ) -> None:
        availability = OFFLINE if sensor.readings.is_silent else ONLINE
        if published.get(sensor.name) != availability:
            published[sensor.name] = availability
            topic = self._topics.of(sensor.name, "availability")
            await client.publish(topic, availability, qos=1, retain=True)

    async def _publish_readings(self, client: aiomqtt.Client, sensor: Sensor) -> None:
        link = sensor.source.status
        payloads = {"link": {"state": link.state, "battery_percent": link.battery_percent}}
        for kind in sensor.life.estimators:
            payloads[kind] = reading_payload(sensor.readings.of_kind(kind))
        for leaf, payload in payloads.items():
            await client.publish(self._topics.of(sensor.name, leaf), to_json(payload))

    async def _forward_events(self, client: aiomqtt.Client, events: Subscription) -> None:
        """Until the next readings are due."""
        due_s = asyncio.get_running_loop().time() + INTERVAL_S
        while batch := await _next_batch(events, due_s):
            for event in map(json.loads, batch):
                if event["type"] in EVENT_FIELDS:
                    topic = self._topics.of(event["sensor"], "event")
                    await client.publish(topic, to_json(event_payload(event)), qos=1)


def _check_host(host: str) -> None:
    """The library takes a malformed name for a programming error, which would end the daemon."""
    with suppress(UnicodeError):
        if host.encode("idna"):
            return
    raise EdgeAdaptError(f"mqtt.host: {host!r} is not a host name or address. Correct it.")


async def _next_batch(events: Subscription, due_s: float) -> list[bytes]:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(due_s):
            return await events.next_batch()
    return []


def _stop_if_cancelled() -> None:
    """aiomqtt waits with `wait_for`, which in Python 3.11 loses a cancellation that comes just as
    the broker answers. The daemon would then never exit."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
