"""Filling in what a sensor's entry leaves unsaid, from its preset or its recording."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import read_model
from edgeadapt.formats.settings import field_name, read_yaml
from edgeadapt.formats.shipped import find_named, shipped_path
from edgeadapt.formats.tables.recording import describe_table
from edgeadapt.sensors.frames.config import Names
from edgeadapt.sensors.links.config import BleConfig

LINKS = ("ble", "serial", "replay", "simulated")
FRAMES = ("text", "binary")
PAD_CHANNELS = [f"r{number}" for number in range(1, 7)]
IMU_CHANNELS = ["acc_x", "acc_y", "acc_z"]
GYROSCOPE_CHANNELS = ["gyro_x", "gyro_y", "gyro_z"]
DEFAULT_MODEL = "elbow"

_NAMES = TypeAdapter(Names)
_FOLDER = "configs/sensors"
_SHORTHANDS = {"ble": "device", "serial": "port", "replay": "file"}
_SIMULATED = {
    "pad": {"channels": PAD_CHANNELS, "units": "counts"},
    "imu": {"channels": IMU_CHANNELS, "units": "g,deg/s", "models": ["imu"]},
}

Values = dict[str, Any]


def complete_entry(given: Mapping[Any, Any], folder: Path) -> Values:
    entry = _spelled_out(given, folder)
    if entry.get("preset"):
        entry = _overlaid(_read_preset(str(entry["preset"]), folder), entry)
    return _implied_by_link(entry) | entry


def shipped_ble_presets() -> dict[str, BleConfig]:
    presets = {path.stem: read_yaml(path) for path in sorted(shipped_path(_FOLDER).glob("*.yaml"))}
    return {name: BleConfig(**preset["ble"]) for name, preset in presets.items() if "ble" in preset}


def _read_preset(name: str, folder: Path) -> Values:
    try:
        path = find_named(_named_or_path(name, folder), _FOLDER, ".yaml", "sensor preset")
        preset = _spelled_out(read_yaml(path), path.parent)
    except (EdgeAdaptError, OSError) as error:
        raise ValueError(str(error)) from None
    if "preset" in preset:
        raise ValueError(f"the preset {path} names another preset; copy those settings into it")
    return preset


def _spelled_out(given: Mapping[Any, Any], folder: Path) -> Values:
    """With plain keys, shorthands expanded and paths resolved, so that entries can be merged."""
    values = {field_name(key): value for key, value in given.items()}
    for key in (*_SHORTHANDS, *FRAMES):
        section = values.get(key)
        if isinstance(section, Mapping):
            values[key] = {field_name(name): value for name, value in section.items()}
        elif key in _SHORTHANDS and isinstance(section, str | int | Path):
            values[key] = {_SHORTHANDS[key]: section}
    for key in ("serial", "replay"):
        section, name = values.get(key), _SHORTHANDS[key]
        if isinstance(section, dict) and isinstance(section.get(name), str | Path):
            # Path.expanduser raises for an unknown user; this leaves the name as it is.
            section[name] = folder / os.path.expanduser(section[name])  # noqa: PTH111
    if isinstance(values.get("models"), str):
        values["models"] = [name.strip() for name in values["models"].split(",")]
    if isinstance(values.get("models"), list | tuple):
        values["models"] = [_named_or_path(model, folder) for model in values["models"]]
    return {key: value for key, value in values.items() if value is not None}


def _named_or_path(given: Any, folder: Path) -> Any:
    is_path = isinstance(given, Path) or (isinstance(given, str) and set(given) & set("./"))
    return str(folder / given) if is_path else given


def _overlaid(preset: Values, entry: Values) -> Values:
    """Another kind of link or frame replaces the preset's; the same kind adds to it."""
    replaced = {key for group in (LINKS, FRAMES) if entry.keys() & set(group) for key in group}
    merged = {key: value for key, value in preset.items() if key not in replaced} | entry
    for key in replaced:
        if isinstance(preset.get(key), dict) and isinstance(entry.get(key), dict):
            merged[key] = preset[key] | entry[key]
    return merged


def _implied_by_link(entry: Values) -> Values:
    if "simulated" in entry:
        return dict(_SIMULATED.get(field_name(entry["simulated"]), _SIMULATED["pad"]))
    replay = entry.get("replay")
    file = replay.get("file") if isinstance(replay, dict) else getattr(replay, "file", None)
    if not isinstance(file, Path):
        return {}
    return _implied_by_table(file, entry)


def _implied_by_table(file: Path, entry: Values) -> Values:
    try:
        channels = _NAMES.validate_python(entry.get("channels", []))
        models = _NAMES.validate_python(entry.get("models", [DEFAULT_MODEL]))
    except ValueError:
        return {}  # The entry's own validation says what is wrong, and where.
    model = read_model(models[0]).header if models else None
    # The entry's own rate overrides this one, and its own validation checks it.
    rate_hz = 1.0 if "rate_hz" in entry else None
    table = describe_table(file, channels, rate_hz, model=model, rate_option="rate_hz")
    return {"channels": list(table.channels), "rate_hz": table.rate_hz, "units": table.units}
