"""Wearers: the pseudonyms that own wearings."""

from collections import defaultdict
from dataclasses import dataclass

from edgeadapt.errors import NotFound
from edgeadapt.store.database import Database
from edgeadapt.store.selection import Selection
from edgeadapt.store.timeline import Timeline
from edgeadapt.store.wearings import Wearing, find_wearings, no_such_wearing


@dataclass(frozen=True, slots=True)
class WearerSummary:
    wearer: str
    wearings: int
    first: float
    last: float
    wear_s: float


def list_wearers(db: Database) -> list[WearerSummary]:
    timeline, owned = Timeline(db), defaultdict(list)
    for wearing in find_wearings(db, timeline, Selection()):
        if wearing.wearer is not None:
            owned[wearing.wearer].append(wearing)
    return [
        WearerSummary(
            wearer,
            len(wearings),
            first=timeline.unix(min(each.start_s for each in wearings)),
            last=timeline.unix(max(each.end_s for each in wearings)),
            wear_s=round(sum(each.end_s - each.start_s for each in wearings), 1),
        )
        for wearer, wearings in sorted(owned.items())
    ]


def wearings_of(db: Database, timeline: Timeline, wearer: str) -> list[Wearing]:
    if wearings := find_wearings(db, timeline, Selection(wearer=wearer)):
        return wearings
    raise NotFound(f"There is no wearer {wearer!r}. `edgeadapt wearers list` names them.")


def assign_wearer(db: Database, wearing_id: int, wearer: str | None) -> None:
    """The examples taught in the wearing go with it."""
    if not db.execute("UPDATE wearings SET wearer = ? WHERE id = ?", (wearer, wearing_id)).rowcount:
        raise no_such_wearing(wearing_id)
