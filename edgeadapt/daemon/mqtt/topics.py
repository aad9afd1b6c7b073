"""MQTT's topics and payloads, and the messages from which Home Assistant makes its devices."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from edgeadapt import __version__
from edgeadapt.messages import SensorStatus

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
    "target": ("state",),
    "hold": ("hold_s", "done_today"),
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


# Without it, the last value would stay on show once a sensor or a model has left the config.
EXPIRE_AFTER_S = 10

_DEGREES = {"unit_of_measurement": "°", "state_class": "measurement", "icon": "mdi:angle-acute"}
_DIAGNOSTIC = {"entity_category": "diagnostic"}
# By topic, and then by the field of its payload.
_ENTITIES: dict[str, dict[str, dict[str, Any]]] = {
    "angle": {
        "flexion_deg": {"name": "Flexion", "suggested_display_precision": 0, **_DEGREES},
        "uncertainty_deg": {"name": "Flexion uncertainty", **_DEGREES},
        "last_range_deg": {"name": "Last range", **_DEGREES},
        "repetitions": {"name": "Repetitions", "state_class": "total_increasing"},
        "state": {"name": "Angle state", **_DIAGNOSTIC},
    },
    "activity": {
        "activity": {"name": "Activity", "icon": "mdi:walk"},
        "state": {"name": "Activity state", **_DIAGNOSTIC},
    },
    "link": {
        "state": {"name": "Link", **_DIAGNOSTIC},
        "battery_percent": {
            "name": "Battery",
            "device_class": "battery",
            "unit_of_measurement": "%",
            **_DIAGNOSTIC,
        },
    },
}


def discovery_messages(
    prefix: str, topics: Topics, sensor: SensorStatus
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Topics and payloads, all to be retained."""
    device_id = topic_level(f"{topics.root}/{sensor['name']}")
    name = sensor["name"] + (" (simulated)" if sensor["simulated"] else "")
    device = {"identifiers": [device_id], "name": name, "model": "edgeadapt sensor"}
    for component, entity_id, config in _entities(topics, sensor):
        yield (
            f"{prefix}/{component}/{device_id}/{entity_id}/config",
            {
                **config,
                "unique_id": f"{device_id}-{entity_id}",
                "device": device,
                "origin": {"name": "edgeadapt", "sw_version": __version__},
            },
        )


def _entities(topics: Topics, sensor: SensorStatus) -> Iterator[tuple[str, str, dict[str, Any]]]:
    name = sensor["name"]
    daemon_is_up = {"availability": [{"topic": topics.status}]}
    sensor_is_heard = {
        "availability": [{"topic": topics.status}, {"topic": topics.of(name, "availability")}],
        "availability_mode": "all",
    }
    for leaf in (*(model["kind"] for model in sensor["models"]), "link"):
        for field, look in _ENTITIES[leaf].items():
            source = {
                "state_topic": topics.of(name, leaf),
                "value_template": f"{{{{ value_json.{field} }}}}",
                "expire_after": EXPIRE_AFTER_S,
            }
            # A state says why a sensor is silent, so it must outlast the sensor.
            availability = daemon_is_up if field == "state" else sensor_is_heard
            yield "sensor", f"{leaf}_{field}", look | source | availability
    events = {"state_topic": topics.of(name, "event"), "event_types": list(EVENT_FIELDS)}
    yield "event", "event", {"name": "Event", **events, **daemon_is_up}
