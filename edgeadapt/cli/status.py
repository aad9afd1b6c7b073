"""`edgeadapt status`: the daemon's state, for a person."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeadapt.cli import options
from edgeadapt.messages import duration

if TYPE_CHECKING:
    from edgeadapt.client import Client
    from edgeadapt.messages import LinkStatus, ModelStatus, Reading, SensorStatus, Status

_WHY_NO_READING = {
    "silent": "no samples are arriving",
    "wrong_rate": "the sensor does not send at its rate_hz",
    "not_worn": "the sensor is not being worn",
    "not_taught": "run `edgeadapt calibrate` with --wearer NAME, --teach or --reference",
    "uncalibrated": "not calibrated; run `edgeadapt calibrate`",
    "calibrating": "calibrating",
    "unreliable": "the signal cannot be trusted just now",
}
_RESOURCES = {
    "load": [
        ("cpu_percent", "{:.1f}% of a core"),
        ("loop_lag_ms", "loop lag {:.1f} ms"),
        ("estimate_latency_ms", "estimates {:.2f} ms"),
    ],
    "memory": [
        ("rss_mb", "{:.0f} MB"),
        ("peak_rss_mb", "peak {:.0f} MB"),
        ("swap_mb", "{:.0f} MB swapped"),
        ("over_budget", "OVER BUDGET"),
    ],
    "board": [
        ("disk_free_mb", "{:,.0f} MB of disk free"),
        ("temperature_c", "{:.0f} C"),
        ("under_voltage", "UNDER-VOLTAGE: use a stronger power supply"),
        ("throttled", "THROTTLED"),
    ],
}


def status(
    url: options.Url = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it for a program.")] = False,
) -> None:
    """Show links, wearings, calibrations, readings, the store and resources."""
    from edgeadapt.client import Client

    client = Client(url)
    status, resources = client.status(), client.request("GET", "/v1/resources")
    if as_json:
        print(json.dumps({**status, "resources": resources}, indent=2))
        return
    print(f"edgeadapt {status['version']} at {client.url}, up {duration(status['uptime_s'])}")
    for sensor in status["sensors"]:
        print(f"\n{sensor['name']}{' (simulated)' if sensor['simulated'] else ''}")
        _print_rows(_sensor_rows(client, sensor))
    print(f"\n{resources['board']}")
    _print_rows(_host_rows(status, resources))


def _print_rows(rows: Iterator[tuple[str, str]]) -> None:
    for title, text in rows:
        print(f"  {title:<12}{text}")


def _sensor_rows(client: "Client", sensor: "SensorStatus") -> Iterator[tuple[str, str]]:
    yield from _link_rows(sensor["link"])
    if wearing := sensor["wearing"]:
        wearer = wearing["wearer"] or "no wearer named"
        yield "wearing", f"{wearing['id']}, {wearer}, for {duration(wearing['duration_s'])}"
        for channel, reason in wearing["unusable_channels"].items():
            yield "warning", f"{channel} is left out: {reason}"
    else:
        yield "wearing", "none open"
    for model in sensor["models"]:
        yield model["kind"], f"{_reading(client, sensor['name'], model)} (model {model['name']})"
        if calibration := model["calibration"]:
            yield "calibration", f"{calibration['id']}: {calibration['verdict']}"
    if exercise := sensor["exercise"]:
        done = "{done_today} done today, of {sets_per_day} x {repetitions} repetitions"
        yield "plan", done.format_map({**exercise, **exercise["plan"]})
    if refused := sensor["refused"]:
        yield "refused", f"{refused['id']}: {refused['verdict']}"
    if attempt := sensor["calibrating"]:
        yield "calibrating", f"{attempt['id']}: {attempt['state']}, {attempt['progress']:.0%}"


def _link_rows(link: "LinkStatus") -> Iterator[tuple[str, str]]:
    facts = [link["state"]]
    if link["measured_rate_hz"] is not None:
        facts.append(f"{link['measured_rate_hz']:.1f} Hz")
    if link["battery_percent"] is not None:
        facts.append(f"battery {link['battery_percent']:.0f}%")
    yield "link", ", ".join(facts) + (f". {link['detail']}" if link["detail"] else "")
    counts = "{samples:,} received, {lost_samples:,} lost, {bad_frames:,} bad frames, "
    yield "samples", (counts + "{reconnects:,} reconnects").format_map(link)


def _reading(client: "Client", sensor: str, model: "ModelStatus") -> str:
    if model["kind"] == "activity":
        activity = client.activity(sensor)
        return _why_null(activity) or (
            "{activity}, confidence {confidence:.0%}".format_map(activity)
        )
    angle = client.angle(sensor)
    return _why_null(angle) or (
        "flexion {flexion_deg:.0f} +/- {uncertainty_deg:.0f} degrees ({scale_source}), "
        "{repetitions} repetitions".format_map(angle)
    )


def _why_null(reading: "Reading") -> str:
    why = _WHY_NO_READING.get(reading["state"], "")
    says_more = reading["reason"] and reading["state"] not in ("silent", "wrong_rate")
    return f"{why}: {reading['reason'].rstrip('.')}" if says_more else why


def _host_rows(status: "Status", resources: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    store = status["store"]
    recording = "recording" if store["recording"] else "NOT RECORDING"
    yield "store", f"{recording}, {store['size_mb']:.1f} MB. {store['detail']}".rstrip(". ")
    if store["raw_days_left"] is not None:
        yield "room", f"{store['raw_days_left']:,.1f} days of raw samples, without a break"
    if store["backup"]:
        yield "backup", store["backup"]
    for wearing in store["unassigned"]:
        number, likely = wearing["wearing"], wearing["likely_wearer"]
        assign = f"edgeadapt wearers assign {number} {shlex.quote(likely)}"
        yield "unassigned", f"Whose is wearing {number}? If it is {likely}'s: {assign}"
    if status["mqtt"]:
        yield "mqtt", status["mqtt"]
    for title, templates in _RESOURCES.items():
        known = [text.format(resources[key]) for key, text in templates if resources[key]]
        if known:
            yield title, ", ".join(known)
    for cost in resources["calibrations"][-1:]:
        took = "the last took {duration_s:.3f} s, {cpu_s:.3f} s of CPU and {peak_rss_mb:.0f} MB"
        yield "calibration", took.format_map(cost)
