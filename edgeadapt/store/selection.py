"""Which part of the store a user asks for, and times as users write and read them."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from edgeadapt.errors import EdgeAdaptError

LARGEST_ID = 2**63 - 1
_LATEST_UNIX_S = 1e10  # The year 2286. Milliseconds, given by mistake, are past it.


@dataclass(frozen=True, slots=True)
class Selection:
    sensor: str | None = None
    wearer: str | None = None
    wearing: int | None = None
    start: float = -math.inf
    end: float = math.inf
    zone: tzinfo | None = None
    """Whose days to use. None is this machine's own time zone."""


def select(
    *,
    sensor: str | None = None,
    wearer: str | None = None,
    wearing: int | None = None,
    start: str | None = None,
    end: str | None = None,
    timezone: str | None = None,
) -> Selection:
    """A bare date as the end includes that day."""
    zone = parse_zone(timezone)
    since = -math.inf if start is None else parse_time(start, zone)
    until = math.inf if end is None else parse_time(end, zone, end_of_day=True)
    if until <= since:
        raise EdgeAdaptError(f"The end, {end}, must come after the start, {start}.")
    return Selection(sensor, wearer, wearing, since, until, zone)


def parse_time(text: str, zone: tzinfo | None = None, *, end_of_day: bool = False) -> float:
    """Unix seconds or ISO 8601. With no offset and no `zone`, it is local time."""
    with suppress(ValueError, OverflowError):
        unix_s = _unix_s(text.strip(), zone, end_of_day)
        if 0 <= unix_s < _LATEST_UNIX_S:
            return unix_s
    raise EdgeAdaptError(
        f"{text[:40]!r} is not a time. Give Unix seconds, a date such as 2026-03-14, or a date "
        "and time such as 2026-03-14T09:30 or 2026-03-14T09:30:00Z."
    )


def parse_zone(name: str | None) -> tzinfo | None:
    """None stands for this machine's own time zone."""
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError):
        raise EdgeAdaptError(
            f"There is no time zone {name!r}. Give a name such as Europe/London or UTC."
        ) from None


def zone_name(zone: tzinfo | None) -> str:
    if zone is not None:
        return str(zone)
    setting = os.environ.get("TZ", "").removeprefix(":") or str(Path("/etc/localtime").resolve())
    with suppress(EdgeAdaptError):
        return str(parse_zone(setting.rpartition("zoneinfo/")[2]))
    return f"{datetime.now().astimezone():UTC%z}"


def local(unix_s: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(unix_s, zone).astimezone(zone)


def iso(unix_s: float, zone: tzinfo | None) -> str:
    return local(unix_s, zone).isoformat(timespec="seconds")


def midnight(day: date, zone: tzinfo | None) -> float:
    return datetime.combine(day, time(), zone).timestamp()


def _unix_s(text: str, zone: tzinfo | None, end_of_day: bool) -> float:
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return midnight(date.fromisoformat(text) + timedelta(days=end_of_day), zone)
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
