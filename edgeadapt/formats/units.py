"""Units of measurement: their spellings, and conversion between those of one quantity.

A signal states one unit for each kind of channel, with commas between: `m/s^2,rad/s`.
"""

import math
from dataclasses import dataclass
from typing import Literal

from edgeadapt.errors import EdgeAdaptError

Quantity = Literal["acceleration", "rotation", "voltage", "counts"]
STANDARD_GRAVITY_M_S2 = 9.80665


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    quantity: Quantity
    size: float
    """In g, rad/s, uV or counts."""
    other_spellings: str = ""


UNITS = (
    Unit("g", "acceleration", 1.0, "gs g's gee"),
    Unit("mg", "acceleration", 1e-3, "millig milli-g"),
    Unit("m/s^2", "acceleration", 1 / STANDARD_GRAVITY_M_S2, "m/s2 m/s/s m/ss ms-2 mps2"),
    Unit("rad/s", "rotation", 1.0, "rads radians/s rads-1"),
    Unit("deg/s", "rotation", math.pi / 180, "°/s o/s dps degrees/s degs degs-1"),
    Unit("mdeg/s", "rotation", math.pi / 180_000, "mdps"),
    Unit("uV", "voltage", 1.0, "μv microvolt microvolts"),
    Unit("mV", "voltage", 1e3, "millivolt millivolts"),
    Unit("V", "voltage", 1e6, "volt volts"),
    Unit("counts", "counts", 1.0, "count lsb adc"),
)
_PLAIN = str.maketrans({"²": "2", "⁻": "-", "¹": "1", "º": "°"} | dict.fromkeys(" ^*·."))


def _plain(spelling: str) -> str:
    return spelling.casefold().translate(_PLAIN).replace("second", "s").replace("sec", "s")


_BY_SPELLING = {
    _plain(spelling): unit
    for unit in UNITS
    for spelling in (unit.name, *unit.other_spellings.split())
}


def find_unit(spelling: str) -> Unit | None:
    """The unit that users and their loggers mean by `m/s²`, `dps` or `µV`, if it is one of ours."""
    return _BY_SPELLING.get(_plain(spelling))


def units_of(quantity: Quantity) -> list[Unit]:
    return [unit for unit in UNITS if unit.quantity == quantity]


def parse_units(stated: str | None) -> dict[Quantity, Unit]:
    """The unit of each quantity that is stated, in any order."""
    found: dict[Quantity, Unit] = {}
    for spelling in filter(str.strip, (stated or "").split(",")):
        unit = find_unit(spelling)
        if unit is None:
            raise EdgeAdaptError(
                f"{spelling.strip()[:40]!r} is not a unit that can be converted. Give one for each "
                f"kind of channel, as in m/s^2,rad/s, from {', '.join(u.name for u in UNITS)}."
            )
        if found.setdefault(unit.quantity, unit) != unit:
            raise EdgeAdaptError(
                f"The units {found[unit.quantity].name} and {unit.name} contradict each other. "
                "Give one for each kind of channel, as in m/s^2,rad/s."
            )
    return found
