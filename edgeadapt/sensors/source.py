"""The interface that BLE, serial, replayed and simulated sensors share, and their status."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.tracking.samples import SampleBlock

LinkState = Literal["connecting", "streaming", "silent", "unreadable", "disconnected"]

_STEADY_S = 60.0
_MAX_LINES_AN_OUTAGE = 20

log = logging.getLogger("edgeadapt.sensors")


@dataclass(slots=True)
class SourceStatus:
    state: LinkState = "connecting"
    detail: str = ""
    """The cause and the remedy. Empty while all is well."""
    measured_rate_hz: float | None = None
    has_wrong_rate: bool = False
    samples: int = 0
    lost_samples: int = 0
    bad_frames: int = 0
    reconnects: int = 0
    battery_percent: int | None = None


class LinkReporter:
    """Logs each message once, until the link has been steady for a minute."""

    def __init__(self, sensor: str, status: SourceStatus, on_link: Callable[[], None]) -> None:
        self._sensor = sensor
        self._status = status
        self._on_link = on_link
        self._changed_s = time.monotonic()
        self._logged: set[tuple[LinkState, str]] = set()

    def report(self, state: LinkState, detail: str = "") -> None:
        status = self._status
        if (state, detail) == (status.state, status.detail):
            return
        if status.state == "streaming" and time.monotonic() - self._changed_s > _STEADY_S:
            self._logged.clear()
        if (state, detail) not in self._logged and len(self._logged) < _MAX_LINES_AN_OUTAGE:
            self._logged.add((state, detail))
            if state != "streaming":
                self._logged.discard(("streaming", ""))  # Or the log would end on a failure.
            level = logging.WARNING if detail else logging.INFO
            log.log(level, "%s", f"Sensor {self._sensor} is {state}. {detail}".strip())
        status.state, status.detail = state, detail
        self._changed_s = time.monotonic()
        self._on_link()


class Source(Protocol):
    status: SourceStatus

    async def run(
        self, deliver: Callable[[SampleBlock], None], on_link: Callable[[], None]
    ) -> None:
        """Deliver samples until cancelled, reconnecting as needed.

        `on_link` is called when `status.state` or `status.detail` has changed. What either
        callback raises ends the run.
        """


def open_source(config: SensorConfig, first_seq: int = 0) -> Source:
    """Raises `EdgeAdaptError` for a replay file that cannot be played.

    Each kind is imported only once chosen, because a link's library costs megabytes.
    """
    if config.simulated:
        from edgeadapt.sensors.simulated.source import SimulatedSource

        return SimulatedSource(config, first_seq)
    if config.replay:
        from edgeadapt.sensors.links.replay import ReplaySource

        return ReplaySource(config, config.replay, first_seq)
    from edgeadapt.sensors.link_source import LinkSource

    if config.ble:
        from edgeadapt.sensors.links.ble import BleLink

        return LinkSource(config, BleLink(config.ble), first_seq)
    from edgeadapt.sensors.links.serial_port import SerialLink

    assert config.serial
    return LinkSource(config, SerialLink(config.serial, needs_start=bool(config.start)), first_seq)
