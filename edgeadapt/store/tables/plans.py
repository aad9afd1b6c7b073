"""Exercise plans. Earlier ones are kept, so that each day is judged by the plan of that day."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.database import Database
from edgeadapt.store.tables.values import decode_json, encode_json, insert

MIN_FLEXION_DEG, MAX_FLEXION_DEG = -20, 160
"""Of any hinge joint."""


@dataclass(frozen=True, slots=True)
class Plan:
    """A repetition is done when the flexion has stayed in the target zone for `hold_s`."""

    low_deg: float
    high_deg: float
    repetitions: int
    """In one set."""
    hold_s: float
    sets_per_day: int
    side: Literal["left", "right"] | None = None

    def __post_init__(self) -> None:
        for is_sound, rule in (
            (
                MIN_FLEXION_DEG <= self.low_deg < self.high_deg <= MAX_FLEXION_DEG,
                "target goes from a smaller flexion to a larger, within "
                f"{MIN_FLEXION_DEG} to {MAX_FLEXION_DEG} degrees",
            ),
            (1 <= self.repetitions <= 200, "set has 1 to 200 repetitions"),
            (0 <= self.hold_s <= 600, "hold lasts 0 to 600 seconds"),
            (1 <= self.sets_per_day <= 50, "day has 1 to 50 sets"),
        ):
            if not is_sound:
                raise EdgeAdaptError(f"A plan's {rule}.")

    @property
    def daily_repetitions(self) -> int:
        return self.repetitions * self.sets_per_day

    def suits(self, side: str | None) -> bool:
        return None in (self.side, side) or self.side == side


@dataclass(frozen=True, slots=True)
class PlanChange:
    since: float
    plan: Plan | None
    """None ends the plan."""


def set_plan(db: Database, wearer: str, plan: Plan | None, since: float) -> None:
    text = plan and encode_json(asdict(plan))
    insert(db, "plans", {"wearer": wearer, "since": since, "plan": text})


def plan_changes(db: Database, wearer: str) -> list[PlanChange]:
    """In the order that they were made."""
    rows = db.execute("SELECT since, plan FROM plans WHERE wearer = ? ORDER BY id", (wearer,))
    return [PlanChange(since, text and Plan(**decode_json(text))) for since, text in rows]


def current_plan(db: Database, wearer: str) -> Plan | None:
    """The latest, whatever its date, since the clock may be unset."""
    changes = plan_changes(db, wearer)
    return changes[-1].plan if changes else None


def plan_at(changes: Sequence[PlanChange], unix_s: float) -> Plan | None:
    return next((each.plan for each in reversed(changes) if each.since < unix_s), None)
