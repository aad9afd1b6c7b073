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
    new_wearer: Annotated[
        bool,
        typer.Option("--new-wearer", help="Confirm a name that differs from a known one in case."),
    ] = False,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="phone|IMU[,IMU]",
            help="Measure the bends with the wearer's phone, the IMU on the lower segment, or "
            "the IMUs on the upper and the lower one.",
        ),
    ] = None,
    start_deg: Annotated[
        float, typer.Option(help="With an IMU reference: the flexion held at the start.")
    ] = 0.0,
    flexion_range: options.Range = None,
    guided: Annotated[
        bool,
        typer.Option("--guided", help="Pin the scale with two held poses, by default 0 and 90."),
    ] = False,
    poses: Annotated[
        str | None,
        typer.Option(metavar="0,60", help="As --guided, with flexions of your own, in degrees."),
    ] = None,
    teach: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Activities to teach, by your own names.")
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="With --teach: keep the wearer's other activities.")
    ] = False,
    kind: Annotated[
        Literal["angle", "activity"] | None,
        typer.Option(help="Which model, where a sensor has both.", show_default="the first"),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Restore the calibration before.")] = False,
) -> None:
    """Adapt to how the sensor sits now. Exits 0 only if the calibration is accepted."""
    from edgeadapt.client import Client

    client = Client(url)
    purposes = [reference, flexion_range, poses if poses is not None else guided or None, teach]
    if sum(each is not None for each in purposes) + undo > 1:
        raise EdgeAdaptError(
            "Choose one of --reference, --range, --guided or --poses, --teach and --undo."
        )
    if undo:
        restored = client.undo(sensor, kind)
        print(
            f"Calibration {restored['id']} is in force again. {restored['verdict']}"
            if restored
            else "Undone. The examples are as they were, and no calibration is in force."
        )
        return
    range_deg = options.parse_range(flexion_range)
    poses_deg = [options.parse_degrees(each, "--poses") for each in options.split_names(poses)]
    if any(
        each is not None and not options.split_names(each) for each in (teach, poses, reference)
    ):
        raise EdgeAdaptError("List what to use: --teach walk,sit, --poses 0,60, --reference phone.")
    if teach:
        _say_what_teaching_replaces(client, sensor, wearer, options.split_names(teach), add=add)
    if not yes and sys.stdin.isatty():
        client.status()  # Say that there is no daemon before asking anyone to get ready.
        if guided and not poses_deg:
            poses_deg = _ask_for_poses()
        input("Put the sensor on, then press Enter to begin. ")
    started = client.calibrate(
        sensor=sensor,
        kind=kind,
        wearer=wearer,
        range_deg=range_deg,
        poses_deg=poses_deg or (DEFAULT_POSES_DEG if guided else ()),
        teach=options.split_names(teach),
        add=add,
        reference=options.split_names(reference),
        start_deg=start_deg,
        new_wearer=new_wearer,
    )
    _print_verdict(_follow(client, started["id"]))


def _ask_for_poses() -> list[float]:
    """A pose that the joint cannot reach would be believed, and shift every angle."""
    if typer.confirm("Can the joint straighten fully, and bend to a right angle?", default=None):
        return list(DEFAULT_POSES_DEG)
    print("Measure it with a goniometer, where 0 is straight. Or stop, and use --reference phone.")
    return [
        options.parse_degrees(input(f"Flexion at its {end}, in degrees: "), "The flexion")
        for end in ("straightest", "most bent")
    ]


def _say_what_teaching_replaces(
    client: "Client", sensor: str | None, wearer: str | None, names: list[str], *, add: bool
) -> None:
    for status in client.status()["sensors"]:
        whose = wearer or (status["wearing"]["wearer"] if status["wearing"] else None)
        replaced = [
            label
            for model in status["models"]
            for teacher in model["teachers"]
            if model["kind"] == "activity" and teacher["wearer"] == whose
            for label in teacher["labels"]
            if label in names or not add
        ]
        if replaced and sensor in (None, status["name"]):
            print(
                f"This will replace the examples of {', '.join(replaced)}. "
                + ("" if add else "--add keeps those that you do not teach again. ")
                + "`edgeadapt calibrate --undo` brings them back."
            )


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
