"""Wearers' tokens. Pairing gives sensors to a wearer, and the wearer a token for their page.

Only a token's hash is stored, so neither the store nor a backup can give it away.
"""

import asyncio
import hashlib
import secrets
from collections.abc import Sequence

from edgeadapt.daemon.sensor import Sensor
from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.store.database import reading
from edgeadapt.store.tables.pairings import Pairing, read_pairings, set_pairing

TOKEN_BYTES = 16


class Pairings:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._by_sensor: dict[str, Pairing] = {}
        with reading(daemon.state_dir) as db:
            stored = read_pairings(db)
        for pairing in stored:
            sensor = daemon.sensors.get(pairing.sensor)
            if sensor and _may_go_to(sensor, pairing.wearer):
                self._apply(pairing)
        daemon.on_release.append(self._release)

    def of_token(self, token: str) -> list[Pairing]:
        digest = _hashed(token)
        return [each for each in self._by_sensor.values() if each.token_sha256 == digest]

    async def pair(self, wearer: str, sensor_name: str | None) -> tuple[str, list[str]]:
        """Returns a token and all that it covers. Earlier tokens for those sensors stop working."""
        daemon = self._daemon
        asked = daemon.sensors.values() if sensor_name is None else [daemon.sensor(sensor_name)]
        free = [each.name for each in asked if _may_go_to(each, wearer)]
        if not free:
            raise EdgeAdaptError(
                "The config gives that sensor to another wearer. Take out its `wearer`, "
                "restart the daemon, and pair again."
            )
        names = sorted({*free, *self._sensors_of(wearer)})
        token = secrets.token_hex(TOKEN_BYTES)
        await self._store(names, wearer, _hashed(token))
        for name in names:
            self._apply(Pairing(name, wearer, _hashed(token)))
        return token, names

    async def unpair(self, wearer: str) -> list[str]:
        if not (names := self._sensors_of(wearer)):
            raise NotFound(f"No sensor is paired with {wearer}.")
        await self._store(names, None)
        self._release(wearer)
        return names

    def _sensors_of(self, wearer: str) -> list[str]:
        return [name for name, pairing in self._by_sensor.items() if pairing.wearer == wearer]

    def _apply(self, pairing: Pairing) -> None:
        self._by_sensor[pairing.sensor] = pairing
        sensor = self._daemon.sensors[pairing.sensor]
        sensor.catch_up()
        sensor.life.pin(pairing.wearer)

    def _release(self, wearer: str) -> None:
        for name in self._sensors_of(wearer):
            del self._by_sensor[name]
            sensor = self._daemon.sensors[name]
            sensor.life.pin(sensor.config.wearer)

    async def _store(self, names: Sequence[str], wearer: str | None, digest: str = "") -> None:
        def store() -> None:
            with self._daemon.recorder.editing() as db:
                for name in names:
                    set_pairing(db, name, wearer, digest)

        await asyncio.to_thread(store)


def _may_go_to(sensor: Sensor, wearer: str) -> bool:
    return sensor.config.wearer in (None, wearer)


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
