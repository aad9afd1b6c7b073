"""Which wearer each sensor is set up for, with a hash of the token for their own page."""

from dataclasses import asdict, dataclass

from edgeadapt.store.database import Database
from edgeadapt.store.tables.values import insert


@dataclass(frozen=True, slots=True)
class Pairing:
    sensor: str
    wearer: str
    token_sha256: str


def read_pairings(db: Database) -> list[Pairing]:
    rows = db.execute("SELECT sensor, wearer, token_sha256 FROM pairings ORDER BY sensor")
    return [Pairing(*row) for row in rows]


def set_pairing(db: Database, sensor: str, wearer: str | None, token_sha256: str = "") -> None:
    """No wearer ends the sensor's pairing."""
    if wearer is None:
        db.execute("DELETE FROM pairings WHERE sensor = ?", (sensor,))
    else:
        row = asdict(Pairing(sensor, wearer, token_sha256))
        insert(db, "pairings", row, "wearer = :wearer, token_sha256 = :token_sha256")
