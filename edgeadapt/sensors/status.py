"""How a sensor's link is doing, and telling of changes without filling the journal."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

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
