"""MQTT's topics, and what each payload may hold."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

ONLINE, OFFLINE = "online", "offline"

# Listed field by field: what a broker or Home Assistant has stored is not erased with a wearer,
# so no wearer, note or verdict (which may name one) is ever sent.
EVENT_FIELDS = {
    "repetition": ("peak_deg", "start_deg", "range_deg", "duration_s"),
    "activity_change": ("activity", "confidence"),
    "wearing": ("state", "reason"),
    "calibration": ("id", "state", "kind", "automatic"),
    "undo": ("calibration",),
    "channel": ("channel", "usable"),
    "link": ("state",),
    "marker": (),
}
_PLAIN = "A-Za-z0-9_-"


@dataclass(frozen=True, slots=True)
class Topics:
    root: str

    @property
    def status(self) -> str:
        return f"{self.root}/status"

    def of(self, sensor: str, leaf: str) -> str:
        return f"{self.root}/{topic_level(sensor)}/{leaf}"


def topic_level(name: str) -> str:
    """A plain name as it is; any other without its wildcards and slashes, yet still its own."""
    if re.fullmatch(f"[{_PLAIN}]+", name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return "-".join([*re.findall(f"[{_PLAIN}]+", name), digest])


def reading_payload(reading: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in reading.items() if name != "wearer"}


def event_payload(event: Mapping[str, Any]) -> dict[str, Any]:
    """The key is `event_type`, not the streams' `type`, because Home Assistant looks for that."""
    names = ("sensor", "wearing", "time", *EVENT_FIELDS[event["type"]])
    return {"event_type": event["type"]} | {name: event[name] for name in names if name in event}
