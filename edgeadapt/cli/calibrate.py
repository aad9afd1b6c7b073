"""`edgeadapt calibrate`: guide the wearer, and print the verdict."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgeadapt.cli import options
from edgeadapt.errors import EdgeAdaptError

if TYPE_CHECKING:
    from edgeadapt.client import Client
    from edgeadapt.messages import CalibrationStatus

EXIT_INTERRUPTED = 130
DEFAULT_POSES_DEG = (0.0, 90.0)


def calibrate(
    url: options.Url = None,
    sensor: options.Sensor = None,
    wearer: options.Wearer = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask no questions.")] = False,
    flexion_range: options.Range = None,
    guided: Annotated[
        bool, typer.Option("--guided", help="Pin the scale by holding straight, then at 90.")
    ] = False,
    poses: Annotated[
        str | None,
        typer.Option(metavar="0,60", help="As --guided, with flexions of your own, in degrees."),
    ] = None,
    teach: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Activities to teach, by your own names.")
    ] = None,
    kind: Annotated[
        Literal["angle", "activity"] | None,
        typer.Option(help="Which model, where a sensor has both.", show_default="the first"),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Restore the calibration before.")] = False,
) -> None:
    """Adapt to how the sensor sits now. Exits 0 only if the calibration is accepted."""
    from edgeadapt.client import Client

    client = Client(url)
    if sum([flexion_range is not None, guided or poses is not None, teach is not None, undo]) > 1:
        raise EdgeAdaptError("Choose one of --range, --guided or --poses, --teach and --undo.")
    if undo:
        restored = client.undo(sensor, kind)
        print(f"Calibration {restored['id']} is in force again. {restored['verdict']}")
        return
    range_deg = options.parse_range(flexion_range)
    poses_deg = [options.parse_degrees(each, "--poses") for each in options.split_names(poses)]
    if any(listed is not None and not options.split_names(listed) for listed in (teach, poses)):
        raise EdgeAdaptError("List what to show, such as --teach walk,sit or --poses 0,60.")
    if not yes and sys.stdin.isatty():
        client.status()  # Say that there is no daemon before asking anyone to get ready.
        input("Put the sensor on, then press Enter to begin. ")
    started = client.calibrate(
        sensor=sensor,
        kind=kind,
        wearer=wearer,
        range_deg=range_deg,
        poses_deg=poses_deg or (DEFAULT_POSES_DEG if guided else ()),
        teach=options.split_names(teach),
    )
    _print_verdict(_follow(client, started["id"]))


def _follow(client: "Client", calibration_id: int) -> "CalibrationStatus":
    import signal

    from edgeadapt.cli.prompts import show_prompts

    # A closed terminal or a `timeout` must not leave the daemon guiding nobody.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        return show_prompts(client.follow(calibration_id))
    except KeyboardInterrupt:
        return client.cancel(calibration_id)
    except (OSError, SystemExit):  # Drawing on a terminal or a pipe that has gone.
        client.cancel(calibration_id)
        raise


def _print_verdict(status: "CalibrationStatus") -> None:
    if status["state"] != "accepted":
        print(f"{status['state'].capitalize()}: {status['verdict']}", file=sys.stderr)
        raise typer.Exit(EXIT_INTERRUPTED if status["state"] == "cancelled" else 1)
    print(f"Accepted: {status['verdict']}")
    print(
        f"Calibration {status['id']} of wearing {status['wearing']}, "
        f"from samples {status['first_seq']} to {status['last_seq']}."
    )
