"""`edgeadapt mark`, `plan`, `check`, `report` and `export`."""

from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edgeadapt.cli import options
from edgeadapt.cli.study import stored
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import counted


def mark(
    note: Annotated[str, typer.Argument(help='Such as "pain at full bend".')],
    at: stored.At = None,
    sensor: options.Sensor = None,
    wearer: options.Wearer = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Add a marker. It shows in the wearing that it falls in, and in reports."""
    marked = stored.open_data(url, state_dir).mark(note=note, time=at, sensor=sensor, wearer=wearer)
    typer.echo(f"Marked {stored.when(marked['time'], '%Y-%m-%d %H:%M:%S')}.")


def plan(
    wearer: stored.Name,
    target: Annotated[
        str | None,
        typer.Option(metavar="LOW:HIGH", help="The zone of flexion to reach, in degrees."),
    ] = None,
    repetitions: Annotated[int | None, typer.Option(help="In one set.", show_default="10")] = None,
    hold: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="To stay in the zone.", show_default="0")
    ] = None,
    sets: Annotated[int | None, typer.Option(help="Each day.", show_default="1")] = None,
    side: Annotated[Literal["left", "right"] | None, typer.Option(show_default="either")] = None,
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="If it began before today.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the plan.")] = False,
    new_wearer: stored.NewWearer = False,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Show, set or change a wearer's exercise plan. Terms that you leave out stay as they are."""
    data = stored.open_data(url, state_dir)
    terms: dict[str, Any] = {"repetitions": repetitions, "hold_s": hold, "sets_per_day": sets}
    if zone_deg := options.parse_range(target, "--target"):
        terms["low_deg"], terms["high_deg"] = zone_deg
    terms = {name: value for name, value in (terms | {"side": side}).items() if value is not None}
    if stop and (terms or start):
        raise EdgeAdaptError("--stop ends the plan, so it takes none of a plan's terms.")
    if stop:
        data.end_plan(wearer)
    found = data.plan(wearer)
    if terms or start:
        if not (found or target):
            raise EdgeAdaptError(
                f"{wearer} has no plan yet. Give a target, such as --target 90:110."
            )
        terms = (found or {"repetitions": 10, "hold_s": 0, "sets_per_day": 1}) | terms
        found = data.set_plan(wearer, start=start, new_wearer=new_wearer, **terms)
    if found is None:
        typer.echo(f"{wearer} has no plan.")
        return
    typer.echo(
        f"{wearer}: {counted(found['sets_per_day'], 'set')} of {found['repetitions']} a day, to "
        f"between {found['low_deg']:g} and {found['high_deg']:g} degrees"
        + (f", held for {found['hold_s']:g} s" if found["hold_s"] else "")
        + (f", on the {found['side']}." if found["side"] else ".")
    )


def check(
    flexion: Annotated[
        str | None, typer.Option(metavar="DEGREES", help="From the goniometer; 0 is straight.")
    ] = None,
    at: stored.At = None,
    sensor: options.Sensor = None,
    remove: Annotated[
        int | None,
        typer.Option(metavar="NUMBER", min=0, max=stored.LARGEST_ID, help="A mistyped reading."),
    ] = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Store a goniometer reading of a joint that is held still. The calibration is not changed."""
    data = stored.open_data(url, state_dir)
    if remove is not None and flexion is None:
        data.remove_check(remove)
        typer.echo(f"Removed check reading {remove}.")
        return
    if flexion is None or remove is not None:
        raise EdgeAdaptError("Give either a reading, such as --flexion 95, or --remove NUMBER.")
    flexion_deg = options.parse_degrees(flexion, "--flexion")
    made = data.check(flexion_deg=flexion_deg, time=at, sensor=sensor)
    typer.echo(
        f"Check reading {made['id']}: goniometer {flexion_deg:g}, sensor {made['estimated_deg']:g} "
        f"degrees ({made['scale_source']} scale)."
    )
    if made["left_out"]:
        typer.echo(f"It is left out of the agreement, as {made['left_out']}.")


def report(
    out: Annotated[
        Path | None,
        typer.Option(help="A .html or .csv file, or - to print it.", show_default="report.html"),
    ] = None,
    kind: Annotated[
        Literal["html", "csv"] | None, typer.Option("--format", show_default="as --out ends")
    ] = None,
    wearer: options.Wearer = None,
    wearing: stored.Wearing = None,
    sensor: options.Sensor = None,
    start: stored.Start = None,
    end: stored.End = None,
    timezone: stored.Zone = None,
    dictionary: Annotated[
        Path | None,
        typer.Option(
            help="Also write what each column of the table means.",
            show_default="beside a table of several stores",
        ),
    ] = None,
    url: options.Url = None,
    state_dir: Annotated[
        list[Path] | None,
        typer.Option(
            help="A state folder or a backup. Repeat it for one table of several, by day.",
            show_default="ask the daemon",
        ),
    ] = None,
) -> None:
    """Report range of motion and exercise by day and by wearing, as a printable page or as CSV."""
    first, others = (state_dir[0], state_dir[1:]) if state_dir else (None, [])
    usual_kind = kind or ("csv" if others else "html")
    out = out or Path(f"report.{usual_kind}")
    kinds = {"": usual_kind, ".csv": "csv", ".html": "html", ".htm": "html"}
    if not (chosen_kind := kind or kinds.get(out.suffix.lower())):
        raise EdgeAdaptError(
            f"A report is a .html or a .csv file, not {out.suffix}. "
            "For a PDF, print the HTML page from a browser."
        )
    chosen = {"wearer": wearer, "wearing": wearing, "sensor": sensor, "start": start, "end": end}
    data = stored.open_data(url, first, *others)
    with stored.output(out) as file:
        made = data.report(format=chosen_kind, timezone=timezone, **chosen)
        made.save(file)
    for warning in made.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if others and chosen_kind == "csv" and out.is_file():
        dictionary = dictionary or out.with_name(f"{out.stem}-dictionary.csv")
    if dictionary:
        from edgeadapt.study.report.table import dictionary_csv

        with stored.output(dictionary) as file:
            file.write(dictionary_csv(only_days=bool(others)).encode())


def export(
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write.", show_default="standard output")
    ] = None,
    wearing: stored.Wearing = None,
    sensor: options.Sensor = None,
    start: stored.Start = None,
    end: stored.End = None,
    timezone: stored.Zone = None,
    url: options.Url = None,
    state_dir: stored.StateDir = None,
) -> None:
    """Write a sensor's raw samples and estimates as CSV, for predict, train or serve --replay."""
    chosen = {"wearing": wearing, "sensor": sensor, "start": start, "end": end}
    with stored.output(out) as file:
        stored.open_data(url, state_dir).export(timezone=timezone, **chosen).save(file)
    if out and not stored.is_printed(out) and out.is_file():
        with out.open(encoding="utf-8") as lines:
            for line in takewhile(lambda line: line.startswith("#"), lines):
                if line.startswith("# note: "):
                    typer.echo(line.removeprefix("# note: ").rstrip(), err=True)
