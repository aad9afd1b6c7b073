"""Working out, from what a sensor sent, the config entry that would read it."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeadapt.formats.line_reader import Form
from edgeadapt.formats.units import find_unit
from edgeadapt.host.ports import lasting_name
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames.config import (
    CLOCKS_HZ,
    COUNTER,
    MAX_VALUES,
    TextFrame,
    numbering_place,
)
from edgeadapt.sensors.frames.text import TextDecoder, start_of
from edgeadapt.sensors.links.link import Chunk
from edgeadapt.tracking.samples import Rows

Entry = dict[str, Any]
Heard = Sequence[tuple[Chunk, float]]
"""Each with the time of its arrival."""

_SAME_RATE = 0.03
_FEWEST_ROWS = 8
_MODELS_HINT = "   # Records only. Or: stretch, elbow, imu, imu6, emg."


def entry_as_probed(config: SensorConfig, given: Entry, measured_hz: float | None) -> Entry:
    """For a description that was right: the same, on a lasting port and at the measured rate."""
    entry = given | _link(config, given)
    if measured_hz and abs(measured_hz / config.rate_hz - 1) > _SAME_RATE:
        entry["rate_hz"] = _rounded(measured_hz)
    return entry


def entries_for_text(config: SensorConfig, heard: Heard) -> list[Entry]:
    """One for each kind of line that recurs."""
    forms = _decode(config, heard, None)[0].reader.forms
    tags = [start_of(form) or None for form in forms] if len(forms) > 1 else [None] * len(forms)
    commands = [each.model_dump(exclude_defaults=True) for each in config.start]
    entries, start = [], {"start": commands} if commands else {}
    for tag in dict.fromkeys(tags):
        decoder, rows, times_s = _decode(config, heard, tag)
        form = decoder.reader.form
        if form and len(rows) >= _FEWEST_ROWS and rows.shape[1] <= MAX_VALUES:
            entries.append(_link(config, {}) | start | _text_settings(form, tag, rows, times_s))
    return entries


def _rate_hz(times_s: Rows) -> float:
    """Of samples that arrived at these times, in bursts. 0 if they are too few."""
    arrivals_s, counts = np.unique(times_s, return_counts=True)
    if len(arrivals_s) < 3:
        return 0.0
    return float(np.polyfit(arrivals_s - arrivals_s[0], np.cumsum(counts), 1)[0])


def as_yaml(name: str, entry: Entry) -> str:
    lines = ["sensors:", f"  - name: {_flow(name)}"]
    for key, value in entry.items():
        hint = _MODELS_HINT if key == "models" and not value else ""
        lines += [] if key == "name" else [f"    {key}: {_flow(value)}{hint}"]
    return "\n".join(lines)


def _decode(config: SensorConfig, heard: Heard, tag: str | None) -> tuple[TextDecoder, Rows, Rows]:
    frame = TextFrame(tag=tag and tag[:64])
    decoder = TextDecoder(frame, (), (), len(config.ble.notify) if config.ble else 0)
    timed = [(s.values, time_s) for chunk, time_s in heard for s in decoder.feed(*chunk)]
    width = len(timed[-1][0]) if timed else 0
    timed = [each for each in timed if len(each[0]) == width]
    return decoder, np.array([row for row, _ in timed]), np.array([time_s for _, time_s in timed])


def _text_settings(form: Form, tag: str | None, rows: Rows, times_s: Rows) -> Entry:
    labels = [re.sub(r"\W+", "_", label).strip("_") for label in form.labels]
    is_labelled = all(labels) and len({label.casefold() for label in labels}) == len(labels)
    text: Entry = {"tag": tag} if tag else {}
    rate_hz, columns, numbered = _rate_hz(times_s), [], set()
    for place, values in enumerate(rows.T):
        name, wraps_at = _numbering(values, times_s) if rows.shape[1] > 1 else ("", 0)
        if name and name not in columns:
            numbered.add(place)
            text |= {"counter_wraps_at": wraps_at} if wraps_at % 256 else {}
        else:
            name = labels[place] if is_labelled else f"r{place + 1 - len(numbered)}"
        columns.append(name)
    if (number := numbering_place(columns)) is not None:  # Duplicates must not count.
        rate_hz = _rate_hz(times_s[np.diff(rows[:, number], prepend=np.nan) != 0])
    channels = [name for place, name in enumerate(columns) if place not in numbered]
    if numbered:
        text["columns"] = columns
    units = {unit.quantity: unit.name for unit in map(find_unit, form.units) if unit}
    entry = {"text": text, "channels": channels, "rate_hz": max(1, _rounded(rate_hz))}
    entry["units"] = ",".join(units.values())
    return {key: value for key, value in entry.items() if value} | {"models": []}


def _numbering(values: Rows, times_s: Rows) -> tuple[str, int]:
    """The name of a column that counts samples or time, and where a counter was seen to wrap."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    if len(steps) < len(values) / 4 or (values % 1).any():
        return "", 0
    if np.mean(steps == 1) > 0.8 and (values[1:][np.diff(values) < 0] <= 1).all():
        return COUNTER, int(values.max()) + 1 if (steps < 0).any() else 0
    span_s = times_s[-1] - times_s[0]
    for name, ticks_hz in CLOCKS_HZ.items():
        if (steps > 0).all() and abs(steps.sum() - ticks_hz * span_s) < 0.3 * steps.sum():
            return name, 0
    return "", 0


def _link(config: SensorConfig, given: Entry) -> Entry:
    """The link's settings that a preset in `given` does not already supply."""
    if config.serial:
        return {"serial": {"port": lasting_name(config.serial.port), "baud": config.serial.baud}}
    if config.ble and "preset" not in given:
        return {"ble": config.ble.model_dump(exclude_defaults=True)}
    return {}


def _rounded(rate_hz: float) -> float:
    """A few seconds give the rate to a percent or two, and boards are set to round ones."""
    for step_hz in (50, 10, 5, 1):
        if abs((rounded := round(rate_hz / step_hz) * step_hz) - rate_hz) <= 0.02 * rate_hz:
            return rounded
    return round(rate_hz, 1)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(each)}" for k, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, bytes):
        return f'"{value.hex(" ").upper()}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value).removesuffix(".0")
    is_plain = re.fullmatch(
        r"(?i)(?!(y|n|yes|no|on|off|true|false|null)$)[a-z/][\w/.-]*", str(value)
    )
    return str(value) if is_plain else json.dumps(str(value))
