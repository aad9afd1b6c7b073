"""The interface that BLE, serial, replayed and simulated sensors share.

Each is imported once chosen: a link's library costs megabytes that the others have no use for.
"""

from collections.abc import Callable
from typing import Protocol

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.link_source import LinkSource
from edgeadapt.sensors.links.link import Link
from edgeadapt.sensors.status import SourceStatus
from edgeadapt.tracking.samples import SampleBlock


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
    """Raises `EdgeAdaptError` for a replay file that cannot be played."""
    if config.simulated:
        from edgeadapt.sensors.simulated.source import SimulatedSource

        return SimulatedSource(config, first_seq)
    if config.replay:
        from edgeadapt.sensors.links.replay import ReplaySource

        return ReplaySource(config, config.replay, first_seq)
    return LinkSource(config, _link_for(config), first_seq)


def _link_for(config: SensorConfig) -> Link:
    if config.ble:
        from edgeadapt.sensors.links.ble import BleLink

        return BleLink(config.ble)
    from edgeadapt.sensors.links.serial_port import SerialLink

    assert config.serial
    return SerialLink(config.serial, needs_start=bool(config.start))
